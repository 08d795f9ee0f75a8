"""Scores counts as they are posted, and keeps the recent ones as evidence for their alerts."""

import secrets
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import pandas as pd

from brb.errors import InputError, did_you_mean
from scheduler.detectors.counts.detector import SITE_FEED, SITE_MODEL, CountsDetector
from scheduler.detectors.counts.monitor import Monitor
from scheduler.detectors.counts.readings import Readings
from scheduler.live.audit import DAY_S, moment
from scheduler.live.events import Events, RaisedAlert, refuse_future
from scheduler.live.refusals import Conflict
from scheduler.live.store import Store
from scheduler.planning.alerts import HALF_LIFE_S, LIFE_S, place_of, places_of_sensors
from scheduler.site.model import Site

KEPT_S = DAY_S
MOST_READINGS = 20_000

_EVIDENCE_READINGS = 48
_ID_PREFIX = "counts-"  # other detectors may post alerts under the same sensor's name


class Reading(NamedTuple):
    sensor: str
    time_s: float
    value: float


@dataclass(frozen=True)
class Evidence:
    time: datetime
    seen: float
    expected: float
    low: float
    high: float
    alert: bool


@dataclass(frozen=True)
class Scored:
    scored: int
    repeated: int
    """Readings that had been posted before."""
    alerts: list[RaisedAlert]


class Sensors:
    def __init__(self, site: Site, store: Store, events: Events, detector: CountsDetector | None) -> None:
        self.detector = detector
        self.places = places_of_sensors(site)
        self._store = store
        self._events = events
        self._monitor: Monitor | None = None
        self._batches = 0
        if detector:  # any compiling happens now, and not later with the store held
            detector.monitor().score(_batch([Reading(detector.sensors[0], time.time(), 0)]))

    def post(self, who: str, readings: Sequence[Reading]) -> Scored:
        """A batch that is refused changes nothing."""
        with self._store.transaction():
            monitor = self._monitor_in_step()
            new = self._new(monitor, readings)
            if not new:
                return Scored(0, len(readings), [])
            self._batches += 1
            self._store.set_setting("reading_batches", self._batches)
            scores = monitor.score(_batch(new))
            scores["time"] = pd.DatetimeIndex(pd.to_datetime(scores["time"], utc=True)).as_unit("s").asi8
            rows = scores[["sensor", "time", "seen", "expected", "low", "high", "alert"]].itertuples(
                index=False
            )
            self._store.write_many("INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            raised = scores[scores["alert"] & (scores["time"] > time.time() - LIFE_S + 1)]
            alerts = [
                self._alert(who, *row) for row in raised[["sensor", "time", "strength", "evidence"]].values
            ]
            return Scored(
                len(new), len(readings) - len(new), list({each.id: each for each in alerts}.values())
            )

    def evidence(self, sensor: str) -> list[Evidence]:
        """A sensor's latest readings, oldest first."""
        query = "SELECT * FROM readings WHERE sensor = ? ORDER BY time DESC LIMIT ?"
        return [_evidence(row) for row in reversed(self._store.rows(query, sensor, _EVIDENCE_READINGS))]

    def forget_old(self) -> None:
        self._store.write("DELETE FROM readings WHERE time < ?", time.time() - KEPT_S)

    def _alert(self, who: str, sensor: str, time_s: float, strength: float, evidence: str) -> RaisedAlert:
        """Unusual readings that follow one another are one alert."""
        if going_on := self._events.prolong_alert(
            _ID_PREFIX, sensor, time_s - HALF_LIFE_S, time_s, strength, evidence
        ):
            return going_on
        spot_m, new_id = place_of(sensor, self.places), _ID_PREFIX + secrets.token_hex(4)
        return self._events.raise_alert(who, spot_m, strength, sensor, evidence, time_s, new_id)

    def _monitor_in_step(self) -> Monitor:
        """After a restart, or a batch that failed to be stored, the stored readings are scored again."""
        if self.detector is None:
            remedy = (
                f"Put {SITE_MODEL} from `brb detect counts fit`, or {SITE_FEED}, in its folder, and restart."
            )
            raise Conflict("the site has no model of normal counts", remedy)
        stored_batches = self._store.setting("reading_batches", 0)
        if self._monitor is None or self._batches != stored_batches:
            monitor = self.detector.monitor()
            stored = (Reading(*row) for row in self._store.rows("SELECT sensor, time, seen FROM readings"))
            if known := [reading for reading in stored if monitor.position_of(reading.sensor) is not None]:
                monitor.score(_batch(known))
            self._monitor, self._batches = monitor, stored_batches
        return self._monitor

    def _new(self, monitor: Monitor, readings: Sequence[Reading]) -> list[Reading]:
        new: dict[tuple[str, int], float] = {}
        for given, time_s, value in readings:
            if (position := monitor.position_of(given)) is None:
                raise InputError(f"the model knows no sensor {given!r}", did_you_mean(given, monitor.sensors))
            sensor, second = key = monitor.sensors[position], int(time_s)
            place_of(sensor, self.places)
            refuse_future(time_s)
            which = f"the reading of {sensor!r} at {moment(second).isoformat()}"
            if time_s < time.time() - KEPT_S:
                raise InputError(
                    f"{which} is stale", "Send readings within a day, or use `brb detect counts score`."
                )
            query = "SELECT time, seen FROM readings WHERE sensor = ? AND time >= ? ORDER BY time LIMIT 1"
            stored = self._store.row(query, *key)
            if stored and stored["time"] > second:
                raise Conflict(f"{which} is out of order", "Send each sensor's readings oldest first.")
            if (stored["seen"] if stored else new.setdefault(key, value)) != value:
                raise Conflict(f"{which} already came with another value", "Send one value for each second.")
        return [Reading(*key, value) for key, value in new.items()]


def _batch(readings: Sequence[Reading]) -> Readings:
    sensors, times_s, values = zip(*readings, strict=True)
    return Readings.of(pd.to_datetime(times_s, unit="s", utc=True), sensors, values)


def _evidence(row: sqlite3.Row) -> Evidence:
    return Evidence(
        moment(row["time"]), row["seen"], row["expected"], row["low"], row["high"], bool(row["alert"])
    )
