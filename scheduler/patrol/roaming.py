"""Units roam at random, drawn to valuable roads, and work through a lap so that none waits too long."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brb.arrays import Floats, Ints
from brb.compiled import inlined, kernel
from scheduler.patrol.paths import Turns, is_legal, joined_up, running_total
from scheduler.patrol.shifts import Driven, Duty
from scheduler.patrol.spacing import start_phases_s
from scheduler.patrol.streams import in_shifts

_LOOK_AHEAD_ROADS = 6
_ALLOWANCE = 0.1  # of the longest gap, for getting back to the lap and for changes of shift
_MOST_LEAD = 0.12  # how far the lap may run ahead of its timetable, as a share of the longest gap


class _Habits(NamedTuple):
    lure: Floats
    stale_s: float
    """A road's appeal grows with its idle time, up to this."""
    pace: float
    """The lap's timetable allows this many times its driving time."""
    most_lead_s: float


@dataclass(frozen=True, eq=False)
class Roaming:
    turns: Turns
    lap: Ints
    weight: Floats
    focus: float
    """How strongly weight draws the units."""
    stale_s: float
    max_gap_s: float

    def drive(self, duty: Duty, rng: np.random.Generator, *, is_issued: bool = False) -> Driven:
        enter_s, units = running_total(self.turns.drive_s[self.lap]), len(duty.ready_s)
        spacing_s = enter_s[-1] / units
        allowed_s = self.max_gap_s * (1 - _ALLOWANCE)
        pace = max(allowed_s * (1 - _MOST_LEAD) / spacing_s, 1)
        starts_s = start_phases_s(self.lap, enter_s, duty, pace)
        wait_s = np.full(len(duty.idle_s), np.inf)
        np.minimum.at(wait_s, self.lap // 2, (enter_s[:-1] - starts_s[0]) % spacing_s * pace)
        lead_s = allowed_s - (duty.idle_s + wait_s)[self.lap // 2].max()
        habits = _Habits(
            _lure_of_arcs(self.turns, self.weight, self.focus), self.stale_s, pace, allowed_s * _MOST_LEAD
        )
        cursor = np.searchsorted(enter_s, starts_s) % len(self.lap)
        for_s = (duty.shifts + 1) * duty.shift_s
        lead_s = min(lead_s, habits.most_lead_s) * rng.random()
        unit, arc = _roam(self.turns, self.lap, habits, cursor, lead_s, -duty.idle_s, for_s, rng)
        streams = [arc[unit == number] for number in range(units)]
        stream = np.concatenate(streams)
        enter_s = running_total(self.turns.drive_s[stream])
        return in_shifts(stream, enter_s, enter_s[np.cumsum([0, *map(len, streams[:-1])])], duty)


def _lure_of_arcs(turns: Turns, weight: Floats, focus: float) -> Floats:
    """The weight for each second along an arc and the best way on from it, to the power `focus`."""
    arcs = np.flatnonzero(np.diff(turns.first))
    density = np.repeat(weight, 2) / turns.drive_s
    carried = np.exp(-turns.drive_s[arcs] / (_LOOK_AHEAD_ROADS * turns.drive_s[arcs].mean()))
    value = density.copy()
    for _ in range(2 * _LOOK_AHEAD_ROADS):
        best_onward = np.maximum.reduceat(value[turns.onward], turns.first[arcs])
        value[arcs] = density[arcs] * (1 - carried) + carried * best_onward
    return np.asarray((value / (value[arcs].max() or 1) + 1e-3) ** focus)


@inlined
def _pick_turn(
    turns: Turns, habits: _Habits, seen_s: Floats, arc: int, now_s: float, rng: np.random.Generator
) -> int:
    chosen, total = -1, 0.0
    for turn in range(turns.first[arc], turns.first[arc + 1]):
        onward = turns.onward[turn]
        staleness = min(max(now_s - seen_s[onward >> 1], 0.0) / habits.stale_s, 1.0)
        appeal = habits.lure[onward] * (staleness + 1e-3) * (0.1 if onward == arc ^ 1 else 1.0)
        total += appeal
        if chosen < 0 or rng.random() * total < appeal:
            chosen = onward
    return chosen


@kernel
def _roam(
    turns: Turns,
    lap: Ints,
    habits: _Habits,
    cursor: Ints,
    lead_s: float,
    seen_s: Floats,
    for_s: float,
    rng: np.random.Generator,
) -> tuple[Ints, Ints]:
    """Each arc driven, and by which unit."""
    units, arcs = [0][:0], [0][:0]
    clock_s, here = np.zeros(len(cursor)), lap[cursor - 1]
    due_s, wanted_lead_s = np.full(len(cursor), lead_s), np.zeros(len(cursor))
    while clock_s.min() < for_s:
        unit = int(clock_s.argmin())
        for _ in range(4):
            if due_s[unit] - clock_s[unit] > wanted_lead_s[unit]:
                wanted_lead_s[unit] = 0.0
                here[unit] = _pick_turn(turns, habits, seen_s, here[unit], clock_s[unit], rng)
            else:
                if not wanted_lead_s[unit]:
                    wanted_lead_s[unit] = habits.most_lead_s * (0.4 + 0.6 * rng.random())
                if not is_legal(turns, here[unit], lap[cursor[unit]]):
                    for arc in joined_up(turns, np.array([here[unit], lap[cursor[unit]]]))[1:-1]:
                        units.append(unit)
                        arcs.append(arc)
                        clock_s[unit] += turns.drive_s[arc]
                here[unit], cursor[unit] = lap[cursor[unit]], (cursor[unit] + 1) % len(lap)
                due_s[unit] += turns.drive_s[here[unit]] * habits.pace
            units.append(unit)
            arcs.append(here[unit])
            clock_s[unit] += turns.drive_s[here[unit]]
            seen_s[here[unit] >> 1] = clock_s[unit]
    return np.array(units), np.array(arcs)
