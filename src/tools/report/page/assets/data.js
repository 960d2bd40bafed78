// Unpacks what numbers.c, columns.c and html.c wrote. Times are in seconds from here on.
async function unpack(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Float64Array(await new Response(stream).arrayBuffer());
}

// `at` is the place of a column's first value among the numbers.
async function readColumns(text, metricCount) {
  const numbers = await unpack(text), list = [];
  for (let at = 0, now = 0; at < numbers.length;) {
    const start = now + numbers[at], samples = numbers[at + 2];
    now = start + numbers[at + 1];
    list.push({start: start / 1e9, end: now / 1e9, samples, gap: numbers[at + 3], at: at + 4});
    at += 4 + metricCount * (samples > 1 ? 3 : samples);
  }
  return {numbers, list};
}

async function readEvents({numbers: text, names, ...rest}) {
  const numbers = await unpack(text), list = [];
  for (let at = 0, now = 0; at < numbers.length; at += 7) {
    const named = names[numbers[at + 2]];
    now += numbers[at];
    list.push({start: now / 1e9, end: (now + numbers[at + 1]) / 1e9, name: named[0], kind: named[1],
      pid: numbers[at + 3], stream: numbers[at + 4], depth: numbers[at + 5], range: names[numbers[at + 6]]});
  }
  return {list, ...rest};
}

// Joins columns into points that last at least `least`, keeping their extremes.
function joinColumns(numbers, columns, metricCount, least) {
  const times = [], counts = [], gaps = [];
  const series = Array.from({length: metricCount}, () => ({min: [], mean: [], max: []}));
  const repeat = time => {
    times.push(time);
    for (const values of [counts, ...series.flatMap(Object.values)]) values.push(values.at(-1));
  };
  for (let first = 0, after; first < columns.length; first = after) {
    const isGap = columns[first].samples === 0, limit = columns[first].start + least;
    for (after = first + 1; after < columns.length && columns[after].end <= limit;) after++;
    const group = columns.slice(first, after), count = group.reduce((sum, each) => sum + each.samples, 0);
    const gap = group.find(each => each.gap)?.gap;
    if (gap) gaps.push({from: group[0].start, to: group.at(-1).end, gap});
    // A stepped line would otherwise lose its last step before a break.
    if (isGap && count === 0 && times.length > 0) repeat(group[0].start - 1e-10);
    times.push(group[0].start);
    counts.push(count);
    series.forEach(({min, mean, max}, metric) => {
      let low = Infinity, high = -Infinity, sum = 0, weight = 0;
      for (const {start, end, samples, at} of group) {
        const step = samples > 1 ? 1 : 0, place = at + metric * (1 + 2 * step);
        if (samples === 0 || Number.isNaN(numbers[place])) continue;
        low = Math.min(low, numbers[place]);
        high = Math.max(high, numbers[place + 2 * step]);
        sum += numbers[place + step] * (end - start);
        weight += end - start;
      }
      min.push(weight > 0 ? low : null);
      mean.push(weight > 0 ? Math.min(high, Math.max(low, sum / weight)) : null);
      max.push(weight > 0 ? high : null);
    });
  }
  if (columns.length > 0) repeat(columns.at(-1).end);
  return {times, counts, series, gaps};
}
