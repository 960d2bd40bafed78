// What the page shows of a GPU, and how each is read from the status and history documents.

export const MISSING = "\u2013";

const rounded = (value) => value.toFixed(value > 0 && value < 9.95 ? 1 : 0);
const whole = (unit) => (value) => `${value.toFixed(0)} ${unit}`;
const percent = (value) => (value > 0 && value < 1 ? "<1%" : `${value.toFixed(0)}%`);
const gibibytes = (value) => `${rounded(value / 1024)} GiB`;

// NVML's bits, the gravest first.
const CLOCK_CAUSES = [
  [0x80, "power brake"], [0x60, "temperature"], [0x8, "hardware slowdown"], [0x4, "power limit"],
  [0x10, "sync boost"], [0x102, "clock setting"], [~0x1ff, "another cause"], [0x1, "idleness"],
];

export const SLOWDOWNS = 0xe8; // those that no sound GPU has

function clockCauses(events) {
  const causes = CLOCK_CAUSES.filter(([bits]) => events & bits).map(([, name]) => name);
  return causes.join(", ") || "nothing";
}

// A link's value is the sum of both directions. `scale` is from the fields' unit to the columns'.
export const MEASURES = {
  util: { label: "Utilisation", ids: [203], columns: ["gpu_utilization"], format: percent },
  sm: { label: "SM", ids: [1002], columns: ["sm_active"], scale: 100, format: percent },
  tensor: { label: "Tensor", ids: [1004], columns: ["tensor_active"], scale: 100, format: percent },
  dram: { label: "DRAM", ids: [1005], columns: ["dram_active"], scale: 100, format: percent },
  pcie: { label: "PCIe", ids: [1009, 1010], columns: ["pcie_tx", "pcie_rx"] },
  nvlink: { label: "NVLink", ids: [1011, 1012], columns: ["nvlink_tx", "nvlink_rx"] },
  memory: { label: "Memory", ids: [252], columns: ["memory_used"], format: gibibytes },
  memorySize: { label: "Memory size", ids: [250], columns: ["memory_total"], format: gibibytes },
  power: { label: "Power", ids: [155], columns: ["power"], format: whole("W") },
  powerLimit: { label: "Power limit", ids: [164], columns: ["power_limit"] },
  temperature: { label: "Temperature", ids: [150], columns: ["temperature"], format: whole("\u00b0C") },
  clock: { label: "SM clock", ids: [100], columns: ["sm_clock"], format: whole("MHz") },
  memoryClock: { label: "Memory clock", ids: [101], columns: ["memory_clock"] },
  clockEvents: { label: "Clock limits", ids: [112], columns: ["clock_events"], format: clockCauses },
};

// Every measure's value; NaN for one that is missing, and for all if there is no GPU or instance.
export function readValues(owner) {
  const fieldValue = (id) => owner?.fields.find((field) => field.id === id)?.value ?? NaN;
  return Object.fromEntries(Object.entries(MEASURES).map(([key, { ids, scale = 1 }]) =>
    [key, scale * ids.reduce((sum, id) => sum + fieldValue(id), 0)]));
}

export function format(key, value) {
  return Number.isFinite(value) ? MEASURES[key].format(value) : MISSING;
}

export function limitsText({ clockEvents }) {
  return Number.isFinite(clockEvents) ? `Clocks limited by ${clockCauses(clockEvents)}` : "";
}

export function timeText(seconds) {
  const date = new Date(seconds * 1000), time = date.toTimeString().slice(0, 8);
  if (date.toDateString() === new Date().toDateString()) return time;
  return `${date.toLocaleDateString(undefined, { month: "short", day: "numeric" })} ${time}`;
}

export function durationText(seconds) {
  const [size, unit] = [[86400, "days"], [3600, "h"], [60, "min"]].find(([each]) => seconds >= 2 * each) ?? [1, "s"];
  return `${Math.round(seconds / size)} ${unit}`;
}

export function labelOf(field) {
  return Object.values(MEASURES).find(({ ids }) => ids.includes(field.id)).label;
}

// In MIG mode the driver withholds some of the instances' fields for the whole GPU: no fault.
export function fieldsOfWholeGpu({ fields = [], instances = [] }) {
  return fields.filter(({ id }) => !instances.some((part) => part.fields.some((own) => own.id === id)));
}

// The fields that are missing, as [{ reason, fields }], one for each reason.
export function groupMissing(fields) {
  const groups = new Map();
  for (const field of fields.filter(({ reason }) => reason)) {
    if (!groups.has(field.reason.text))
      groups.set(field.reason.text, { reason: field.reason, fields: [] });
    groups.get(field.reason.text).fields.push(field);
  }
  return [...groups.values()];
}
