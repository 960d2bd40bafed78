// Reading history documents, and making one in the browser when the engine keeps none.
import { MEASURES, SLOWDOWNS, format, readValues } from "./measures.js";

const LATE_SECONDS = 3; // the newest points are still being filled in
const KEPT_SECONDS = 600;

export const columnsOf = (keys) => keys.flatMap((key) => MEASURES[key].columns).join(",");

// A point is drawn in the middle of the time that it covers.
export const timesOf = ({ start, step, count }) =>
  Array.from({ length: count }, (_, i) => start + (step > 1 ? i + 0.5 : i) * step);

// That of a GPU, or of one of its instances.
export function seriesOf(history, { uuid }) {
  return history?.series.find((series) => series.uuid === uuid);
}

// { mean, min, max }, with nulls where there was no reading.
export function readColumn(history, series, key, scale = 1) {
  const parts = MEASURES[key].columns.map((name) => series?.columns.find((column) => column.key === name));
  const sum = (statistic) => Array.from({ length: history.count }, (_, i) => {
    const total = parts.reduce((so, part) => so + ((part?.[statistic] ?? part?.mean)?.[i] ?? NaN), 0);
    return Number.isNaN(total) ? null : total * scale;
  });
  return { mean: sum("mean"), min: sum("min"), max: sum("max") };
}

// The stretches in which `labelAt(i)` gives the same label.
function stretches({ start, step, count }, labelAt) {
  const found = [];
  for (let i = 0, previous = null; i < count; i++) {
    const label = labelAt(i);
    if (label && label !== previous) found.push({ from: start + i * step, label });
    if (label) found.at(-1).to = start + (i + 1) * step;
    previous = label;
  }
  return found;
}

// What is shaded: the time that has no readings, and that in which the GPU was slowed.
export function spansOf(history, series) {
  const { gaps = [], columns = [] } = series ?? {};
  const events = columns.find(({ key }) => key === "clock_events")?.mean ?? [];
  const isEmpty = (i) => columns.every(({ mean }) => mean[i] === null) &&
    history.start + (i + 1) * history.step < history.time - LATE_SECONDS;
  const unwatched = (time) => gaps.some(({ from, to }) => time < to && time + history.step > from);
  return [
    ...gaps.map((gap) => ({ ...gap, label: "not watched" })),
    ...stretches(history, (i) => isEmpty(i) && !unwatched(history.start + i * history.step) && "no readings"),
    ...stretches(history, (i) => events[i] & SLOWDOWNS && `slowed by ${format("clockEvents", events[i] & SLOWDOWNS)}`)
      .map((span) => ({ ...span, colour: "warning" })),
  ];
}

// The time of the first reading, or undefined.
export function firstReading({ start, step, series }) {
  const firsts = series.flatMap(({ columns }) => columns.map(({ mean }) => mean.findIndex((value) => value !== null)))
    .filter((index) => index >= 0);
  return firsts.length > 0 ? start + step * Math.min(...firsts) : undefined;
}

export class BrowserHistory {
  seconds = new Map();

  add(status) {
    const second = Math.round(status.time), devices = status.gpus.flatMap((gpu) => [gpu, ...gpu.instances]);
    const values = new Map(devices.map((device) => [device.uuid, readValues(device)]));
    // Polls drift, and may step over a second.
    if (this.seconds.has(second - 2) && !this.seconds.has(second - 1)) this.seconds.set(second - 1, values);
    this.seconds.set(second, values);
    for (const old of this.seconds.keys()) if (old <= second - KEPT_SECONDS) this.seconds.delete(old);
    Object.assign(this, { time: second, uuids: [...values.keys()] });
  }

  // A link's whole value goes in its first column.
  document() {
    const start = this.time - KEPT_SECONDS + 1;
    const column = (uuid, measure, key, part) => ({ key, mean: Array.from({ length: KEPT_SECONDS }, (_, i) => {
      const value = this.seconds.get(start + i)?.get(uuid)?.[measure];
      return Number.isFinite(value) ? value * (part === 0) : null;
    }) });
    return {
      time: this.time, start, step: 1, count: KEPT_SECONDS,
      series: this.uuids.map((uuid) => ({ uuid, columns: Object.entries(MEASURES).flatMap(
        ([measure, { columns }]) => columns.map((key, part) => column(uuid, measure, key, part))) })),
    };
  }
}
