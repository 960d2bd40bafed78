// Fills the page from `capture`. Its text is a stranger's, so it only ever goes into textContent.
const {summary} = capture;
const STATISTICS = ["mean", "min", "p5", "p50", "p95", "p99", "max"];
const SHORTEST_DRAG_PIXELS = 4, NARROWEST_VIEW_SECONDS = 1e-5;
const byId = id => document.getElementById(id);
const plots = [];
let view;

function append(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag),
    {textContent: text, className}));
}

function title({name, unit}) {
  return [null, "ratio", "bytes/s", "Hz"].includes(unit) ? name : `${name} (${unit})`;
}

function showVerdict() {
  const figures = summary.verdict.rests_on.map(
    ({name, mean, unit}) => `${name} ${formatValue(mean, unit)}`);
  byId("gpu").textContent = `GPU ${summary.gpu.gpu}: ${summary.gpu.name ?? "unknown"}`;
  byId("simulated").hidden = !summary.simulated;
  byId("verdict").textContent = summary.verdict.text;
  byId("rests-on").textContent = figures.length ? `Rests on: ${figures.join(", ")}` : "";
}

function showFacts() {
  const {ending, gpu} = summary;
  const facts = {
    "Command": summary.command,
    "Machine": [summary.host, gpu.chip, gpu.driver && `driver ${gpu.driver}`, gpu.uuid]
      .filter(Boolean).join(", "),
    "Started": summary.started,
    "Covered": `${formatDuration(summary.covered_seconds)} of ${formatDuration(summary.seconds)}` +
      `, in ${summary.samples.toLocaleString("en")} samples at ${formatValue(summary.rate_hz, "Hz")}`,
    "Gaps": summary.gaps.map(({reason, count, seconds}) =>
      `${reason}: ${count}, ${formatDuration(seconds)} in all`).join("; ") || "none",
    "Ended": `${ending.clean ? "" : "not "}cleanly ` +
      `(${ending.cause ?? "the recorder was killed, or still runs"})` +
      (ending.exit_status === null ? "" : `, exit status ${ending.exit_status}`),
    "Cut short": ending.damage,
    "Omitted": summary.omitted,
  };
  for (const [label, text] of Object.entries(facts).filter(([, text]) => text)) {
    append(byId("facts"), "dt", label);
    append(byId("facts"), "dd", text);
  }
}

function showStatistics() {
  const heading = append(byId("statistics"), "tr");
  for (const name of ["Metric", ...STATISTICS]) append(heading, "th", name);
  for (const metric of summary.metrics) {
    const row = append(byId("statistics"), "tr");
    append(row, "td", title(metric));
    for (const name of STATISTICS) append(row, "td", formatValue(metric[name], metric.unit));
  }
}

function show(columns, from = columns[0][START], to = columns.at(-1)[END]) {
  view = {from, to, columns: columns.filter(column => column[END] > from && column[START] < to)};
  const joined = view.columns.reduce((most, column) => Math.max(most, column[SAMPLES]), 1);
  byId("resolution").textContent = `Showing ${formatDuration(to - from)}. ` +
    (joined > 1 ? `This view joins up to ${joined} samples at a time. ` : "Every sample is kept. ") +
    "The line is the mean, and the band spans the lowest and the highest sample: a tall band is " +
    "a pattern too fast for this scale. Orange is a gap.";
  redraw();
}

function redraw() {
  for (const plot of plots) plot.draw(view);
}

function followPointer(plot, readout) {
  let anchor = null;
  const span = event => [anchor, event.offsetX].sort((a, b) => a - b).map(x => plot.timeAt(x));
  plot.canvas.onpointerdown = event => {
    anchor = event.offsetX;
    plot.canvas.setPointerCapture(event.pointerId);
  };
  plot.canvas.onpointermove = event => {
    readout.textContent = plot.describe(plot.timeAt(event.offsetX));
    if (anchor !== null) plot.draw(view, span(event));
  };
  plot.canvas.onpointerup = event => {
    if (anchor === null || Math.abs(event.offsetX - anchor) < SHORTEST_DRAG_PIXELS) return;
    const [from, to] = span(event);
    if (to - from >= NARROWEST_VIEW_SECONDS) show(view.columns, from, to);
  };
  plot.canvas.onlostpointercapture = () => {
    anchor = null;
    plot.draw(view);
  };
  plot.canvas.onpointerleave = () => readout.replaceChildren();
}

function showPlots() {
  summary.metrics.forEach((metric, position) => {
    const figure = append(byId("plots"), "figure"), caption = append(figure, "figcaption");
    const plot = new Plot(append(figure, "canvas"), metric, position);
    plot.canvas.setAttribute("role", "img");
    plot.canvas.setAttribute("aria-label", `${metric.name} over time`);
    append(caption, "span", title(metric));
    followPointer(plot, append(caption, "span", "", "note"));
    plots.push(plot);
  });
  byId("whole").onclick = () => show(capture.overview);
  byId("close-up").onclick = () => show(capture.closeUp);
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  show(capture.overview);
}

showVerdict();
showFacts();
showStatistics();
byId("whole").disabled = capture.overview.length === 0;
byId("close-up").disabled = capture.closeUp.length === 0;
if (capture.overview.length > 0) showPlots();
