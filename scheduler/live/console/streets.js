// Finds roads, and names places as people know them.

import { room } from "./room.js";
import { placeName } from "./words.js";

const STREET_REACH_M = 150;

export const pointOf = (place) => [place.x_m, place.y_m];

export function middleOf({ line }) {
  const at = 2 * Math.floor((line.length / 2 - 1) / 2);
  return [(line[at] + line[at + 2]) / 2, (line[at + 1] + line[at + 3]) / 2];
}

// The road nearest to a point, if any is within `reachM`.
export function nearestRoad([x, y], reachM, accepts = () => true) {
  let nearest = null;
  for (const road of room.atlas.roads) {
    const line = road.line;
    for (let at = 0; at + 2 < line.length; at += 2) {
      const [east, north] = [line[at + 2] - line[at], line[at + 3] - line[at + 1]];
      const [toX, toY] = [x - line[at], y - line[at + 1]];
      const along = Math.max(0, Math.min(1, (toX * east + toY * north) / (east * east + north * north || 1)));
      const apartM = Math.sqrt((toX - along * east) ** 2 + (toY - along * north) ** 2);
      if (apartM < reachM && accepts(road)) [nearest, reachM] = [road, apartM];
    }
  }
  return nearest;
}

const streets = new Map();

function streetNear(point) {
  const key = String(point);
  if (!streets.has(key)) streets.set(key, nearestRoad(point, STREET_REACH_M, (road) => road.name));
  return streets.get(key)?.name;
}

export const whereabouts = (place) => streetNear(pointOf(place)) ?? placeName(place);

export const roadName = (id) => room.roadById.get(id).label;
