"""The counts detector: fits a profile for each sensor, and sets its threshold on held-out days."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from brb.arrays import Floats, Ints
from brb.errors import InputError, did_you_mean
from brb.progress import Progress, silent
from scheduler.detectors.calibration import find_knots
from scheduler.detectors.counts import profile as profiles
from scheduler.detectors.counts.evidence import find_companions, find_neighbours
from scheduler.detectors.counts.faults import find_faults
from scheduler.detectors.counts.hdp_hmm import MAX_STATES, find_states
from scheduler.detectors.counts.monitor import Monitor
from scheduler.detectors.counts.profile import DAY_S, MAX_SLOTS
from scheduler.detectors.counts.readings import Readings, read_readings
from scheduler.detectors.detector import Arrays, Detector
from scheduler.site.model import Site
from scheduler.site.sensors import MEASURE_MARK

MIN_READINGS = 48
MIN_DAYS = 3
SITE_MODEL, SITE_FEED = "counts.model", "counts_normal.csv"

_GAP_STEPS = 3
_DEFAULT_CALM_S = 5 * DAY_S
_MAX_DEFAULT_RATE = 0.01
_LEAST_LOG_ODDS_STEP = 1.0
_log = logging.getLogger("brb")


class CountsDetector(Detector):
    """Takes a path, a DataFrame or `Readings`. By default, a sensor alerts falsely once in five days."""

    kind = "counts"
    unit = "reading"
    methods = ("blend", "hmm", "seasonal")

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(self.arrays["sensors"].tolist())

    @property
    def timezone(self) -> str | None:
        return str(self.arrays["timezone"]) or None

    def monitor(self) -> Monitor:
        """For readings that come a batch at a time."""
        return Monitor(self.arrays, self.false_alarm_rate)

    @classmethod
    def _fit(
        cls, normal: Any, method: str, rate: float | None, rng: np.random.Generator, progress: Progress
    ) -> Self:
        readings = _with_enough(normal if isinstance(normal, Readings) else read_readings(normal))
        rows = _rows_by_sensor(readings)
        step_s = np.array([_usual_step_s(readings.instant_s[own]) for own in rows])
        slots = int(np.clip(round(DAY_S / step_s.min()), 1, MAX_SLOTS))
        readings = _without_faults(readings, slots, progress)
        rows = _rows_by_sensor(readings)
        mean, spread, held_out_z = np.empty((3, len(readings)))
        learned = []
        for sensor, own in enumerate(rows):
            progress("Learning what is normal", sensor / len(rows))
            follows = np.diff(readings.instant_s[own], prepend=0) < _GAP_STEPS * step_s[sensor]
            smoother = profiles.Smoother(readings.clock_s[own], slots)
            profile, arrays = _learn(smoother, readings.values[own], follows, method, rng)
            mean[own], spread[own] = profile.mean.held_out, np.sqrt(profile.variance.held_out)
            held_out_z[own] = profile.held_out_z
            learned.append(arrays)
        model: Arrays = {name: np.array([arrays[name] for arrays in learned]) for name in learned[0]}
        model |= {
            "sensors": np.array(readings.sensors),
            "timezone": np.array(readings.timezone),
            "step_s": step_s,
            "neighbours": _neighbours(readings, held_out_z),
        }
        rate = rate or min(float(np.median(step_s)) / _DEFAULT_CALM_S, _MAX_DEFAULT_RATE)
        rehearsal = Monitor(model, rate)
        z = rehearsal.departures(readings.sensor, readings, mean, spread).z
        # A sensor that never varied would otherwise alert at a rounding error.
        model["z_scale"] = np.array([max(z[own].std(), 0.5) for own in rows])
        log_odds = rehearsal.log_odds(readings.sensor, readings, z / model["z_scale"][readings.sensor])
        model["knots"] = np.array([find_knots(log_odds[own], _LEAST_LOG_ODDS_STEP) for own in rows])
        return cls(method, rate, model)

    def score(self, given: Any, *, sensor: str = "", progress: Progress = silent) -> pd.DataFrame:
        progress("Scoring readings", None)
        readings = given if isinstance(given, Readings) else read_readings(given, timezone=self.timezone)
        monitor = self.monitor()
        is_known = np.array([monitor.position_of(name) is not None for name in readings.sensors], dtype=bool)
        if len(readings) and not is_known.any():
            first = readings.sensors[0]
            problem = f"the model knows none of these sensors, such as {first!r}"
            raise InputError(problem, did_you_mean(first, self.sensors), file=readings.path)
        readings = _keeping(readings, is_known, "the model does not know them")
        for name, own in zip(readings.sensors, _rows_by_sensor(readings), strict=False):
            then_s = self.arrays["step_s"][monitor.position_of(name)]
            if len(own) > 10 and not 0.4 < (now_s := _usual_step_s(readings.instant_s[own])) / then_s < 2.5:
                message = "%r was learned at steps of %g s and now comes every %g s. Counts may not compare."
                _log.warning(message, name, then_s, now_s)
                break
        scores = monitor.score(readings)
        if sensor:
            measures = scores["sensor"].str.replace(MEASURE_MARK, " ")
            scores["sensor"] = sensor + MEASURE_MARK + measures if len(self.sensors) > 1 else sensor
        return scores

    def _rehearse(self) -> None:
        count = len(self.sensors)
        # The compiled loops check no index.
        self.arrays["step_s"].reshape(count)[self.arrays["neighbours"].reshape(count, -1)]
        self.monitor().score(Readings.of([pd.Timestamp(0)] * count, self.sensors, np.zeros(count)))


def site_detector(site: Site, progress: Progress = silent) -> CountsDetector | None:
    """The site's saved model, or else one fitted to its feed of normal counts, if it has either."""
    if (site.folder / SITE_MODEL).exists():
        saved = CountsDetector.load(site.folder / SITE_MODEL)
        zone = np.array(saved.timezone or site.settings.timezone)
        return replace(saved, arrays=saved.arrays | {"timezone": zone})
    feed: Path = site.folder / SITE_FEED
    return CountsDetector.fit(feed, progress=progress) if feed.exists() else None


def _learn(
    smoother: profiles.Smoother, values: Floats, follows: Any, method: str, rng: np.random.Generator
) -> tuple[profiles.Profile, dict[str, Any]]:
    """One sensor's profile, and its row in each of the model's arrays."""
    profile = seasonal = profiles.seasonal_profile(smoother, values)
    scale = (seasonal.power, seasonal.offset)
    state_mean, state_spread = np.full((2, MAX_STATES), np.nan)
    if method != "seasonal":
        # Whole numbers are spread over their unit, or a Gaussian state would collapse onto each.
        spread_out = values + profiles.resolution(values) * rng.uniform(-0.5, 0.5, len(values))
        states = find_states(profiles.stabilised(spread_out, *scale), follows, rng)
        state_mean[: len(states.mean)], state_spread[: len(states.mean)] = states.mean, states.spread
        profile = profiles.state_profile(smoother, seasonal, states)
    floor = 1e-9 * profile.offset
    if method == "blend":
        profile = profiles.blended_profile(seasonal, profile)
        # Where held-out errors have heavy tails, the small spreads of quiet hours cannot be trusted:
        # a departure must then also be large against the sensor's error over all hours.
        z = profile.held_out_z
        excess_kurtosis = (z**4).mean() / max((z**2).mean() ** 2, 1e-9) - 3
        errors = values - profiles.unstabilised(profile.mean.held_out, *scale)
        floor += np.clip(excess_kurtosis, 0, 1) * np.sqrt((errors**2).mean())
    return profile, {
        "power": profile.power,
        "offset": profile.offset,
        "mean": profile.mean.weekly,
        "spread": profiles.weekly_spread(smoother, profile),
        "spread_floor": floor,
        "is_signed": (values < 0).any(),
        "state_mean": state_mean,
        "state_spread": state_spread,
    }


def _rows_by_sensor(readings: Readings) -> list[Ints]:
    return np.split(np.argsort(readings.sensor, kind="stable"), np.bincount(readings.sensor).cumsum()[:-1])


def _usual_step_s(instant_s: Ints) -> float:
    steps_s = np.diff(np.unique(instant_s)).astype(np.float64)
    return float(np.median(steps_s)) if len(steps_s) else 1.0


def _neighbours(readings: Readings, held_out_z: Floats) -> Ints:
    known = readings.positions_m
    nowhere = (np.nan, np.nan)
    points_m = np.array(
        [known.get(name) or known.get(name.rpartition(MEASURE_MARK)[0], nowhere) for name in readings.sensors]
    )
    if np.isnan(points_m).all():
        return find_companions(readings.sensor, readings.instant_s, held_out_z, len(points_m))
    return find_neighbours(points_m)


def _with_enough(readings: Readings) -> Readings:
    days = [np.unique(readings.clock_s[own] // DAY_S) for own in _rows_by_sensor(readings)]
    sizes = np.bincount(readings.sensor, minlength=1)
    has_enough = (sizes >= MIN_READINGS) & (np.array(list(map(len, days))) >= MIN_DAYS)
    need = f"{MIN_READINGS} readings over {MIN_DAYS} days"
    if not has_enough.any():
        problem = f"{sizes.max()} readings over {max(map(len, days))} days are too few to learn from"
        remedy = f"Give each sensor at least {need}; four weeks or more is best."
        raise InputError(problem, remedy, file=readings.path)
    weekdays = pd.to_datetime(np.unique(np.concatenate(days)), unit="D").day_name()
    if unseen := [day for day in pd.date_range("2024-01-01", periods=7).day_name() if day not in weekdays]:
        _log.warning("The normal data has no %s, so alerts then are less sure.", " or ".join(unseen))
    return _keeping(readings, has_enough, f"each needs {need}")


def _without_faults(readings: Readings, slots: int, progress: Progress) -> Readings:
    is_fault = np.zeros(len(readings), bool)
    for sensor, own in enumerate(_rows_by_sensor(readings)):
        progress("Looking for faults", sensor / len(readings.sensors))
        is_fault[own] = find_faults(readings.clock_s[own], readings.values[own], slots)
    if is_fault.any():
        first = readings.part(np.flatnonzero(is_fault)[:1])
        message = "Readings left out of the normal data as wild or stuck: %d. The first is %g, of %r at %s."
        _log.warning(message, is_fault.sum(), first.values[0], first.sensors[0], first.written_times()[0])
    return readings.part(~is_fault)


def _keeping(readings: Readings, is_kept: Any, reason: str) -> Readings:
    if is_kept.all():
        return readings
    names = np.array(readings.sensors, dtype=object)
    listed = ", ".join(map(repr, names[~is_kept][:5]))
    _log.warning("Sensors left out, as %s: %s (%d in all).", reason, listed, np.count_nonzero(~is_kept))
    return readings.part(is_kept[readings.sensor])
