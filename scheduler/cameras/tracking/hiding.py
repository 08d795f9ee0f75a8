"""Where no camera may follow a target: privacy zones and tunnels."""

import numpy as np
import shapely

from brb.arrays import Bools, Floats
from scheduler.cameras.ground import ROAD_REACH_M, Ground
from scheduler.cameras.sight import Sight
from scheduler.site.model import Site


class HidingPlaces:
    """Only points near one are tested in full, since a geometry for each point sets off long collections."""

    def __init__(self, site: Site, sight: Sight, ground: Ground) -> None:
        self._sight, self._ground = sight, ground
        tunnels = shapely.buffer(site.roads.lines[site.roads.level < 0], ROAD_REACH_M / 2, quad_segs=2)
        self._surroundings = shapely.union_all(shapely.convex_hull([*site.privacy_zones, *tunnels]))
        shapely.prepare(self._surroundings)

    def hide(self, points_m: Floats) -> Bools:
        is_hidden = np.asarray(shapely.intersects_xy(self._surroundings, *points_m.T))
        near_m = points_m[is_hidden]
        is_hidden[is_hidden] = self._sight.is_private(near_m) | self._ground.in_tunnel(near_m)
        return is_hidden
