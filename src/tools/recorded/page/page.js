/* global incident, PlotGroup, formatValue */

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function fill(id, children) {
  document.getElementById(id).append(...children);
}

function since(time) {
  const tenths = Math.round((time - incident.time) * 10);
  return `${tenths < 0 ? "" : "+"}${(tenths / 10).toFixed(1)} s`;
}

function tellStory() {
  document.title = `${incident.title} (${incident.id})`;
  fill("title", [incident.title]);
  document.getElementById("simulated").hidden = !incident.simulated;
  const facts = [
    ["Time", new Date(incident.time * 1000).toISOString()], ["Incident", `${incident.id}, ${incident.grade}`],
    ["GPU", incident.name], ["UUID", incident.uuid], ["Bus id", incident.bus_id], ["Driver", incident.driver_version],
    ...incident.health.map(({ level, code, text, evidence }) => [`Health: ${level}`, `${text} (${code}; ${evidence})`]),
  ];
  fill("facts", facts.filter(([, value]) => value).flatMap(([key, value]) => [element("dt", key), element("dd", value)]));
  fill("summary", incident.summary.map((sentence) => element("li", sentence)));
  fill("events", incident.events.map(({ time, text, count, pid, process, kernel_line: line }) => element(
    "tr", element("td", since(time)),
    element("td", text, count > 1 ? ` (${count} times)` : "", pid ? `, in process ${pid} ${process ?? ""}` : "",
            line ? element("code", line) : ""))));
  if (incident.events_left_out > 0)
    fill("events", [element("tr", element("td"), element("td", `and ${incident.events_left_out} more, for which there was no room`))]);
  fill("processes", incident.processes.map(({ pid, from, to, memory_bytes: bytes }) => element(
    "li", `Process ${pid}, from ${since(from)} to ${since(to)}`, bytes === null ? "" : `, up to ${formatValue(bytes, "bytes")}`)));
  if (incident.processes.length === 0) fill("processes", [element("li", "None was seen.")]);
}

const PLOTS = [
  ["Activity", "%", { gpu_utilization: "Utilisation", sm_active: "SM", tensor_active: "Tensor", dram_active: "DRAM" }],
  ["Power", "W", { power: "Draw", power_limit: "Limit" }],
  ["Temperature", "\u00b0C", { temperature: "GPU", memory_temperature: "Memory" }],
  ["Clocks", "MHz", { sm_clock: "SM", sm_clock_limit: "Highest", memory_clock: "Memory" }],
  ["Memory", "bytes", { memory_used: "Used", memory_total: "Size" }],
  ["Links", "bytes/s", { pcie_tx: "PCIe out", pcie_rx: "PCIe in", nvlink_tx: "NVLink out", nvlink_rx: "NVLink in" }],
];
const OF_OTHERS = [["temperature", "Temperature"], ["power", "Power"], ["sm_clock", "SM clock"], ["sm_active", "SM activity"]];
const SLOWDOWNS = [[0x80, "the power brake"], [0x60, "heat"], [0x8, "the hardware"], [0x4, "the power limit"]];

function drawReadings({ start, count, series }) {
  const parent = document.getElementById("plots"), group = new PlotGroup();
  const times = Array.from({ length: count }, (_, i) => start + i - incident.time);
  const column = (of, wanted) => of?.columns.find(({ key }) => key === wanted);
  const own = series.find(({ uuid }) => uuid === incident.uuid);
  const events = column(own, "clock_events")?.mean ?? [];
  const describe = (i) => SLOWDOWNS.filter(([bits]) => events[i] & bits).map(([, cause]) => `slowed by ${cause}`).join(", ");
  const add = (title, unit, lines) => lines.length > 0 &&
    group.add(parent, { title, unit, describe, series: lines }).setData(times, lines.map(({ values }) => values));

  for (const [title, unit, labels] of PLOTS)
    add(title, unit, Object.entries(labels).filter(([key]) => column(own, key)).map(([key, label]) =>
      ({ label, dashed: /_limit|_total/.test(key),
         values: column(own, key).mean.map((value) => (unit === "bytes" && value ? value * 2 ** 20 : value)) })));
  for (const [key, title] of OF_OTHERS) {
    const having = series.filter((each) => column(each, key));
    if (having.some((each) => each !== own))
      add(`${title}, beside the others`, column(having[0], key).unit, having.map((each) => ({
        label: each.instance === undefined ? `GPU ${each.gpu}` : `Instance ${each.instance}`,
        colour: each === own ? "orange" : "grey", values: column(each, key).mean })));
  }
  const firstGap = own?.gaps[0];
  group.show({
    // Time in which no engine ran yet would only squeeze the rest.
    from: firstGap?.from <= start ? Math.min(firstGap.to - incident.time, -5) : times[0],
    to: Math.max(times.at(-1), 0) + 1,
    gaps: (own?.gaps ?? []).map(({ from, to }) => ({ from: from - incident.time, to: to - incident.time, label: "not watched" })),
    marks: incident.events.filter(({ kind }) => kind === "xid" || kind === "slowdown" || incident.xids.length === 0)
      .map(({ time, text, xid }) => ({ time: time - incident.time, label: text, level: xid ? "failed" : "faint" })),
  });
}

function drawPowerSamples({ time, watts }) {
  // They come in batches, and a line must not join two.
  const points = time.flatMap((each, i) =>
    [...(each - time[i - 1] > 0.5 ? [[each - 0.1, null]] : []), [each, watts[i]]]);
  const group = new PlotGroup(), times = points.map(([each]) => each - incident.time);
  group.add(document.getElementById("plots"), { title: "The driver's own power samples", unit: "W", series: [{ label: "Draw" }] })
    .setData(times, [points.map(([, value]) => value)]);
  group.show({ from: times[0], to: times.at(-1), marks: [{ time: 0, label: incident.title, level: "failed" }] });
}

tellStory();
if (incident.history) drawReadings(incident.history);
if (incident.power_samples.time.length > 1) drawPowerSamples(incident.power_samples);
