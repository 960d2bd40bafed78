/* global PlotGroup */
// Every GPU in one row each, worst first.
import { arrange, byId, element, fill, link, setText } from "./dom.js";
import { seriesOf } from "./history.js";
import { marksOf } from "./incidents.js";
import { SLOWDOWNS, format, limitsText, readValues } from "./measures.js";
import { GLANCE_PLOT, MeasurePlot } from "./plots.js";
import { badges, headline, keyOf, titleOf, usersOf } from "./standing.js";
import { go, hrefWith, zoom } from "./view.js";

export const GLANCE_MEASURES = ["util", "sm", "clockEvents"];
const LEAST_DETAIL_PX = 120;

// Each has its title, its colour, and the value at which its bar is full.
const FIGURES = {
  util: ["Util", "grey", () => 100],
  sm: ["SM", "blue", () => 100],
  tensor: ["Tensor", "orange", () => 100],
  memory: ["Memory", "teal", (values) => values.memorySize],
  power: ["Power", "violet", (values) => values.powerLimit],
  temperature: ["Temp", "pink", () => 100],
  clock: ["Clock"],
};

function figure(key, values) {
  const [title, colour, full] = FIGURES[key], share = values[key] / full?.(values);
  const isSlowed = key === "clock" && values.clockEvents & SLOWDOWNS;
  const node = element("div", `figure ${key} plot-${colour}`, element("span", "label", `${title} `),
                       element("b", isSlowed ? "warning" : "", format(key, values[key])));
  if (share >= 0) node.style.setProperty("--share", `${Math.min(100, Math.round(100 * share))}%`);
  if (key === "clock") node.title = limitsText(values);
  node.classList.toggle("bar", share >= 0);
  return node;
}

// On a phone, or below many GPUs, a choice would otherwise seem to do nothing.
function revealDetail() {
  const detail = byId("detail");
  if (detail.getBoundingClientRect().top > document.documentElement.clientHeight - LEAST_DETAIL_PX) detail.scrollIntoView();
}

class Row {
  constructor(group, key) {
    this.title = link("", "title");
    this.model = element("bdi", "faint");
    this.badges = element("div", "badges");
    this.headline = element("bdi", "headline");
    this.figures = element("div", "figures");
    this.node = element("li", "row gpu", element("div", "name", this.title, this.model),
                        element("div", "standing", this.badges, this.headline));
    this.plot = new MeasurePlot(group, this.node, GLANCE_PLOT);
    this.node.append(this.figures);
    this.node.id = `gpu-${key}`;
    this.node.onclick = ({ target }) => {
      if (target.closest(".plot-mark")) return;
      if (target !== this.title) go({ gpu: key });
      // A drag across the plot ends in a click too.
      if (!target.closest(".plot")) revealDetail();
    };
    this.title.onkeydown = (event) => {
      const next = { ArrowUp: this.node.previousSibling, ArrowDown: this.node.nextSibling }[event.key];
      if (!next) return;
      event.preventDefault();
      next.querySelector(".title").focus();
      location.hash = next.querySelector(".title").hash;
    };
  }

  update(gpu, isCurrent, isChosen) {
    const values = readValues(isCurrent && gpu.fields ? gpu : undefined);
    // In MIG mode the driver may give the memory only by instance.
    for (const key of isCurrent && gpu.instances?.length > 0 ? ["memory", "memorySize"] : [])
      values[key] ||= gpu.instances.reduce((sum, instance) => sum + readValues(instance)[key], 0);
    this.gpu = gpu;
    setText(this.title, Number.isInteger(gpu.gpu) ? titleOf(gpu) : "Missing GPU");
    Object.assign(this.title, { href: hrefWith({ gpu: keyOf(gpu) }), ariaCurrent: isChosen ? "true" : null });
    setText(this.model, Number.isInteger(gpu.gpu) ? gpu.name?.replace(/^NVIDIA /, "") ?? "" : keyOf(gpu));
    setText(this.headline, isCurrent ? headline(gpu) : "");
    this.headline.title = this.headline.textContent;
    fill(this.badges, isCurrent ? [...badges(gpu), element("bdi", "users", usersOf(gpu, this.jobs ?? []))] : badges());
    fill(this.figures, Object.keys(FIGURES).map((key) => figure(key, values)));
  }
}

export class Glance {
  rows = new Map();

  constructor() {
    const key = (colour, text) => element("span", `plot-key plot-${colour}`, text);
    this.span = element("span", "");
    byId("titles").append(
      element("span", "", "GPU"), element("span", "", "State"),
      element("span", "keys", this.span, key("grey", "Util"), key("blue", "SM")),
      element("div", "figures", ...Object.values(FIGURES).map(([title]) => element("span", "", title))));
  }

  showStatus(gpus, isCurrent, chosen) {
    const keys = gpus.map(keyOf);
    if (keys.length !== this.rows.size || keys.some((key) => !this.rows.has(key))) {
      this.group?.remove();
      this.group = new PlotGroup({ clock: true, onZoom: zoom });
      this.rows = new Map(keys.map((key) => [key, new Row(this.group, key)]));
    }
    for (const gpu of gpus) this.rows.get(keyOf(gpu)).update(gpu, isCurrent, gpu === chosen);
    arrange(byId("gpus"), keys.map((key) => this.rows.get(key).node));
  }

  showSpan(text) {
    setText(this.span, text);
  }

  showHistory(history, range, incidents) {
    for (const row of this.rows.values()) {
      const series = seriesOf(history, row.gpu);
      row.plot.setHistory(history, series, marksOf(incidents, row.gpu));
      // The processes tell of Slurm's jobs even if the metrics are not labelled with them.
      row.jobs = (series?.processes ?? []).filter(({ job, pid }) =>
        job && row.gpu.processes?.list?.some((process) => process.pid === pid)).map(({ job }) => job);
    }
    this.group.show({ from: range.from, to: range.to });
  }
}
