"""What a policy is asked to drive, and what it gives back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from brb.arrays import Floats, Ints
from brb.compiled import inlined
from scheduler.patrol.network import Tree

SLACK_S = 1e-4
"""Sums of driving times may overrun a shift by this much through rounding."""


class Trees(NamedTuple):
    """A `Tree` for each unit. Units that share one share its row."""

    row: Ints
    time_s: Floats
    nearer: Ints

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> "Trees":
        distinct = {id(tree): tree for tree in trees}
        rows = np.array([list(distinct).index(id(tree)) for tree in trees])
        return cls(rows, *(np.array(field) for field in zip(*distinct.values(), strict=True)))


class Duty(NamedTuple):
    """Shifts, one after another, for the units of one zone."""

    drive_s: Floats
    """For each arc."""
    outward: Trees
    homeward: Trees
    ready_s: Floats
    """How long after the start of a shift each unit can set off."""
    shift_s: float
    shifts: int
    idle_s: Floats
    """For each road, the time from its last visit to the start of the first shift."""


class Driven(NamedTuple):
    """One entry for each arc driven. Each unit's entries are in order of time."""

    unit: Ints
    """A position among the duty's units."""
    arc: Ints
    enter_s: Floats


Log = list[tuple[int, int, float]]
"""A `Driven` in the making."""


@inlined
def new_log() -> Log:
    return [(0, 0, 0.0)][:0]


@inlined
def as_arrays(log: Log) -> tuple[Ints, Ints, Floats]:
    unit, arc, enter_s = np.empty(len(log), np.int64), np.empty(len(log), np.int64), np.empty(len(log))
    for step, entry in enumerate(log):
        unit[step], arc[step], enter_s[step] = entry
    return unit, arc, enter_s


@inlined
def drive_out(log: Log, outward: Trees, unit: int, target: int, leave_s: float) -> None:
    """Log the way from where a unit starts up to, but not along, the arc `target`."""
    row, place = outward.row[unit], len(log)
    arc = outward.nearer[row, target]
    while arc >= 0:
        log.insert(place, (unit, arc, leave_s + outward.time_s[row, arc]))
        arc = outward.nearer[row, arc]


@inlined
def drive_home(log: Log, homeward: Trees, drive_s: Floats, unit: int, last: int, clock_s: float) -> None:
    """Log the way from the end of the arc `last` to the unit's depot."""
    arc = homeward.nearer[homeward.row[unit], last]
    while arc >= 0:
        log.append((unit, arc, clock_s))
        clock_s += drive_s[arc]
        arc = homeward.nearer[homeward.row[unit], arc]
