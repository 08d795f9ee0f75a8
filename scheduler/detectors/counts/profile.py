"""What is normal at each time of the day and week. Every choice is made on days that were held out."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from brb.arrays import Floats, Ints
from scheduler.detectors.counts.hdp_hmm import States

DAY_S = 86_400
MAX_SLOTS = 96
POWERS = (1.0, 0.5, 0.0)

_WIDTHS_H = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 100.0)
_OUTLIER_Z = 3.0
_FLOOR = 1e-6
_LEAST_SUPPORT = 1 / 3  # of the usual number of readings; a weekend has 0.4 of the working days'


def _likeness(weekend: tuple[int, ...], same_kind: float, other_kind: float) -> Floats:
    """How much each weekday (Monday first) counts towards each other weekday's profile."""
    is_weekend = np.isin(np.arange(7), weekend)
    weights = np.where(is_weekend[:, None] == is_weekend, same_kind, other_kind)
    np.fill_diagonal(weights, 1)
    return weights


_LIKENESSES = np.array(
    [
        _likeness((), 1, 1),
        _likeness((5, 6), 1, 0.001),
        _likeness((4, 5), 1, 0.001),
        _likeness((5, 6), 0.15, 0.001),
        _likeness((5, 6), 0.01, 0.001),
    ]
)


@cache
def _kernels(slots: int) -> Floats:
    apart = np.abs(np.arange(slots)[:, None] - np.arange(slots))
    apart_h = np.minimum(apart, slots - apart) * 24 / slots
    return np.array([np.exp(-0.5 * (apart_h / max(width_h, 1e-3)) ** 2) + _FLOOR for width_h in _WIDTHS_H])


def week_slot(clock_s: Ints, slots: int) -> Ints:
    """The slot of the week, from Monday at midnight, that a wall-clock time falls in."""
    return (clock_s // DAY_S + 3) % 7 * slots + clock_s % DAY_S * slots // DAY_S


def stabilised(values: Floats, power: Floats | float, offset: Floats | float) -> Floats:
    """A signed Box–Cox transform, which evens out noise that grows with the level."""
    size = 1 + np.abs(values) / offset
    shrunk = np.where(power == 0, np.log(size), (size**power - 1) / np.maximum(power, 0.5))
    return np.asarray(np.sign(values) * shrunk)


def unstabilised(levels: Floats, power: Floats | float, offset: Floats | float) -> Floats:
    size = np.abs(levels)
    grown = np.where(
        power == 0, np.exp(np.minimum(size, 100)), (1 + power * size) ** (1 / np.maximum(power, 0.5))
    )
    return np.asarray(np.sign(levels) * (grown - 1) * offset)


@dataclass(frozen=True)
class Curve:
    """A quantity for each slot of the week, and for each reading as the other days foretell it."""

    weekly: Floats
    held_out: Floats

    def mixed(self, other: "Curve", share: float) -> "Curve":
        return Curve(
            self.weekly + share * (other.weekly - self.weekly),
            self.held_out + share * (other.held_out - self.held_out),
        )


class Smoother:
    """Averages readings over nearby times of like days, in each of several ways."""

    def __init__(self, clock_s: Ints, slots: int) -> None:
        days, self.day = np.unique(clock_s // DAY_S, return_inverse=True)
        self.slots, self.week_slot = slots, week_slot(clock_s, slots)
        self.cell = self.day * slots + self.week_slot % slots
        self.by_weekday = (np.arange(7)[:, None] == (days + 3) % 7).astype(np.float64)
        self.sizes, self.other_sizes = self._sums(np.ones(len(clock_s)))

    def curves(self, values: Floats) -> tuple[Floats, Floats]:
        """Weekly and held-out averages, with a row for each way of smoothing."""
        totals, other_totals = self._sums(values)
        weekly = _averages(totals, self.sizes, self.sizes[..., self.week_slot].mean(axis=2))
        return weekly, _averages(other_totals, self.other_sizes, self.other_sizes.mean(axis=2))

    def _sums(self, values: Floats) -> tuple[Floats, Floats]:
        days = self.by_weekday.shape[1]
        daily = np.bincount(self.cell, values, days * self.slots).reshape(days, self.slots) @ _kernels(
            self.slots
        )
        weekly = (_LIKENESSES[:, None] @ (self.by_weekday @ daily)).reshape(len(_LIKENESSES), len(daily), -1)
        others = weekly[:, :, self.week_slot] - daily.reshape(len(daily), -1)[:, self.cell]
        return weekly, others


def _averages(totals: Floats, sizes: Floats, usual_size: Floats) -> Floats:
    """From sums by likeness, width and time. A time with few readings borrows from a broader average.

    Otherwise one jam, at an hour when a sensor seldom reports, would become what is expected then.
    """
    borrowed = np.maximum(_LEAST_SUPPORT * usual_size[..., None] - sizes, 0)
    all_days = totals[0] / sizes[0]
    for width in reversed(range(len(_WIDTHS_H) - 1)):
        own = (0, width)
        all_days[width] = (totals[own] + borrowed[own] * all_days[width + 1]) / (sizes[own] + borrowed[own])
    averages = (totals + borrowed * all_days) / (sizes + borrowed)
    averages[0] = all_days
    return np.asarray(averages.reshape(-1, averages.shape[-1]))


@dataclass(frozen=True)
class Profile:
    """One sensor's normal mean and variance, on the scale that `power` and `offset` give."""

    power: float
    offset: float
    levels: Floats
    mean: Curve
    variance: Curve

    @property
    def held_out_z(self) -> Floats:
        return np.asarray((self.levels - self.mean.held_out) / np.sqrt(self.variance.held_out))

    @property
    def loss(self) -> float:
        return float(_loss((self.levels - self.mean.held_out) ** 2, self.variance.held_out))


def _loss(squared_error: Floats, variance: Floats) -> Floats:
    """Minus the mean log-likelihood under Student's t, so that a few odd days decide nothing."""
    return np.asarray((0.5 * np.log(variance) + 4.5 * np.log1p(squared_error / variance / 7)).mean(axis=-1))


def _best_mean(smoother: Smoother, taught: Floats, levels: Floats) -> Curve:
    weekly, held_out = smoother.curves(taught)
    best = np.abs(held_out - levels).mean(axis=1).argmin()
    return Curve(weekly[best], held_out[best])


def _best_variance(smoother: Smoother, taught: Floats, levels: Floats, mean: Curve, floor: float) -> Curve:
    # An hour with few readings can get a spread wider than all that was ever seen.
    ceiling = max((np.ptp(levels) / 4) ** 2, levels.var(), floor)
    weekly, held_out = (np.clip(curves, floor, ceiling) for curves in smoother.curves(taught))
    best = _loss((levels - mean.held_out) ** 2, held_out).argmin()
    return Curve(weekly[best], held_out[best])


def resolution(values: Floats) -> float:
    """The finest difference that a sensor reports: 1 for counts."""
    steps = np.diff(np.unique(values))
    return max(float(steps.min()), 1e-4 * float(values.std())) if len(steps) else 1.0


def _variance_floor(values: Floats, levels: Floats, power: float, offset: float) -> float:
    """No spread is trusted below half the resolution, or a twentieth of the usual step between readings."""
    lowest = np.abs(values).min() + np.array([0, resolution(values)])
    unit = np.ptp(stabilised(lowest, power, offset))
    return float(max(0.5 * unit, 0.05 * np.abs(np.diff(levels)).mean()) ** 2)


def seasonal_profile(smoother: Smoother, values: Floats) -> Profile:
    """The smoothed weekly profile, on whichever scale foretells held-out days best."""
    offset = max(resolution(values), 0.05 * float(np.abs(values).mean()))
    slope = np.log1p(np.abs(values) / offset).mean()
    profiles = [_profile_at(smoother, values, power, offset) for power in POWERS]
    return min(profiles, key=lambda profile: profile.loss + (1 - profile.power) * slope)


def _profile_at(smoother: Smoother, values: Floats, power: float, offset: float) -> Profile:
    levels = taught = stabilised(values, power, offset)
    floor = _variance_floor(values, levels, power, offset)
    # Normal data holds holidays and glitches too: the second pass learns from readings with those pulled in.
    for _ in range(2):
        mean = _best_mean(smoother, taught, levels)
        variance = _best_variance(smoother, (taught - mean.held_out) ** 2, levels, mean, floor)
        reach = _OUTLIER_Z * np.sqrt(variance.held_out)
        taught = np.clip(levels, mean.held_out - reach, mean.held_out + reach)
    return Profile(power, offset, levels, mean, variance)


def state_profile(smoother: Smoother, seasonal: Profile, states: States) -> Profile:
    """The mean and variance of the states that are normal at each time."""
    levels, state_mean = seasonal.levels, states.mean[states.path]
    mean = _best_mean(smoother, state_mean, levels)
    taught = states.spread[states.path] ** 2 + (state_mean - mean.held_out) ** 2
    floor = float(seasonal.variance.weekly.min()) / 2
    variance = _best_variance(smoother, taught, levels, mean, floor)
    return Profile(seasonal.power, seasonal.offset, levels, mean, variance)


def weekly_spread(smoother: Smoother, profile: Profile) -> Floats:
    """If no weekend was seen, or no working day, any level of the day is allowed then at any hour."""
    is_seen, is_weekend = smoother.by_weekday.any(axis=1), np.arange(7) >= 5
    is_unknown = np.where(is_weekend, ~is_seen[is_weekend].any(), ~is_seen[~is_weekend].any())
    return np.asarray(
        np.sqrt(
            profile.variance.weekly + np.repeat(is_unknown, smoother.slots) * 4 * profile.mean.weekly.var()
        )
    )


def blended_profile(first: Profile, second: Profile) -> Profile:
    """The mixture of two profiles that foretells held-out days best."""
    blends = (
        replace(
            first,
            mean=first.mean.mixed(second.mean, share),
            variance=first.variance.mixed(second.variance, share),
        )
        for share in np.linspace(0, 1, 5)
    )
    return min(blends, key=lambda profile: profile.loss)
