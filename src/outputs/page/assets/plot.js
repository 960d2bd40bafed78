// A plot of some measures over time, with a legend. Where there is no reading, there is no line.
import { element, setText, shape } from "./dom.js";
import { MEASURES, format } from "./measures.js";

export const LONGEST_SPAN_MS = 300000;
const SPANS_MS = [60000, 120000, LONGEST_SPAN_MS];
const LONGEST_STEP_MS = 2500; // samples further apart are not joined
const WIDTH = 1000;
const HEIGHT = 100;

// The unbroken runs of a measure's samples.
function runsOf(samples, key) {
  const runs = [];
  let previous = null;
  for (const sample of samples) {
    const known = Number.isFinite(sample.values[key]);
    if (known && (previous === null || sample.time - previous.time > LONGEST_STEP_MS)) runs.push([]);
    if (known) runs.at(-1).push(sample);
    previous = known ? sample : null;
  }
  return runs;
}

function makeSeries([key, colour]) {
  const value = element("b", "");
  return {
    key,
    value,
    legend: element("span", colour, `${MEASURES[key].label} `, value),
    shade: shape("path", { class: `shade ${colour}` }),
    trace: shape("path", { class: `trace ${colour}`, "data-measure": key }),
  };
}

export class Plot {
  // `colours` maps measures to colours. `leastTop` gives the lowest full scale, from the values.
  constructor(colours, leastTop, hasTimeAxis = false) {
    this.series = Object.entries(colours).map(makeSeries);
    this.leastTop = leastTop;
    this.hasTimeAxis = hasTimeAxis;
    this.samples = [];
    this.pointer = null;
    this.cursor = shape("path", { class: "cursor" });
    this.topLabel = element("span", "");
    this.timeLabel = element("span", "");

    const svg = shape("svg", {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true,
    });
    svg.append(shape("path", { class: "rule", d: `M0 0H${WIDTH}M0 ${HEIGHT / 2}H${WIDTH}` }),
               ...this.series.flatMap(({ shade, trace }) => [shade, trace]), this.cursor);
    svg.onpointermove = (event) => this.point(event.offsetX / svg.clientWidth);
    svg.onpointerleave = () => this.point(null);
    this.node = element("figure", "",
                        element("figcaption", "", ...this.series.map(({ legend }) => legend)), svg,
                        element("div", "axis", this.topLabel, this.timeLabel));
  }

  draw(samples) {
    this.samples = samples;
    this.now = samples.at(-1).time;
    this.span = SPANS_MS.find((span) => span >= this.now - samples[0].time) ?? LONGEST_SPAN_MS;
    const values = samples.flatMap((sample) => this.series.map(({ key }) => sample.values[key]));
    const top = Math.max(this.leastTop(samples.at(-1).values), ...values.filter(Number.isFinite));
    const x = (sample) => (WIDTH * (1 - (this.now - sample.time) / this.span)).toFixed(1);

    for (const { key, shade, trace } of this.series) {
      const y = (sample) => (HEIGHT * (1 - sample.values[key] / top)).toFixed(1);
      const runs = runsOf(samples, key);
      const lines = runs.map((run) => `M${run.map((at) => `${x(at)} ${y(at)}`).join("L")}h0`);
      trace.setAttribute("d", lines.join(""));
      shade.setAttribute("d", lines.map((line, i) => `${line}V${HEIGHT}H${x(runs[i][0])}Z`).join(""));
    }
    setText(this.topLabel,
            values.some(Number.isFinite) ? `0 to ${format(this.series[0].key, top)}` : "no reading");
    this.point(this.pointer);
  }

  // The legend shows the values under the pointer, a share of the width; with null, the latest.
  point(pointer) {
    const age = pointer === null ? 0 : (1 - pointer) * this.span;
    const sample = this.samples.findLast(({ time }) => time <= this.now - age);
    const values = this.now - age - sample?.time <= LONGEST_STEP_MS ? sample.values : {};

    this.pointer = pointer;
    this.cursor.setAttribute("d", pointer === null ? "" : `M${pointer * WIDTH} 0V${HEIGHT}`);
    for (const { key, value } of this.series) setText(value, format(key, values[key]));
    const whole = this.hasTimeAxis ? `last ${this.span / 60000} min` : "";
    setText(this.timeLabel, pointer === null ? whole : `${Math.round(age / 1000)} s ago`);
  }
}
