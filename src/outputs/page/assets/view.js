// What the viewer has chosen. It is kept in the address, so a reload or a link shows the same.

export const RANGES = [[60, "1 min"], [600, "10 min"], [3600, "1 h"], [21600, "6 h"], [86400, "24 h"]];
export const USUAL_RANGE = 600;

const parameters = () => new URLSearchParams(location.hash.slice(1));

// `from` and `to` are null unless it is zoomed, and `last` unless a range was chosen.
export function readView() {
  const chosen = parameters(), [from, to, last] = ["from", "to", "last"].map((key) => Number(chosen.get(key)));
  const isZoomed = from > 0 && to > from && to < 2 ** 32;
  return {
    gpu: chosen.get("gpu"), incident: chosen.get("incident"),
    last: RANGES.some(([seconds]) => seconds === last) ? last : null,
    from: isZoomed ? Math.floor(from) : null, to: isZoomed ? Math.ceil(to) : null,
  };
}

// The address with those changes. A null removes its key.
export function hrefWith(changes) {
  const chosen = parameters();
  chosen.delete("now");
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) chosen.delete(key);
    else chosen.set(key, value);
  }
  // A bare "#" would scroll to the top.
  return `#${String(chosen) || "now"}`;
}

export function go(changes) {
  location.hash = hrefWith(changes);
}

let present = 0;

// By the engine's clock, which need not agree with the browser's.
export function setPresent(time) {
  present = time;
}

// It stays within the day that has a history.
export function zoom(from, to) {
  if (from === null) return go({ from, to });
  const [day] = RANGES.at(-1), span = Math.min(to - from, day);
  const start = Math.max(present - day, Math.min(from, present - span));
  go({ from: Math.floor(start), to: Math.ceil(start + span) });
}
