"""Puts every detector's scores on one scale, from held-out normal data.

A score of s says that 1 in 10^s normal cases is this unusual, so a false-alarm rate is a threshold on it.
"""

import logging

import numpy as np
from numpy.typing import ArrayLike

from brb.arrays import Bools, Floats, Ints

KNOT_SCORES = np.concatenate([np.arange(0, 4, 0.25), np.arange(4, 10.0)])

_TAIL_SIZES = (6, 20)
_LEAST_STRENGTH = 0.25
_SCORE_TO_FULL_STRENGTH = 3.0


def find_knots(held_out: Floats, least_step: float = 1e-9) -> Floats:
    """The raw value that earns each of `KNOT_SCORES`. `least_step` is the least rise for one unit of score.

    Where few held-out values lie beyond a knot, it comes from an exponential tail through the highest.
    """
    falling = np.sort(held_out)[::-1]
    rates = 10.0**-KNOT_SCORES
    tail_size = max(min(int(np.clip(len(falling) // 10, *_TAIL_SIZES)), len(falling) // 3), 1)
    beyond = rates * (len(falling) + 1)
    excess = (falling[:tail_size] - falling[tail_size]).sum()
    # The predictive quantile: unlike the plug-in one, it allows for the error in the tail's scale.
    in_tail = falling[tail_size] + excess * (((tail_size + 1) / beyond) ** (1 / tail_size) - 1)
    knots = np.where(beyond >= tail_size + 1, np.quantile(falling, 1 - rates, method="weibull"), in_tail)
    slope = least_step * KNOT_SCORES
    return np.asarray(np.maximum.accumulate(knots - slope) + slope)


def warn_if_thin(held_out: int, rate: float, things: str) -> None:
    if held_out * rate < 0.5:
        message = "The threshold is extrapolated: %d %s are few for a false-alarm rate of %g. It takes %d."
        logging.getLogger("brb").warning(message, held_out, things, rate, 1 / rate)


def rarity(raw: ArrayLike, knots: Floats, row: Ints | int = 0) -> Floats:
    """Scores for raw values. With a row of knots for each sensor, `row` says whose each value is."""
    raw, knots = np.asarray(raw, dtype=np.float64), knots.reshape(-1, len(KNOT_SCORES))
    below = np.zeros(raw.shape, dtype=np.int64)
    for inner in knots.T[1:-1]:
        below += raw > inner[row]
    low, high = knots[row, below], knots[row, below + 1]
    share = (raw - low) / np.maximum(high - low, 1e-12)
    return np.asarray(np.maximum(KNOT_SCORES[below] + share * np.diff(KNOT_SCORES)[below], 0))


def verdicts(score: Floats, false_alarm_rate: float) -> dict[str, Floats | Bools]:
    """The columns `score`, `alert` and `strength`. An alert that barely passes moves a plan little."""
    excess = score + np.log10(false_alarm_rate)
    strength = np.interp(excess, [0, _SCORE_TO_FULL_STRENGTH], [_LEAST_STRENGTH, 1])
    return {"score": score, "alert": excess > 0, "strength": np.where(excess > 0, strength, 0.0)}
