"""Decides, tick by tick, which camera follows which target."""

import math
from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from brb.arrays import Bools, Floats, Ints
from scheduler.cameras.aiming import FREE_AIM, Aimer
from scheduler.cameras.frame import SETTLE_S
from scheduler.cameras.ground import Ground
from scheduler.cameras.planner import Stop, Tour
from scheduler.cameras.quality import PictureQuality
from scheduler.cameras.sight import Sight
from scheduler.cameras.tracking.hiding import HidingPlaces
from scheduler.cameras.tracking.matching import NO_PAIR, best_pairs
from scheduler.cameras.tracking.prospects import Posture, Prospects, find_prospects
from scheduler.cameras.tracking.targets import NO_TARGET, Motion, Targets
from scheduler.site.model import Site, View

_RELUCTANCE_S = 0.5  # added to the price of every switch, since the gain is only a forecast


class Assignment(NamedTuple):
    camera: str
    target: str
    view: View
    preset: str
    quality: float
    """The picture of the target now: 0 while the camera moves, or waits for it to come into sight."""
    moving: bool
    since_s: float
    reason: str
    ready_s: float
    """When the camera's latest move ends."""


class Change(NamedTuple):
    """A camera's switch. None stands for no target."""

    camera: str
    target: str | None
    previous: str | None
    reason: str


@dataclass(frozen=True)
class Tick:
    assignments: tuple[Assignment, ...]
    changes: tuple[Change, ...]
    touring: dict[str, Stop]
    """Where each free camera that has a tour should point."""


class Tracker:
    """Follows targets with a site's cameras. Set `quality` between ticks to change the rules."""

    def __init__(self, site: Site, quality: PictureQuality | None = None, sight: Sight | None = None) -> None:
        self.settings = site.settings.tracking
        self._aimer = Aimer(site, quality, sight)
        ground = Ground(site.roads)
        self._motion, self._hiding = Motion(ground), HidingPlaces(site, self._aimer.sight, ground)
        cameras = self._aimer.sight.cameras
        self._ids = [camera.id for camera in cameras]
        self._is_ptz = np.array([camera.is_ptz for camera in cameras], dtype=bool)
        self._tours: dict[int, tuple[Tour, list[float]]] = {}
        self._time_s = -math.inf
        self._views = np.array([(one.heading_deg or 0.0, 0.0, one.fov_deg) for one in cameras]).reshape(-1, 3)
        self._stored = np.full(len(cameras), FREE_AIM)
        self._target = np.full(len(cameras), NO_TARGET)
        self._since_s, self._ready_s, self._locked_until_s = np.full((3, len(cameras)), -math.inf)

    @property
    def quality(self) -> PictureQuality:
        return self._aimer.quality

    @quality.setter
    def quality(self, quality: PictureQuality) -> None:
        self._aimer.quality = quality

    def set_tours(self, tours: Iterable[Tour]) -> None:
        """Say what the cameras do when they have no target."""
        position_by_id = self._aimer.sight.position_by_id
        self._tours = {
            position_by_id[tour.camera.id]: (
                tour,
                list(accumulate(tour.dwell_s + stop.move_s for stop in tour.stops)),
            )
            for tour in tours
            if tour.stops and tour.camera.id in position_by_id
        }

    def moved(self, camera_id: str, view: View) -> None:
        """Note where someone else has left a camera, so that its next move is timed from there."""
        if (camera := self._aimer.sight.position_by_id.get(camera_id)) is not None:
            self._views[camera], self._stored[camera] = view, FREE_AIM

    def tick(self, time_s: float, targets: Targets, unavailable: Iterable[str] = ()) -> Tick:
        """Assign the cameras, other than those whose ids are `unavailable`, to the targets present."""
        if not (math.isfinite(time_s) and time_s >= self._time_s):
            raise ValueError(f"A tick at {time_s} s cannot follow the one at {self._time_s} s.")
        position_by_id = self._aimer.sight.position_by_id
        is_available = np.ones(len(self._ids), dtype=bool)
        is_available[[position_by_id[name] for name in unavailable if name in position_by_id]] = False
        before = _Before(self._motion.ids, self._target, self._motion.update(time_s, targets)[self._target])
        self._target = before.target
        posture = Posture(self._views, self._stored, self._target)
        prospects = find_prospects(
            self._aimer, self._hiding, self._motion, np.flatnonzero(is_available), posture, self.settings
        )
        is_held = prospects.target == before.target[prospects.camera]
        held = np.full(len(self._ids), NO_PAIR)
        held[prospects.camera[is_held]] = np.flatnonzero(is_held)

        blind_s = self._blind_s(time_s, prospects, is_held)
        chosen = self._choose(time_s, prospects, held, blind_s + _RELUCTANCE_S * ~is_held)
        is_handing_over = self._handing_over(
            prospects, held, chosen, (blind_s == 0) & (prospects.qualities[0] > 0)
        )
        chosen = np.where(is_handing_over, held, chosen)
        self._carry_out(time_s, prospects, chosen, blind_s)
        return Tick(
            self._assignments(prospects, chosen, is_handing_over),
            self._changes(before, prospects, held, is_available),
            self._tour(np.flatnonzero(is_available & (chosen == NO_PAIR))),
        )

    def _blind_s(self, time_s: float, prospects: Prospects, is_held: Bools) -> Floats:
        """For each pair, how long the camera would move before it gave a picture."""
        camera, moves_s = prospects.camera, prospects.moves_s
        # Following is no move, unless the target outruns the motor or crosses its dead zone.
        lag_s = moves_s - SETTLE_S - max(time_s - self._time_s, SETTLE_S)
        is_aimed = np.where(prospects.stored == FREE_AIM, is_held, prospects.stored == self._stored[camera])
        left_s = np.maximum(np.maximum(self._ready_s[camera] - time_s, lag_s), 0)
        return np.where(self._is_ptz[camera], np.where(is_aimed, left_s, moves_s), 0)

    def _choose(self, time_s: float, prospects: Prospects, held: Ints, blind_s: Floats) -> Ints:
        """Each camera's pair: its own during the dwell, and otherwise the one that is best for all."""
        is_locked = (held != NO_PAIR) & (time_s < self._locked_until_s)
        is_taken = np.zeros(len(self._motion.ids), dtype=bool)
        is_taken[self._target[is_locked]] = True
        value = prospects.worth(blind_s) * self._motion.priorities[prospects.target]
        value[is_locked[prospects.camera] | is_taken[prospects.target]] = 0
        return np.where(is_locked, held, best_pairs(prospects.camera, prospects.target, value, len(held)))

    def _handing_over(self, prospects: Prospects, held: Ints, chosen: Ints, shows: Bools) -> Bools:
        """The cameras that stay on a target until its next camera has it, having nothing as urgent to do."""
        priorities, taken = self._motion.priorities, chosen[chosen != NO_PAIR]
        is_awaiting = np.zeros(len(priorities), dtype=bool)
        is_awaiting[prospects.target[taken]] = ~shows[taken]
        next_priority = np.zeros(len(held))
        next_priority[prospects.camera[taken]] = priorities[prospects.target[taken]]
        leaving = np.flatnonzero((held != NO_PAIR) & (held != chosen))
        target = self._target[leaving]
        stays = np.zeros(len(held), dtype=bool)
        stays[leaving] = (
            is_awaiting[target] & shows[held[leaving]] & (priorities[target] > next_priority[leaving])
        )
        return stays

    def _carry_out(self, time_s: float, prospects: Prospects, chosen: Ints, blind_s: Floats) -> None:
        busy = np.flatnonzero(chosen != NO_PAIR)
        pairs = chosen[busy]
        target = np.full(len(chosen), NO_TARGET)
        target[busy] = prospects.target[pairs]
        self._views[busy], self._stored[busy] = prospects.views[pairs], prospects.stored[pairs]
        self._ready_s[busy] = time_s + blind_s[pairs]
        switched = busy[target[busy] != self._target[busy]]
        self._since_s[switched] = time_s
        self._locked_until_s[switched] = self._ready_s[switched] + self.settings.min_dwell_s
        self._target, self._time_s = target, time_s

    def _assignments(
        self, prospects: Prospects, chosen: Ints, is_handing_over: Bools
    ) -> tuple[Assignment, ...]:
        busy = np.flatnonzero(chosen != NO_PAIR)
        is_moving, quality = self._ready_s[busy] > self._time_s, prospects.qualities[0, chosen[busy]]
        reasons = np.select(
            [is_moving, quality == 0, is_handing_over[busy]],
            ["moving to it", "waiting where it will come into sight", "staying until the next camera has it"],
            "following",
        )
        return tuple(
            map(
                Assignment,
                [self._ids[camera] for camera in busy.tolist()],
                [self._motion.ids[target] for target in self._target[busy].tolist()],
                map(View._make, self._views[busy].tolist()),
                map(self._aimer.preset_name, self._stored[busy].tolist()),
                (quality * ~is_moving).tolist(),
                is_moving.tolist(),
                self._since_s[busy].tolist(),
                reasons.tolist(),
                self._ready_s[busy].tolist(),
            )
        )

    def _changes(
        self, before: "_Before", prospects: Prospects, held: Ints, is_available: Bools
    ) -> tuple[Change, ...]:
        ids, priorities = self._motion.ids, self._motion.priorities
        camera_before, camera_now = (
            dict(zip(targets.tolist(), self._ids, strict=True)) for targets in (before.target, self._target)
        )
        has_gone = (before.old_row != NO_TARGET) & (before.target == NO_TARGET)
        changes = []
        for camera in np.flatnonzero((self._target != before.target) | has_gone).tolist():
            old, new, parts = before.target[camera], self._target[camera], []
            previous = None if before.old_row[camera] == NO_TARGET else before.ids[before.old_row[camera]]
            if previous is None:
                pass
            elif not is_available[camera]:
                parts.append("is offline or taken")
            elif old == NO_TARGET:
                parts.append(f"{previous} has gone")
            elif old in camera_now:
                parts.append(f"hands {previous} to {camera_now[old]}")
            elif priorities[old] == 0:
                parts.append(f"{previous} has priority 0")
            elif held[camera] == NO_PAIR:
                parts.append(f"lost sight of {previous}")
            elif new != NO_TARGET and priorities[new] > priorities[old]:
                parts.append(f"leaves {previous} for a higher priority")
            elif not prospects.qualities[:, held[camera]].all():
                parts.append(f"is about to lose sight of {previous}")
            else:
                parts.append(f"leaves {previous} for a better picture")
            if new != NO_TARGET:
                source = f" from {camera_before[new]}" if new in camera_before else ""
                parts.append(f"takes {ids[new]} (priority {priorities[new]:g}){source}")
            elif is_available[camera] and camera in self._tours:
                parts.append("returns to its tour")
            changes.append(
                Change(self._ids[camera], None if new == NO_TARGET else ids[new], previous, "; ".join(parts))
            )
        return tuple(changes)

    def _tour(self, free: Ints) -> dict[str, Stop]:
        """Tours run by the clock, so a camera rejoins its own wherever that has got to."""
        touring = {}
        for camera in self._tours.keys() & free.tolist():
            tour, ends_s = self._tours[camera]
            stop = tour.stops[bisect(ends_s, self._time_s % ends_s[-1]) % len(ends_s)]
            touring[self._ids[camera]] = stop
            self._views[camera], self._stored[camera] = stop.view, self._aimer.stored_row(camera, stop.preset)
        return touring


class _Before(NamedTuple):
    """What each camera followed when the tick began."""

    ids: list[str]
    old_row: Ints
    """Among those `ids`."""
    target: Ints
    """Among the present targets."""
