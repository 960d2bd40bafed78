// Polls the engine while the page can be seen, and keeps the page up to date.
import { Card } from "./cards.js";
import { element, fill, setText } from "./dom.js";
import { eventRows, findingRows } from "./findings.js";

const LIVE_EVERY_MS = 1000;
const FINDINGS_EVERY_MS = 3000;
const TIMEOUT_MS = 3000;

const byId = (id) => document.getElementById(id);
const cards = new Map();

async function get(path) {
  const response = await fetch(path, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(`HTTP status ${response.status}`);
  return response.json();
}

function addNewCards(gpus) {
  const unseen = gpus.filter(({ gpu }) => !cards.has(gpu));
  for (const { gpu } of unseen) cards.set(gpu, new Card(gpu));
  if (unseen.length > 0)
    byId("gpus").replaceChildren(...[...cards].sort(([a], [b]) => a - b).map(([, card]) => card.node));
}

function showNodeHealth(level) {
  byId("node-health").className = `verdict ${level}`;
  setText(byId("node-health"), `Node: ${level}`);
}

function showLive(status) {
  const driver = status.driver.version ? `driver ${status.driver.version}, ` : "";
  byId("offline").hidden = true;
  byId("simulated").hidden = !status.simulated;
  setText(byId("about"), `${driver}version ${status.warpgauge}`);
  showNodeHealth(status.health.level);
  addNewCards(status.gpus);
  for (const [number, card] of cards)
    card.update(performance.now(), status.gpus.find(({ gpu }) => gpu === number), status.process_names);
  fill(byId("events"), eventRows(status));
}

function showOffline(error) {
  byId("offline").hidden = false;
  showNodeHealth("unknown");
  setText(byId("offline"), `The engine does not answer (${error.message}). Trying again.`);
  for (const card of cards.values()) card.update(performance.now());
}

function poll(path, everyMs, show, showFailure) {
  const turn = async () => {
    const start = performance.now();
    try {
      if (!document.hidden) await get(path).then(show, showFailure);
    } finally {
      setTimeout(turn, everyMs - (performance.now() - start));
    }
  };
  turn();
}

poll("./api/v1/live", LIVE_EVERY_MS, showLive, showOffline);
poll("./api/v1/status", FINDINGS_EVERY_MS,
     (status) => fill(byId("findings"), findingRows(status)),
     () => fill(byId("findings"), [element("li", "faint", "Unknown while the engine does not answer.")]));
