// The lists of alerts, incidents and closed roads.

import { faces } from "./action.js";
import { address, post } from "./api.js";
import { ask, h, section, sharpContext, toast, whyField } from "./dom.js";
import { reveal, view } from "./map.js";
import { may, room } from "./room.js";
import { selectSpot } from "./selection.js";
import { middleOf, nearestRoad, pointOf, whereabouts } from "./streets.js";
import { ago, colour, figure, shortClock } from "./words.js";

const STREET_REACH_M = 80;
const MOST_CARDS = 50;

function visit(place) {
  reveal(place);
  return selectSpot(pointOf(place), nearestRoad(pointOf(place), STREET_REACH_M));
}

function watcher(source, { id, place }) {
  const { cameras } = room.state;
  const state = cameras.find((each) => each.source === source && each.target === id) ?? cameras.find((each) => (each.duty === "held" || each.source === source) && faces(each, place));
  return state && `${state.id} is on it`;
}

let known = null;

// Tell of each new alert and of others' incidents, whichever screen is open.
export function announceNews() {
  const news = new Map([
    ...room.state.alerts.map((alert) => [`alert ${alert.id}`, ["Alert", alert]]),
    ...room.state.incidents.map((incident) => [`incident ${incident.id}`, ["Incident", incident]]),
  ]);
  const fresh = [...news].filter(([key, [, event]]) => known && !known.has(key) && event.who !== room.me.name);
  if (fresh.length) {
    const [, [kind, { place, evidence, note }]] = fresh[0];
    toast(`${kind} at ${whereabouts(place)}${fresh.length > 1 ? `, and ${fresh.length - 1} more` : ""}. ${evidence ?? note}`, "news");
  }
  known = news;
}

function card(kind, event, facts, action, ...body) {
  return h(
    `div.card.${kind}`,
    { key: event.id },
    h("div.line", h("button.place", { onclick: () => visit(event.place) }, whereabouts(event.place)), may("operator") && action),
    body,
    h("small", [ago(event.time), ...facts].filter(Boolean).join(" · ")),
  );
}

function list(title, events, cardOf, none) {
  const rest = events.length > MOST_CARDS && h("p.empty", `${events.length - MOST_CARDS} more are on the map.`);
  return section(title, h("small", events.length), events.length ? [events.slice(0, MOST_CARDS).map(cardOf), rest] : h("p.empty", none));
}

export function incidentList() {
  function cardOf(incident) {
    const submit = (reason) => post(address`incidents/${incident.id}/close`, reason);
    const onclick = () => ask(`Close the incident at ${whereabouts(incident.place)}`, "Close incident", submit, whyField());
    const facts = [`severity ${incident.severity}`, incident.who, watcher("(incident)", incident) ?? "no camera is on it"];
    return card("incident", incident, facts, h("button.quiet", { onclick }, "Close"), h("p", incident.note));
  }
  return list("Incidents", room.state.incidents.toSorted((a, b) => b.severity - a.severity), cardOf, "None is open.");
}

export function alertList() {
  function cardOf(alert) {
    const readings = room.evidence.get(alert.id)?.readings ?? [];
    const submit = (reason) => post(address`alerts/${alert.id}/dismiss`, reason);
    const onclick = () => ask(`Dismiss the alert at ${whereabouts(alert.place)}`, "Dismiss", submit, whyField());
    const chart = { role: "img", "aria-label": "Readings against the usual range", paint: (canvas) => plotEvidence(canvas, readings) };
    const facts = [alert.source && `sensor ${alert.source}`, watcher("(alert)", alert)];
    const body = [h("p", alert.evidence), readings.length > 1 && h("canvas.evidence", chart)];
    return card("alert", alert, facts, h("button.quiet", { onclick }, "Dismiss"), body);
  }
  return list("Alerts", room.state.alerts, cardOf, "Nothing unusual.");
}

export function closureList() {
  function row(closures) {
    const [{ road, name, why, who, time }] = closures;
    const onclick = () => room.roadById.get(road).line.length && view.goTo(middleOf(room.roadById.get(road)));
    const reopen = () => post("closures/reopen", { roads: closures.map((closure) => closure.road) });
    return h(
      "div.card",
      { key: road },
      h("div.line", h("button.place", { onclick }, name), may("operator") && h("button.quiet", { onclick: reopen }, "Reopen")),
      h("p", why),
      h("small", [ago(time), closures.length > 1 && `${closures.length} stretches`, who].filter(Boolean).join(" · ")),
    );
  }
  const groups = [...Map.groupBy(room.state.closures, ({ name, why }) => JSON.stringify([name, why])).values()];
  return list("Closed roads", groups, row, "All are open.");
}

// What was counted, over the band of what is usual.
function plotEvidence(canvas, readings) {
  const pen = sharpContext(canvas);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const values = readings.flatMap(({ seen, low, high }) => [seen, low, high]);
  const [least, most] = [Math.min(0, ...values), Math.max(...values)];
  const [first, last] = [readings[0].time, readings.at(-1).time].map(Date.parse);
  const at = (reading, key) => [
    4 + ((Date.parse(reading.time) - first) / (last - first)) * (width - 8),
    height - 16 - ((reading[key] - least) / (most - least || 1)) * (height - 21),
  ];
  const trace = (points) => {
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
  };
  trace([...readings.map((each) => at(each, "high")), ...readings.toReversed().map((each) => at(each, "low"))]);
  pen.fillStyle = colour("usual");
  pen.fill();
  trace(readings.map((each) => at(each, "seen")));
  Object.assign(pen, { strokeStyle: colour("text"), lineWidth: 1.3, fillStyle: colour("alert") });
  pen.stroke();
  for (const reading of readings.filter((each) => each.alert)) {
    pen.beginPath();
    pen.arc(...at(reading, "seen"), 3, 0, 2 * Math.PI);
    pen.fill();
  }
  Object.assign(pen, { fillStyle: colour("muted"), font: "11px system-ui, sans-serif" });
  pen.fillText(figure(most), 2, 11);
  pen.fillText(shortClock(first), 2, height - 2);
  pen.textAlign = "center";
  pen.fillText("shaded: the usual range", width / 2, height - 2);
  pen.textAlign = "right";
  pen.fillText(shortClock(last), width - 2, height - 2);
}
