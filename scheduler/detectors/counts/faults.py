"""Finds a sensor's faults in its normal data. One error code learned as normal would hide every event."""

import numpy as np

from brb.arrays import Bools, Floats, Ints
from scheduler.detectors.counts.profile import Smoother, resolution

_ROUNDS = 4
_MOST_WILD_SHARE = 0.02
_WILD_TIMES_THE_REST = 3.0  # about 9σ, if errors are Gaussian
_LEAST_STUCK_READINGS = 6
_STUCK_TIMES_USUAL = 3.0


def find_faults(clock_s: Ints, values: Floats, slots: int) -> Bools:
    """Wild readings, and runs of one value at times when other days show something else."""
    is_fault = np.zeros(len(values), bool)
    for _ in range(_ROUNDS):  # The largest faults hide the smaller.
        kept = np.flatnonzero(~is_fault)
        own = values[kept]
        by_way = np.abs(own - Smoother(clock_s[kept], slots).curves(own)[1])
        least = resolution(own)
        # What any way of averaging foretells, such as a weekly market, is a habit and no fault.
        found = _is_wild(by_way.min(axis=0), least)
        if not found.any():
            found = _is_stuck(own, by_way[by_way.mean(axis=1).argmin()], least)
        if not found.any():
            break
        is_fault[kept[found]] = True
    return is_fault


def _is_wild(errors: Floats, least_error: float) -> Bools:
    """The few errors that stand far apart from all the rest. A long tail with no such gap is normal."""
    falling = np.sort(errors)[::-1][: round(_MOST_WILD_SHARE * len(errors)) + 1].clip(least_error)
    above_gaps = falling[:-1][falling[:-1] > _WILD_TIMES_THE_REST * falling[1:]]
    return np.asarray(errors >= above_gaps.min(initial=np.inf))


def _is_stuck(values: Floats, errors: Floats, least_error: float) -> Bools:
    run = np.cumsum(np.diff(values, prepend=values[0]) != 0)
    lengths = np.bincount(run)
    is_repeated = (lengths >= _LEAST_STUCK_READINGS)[run]
    if is_repeated.all():
        return np.zeros(len(values), bool)
    usual_error = max(errors[~is_repeated].mean(), least_error)
    return np.asarray(
        is_repeated & (np.bincount(run, errors) > _STUCK_TIMES_USUAL * usual_error * lengths)[run]
    )
