"""Simulated counts with known states, for the benchmark and the tests."""

import numpy as np
import pandas as pd

from brb.arrays import Bools, Floats, Ints

STATE_MEANS = np.array([100.0, 300.0, 500.0, 800.0])
NOISE = 25.0
EVENT_STEPS = 8

_WORKDAY = np.repeat([0, 3, 2, 3, 1, 0], [6, 3, 7, 3, 3, 2])
_WEEKEND = np.repeat([0, 1, 2, 1, 0], [8, 3, 7, 4, 2])


def normal_series(
    rng: np.random.Generator, weeks: int, start: str = "2024-01-01", step_min: int = 60
) -> tuple[pd.DatetimeIndex, Floats, Ints]:
    """Times, readings and true states of a place with night, evening, day and rush-hour levels."""
    times = pd.date_range(start, periods=weeks * 7 * 24 * 60 // step_min, freq=f"{step_min}min")
    states = np.where(times.day_of_week < 5, _WORKDAY[times.hour], _WEEKEND[times.hour])
    return times, STATE_MEANS[states] + NOISE * rng.standard_normal(len(times)), states


def with_events(rng: np.random.Generator, values: Floats, sigmas: float = 3) -> tuple[Floats, Bools]:
    """Shift eight steps in each hundred, up or down, by so many times the noise."""
    shift = np.zeros(len(values))
    for block in range(0, len(values) - 99, 100):
        start = block + rng.integers(10, 90 - EVENT_STEPS)
        shift[start : start + EVENT_STEPS] = rng.choice([-1, 1]) * sigmas * NOISE
    return values + shift, shift != 0
