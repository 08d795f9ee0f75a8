"""The pictures that each camera can expect of each target in its range, now and over the next seconds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brb.arrays import Bools, Floats, Ints
from brb.compiled import kernel
from scheduler.cameras.aiming import Aimer, Aims
from scheduler.cameras.tracking.hiding import HidingPlaces
from scheduler.cameras.tracking.targets import NO_TARGET, Motion
from scheduler.site.settings import TrackingSettings

# In multiples of `look_ahead_s`: when the picture is scored, and the stretch of time that each stands for.
_SAMPLES = np.array([0, 0.375, 0.875, 1.75])
_STRETCH_STARTS = np.concatenate([[0], (_SAMPLES[:-1] + _SAMPLES[1:]) / 2])
_WEIGHT_FROM = np.append(np.exp(-_STRETCH_STARTS), 0)
_SHORTLIST = 8


class Posture(NamedTuple):
    """What each camera is doing."""

    views: Floats
    stored: Ints
    target: Ints


@dataclass(frozen=True, eq=False)
class Prospects:
    """The pairs, by camera, in which the camera sees the target or is about to."""

    camera: Ints
    target: Ints
    views: Floats
    """Aimed at the target, or at where it will come into sight."""
    stored: Ints
    moves_s: Floats
    """From where the camera points to that view."""
    qualities: Floats
    """Samples × pairs. The first sample is now."""
    look_ahead_s: float

    def worth(self, blind_s: Floats) -> Floats:
        """The mean of the coming qualities, the later weighing less, with none for the first `blind_s`."""
        return _worth(self.qualities, np.exp(-blind_s / self.look_ahead_s), _WEIGHT_FROM)


def find_prospects(
    aimer: Aimer,
    hiding: HidingPlaces,
    motion: Motion,
    cameras: Ints,
    posture: Posture,
    settings: TrackingSettings,
) -> Prospects:
    """Score `cameras` on the targets, each carried on at its velocity."""
    paths_m = motion.positions_m + motion.velocities_mps * (_SAMPLES * settings.look_ahead_s)[:, None, None]
    wanted = np.flatnonzero(motion.priorities > 0)
    camera, target = _pairs_in_range(
        cameras,
        aimer.sight.origins_m,
        aimer.mounts.range_m,
        wanted[np.argsort(paths_m[0, wanted, 0], kind="stable")],
        paths_m[0],
        paths_m[1],
    )
    near = np.flatnonzero(np.bincount(target))
    points_m = paths_m[:, near].reshape(-1, 2)
    is_hidden = hiding.hide(points_m)
    paths_m[:, near] = np.where(is_hidden[:, None], np.nan, points_m).reshape(len(_SAMPLES), -1, 2)

    def aim(sample: int, camera: Ints, target: Ints) -> Aims:
        points_m, directions = (rows.take(target, axis=0) for rows in (paths_m[sample], motion.directions))
        return aimer.aim(camera, points_m, directions, settings.frame_m, posture.stored)

    views, stored, now, _ = aim(0, camera, target)
    is_moving = np.hypot(*motion.velocities_mps.T) > 0
    awaited = np.flatnonzero((now == 0) & is_moving[target])
    first = now.copy()
    views[awaited], stored[awaited], first[awaited], _ = aim(1, camera[awaited], target[awaited])

    moves_s = aimer.moves_s(camera, posture.views.take(camera, axis=0), views)
    promise = first * motion.priorities[target] / (1 + moves_s / settings.look_ahead_s)
    kept = np.flatnonzero(_shortlisted(camera, target, promise, posture.target, len(motion.ids)))
    camera, target = camera[kept], target[kept]
    qualities = np.tile(now[kept], (len(_SAMPLES), 1))
    moving = np.flatnonzero(is_moving[target])
    for sample in range(1, len(_SAMPLES)):
        qualities[sample, moving] = aim(sample, camera[moving], target[moving]).quality
    return Prospects(
        camera, target, views[kept], stored[kept], moves_s[kept], qualities, settings.look_ahead_s
    )


@kernel
def _shortlisted(camera: Ints, target: Ints, promise: Floats, held: Ints, target_count: int) -> Bools:
    """Each camera's own target, and its most promising few among those followed and those not.

    Keeping two lists stops a crowd of cameras from all wanting the same few targets and no others.
    """
    is_followed = np.zeros(target_count, dtype=np.int64)
    is_followed[held[held != NO_TARGET]] = 1
    is_kept = np.zeros(len(camera), dtype=np.bool_)
    best = np.full((len(held), 2, _SHORTLIST), -1)
    for pair in np.flatnonzero(promise):
        is_kept[pair] = target[pair] == held[camera[pair]]
        ranking, place = best[camera[pair], is_followed[target[pair]]], _SHORTLIST
        while place and (ranking[place - 1] < 0 or promise[ranking[place - 1]] < promise[pair]):
            place -= 1
            if place + 1 < _SHORTLIST:
                ranking[place + 1] = ranking[place]
            ranking[place] = pair
    for pair in best.ravel():
        if pair >= 0:
            is_kept[pair] = True
    return is_kept


@kernel
def _pairs_in_range(
    cameras: Ints, origins_m: Floats, ranges_m: Floats, west_first: Ints, now_m: Floats, soon_m: Floats
) -> tuple[Ints, Ints]:
    """Each camera tries only the targets in its own north-south strip."""
    now_m, soon_m = now_m[west_first], soon_m[west_first]
    east_m = now_m[:, 0].copy()
    margin_m = np.abs(soon_m[:, 0] - east_m).max() if len(east_m) else 0.0
    pairs = np.empty((2, 0), dtype=np.int64)
    for _ in range(2):  # count them, and then note them
        count = 0
        for camera in cameras:
            x_m, y_m, range_m = origins_m[camera, 0], origins_m[camera, 1], ranges_m[camera]
            first = np.searchsorted(east_m, x_m - range_m - margin_m)
            for row in range(first, np.searchsorted(east_m, x_m + range_m + margin_m, "right")):
                now = (now_m[row, 0] - x_m) ** 2 + (now_m[row, 1] - y_m) ** 2
                soon = (soon_m[row, 0] - x_m) ** 2 + (soon_m[row, 1] - y_m) ** 2
                if min(now, soon) <= range_m**2:
                    if pairs.shape[1]:
                        pairs[0, count], pairs[1, count] = camera, west_first[row]
                    count += 1
        if not pairs.shape[1]:
            pairs = np.empty((2, count), dtype=np.int64)
    return pairs[0], pairs[1]


@kernel
def _worth(qualities: Floats, weight_left: Floats, weight_from: Floats) -> Floats:
    worth = np.zeros(len(weight_left))
    for sample in range(len(qualities)):
        for pair in range(len(worth)):
            now, then = qualities[0, pair], qualities[sample, pair]
            # Targets stop and turn, so only half of a foreseen change counts. A loss of sight counts fully.
            expected = (now + then) / 2 if now > 0 and then > 0 else then
            worth[pair] += expected * max(
                min(weight_from[sample], weight_left[pair]) - weight_from[sample + 1], 0
            )
    return worth
