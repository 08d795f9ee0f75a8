"""Units that meet trade duties, so that none drives one loop all shift."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from brb.arrays import Ints
from scheduler.patrol.paths import Turns, is_legal
from scheduler.patrol.shifts import Driven


def relieved(driven: Driven, rovers: Ints, depots: Ints, turns: Turns, waiting_share: float) -> Driven:
    """A rover waits at a junction for a circling unit of its own depot, and each drives on as the other.

    The visits on the round stay as they were. A rover's fall behind, by `waiting_share` of the time at most.
    """
    order = np.argsort(driven.unit, kind="stable")
    duty, arc, enter_s = driven.unit[order], driven.arc[order], driven.enter_s[order]
    by_duty = Driven(duty, arc, enter_s)
    has_arrived = np.append(False, duty[1:] == duty[:-1])
    circled = np.flatnonzero(has_arrived & ~np.isin(duty, rovers))
    passes: dict[tuple[int, int], list[int]] = defaultdict(list)
    for step in circled[np.argsort(enter_s[circled])].tolist():
        passes[depots[duty[step]], arc[step]].append(step)

    trades, waits_s = [], np.zeros(len(arc))
    for rover in rovers.tolist():
        steps = np.flatnonzero(has_arrived & (duty == rover))
        for step, other, late_s in _meetings(by_duty, steps, depots[rover], passes, turns, waiting_share):
            trades.append((enter_s[other], step, other))
            waits_s[step : steps[-1] + 1] = late_s

    unit, ends = duty.copy(), np.searchsorted(duty, duty, "right")
    for _, step, other in sorted(trades):
        unit[step : ends[step]], unit[other : ends[other]] = unit[other], unit[step]
    times_s = enter_s + waits_s
    order = np.argsort(times_s, kind="stable")
    return Driven(unit[order], arc[order], times_s[order])


def _meetings(
    by_duty: Driven,
    steps: Ints,
    depot: int,
    passes: dict[tuple[int, int], list[int]],
    turns: Turns,
    waiting_share: float,
) -> Iterator[tuple[int, int, float]]:
    """A rover's step, the pass that it takes instead, and how late its duty then runs."""
    _, arc, enter_s = by_duty
    late_s = 0.0
    for step in steps.tolist():
        for onward in turns.onward[turns.first[arc[step - 1]] : turns.first[arc[step - 1] + 1]].tolist():
            others = passes.get((depot, onward), [])
            place = bisect_left(others, enter_s[step] + late_s, key=enter_s.item)
            if place == len(others) or enter_s[others[place]] > enter_s[step] * (1 + waiting_share):
                continue
            if is_legal(turns, arc[others[place] - 1], arc[step]):
                other = others.pop(place)  # no second rover may take it
                late_s = enter_s[other] - enter_s[step]
                yield step, other, late_s
                break
