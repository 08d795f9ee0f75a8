"""The geometry of one view: what falls in its 16:9 frame, and how long it takes to move to another."""

import math

import numpy as np

from brb.arrays import Bools, Floats, Ints
from brb.compiled import inlined, kernel
from scheduler.site.model import Camera, View

HEIGHT_PER_WIDTH = 9 / 16
SETTLE_S = 1.0
_EDGE_M = 1e-9  # a point exactly on the frame's edge is in the frame


def half_height_deg(fov_deg: float) -> float:
    """Half the vertical field of a view whose horizontal field is `fov_deg`."""
    return math.degrees(math.atan(math.tan(math.radians(fov_deg / 2)) * HEIGHT_PER_WIDTH))


def fixed_view(camera: Camera) -> View | None:
    """A fixed camera's one view, unless its heading is unknown."""
    if camera.heading_deg is None:
        return None
    tilt_deg = -half_height_deg(camera.fov_deg) if camera.tilt_deg is None else camera.tilt_deg
    return View(camera.heading_deg, tilt_deg, camera.fov_deg)


def pan_travel_deg(camera: Camera) -> float:
    """How far the camera can pan, clockwise from its first limit."""
    if camera.pan_limits_deg is None:
        return 360.0
    return (camera.pan_limits_deg[1] - camera.pan_limits_deg[0]) % 360


def pan_position_deg(camera: Camera, pan_deg: Floats) -> Floats:
    """Pans counted from the camera's first limit. It can reach those from 0 to `pan_travel_deg`."""
    if camera.pan_limits_deg is None:
        return pan_deg % 360
    # Cutting the circle in the middle of the dead zone keeps a pan on either limit in reach.
    margin_deg = (360 - pan_travel_deg(camera)) / 2
    return (pan_deg - camera.pan_limits_deg[0] + margin_deg) % 360 - margin_deg


@inlined
def move_s(pan_change_deg: float, tilt_change_deg: float, slew_dps: float, pans_freely: bool) -> float:
    """The time of a move between two pan positions. A camera with limits cannot take the short way."""
    pan_deg = abs(pan_change_deg)
    if pans_freely:
        pan_deg = min(pan_deg, 360 - pan_deg)
    return SETTLE_S + max(pan_deg, abs(tilt_change_deg)) / slew_dps


@inlined
def _frame_planes(view: Floats) -> tuple[tuple[float, float, float], ...]:
    """The inward normals (east, north, up) of the four planes that bound a view."""
    pan, tilt = math.radians(view[0]), math.radians(view[1])
    wide = math.tan(math.radians(view[2] / 2))
    high = wide * HEIGHT_PER_WIDTH
    east, north, level, rise = math.sin(pan), math.cos(pan), math.cos(tilt), math.sin(tilt)
    top, bottom = high * level + rise, high * level - rise
    return (
        (wide * level * east - north, wide * level * north + east, wide * rise),
        (wide * level * east + north, wide * level * north - east, wide * rise),
        (top * east, top * north, high * rise - level),
        (bottom * east, bottom * north, high * rise + level),
    )


@inlined
def in_frame(view: Floats, east_m: float, north_m: float, height_m: float) -> bool:
    """Whether a point on the ground, given as an offset from the camera, falls in a view's frame."""
    inside = True
    for east, north, up in _frame_planes(view):
        inside &= east * east_m + north * north_m >= up * height_m - _EDGE_M
    return inside


@kernel
def in_frames(views: Floats, offsets_m: Floats, heights_m: Floats) -> Bools:
    """`in_frame`, row by row."""
    inside = np.empty(len(views), dtype=np.bool_)
    for row in range(len(views)):
        inside[row] = in_frame(views[row], offsets_m[row, 0], offsets_m[row, 1], heights_m[row])
    return inside


@kernel
def points_in_frames(views: Floats, offsets_m: Floats, height_m: float) -> tuple[Ints, Ints]:
    """The (view, point) pairs, by view, in which a point on the ground falls in the frame.

    `views` has rows of (pan, tilt, field), and `offsets_m` rows of (east, north) from the camera.
    """
    inside = np.empty((len(views), len(offsets_m)), dtype=np.bool_)
    east_m, north_m = offsets_m[:, 0].copy(), offsets_m[:, 1].copy()
    count = 0
    for view in range(len(views)):
        row = inside[view]
        row[:] = True
        for east, north, up in _frame_planes(views[view]):
            for point in range(len(row)):
                row[point] &= east * east_m[point] + north * north_m[point] >= up * height_m - _EDGE_M
        for point in range(len(row)):
            count += row[point]
    pair_view, pair_point = np.empty(count + 1, dtype=np.int64), np.empty(count + 1, dtype=np.int64)
    count = 0
    for view in range(len(views)):
        for point in range(len(offsets_m)):
            if inside[view, point]:
                pair_view[count], pair_point[count] = view, point
                count += 1
    return pair_view[:count], pair_point[:count]


@kernel
def shows_columns(views: Floats, offsets_m: Floats, height_m: float) -> Bools:
    """Whether each view shows any of the points, or anything straight above one."""
    shows = np.zeros(len(views), dtype=np.bool_)
    for view in range(len(views)):
        planes = _frame_planes(views[view])
        for point in range(len(offsets_m)):
            lowest_m, highest_m = -height_m, np.inf
            for east, north, up in planes:
                slack_m = east * offsets_m[point, 0] + north * offsets_m[point, 1] + _EDGE_M
                if up > 0:
                    lowest_m = max(lowest_m, -slack_m / up)
                elif up < 0:
                    highest_m = min(highest_m, -slack_m / up)
                elif slack_m < 0:
                    highest_m = -np.inf
            if lowest_m <= highest_m:
                shows[view] = True
                break
    return shows


def off_axis_deg(views: Floats, offsets_m: Floats, height_m: Floats | float) -> Floats:
    """The angle between the middle of each view and the line to its point."""
    pan, tilt = np.radians(views[:, 0]), np.radians(views[:, 1])
    east_m, north_m = offsets_m.T
    ahead_m = (east_m * np.sin(pan) + north_m * np.cos(pan)) * np.cos(tilt) - height_m * np.sin(tilt)
    slant_m = np.maximum(np.sqrt(east_m**2 + north_m**2 + height_m**2), _EDGE_M)
    return np.asarray(np.degrees(np.arccos(np.clip(ahead_m / slant_m, -1, 1))))


@kernel
def ground_reach_m(view: Floats, height_m: float, bearings_deg: Floats) -> tuple[Floats, Floats]:
    """Along each bearing, where the frame's picture of the ground starts and ends. It may end first."""
    nearest_m, farthest_m = np.zeros(len(bearings_deg)), np.full(len(bearings_deg), np.inf)
    planes = _frame_planes(view)
    for ray in range(len(bearings_deg)):
        bearing = math.radians(bearings_deg[ray])
        for east, north, up in planes:
            gain = east * math.sin(bearing) + north * math.cos(bearing)
            if gain >= 0:
                nearest_m[ray] = max(nearest_m[ray], up * height_m / max(gain, 1e-300))
            else:
                farthest_m[ray] = min(farthest_m[ray], up * height_m / gain)
    return nearest_m, farthest_m
