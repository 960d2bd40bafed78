// One metric over time. A column is [start, end, samples, gap, [min, mean, max] or null, ...].
const START = 0, END = 1, SAMPLES = 2, GAP = 3, FIRST_METRIC = 4;
const MARGIN = {left: 76, right: 8, top: 7, bottom: 20};

function brief(number) {
  return String(Number(number.toPrecision(3)));
}

function formatValue(value, unit) {
  if (value === null) return "\u2013";
  if (unit === "ratio") return `${(100 * value).toFixed(1)}%`;
  const step = Math.max(0, Math.min(4, Math.floor(Math.log10(Math.abs(value)) / 3)));
  const number = brief(value / 1000 ** step), prefix = ["", "k", "M", "G", "T"][step];
  const symbol = new Map([["bytes/s", "B/s"], ["Hz", "Hz"]]).get(unit);
  return symbol ? `${number} ${prefix}${symbol}` : number + prefix;
}

function formatDuration(seconds) {
  if (seconds >= 1 || seconds === 0) return `${Number(seconds.toFixed(3))} s`;
  return seconds >= 1e-3 ? `${brief(seconds * 1e3)} ms` : `${brief(seconds * 1e6)} \u00b5s`;
}

// The least of 1, 2 and 5 times a power of ten that is not below the value.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find(factor => factor * power >= value);
}

class Plot {
  constructor(canvas, metric, position) {
    this.canvas = canvas;
    this.unit = metric.unit;
    this.slot = FIRST_METRIC + position;
    this.low = Math.min(0, metric.min);
    this.high = metric.unit === "ratio" ? Math.max(1, metric.max)
      : metric.max > 0 ? roundUp(metric.max) : 1;
  }

  get width() {
    return Math.max(1, this.canvas.clientWidth - MARGIN.left - MARGIN.right);
  }

  x(time) {
    const share = (time - this.view.from) / (this.view.to - this.view.from);
    return MARGIN.left + this.width * Math.max(0, Math.min(1, share));
  }

  y(value) {
    const height = this.canvas.clientHeight - MARGIN.top - MARGIN.bottom;
    return MARGIN.top + height * (this.high - value) / (this.high - this.low);
  }

  timeAt(offsetX) {
    const share = Math.max(0, Math.min(1, (offsetX - MARGIN.left) / this.width));
    return this.view.from + share * (this.view.to - this.view.from);
  }

  colour(name) {
    return getComputedStyle(this.canvas).getPropertyValue(`--${name}`);
  }

  // Joins columns that share a pixel, keeping their extremes. Missing data ends a stroke.
  strokes() {
    const strokes = [];
    let last = null;
    for (const column of this.view.columns) {
      if (column[this.slot] === null) {
        last = null;
        continue;
      }
      const [min, mean, max] = column[this.slot], weight = column[END] - column[START];
      const left = this.x(column[START]), right = this.x(column[END]);
      if (last === null || right - last.left > 1.5) {
        last = {left, min, max, sum: 0, weight: 0, joined: last !== null};
        strokes.push(last);
      }
      Object.assign(last, {right, min: Math.min(last.min, min), max: Math.max(last.max, max),
        sum: last.sum + mean * weight, weight: last.weight + weight});
    }
    return strokes;
  }

  drawAxes(pen) {
    const step = roundUp((this.view.to - this.view.from) / Math.max(1, this.width / 110));
    const digits = Math.max(0, -Math.floor(Math.log10(step)));
    const label = (text, x, y, align) => {
      Object.assign(pen, {fillStyle: this.colour("faint"), textAlign: align});
      pen.fillText(text, x, y);
      pen.fillStyle = this.colour("grid");
    };
    pen.font = "11px system-ui, sans-serif";
    for (const value of [this.low, (this.low + this.high) / 2, this.high]) {
      label(formatValue(value, this.unit), MARGIN.left - 8, this.y(value) + 4, "right");
      pen.fillRect(MARGIN.left, Math.round(this.y(value)), this.width, 1);
    }
    for (let tick = Math.ceil(this.view.from / step); tick * step < this.view.to; tick++) {
      const x = Math.round(this.x(tick * step));
      if (x > MARGIN.left + this.width - 24) break;
      label(`${(tick * step).toFixed(digits)} s`, x, this.y(this.low) + 15, "center");
      pen.fillRect(x, MARGIN.top, 1, this.y(this.low) - MARGIN.top);
    }
  }

  // Whole pixels in one path, so that nothing is too thin to see or is tinted twice.
  shade(pen, colour, boxes) {
    pen.beginPath();
    for (const {left, right, min = this.low, max = this.high} of boxes) {
      pen.rect(Math.floor(left), this.y(max), Math.max(1, Math.ceil(right) - Math.floor(left)),
        this.y(min) - this.y(max));
    }
    pen.fillStyle = this.colour(colour);
    pen.fill();
  }

  drawMean(pen, strokes) {
    pen.beginPath();
    for (const {left, right, sum, weight, joined} of strokes) {
      pen[joined ? "lineTo" : "moveTo"](left, this.y(sum / weight));
      pen.lineTo(right, this.y(sum / weight));
    }
    Object.assign(pen, {strokeStyle: this.colour("line"), lineWidth: 1.25, lineJoin: "round"});
    pen.stroke();
  }

  // `selection` is the times of a drag in progress.
  draw(view, selection) {
    const pen = this.canvas.getContext("2d");
    const box = (from, to) => ({left: this.x(from), right: this.x(to)});
    this.view = view;
    this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
    this.canvas.height = this.canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const strokes = this.strokes();
    this.drawAxes(pen);
    this.shade(pen, "gap", view.columns.filter(column => column[GAP] !== null)
      .map(column => box(column[START], column[END])));
    this.shade(pen, "band", strokes);
    this.drawMean(pen, strokes);
    if (selection) this.shade(pen, "band", [box(...selection)]);
  }

  describe(time) {
    const column = this.view.columns.find(each => each[END] >= time);
    if (!column) return "";
    const when = `${column[START].toFixed(5)} s: `, gap = `gap (${column[GAP]})`;
    if (column[this.slot] === null) return when + (column[GAP] === null ? "undefined" : gap);
    const [min, mean, max] = column[this.slot].map(value => formatValue(value, this.unit));
    return when + (column[SAMPLES] > 1 ? `mean ${mean}, from ${min} to ${max}` : mean) +
      (column[GAP] === null ? "" : `, with a ${gap}`);
  }
}
