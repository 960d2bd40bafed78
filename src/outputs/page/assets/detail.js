/* global PlotGroup */
// The chosen GPU: its troubles, plots, MIG instances and processes, and why it lacks what it lacks.
import { byId, element, fill, setText } from "./dom.js";
import { seriesOf } from "./history.js";
import { marksOf, processRow } from "./incidents.js";
import {
  MISSING, durationText, fieldsOfWholeGpu, format, groupMissing, labelOf, limitsText, readValues, timeText,
} from "./measures.js";
import { GPU_PLOTS, INSTANCE_PLOT, MeasurePlot } from "./plots.js";
import { badges, findingsOf, holderTexts, keyOf, titleOf } from "./standing.js";
import { zoom } from "./view.js";

const HIDDEN_NAMES = "Names are hidden: see warpgauge top, or serve --web-process-names show.";
const MOST_ENDED = 10;

const remark = (text) => element("li", "faint", text);
const chips = (device) => holderTexts(device).map((text) => element("bdi", "chip", text));

// The name of a function keeps its case.
const sentence = (text) => text.replace(/^[a-z](?=[a-z]*\b)/, (first) => first.toUpperCase()).replace(/[^.]$/, "$&.");

function troubleRows(gpu) {
  const row = (level, seconds, { text, evidence, remedy }) => element(
    "li", `trouble ${level}`, element("bdi", "", element("b", "", text)),
    element("span", "faint", ` For ${durationText(seconds)}.`),
    element("p", "", element("bdi", "", sentence(evidence)),
            " ", element("span", "faint", remedy)));
  return [...gpu.health.incidents.map((incident) => row(incident.level, incident.age_seconds, incident)),
          ...findingsOf(gpu).map((finding) => row("finding", finding.seconds, finding))];
}

// `recorded` are those of the history, which knows their jobs, and those that have ended.
function processRows(processes, recorded, showsNames) {
  if (processes?.status !== "ok") return [];
  const rows = processes.list.map((process) =>
    processRow({ ...recorded.findLast(({ pid }) => pid === process.pid), ...process }, ""));
  const ended = recorded.filter(({ pid }) => !processes.list.some((process) => process.pid === pid))
    .sort((a, b) => b.to - a.to).slice(0, MOST_ENDED);
  if (rows.length === 0) rows.push(remark("No processes"));
  else if (processes.count > rows.length) rows.push(remark(`and ${processes.count - rows.length} more`));
  rows.push(...ended.map((process) => processRow(process, `until ${timeText(process.to)}`)));
  return showsNames || processes.list.length + ended.length === 0 ? rows : [...rows, remark(HIDDEN_NAMES)];
}

function explain(subject, reason, names) {
  const needsSampling = reason.status === "no_permission" && reason.layer === "engine";
  const text = needsSampling
    ? "this page never starts counter sampling. " +
      `Add ${names.join(", ")} to the counters file, and it shows what this GPU offers.`
    : `${reason.text}. ${reason.remedy}`;
  return element("li", "", element("b", "", subject), ` missing (${reason.status}): ${text}`);
}

function missingRows(device, fields, what) {
  if (device.fields.length === 0) return [element("li", "", `--devices leaves this ${what} out.`)];
  const rows = groupMissing(fields).map(({ reason, fields: group }) =>
    explain([...new Set(group.map(labelOf))].join(", "), reason, group.map(({ name }) => name)));
  return device.processes?.reason ? [...rows, explain("Processes", device.processes.reason, [])] : rows;
}

class InstanceCard {
  constructor(group, { instance, profile, uuid }) {
    this.uuid = uuid;
    this.badges = element("span", "badges");
    this.facts = element("p", "");
    this.missing = element("ul", "missing");
    const name = Object.assign(element("bdi", "faint", profile ?? ""), { title: uuid ?? "" });
    this.node = element("div", "instance", element(
      "header", "", element("h3", "", `MIG instance ${instance}`), name, this.badges), this.facts);
    this.plot = new MeasurePlot(group, this.node, INSTANCE_PLOT);
    this.node.append(this.missing);
  }

  // Without an instance, as after a failed poll, everything is missing.
  update(instance) {
    const values = readValues(instance);
    const memory = Number.isFinite(values.memory)
      ? `${format("memory", values.memory)} of ${format("memorySize", values.memorySize)}` : MISSING;
    this.plot.setLatest(values);
    fill(this.badges, badges(instance));
    fill(this.facts, [element("span", "faint", "Memory "), element("b", "", memory), ...chips(instance ?? {})]);
    fill(this.missing, instance ? missingRows(instance, instance.fields, "instance") : []);
  }
}

export class Detail {
  // A new layout may give an instance's number to another, which must not inherit its plot.
  static identify = (gpu) => [keyOf(gpu), gpu.uuid, ...(gpu.instances ?? []).map(({ uuid }) => uuid)].join();

  constructor(gpu) {
    const plots = element("div", "plots");
    this.identity = Detail.identify(gpu);
    this.group = new PlotGroup({ clock: true, onZoom: zoom });
    this.plots = gpu.fields || gpu.uuid ? GPU_PLOTS.map((kind) => new MeasurePlot(this.group, plots, kind)) : [];
    this.instances = (gpu.instances ?? []).map((instance) => new InstanceCard(this.group, instance));
    this.name = element("bdi", "faint");
    this.holders = element("span", "badges");
    this.limits = element("span", "faint limits");
    this.troubles = element("ul", "");
    this.processes = element("ul", "processes list");
    this.missing = element("ul", "missing");
    this.recorded = [];
    byId("detail").replaceChildren(
      element("header", "", element("h2", "", titleOf(gpu)), this.name, this.holders, this.limits), this.troubles, plots,
      element("div", "instances", ...this.instances.map(({ node }) => node)), this.processes, this.missing);
  }

  showStatus(gpu, isCurrent, showsNames) {
    const live = isCurrent && gpu.fields ? gpu : undefined, values = readValues(live);
    this.gpu = gpu;
    setText(this.name, [gpu.name, gpu.bus_id].filter(Boolean).join(", "));
    this.name.title = gpu.uuid ?? "";
    setText(this.limits, limitsText(values));
    for (const plot of this.plots) plot.setLatest(values);
    this.instances.forEach((card, i) => card.update(live?.instances[i]));
    fill(this.holders, chips(live ?? {}));
    fill(this.troubles, isCurrent ? troubleRows(gpu) : []);
    fill(this.processes, processRows(live?.processes, this.recorded, showsNames));
    fill(this.missing, live ? missingRows(gpu, fieldsOfWholeGpu(gpu), "GPU") : []);
  }

  showHistory(history, range, incidents) {
    const series = seriesOf(history, this.gpu), marks = marksOf(incidents, this.gpu);
    for (const plot of this.plots) plot.setHistory(history, series, marks);
    for (const card of this.instances) card.plot.setHistory(history, seriesOf(history, card), marks);
    this.recorded = series?.processes ?? [];
    this.group.show({ from: range.from, to: range.to });
  }
}
