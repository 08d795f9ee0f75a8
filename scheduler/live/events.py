"""Incidents, alerts and road closures. The store is their only copy."""

import secrets
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from brb.errors import InputError, did_you_mean
from scheduler.live.audit import DAY_S, AuditLog, moment
from scheduler.live.refusals import Conflict, NotFound, TooMany
from scheduler.live.spots import Locator, Place, Point
from scheduler.live.store import Store
from scheduler.planning.alerts import LIFE_S
from scheduler.site.model import Site
from scheduler.site.names import Names

MOST_SEVERITY = 5
MOST_OPEN_INCIDENTS = 500
MOST_ALERTS = 500
"""Only this many count at once: the newest."""
CLOCK_SKEW_S = 60
"""How far ahead of the server's clock a reported time may be."""


@dataclass(frozen=True)
class Incident:
    id: str
    time: datetime
    place: Place
    severity: int
    note: str
    who: str
    closed: datetime | None


@dataclass(frozen=True)
class RaisedAlert:
    id: str
    time: datetime
    place: Place
    strength: float
    source: str
    evidence: str
    dismissed: datetime | None


@dataclass(frozen=True)
class Closure:
    road: str
    name: str
    time: datetime
    who: str
    why: str


def refuse_future(time_s: float) -> None:
    if (ahead_s := time_s - time.time()) > CLOCK_SKEW_S:
        remedy = "Check the sender's clock and its UTC offset."
        raise InputError(f"the time is {ahead_s:,.0f} s ahead of the server's clock", remedy)


class Events:
    def __init__(self, site: Site, store: Store, locator: Locator, names: Names) -> None:
        self._roads = site.roads
        self._names = names
        self._store = store
        self._locator = locator
        self._audit = AuditLog(store)

    def incidents(self, closed_since_s: float = float("inf")) -> list[Incident]:
        """The open ones and those lately closed, newest first."""
        query = "SELECT * FROM incidents WHERE closed IS NULL OR closed >= ? ORDER BY time DESC LIMIT 5000"
        return list(map(self._incident, self._store.rows(query, closed_since_s)))

    def report_incident(
        self,
        who: str,
        spot_m: Point,
        severity: int,
        note: str,
        time_s: float | None = None,
        given_id: str | None = None,
    ) -> Incident:
        """A report that repeats an earlier one gives that one back."""
        refuse_future(time_s or 0)
        content = (*self._locator.to_stored(spot_m), severity, note)
        with self._store.transaction():
            same = (
                "(x, y, severity, note) = (?, ?, ?, ?)"
                " AND (time = ?5 OR ?5 IS NULL AND (closed IS NULL OR ?6))"
            )
            if earlier := self._earlier("incidents", given_id, same, *content, time_s, given_id is not None):
                return self._incident(earlier)
            if (
                self._store.rows("SELECT count(*) FROM incidents WHERE closed IS NULL")[0][0]
                >= MOST_OPEN_INCIDENTS
            ):
                raise TooMany(f"{MOST_OPEN_INCIDENTS} incidents are open, which is the limit", "Close some.")
            new_id = given_id or secrets.token_hex(4)
            row = (new_id, time_s or time.time(), *content, who)
            self._store.write("INSERT INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", *row)
            incident = self._incident(self._by_id("incident", new_id))
            self._audit.record(
                who, "incident.report", new_id, note, severity=severity, **incident.place.lasting
            )
            return incident

    def close_incident(self, who: str, incident_id: str, why: str) -> Incident:
        with self._store.transaction():
            if self._by_id("incident", incident_id)["closed"] is None:
                self._store.write("UPDATE incidents SET closed = ? WHERE id = ?", time.time(), incident_id)
                self._audit.record(who, "incident.close", incident_id, why)
            return self._incident(self._by_id("incident", incident_id))

    def alerts(self, since_s: float = 0) -> list[RaisedAlert]:
        """Those that have neither faded away nor been dismissed, newest first."""
        query = "SELECT * FROM alerts WHERE dismissed IS NULL AND time > ? ORDER BY time DESC LIMIT ?"
        return list(
            map(self._alert, self._store.rows(query, max(since_s, time.time() - LIFE_S), MOST_ALERTS))
        )

    def raise_alert(
        self,
        who: str,
        spot_m: Point,
        strength: float,
        source: str,
        evidence: str,
        time_s: float | None = None,
        given_id: str | None = None,
    ) -> RaisedAlert:
        """A post that repeats an earlier one gives that one back."""
        now_s = time.time()
        refuse_future(time_s or 0)
        if time_s is not None and time_s < now_s - LIFE_S:
            problem = f"the alert is stale: it faded away {LIFE_S / 3600:g} hours after its time"
            raise InputError(problem, "Send alerts as they happen, and check the sender's clock.")
        content = (*self._locator.to_stored(spot_m), strength, source, evidence)
        with self._store.transaction():
            same = (
                "(x, y, strength, source, evidence) = (?, ?, ?, ?, ?)"
                " AND (time = ?6 OR ?6 IS NULL AND time > ?7)"
            )
            retried_since_s = 0 if given_id else now_s - CLOCK_SKEW_S
            if earlier := self._earlier("alerts", given_id, same, *content, time_s, retried_since_s):
                return self._alert(earlier)
            new_id = given_id or secrets.token_hex(4)
            row = (new_id, time_s or now_s, *content)
            self._store.write("INSERT INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", *row)
            alert = self._alert(self._by_id("alert", new_id))
            self._audit.record(who, "alert.raise", new_id, evidence, source=source, **alert.place.lasting)
            return alert

    def prolong_alert(
        self, id_prefix: str, source: str, since_s: float, time_s: float, strength: float, evidence: str
    ) -> RaisedAlert | None:
        """Bring a source's recent alert up to date, if it has one. A dismissed alert stays dismissed."""
        with self._store.transaction():
            query = (
                "SELECT id FROM alerts WHERE instr(id, ?) = 1 AND source = ? AND time >= ? ORDER BY time DESC"
            )
            if not (recent := self._store.row(query, id_prefix, source, since_s)):
                return None
            statement = "UPDATE alerts SET time = ?, strength = ?, evidence = ? WHERE id = ?"
            self._store.write(statement, time_s, strength, evidence, recent["id"])
            return self._alert(self._by_id("alert", recent["id"]))

    def dismiss_alert(self, who: str, alert_id: str, why: str) -> RaisedAlert:
        with self._store.transaction():
            if self._by_id("alert", alert_id)["dismissed"] is None:
                self._store.write("UPDATE alerts SET dismissed = ? WHERE id = ?", time.time(), alert_id)
                self._audit.record(who, "alert.dismiss", alert_id, why)
            return self._alert(self._by_id("alert", alert_id))

    def closures(self) -> list[Closure]:
        positions = self._roads.position_by_id
        return [
            Closure(road, self._names.street(positions[road]), moment(time_s), who, why)
            for road, time_s, who, why in self._store.rows("SELECT * FROM closures ORDER BY time DESC, road")
            if road in positions
        ]

    def close_roads(self, who: str, roads: Sequence[str], why: str) -> list[Closure]:
        with self._store.transaction():
            for road in map(self._known_road, roads):
                if self._store.write(
                    "INSERT OR IGNORE INTO closures VALUES (?, ?, ?, ?)", road, time.time(), who, why
                ):
                    self._audit.record(who, "road.close", road, why)
            return self.closures()

    def reopen_roads(self, who: str, roads: Sequence[str], why: str) -> list[Closure]:
        with self._store.transaction():
            for road in map(self._known_road, roads):
                if self._store.write("DELETE FROM closures WHERE road = ?", road):
                    self._audit.record(who, "road.reopen", road, why)
            return self.closures()

    def forget_old(self) -> None:
        oldest_s = time.time() - self._audit.keep_days * DAY_S
        self._store.write("DELETE FROM incidents WHERE closed < ?", oldest_s)
        self._store.write("DELETE FROM alerts WHERE time < ?", oldest_s)

    def _known_road(self, road: str) -> str:
        if road not in self._roads.position_by_id:
            raise NotFound(f"there is no road {road!r}", did_you_mean(road, self._roads.ids))
        return road

    def _earlier(self, table: str, given_id: str | None, same: str, *values: object) -> sqlite3.Row | None:
        alike = self._store.rows(f"SELECT * FROM {table} WHERE {same}", *values)
        earlier = next((row for row in alike if given_id in (None, row["id"])), None)
        if earlier is None and self._store.row(f"SELECT 1 FROM {table} WHERE id = ?", given_id):
            raise Conflict(
                f"the id {given_id!r} was already used for something else",
                "Give a new id. An event cannot be edited.",
            )
        return earlier

    def _by_id(self, kind: str, event_id: str) -> sqlite3.Row:
        if found := self._store.row(f"SELECT * FROM {kind}s WHERE id = ?", event_id):
            return found
        raise NotFound(f"there is no {kind} {event_id!r}", f"GET /api/{kind}s lists them.")

    def _incident(self, row: sqlite3.Row) -> Incident:
        incident_id, time_s, x, y, severity, note, who, closed_s = row
        place = self._locator.from_stored(x, y)
        return Incident(
            incident_id, moment(time_s), place, severity, note, who, closed_s and moment(closed_s)
        )

    def _alert(self, row: sqlite3.Row) -> RaisedAlert:
        alert_id, time_s, x, y, strength, source, evidence, dismissed_s = row
        place, dismissed = self._locator.from_stored(x, y), dismissed_s and moment(dismissed_s)
        return RaisedAlert(alert_id, moment(time_s), place, strength, source, evidence, dismissed)
