"""The published methods: lap after lap over every road, with the units evenly spaced."""

import math
from dataclasses import dataclass, field

import numpy as np

from brb.arrays import Floats, Ints
from brb.compiled import kernel
from scheduler.patrol.laps import Laps
from scheduler.patrol.paths import joined_up
from scheduler.patrol.shifts import SLACK_S, Driven, Duty, as_arrays, drive_home, drive_out, new_log

KAJITA_EXTRA_ROADS = (1, 3, 5, 7, 9)

_POOLED_ROADS = 20_000
_FEWEST_POOLED = 4
_STARTS_TRIED = 128


@dataclass(frozen=True, eq=False)
class Published:
    """One method on one zone."""

    laps: Laps
    method: str
    extra_roads: int = 0
    pool: list[Ints] = field(default_factory=list)
    """Laps to draw from in long simulations, where solving each afresh would take too long."""

    def pooled(self, rng: np.random.Generator, size: int | None = None) -> "Published":
        size = size or min(max(_POOLED_ROADS // len(self.laps.zone.roads), _FEWEST_POOLED), 100)
        return Published(self.laps, self.method, self.extra_roads, [self._lap(rng) for _ in range(size)])

    def drive(self, duty: Duty, rng: np.random.Generator, *, is_issued: bool = False) -> Driven:
        turns, units = self.laps.zone.turns, len(duty.ready_s)
        count = math.ceil(duty.shifts * duty.shift_s / self.laps.shortest_s) + 3
        pool = self.pooled(rng, min(count, 300)).pool if is_issued else self.pool
        drawn = np.arange(count) if is_issued and count == len(pool) else rng.integers(len(pool), size=count)
        stream = joined_up(turns, np.concatenate([pool[lap] for lap in drawn]))
        enter_s = np.concatenate([[0], np.cumsum(turns.drive_s[stream])])
        spacing_s = enter_s[-1] / count / units
        first_s = _best_start_s(stream, enter_s, spacing_s, units, duty.idle_s) if duty.idle_s.any() else 0.0
        return Driven(
            *_in_shifts(stream, enter_s, turns.drive_s, first_s + spacing_s * np.arange(units), duty)
        )

    def _lap(self, rng: np.random.Generator) -> Ints:
        if self.method == "postman":
            return self.laps.shortest
        return self.laps.varied(rng) if self.method == "varied" else self.laps.kajita(rng, self.extra_roads)


def _best_start_s(stream: Ints, enter_s: Floats, spacing_s: float, units: int, idle_s: Floats) -> float:
    """Where in the first lap to carry on, so that the roads that have waited longest come first."""

    def lateness(start_s: float) -> float:
        begin, end = np.searchsorted(enter_s, [start_s, start_s + spacing_s * units])
        wait_s = np.full(len(idle_s), spacing_s)
        np.minimum.at(wait_s, stream[begin:end] // 2, (enter_s[begin:end] - start_s) % spacing_s)
        return (
            float((((idle_s + wait_s)[stream[begin:end] // 2] / spacing_s) ** 8).mean())
            if end > begin
            else np.inf
        )

    best, reach = 0, int(np.searchsorted(enter_s, spacing_s * units))
    for low, high in ((0, reach), (-reach // _STARTS_TRIED, reach // _STARTS_TRIED + 1)):
        tried = np.unique(np.linspace(best + low, best + high, _STARTS_TRIED).astype(np.int64) % reach)
        best = min(tried, key=lambda step: lateness(enter_s[step]))
    return float(enter_s[best])


@kernel
def _in_shifts(
    stream: Ints, enter_s: Floats, drive_s: Floats, origin_s: Floats, duty: Duty
) -> tuple[Ints, Ints, Floats]:
    """Each unit follows the stream from its own origin, goes home as a shift ends, and then carries on."""
    log, outward, homeward = new_log(), duty.outward, duty.homeward
    cursor = np.searchsorted(enter_s, origin_s)
    for shift in range(duty.shifts):
        start_s, end_s = shift * duty.shift_s, (shift + 1) * duty.shift_s + SLACK_S
        # Units wait at the depot for the one with farthest to go, which keeps their spacing.
        delay_s = -np.inf
        for unit in range(len(cursor)):
            while cursor[unit] < len(stream):
                arc = stream[cursor[unit]]
                reach_s = start_s + duty.ready_s[unit] + outward.time_s[outward.row[unit], arc]
                if reach_s + drive_s[arc] + homeward.time_s[homeward.row[unit], arc] <= end_s:
                    delay_s = max(delay_s, reach_s - enter_s[cursor[unit]] + origin_s[unit])
                    break
                cursor[unit] += 1
        for unit in range(len(cursor)):
            step, offset_s = cursor[unit], delay_s - origin_s[unit]
            while step < len(stream):
                arc, clock_s = stream[step], offset_s + enter_s[step]
                if clock_s + drive_s[arc] + homeward.time_s[homeward.row[unit], arc] > end_s:
                    break
                if step == cursor[unit]:
                    drive_out(log, outward, unit, arc, clock_s - outward.time_s[outward.row[unit], arc])
                log.append((unit, arc, clock_s))
                step += 1
            if step > cursor[unit]:
                drive_home(log, homeward, drive_s, unit, stream[step - 1], offset_s + enter_s[step])
            cursor[unit] = step
    return as_arrays(log)
