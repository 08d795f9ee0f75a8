"""Reads `sensors.csv`: where each counter, microphone or watched camera stands."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from brb.arrays import Floats
from brb.tables import Table
from scheduler.site import columns
from scheduler.site.model import Site
from scheduler.site.projection import LOCAL, LON_LAT, Projection

TIME_NAMES = ("time", "timestamp", "datetime", "date_time", "date", "recorded")
_THINGS = ("sensor", "cell", "mesh", "detector", "station", "counter", "location", "site", "series", "camera")
SENSOR_NAMES = (*(thing + end for thing in _THINGS for end in ("", "_id", "_code", "_name")), "id")
MEASURE_MARK = ":"
"""A long table with several measures gives series named like `s1:flow` and `s1:speed`."""

Positions = dict[str, tuple[float, float]]


def first_column(table: Table, names: Iterable[str]) -> str | None:
    return next((name for name in names if name in table), None)


def _read(path: Path) -> tuple[Table, tuple[str, ...]]:
    table = columns.read_site_table(path, ("id", "name", *columns.POSITION_COLUMNS))
    table.require("id")
    return table, columns.unique_ids(table, "s")


def _by_id(ids: Iterable[str], points_m: Floats) -> Positions:
    return {name: (x_m, y_m) for name, (x_m, y_m) in zip(ids, points_m.tolist(), strict=True)}


def read_sensors(site: Site) -> Positions:
    """Each sensor's position in the site's metres. Empty if the site lists none."""
    if not (site.folder / "sensors.csv").exists():
        return {}
    table, ids = _read(site.folder / "sensors.csv")
    points_m = site.projection.to_metres(columns.positions(table, site.settings.crs))
    if len(site.roads) or site.cameras:
        columns.refuse_far(
            table, "lon" if "lon" in table else "x", site.projection, points_m, np.arange(len(ids))
        )
    return _by_id(ids, points_m)


def read_positions(path: Path) -> Positions:
    """A list of sensors that belongs to no site."""
    return positions_anywhere(*_read(path))


def positions_anywhere(table: Table, ids: Iterable[str]) -> Positions:
    """Positions on a plane of their own, which is enough to tell which sensors are neighbours."""
    table = columns.with_usual_spellings(table, columns.POSITION_COLUMNS)
    crs = LOCAL if "x" in table else LON_LAT
    points = columns.positions(table, crs)
    return _by_id(ids, Projection.around(crs, points).to_metres(points))
