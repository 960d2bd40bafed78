// Which plots the page has, and how a history document fills them.
import { readColumn, spansOf, timesOf } from "./history.js";
import { MEASURES } from "./measures.js";

const MIB = 2 ** 20;
const line = (key, colour, more) => ({ key, colour, label: MEASURES[key].label, ...more });
const limit = (key, label) => line(key, "grey", { label, dashed: true });
const UNITS = [line("sm", "blue", { band: true }), line("tensor", "orange"), line("dram", "green")];

export const GLANCE_PLOT = {
  unit: "%", height: 32, bare: true, series: [line("util", "grey", { fill: true }), line("sm", "blue", { fill: true })],
};
export const INSTANCE_PLOT = { title: "Activity", unit: "%", height: 84, series: UNITS };
export const GPU_PLOTS = [
  { title: "Activity", unit: "%", series: [line("util", "grey", { label: "Util", fill: true }), ...UNITS] },
  { title: "Power", unit: "W",
    series: [line("power", "violet", { label: "Drawn", band: true }), limit("powerLimit", "Limit")] },
  { title: "Temperature", unit: "\u00b0C", top: 100, series: [line("temperature", "pink", { label: "GPU", band: true })] },
  { title: "Clocks", unit: "MHz",
    series: [line("clock", "blue", { label: "SM", band: true }), line("memoryClock", "green", { label: "Memory" })] },
  { title: "Memory", unit: "bytes", scale: MIB,
    series: [line("memory", "teal", { label: "Used", fill: true }), limit("memorySize", "Size")] },
  // The least scale keeps an idle link's chatter flat.
  { title: "Links", unit: "bytes/s", top: 1e9, series: [line("pcie", "brown"), line("nvlink", "violet")] },
];

export class MeasurePlot {
  constructor(group, parent, kind) {
    this.kind = kind;
    this.plot = group.add(parent, kind);
  }

  setHistory(history, series, marks) {
    const { series: lines, scale } = this.kind;
    this.plot.setData(timesOf(history), lines.map(({ key }) => readColumn(history, series, key, scale)));
    Object.assign(this.plot, { marks, gaps: spansOf(history, series) });
  }

  setLatest(values) {
    this.plot.setLatest(this.kind.series.map(({ key }) => values[key] * (this.kind.scale ?? 1)));
  }
}
