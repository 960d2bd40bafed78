// The doctor's findings about the configured fields, and the latest events.
import { element } from "./dom.js";
import { fieldsOfWholeGpu, groupMissing, timeText } from "./measures.js";

const MOST_NAMED_FIELDS = 6;
const MOST_EVENTS = 20;
const LEVELS = ["failed", "warning", "faint"];

function missingFinding({ reason, fields }) {
  const names = fields.length > MOST_NAMED_FIELDS
    ? `${fields.length} fields` : fields.map(({ name }) => name).join(", ");
  return {
    level: ["unsupported", "pending"].includes(reason.status) ? "faint" : "warning",
    text: `${names} missing (${reason.status}): ${reason.text}`,
    remedy: reason.remedy,
  };
}

function incidentFinding({ level, text, remedy, instance }) {
  return { level, remedy, text: instance === undefined ? text : `MIG instance ${instance}: ${text}` };
}

function healthFindings({ health: { level, incidents, reason, unwatched_seconds: unwatched } }) {
  const findings = incidents.map(incidentFinding);
  if (level === "unknown" && reason.status !== "pending")
    findings.push({ level: "warning", text: `Health unknown: ${reason.text}`, remedy: reason.remedy });
  if (unwatched)
    findings.push({
      level: "faint",
      text: `Xids were not watched for ${Math.round(unwatched)} s, so one may have passed unseen.`,
    });
  return findings;
}

function findingsOf(gpu) {
  const xids = gpu.xids
    .filter(({ xid }) => !gpu.health.incidents.some((incident) => incident.xid === xid))
    .map(({ xid, count, name, remedy }) =>
      ({ level: "faint", text: `Xid ${xid} (${name ?? "unknown"}), ${count} so far`, remedy }));
  return [...healthFindings(gpu), ...groupMissing(fieldsOfWholeGpu(gpu)).map(missingFinding), ...xids];
}

// GPUs and instances ("0/2") with the same trouble share a row; the worst come first.
export function findingRows(status) {
  const shared = new Map();
  const share = (label, own) => {
    for (const finding of own) {
      if (!shared.has(finding.text)) shared.set(finding.text, { ...finding, gpus: [] });
      shared.get(finding.text).gpus.push(label);
    }
  };
  for (const gpu of [...status.gpus, ...status.health.unlisted]) {
    share(gpu.gpu ?? gpu.bus_id ?? gpu.uuid, findingsOf(gpu));
    for (const { instance, fields } of gpu.instances ?? [])
      share(`${gpu.gpu}/${instance}`, groupMissing(fields).map(missingFinding));
  }
  const findings = [...shared.values()];
  if (status.driver.reason) findings.push({ ...status.driver.reason, level: "failed", owner: "Driver" });
  findings.push(...status.troubles.map(({ text }) => ({ level: "warning", owner: "Engine", text })));
  if (findings.length === 0) return [element("li", "well", "Every configured field is being read.")];
  return findings
    .sort((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level))
    .map(({ level, gpus, owner, text, remedy }) =>
      element("li", "", element("b", level, gpus ? `GPU ${gpus.join(", ")}: ` : `${owner}: `),
              element("bdi", "", text), element("p", "", remedy ?? "")));
}

// The kind, in bold, and the text. A text that starts with its kind does not repeat it.
export function eventWords(kind, style, text) {
  const name = kind.replace("_", " ");
  return text.toLowerCase().startsWith(`${name} `)
    ? [element("b", style, text.slice(0, name.length)), text.slice(name.length)] : [element("b", style, name), ` ${text}`];
}

export function eventRows(status) {
  const styles = { fault: "warning", xid: "failed", recovery: "well" };
  const rows = status.gpus
    .flatMap(({ gpu, events }) => events.map((event) => ({ ...event, gpu })).reverse())
    .sort((a, b) => b.time - a.time)
    .slice(0, MOST_EVENTS)
    .map(({ time, gpu, kind, source, text }) => element(
      "li", "", element("span", "faint", timeText(time)), element("span", "", `GPU ${gpu}`),
      element("bdi", "", ...eventWords(kind, styles[kind] ?? "", `${source ? `(${source}) ` : ""}${text ?? ""}`))));
  return rows.length > 0 ? rows : [element("li", "faint", "None since the engine started.")];
}
