// What the console knows of the room, kept fresh by asking the server a few times a second.

import { get } from "./api.js";

export const POLL_MS = 250;
export const ROLES = ["viewer", "operator", "rule-editor", "admin"];

const HIDDEN_POLL_MS = 3000;
const STATE_TIMEOUT_MS = 4000;
const ROUTE_MINUTES = 4;
const SELECTED_ROUTE_MINUTES = 20;
const ROUTES_EVERY_MS = 3000;

export const room = {
  me: null,
  atlas: null,
  state: null,
  plan: null,
  routes: [],
  evidence: new Map(), // by alert id
  lostSince: null,
  selected: null, // {camera: id}, {unit: number} or {spot: [x, y]}
  redraw() {},
};

export const may = (role) => ROLES.indexOf(room.me.role) >= ROLES.indexOf(role);

export async function enterRoom() {
  [room.me, room.atlas, room.state] = await Promise.all([get("me"), get("map"), get("state")]);
  room.cameraById = new Map(room.atlas.cameras.map((camera) => [camera.id, camera]));
  room.roadById = new Map(room.atlas.roads.map((road) => [road.id, road]));
}

let routesAt = -Infinity;

async function refresh() {
  const state = await get("state", {}, STATE_TIMEOUT_MS);
  if (state.started !== room.state.started) location.reload(); // a restart may have changed the map
  room.state = state;
  if (state.plan && state.plan.number !== room.plan?.number) {
    room.plan = await get("plan");
    routesAt = -Infinity;
  }
  const hasRoutes = room.plan || state.units.some((unit) => unit.is_moving); // as just after a restart
  if (hasRoutes && performance.now() - routesAt > ROUTES_EVERY_MS) {
    room.me = await get("me");
    room.routes = may("operator") ? await get("plan/routes", { minutes: ROUTE_MINUTES }) : [];
    routesAt = performance.now();
  }
  const { selected } = room;
  if (hasRoutes && selected?.unit && selected.at !== routesAt && may("operator")) {
    const [{ legs }] = await get("plan/routes", { unit: selected.unit, minutes: SELECTED_ROUTE_MINUTES });
    Object.assign(selected, { legs, at: routesAt });
  }
  const stale = state.alerts.find((alert) => alert.source && room.evidence.get(alert.id)?.time !== alert.time);
  if (stale) room.evidence.set(stale.id, { time: stale.time, readings: await get("readings", { sensor: stale.source }) });
}

export async function keepFresh(onState) {
  for (;;) {
    const started = performance.now();
    try {
      await refresh();
      room.lostSince = null;
    } catch {
      room.lostSince ??= new Date();
    }
    onState();
    const pauseMs = (document.hidden ? HIDDEN_POLL_MS : POLL_MS) - (performance.now() - started);
    await new Promise((resolve) => setTimeout(resolve, Math.max(pauseMs, 50)));
  }
}
