// Polls the engine while the page can be seen, and keeps the page up to date.
import { Detail } from "./detail.js";
import { byId, element, fill, link, setText } from "./dom.js";
import { GLANCE_MEASURES, Glance } from "./glance.js";
import { BrowserHistory, columnsOf, firstReading, seriesOf } from "./history.js";
import { closeIncident, incidentRows, lastIncident, showIncident, showNoIncident, stageOf } from "./incidents.js";
import { MEASURES, durationText, timeText } from "./measures.js";
import { eventRows, findingRows } from "./notes.js";
import { keyOf, summary, worstFirst } from "./standing.js";
import { RANGES, USUAL_RANGE, hrefWith, readView, setPresent } from "./view.js";

const LIVE_EVERY_MS = 1000;
const LISTS_EVERY_MS = 3000;
const LIVE_TIMEOUT_MS = 3000; // readings that are older must not pass for present ones
const TIMEOUT_MS = 15000;
const TICK_MS = 250;
const NO_RECORDER = "The recorder is off, so none are kept, and the plots show only what this page has seen.";

const glance = new Glance(), ownHistory = new BrowserHistory();
let view = readView(), detail = null;
let status = null, isCurrent = false; // the last answer is kept, so that the GPUs keep their rows
let incidents = [], hasRecorder = true;
let shownStage; // of the incident in the dialog, which is loaded again when that changes
let histories = null; // { all, one, range }, as last drawn

// The time limit is counted in ticks, so that a browser that was held up does not blame the engine.
async function get(path, timeoutMs = TIMEOUT_MS) {
  const limit = new AbortController();
  const clock = setInterval(() => {
    timeoutMs -= TICK_MS;
    if (timeoutMs <= 0) limit.abort(new Error("timed out"));
  }, TICK_MS);
  try {
    const response = await fetch(`./api/v1/${path}`, { cache: "no-store", signal: limit.signal });
    if (response.ok) return await response.json();
    throw new Error((await response.text()).trim() || `HTTP status ${response.status}`);
  } finally {
    clearInterval(clock);
  }
}

// Runs the task again and again, each time after the wait that it returns. The result runs it soon.
function repeat(task) {
  let timer, isRunning = false, isWanted = false;
  const turn = async () => {
    const start = performance.now();
    let waitMs = LIVE_EVERY_MS;
    clearTimeout(timer);
    isWanted = isRunning;
    if (isRunning) return;
    isRunning = true;
    try {
      if (!document.hidden) waitMs = await task();
    } finally {
      isRunning = false;
      timer = setTimeout(turn, isWanted ? 0 : waitMs - (performance.now() - start));
    }
  };
  turn();
  return turn;
}

function showRanges() {
  const range = histories?.range, shown = view.last ?? (range ? range.to - range.from : 0);
  const choices = RANGES.filter(([last]) => hasRecorder || last <= USUAL_RANGE).map(([last, label]) => Object.assign(
    link(hrefWith({ last, from: null, to: null }), "", label),
    { ariaCurrent: view.from === null && durationText(last) === durationText(shown) ? "true" : null }));
  const back = view.from === null ? [] : [link(hrefWith({ from: null, to: null }), "back", "Back to now")];
  fill(byId("ranges"), [...back, ...choices]);
  // The plots stand still while the engine does not answer.
  if (range) glance.showSpan(isCurrent || view.from !== null ? range.label : `Until ${timeText(range.to)}`);
}

function showStatus() {
  const level = isCurrent ? status.health.level : "unknown";
  byId("verdict").dataset.level = level;
  setText(byId("node-health"), `Node: ${level}`);
  setText(byId("summary"), isCurrent ? summary(status) : "");
  showRanges();
  if (status === null) return;

  const gpus = worstFirst(status), chosen = gpus.find((gpu) => keyOf(gpu) === view.gpu) ?? gpus[0];
  const driver = status.driver.version ? `driver ${status.driver.version}, ` : "", group = glance.group;
  const isNew = chosen !== undefined && Detail.identify(chosen) !== detail?.identity;
  byId("simulated").hidden = !status.simulated;
  byId("glance").hidden = byId("detail").hidden = chosen === undefined;
  setText(byId("about"), `${location.hostname}, ${driver}version ${status.warpgauge}`);
  glance.showStatus(gpus, isCurrent, chosen);
  if (isNew) {
    detail?.group.remove();
    detail = new Detail(chosen);
  }
  if (chosen) detail.showStatus(chosen, isCurrent, status.process_names);
  if (isNew || group !== glance.group) refreshHistory();
  fill(byId("events"), eventRows(status));
}

// Until a range is chosen, the time before the first reading is left out.
function rangeOf(all, { from, to, last }) {
  if (from !== null) return { from, to, label: `${timeText(from)} to ${timeText(to)}` };
  const span = last ?? Math.min(USUAL_RANGE, Math.max(RANGES[0][0], all.time - (firstReading(all) ?? all.time)));
  return { from: all.time - span, to: all.time, label: `Last ${durationText(span)}` };
}

function showHistory() {
  if (histories === null) return;
  showRanges();
  glance.showHistory(histories.all, histories.range, incidents);
  detail.showHistory(histories.one, histories.range, incidents);
  detail.showStatus(detail.gpu, isCurrent, status.process_names);
}

async function loadHistory() {
  const asked = view, { from, to, last } = asked, span = from === null ? last ?? USUAL_RANGE : to - from;
  const range = from === null ? `last=${span}` : `from=${from}&to=${to}`;
  if (detail === null) return LIVE_EVERY_MS;
  try {
    const all = !hasRecorder ? ownHistory.document()
      : await get(`history?${range}&points=${span > USUAL_RANGE ? 240 : USUAL_RANGE + 1}&columns=${columnsOf(GLANCE_MEASURES)}`);
    // The engine refuses a GPU of which it has no history. A missing one has only its UUID.
    const { gpu } = detail, one = hasRecorder && seriesOf(all, gpu) &&
      await get(`history?${range}&points=${USUAL_RANGE + 1}&gpus=${encodeURIComponent(gpu.uuid)}&columns=${columnsOf(Object.keys(MEASURES))}`);
    histories = { all, one: one || all, range: rangeOf(all, asked) };
  } catch {
    return LIVE_EVERY_MS; // the plots stay as they are, until the engine answers again
  }
  showHistory();
  // About as often as a plot gains two points.
  return Math.min(60000, Math.max(LIVE_EVERY_MS, span * 1000 / 300));
}

async function loadLive() {
  const wasCurrent = isCurrent;
  try {
    status = await get("live", LIVE_TIMEOUT_MS);
    isCurrent = true;
    setPresent(status.time);
    // Findings are looked for whenever there is a history.
    hasRecorder = status.gpus.every(({ findings }) => findings !== undefined);
    if (!hasRecorder) ownHistory.add(status);
  } catch (error) {
    isCurrent = false;
    setText(byId("offline"), `The engine does not answer (${error.message}). Trying again.`);
  }
  byId("offline").hidden = isCurrent;
  showStatus();
  if (isCurrent && !wasCurrent) {
    refreshHistory();
    refreshIncidents();
  }
  return LIVE_EVERY_MS;
}

function showIncidents() {
  const none = element("li", "faint", hasRecorder ? "None are on record." : NO_RECORDER);
  fill(byId("incidents"), incidents.length > 0 ? incidentRows(incidents) : [none]);
  fill(byId("last-incident"), lastIncident(incidents, status?.time ?? Date.now() / 1000));
}

async function loadIncidents() {
  const known = JSON.stringify(incidents);
  if (status === null) return LIVE_EVERY_MS;
  try {
    incidents = hasRecorder ? (await get("incidents")).incidents : [];
  } catch {
    return LIVE_EVERY_MS;
  }
  showIncidents();
  if (known !== JSON.stringify(incidents)) showHistory();
  if (view.incident !== null && stageOf(incidents.find(({ id }) => id === view.incident)) !== shownStage) await loadIncident();
  return LISTS_EVERY_MS;
}

async function loadFindings() {
  fill(byId("findings"), await get("status", LIVE_TIMEOUT_MS).then(
    findingRows, () => [element("li", "faint", "Unknown while the engine does not answer.")]));
  return LISTS_EVERY_MS;
}

async function loadIncident() {
  const id = view.incident;
  if (id === null) return closeIncident();
  await get(`incidents?id=${encodeURIComponent(id)}`).then(
    ({ incident }) => {
      if (view.incident !== id) return;
      shownStage = stageOf(incident);
      showIncident(incident);
    },
    (error) => {
      if (view.incident !== id) return;
      shownStage = undefined;
      showNoIncident(error.message);
    });
}

addEventListener("hashchange", () => {
  const old = view;
  view = readView();
  if (view.incident !== old.incident) loadIncident();
  showStatus();
  showIncidents();
  refreshHistory();
});

const refreshHistory = repeat(loadHistory), refreshIncidents = repeat(loadIncidents);
showRanges();
loadIncident();
repeat(loadFindings);
repeat(loadLive);
