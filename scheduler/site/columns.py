"""What the tables in a site's folder have in common: their columns, ids and positions."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from brb.arrays import Bools, Floats, Ints
from brb.errors import InputError, did_you_mean
from brb.tables import Table, read_table
from scheduler.site.projection import LOCAL, LON_LAT, MAX_RADIUS_M, Projection, convert

POSITION_COLUMNS = ("lon", "lat", "x", "y")
MAX_LOCAL_M = 1e8

_OTHER_SPELLINGS = {
    "latitude": "lat",
    "lng": "lon",
    "longitude": "lon",
    "one_way": "oneway",
    "wkt": "geometry",
}


def with_usual_spellings(table: Table, known: Collection[str]) -> Table:
    """The table with "Longitude" as `lon`, and the like."""
    renames = {key: usual for key, usual in _OTHER_SPELLINGS.items() if usual in known and usual not in table}
    headings = {renames.get(key, key): heading for key, heading in table.headings.items()}
    return replace(table, cells=table.cells.rename(columns=renames), headings=headings)


def read_site_table(path: Path, known: Collection[str], others: Collection[str] = ()) -> Table:
    """Read one of a site's tables. Other columns are allowed, unless they look like a misspelling.

    `others` are further names that the caller reads, and that are never suggested.
    """
    table = with_usual_spellings(read_table(path, [*known, *others]), known)
    absent = [column for column in known if column not in table]
    for key, heading in table.headings.items():
        if key not in (*known, *others) and (meant := get_close_matches(key, absent, n=1, cutoff=0.75)):
            remedy = f"Did you mean {meant[0]!r}? If not, give it a name that is less alike."
            raise InputError("this column is not known", remedy, file=path, place=f"column {heading!r}")
    return table


def unique_ids(table: Table, prefix: str) -> tuple[str, ...]:
    """The `id` column. A blank one is numbered by its place in the table."""
    ids = tuple(given or f"{prefix}{number}" for number, given in enumerate(table.text("id"), start=1))
    if (repeats := np.flatnonzero(pd.Index(ids).duplicated())).size:
        repeated = ids[repeats[0]]
        problem = f"the id {repeated!r} is also used in row {table.cells.index[ids.index(repeated)]}"
        raise table.error(repeats[0], "id", problem, "Give each row its own id.")
    return ids


def references(table: Table, column: str, position_by_id: Mapping[str, int], kind: str) -> Ints:
    """Where the things that a column names stand in their own list."""
    table.require(column)
    names = table.text(column)
    for position, name in enumerate(names):
        if name not in position_by_id:
            problem = f"there is no {kind} {name!r}"
            raise table.error(position, column, problem, did_you_mean(name, position_by_id))
    return np.array([position_by_id[name] for name in names], dtype=np.int64)


def numbers_within(table: Table, column: str, low: float, high: float) -> Floats:
    values = table.numbers(column)
    remedy = f"Write a number from {low:g} to {high:g}."
    table.refuse((values < low) | (values > high), column, "{value} is out of range", remedy)
    return values


def positive_numbers(table: Table, column: str) -> Floats:
    values = table.numbers(column)
    table.refuse(values <= 0, column, "{value} is not above zero", "Write a positive number.")
    return values


def outside_lon_lat(points: Floats) -> Bools:
    return np.asarray((np.abs(points) > (180, 90)).any(axis=1))


def off_the_map(points: Floats, crs: str) -> Bools:
    """Which points cannot be positions in this coordinate system."""
    if crs == LOCAL:
        return np.asarray(~(np.abs(points) < MAX_LOCAL_M).all(axis=1))
    return np.asarray(~(np.abs(convert(points, crs, LON_LAT)) <= (180, 90)).all(axis=1))


def refuse_far(table: Table, column: str, projection: Projection, points_m: Floats, row: Ints) -> None:
    """Refuse the rows that have a point which cannot belong to this site."""
    is_far = np.isin(np.arange(len(table)), row[~projection.is_near(points_m)])
    problem = f"the position is over {MAX_RADIUS_M / 1000:,.0f} km from the rest of the site"
    table.refuse(is_far, column, problem, "Check its signs, and that longitude and latitude are not swapped.")


def positions(table: Table, crs: str) -> Floats:
    """Each row's position in the site's coordinates, from `lon, lat` or `x, y`."""
    is_lon_lat = "lon" in table or "lat" in table or (crs == LON_LAT and "x" not in table)
    if is_lon_lat and crs == LOCAL and "x" not in table:
        remedy = 'Give x and y in metres, or set crs = "EPSG:4326" in site.toml.'
        raise InputError("a local site has no longitude and latitude", remedy, file=table.path)
    is_lon_lat = is_lon_lat and crs != LOCAL
    columns = ("lon", "lat") if is_lon_lat else ("x", "y")
    table.require(*columns)
    points = np.column_stack([table.numbers(column) for column in columns])
    for column, values, limit in zip(columns, points.T, (180, 90), strict=True):
        table.refuse(np.isnan(values), column, "the position is blank", "Fill it in, or remove the row.")
        if is_lon_lat or crs == LON_LAT:
            remedy = 'Check the order of the columns. For metres, set crs = "local" in site.toml.'
            table.refuse(np.abs(values) > limit, column, "{value} is not in degrees", remedy)
    points = convert(points, LON_LAT, crs) if is_lon_lat else points
    table.refuse(
        off_the_map(points, crs), columns[0], "{value} is off the map", "Check it, and crs in site.toml."
    )
    return points
