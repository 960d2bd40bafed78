// Fills the page from `capture`, for one GPU at a time.
const summaries = [capture.summary, ...capture.summary.other_gpus];
const PHASE_NAMES = {startup: "start-up", work: "work", stall: "stalls", exit: "exit"};

function gpuTitle({gpu}) {
  return gpu.gpu < 0 ? "No GPU" : `GPU ${gpu.gpu}: ${gpu.name ?? "unknown"}`;
}

function showVerdict(summary) {
  const figures = summary.verdict.rests_on.map(({name, mean, unit}) => `${name} ${formatValue(mean, unit)}`);
  const bar = part("time-bar"), key = part("time"), findings = part("findings", summary.findings.length > 0);
  byId("gpu").textContent = gpuTitle(summary);
  byId("simulated").hidden = !summary.simulated;
  byId("verdict").textContent = summary.verdict.text;
  byId("rests-on").textContent = figures.length ? `Rests on: ${figures.join(", ")}` : "";
  for (const {kind, label, share} of summary.time.filter(use => use.share >= 0.005).sort((a, b) => b.share - a.share)) {
    append(bar, "span", "", `plot-${colourOf(kind)}`).style.flex = share;
    append(key, "span", `${percent(share)} ${label}`, `key plot-${colourOf(kind)}`);
  }
  for (const {evidence, gain, gain_of: of, advice} of summary.findings) {
    const item = append(findings, "li");
    append(item, "b", `Gain up to ${Math.round(100 * gain)}% of the ${of}. `);
    item.append(`${evidence} ${advice}`);
  }
}

function describePhases(phases) {
  return Object.entries(PHASE_NAMES).flatMap(([kind, name]) => {
    const seconds = phases.reduce((sum, phase) => sum + (phase.kind === kind ? phase.seconds : 0), 0);
    return seconds > 0 ? [`${name} ${duration(seconds)}`] : [];
  }).join(", ");
}

function describeRates(rates) {
  return [
    rates.why_no_flops ? `no FLOP/s, since ${rates.why_no_flops}`
      : `tensor ${flops(rates.flops_per_second)} of ${flops(rates.peak_flops_per_second)} (${rates.assumes ?? rates.format})`,
    rates.bytes_per_second !== null &&
      `memory ${formatValue(rates.bytes_per_second, "bytes/s")} of ${formatValue(rates.peak_bytes_per_second, "bytes/s")}`,
  ].filter(Boolean).join("; ");
}

function showFacts(summary) {
  const {ending, gpu, step} = summary, list = part("facts");
  const facts = [
    ["Command", summary.command],
    ["Phases", summary.phases.length > 1 && describePhases(summary.phases)],
    ["Step", step && `${duration(step.median_seconds)}, ${whole(step.count)} times; 90% took ` +
      `${duration(step.p5_seconds)} to ${duration(step.p95_seconds)}; slowest ` +
      step.slowest.slice(0, 3).map(each => `${duration(each.seconds)} (step ${each.number})`).join(", ")],
    ["Rates", summary.samples > 0 && describeRates(summary.throughput)],
    ["Machine", [summary.host, gpu.chip, gpu.driver && `driver ${gpu.driver}`, gpu.uuid].filter(Boolean).join(", ")],
    ["Run", `started ${summary.started}, ended ${ending.clean ? "" : "not "}cleanly ` +
      `(${ending.cause ?? "the recorder was killed, or still runs"})` +
      (ending.exit_status === null ? "" : `, exit status ${ending.exit_status}`)],
    ["Covered", `${duration(summary.covered_seconds)} of ${duration(summary.seconds)}, in ` +
      `${whole(summary.samples)} samples at ${formatValue(summary.rate_hz, "Hz")}`],
    ["Gaps", summary.gaps.map(({reason, count, seconds}) => `${reason}: ${count}, ${duration(seconds)} in all`).join("; ")],
    ["Cut short", ending.damage],
    ["Omitted", summary.omitted],
    ["Other processes", summary.other_processes.map(({name, pid}) => `${name} (pid ${pid})`).join(", ")],
    ...summary.notes.map(note => ["Note", note.text]),
  ];
  for (const [label, text] of facts.filter(([, text]) => text)) {
    append(list, "dt", label);
    append(list, "dd", text);
  }
}

async function showGpu(position) {
  const summary = summaries[position], data = capture.gpus[position];
  byId("gpus").disabled = document.body.ariaBusy = true;
  showVerdict(summary);
  showFacts(summary);
  showTables(summary);
  showRoofline(summary);
  showTimeline(summary, ...await Promise.all([
    readColumns(data.columns, summary.metrics.length), readEvents(data.launches), readEvents(capture.ranges)]));
  byId("gpus").disabled = document.body.ariaBusy = false;
}

for (const summary of summaries) append(byId("gpus"), "option", `${gpuTitle(summary)} (${summary.verdict.kind})`);
byId("gpus").hidden = summaries.length === 1;
byId("gpus").onchange = () => showGpu(byId("gpus").selectedIndex);
showGpu(0);
