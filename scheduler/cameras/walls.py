"""How far each camera sees along a bearing before it meets a polygon's outline."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from brb.arrays import Floats, Ints
from brb.compiled import inlined, kernel

_SECTORS = 128


class Walls(NamedTuple):
    """The edges within each camera's range, filed under the sectors of the compass that they span."""

    origins_m: Floats
    edges_m: Floats
    """Rows of (x1, y1, x2, y2)."""
    sector_start: Ints
    sector_edge: Ints

    def corners_m(self, camera: int) -> Floats:
        """The corners near a camera, as offsets from it."""
        first, last = self.sector_start[[camera * _SECTORS, (camera + 1) * _SECTORS]]
        return np.asarray(self.edges_m[np.unique(self.sector_edge[first:last]), :2] - self.origins_m[camera])


def index_walls(polygons: Sequence[shapely.Polygon], origins_m: Floats, ranges_m: Floats) -> Walls:
    tree = shapely.STRtree(polygons)
    camera, polygon = tree.query(shapely.box(*(origins_m.T - ranges_m), *(origins_m.T + ranges_m)))
    near, polygon = np.unique(polygon, return_inverse=True)
    rings, ring_polygon = shapely.get_rings(tree.geometries[near], return_index=True)
    corners_m, ring = shapely.get_coordinates(rings, return_index=True)
    is_edge = ring[:-1] == ring[1:]
    edges_m = np.hstack([corners_m[:-1], corners_m[1:]])[is_edge]
    first_edge = np.searchsorted(ring_polygon[ring[:-1][is_edge]], np.arange(len(near) + 1))
    spans = np.column_stack([camera, first_edge[polygon], first_edge[polygon + 1]]).astype(np.int64)

    sector_start = np.zeros(len(origins_m) * _SECTORS + 1, dtype=np.int64)
    _file_edges(origins_m, edges_m, spans, sector_start[1:], np.empty(0, dtype=np.int64))
    np.cumsum(sector_start, out=sector_start)
    sector_edge = np.empty(sector_start[-1], dtype=np.int64)
    _file_edges(origins_m, edges_m, spans, sector_start[:-1].copy(), sector_edge)
    return Walls(origins_m, edges_m, sector_start, sector_edge)


@inlined
def _sector(east_m: float, north_m: float) -> int:
    return int((math.atan2(east_m, north_m) / math.tau + 0.5) * _SECTORS) % _SECTORS


@kernel
def _file_edges(origins_m: Floats, edges_m: Floats, spans: Ints, cursor: Ints, sector_edge: Ints) -> None:
    """Advance each sector's cursor once for each of its edges, noting them if there is room."""
    for span in range(len(spans)):
        camera = spans[span, 0]
        x_m, y_m = origins_m[camera, 0], origins_m[camera, 1]
        for edge in range(spans[span, 1], spans[span, 2]):
            x1, y1 = edges_m[edge, 0] - x_m, edges_m[edge, 1] - y_m
            x2, y2 = edges_m[edge, 2] - x_m, edges_m[edge, 3] - y_m
            first, last = _sector(x1, y1), _sector(x2, y2)
            if x1 * y2 > x2 * y1:
                first, last = last, first
            for step in range((last - first) % _SECTORS + 1):
                slot = camera * _SECTORS + (first + step) % _SECTORS
                if len(sector_edge):
                    sector_edge[cursor[slot]] = edge
                cursor[slot] += 1


@inlined
def first_wall(walls: Walls, camera: int, east_m: float, north_m: float) -> float:
    """The multiple of an offset from a camera at which a wall comes. Below 1, the wall hides the offset."""
    slot = camera * _SECTORS + _sector(east_m, north_m)
    x_m, y_m = walls.origins_m[camera, 0], walls.origins_m[camera, 1]
    nearest = np.inf
    for entry in range(walls.sector_start[slot], walls.sector_start[slot + 1]):
        edge = walls.sector_edge[entry]
        x1, y1 = walls.edges_m[edge, 0] - x_m, walls.edges_m[edge, 1] - y_m
        x2, y2 = walls.edges_m[edge, 2] - x_m, walls.edges_m[edge, 3] - y_m
        side1, side2 = east_m * y1 - north_m * x1, east_m * y2 - north_m * x2
        if side1 * side2 <= 0 and side1 != side2:
            multiple = (x1 * y2 - x2 * y1) / (side2 - side1)
            if 0 <= multiple < nearest:
                nearest = multiple
    return nearest


@kernel
def first_walls(walls: Walls, camera: int, offsets_m: Floats) -> Floats:
    """`first_wall` for many offsets. For unit offsets, that is metres."""
    multiples = np.empty(len(offsets_m))
    for row in range(len(offsets_m)):
        multiples[row] = first_wall(walls, camera, offsets_m[row, 0], offsets_m[row, 1])
    return multiples
