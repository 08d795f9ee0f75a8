"""Alerts raise the benefit of the roads around them, and fade."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from brb.arrays import Floats
from brb.errors import InputError, did_you_mean
from brb.tables import Table, read_table
from scheduler.site import columns
from scheduler.site.model import Site
from scheduler.site.sensors import MEASURE_MARK, TIME_NAMES, Positions, first_column, read_sensors
from scheduler.site.times import parse_times

RADIUS_M = 150.0
HALF_LIFE_S = 3600.0
LIFE_S = 8 * HALF_LIFE_S

_FARTHEST_ROAD_M = 1000.0
_SHARE_OF_SITE = 0.5
"""What one fresh alert adds, as a share of the whole site's benefit."""
_MOST_SHARE_OF_SITE = 2.0
_RINGS = 5


@dataclass(frozen=True)
class Alert:
    time: pd.Timestamp
    """With its time zone."""
    x_m: float
    y_m: float
    strength: float = 1.0
    """From 0 to 1."""
    source: str = ""
    evidence: str = ""

    def weight_at(self, at: pd.Timestamp) -> float:
        age_s = (at - self.time).total_seconds()
        return float(self.strength * 0.5 ** (age_s / HALF_LIFE_S)) if 0 <= age_s <= LIFE_S else 0.0


def read_alerts(site: Site, path: str | Path) -> tuple[Alert, ...]:
    """The alerts in what `brb detect` wrote, or in a table of times and positions. Oldest first."""
    known = ("time", "sensor", "alert", "strength", "evidence", *columns.POSITION_COLUMNS)
    table = columns.with_usual_spellings(read_table(Path(path), (*known, *TIME_NAMES)), known)
    time_column = first_column(table, TIME_NAMES) or "time"
    table.require(time_column)
    table = replace(table, cells=table.cells[table.flags("alert", blank="alert" not in table)])
    if not len(table):
        return ()
    times = pd.DatetimeIndex(parse_times(table, time_column, timezone=site.settings.timezone))
    table.refuse(times.isna(), time_column, "the time is blank", "Fill it in, or remove the row.")
    strength = np.nan_to_num(columns.numbers_within(table, "strength", 0, 1), nan=1)
    points_m = _points_m(site, table)
    rows = zip(
        times, points_m.tolist(), strength.tolist(), table.text("sensor"), table.text("evidence"), strict=True
    )
    alerts = (Alert(time, x_m, y_m, *rest) for time, (x_m, y_m), *rest in rows)
    return tuple(sorted(alerts, key=lambda alert: alert.time))


def _points_m(site: Site, table: Table) -> Floats:
    if first_column(table, columns.POSITION_COLUMNS) or "sensor" not in table:
        return site.projection.to_metres(columns.positions(table, site.settings.crs))
    places = places_of_sensors(site)
    try:
        return np.array([place_of(name, places) for name in table.text("sensor")])
    except InputError as error:
        raise InputError(error.problem, error.remedy, file=table.path, place="column 'sensor'") from None


def alerts_from_scores(site: Site, scores: pd.DataFrame) -> tuple[Alert, ...]:
    """The alerting rows of a detector's scores, each at its sensor."""
    raised = scores[scores["alert"]]
    places = places_of_sensors(site) if len(raised) else {}
    rows = raised[["time" if "time" in raised else "recorded", "strength", "sensor", "evidence"]]
    return tuple(
        Alert(_on_site(site, pd.Timestamp(time)), *place_of(sensor, places), strength, sensor, evidence)
        for time, strength, sensor, evidence in rows.itertuples(index=False)
    )


def _on_site(site: Site, time: pd.Timestamp) -> pd.Timestamp:
    zone = site.settings.timezone
    return time.tz_convert(zone) if time.tz else time.tz_localize(zone, True, "shift_forward")


def places_of_sensors(site: Site) -> Positions:
    """A camera's frames are scored under the camera's own id."""
    return {camera.id: (camera.x_m, camera.y_m) for camera in site.cameras} | read_sensors(site)


def place_of(sensor: str, places: Positions) -> tuple[float, float]:
    if place := places.get(sensor) or places.get(sensor.rpartition(MEASURE_MARK)[0]):
        return place
    remedy = f"List it there, or score with --sensor ID. {did_you_mean(sensor, places)}"
    raise InputError(f"the sensor {sensor!r} is not in the site's sensors.csv", remedy)


def active_alerts(alerts: Iterable[Alert], at: pd.Timestamp) -> tuple[Alert, ...]:
    """The alerts that count at a time, strongest first. Of those at one spot, only the strongest does."""
    by_spot: dict[tuple[float, float], Alert] = {}
    live = (alert for alert in alerts if alert.weight_at(at))
    for alert in sorted(live, key=lambda each: each.weight_at(at), reverse=True):
        by_spot.setdefault((alert.x_m, alert.y_m), alert)
    return tuple(by_spot.values())


def with_alerts(site: Site, alerts: Iterable[Alert], at: pd.Timestamp) -> Site:
    """The site as it should be guarded at a time. Benefits are scaled back to a maximum of 1."""
    at = _on_site(site, at)
    roads, active = site.roads, active_alerts(alerts, at)
    if not active or not len(roads):
        return site
    tree, added = shapely.STRtree(roads.lines), np.zeros(len(roads))
    for alert in active:
        spot = shapely.Point(alert.x_m, alert.y_m)
        _, apart_m = tree.query_nearest(spot, max_distance=_FARTHEST_ROAD_M, return_distance=True)
        if not len(apart_m):
            message = "The alert at %s changes nothing: no road with a geometry is within %g m of it."
            logging.getLogger("brb").warning(message, alert.time, _FARTHEST_ROAD_M)
            continue
        # Length within widening rings: nearer metres count for more, and splitting a street adds nothing.
        rings = shapely.buffer(spot, apart_m[0] + RADIUS_M * np.arange(1, _RINGS + 1) / _RINGS)
        near = tree.query(rings[-1])
        inside_m = shapely.length(shapely.intersection(roads.lines[near, None], rings))
        closeness = inside_m @ (1 / np.arange(1, _RINGS + 1) ** 2)
        if closeness.any():
            share = _SHARE_OF_SITE * alert.weight_at(at) * closeness / closeness.sum()
            added[near] = np.maximum(added[near], share)
    if not added.any():
        return site
    benefit = roads.benefit + added * min(1, _MOST_SHARE_OF_SITE / added.sum()) * roads.benefit.sum()
    return replace(site, roads=replace(roads, benefit=benefit / max(benefit.max(), 1)))
