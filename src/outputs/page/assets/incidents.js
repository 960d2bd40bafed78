/* global PlotGroup */
// The recorded incidents: their list, their marks on the plots, and the story of one.
import { byId, element, link } from "./dom.js";
import { firstReading, readColumn, seriesOf, timesOf } from "./history.js";
import { MISSING, timeText } from "./measures.js";
import { eventWords } from "./notes.js";
import { GPU_PLOTS, MeasurePlot } from "./plots.js";
import { holderTexts, titleOf } from "./standing.js";
import { go, hrefWith } from "./view.js";

const MOST_NEIGHBOURS = 7;
const LEVELS = { xid: "failed", health: "warning", slowdown: "warning", fault: "warning" };

const levelOf = ({ grade }) => (grade === "routine" ? "faint" : grade);
const hrefOf = ({ id }) => hrefWith({ incident: id });

export function marksOf(incidents, gpu) {
  return incidents.filter(({ uuid, bus_id: bus }) => (uuid ? uuid === gpu.uuid : bus === gpu.bus_id)).map((incident) =>
    ({ time: incident.time, label: `${timeText(incident.time)} ${incident.title}`, level: levelOf(incident),
       href: hrefOf(incident) }));
}

export function incidentRows(incidents) {
  return incidents.map((incident) => element(
    "li", "", element("span", "faint", timeText(incident.time)), element("span", "", titleOf(incident)),
    link(hrefOf(incident), levelOf(incident), element("bdi", "", incident.title)),
    element("span", "faint", incident.open ? "open" : "")));
}

// The gravest of the last day, so that a fault that has come and gone is not overlooked.
export function lastIncident(incidents, now) {
  const recent = incidents.filter(({ last_time: time }) => now - time < 86400);
  const [gravest] = ["failed", "warning", "routine"].flatMap((grade) => recent.filter((each) => each.grade === grade));
  if (!gravest) return [];
  const count = recent.length > 1 ? `${recent.length} incidents in the last day. The gravest: ` : "One incident in the last day: ";
  return [element("span", "faint", count),
          link(hrefOf(gravest), "", `${titleOf(gravest)} at ${timeText(gravest.time)}, `, element("bdi", "", gravest.title))];
}

export function processRow({ pid, name, memory_bytes: bytes, job, instance }, when) {
  const place = [job && `job ${job}`, Number.isInteger(instance) && `MIG instance ${instance}`, when];
  return element("li", "", element("bdi", "", name ?? MISSING), element("span", "faint", place.filter(Boolean).join(", ")),
                 element("span", "faint", `pid ${pid}`),
                 element("span", "", Number.isFinite(bytes) ? `${Math.round(bytes / 2 ** 20)} MiB` : MISSING));
}

function eventRow({ time, kind, text, count, kernel_line: line }) {
  return element("li", "", element("span", "faint", timeText(time)), element(
    "bdi", "", ...eventWords(kind, LEVELS[kind] ?? "", text ?? ""),
    count > 1 ? ` (${count} times)` : "", ...line ? [element("code", "", line)] : []));
}

export const stageOf = (incident) => incident && [incident.recording, incident.open, incident.title].join();

let groups = [];

function drawPlots(parent, incident) {
  const { history, power_samples: samples } = incident, series = seriesOf(history, incident);
  const group = new PlotGroup({ clock: true });
  const marks = incident.events.filter(({ kind }) => kind in LEVELS)
    .map(({ time, kind, text }) => ({ time, label: `${timeText(time)} ${text}`, level: LEVELS[kind] }));
  const neighbours = history.series.filter((other) => other !== series && other.instance === undefined)
    .slice(0, MOST_NEIGHBOURS);

  groups = [group];
  for (const kind of GPU_PLOTS) new MeasurePlot(group, parent, kind).setHistory(history, series, marks);
  if (neighbours.length > 0) {
    group.add(parent, { title: "Others' power", unit: "W", series: neighbours.map(({ gpu }) => ({ label: `${gpu}` })) })
      .setData(timesOf(history), neighbours.map((other) => readColumn(history, other, "power")));
  }
  group.show({ from: Math.min(firstReading(history) ?? history.start, incident.time - 10),
               to: history.start + history.count * history.step, marks });
  if (!(samples?.time.length > 1)) return;
  groups.push(new PlotGroup());
  groups[1].add(parent, { title: "The driver's power samples", unit: "W", series: [{ label: "Drawn", colour: "violet" }] })
    .setData(samples.time.map((time) => time - incident.time), [samples.watts]);
  groups[1].show({ from: samples.time[0] - incident.time, to: samples.time.at(-1) - incident.time,
                   marks: [{ time: 0, label: incident.title, level: levelOf(incident) }] });
}

function openDialog(title, ...parts) {
  const dialog = byId("incident"), close = element("button", "", "Close");
  const heading = Object.assign(element("h2", "", title), { id: "incident-title" });
  for (const group of groups.splice(0)) group.remove();
  dialog.replaceChildren(element("header", "", heading, close), ...parts);
  close.onclick = () => dialog.close();
  dialog.onclose = () => dialog.open || go({ incident: null });
  if (dialog.open) close.focus({ preventScroll: true });
  else dialog.showModal();
}

export function showIncident(incident) {
  const plots = element("div", "plots");
  const section = (title, style, rows) => (rows.length > 0 ? [element("h3", "", title), element("ul", style, ...rows)] : []);
  const state = (incident.open ? "It is still open." : "It has ended.") + (incident.recording ? " What follows it is still being recorded." : "");
  const { scrollTop } = byId("incident");

  openDialog(
    element("bdi", levelOf(incident), incident.title),
    element("p", "faint", `${titleOf(incident)}, `, element("bdi", "", incident.name ?? incident.uuid ?? ""),
            `, at ${timeText(incident.time)}. ${state}`, ...holderTexts(incident).map((text) => element("bdi", "chip", text))),
    element("ul", "story", ...incident.summary.map((sentence) => element("li", "", element("bdi", "", sentence)))),
    plots,
    ...section("What happened", "list", incident.events.map(eventRow)),
    ...section("What to do", "story", [...new Set(incident.health.map(({ remedy }) => remedy))].map((text) => element("li", "", text))),
    ...section("Processes", "processes list", incident.processes.map((process) =>
      processRow(process, `${timeText(process.from)} to ${timeText(process.to)}`))),
    element("p", "faint", "For a file to send on: ", element("code", "", `warpgauge incidents show ${incident.id} --html FILE`)));
  if (incident.history) drawPlots(plots, incident);
  byId("incident").scrollTop = scrollTop;
}

export function showNoIncident(why) {
  openDialog("This incident cannot be shown", element("p", "", why));
}

export function closeIncident() {
  byId("incident").close();
}
