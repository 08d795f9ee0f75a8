// The map's moving layer: cameras and their views, targets, patrols, incidents and alerts.

import { label, pathOf } from "./ground.js";
import { POLL_MS, room } from "./room.js";
import { pointOf } from "./streets.js";
import { colour } from "./words.js";

const RADIANS = Math.PI / 180;
const HEIGHT_PER_WIDTH = 9 / 16;
const MOST_LABELS = 120;
const MOST_IN_DETAIL = 240;

// Lists of numbers that glide from one state to the next, by key.
class Glide {
  spans = new Map();
  since = 0;

  // `isAngle` makes the first number go the short way round.
  aim(entries, isAngle = false) {
    const spans = new Map();
    for (const [key, to] of entries) {
      const from = this.at(key) ?? [...to];
      if (isAngle) from[0] += 360 * Math.round((to[0] - from[0]) / 360);
      spans.set(key, [from, to]);
    }
    Object.assign(this, { spans, since: performance.now() });
  }

  at(key) {
    const span = this.spans.get(key);
    const share = isStill.matches ? 1 : Math.min(1, (performance.now() - this.since) / (1.3 * POLL_MS));
    return span?.[0].map((from, part) => from + (span[1][part] - from) * share);
  }
}

export const isStill = matchMedia("(prefers-reduced-motion: reduce)");
const [views, targets, units] = [new Glide(), new Glide(), new Glide()];

export function followState() {
  const { cameras, links, targets: seen, units: patrols } = room.state;
  // A live camera is drawn where it says that it points.
  const shown = cameras.map((state) => [state.id, (links[state.id]?.live && links[state.id].view) || state]);
  const aimed = shown.filter(([, view]) => view.pan_deg != null);
  views.aim(aimed.map(([id, view]) => [id, [view.pan_deg, view.tilt_deg, view.fov_deg]]), true);
  targets.aim(seen.id.map((id, row) => [`${seen.source[row]}/${id}`, [seen.x_m[row], seen.y_m[row]]]));
  units.aim(patrols.filter((unit) => unit.place).map((unit) => [unit.unit, pointOf(unit.place)]));
}

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

// Whether a place lies across a camera's frame, with no building in the way.
export function faces(state, place) {
  const camera = room.cameraById.get(state.id);
  const bearing = Math.atan2(place.x_m - camera.x_m, place.y_m - camera.y_m);
  const isInFrame = Math.cos(bearing - state.pan_deg * RADIANS) > Math.cos((state.fov_deg * RADIANS) / 2);
  return isInFrame && ruler.isPointInPath(pathOf(camera.sight), ...pointOf(place));
}

// `marks` are what the open panel points at: {roads, cameras, spots, rays}.
// Returns whether the map is crowded. Its detail is then left for a closer look.
export function drawAction(pen, view, layers, marks) {
  const shown = room.state.cameras.filter((state) => view.shows(pointOf(room.cameraById.get(state.id))));
  const isCrowded = shown.length > MOST_IN_DETAIL;
  view.inMetres(pen, () => {
    if (layers.views) for (const state of room.state.cameras) if (!isCrowded || state.duty === "held") drawView(pen, view, state);
    if (layers.routes) {
      const ahead = room.routes.flatMap((route) => route.legs.filter((leg) => Date.parse(leg.leave) > Date.parse(room.state.time)));
      strokeRoads(pen, view, ahead.map((leg) => leg.road), colour("unit"), 2.5, [1, 6]);
    }
    const closed = room.state.closures.map((closure) => closure.road);
    strokeRoads(pen, view, closed, colour("map"), 7);
    strokeRoads(pen, view, closed, colour("text"), 5, [2, 4]);
    strokeRoads(pen, view, marks.roads ?? [], "#ffffff70", 9);
  });
  for (const [from, to] of marks.rays ?? []) line(pen, view.toScreen(from), view.toScreen(to), colour("text"), [3, 4]);
  pen.font = "11px system-ui, sans-serif";
  for (const point of Object.values(room.atlas.sensors)) badge(pen, view.toScreen(point), 3, 3.5, colour("faint"));
  if (layers.targets) (isCrowded ? drawSpecks : drawTargets)(pen, view);
  drawCameras(pen, view, shown, marks.cameras ?? []);
  pen.font = "bold 12px system-ui, sans-serif";
  for (const unit of units.spans.keys()) badge(pen, view.toScreen(units.at(unit)), 8, 11, colour("unit"), unit);
  for (const spot of marks.spots ?? []) ring(pen, view.toScreen(spot), 9, colour("text"), 2);
  for (const { place } of room.state.alerts) beacon(pen, view.toScreen(pointOf(place)), 3, colour("alert"), "!");
  for (const { place, severity } of room.state.incidents) {
    beacon(pen, view.toScreen(pointOf(place)), 4, colour("danger"), severity);
  }
  return isCrowded;
}

function strokeRoads(pen, view, ids, ink, widthPx, dashPx = []) {
  pen.save();
  Object.assign(pen, { strokeStyle: ink, lineWidth: widthPx / view.scale, lineCap: dashPx[0] > 1 ? "butt" : "round" });
  pen.setLineDash(dashPx.map((length) => length / view.scale));
  const path = new Path2D();
  for (const id of new Set(ids)) path.addPath(pathOf(room.roadById.get(id).line));
  pen.stroke(path);
  pen.restore();
}

// The ground between the frame's bottom and top edges, less what buildings hide.
function drawView(pen, view, state) {
  const camera = room.cameraById.get(state.id);
  const aim = views.at(state.id);
  if (!aim || camera.range_m * view.scale < 6 || !view.shows(pointOf(camera), camera.range_m * view.scale)) return;
  const [pan, tilt, fov] = aim.map((degrees) => degrees * RADIANS);
  const halfHeight = Math.atan(Math.tan(fov / 2) * HEIGHT_PER_WIDTH);
  const reachM = (dip) => (dip > 0 ? Math.max(0, Math.min(camera.range_m, camera.height_m / Math.tan(dip))) : camera.range_m);
  const [nearM, farM] = [reachM(halfHeight - tilt), reachM(-halfHeight - tilt)];
  const halfWidth = Math.atan(Math.tan(fov / 2) / Math.cos(tilt));
  const [left, right] = [Math.PI / 2 - pan + halfWidth, Math.PI / 2 - pan - halfWidth];
  pen.save();
  pen.clip(pathOf(camera.sight));
  pen.fillStyle = colour(state.duty);
  for (const [fromM, alpha] of [[0, 0.1], [nearM, state.duty === "tour" || state.duty === "fixed" ? 0.17 : 0.26]]) {
    pen.globalAlpha = alpha;
    pen.beginPath();
    pen.arc(camera.x_m, camera.y_m, farM, right, left);
    pen.arc(camera.x_m, camera.y_m, fromM, left, right, true);
    pen.fill();
  }
  pen.restore();
}

function drawSpecks(pen, view) {
  const { x_m, y_m } = room.state.targets;
  pen.fillStyle = colour("muted");
  x_m.forEach((x, row) => pen.fillRect(...view.toScreen([x, y_m[row]]).map(Math.floor), 1, 1));
}

function drawTargets(pen, view) {
  const radius = Math.max(1, Math.min(3, 4 * Math.sqrt(view.scale)));
  pen.fillStyle = colour("text");
  pen.beginPath();
  for (const key of targets.spans.keys()) {
    const point = targets.at(key);
    if (!view.shows(point)) continue;
    const [x, y] = view.toScreen(point);
    pen.moveTo(x + radius, y);
    pen.arc(x, y, radius, 0, 2 * Math.PI);
  }
  pen.fill();
  for (const state of room.state.cameras) {
    const point = state.duty === "tracking" && targets.at(`${state.source}/${state.target}`);
    if (point && view.scale > 0.15 && view.shows(point)) ring(pen, view.toScreen(point), radius + 3, colour("tracking"), 1.5);
  }
}

function drawCameras(pen, view, shown, marked) {
  const radius = shown.length > MOST_IN_DETAIL ? 2 : 4.5;
  const written = [];
  pen.textAlign = "left";
  for (const state of shown) {
    const [x, y] = view.toScreen(pointOf(room.cameraById.get(state.id)));
    ring(pen, [x, y], radius, colour("map"), radius / 1.5);
    pen.fillStyle = colour(state.duty);
    state.duty === "offline" ? ring(pen, [x, y], radius, colour("offline"), 2) : pen.fill();
    const isMarked = marked.includes(state.id);
    if (isMarked) ring(pen, [x, y], 9, colour("text"), 2);
    const hasRoom = shown.length <= MOST_LABELS && !written.some((at) => Math.abs(at[0] - x) < 34 && Math.abs(at[1] - y) < 13);
    if (isMarked || hasRoom) {
      written.push([x, y]);
      label(pen, state.id.slice(0, 14), x + 9, y + 14, colour(isMarked ? "text" : "muted"));
    }
  }
}

function line(pen, from, to, ink, dash) {
  pen.save();
  Object.assign(pen, { strokeStyle: ink, lineWidth: 1 });
  pen.setLineDash(dash);
  pen.beginPath();
  pen.moveTo(...from);
  pen.lineTo(...to);
  pen.stroke();
  pen.restore();
}

function ring(pen, [x, y], radius, ink, lineWidth) {
  Object.assign(pen, { strokeStyle: ink, lineWidth });
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.stroke();
}

// Shapes differ as well as colours: a triangle, a diamond or an octagon.
function badge(pen, [x, y], corners, radius, ink, text = "") {
  pen.beginPath();
  for (let corner = 0; corner < corners; corner++) {
    const turn = (2 * Math.PI * (corner + (corners === 8 ? 0.5 : 0))) / corners;
    pen.lineTo(x + radius * Math.sin(turn), y - radius * Math.cos(turn));
  }
  pen.closePath();
  Object.assign(pen, { strokeStyle: colour("map"), lineWidth: 3, fillStyle: ink, textAlign: "center" });
  pen.stroke();
  pen.fill();
  pen.fillStyle = colour("map");
  pen.fillText(text, x, y + 4);
}

function beacon(pen, point, corners, ink, text) {
  const phase = isStill.matches ? 0.4 : (performance.now() % 2000) / 2000;
  pen.globalAlpha = 1 - phase;
  ring(pen, point, 12 + 22 * phase, ink, 2);
  pen.globalAlpha = 1;
  badge(pen, point, corners, 12, ink, text);
}
