// The live screen: patrols and cameras on the left; the selection and what is happening on the right.

import { get } from "./api.js";
import { h, section } from "./dom.js";
import { alertList, closureList, incidentList } from "./events.js";
import { showHelp } from "./help.js";
import { reveal, view } from "./map.js";
import { patrolList, unitPanel } from "./patrols.js";
import { room } from "./room.js";
import { cameraPanel, selectSpot, spotPanel } from "./selection.js";
import { middleOf, nearestRoad, pointOf } from "./streets.js";
import { DUTIES, doing, shortClock } from "./words.js";

const MOST_LISTED = 150;
const MOST_STREETS = 5;
const ROAD_REACH_M = 30;
const POSITION = /^(-?\d+(?:\.\d+)?)[,;\s]+(-?\d+(?:\.\d+)?)$/;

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
    const { camera, spot, road, ranking, legs } = room.selected ?? {};
    const offered = ranking?.cameras.map(({ id }) => pointOf(room.cameraById.get(id))) ?? [];
    return { cameras: [camera], spots: spot && [spot], roads: road ? [road.id] : legs?.map((leg) => leg.road), rays: offered.map((from) => [from, spot]) };
  },
};

function selection() {
  const { selected } = room;
  if (selected) return selected.camera ? cameraPanel(selected.camera) : selected.unit ? unitPanel(selected) : spotPanel(selected);
  return h(
    "section.hint",
    { key: "hint" },
    h("p", "Click a spot on the map to rank the cameras that see it, report an incident or close a road."),
    h("div", h("button", { onclick: showHelp }, "How the room works")),
  );
}

function cameraList() {
  const wanted = search.trim().toLowerCase();
  const matches = ({ id, name }) => `${id} ${name}`.toLowerCase().includes(wanted);
  const states = room.state.cameras.filter((state) => (!onlyDuty || state.duty === onlyDuty) && matches(room.cameraById.get(state.id)));
  const roads = wanted ? room.atlas.roads.filter((road) => road.line.length && road.name.toLowerCase().includes(wanted)) : [];
  const streets = [...Map.groupBy(roads, (road) => road.name).values()].slice(0, MOST_STREETS).map((parts) => parts[parts.length >> 1]);
  const position = wanted.match(POSITION);
  const onkeydown = (event) => event.key === "Enter" && event.target.parentElement.querySelector(".list .row")?.click();
  const oninput = (event) => {
    search = event.target.value;
    room.redraw();
  };
  return section(
    "Cameras",
    h("small", room.state.cameras.length),
    h("input", { type: "search", placeholder: "Camera, street or position", "aria-label": "Find", value: search, oninput, onkeydown }),
    h("div.chips", Object.keys(DUTIES).map(dutyChip)),
    h(
      "div.list",
      position && positionRow(position[1], position[2]),
      streets.map(streetRow),
      states.slice(0, MOST_LISTED).map(cameraRow),
      states.length > MOST_LISTED && h("p.empty", `${states.length - MOST_LISTED} more: search to find them.`),
      !states.length && !streets.length && !position && h("p.empty", "Nothing matches."),
    ),
  );
}

function dutyChip(duty) {
  const number = room.state.cameras.filter((state) => state.duty === duty).length;
  if (!number && duty !== onlyDuty && !["tracking", "tour"].includes(duty)) return null;
  const onclick = () => (onlyDuty = onlyDuty === duty ? null : duty);
  return h("button.chip", { "aria-pressed": String(onlyDuty === duty), onclick }, h(`i.dot.${duty}`), `${number} ${DUTIES[duty].toLowerCase()}`);
}

function positionRow(first, second) {
  async function onclick() {
    const point = pointOf((await get("look", room.atlas.is_local ? { x: first, y: second } : { lat: first, lon: second })).place);
    view.goTo(point);
    await selectSpot(point, nearestRoad(point, ROAD_REACH_M));
  }
  const meaning = room.atlas.is_local ? "x, y in metres" : "Latitude, longitude";
  return h("button.row", { key: "position", onclick }, h("i.dot.idle"), h("span.lines", h("b", `${first}, ${second}`), h("small", meaning)));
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
