// The map, with its legend and switches. The open screen says what to mark on it, and what a click does.

import { drawAction, isStill } from "./action.js";
import { h, select, sharpContext, show } from "./dom.js";
import { drawGround, roadBatches } from "./ground.js";
import { room } from "./room.js";
import { nearestRoad, pointOf, roadName } from "./streets.js";
import { Viewport } from "./viewport.js";
import { CHANGE_RAMP, GOOD_RAMP, MEASURES, RISK_RAMP, doing, gradient, percent } from "./words.js";

const FRAME_MS = 33;
const PICK_PX = 10;
const FULL_CHANGE = 0.25;
const RAMPS = { residual_risk: RISK_RAMP, cover: GOOD_RAMP, catch_watching: GOOD_RAMP };

const element = (id) => document.getElementById(id);
const layers = { views: true, targets: true, routes: true };
let colouring = "residual_risk";
let screen, batches, batchedFrom = [];
let isGroundStale = true, isActionStale = true, isCrowded = false, drawnAt = 0;

export let view;

export function startMap() {
  view = new Viewport(element("action"), room.atlas.bounds_m, {
    onMove: () => (isGroundStale = isActionStale = true),
    onClick: (point) => screen.onMapClick(point, cameraNear(point), roadNear(point)),
    onHover: showTip,
  });
  requestAnimationFrame(frame);
}

const roadNear = (point) => nearestRoad(point, PICK_PX / view.scale);

function cameraNear([x, y]) {
  const apartPx = (camera) => Math.hypot(camera.x_m - x, camera.y_m - y) * view.scale;
  return room.atlas.cameras.filter((camera) => apartPx(camera) < PICK_PX).sort((a, b) => apartPx(a) - apartPx(b))[0];
}

export function reveal(place) {
  if (view.scale < 0.3 || !view.shows(pointOf(place), -60)) view.goTo(pointOf(place));
}

export function showMap(openScreen) {
  screen = openScreen;
  const change = screen.riskChange?.();
  const from = [room.plan, colouring, change];
  if (from.some((part, at) => part !== batchedFrom[at])) {
    batches = change
      ? roadBatches(CHANGE_RAMP, change.map((points) => 0.5 + points / FULL_CHANGE / 2))
      : roadBatches(RAMPS[colouring], room.plan?.roads.map((road) => road[colouring]));
    [batchedFrom, isGroundStale] = [from, true];
  }
  isActionStale = true;
  show(element("map-tools"), tools(change));
}

function frame(now) {
  requestAnimationFrame(frame);
  if (!batches || element("room").hidden) return;
  if (isGroundStale) drawGround(sharpContext(element("ground")), view, batches);
  if (isActionStale || (!isStill.matches && !isCrowded && now - drawnAt > FRAME_MS)) {
    isCrowded = drawAction(sharpContext(element("action")), view, screen.riskChange?.() ? {} : layers, screen.marks());
    drawnAt = now;
  }
  isGroundStale = isActionStale = false;
}

// What is selected stays in view.
function zoom(factor) {
  const { spots, cameras } = screen.marks();
  const point = spots?.[0] ?? (cameras?.[0] && pointOf(room.cameraById.get(cameras[0])));
  if (point && view.shows(point)) view.pin(point, view.size.map((size) => size / 2));
  view.zoom(factor);
}

function tools(change) {
  const layerSwitch = (name, text) => {
    const onchange = (event) => (layers[name] = event.target.checked);
    return h("label.check", h("input", { type: "checkbox", checked: layers[name], onchange }), text);
  };
  const choice = { value: colouring, "aria-label": "Colour roads by", onchange: (event) => (colouring = event.target.value) };
  const key = (kind, text) => h("span.key", h(`i.${kind}`), text);
  const ends = change ? [`−${100 * FULL_CHANGE}`, `+${100 * FULL_CHANGE} points`] : ["0", "100%"];
  return [
    h("div.float.layers", layerSwitch("views", "Views"), layerSwitch("targets", "Targets"), layerSwitch("routes", "Routes")),
    h(
      "div.float.zoom",
      h("button", { "aria-label": "Zoom in", onclick: () => zoom(1.6) }, "+"),
      h("button", { "aria-label": "Zoom out", onclick: () => zoom(1 / 1.6) }, "−"),
      h("button", { "aria-label": "Show the whole site", onclick: () => view.fit() }, "All"),
    ),
    h(
      "div.float.legend",
      change ? h("b", "Change in risk") : select(choice, Object.entries(MEASURES).map(([value, [name]]) => [value, name])),
      h("div.ramp", { style: gradient(change ? CHANGE_RAMP : RAMPS[colouring]) }),
      h("div.ends", ends.map((end) => h("span", end))),
      h("small", "Wider roads matter more"),
      h(
        "div.keys",
        [key("dot.tour", "On tour"), key("dot.tracking", "Tracking"), key("dot.held", "Held"), key("dot.target", "Target"), key("shape.sensor", "Sensor")],
        [key("shape.unit", "Patrol"), key("shape.route", "Route"), key("shape.alert", "Alert"), key("shape.incident", "Incident"), key("shape.closed", "Closed")],
      ),
    ),
    !room.state.plan && room.state.planning && h("div.float.waiting", h("b", "Making the first plan"), h("small", `${room.state.planning}…`)),
    h("div.credit", room.atlas.credit),
    !room.atlas.roads.some((road) => road.line.length) && h("div.float.blank", "This site has no road geometry to draw."),
  ];
}

function showTip(screenPoint) {
  const [tip, point] = [element("tip"), screenPoint && view.toSite(screenPoint)];
  const camera = point && cameraNear(point);
  const road = point && !camera && roadNear(point);
  tip.hidden = !camera && !road;
  if (tip.hidden) return;
  const risk = road && room.plan?.roads[room.atlas.roads.indexOf(road)];
  const figures = risk && Object.entries(MEASURES).map(([key, [name]]) => h("div", `${name} ${percent(risk[key], 0)}`));
  const state = camera && room.state.cameras.find(({ id }) => id === camera.id);
  show(tip, h("b", camera ? `${camera.id} ${camera.name}` : roadName(road.id)), camera ? h("div", doing(state)) : figures);
  tip.style.left = `${Math.min(screenPoint[0] + 14, view.size[0] - tip.offsetWidth - 4)}px`;
  tip.style.top = `${Math.min(screenPoint[1] + 14, view.size[1] - tip.offsetHeight - 4)}px`;
}
