"""The best view that a camera can take of a point, for many pairs of a camera and a point at once."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from brb.arrays import Bools, Floats, Ints
from brb.compiled import inlined, kernel
from scheduler.cameras import frame
from scheduler.cameras.quality import PictureQuality, Sightings
from scheduler.cameras.sight import Sight
from scheduler.cameras.views import reachable_views
from scheduler.cameras.walls import Walls, first_wall
from scheduler.site.lines import numbered
from scheduler.site.model import Site

FREE_AIM = -1
"""In place of a row of `Aimer.stored_views`: the camera aims where it likes."""

_WORTHLESS = 1e-9
_PRESET_LOYALTY = 0.15  # the quality that another preset must add to be worth the move
# To keep clear of a privacy zone, slide the frame until the point is near an edge, and then zoom in.
_DODGES = [
    (zoom, right, up)
    for zoom in (1.0, 0.5, 0.0)
    for right, up in ((0, 0), (0, -0.7), (0.7, 0), (-0.7, 0), (0.7, -0.7), (-0.7, -0.7))
][1:]


class Hindrance(IntEnum):
    """Why a camera gives no picture of a point."""

    NONE = 0
    OUT_OF_RANGE = 1
    BLOCKED = 2
    OUT_OF_FRAME = 3
    SHOWS_PRIVATE = 4
    WORTHLESS = 5


class Mounts(NamedTuple):
    """The usable cameras' numbers, as columns."""

    height_m: Floats
    range_m: Floats
    width_px: Floats
    slew_dps: Floats
    narrowest_deg: Floats
    widest_deg: Floats
    mid_pan_deg: Floats
    half_travel_deg: Floats
    """The camera pans this far to either side of `mid_pan_deg`. 180 is all the way round."""


class Aims(NamedTuple):
    """One entry for each pair. Where there is a hindrance, the quality is 0 and the view means nothing."""

    views: Floats
    stored: Ints
    quality: Floats
    hindrance: Ints


class Aimer:
    """Aims a site's usable cameras. A `camera` is a position in `sight.cameras`."""

    def __init__(self, site: Site, quality: PictureQuality | None = None, sight: Sight | None = None) -> None:
        self.quality = quality or PictureQuality(site)
        self.sight = sight or Sight(site)
        cameras = self.sight.cameras
        half_travel_deg = np.array([frame.pan_travel_deg(one) / 2 for one in cameras])
        columns = [
            np.array([getattr(one, name) for one in cameras], dtype=np.float64)
            for name in ("height_m", "range_m", "width_px", "slew_dps", "min_fov_deg", "fov_deg")
        ]
        mid_pan_deg = np.array([(one.pan_limits_deg or (0.0,))[0] for one in cameras]) + half_travel_deg
        self.mounts = Mounts._make([*columns, mid_pan_deg, half_travel_deg])
        stored = [
            reachable_views(one) if one.presets or not one.is_ptz else np.empty((0, 3)) for one in cameras
        ]
        self.stored_views = np.vstack([np.empty((0, 3)), *stored])
        """The fixed cameras' views and all presets."""
        self._stored_count = np.array([len(own) for own in stored], dtype=np.int64)
        self._stored_start = np.cumsum(self._stored_count) - self._stored_count
        self._preset_names = [name for one in cameras for name in (one.presets if one.is_ptz else [""])]
        self._is_stored_private = np.zeros(len(self.stored_views), dtype=bool)
        self._sees_private = np.zeros(len(cameras), dtype=bool)
        self._is_surveyed = np.full(len(cameras), not site.privacy_zones)

    def preset_name(self, stored: int) -> str:
        return "" if stored == FREE_AIM else self._preset_names[stored]

    def stored_row(self, camera: int, preset: str) -> int:
        return self._preset_names.index(preset, self._stored_start[camera]) if preset else FREE_AIM

    def aim(
        self, camera: Ints, points_m: Floats, directions: Floats, frame_m: float, held: Ints | None = None
    ) -> Aims:
        """Frame `frame_m` of ground around each point, or take the best stored view that shows it.

        Pairs come sorted by camera. `held` is each camera's present stored view, which wins a near tie.
        """
        self._survey(camera)
        offsets_m = points_m - self.sight.origins_m.take(camera, axis=0)
        hindrance = _lines_of_sight(self.sight.walls, self.mounts.range_m, camera, offsets_m)
        aims = Aims(
            np.zeros((len(camera), 3)), np.full(len(camera), FREE_AIM), np.zeros(len(camera)), hindrance
        )
        in_sight, is_free = hindrance == Hindrance.NONE, self._stored_count[camera] == 0
        if len(pairs := np.flatnonzero(in_sight & is_free)):
            self._aim_freely(aims, pairs, camera[pairs], offsets_m.take(pairs, axis=0), frame_m)
        if len(pairs := np.flatnonzero(in_sight & ~is_free)):
            self._choose_stored(aims, pairs, camera[pairs], offsets_m[pairs], directions[pairs], held)
        pairs = np.flatnonzero(hindrance == Hindrance.NONE)
        views, offsets_m, directions = (
            rows.take(pairs, axis=0) for rows in (aims.views, offsets_m, directions)
        )
        aims.quality[pairs] = self.quality.score(self.sightings(camera[pairs], views, offsets_m, directions))
        worthless = pairs[aims.quality[pairs] <= _WORTHLESS]
        hindrance[worthless], aims.quality[worthless] = Hindrance.WORTHLESS, 0
        return aims

    def sightings(self, camera: Ints, views: Floats, offsets_m: Floats, directions: Floats) -> Sightings:
        height_m, width_px = self.mounts.height_m[camera], self.mounts.width_px[camera]
        return Sightings(
            offsets_m,
            directions,
            height_m,
            width_px,
            views[:, 2],
            lambda: frame.off_axis_deg(views, offsets_m, height_m),
        )

    def moves_s(self, camera: Ints, from_views: Floats, to_views: Floats) -> Floats:
        return _moves_s(self.mounts, camera, from_views, to_views)

    def _survey(self, camera: Ints) -> None:
        """Find out, once for each camera that is asked about, what it could show of the privacy zones."""
        for position in np.unique(camera[~self._is_surveyed[camera]]).tolist():
            own = slice(
                self._stored_start[position], self._stored_start[position] + self._stored_count[position]
            )
            self._is_stored_private[own] = self.sight.shows_private(position, self.stored_views[own])
            self._sees_private[position] = self.sight.can_show_private(position)
            self._is_surveyed[position] = True

    def _aim_freely(self, aims: Aims, pairs: Ints, camera: Ints, offsets_m: Floats, frame_m: float) -> None:
        views, in_frame = _framings(self.mounts, camera, offsets_m, frame_m, 0.0, 0.0)
        aims.hindrance[pairs[~in_frame]] = Hindrance.OUT_OF_FRAME
        barred = np.flatnonzero(in_frame & self._sees_private[camera])
        barred = barred[self._shows_private(camera[barred], views[barred])]
        for zoom, right, up in _DODGES:
            if not len(barred):
                break
            tried, is_good = _framings(
                self.mounts, camera[barred], offsets_m[barred], frame_m * zoom, float(right), float(up)
            )
            is_good &= ~self._shows_private(camera[barred], tried)
            views[barred[is_good]] = tried[is_good]
            barred = barred[~is_good]
        aims.hindrance[pairs[barred]] = Hindrance.SHOWS_PRIVATE
        aims.views[pairs] = views

    def _shows_private(self, camera: Ints, views: Floats) -> Bools:
        shows = np.zeros(len(camera), dtype=bool)
        starts = np.flatnonzero(np.diff(camera, prepend=-1)).tolist()
        for start, end in zip(starts, [*starts[1:], len(camera)], strict=False):
            shows[start:end] = self.sight.shows_private(int(camera[start]), views[start:end])
        return shows

    def _choose_stored(
        self, aims: Aims, pairs: Ints, camera: Ints, offsets_m: Floats, directions: Floats, held: Ints | None
    ) -> None:
        owner, place = numbered(self._stored_count[camera])
        stored = self._stored_start[camera[owner]] + place
        in_frame = frame.in_frames(
            self.stored_views[stored], offsets_m[owner], self.mounts.height_m[camera[owner]]
        )
        aims.hindrance[pairs] = Hindrance.OUT_OF_FRAME
        aims.hindrance[pairs[owner[in_frame]]] = Hindrance.SHOWS_PRIVATE
        is_allowed = in_frame & ~self._is_stored_private[stored]
        owner, stored = owner[is_allowed], stored[is_allowed]
        views = self.stored_views[stored]
        merit = self.quality.score(self.sightings(camera[owner], views, offsets_m[owner], directions[owner]))
        if held is not None:
            merit += _PRESET_LOYALTY * ((stored == held[camera[owner]]) & (merit > _WORTHLESS))
        best_first = np.lexsort((-merit, owner))
        best = best_first[np.diff(owner[best_first], prepend=-1) > 0]
        shown = pairs[owner[best]]
        aims.views[shown], aims.stored[shown], aims.hindrance[shown] = (
            views[best],
            stored[best],
            Hindrance.NONE,
        )


@kernel
def _lines_of_sight(walls: Walls, range_m: Floats, camera: Ints, offsets_m: Floats) -> Ints:
    hindrance = np.zeros(len(camera), dtype=np.int64)
    for pair in range(len(camera)):
        east_m, north_m = offsets_m[pair, 0], offsets_m[pair, 1]
        if not east_m**2 + north_m**2 <= range_m[camera[pair]] ** 2:
            hindrance[pair] = Hindrance.OUT_OF_RANGE.value
        elif len(walls.edges_m) and first_wall(walls, camera[pair], east_m, north_m) < 1:
            hindrance[pair] = Hindrance.BLOCKED.value
    return hindrance


@inlined
def _turn_deg(pan_deg: float, from_deg: float) -> float:
    turn_deg = pan_deg - from_deg
    return turn_deg - 360 * math.floor(turn_deg / 360 + 0.5)


@kernel
def _framings(
    mounts: Mounts, camera: Ints, offsets_m: Floats, frame_m: float, right: float, up: float
) -> tuple[Floats, Bools]:
    """Views of the points, slid by shares of the half frame, and whether each still shows its point.

    A camera at its pan limit zooms out to take the point in.
    """
    views, in_frame = np.empty((len(camera), 3)), np.ones(len(camera), dtype=np.bool_)
    for pair in range(len(camera)):
        own, east_m, north_m = camera[pair], offsets_m[pair, 0], offsets_m[pair, 1]
        height_m, mid_deg, travel_deg = (
            mounts.height_m[own],
            mounts.mid_pan_deg[own],
            mounts.half_travel_deg[own],
        )
        turn_deg = _turn_deg(math.degrees(math.atan2(east_m, north_m)), mid_deg)
        ahead_m, aside_m = math.sqrt(east_m**2 + north_m**2), 0.0
        if abs(turn_deg) > travel_deg:
            beyond = math.radians(abs(turn_deg) - travel_deg)
            ahead_m, aside_m = max(ahead_m * math.cos(beyond), 0.0), ahead_m * math.sin(beyond)
            turn_deg = math.copysign(travel_deg, turn_deg)
        slant_m = max(math.sqrt(ahead_m**2 + height_m**2), 1e-6)
        fov_deg = 2 * math.degrees(math.atan((aside_m + frame_m / 2) / slant_m))
        fov_deg = min(max(fov_deg, mounts.narrowest_deg[own]), mounts.widest_deg[own])
        tilt_deg = max(
            up * fov_deg / 2 * frame.HEIGHT_PER_WIDTH - math.degrees(math.atan2(height_m, ahead_m)), -90
        )
        turn_deg += right * fov_deg / 2
        if travel_deg < 180:
            turn_deg = min(max(turn_deg, -travel_deg), travel_deg)
        views[pair, 0], views[pair, 1], views[pair, 2] = (
            _turn_deg(mid_deg + turn_deg, 180) + 180,
            tilt_deg,
            fov_deg,
        )
        if aside_m or right or up:
            in_frame[pair] = frame.in_frame(views[pair], east_m, north_m, height_m)
    return views, in_frame


@kernel
def _moves_s(mounts: Mounts, camera: Ints, from_views: Floats, to_views: Floats) -> Floats:
    moves_s = np.empty(len(camera))
    for pair in range(len(camera)):
        own, mid_deg = camera[pair], mounts.mid_pan_deg[camera[pair]]
        moves_s[pair] = frame.move_s(
            _turn_deg(to_views[pair, 0], mid_deg) - _turn_deg(from_views[pair, 0], mid_deg),
            to_views[pair, 1] - from_views[pair, 1],
            mounts.slew_dps[own],
            mounts.half_travel_deg[own] == 180,
        )
    return moves_s
