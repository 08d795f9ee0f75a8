"""Scores readings as they come. Batches of any size give what one long table would."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from brb.arrays import Floats, Ints
from brb.errors import InputError, did_you_mean
from scheduler.detectors.calibration import rarity, verdicts
from scheduler.detectors.counts import evidence
from scheduler.detectors.counts.profile import stabilised, unstabilised, week_slot
from scheduler.detectors.counts.readings import Readings
from scheduler.detectors.detector import Arrays

_USUAL_Z = 2.0


class Departures(NamedTuple):
    z: Floats
    expected: Floats
    low: Floats
    high: Floats


class Monitor:
    """Remembers what each sensor has lately done. Use it from one thread at a time."""

    def __init__(self, model: Arrays, false_alarm_rate: float) -> None:
        self.model, self.false_alarm_rate = model, false_alarm_rate
        self.sensors: list[str] = model["sensors"].tolist()
        self._by_name = {name.casefold(): at for at, name in enumerate(self.sensors)}
        self._by_name |= {name: at for at, name in enumerate(self.sensors)}
        count = len(self.sensors)
        self._drift, self._last_z, self._chances = np.zeros(count), np.zeros(count), np.zeros((count, 2))
        self._heard_s, self._last_s = np.full(count, -np.inf), np.full(count, -np.inf)

    def position_of(self, sensor: str) -> int | None:
        return self._by_name.get(sensor, self._by_name.get(sensor.casefold()))

    def score(self, readings: Readings) -> pd.DataFrame:
        """A row for each reading. A batch that is refused changes nothing."""
        readings = readings.in_zone(str(self.model["timezone"]))
        model, sensor, seen = self.model, self._accept(readings), readings.values
        slot = week_slot(readings.clock_s, model["mean"].shape[1] // 7)
        found = self.departures(sensor, readings, model["mean"][sensor, slot], model["spread"][sensor, slot])
        log_odds = self.log_odds(sensor, readings, found.z / model["z_scale"][sensor])
        verdict = verdicts(rarity(log_odds, model["knots"], sensor), self.false_alarm_rate)
        alerts = np.flatnonzero(verdict["alert"])
        sentences = np.full(len(seen), "", dtype=object)
        sentences[alerts] = [
            _sentence(seen[at], found.expected[at], found.low[at], found.high[at]) for at in alerts
        ]
        return pd.DataFrame(
            {
                "time": readings.written_times(),
                "sensor": model["sensors"].astype(object)[sensor],
                **verdict,
                "seen": seen,
                "expected": found.expected,
                "low": found.low,
                "high": found.high,
                "state": self._state_of(sensor, seen),
                "normal_state": self._state_of(sensor, found.expected),
                "evidence": sentences,
            }
        )

    def departures(self, sensor: Ints, readings: Readings, mean: Floats, spread: Floats) -> Departures:
        """How many spreads each reading lies from what was expected, with its neighbours' support."""
        model, seen = self.model, readings.values
        power, offset, floor = (model[name][sensor] for name in ("power", "offset", "spread_floor"))
        z = (stabilised(seen, power, offset) - mean) / spread
        drift = evidence.follow_drift(sensor, z, model["step_s"], self._drift)
        low, expected, high = (
            unstabilised(mean + (drift + side) * spread, power, offset) for side in (-_USUAL_Z, 0, _USUAL_Z)
        )
        reach = np.abs(seen - expected) / floor
        z = np.clip(z - drift, -reach, reach)
        z = evidence.add_support(
            sensor, readings.instant_s, z, model["step_s"], model["neighbours"], self._last_z, self._heard_s
        )
        low, high = (
            np.minimum(low, expected - _USUAL_Z * floor),
            np.maximum(high, expected + _USUAL_Z * floor),
        )
        least = np.where(model["is_signed"][sensor], -np.inf, 0)
        return Departures(z, np.maximum(expected, least), np.maximum(low, least), high)

    def log_odds(self, sensor: Ints, readings: Readings, z: Floats) -> Floats:
        step_s = self.model["step_s"]
        return evidence.shift_log_odds(sensor, readings.instant_s, z, step_s, self._chances, self._last_s)

    def _accept(self, readings: Readings) -> Ints:
        positions = [self.position_of(name) for name in readings.sensors]
        if None in positions:
            name = readings.sensors[positions.index(None)]
            problem = f"the model knows no sensor {name!r}"
            raise InputError(problem, did_you_mean(name, self.sensors), file=readings.path)
        sensor = np.array(positions, dtype=np.int64)[readings.sensor]
        if (late := np.flatnonzero(readings.instant_s < self._last_s[sensor])).size:
            name, time = self.sensors[sensor[late[0]]], readings.written_times()[late[0]]
            problem = f"the reading of {name!r} at {time} is older than one already scored"
            raise InputError(problem, "Send each sensor's readings in order.", file=readings.path)
        return sensor

    def _state_of(self, sensor: Ints, values: Floats) -> Ints:
        """The state that best explains each value, counted from 1 at the lowest. 0 if there are none."""
        model = self.model
        levels = stabilised(values, model["power"][sensor], model["offset"][sensor])
        best, least_cost = np.zeros(len(values), dtype=np.int64), np.full(len(values), np.inf)
        for state, (mean, spread) in enumerate(
            zip(model["state_mean"].T, model["state_spread"].T, strict=True)
        ):
            cost = 0.5 * ((levels - mean[sensor]) / spread[sensor]) ** 2 + np.log(spread[sensor])
            is_better = cost < least_cost
            best[is_better], least_cost[is_better] = state + 1, cost[is_better]
        return best


def _sentence(seen: float, expected: float, low: float, high: float) -> str:
    said = f"Expected about {_figure(expected)} ({_figure(low)} to {_figure(high)}), saw {_figure(seen)}."
    return f"{said} It alerts together with earlier or nearby readings." if low <= seen <= high else said


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 9.5 else f"{value:.2g}"
