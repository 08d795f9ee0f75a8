"""What a site's cameras may see, given its buildings and privacy zones."""

import numpy as np
import shapely

from brb.arrays import Bools, Floats
from scheduler.cameras.frame import ground_reach_m, shows_columns
from scheduler.cameras.mounting import mount_cameras
from scheduler.cameras.walls import first_walls, index_walls
from scheduler.site.model import Site, View

_RAY_STEP_DEG = 0.25
_PAST_CORNER_DEG = 1e-6
_FACADE_M = 1.0  # a zone drawn just inside a building's outline still includes its windows


def _unit_offsets(bearings_deg: Floats) -> Floats:
    return np.column_stack([np.sin(np.radians(bearings_deg)), np.cos(np.radians(bearings_deg))])


class Sight:
    """Lines of sight. A `camera` argument is a position in `cameras`, the site's usable ones."""

    def __init__(self, site: Site) -> None:
        self.cameras, self.notes = mount_cameras(site)
        self.position_by_id = {camera.id: position for position, camera in enumerate(self.cameras)}
        self.origins_m = np.array([(camera.x_m, camera.y_m) for camera in self.cameras]).reshape(-1, 2)
        self.ranges_m = np.array([camera.range_m for camera in self.cameras], dtype=np.float64)
        self.walls = index_walls(site.obstacles, self.origins_m, self.ranges_m)
        self._zone_walls = index_walls(site.privacy_zones, self.origins_m, self.ranges_m)
        self._zones = shapely.STRtree(site.privacy_zones)
        self._zone_fronts_m: dict[int, Floats] = {}

    def is_private(self, points_m: Floats) -> Bools:
        inside = np.zeros(len(points_m), dtype=bool)
        if len(self._zones.geometries):
            inside[self._zones.query(shapely.points(points_m), "intersects")[0]] = True
        return inside

    def has_line_to(self, camera: int, points_m: Floats) -> Bools:
        """Whether points are within range, measured on the ground, and behind no obstacle."""
        offsets_m = points_m - self.origins_m[camera]
        in_range = np.hypot(*offsets_m.T) <= self.ranges_m[camera]
        return np.asarray(in_range & (first_walls(self.walls, camera, offsets_m) >= 1))

    def can_show_private(self, camera: int) -> bool:
        if camera not in self._zone_fronts_m:
            self._zone_fronts_m[camera] = self._zone_front_m(camera)
        return len(self._zone_fronts_m[camera]) > 0

    def shows_private(self, camera: int, views: Floats) -> Bools:
        """Whether each view, a row of (pan, tilt, field), shows a privacy zone or anything above one."""
        if not self.can_show_private(camera):
            return np.zeros(len(views), dtype=bool)
        # The margin spans the gap between two rays.
        widened = views + np.array([0, 0, 2 * _RAY_STEP_DEG])
        return shows_columns(widened, self._zone_fronts_m[camera], float(self.cameras[camera].height_m))

    def footprint(self, camera: int, view: View) -> shapely.Geometry:
        """The ground that a view shows, cut off by buildings and by the camera's range."""
        bearings_deg = self._telling_bearings_deg(camera)
        bearings_deg = np.sort((bearings_deg - view.pan_deg + 180) % 360) + view.pan_deg - 180
        rays = _unit_offsets(bearings_deg)
        nearest_m, farthest_m = ground_reach_m(
            np.array(view, dtype=np.float64), float(self.cameras[camera].height_m), bearings_deg
        )
        farthest_m = np.minimum(farthest_m, self.ranges_m[camera])
        in_frame = nearest_m < farthest_m
        rays, nearest_m, farthest_m = rays[in_frame], nearest_m[in_frame], farthest_m[in_frame]
        if len(rays) < 2:
            return shapely.Polygon()
        farthest_m = np.clip(first_walls(self.walls, camera, rays), nearest_m, farthest_m)
        outline_m = np.vstack([rays * farthest_m[:, None], (rays * nearest_m[:, None])[::-1]])
        area = shapely.Polygon(outline_m + self.origins_m[camera])
        return shapely.make_valid(area, method="structure", keep_collapsed=False).simplify(0.1)

    def _telling_bearings_deg(self, camera: int) -> Floats:
        """Evenly spread bearings, and one on each side of every corner, so that no gap is missed."""
        corners_m = np.vstack([self.walls.corners_m(camera), self._zone_walls.corners_m(camera)])
        corners_deg = np.degrees(np.arctan2(*corners_m.T))
        spread_deg = np.arange(0, 360, _RAY_STEP_DEG)
        return np.concatenate([spread_deg, corners_deg - _PAST_CORNER_DEG, corners_deg + _PAST_CORNER_DEG])

    def _zone_front_m(self, camera: int) -> Floats:
        """Where the camera's rays first enter a privacy zone, as offsets from it."""
        if not len(self._zone_walls.corners_m(camera)):
            return np.empty((0, 2))
        if self.is_private(self.origins_m[[camera]])[0]:
            return np.zeros((1, 2))
        rays = _unit_offsets(self._telling_bearings_deg(camera))
        zone_m = first_walls(self._zone_walls, camera, rays)
        is_seen = (
            zone_m <= np.minimum(first_walls(self.walls, camera, rays), self.ranges_m[camera]) + _FACADE_M
        )
        return np.asarray(rays[is_seen] * zone_m[is_seen, None])
