// Tables that sort by the column whose heading is clicked.
const MOST_ROWS = 300;

// A column is {title, value(row), text(value, row), fill(cell, row)}; the last two are optional.
function showTable(table, columns, rows) {
  let sorted = null, direction = 1;
  const compare = (a, b) => {
    const [x, y] = [a, b].map(sorted.value);
    if (x === null || y === null) return (x === null) - (y === null);
    return direction * (typeof x === "string" ? x.localeCompare(y) : y - x);
  };
  const heading = append(append(table, "thead"), "tr"), body = append(table, "tbody");
  const fill = () => {
    body.replaceChildren();
    for (const row of (sorted ? rows.toSorted(compare) : rows).slice(0, MOST_ROWS)) {
      const line = append(body, "tr");
      for (const {value, text = each => each ?? "\u2013", fill: finish} of columns) {
        const cell = append(line, "td", text(value(row), row));
        finish?.(cell, row);
      }
    }
    if (rows.length > MOST_ROWS) {
      append(append(body, "tr"), "td", `The first ${MOST_ROWS} of ${whole(rows.length)} rows.`, "note")
        .colSpan = columns.length;
    }
  };
  for (const column of columns) {
    const cell = append(heading, "th");
    append(cell, "button", column.title).onclick = () => {
      direction = sorted === column ? -direction : 1;
      sorted = column;
      for (const other of heading.children) other.ariaSort = null;
      const isText = rows.some(row => typeof column.value(row) === "string");
      cell.ariaSort = direction > 0 === isText ? "ascending" : "descending";
      fill();
    };
  }
  fill();
}

const field = (title, key, text) => ({title, value: row => row[key], text});

function estimateColumn(title, key) {
  return {
    title, value: row => row[key].value,
    text: (value, row) => value === null ? "\u2013"
      : `${(100 * value).toFixed(0)} \u00b1 ${Math.max(1, Math.ceil(100 * row[key].uncertainty))}%`,
    fill: (cell, row) => {
      if (row[key].reason) cell.title = `Not known: ${capture.reasons[row[key].reason]}.`;
    },
  };
}

function showKernels({kernels}) {
  const recorded = key => kernels.some(kernel => kernel[key].reason === null);
  const optional = [["Occupancy", "occupancy"], ["FP64", "fp64"], ["FP32", "fp32"], ["FP16", "fp16"]];
  const columns = [
    {title: "Kernel", value: row => row.name, text: () => "", fill: (cell, row) => {
      const details = append(cell, "details");
      append(details, "summary", row.name);
      append(details, "code", row.full_name);
    }},
    field("Calls", "calls", whole), field("Time", "seconds", duration), field("Share", "share", percent),
    {title: "Mean", value: row => row.seconds / row.calls, text: duration},
    ...[["SM", "sm"], ["Tensor", "tensor"], ["DRAM", "dram"], ...optional.filter(([, key]) => recorded(key))]
      .map(([title, key]) => estimateColumn(title, key)),
    {...field("Tensor rate", "flops_per_second", flops), fill: (cell, row) => {
      cell.title = row.why_no_flops ? `Not known: ${row.why_no_flops}.`
        : `${row.format_is_assumed ? "Assuming" : "With"} ${row.format} numbers.`;
    }},
    field("Memory rate", "bytes_per_second", rate => formatValue(rate, "bytes/s")),
    {...field("Limit", "limit"), fill: (cell, row) => cell.classList.add("key", `plot-${colourOf(row.limit)}`)},
  ];
  byId("filter").oninput = () => {
    const wanted = byId("filter").value.toLowerCase();
    showTable(part("kernels", kernels.length > 0), columns,
      kernels.filter(kernel => kernel.full_name.toLowerCase().includes(wanted)));
  };
  byId("filter").oninput();
}

function showTables(gpu) {
  const work = [field("Kernels", "kernels", whole), field("GPU time", "gpu_seconds", duration)];
  const tables = {
    ranges: [field("Range", "name"), field("Calls", "calls", whole), ...work,
      field("Host time", "host_seconds", duration)],
    copies: [field("Kind", "name"), field("Calls", "calls", whole), field("Time", "seconds", duration),
      field("Size", "bytes", bytes => formatValue(bytes, "bytes")),
      {title: "Rate", value: row => row.bytes / row.seconds, text: rate => formatValue(rate, "bytes/s")}],
    graphs: [field("Graph", "graph"), field("Process", "pid"), ...work],
    processes: [field("Process", "name"), field("Id", "pid"), field("Rank", "rank"), ...work],
    exact: [field("Kernel or range", "name"), field("Call", "call"), field("Metric", "metric"),
      field("Value", "value"), field("Unit", "unit"), field("Passes", "passes")],
  };
  for (const [id, columns] of Object.entries(tables)) showTable(part(id, gpu[id].length > 0), columns, gpu[id]);
  showKernels(gpu);
  showTable(part("statistics", gpu.metrics.length > 0), [
    {title: "Metric", value: metricTitle},
    ...["mean", "min", "p5", "p50", "p95", "p99", "max"].map(name =>
      field(name, name, (value, metric) => formatValue(value, metricUnit(metric)))),
  ], gpu.metrics);
}
