// The curves over time, with the lanes under them.
const MOST_POINTS = 4000, JOINED_POINTS = 1200;
// Metrics with these roles share a plot. Any other has its own.
const PLOTS = [
  ["Busy", {graphics: "grey", sm: "blue", occupancy: "pink"}],
  ["Pipes", {tensor: "green", fp64: "violet", fp32: "teal", fp16: "pink"}],
  ["Memory", {dram: "orange", dram_read: "orange", dram_write: "brown"}],
  ["PCIe", {pcie_rx: "violet", pcie_tx: "pink"}],
  ["NVLink", {nvlink_rx: "violet", nvlink_tx: "pink"}],
  ["Clocks", {clock: "grey", sm_clock: "blue"}],
];
const PHASE_COLOURS = {startup: "teal", stall: "failed", exit: "teal"};
let timeline;

function arrangePlots(metrics) {
  const plots = new Map();
  metrics.forEach((metric, position) => {
    const shared = PLOTS.find(([, roles]) => Object.hasOwn(roles, metric.role));
    const key = shared ? `${shared[0]} ${metric.unit}` : position;
    if (!plots.has(key))
      plots.set(key, {title: shared?.[0] ?? "", unit: metricUnit(metric), series: [], positions: []});
    plots.get(key).positions.push(position);
    plots.get(key).series.push(
      {label: metricTitle(metric), colour: shared?.[1][metric.role] ?? "blue", band: true, stepped: true});
  });
  return [...plots.values()];
}

function describeResolution(view, points, seconds) {
  const held = view.reduce((most, column) => Math.max(most, column.samples), 0);
  const drawn = points.counts.reduce((a, b) => Math.max(a, b), 0);
  let text = `Showing ${duration(seconds)}. `;
  if (held > 1) {
    text += `The page holds less than every sample here: it joins up to ${whole(held)} at a time. It has every ` +
      "sample only in the green stretches; --trace and --csv have them all. ";
  } else if (drawn > 1) {
    text += "The page holds every sample here; zoom in to see each. ";
  } else if (drawn === 1) {
    text += `Every sample is shown (${whole(view.filter(column => column.samples).length)}). `;
  }
  return text + (drawn > 1 ? "A line is the mean, and its band spans the lowest and the highest sample. " : "");
}

function stretchesOfSingles(columns) {
  const stretches = [];
  if (!columns.some(column => column.samples > 1)) return stretches;
  let first = null;
  columns.forEach((column, i) => {
    if (column.samples === 1) first ??= i;
    if (first === null || (columns[i + 1]?.samples ?? 2) <= 1) return;
    if (i - first >= 16)
      stretches.push({from: columns[first].start, to: column.end, label: "every sample", colour: "green"});
    first = null;
  });
  return stretches;
}

function showPlaces(gpu, singles, zoom) {
  const places = part("places"), work = gpu.phases.filter(phase => phase.kind === "work");
  const add = (label, from, to) => { append(places, "button", label).onclick = () => zoom(from, to); };
  const addStep = (label, step) => add(label, step.start_seconds, step.start_seconds + step.seconds);
  add("Whole run", null, null);
  if (gpu.phases.length > 1 && work.length > 0)
    add("The work", work[0].start_seconds, work.at(-1).start_seconds + work.at(-1).seconds);
  if (gpu.step) {
    addStep("A typical step", gpu.step.typical);
    addStep("The slowest step", gpu.step.slowest[0] ?? gpu.step.typical);
  } else if (gpu.samples > 0) {
    const from = singles[singles.length >> 1]?.from ?? work[0].start_seconds + work[0].seconds / 2;
    add("Close-up", from, from + 256 / gpu.rate_hz);
  }
  append(places, "span", "Drag across a plot to zoom, or click a kernel. A double click shows all.", "note");
}

function showTimeline(gpu, {numbers, list}, launches, ranges) {
  timeline?.group.remove();
  timeline = null;
  const parent = part("plots", gpu.phases.length > 0);
  if (gpu.phases.length === 0) return;
  const first = gpu.phases[0].start_seconds, last = gpu.phases.at(-1).start_seconds + gpu.phases.at(-1).seconds;
  const singles = stretchesOfSingles(list), group = new PlotGroup({onZoom: zoom});
  const phases = gpu.phases.filter(({kind}) => kind !== "work").map(({kind, start_seconds: from, seconds}) =>
    ({from, to: from + seconds, label: kind, colour: PHASE_COLOURS[kind]}));
  const plots = arrangePlots(gpu.metrics);
  const addPlots = wanted => plots.filter(({unit}) => (unit === "ratio") === wanted).forEach(each => {
    const describe = i => (timeline.points.counts[i] > 1 ? `${timeline.points.counts[i]} samples` : "");
    each.plot = group.add(parent, {...each, describe, height: wanted ? 110 : 90});
  });
  addPlots(true); // the ratios come first, since the lanes explain them
  const lanes = [
    addLanes(parent, "Kernels and copies", launches, event => `stream ${event.stream}`, zoom),
    addLanes(parent, "NVTX ranges, on the GPU", rangesOnGpu(launches), event => `stream ${event.stream}`, zoom),
    addLanes(parent, "NVTX ranges, on the host", ranges, event => `level ${event.depth + 1}`, zoom),
  ];
  addPlots(false);

  function zoom(start, end) {
    const span = start === null ? Infinity : Math.max(end - start, 1e-6);
    const from = span >= last - first ? first : Math.max(first, Math.min(start, last - span));
    const to = Math.min(last, from + span), view = list.filter(column => column.end > from && column.start < to);
    const points = joinColumns(numbers, view, gpu.metrics.length,
      view.length > MOST_POINTS ? (to - from) / JOINED_POINTS : 0);
    const gaps = points.gaps.map(each => ({...each, label: `gap (${gpu.gaps[each.gap - 1].reason})`}));
    timeline = {group, points, zoom};
    for (const {plot, positions} of plots) plot.setData(points.times, positions.map(at => points.series[at]));
    group.show({from, to, gaps: [...gaps, ...phases, ...singles]});
    for (const draw of lanes) draw(from, to);
    byId("resolution").textContent = describeResolution(view, points, to - from) +
      (gaps.length > 0 ? "Grey is a gap. " : "") +
      (phases.some(phase => phase.to > from && phase.from < to) ? "Start-up and exit are blue, and stalls red." : "");
  }
  showPlaces(gpu, singles, zoom);
  zoom(null, null);
}
