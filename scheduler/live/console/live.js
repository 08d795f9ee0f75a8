// The live screen: patrols and cameras on the left; the selection and what is happening on the right.

import { pointOf } from "./action.js";
import { h, section } from "./dom.js";
import { alertList, closureList, incidentList } from "./events.js";
import { middleOf } from "./ground.js";
import { reveal, view } from "./map.js";
import { room } from "./room.js";
import { cameraPanel, selectSpot, spotPanel } from "./selection.js";
import { DUTIES, doing, roadName, shortClock } from "./words.js";

const MOST_LISTED = 150;
const MOST_STREETS = 5;

let search = "";
let onlyDuty = null;

export const liveScreen = {
  name: "Live",
  role: "viewer",
  left: () => [patrolList(), cameraList()],
  right: () => [selection(), alertList(), incidentList(), closureList(), planNote()],

  onMapClick(point, camera, road) {
    if (camera) room.selected = { camera: camera.id };
    else selectSpot(point, road);
    room.redraw();
  },

  marks() {
    const { camera, spot, road, ranking } = room.selected ?? {};
    const offered = ranking?.cameras.map(({ id }) => pointOf(room.cameraById.get(id))) ?? [];
    return { cameras: [camera], spots: spot && [spot], roads: road && [road.id], rays: offered.map((from) => [from, spot]) };
  },
};

function selection() {
  if (room.selected) return room.selected.camera ? cameraPanel(room.selected.camera) : spotPanel(room.selected);
  return h("section.hint", { key: "hint" }, "Click a spot on the map to rank the cameras that see it, report an incident or close a road.");
}

function patrolList() {
  const rows = room.state.units.map((unit) => {
    const ahead = room.routes[unit.unit - 1]?.legs.filter((leg) => leg.enter > room.state.time) ?? [];
    const streets = [...new Set(ahead.map((leg) => leg.name || leg.road))].filter((name) => name !== (unit.name || unit.road));
    return h(
      "button.row",
      { onclick: () => unit.place && reveal(unit.place) },
      h("span.number", unit.unit),
      h("span.lines", h("b", unit.name || unit.road), h("small", unit.is_moving ? streets.length > 0 && `Next: ${streets.slice(0, 3).join(", ")}` : "Waiting")),
    );
  });
  const shift = room.state.plan && h("small", `Shift ends ${shortClock(room.state.plan.shift_end)}`);
  return section("Patrols", shift, h("div.units", rows.length ? rows : h("p.empty", "This site has no units.")));
}

function cameraList() {
  const wanted = search.trim().toLowerCase();
  const matches = ({ id, name }) => `${id} ${name}`.toLowerCase().includes(wanted);
  const states = room.state.cameras.filter((state) => (!onlyDuty || state.duty === onlyDuty) && matches(room.cameraById.get(state.id)));
  const roads = wanted ? room.atlas.roads.filter((road) => road.line.length && road.name.toLowerCase().includes(wanted)) : [];
  const streets = [...Map.groupBy(roads, roadName).values()].slice(0, MOST_STREETS).map((parts) => parts[parts.length >> 1]);
  const oninput = (event) => {
    search = event.target.value;
    room.redraw();
  };
  return section(
    "Cameras",
    h("small", room.state.cameras.length),
    h("input", { type: "search", placeholder: "Find a camera or a street", "aria-label": "Find", value: search, oninput }),
    h("div.chips", Object.keys(DUTIES).map(dutyChip)),
    h(
      "div.list",
      streets.map(streetRow),
      states.slice(0, MOST_LISTED).map(cameraRow),
      states.length > MOST_LISTED && h("p.empty", `${states.length - MOST_LISTED} more: search to find them.`),
      !states.length && !streets.length && h("p.empty", "Nothing matches."),
    ),
  );
}

function dutyChip(duty) {
  const number = room.state.cameras.filter((state) => state.duty === duty).length;
  if (!number && duty !== onlyDuty && !["tracking", "tour", "held"].includes(duty)) return null;
  const onclick = () => (onlyDuty = onlyDuty === duty ? null : duty);
  return h("button.chip", { "aria-pressed": String(onlyDuty === duty), onclick }, h(`i.dot.${duty}`), `${number} ${DUTIES[duty].toLowerCase()}`);
}

function streetRow(road) {
  const onclick = () => {
    view.goTo(middleOf(road));
    selectSpot(middleOf(road), road);
  };
  return h("button.row", { key: road.id, onclick }, h("i.dot.idle"), h("span.lines", h("b", road.name), h("small", "Street")));
}

function cameraRow(state) {
  const camera = room.cameraById.get(state.id);
  const onclick = () => {
    room.selected = { camera: camera.id };
    reveal(camera);
  };
  return h(
    "button.row",
    { key: camera.id, onclick, "aria-current": room.selected?.camera === camera.id && "true" },
    h(`i.dot.${state.duty}`),
    h("span.lines", h("span", h("b", camera.id), " ", camera.name), h(`small.${state.duty}`, doing(state))),
    room.state.links[camera.id]?.live && h("span.tag", "live"),
  );
}

function planNote() {
  const plan = room.state.plan;
  return plan && section("Plan", h("small", `No. ${plan.number}, ${shortClock(plan.issued)}`), h("p.empty", `Made because ${plan.why[0].toLowerCase()}${plan.why.slice(1)}`));
}
