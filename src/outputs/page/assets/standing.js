// How each GPU stands, in order and in words, and the node's verdict.
import { element } from "./dom.js";

const ORDER = ["failed", "warning", "slow", "unknown", "few_sms", "held_idle", "well"];
const FINDING_NAMES = { slow: "slow", few_sms: "few SMs", held_idle: "held idle" };
const FINDING_PHRASES = { slow: "slow", few_sms: "busy on few SMs", held_idle: "held but idle" };
const MOST_NAMED = 8;

// A missing GPU has no number.
export const keyOf = (gpu) => String(gpu.gpu ?? gpu.bus_id ?? gpu.uuid);
export const titleOf = (gpu) => (Number.isInteger(gpu.gpu) ? `GPU ${gpu.gpu}` : `GPU at ${keyOf(gpu)}`);

export function findingsOf(gpu) {
  return [...gpu.findings ?? [], ...(gpu.instances ?? []).flatMap(({ instance, findings = [] }) =>
    findings.map((finding) => ({ ...finding, text: `MIG instance ${instance}: ${finding.text}` })))];
}

// A reading that is late for a moment must not make the rows jump.
const levelOf = ({ level, reason }) => (level === "unknown" && reason?.status === "pending" ? "well" : level);
const rankOf = (gpu) => Math.min(...[levelOf(gpu.health), ...findingsOf(gpu).map(({ kind }) => kind)]
  .map((name) => ORDER.indexOf(name)).filter((rank) => rank >= 0));

export function worstFirst(status) {
  return [...status.health.unlisted, ...status.gpus].sort((a, b) => rankOf(a) - rankOf(b));
}

// Without a GPU, as after a failed poll, its health is unknown.
export function badges(gpu) {
  const level = gpu?.health.level ?? "unknown", hold = gpu?.hold ?? "none";
  const kinds = new Map((gpu ? findingsOf(gpu) : []).map((finding) => [finding.kind, finding]));
  return [
    element("span", `badge ${level}`, level + (hold === "none" ? "" : `, ${hold}`)),
    ...[...kinds.values()].map(({ kind, lag }) => element(
      "span", "badge finding", (lag ? `lags ${Math.round(100 * lag)}%` : FINDING_NAMES[kind] ?? kind))),
  ];
}

export function holderTexts({ holders = [] }) {
  return holders.map(({ pod, namespace, container, job }) =>
    (job ? `job ${job}` : pod ? `pod ${namespace}/${pod}` : `container ${container}`));
}

// Its worst trouble, if it has any.
export function headline(gpu) {
  return (gpu.health.incidents[0] ?? findingsOf(gpu)[0] ?? gpu.health.reason)?.text ?? "";
}

export function usersOf(gpu, jobs) {
  const { list = [] } = gpu.processes ?? {}, instances = gpu.instances ?? [];
  const users = new Set([
    ...instances.length > 0 ? [`${instances.length} MIG instance${instances.length > 1 ? "s" : ""}`] : [],
    ...[gpu, ...instances].flatMap(holderTexts), ...jobs.map((job) => `job ${job}`),
    ...list.map(({ name, pid }) => name ?? `pid ${pid}`)]);
  return [...users].join(", ");
}

export function summary(status) {
  const gpus = worstFirst(status);
  // An instance is named as in top: "7/9".
  const instances = gpus.flatMap((gpu) => (gpu.instances ?? []).map((each) => ({ ...each, gpu: `${gpu.gpu}/${each.instance}` })));
  const say = (phrase, test, noun = "GPU", devices = gpus) => {
    const keys = devices.filter(test).map(keyOf), many = keys.length > 1;
    const subject = keys.length > MOST_NAMED ? `${keys.length} ${noun}s` : `${noun}${many ? "s" : ""} ${keys.join(", ")}`;
    return keys.length > 0 ? [`${subject} ${phrase(many)}.`] : [];
  };
  const has = (level) => (gpu) => gpu.health.level === level;
  const troubles = [
    ...say((many) => `${many ? "have" : "has"} failed`, has("failed")),
    ...say((many) => (many ? "have warnings" : "has a warning"), has("warning")),
    ...say(() => "cannot be judged now", has("unknown")),
    ...status.health.reason ? [status.health.reason.text] : [],
  ];
  const findings = Object.entries(FINDING_PHRASES).flatMap(([kind, text]) => {
    const phrase = (many) => `${many ? "are" : "is"} ${text}`;
    const test = (device) => device.findings?.some((each) => each.kind === kind);
    return [...say(phrase, test), ...say(phrase, test, "MIG instance", instances)];
  });
  const allWell = gpus.length > 1 ? `All ${gpus.length} GPUs are well.` : "The GPU is well.";
  return [...troubles.length > 0 ? troubles : [allWell], ...findings].join(" ");
}
