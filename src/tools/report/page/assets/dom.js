// A capture's text is a stranger's, so it only ever goes into textContent and title.
const byId = id => document.getElementById(id);
const duration = seconds => formatValue(seconds, "s");
const percent = share => formatValue(share, "ratio");
const whole = count => count.toLocaleString("en");

// For each limit of a kernel and each other use of time.
const COLOURS = new Map(Object.entries({
  tensor: "green", memory: "orange", arithmetic: "teal", parallelism: "pink", short: "brown",
  communication: "violet", none: "blue", copy: "violet", copies: "violet", launches: "brown",
  others: "failed", range: "blue",
}));
const colourOf = kind => COLOURS.get(kind) ?? "grey";

function append(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag),
    {textContent: text, className}));
}

// Empties a part of the page, and shows its section only if there is something for it.
function part(id, wanted = true) {
  byId(id).replaceChildren();
  if (byId(id).closest("section")) byId(id).closest("section").hidden = !wanted;
  return byId(id);
}

function flops(rate) {
  return rate === null ? "\u2013" : formatValue(Math.round(rate / 1e11) / 10, "TFLOP/s");
}

function metricTitle({name, unit}) {
  return [null, "ratio", "bytes/s", "Hz"].includes(unit) ? name : `${name} (${unit})`;
}

function metricUnit({unit}) {
  return ["ratio", "bytes/s", "Hz"].includes(unit) ? unit : "";
}
