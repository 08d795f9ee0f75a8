// The map's still layer: buildings, roads coloured by the plan, and street names.

import { room } from "./room.js";
import { colour, shade } from "./words.js";

const SHADES = 20;
const WIDTHS = 4;
const NAMES_FROM_PX_PER_M = 0.35;

const paths = new WeakMap();

export function pathOf(outline) {
  if (!paths.has(outline)) {
    const path = new Path2D();
    for (let at = 0; at < outline.length; at += 2) path.lineTo(outline[at], outline[at + 1]);
    paths.set(outline, path);
  }
  return paths.get(outline);
}

function joined(outlines) {
  if (!paths.has(outlines)) {
    const path = new Path2D();
    for (const outline of outlines) path.addPath(pathOf(outline));
    paths.set(outlines, path);
  }
  return paths.get(outlines);
}

// Roads are drawn in a few batches of like colour and width. `shares` has one value a road.
export function roadBatches(ramp, shares) {
  const batches = new Map();
  const benefits = room.plan?.roads.map((road) => road.benefit).sort((a, b) => a - b);
  const high = benefits?.[Math.floor(0.95 * benefits.length)] || 1;
  room.atlas.roads.forEach((road, position) => {
    const step = Math.round(SHADES * Math.max(0, Math.min(1, shares?.[position] ?? 0)));
    const width = Math.min(WIDTHS - 1, Math.floor(WIDTHS * Math.sqrt((room.plan?.roads[position].benefit ?? 0) / high)));
    const key = step * WIDTHS + width;
    if (!batches.has(key)) batches.set(key, { key, width, ink: shade(ramp, step / SHADES), path: new Path2D() });
    batches.get(key).path.addPath(pathOf(road.line));
  });
  return [...batches.values()].sort((a, b) => a.key - b.key);
}

export function drawGround(pen, view, batches) {
  view.inMetres(pen, () => {
    pen.fillStyle = colour("building");
    pen.fill(joined(room.atlas.buildings));
    pen.fillStyle = colour("private");
    pen.fill(joined(room.atlas.privacy_zones));
    const unitPx = Math.max(0.45, Math.min(2.2, 1.15 * Math.sqrt(view.scale)));
    for (const { ink, width, path } of batches) {
      pen.strokeStyle = ink;
      pen.lineWidth = ((1.4 + 0.9 * width) * unitPx) / view.scale;
      pen.stroke(path);
    }
  });
  if (view.scale > NAMES_FROM_PX_PER_M) drawNames(pen, view);
  drawScale(pen, view);
}

export function label(pen, text, x, y, ink = colour("text")) {
  pen.strokeStyle = colour("map");
  pen.lineWidth = 3;
  pen.strokeText(text, x, y);
  pen.fillStyle = ink;
  pen.fillText(text, x, y);
}

let stretches = null;

// Each street is named once, beside its longest straight stretch in view.
function drawNames(pen, view) {
  stretches ??= room.atlas.roads
    .filter((road) => road.name && road.line.length)
    .map(({ name, line }) => {
      const [east, north] = [line.at(-2) - line[0], line.at(-1) - line[1]];
      return { name, east, north, lengthM: Math.hypot(east, north), middle: [line[0] + east / 2, line[1] + north / 2] };
    })
    .sort((a, b) => b.lengthM - a.lengthM);
  const named = new Map();
  pen.textAlign = "center";
  pen.font = "11px system-ui, sans-serif";
  for (const { name, east, north, lengthM, middle } of stretches) {
    if (lengthM * view.scale < 55) break;
    if (named.has(name) || !view.shows(middle, -30)) continue;
    const [x, y] = view.toScreen(middle);
    const isCrowded = [...named.values()].some((other) => Math.hypot(other[0] - x, other[1] - y) < 75);
    if (isCrowded || pen.measureText(name).width > 1.3 * lengthM * view.scale) continue;
    named.set(name, [x, y]);
    pen.save();
    pen.translate(x, y);
    pen.rotate(Math.atan(-north / east));
    label(pen, name, 0, -7, colour("faint"));
    pen.restore();
  }
}

function drawScale(pen, view) {
  const roughM = 130 / view.scale;
  const power = 10 ** Math.floor(Math.log10(roughM));
  const lengthM = power * [5, 2, 1].find((step) => step * power <= roughM);
  const [right, y] = [view.size[0] - 14, view.size[1] - 30];
  pen.textAlign = "right";
  label(pen, lengthM < 1000 ? `${lengthM} m` : `${lengthM / 1000} km`, right, y - 6, colour("muted"));
  pen.fillRect(right - lengthM * view.scale, y, lengthM * view.scale, 2);
}
