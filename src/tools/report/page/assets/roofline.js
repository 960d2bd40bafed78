// Each kernel's tensor work against its memory traffic, under the roof that the two peaks make.
// Both are shares of their own peak, so kernels of different number formats share one roof.
const LEAST_SHARE = 0.005, LEAST_RATIO = 0.004, MOST_RATIO = 250;
let roofline;

function showRoofline(gpu) {
  const points = gpu.kernels.filter(({tensor, dram}) => tensor.value !== null && dram.value !== null)
    .map(kernel => {
      const tensor = Math.max(kernel.tensor.value, LEAST_SHARE);
      return {kernel, y: tensor, x: tensor / Math.max(kernel.dram.value, LEAST_SHARE)};
    });
  roofline?.destroy();
  roofline = null;
  const parent = part("roofline", points.length > 0);
  if (points.length === 0) return;
  const {peak_flops_per_second: peak, peak_bytes_per_second: bandwidth, assumes, format} = gpu.throughput;
  const absolute = peak !== null && bandwidth !== null;
  const colour = name => () => getComputedStyle(parent).getPropertyValue(`--plot-${name}`).trim();
  const kinds = [...new Set(points.map(({kernel}) => kernel.limit))];
  points.push(...[LEAST_RATIO, 1, MOST_RATIO].map(x => ({x})));
  points.sort((a, b) => a.x - b.x);
  // A series has one size of point, so there is one for each limit and size.
  const sizeOf = ({share}) => (share >= 0.05 ? 15 : share >= 0.01 ? 10 : 5);
  const groups = kinds.flatMap(kind => [15, 10, 5].map(size => ({kind, size})));
  const axis = (label, ticks, text) => ({
    label, font: "11px system-ui", labelFont: "12px system-ui", stroke: colour("faint"), ticks: {show: false},
    grid: {stroke: colour("grid"), width: 1}, splits: ticks, filter: (chart, all) => all,
    values: (chart, all) => all.map(text),
  });
  byId("roofline-note").textContent =
    "A kernel near the slope is bound by memory, and one near the flat roof by the tensor pipes. Larger points " +
    "have more of the time. Kernels with no tensor work are drawn along the bottom. " +
    (absolute ? `The rates are at the counted clock, ${assumes ?? `for ${format} numbers`}.`
      : "The chip's peaks are not known, so the axes give shares of them.");
  byId("roofline-point").textContent = "Point at a kernel for its name.";
  roofline = new uPlot({
    width: parent.clientWidth, height: 320, legend: {show: false},
    cursor: {x: false, y: false, points: {show: false}, drag: {x: false}},
    scales: {x: {time: false, distr: 3, range: () => [LEAST_RATIO, MOST_RATIO]}, y: {distr: 3, range: () => [LEAST_RATIO, 1.3]}},
    axes: [
      axis(absolute ? "Tensor FLOP for each byte" : "Tensor activity over DRAM activity", [0.01, 0.1, 1, 10, 100],
        x => formatValue(absolute ? x * peak / bandwidth : x)),
      {...axis(absolute ? "Tensor rate" : "Tensor activity", [0.01, 0.03, 0.1, 0.3, 1],
        y => (absolute ? flops(y * peak) : percent(y))), size: 86},
    ],
    series: [{}, {stroke: colour("faint"), width: 2, spanGaps: true, points: {show: false}},
      ...groups.map(({kind, size}) => ({paths: () => null, points: {
        show: true, size, width: 1, stroke: colour(colourOf(kind)), fill: () => `${colour(colourOf(kind))()}90`}}))],
    hooks: {setCursor: [chart => {
      const away = ({x, y}) => Math.hypot(chart.valToPos(x, "x") - chart.cursor.left, chart.valToPos(y, "y") - chart.cursor.top);
      const [near] = points.filter(point => point.kernel && away(point) < 16).sort((a, b) => away(a) - away(b));
      if (!near) return;
      const {name, share, tensor, dram} = near.kernel;
      byId("roofline-point").textContent =
        `${name}: ${percent(share)} of the time, tensor ${percent(tensor.value)}, DRAM ${percent(dram.value)}`;
    }]},
  }, [
    points.map(({x}) => x), points.map(({x, kernel}) => (kernel ? null : Math.min(x, 1))),
    ...groups.map(({kind, size}) => points.map(({y, kernel}) => (kernel?.limit === kind && sizeOf(kernel) === size ? y : null))),
  ], parent);
}

addEventListener("resize", () => roofline?.setSize({width: byId("roofline").clientWidth, height: roofline.height}));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => roofline?.redraw());
