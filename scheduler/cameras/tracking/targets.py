"""The targets as they are reported, and their motion as it is estimated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brb.arrays import Floats, Ints
from scheduler.cameras.ground import Ground

NO_TARGET = -1
TOP_SPEED_MPS = 80.0
"""A faster step is a jump in the feed, and says nothing of the motion."""

_SMOOTHING_S = 0.6
_STANDING_MPS = 0.4
_LONGEST_COAST_S = 3.0
_PRIORITY_BY_WORD = {
    **dict.fromkeys(("bike", "bicycle", "cycle", "cyclist", "ebike", "moped", "scooter", "escooter"), 2.0),
    **dict.fromkeys(("motorbike", "motorcycle", "motorcyclist", "rider", "twowheeler"), 2.0),
    **dict.fromkeys(("ped", "pedestrian", "person", "people", "human", "walker", "wheelchair"), 3.0),
}


def priority_of(kind: str) -> float:
    """The default priority of a kind of target: 3 on foot, 2 on two wheels, and otherwise 1."""
    words = re.findall(r"[a-z]+", kind.casefold())
    return max(_PRIORITY_BY_WORD.get(word.removesuffix("s"), 1.0) for word in [*words, "".join(words)])


@dataclass(frozen=True, eq=False)
class Targets:
    """Every target that is present, one entry each."""

    ids: Sequence[str]
    positions_m: Floats
    headings_deg: Floats
    """Clockwise from north. NaN where unknown."""
    priorities: Floats
    """What a second of perfect picture is worth. A target with 0 is never followed."""
    seen_s: Floats | None = None
    """When each position was measured, if not at the tick."""


class Motion:
    """Each present target's position, velocity and direction, in the order of the latest `Targets`."""

    def __init__(self, ground: Ground) -> None:
        self._ground = ground
        self._seen_m, self._seen_s = np.empty((0, 2)), np.empty(0)
        self._has_velocity = np.empty(0, dtype=bool)
        self.ids: list[str] = []
        self.priorities = np.empty(0)
        self.positions_m, self.velocities_mps, self.directions = (np.empty((0, 2)) for _ in range(3))

    def update(self, time_s: float, targets: Targets) -> Ints:
        """Take in a tick's reports. Returns each earlier row's new row, and last of all `NO_TARGET`."""
        ids = list(targets.ids)
        row_by_id = {name: row for row, name in enumerate(ids)}
        seen_m = np.array(targets.positions_m, dtype=np.float64).reshape(len(ids), 2)
        seen_s, priorities, headings_deg = (
            np.broadcast_to(column, len(ids)).astype(np.float64)
            for column in (
                time_s if targets.seen_s is None else targets.seen_s,
                targets.priorities,
                targets.headings_deg,
            )
        )
        if len(row_by_id) < len(ids):
            raise ValueError("Two targets have the same id.")
        if (
            not all(np.isfinite(column).all() for column in (seen_m, seen_s, priorities))
            or (priorities < 0).any()
        ):
            raise ValueError("Positions, times and priorities must be finite, and no priority below 0.")

        new_row = np.array([row_by_id.get(name, NO_TARGET) for name in self.ids] + [NO_TARGET])
        was = np.flatnonzero(new_row != NO_TARGET)
        self._estimate_velocities(seen_m, seen_s, was, new_row[was])
        self._estimate_directions(seen_m, headings_deg, was, new_row[was])
        self.ids, self.priorities, self._seen_m, self._seen_s = ids, priorities, seen_m, seen_s
        self.positions_m = (
            seen_m + self.velocities_mps * np.clip(time_s - seen_s, 0, _LONGEST_COAST_S)[:, None]
        )
        return new_row

    def _estimate_velocities(self, seen_m: Floats, seen_s: Floats, was: Ints, now: Ints) -> None:
        velocities_mps, has_velocity = np.zeros_like(seen_m), np.zeros(len(seen_m), dtype=bool)
        velocities_mps[now], has_velocity[now] = self.velocities_mps[was], self._has_velocity[was]
        is_fresh = seen_s[now] > self._seen_s[was]
        was, now = was[is_fresh], now[is_fresh]
        elapsed_s = seen_s[now] - self._seen_s[was]
        step_mps = (seen_m[now] - self._seen_m[was]) / elapsed_s[:, None]
        gain = np.where(has_velocity[now], -np.expm1(-elapsed_s / _SMOOTHING_S), 1)
        has_velocity[now] = np.hypot(*step_mps.T) <= TOP_SPEED_MPS
        velocities_mps[now] += gain[:, None] * (step_mps - velocities_mps[now])
        velocities_mps[~has_velocity] = 0
        self.velocities_mps, self._has_velocity = velocities_mps, has_velocity

    def _estimate_directions(self, seen_m: Floats, headings_deg: Floats, was: Ints, now: Ints) -> None:
        """The reported heading, or else the motion's, or else the last known, or else the road's."""
        directions = np.full_like(seen_m, np.nan)
        directions[now] = self.directions[was]
        speeds_mps = np.hypot(*self.velocities_mps.T)[:, None]
        np.divide(self.velocities_mps, speeds_mps, out=directions, where=speeds_mps > _STANDING_MPS)
        is_given = np.isfinite(headings_deg)
        headings = np.radians(headings_deg[is_given])
        directions[is_given] = np.column_stack([np.sin(headings), np.cos(headings)])
        if (is_unknown := np.isnan(directions[:, 0])).any():
            directions[is_unknown] = self._ground.nearest_roads(seen_m[is_unknown])[1]
        self.directions = directions
