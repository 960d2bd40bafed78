// What the page shows of a GPU, and how each is read from the status document.

export const MISSING = "\u2013";

const rounded = (value) => value.toFixed(value > 0 && value < 9.95 ? 1 : 0);
const whole = (unit) => (value) => `${value.toFixed(0)} ${unit}`;
const percent = (value) => (value > 0 && value < 1 ? "<1%" : `${value.toFixed(0)}%`);
const gibibytes = (value) => `${rounded(value)} GiB`;

function rate(value) {
  const prefixes = ["", "k", "M", "G", "T"];
  let step = 0;
  for (; value >= 999.5 && step < prefixes.length - 1; step++) value /= 1000;
  return `${rounded(value)} ${prefixes[step]}B/s`;
}

// NVML's bits, the gravest first.
const CLOCK_CAUSES = [
  [0x80, "power brake"], [0x60, "temperature"], [0x8, "hardware slowdown"], [0x4, "power limit"],
  [0x10, "sync boost"], [0x102, "clock setting"], [~0x1ff, "another cause"], [0x1, "idleness"],
];

function clockCauses(events) {
  const causes = CLOCK_CAUSES.filter(([bits]) => events & bits).map(([, name]) => name);
  return causes.join(", ") || "nothing";
}

// A link's value is the sum of both directions.
export const MEASURES = {
  util: { label: "Utilisation", ids: [203], format: percent },
  sm: { label: "SM", ids: [1002], scale: 100, format: percent },
  tensor: { label: "Tensor", ids: [1004], scale: 100, format: percent },
  dram: { label: "DRAM", ids: [1005], scale: 100, format: percent },
  pcie: { label: "PCIe", ids: [1009, 1010], format: rate },
  nvlink: { label: "NVLink", ids: [1011, 1012], format: rate },
  memory: { label: "Memory", ids: [252], scale: 1 / 1024, format: gibibytes },
  memorySize: { label: "Memory size", ids: [250], scale: 1 / 1024, format: gibibytes },
  power: { label: "Power", ids: [155], format: whole("W") },
  powerLimit: { label: "Power limit", ids: [164], format: whole("W") },
  temperature: { label: "Temperature", ids: [150], format: whole("\u00b0C") },
  clock: { label: "SM clock", ids: [100], format: whole("MHz") },
  memoryClock: { label: "Memory clock", ids: [101], format: whole("MHz") },
  clockEvents: { label: "Clocks limited by", ids: [112], format: clockCauses },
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
