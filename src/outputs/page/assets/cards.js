// One GPU: its figures, plots and processes, and the reason for whatever it lacks.
import { element, fill, setText } from "./dom.js";
import { MEASURES, MISSING, format, groupMissing, labelOf, readValues } from "./measures.js";
import { LONGEST_SPAN_MS, Plot } from "./plot.js";

const LEAST_LINK_SCALE = 1e9; // keeps an idle link's chatter flat
const IDLE_EVENT = 1;
const HIDDEN_NAMES = "Names are hidden: see warpgauge top, or serve --web-process-names show.";

function figures(values) {
  const figure = (key, text = format(key, values[key]), style = "") =>
    element("div", "", element("dt", "", MEASURES[key].label), element("dd", style, text));
  const memory = `${format("memory", values.memory)} of ${format("memorySize", values.memorySize)}`;
  return [
    figure("memory", Number.isFinite(values.memory) ? memory : MISSING),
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

function missingRows(gpu) {
  if (gpu.fields.length === 0) return [element("li", "", "--devices leaves this GPU out.")];
  const rows = groupMissing(gpu.fields).map(({ reason, fields }) =>
    explain([...new Set(fields.map(labelOf))].join(", "), reason, fields.map(({ name }) => name)));
  return gpu.processes?.reason ? [...rows, explain("Processes", gpu.processes.reason, [])] : rows;
}

export class Card {
  constructor(number) {
    this.samples = [];
    this.name = element("bdi", "faint");
    this.badge = element("span", "badge");
    this.figures = element("dl", "");
    this.processes = element("ul", "processes");
    this.missing = element("ul", "missing");
    this.plots = [
      new Plot({ util: "grey", sm: "blue", tensor: "orange", dram: "green" }, () => 100, true),
      new Plot({ pcie: "violet" }, () => LEAST_LINK_SCALE),
      new Plot({ nvlink: "violet" }, () => LEAST_LINK_SCALE),
      new Plot({ power: "violet" }, (values) => values.powerLimit || 1),
    ];
    this.node = element(
      "section", "gpu",
      element("header", "", element("h2", "", `GPU ${number}`), this.name, this.badge),
      this.figures, element("div", "plots", ...this.plots.map(({ node }) => node)),
      this.processes, this.missing);
  }

  // Without a GPU, as after a failed poll, everything is missing.
  update(time, gpu, showsNames) {
    const values = readValues(gpu);
    this.samples = [...this.samples.filter((old) => time - old.time <= LONGEST_SPAN_MS),
                    { time, values }];
    for (const plot of this.plots) plot.draw(this.samples);
    fill(this.figures, figures(values));
    fill(this.processes, processRows(gpu?.processes, showsNames));
    fill(this.missing, gpu ? missingRows(gpu) : []);
    this.badge.className = `badge ${gpu?.health.level ?? "faint"}`;
    const hold = gpu && gpu.hold !== "none" ? `, ${gpu.hold}` : "";
    setText(this.badge, (gpu?.health.level ?? "unknown") + hold);
    if (gpu) {
      setText(this.name, gpu.name ?? "");
      this.name.title = `${gpu.uuid ?? ""} ${gpu.bus_id ?? ""}`;
    }
  }
}
