"""The views worth considering for one camera, and the quality that each gives each road point."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from brb.arrays import Bools, Floats, Ints
from brb.compiled import kernel
from scheduler.cameras import frame
from scheduler.cameras.quality import PictureQuality, Sightings
from scheduler.cameras.road_points import RoadPoints
from scheduler.cameras.sight import Sight
from scheduler.site.model import Camera

_ZOOM_STEP = 2.0
_PANS_PER_FIELD = 4
_FINEST_PAN_DEG = 0.5
_TOP_EDGE_SHARES_OF_RANGE = (1, 0.5, 0.25)
_WORTHLESS = 1e-9


@dataclass(frozen=True, eq=False)
class ViewOptions:
    """One camera's views, as a sparse table of views × the points that it has a line of sight to."""

    views: Floats
    """Rows of (pan, tilt, field)."""
    points: Ints
    """Positions in the `RoadPoints`."""
    entry_start: Ints
    entry_point: Ints
    """Positions in `points`."""
    entry_quality: Floats
    barred_count: int
    """How many views show a privacy zone."""


def reachable_views(camera: Camera) -> Floats:
    """A fixed camera's view, a PTZ camera's presets, or else a grid over all that it can reach."""
    if not camera.is_ptz:
        return np.array([frame.fixed_view(camera)], dtype=np.float64)
    if camera.presets:
        return np.array(list(camera.presets.values()), dtype=np.float64)
    limits = camera.pan_limits_deg and (camera.pan_limits_deg[0], frame.pan_travel_deg(camera))
    return _view_grid(camera.fov_deg, camera.min_fov_deg, camera.height_m, camera.range_m, limits).copy()


@lru_cache(maxsize=64)
def _view_grid(
    widest_deg: float,
    narrowest_deg: float,
    height_m: float,
    range_m: float,
    limits: tuple[float, float] | None,
) -> Floats:
    grids = []
    zooms = math.ceil(math.log(widest_deg / narrowest_deg, _ZOOM_STEP) - 1e-9)
    for fov_deg in np.maximum(widest_deg / _ZOOM_STEP ** np.arange(zooms + 1), narrowest_deg):
        first_deg, travel_deg = limits or (0, 360)
        steps = math.ceil(travel_deg / max(fov_deg / _PANS_PER_FIELD, _FINEST_PAN_DEG))
        pans_deg = first_deg + np.linspace(0, travel_deg, steps + bool(limits), endpoint=bool(limits))
        tops_deg = -np.degrees(np.arctan2(height_m, range_m * np.array(_TOP_EDGE_SHARES_OF_RANGE)))
        tilts_deg = np.maximum(np.ceil((tops_deg - frame.half_height_deg(fov_deg)) * 100) / 100, -90)
        grid = np.meshgrid(pans_deg.round(3) % 360, tilts_deg, [round(fov_deg, 3)])
        grids.append(np.stack(grid, axis=-1).reshape(-1, 3))
    return np.vstack(grids)


def view_options(
    sight: Sight, position: int, quality: PictureQuality, road_points: RoadPoints, nearby: Ints
) -> ViewOptions:
    """Score a camera's views on the `nearby` points, and drop each that another matches at every point."""
    camera = sight.cameras[position]
    points = nearby[sight.has_line_to(position, road_points.positions_m[nearby])]
    offsets_m = road_points.positions_m[points] - sight.origins_m[position]
    views = reachable_views(camera)
    is_barred = sight.shows_private(position, views)
    if camera.is_ptz:
        views = views[~is_barred]

    view, point = frame.points_in_frames(views, offsets_m, float(camera.height_m))
    qualities = quality.score(
        Sightings(
            offsets_m.take(point, axis=0),
            road_points.directions[points].take(point, axis=0),
            camera.height_m,
            camera.width_px,
            views[:, 2].take(view),
            lambda: frame.off_axis_deg(views[view], offsets_m[point], camera.height_m),
        )
    )
    is_useful = qualities > _WORTHLESS
    view, point, qualities = view[is_useful], point[is_useful], qualities[is_useful]
    entry_start = np.searchsorted(view, np.arange(len(views) + 1))
    totals = np.bincount(view, qualities, len(views))
    if not camera.is_ptz:
        is_kept = np.ones(1, dtype=bool)
    elif camera.presets:
        # Presets are few, and a lesser one may lie nearer the rest of a tour.
        is_kept = totals > 0
    else:
        best_first = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        is_kept = _unbeaten(best_first, entry_start, point, qualities, len(points))
    kept_start = np.concatenate([[0], np.cumsum(np.diff(entry_start)[is_kept])])
    is_entry_kept = is_kept[view]
    return ViewOptions(
        views[is_kept],
        points,
        kept_start,
        point[is_entry_kept],
        qualities[is_entry_kept],
        int(is_barred.sum()),
    )


@kernel
def _unbeaten(best_first: Ints, entry_start: Ints, point: Ints, quality: Floats, point_count: int) -> Bools:
    is_kept = np.zeros(len(entry_start) - 1, dtype=np.bool_)
    shown = np.zeros(point_count)
    waiting = best_first.copy()
    count = len(waiting)
    while count:
        view = waiting[0]
        is_kept[view] = True
        for entry in range(entry_start[view], entry_start[view + 1]):
            shown[point[entry]] = quality[entry]
        others, count = count, 0
        for rank in range(1, others):
            other = waiting[rank]
            for entry in range(entry_start[other], entry_start[other + 1]):
                if quality[entry] > shown[point[entry]]:
                    waiting[count] = other
                    count += 1
                    break
        for entry in range(entry_start[view], entry_start[view + 1]):
            shown[point[entry]] = 0
    return is_kept
