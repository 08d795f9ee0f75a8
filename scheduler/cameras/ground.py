"""What the road network says about any point: whether it is in a tunnel, and which way traffic runs."""

from functools import cached_property

import numpy as np
import shapely

from brb.arrays import Bools, Floats, Ints
from scheduler.site.model import Roads

NO_ROAD = -1
ROAD_REACH_M = 50.0
_ROAD_HALF_WIDTH_M = 5.0


class Ground:
    def __init__(self, roads: Roads) -> None:
        self._roads = roads
        self._tunnels = shapely.STRtree(roads.lines[roads.level < 0])

    @cached_property
    def _open_roads(self) -> shapely.STRtree:
        is_open = (self._roads.level >= 0) & (shapely.length(self._roads.lines) > 0)
        lines = self._roads.lines.copy()
        lines[~is_open] = None  # left out, while the others keep their positions
        return shapely.STRtree(lines)

    def in_tunnel(self, points_m: Floats) -> Bools:
        """Whether points lie on a road in a tunnel, and on none in the open."""
        inside = np.zeros(len(points_m), dtype=bool)
        if len(self._tunnels):
            points = shapely.points(points_m)
            inside[self._tunnels.query(points, "dwithin", _ROAD_HALF_WIDTH_M)[0]] = True
            near = np.flatnonzero(inside)
            inside[near[self._open_roads.query(points[near], "dwithin", _ROAD_HALF_WIDTH_M)[0]]] = False
        return inside

    def nearest_roads(self, points_m: Floats) -> tuple[Ints, Floats]:
        """Each point's nearest open road and its unit direction there. Far from any, `NO_ROAD` and zeros."""
        roads, directions = np.full(len(points_m), NO_ROAD), np.zeros((len(points_m), 2))
        points = shapely.points(points_m)
        near, road = self._open_roads.query_nearest(points, ROAD_REACH_M, all_matches=False)
        lines = self._roads.lines[road]
        at_m = shapely.line_locate_point(lines, points[near])
        behind_m, ahead_m = (
            shapely.get_coordinates(shapely.line_interpolate_point(lines, np.maximum(at_m + step_m, 0)))
            for step_m in (-1, 1)
        )
        roads[near] = road
        directions[near] = (ahead_m - behind_m) / np.maximum(np.hypot(*(ahead_m - behind_m).T), 1e-9)[:, None]
        return roads, directions
