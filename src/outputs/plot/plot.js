/* global uPlot */
/* exported PlotGroup, formatValue */
// Plots over time that share a range, a cursor, marks and gaps. uPlot does the drawing.
//
//   const group = new PlotGroup({ clock: true });
//   const plot = group.add(parent, { title: "Power", unit: "W", series: [{ label: "Draw" }] });
//   plot.setData(times, [values]);
//   group.show({ from, to, marks, gaps });

// The units are "ratio" (0 to 1), "%", "bytes", "bytes/s", "Hz", "s" and "" (a count). Any other is
// written after the number.
function formatValue(value, unit = "") {
  if (!Number.isFinite(value)) return "\u2013";
  const brief = (number) => String(Math.abs(number) >= 100 ? Math.round(number) : Number(number.toPrecision(3)));
  const scaled = (base, names, least = 0) => {
    const power = value === 0 ? 0 : Math.floor(Math.log(Math.abs(value) * 1.0005) / Math.log(base));
    const step = Math.max(least, Math.min(least + names.length - 1, power));
    return brief(value / base ** step) + names[step - least];
  };
  switch (unit) {
  case "ratio": return formatValue(100 * value, "%");
  case "%": return value > 0 && value < 0.05 ? "<0.1%" : `${Number(value.toFixed(1))}%`;
  case "bytes": return scaled(1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
  case "bytes/s": return scaled(1000, [" B/s", " kB/s", " MB/s", " GB/s", " TB/s"]);
  case "Hz": return scaled(1000, [" Hz", " kHz", " MHz", " GHz"]);
  case "s": return scaled(1000, [" ns", " \u00b5s", " ms", " s"], -3);
  case "": return scaled(1000, ["", "k", "M", "G", "T"]);
  default: return `${brief(value)} ${unit}`;
  }
}

const PlotGroup = (() => {
  const COLOURS = ["blue", "orange", "green", "violet", "pink", "teal", "brown", "grey"];
  const FONT = "11px system-ui, sans-serif";
  // uPlot's own go from 1 to 5 minutes, which leaves an incident's plots with a single time.
  const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
  const LEAST_DRAG_PX = 8;
  const KEYS = "Left and right read values; with Shift they move. Plus and minus zoom, 0 shows all.";
  let groups = 0;

  // Remembered, since asking for a style while many plots are drawn has the page laid out each time.
  const colours = new Map();
  function colourOf(name) {
    if (!colours.has(name))
      colours.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--plot-${name}`).trim());
    return colours.get(name);
  }

  function node(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  // The least round number that is not below the value, and whose half is round too.
  function roundUp(value, unit) {
    if (unit === "bytes") {
      const base = 1024 ** Math.floor(Math.log2(value) / 10);
      return base * roundUp(value / base);
    }
    const power = 10 ** Math.floor(Math.log10(value));
    return power * [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10, 12].find((factor) => factor * power >= value);
  }

  function clockText(time, withSeconds, withDate) {
    const date = new Date(time * 1000);
    const day = withDate ? `${date.toLocaleDateString(undefined, { month: "short", day: "numeric" })} ` : "";
    return day + date.toTimeString().slice(0, withSeconds ? 8 : 5);
  }

  class Plot {
    // A series is { label, colour, dashed, fill, band, stepped }; only the label is needed. `top` is
    // the least full scale. `describe(index)` may add words to the values under the cursor. A
    // `bare` plot has neither axes nor a legend, and is for the eye alone.
    constructor(group, parent, { title = "", unit = "", top, height = 120, series, describe, bare }) {
      Object.assign(this, { group, unit, top, height, describe, bare, times: [], columns: [], latest: [] });
      this.top ??= { ratio: 1, "%": 100 }[unit];
      this.series = series.map((each, i) =>
        ({ colour: COLOURS[i % COLOURS.length], ...each, value: node("b", "") }));
      this.when = node("span", "plot-when");
      this.area = node("div", "plot-area");
      this.area.style.height = `${height}px`;
      this.markNodes = node("div", "plot-marks");
      this.caption = node(
        "figcaption", "", node("bdi", "plot-title", title),
        ...this.series.map(({ label, colour, dashed, value }) => node(
          "span", `plot-key plot-${colour}${dashed ? " plot-dashed" : ""}`, node("bdi", "", label), " ", value)),
        this.when);
      this.node = node("figure", "plot", ...bare ? [] : [this.caption], this.area);
      if (!bare) Object.assign(this.area, { tabIndex: 0, role: "group", ariaLabel: `Plot of ${title}. ${KEYS}` });
      this.area.addEventListener("keydown", (event) => this.press(event));
      this.area.addEventListener("blur", () => this.point(null));
      parent.append(this.node);
      this.observer = new ResizeObserver(([{ contentRect }]) => {
        const width = Math.round(contentRect.width);
        if (width !== this.chart?.width) this.draw(width);
      });
      this.observer.observe(this.area);
    }

    // `times` rise. Each series has an array of values, or { min, mean, max } if it has a band.
    // A null breaks the line. PlotGroup.show draws them.
    setData(times, columns) {
      this.times = times;
      this.columns = columns.map((column) => (column.mean ? column : { mean: column }));
    }

    // What the legend gives while there is no cursor: for each series a value, or undefined.
    setLatest(values) {
      this.latest = values;
      this.readOut();
    }

    scale(least, most) {
      const high = most > (this.top ?? 0) ? roundUp(most, this.unit) : this.top || 1;
      return [least < 0 ? -roundUp(-least, this.unit) : 0, high];
    }

    options(width) {
      const series = [{}], bands = [];
      for (const { colour, dashed, fill, band, stepped } of this.series) {
        const tint = (alpha) => () => colourOf(colour) + alpha;
        const paths = stepped ? { paths: uPlot.paths.stepped({ align: 1 }) } : {};
        series.push({
          ...paths, stroke: tint(""), width: dashed ? 1 : 1.5, dash: dashed ? [4, 4] : [],
          fill: fill ? tint("1c") : undefined,
          // A reading between two gaps has no line.
          points: { show: false, size: 4, fill: tint(""), filter: (chart, i) => chart.data[i].flatMap(
            (value, at, all) => (value !== null && (all[at - 1] ?? all[at + 1] ?? null) === null ? [at] : [])) },
        });
        if (!band) continue;
        const edge = { ...paths, stroke: "#0000", width: 1, points: { show: false } };
        bands.push({ series: [series.length, series.length + 1], fill: tint("38") });
        series.push({ ...edge }, { ...edge });
      }
      const axis = { show: !this.bare, font: FONT, stroke: () => colourOf("faint"), ticks: { show: false },
                     grid: { stroke: () => colourOf("grid"), width: 1 } };
      return {
        width, height: this.height, series, bands,
        padding: this.bare ? [2, 0, 1, 0] : [8, 10, 0, 0],
        legend: { show: false },
        cursor: { y: false, points: { show: false }, sync: { key: this.group.key, filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } },
                  drag: { x: false, y: false, click: () => {} }, bind: { dblclick: () => null, mousedown: () => null } },
        scales: {
          x: { time: this.group.clock, range: () => [this.group.from, this.group.to] },
          y: { range: (chart, least, most) => this.scale(least, most) },
        },
        axes: [
          { ...axis, size: 22, gap: 7, space: this.group.clock ? 64 : 80, ...this.group.clock ? { incrs: CLOCK_STEPS } : {},
            values: (chart, ticks, i, space, step) => ticks.map((time) => this.group.timeText(time, step)) },
          { ...axis, size: 62, gap: 4, splits: (chart, i, low, high) => [low, (low + high) / 2, high],
            values: (chart, ticks) => ticks.map((value) => (this.isEmpty ? "" : formatValue(value, this.unit))) },
        ],
        hooks: { drawClear: [() => this.drawSpans()], draw: [() => this.placeMarks()],
                 setCursor: [() => this.readOut()] },
      };
    }

    draw(width) {
      if (width === 0 || !(this.group.to > this.group.from)) return;
      const data = [this.times, ...this.series.flatMap(({ band }, i) => {
        const { mean = [], min = mean, max = mean } = this.columns[i] ?? {};
        return band ? [mean, max, min] : [mean];
      })];
      this.isEmpty = data.slice(1).every((values) => values.every((value) => value === null));
      this.node.classList.toggle("plot-empty", this.isEmpty);
      if (!this.chart) {
        this.chart = new uPlot(this.options(width), data, this.area);
        this.chart.over.append(this.markNodes);
        this.listen(this.chart.over);
      }
      if (this.chart.width !== width) this.chart.setSize({ width, height: this.height });
      this.chart.setData(data);
      this.readOut();
    }

    drawSpans() {
      const { ctx: pen, bbox: { left, top, width, height } } = this.chart;
      const x = (time) => Math.max(left, Math.min(left + width, this.chart.valToPos(time, "x", true)));
      pen.save();
      for (const { from, to, colour } of this.gaps ?? this.group.gaps) {
        if (to < this.group.from || from > this.group.to) continue;
        pen.fillStyle = colour ? `${colourOf(colour)}24` : colourOf("gap");
        pen.fillRect(x(from), top, Math.max(1, x(to) - x(from)), height);
        if (colour !== "warning") continue;
        // A tint alone is lost under a filled line.
        pen.fillStyle = colourOf(colour);
        pen.fillRect(x(from), top + height - 3 * devicePixelRatio, Math.max(1, x(to) - x(from)), 3 * devicePixelRatio);
      }
      pen.restore();
    }

    // Marks that stay keep their nodes, and so the focus.
    placeMarks() {
      const { from, to } = this.group;
      const shown = (this.marks ?? this.group.marks).filter(({ time }) => time >= from && time <= to);
      const key = JSON.stringify(shown);
      if (key !== this.markKey) {
        this.markNodes.replaceChildren(...shown.map(({ label, level = "faint", href }) => Object.assign(
          node(href ? "a" : "span", `plot-mark plot-${level}`), { title: label, ariaLabel: label },
          href ? { href } : { role: "img" })));
      }
      this.markKey = key;
      shown.forEach(({ time }, i) => { this.markNodes.children[i].style.left = `${100 * (time - from) / (to - from)}%`; });
    }

    readOut() {
      const { left, idx } = this.chart?.cursor ?? {};
      const time = left >= 0 ? this.chart.posToVal(left, "x") : null;
      const gap = time === null ? null : (this.gaps ?? this.group.gaps).find(({ from, to }) => time > from && time < to);
      const isOutside = time < this.times[0] - this.reach() || time > this.times.at(-1) + this.reach();
      const at = time === null || (gap && !gap.colour) || isOutside ? null : idx;
      // Longer texts must not move the plot from under the pointer.
      if (time === null) this.caption.style.height = "";
      else this.caption.style.height ||= `${this.caption.getBoundingClientRect().height}px`;
      this.series.forEach(({ value }, i) => {
        const { mean, min, max } = this.columns[i] ?? {};
        const [middle, low, high] = [mean, min, max].map((values) => formatValue(values?.[at], this.unit));
        const latest = this.latest[i] === undefined ? "" : formatValue(this.latest[i], this.unit);
        value.textContent = time === null ? latest : middle + (low !== high ? ` (${low} to ${high})` : "");
      });
      this.when.textContent = time === null ? "" : [
        this.group.timeText(this.times[at] ?? time), gap?.label, at === null ? "" : this.describe?.(at),
      ].filter(Boolean).join(", ");
    }

    reach() {
      return (this.times.at(-1) - this.times[0]) / Math.max(1, this.times.length - 1);
    }

    point(time) {
      this.chart?.setCursor({ left: time === null ? -10 : this.chart.valToPos(time, "x"), top: 0 }, true, true);
    }

    // Pointer events, so that a finger can do what a mouse does.
    listen(over) {
      const place = (event) => Math.max(0, Math.min(over.clientWidth, event.clientX - over.getBoundingClientRect().left));
      const select = (a, b) =>
        this.chart.setSelect({ left: Math.min(a, b), width: Math.abs(a - b), top: 0, height: over.clientHeight }, false);
      let start = null;
      over.onpointerdown = (event) => {
        if (event.button !== 0 || event.target.href) return;
        start = place(event);
        over.setPointerCapture(event.pointerId);
      };
      over.onpointermove = (event) => start === null || select(start, place(event));
      over.onpointerup = over.onpointercancel = (event) => {
        const ends = [start, place(event)];
        if (start === null) return;
        start = null;
        select(0, 0);
        if (event.type === "pointerup" && Math.abs(ends[1] - ends[0]) >= LEAST_DRAG_PX)
          this.group.zoom(...ends.sort((a, b) => a - b).map((x) => this.chart.posToVal(x, "x")));
      };
      over.ondblclick = () => this.group.zoom(null, null);
    }

    press(event) {
      if (!this.chart || event.ctrlKey || event.metaKey || event.altKey) return;
      const { from, to } = this.group, span = to - from, left = this.chart.cursor.left;
      const at = left >= 0 ? this.chart.posToVal(left, "x") : null;
      const side = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key], centre = at ?? from + span / 2;
      if (side && event.shiftKey) this.group.zoom(from + side * span / 4, to + side * span / 4);
      else if (side) this.point(Math.max(from, Math.min(to, (at ?? (side < 0 ? to : from)) + side * span / 100)));
      else if (factor) this.group.zoom(centre - (centre - from) * factor, centre + (to - centre) * factor);
      else if (event.key === "0") this.group.zoom(null, null);
      else return;
      event.preventDefault();
    }
  }

  const everyGroup = new Set();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    colours.clear();
    for (const group of everyGroup) group.show({});
  });

  return class {
    // Times are in seconds: since 1970 with `clock`, otherwise from any start. With `onZoom`, the
    // caller hears of a wish for another range (nulls for the whole), and calls show itself.
    constructor({ clock = false, onZoom } = {}) {
      Object.assign(this, { clock, onZoom, key: `plots-${groups++}`, plots: [], marks: [], gaps: [] });
      everyGroup.add(this);
    }

    add(parent, options) {
      this.plots.push(new Plot(this, parent, options));
      return this.plots.at(-1);
    }

    // Draws every plot. What is not given stays as it was.
    //   from, to  the range
    //   marks     [{ time, label, level: "failed", "warning" or "faint", href }]
    //   gaps      [{ from, to, label }], shaded; one with a `colour` is a stretch that has readings
    // A plot that has `marks` or `gaps` of its own shows those instead.
    show(view) {
      Object.assign(this, view);
      this.whole ??= [this.from, this.to];
      const widths = this.plots.map(({ area }) => area.clientWidth);
      this.plots.forEach((plot, i) => plot.draw(widths[i]));
    }

    zoom(from, to) {
      if (from !== null && to - from < (this.clock ? 5 : 1e-7)) return;
      if (this.onZoom) return this.onZoom(from, to);
      const [first, last] = this.whole, span = from === null ? Infinity : to - from;
      const start = span >= last - first ? first : Math.max(first, Math.min(from, last - span));
      this.show({ from: start, to: Math.min(last, start + span) });
    }

    // For a tick, `step` is the distance to the next.
    timeText(time, step) {
      if (this.clock)
        return clockText(time, !(step >= 60), step ? step >= 86400 : this.to - this.from > 6 * 3600);
      const digits = Math.ceil(-Math.log10(step ?? (this.to - this.from) / 1000) - 1e-9) + (/^[0.]*25/.test(step) ? 1 : 0);
      return `${time.toFixed(Math.max(0, Math.min(9, digits)))} s`;
    }

    remove() {
      for (const plot of this.plots) {
        plot.observer.disconnect();
        plot.chart?.destroy();
        plot.node.remove();
      }
      everyGroup.delete(this);
    }
  };
})();
