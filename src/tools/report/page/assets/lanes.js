// Kernels, copies and ranges under the curves, as rows of boxes.
const MOST_LANES = 8, NARROWEST_BOX_PIXELS = 3;

function sortIntoLanes(events, titleOf) {
  const lanes = new Map();
  for (const event of events) {
    const key = (event.pid * 2 ** 32 + event.stream) * 16 + event.depth;
    if (!lanes.has(key)) lanes.set(key, {title: titleOf(event), key, events: []});
    lanes.get(key).events.push(event);
  }
  const busiest = [...lanes.values()].sort((a, b) => b.events.length - a.events.length);
  const rest = busiest.splice(MOST_LANES).flatMap(lane => lane.events).sort((a, b) => a.start - b.start);
  busiest.sort((a, b) => a.key - b.key);
  return rest.length > 0 ? [...busiest, {title: "Others", events: rest}] : busiest;
}

// The GPU runs behind the host. So this gives each range again, where its launches really ran.
function rangesOnGpu(launches) {
  const list = [], latest = new Map();
  for (const {start, end, pid, stream, range} of launches.list) {
    const key = pid * 2 ** 32 + stream, last = latest.get(key);
    const unbroken = last?.range === range && !launches.kept.some(([from]) => from > last.end && from <= start);
    if (unbroken) last.end = Math.max(last.end, end);
    else latest.set(key, {start, end, pid, stream, range, depth: 0, name: range[0], kind: "range"});
    if (!unbroken && range[0] !== "") list.push(latest.get(key));
  }
  return {...launches, list};
}

// Events that are too narrow to tell apart share a box, which the longest of them colours.
function boxesOf(events, from, to, least) {
  const boxes = [];
  for (const event of events) {
    if (event.start >= to) break;
    if (event.end <= from) continue;
    const last = boxes.at(-1);
    if (last && (event.end - last.start < least || event.end <= last.end)) {
      last.count++;
      last.end = Math.max(last.end, event.end);
      if (event.end - event.start > last.event.end - last.event.start) last.event = event;
    } else {
      boxes.push({start: event.start, end: event.end, count: 1, event});
    }
  }
  return boxes;
}

// Gives a function that draws a range of time.
function addLanes(parent, title, {list, whole: isWhole, kept}, titleOf, zoom) {
  if (list.length === 0) return () => {};
  const figure = append(parent, "div", "", "lanes"), caption = append(figure, "div", "", "caption");
  append(caption, "b", title);
  const readout = append(caption, "span", "", "note");
  const lanes = sortIntoLanes(list, titleOf).map(lane => {
    const row = append(figure, "div", "", "lane");
    append(row, "span", lane.title, "note").title = `${lane.title} of process ${lane.events[0].pid}`;
    return {...lane, strip: append(row, "div")};
  });
  const edges = [-Infinity, ...kept.flat(), Infinity];
  const absent = isWhole ? [] : edges.flatMap((edge, i) => (i % 2 ? [] : [[edge, edges[i + 1]]]));
  return (from, to) => {
    const place = (node, start, end) => {
      const [left, right] = [start, end].map(time => 100 * Math.max(0, Math.min(1, (time - from) / (to - from))));
      Object.assign(node.style, {left: `${left}%`, width: `${right - left}%`});
      return node;
    };
    const least = NARROWEST_BOX_PIXELS * (to - from) / Math.max(1, lanes[0].strip.clientWidth);
    const missing = absent.filter(([start, end]) => start < to && end > from);
    const rest = missing.length > 0 ? "The page has none of these where it is hatched. --trace has them all." : "";
    readout.textContent = rest;
    for (const {strip, events} of lanes) {
      strip.replaceChildren();
      for (const [start, end] of missing) place(append(strip, "span", "", "absent"), start, end);
      for (const {start, end, count, event} of boxesOf(events, from, to, least)) {
        const box = place(append(strip, "span", end - start > 6 * least ? event.name : "",
          `box plot-${colourOf(event.kind)}`), start, end);
        box.title = `${event.name}, ${duration(event.end - event.start)}${count > 1 ? `, and ${count - 1} more` : ""}`;
        box.onpointerenter = () => { readout.textContent = box.title; };
        box.onclick = () => zoom(start - (end - start), end + (end - start));
      }
      strip.onpointerleave = () => { readout.textContent = rest; };
    }
  };
}
