// The panel for a clicked spot, and the one for a clicked camera.

import { address, get, post } from "./api.js";
import { ask, field, h, meter, section, select, toast, whyField } from "./dom.js";
import { may, room } from "./room.js";
import { roadName } from "./streets.js";
import { ago, doing, placeName } from "./words.js";

const SEVERITIES = [["1", "1 Minor"], ["2", "2 Low"], ["3", "3 Moderate"], ["4", "4 Serious"], ["5", "5 Critical"]];
const NUDGE_SHARE = 0.25; // of the field of view
const ZOOM_STEP = 1.5;

const stateOf = (id) => room.state.cameras.find((state) => state.id === id);
const positionOf = ([x_m, y_m]) => ({ x_m, y_m });
export const dismissButton = () => h("button.quiet", { "aria-label": "Clear the selection", onclick: () => (room.selected = null) }, "×");

export async function selectSpot(spot, road) {
  const selected = (room.selected = { spot, road });
  try {
    selected.ranking = await get("look", positionOf(spot));
  } finally {
    if (!selected.ranking && room.selected === selected) room.selected = null;
    room.redraw();
  }
}

async function command(id, verb, body) {
  const state = await post(address`cameras/${id}/${verb}`, body);
  room.state.cameras = room.state.cameras.map((old) => (old.id === id ? state : old));
  room.redraw();
}

function take(id, aim) {
  const { held_by: holder } = stateOf(id);
  if (!holder || holder === room.me.name) return command(id, "take", aim);
  const submit = ({ why }) => command(id, "take", { ...aim, why, take_over: true });
  return ask(`Take ${id} from ${holder}?`, "Take over", submit, whyField(true));
}

function release(id) {
  const { held_by: holder } = stateOf(id);
  if (holder === room.me.name) return command(id, "release");
  return ask(`Release ${id}, which ${holder} holds?`, "Release", (reason) => command(id, "release", reason), whyField(true));
}

export function spotPanel({ spot, road, ranking }) {
  const isOpen = road && !room.state.closures.some((closure) => closure.road === road.id);
  return section(
    "Spot",
    dismissButton(),
    h("div.title", h("h3", road ? roadName(road.id) : "Off the road"), h("small", ranking && placeName(ranking.place))),
    h("div.offers", ranking?.cameras.length ? ranking.cameras.map((offer) => offerRow(offer, spot, road)) : h("p", ranking?.verdict ?? "Ranking the cameras…")),
    h("div", ranking?.passed_over.length > 0 && h(
      "details",
      h("summary", `${ranking.passed_over.length} in range cannot show it`),
      ranking.passed_over.map(({ id, reason }) => h("small", `${id} ${reason}.`)),
    )),
    may("operator") && h(
      "div.buttons.start",
      h("button", { onclick: () => reportIncident(spot) }, "Report incident"),
      isOpen && h("button", { onclick: () => closeRoad(road) }, "Close road"),
      road && room.state.units.length > 0 && h("button", { onclick: () => placeUnit(spot) }, "Unit is here"),
    ),
  );
}

function offerRow(offer, spot, road) {
  const state = stateOf(offer.id);
  const isMine = state.held_by === room.me.name;
  const isThere = isMine && ["pan_deg", "tilt_deg"].every((angle) => Math.abs(state[angle] - offer[angle]) < 0.01);
  const send = () => take(offer.id, { at: positionOf(spot), why: `Sent to ${road ? roadName(road.id) : "a spot"}.` });
  const canTurn = may("operator") && room.cameraById.get(offer.id).is_ptz;
  return h(
    "div.offer",
    { key: offer.id },
    h("span.lines", h("span", h("b", offer.id), " ", offer.name), h(`small.${state.duty}`, doing(state))),
    h("span.score", { title: "Picture quality, from 0 to 1" }, offer.quality.toFixed(2), meter(offer.quality)),
    canTurn && (isThere
      ? h("button", { "aria-label": `Release ${offer.id}`, onclick: () => release(offer.id) }, "Release")
      : h("button.primary", { "aria-label": `Send ${offer.id}`, onclick: send }, "Send")),
    h("small.reason", offer.reason),
  );
}

function reportIncident(spot) {
  const submit = ({ severity, note }) => post("incidents", { ...positionOf(spot), severity: Number(severity), note });
  const note = field("What is happening", h("input", { name: "note", maxlength: 2000, autocomplete: "off" }));
  ask("Report an incident", "Report", submit, note, field("Severity", select({ name: "severity", value: "3" }, SEVERITIES)));
}

function closeRoad(road) {
  const street = room.atlas.roads.filter((other) => road.name && other.name === road.name).map(({ id }) => id);
  const submit = ({ extent, why }) => post("closures", { roads: extent === "street" ? street : [road.id], why });
  const extents = [["stretch", "This stretch"], ["street", `All ${street.length} stretches of the street`]];
  ask(`Close ${roadName(road.id)}`, "Close road", submit, street.length > 1 && field("Extent", select({ name: "extent" }, extents)), whyField());
}

function placeUnit(spot) {
  async function submit({ unit }) {
    const { rerouted } = await post(`units/${unit}/position`, positionOf(spot));
    toast(rerouted ? "The patrols have new routes." : `Unit ${unit} is near enough to its route.`);
  }
  const numbers = room.state.units.map(({ unit }) => String(unit));
  ask("Say where a unit is", "Route from here", submit, field("Unit", select({ name: "unit" }, numbers)));
}

export function cameraPanel(id) {
  const [camera, state, link] = [room.cameraById.get(id), stateOf(id), room.state.links[id]];
  const angles = [["Pan", state.pan_deg], ["Tilt", state.tilt_deg], ["Field", state.fov_deg]];
  return section(
    "Camera",
    dismissButton(),
    h("div.title", h("h3", `${id} ${camera.name}`)),
    h("p", h(`i.dot.${state.duty}`), " ", h(`b.${state.duty}`, doing(state)), h("small.why", [state.held_since && `Taken ${ago(state.held_since)}.`, state.why !== "following" && state.why].filter(Boolean).join(" "))),
    h(
      "dl.figures",
      angles.map(([name, degrees]) => h("div", h("dt", name), h("dd", degrees == null ? "–" : `${degrees.toFixed(1)}°`))),
      state.quality != null && h("div", h("dt", "Quality"), h("dd", state.quality.toFixed(2))),
    ),
    h("div.buttons.start", may("operator") && cameraButtons(camera, state)),
    h("div", may("operator") && state.held_by === room.me.name && state.fov_deg && steering(camera, state)),
    linkNote(camera, link),
  );
}

function cameraButtons({ id, is_ptz }, state) {
  if (state.duty === "offline") return h("button", { onclick: () => command(id, "status", { online: true }) }, "Put back in service");
  const withdraw = ({ why }) => command(id, "status", { online: false, why });
  return [
    is_ptz && state.held_by !== room.me.name && h("button.primary", { onclick: () => take(id, {}) }, "Take"),
    state.held_by && h("button.primary", { onclick: () => release(id) }, "Release"),
    h("button", { onclick: () => ask(`Put ${id} out of service`, "Put out of service", withdraw, whyField()) }, "Out of service"),
  ];
}

function steering(camera, { pan_deg, tilt_deg, fov_deg, preset }) {
  if (camera.presets.length) {
    return field("Preset", select({ value: preset, onchange: (event) => take(camera.id, { preset: event.target.value }) }, camera.presets));
  }
  const step = NUDGE_SHARE * fov_deg;
  const zoomed = (factor) => Math.max(camera.min_fov_deg, Math.min(camera.fov_deg, fov_deg * factor));
  const moves = [
    ["Pan left", "←", { pan_deg: (pan_deg - step) % 360 }],
    ["Pan right", "→", { pan_deg: (pan_deg + step) % 360 }],
    ["Tilt up", "↑", { tilt_deg: Math.min(90, tilt_deg + step / 2) }],
    ["Tilt down", "↓", { tilt_deg: Math.max(-90, tilt_deg - step / 2) }],
    ["Narrow the field", "+", { fov_deg: zoomed(1 / ZOOM_STEP) }],
    ["Widen the field", "−", { fov_deg: zoomed(ZOOM_STEP) }],
  ];
  const button = ([name, sign, change]) =>
    h("button", { "aria-label": name, title: name, onclick: () => take(camera.id, { view: { pan_deg, tilt_deg, fov_deg, ...change } }) }, sign);
  return h("div.steering", moves.map(button));
}

function linkNote({ id, is_ptz }, link) {
  if (!link) return is_ptz && h("small", "Advisory: this camera has no connection, so nothing is moved.");
  const mode = link.live ? "advisory" : "live";
  const submit = ({ why }) => command(id, "mode", { live: !link.live, why });
  return h(
    "div.link",
    h("small", `${link.live ? "Live" : "Advisory: nothing is moved"}. Connection: ${link.state}.`),
    link.problem && h("small.problem.warning", `It ${link.problem}. ${link.remedy}`),
    link.resumes_in_s > 0 && h("small", `The scheduler resumes in ${Math.ceil(link.resumes_in_s)} s, or when you take the camera.`),
    may("admin") && h("button", { onclick: () => ask(`Switch ${id} to ${mode}`, "Switch", submit, whyField()) }, `Switch to ${mode}`),
  );
}
