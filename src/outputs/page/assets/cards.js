// One GPU: its figures, plots, MIG instances and processes, and the reason for whatever it lacks.
import { element, fill, setText } from "./dom.js";
import {
  MEASURES, MISSING, fieldsOfWholeGpu, format, groupMissing, labelOf, readValues,
} from "./measures.js";
import { LONGEST_SPAN_MS, Plot } from "./plot.js";

const LEAST_LINK_SCALE = 1e9; // keeps an idle link's chatter flat
const IDLE_EVENT = 1;
const HIDDEN_NAMES = "Names are hidden: see warpgauge top, or serve --web-process-names show.";
const ACTIVITY = { sm: "blue", tensor: "orange", dram: "green" };

function memoryText({ memory, memorySize }) {
  if (!Number.isFinite(memory)) return MISSING;
  return `${format("memory", memory)} of ${format("memorySize", memorySize)}`;
}

function figures(values, isDivided) {
  const figure = (key, text = format(key, values[key]), style = "") =>
    element("div", "", element("dt", "", MEASURES[key].label), element("dd", style, text));
  return [
    figure("memory", isDivided && !Number.isFinite(values.memory) ? "by instance" : memoryText(values)),
    figure("temperature"),
    figure("clock"),
    figure("memoryClock"),
    figure("clockEvents", undefined, values.clockEvents > IDLE_EVENT ? "warning" : ""),
  ];
}

function processRows(processes, showsNames) {
  const remark = (text) => element("li", "faint", text);
  if (processes?.status !== "ok") return [];
  const rows = processes.list.map(({ pid, name, memory_bytes: bytes }) =>
    element("li", "", element("bdi", "", name ?? MISSING), element("span", "faint", `pid ${pid}`),
            element("span", "", bytes === null ? MISSING : `${Math.round(bytes / 2 ** 20)} MiB`)));
  if (rows.length === 0) return [remark("No processes")];
  if (processes.count > rows.length) rows.push(remark(`and ${processes.count - rows.length} more`));
  return showsNames ? rows : [...rows, remark(HIDDEN_NAMES)];
}

function explain(subject, reason, names) {
  const needsSampling = reason.status === "no_permission" && reason.layer === "engine";
  const text = needsSampling
    ? "this page never starts counter sampling. " +
      `Add ${names.join(", ")} to the counters file, and it shows what this GPU offers.`
    : `${reason.text}. ${reason.remedy}`;
  return element("li", "", element("b", "", subject), ` missing (${reason.status}): ${text}`);
}

function missingFields(fields) {
  return groupMissing(fields).map(({ reason, fields: group }) =>
    explain([...new Set(group.map(labelOf))].join(", "), reason, group.map(({ name }) => name)));
}

const leftOut = (what) => [element("li", "", `--devices leaves this ${what} out.`)];

function missingRows(gpu) {
  if (gpu.fields.length === 0) return leftOut("GPU");
  const rows = missingFields(fieldsOfWholeGpu(gpu));
  return gpu.processes?.reason ? [...rows, explain("Processes", gpu.processes.reason, [])] : rows;
}

function withSample(samples, time, values) {
  return [...samples.filter((old) => time - old.time <= LONGEST_SPAN_MS), { time, values }];
}

function setBadge(badge, health, more = "") {
  badge.className = `badge ${health?.level ?? "faint"}`;
  setText(badge, (health?.level ?? "unknown") + more);
}

const keyOf = ({ instance, uuid }) => `${instance} ${uuid}`;

class InstanceCard {
  constructor({ instance, profile, uuid }) {
    const name = element("bdi", "faint", profile ?? "");
    name.title = uuid ?? "";
    this.samples = [];
    this.memory = element("b", "");
    this.badge = element("span", "badge");
    this.plot = new Plot(ACTIVITY, () => 100);
    this.missing = element("ul", "missing");
    this.node = element(
      "div", "instance",
      element("header", "", element("h3", "", `MIG instance ${instance}`), name, this.badge),
      element("p", "", element("span", "faint", "Memory "), this.memory), this.plot.node, this.missing);
  }

  // Without an instance, as after a failed poll, everything is missing.
  update(time, instance) {
    const values = readValues(instance);
    this.samples = withSample(this.samples, time, values);
    this.plot.draw(this.samples);
    setText(this.memory, memoryText(values));
    setBadge(this.badge, instance?.health);
    fill(this.missing,
         instance?.fields.length === 0 ? leftOut("instance") : missingFields(instance?.fields ?? []));
  }
}

export class Card {
  constructor(number) {
    this.samples = [];
    this.name = element("bdi", "faint");
    this.badge = element("span", "badge");
    this.figures = element("dl", "");
    this.instances = new Map();
    this.instanceList = element("div", "instances");
    this.processes = element("ul", "processes");
    this.missing = element("ul", "missing");
    this.plots = [
      new Plot({ util: "grey", ...ACTIVITY }, () => 100, true),
      new Plot({ pcie: "violet" }, () => LEAST_LINK_SCALE),
      new Plot({ nvlink: "violet" }, () => LEAST_LINK_SCALE),
      new Plot({ power: "violet" }, (values) => values.powerLimit || 1),
    ];
    this.node = element(
      "section", "gpu",
      element("header", "", element("h2", "", `GPU ${number}`), this.name, this.badge),
      this.figures, element("div", "plots", ...this.plots.map(({ node }) => node)),
      this.instanceList, this.processes, this.missing);
  }

  // A new layout may give an instance's number to another, which must not inherit its plot.
  setInstances(instances) {
    this.instances = new Map(instances.map((instance) =>
      [keyOf(instance), this.instances.get(keyOf(instance)) ?? new InstanceCard(instance)]));
    const nodes = [...this.instances.values()].map(({ node }) => node);
    const old = this.instanceList.children;
    if (old.length !== nodes.length || nodes.some((node, i) => node !== old[i]))
      this.instanceList.replaceChildren(...nodes);
  }

  // Without a GPU, as after a failed poll, everything is missing.
  update(time, gpu, showsNames) {
    const values = readValues(gpu);
    this.samples = withSample(this.samples, time, values);
    if (gpu) this.setInstances(gpu.instances);
    for (const [key, card] of this.instances)
      card.update(time, gpu?.instances.find((instance) => keyOf(instance) === key));
    for (const plot of this.plots) plot.draw(this.samples);
    fill(this.figures, figures(values, this.instances.size > 0));
    fill(this.processes, processRows(gpu?.processes, showsNames));
    fill(this.missing, gpu ? missingRows(gpu) : []);
    setBadge(this.badge, gpu?.health, gpu && gpu.hold !== "none" ? `, ${gpu.hold}` : "");
    if (gpu) {
      setText(this.name, gpu.name ?? "");
      this.name.title = `${gpu.uuid ?? ""} ${gpu.bus_id ?? ""}`;
    }
  }
}
