"""The published methods: lap after lap over every road, with the units evenly spaced."""

import math
from dataclasses import dataclass, field

import numpy as np

from brb.arrays import Ints
from scheduler.patrol.laps import Laps
from scheduler.patrol.paths import joined_up, running_total
from scheduler.patrol.shifts import Driven, Duty
from scheduler.patrol.spacing import start_phases_s
from scheduler.patrol.streams import in_shifts

KAJITA_EXTRA_ROADS = (1, 3, 5, 7, 9)

_POOLED_ROADS = 20_000
_FEWEST_POOLED = 4


@dataclass(frozen=True, eq=False)
class Published:
    """One method on one zone."""

    laps: Laps
    method: str
    extra_roads: int = 0
    pool: list[Ints] = field(default_factory=list)
    """Laps to draw from in long simulations, where solving each afresh would take too long."""

    def pooled(self, rng: np.random.Generator, size: int | None = None) -> "Published":
        size = (
            1
            if self.method == "postman"
            else size or min(max(_POOLED_ROADS // len(self.laps.zone.roads), _FEWEST_POOLED), 100)
        )
        return Published(self.laps, self.method, self.extra_roads, [self._lap(rng) for _ in range(size)])

    def drive(self, duty: Duty, rng: np.random.Generator, *, is_issued: bool = False) -> Driven:
        turns = self.laps.zone.turns
        # A pooled lap that leaves out the roads with no benefit is quicker than the shortest over them all.
        quickest_s = min(self.laps.shortest_s, *(turns.drive_s[lap].sum() for lap in self.pool))
        count = math.ceil(duty.shifts * duty.shift_s / quickest_s) + 3
        is_issued &= self.method != "postman"
        pool = self.pooled(rng, min(count, 300)).pool if is_issued else self.pool
        drawn = np.arange(count) if is_issued and count == len(pool) else rng.integers(len(pool), size=count)
        stream = joined_up(turns, np.concatenate([pool[lap] for lap in drawn]))
        enter_s = running_total(turns.drive_s[stream])
        first_lap = pool[drawn[0]]
        origin_s = start_phases_s(first_lap, enter_s[: len(first_lap) + 1], duty)
        return in_shifts(stream, enter_s, origin_s, duty)

    def _lap(self, rng: np.random.Generator) -> Ints:
        if self.method == "postman":
            return self.laps.shortest
        return self.laps.varied(rng) if self.method == "varied" else self.laps.kajita(rng, self.extra_roads)
