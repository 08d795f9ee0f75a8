"""Readings of one sensor or many, from a wide or a long table."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brb.arrays import Bools, Floats, Ints, Objects
from brb.errors import InputError
from brb.tables import Table, column_key, read_table
from scheduler.site.documents import validated
from scheduler.site.sensors import (
    MEASURE_MARK,
    SENSOR_NAMES,
    TIME_NAMES,
    first_column,
    positions_anywhere,
    read_positions,
)
from scheduler.site.settings import Settings, read_settings
from scheduler.site.times import ClockReadings, parse_times

MAX_SENSORS = 20_000
MAX_READINGS = 20_000_000
MAX_VALUE = 1e15

_TOO_LARGE = (f"a reading is beyond {MAX_VALUE:g}", "Leave a failed reading blank.")
_PLACE_COLUMNS = ("lon", "lat", "x", "y", "longitude", "latitude", "lng")
_OFFSET = r"(?i)(?<=:\d\d)(\.\d+)?\s*(?:Z|[+-]\d\d(?::?\d\d)?)$"


@dataclass(frozen=True, eq=False)
class Readings:
    """One entry a reading, oldest first. `sensor` indexes `sensors`."""

    sensors: tuple[str, ...]
    sensor: Ints
    values: Floats
    instant_s: Ints
    """Seconds since 1970, which order the readings and measure the gaps."""
    clock_s: Ints
    """The same on the local clock, which is what daily habits follow."""
    has_zone: bool
    timezone: str = ""
    positions_m: dict[str, tuple[float, float]] = field(default_factory=dict)
    path: Path | None = None

    @classmethod
    def of(cls, times: Iterable[Any], sensors: Iterable[str] | str, values: Iterable[float]) -> "Readings":
        """Readings from equally long sequences. Naive times are on the local clock; NaN is a gap."""
        index, numbers = pd.DatetimeIndex(times), np.fromiter(values, np.float64)
        names = np.array([sensors] * len(index) if isinstance(sensors, str) else list(sensors), dtype=object)
        if not len(index) == len(names) == len(numbers) or index.hasnans:
            raise InputError("each reading needs a time, a sensor and a value", "Give all three.")
        return _ordered(names, numbers, _seconds(index), _seconds(index.tz_localize(None)), bool(index.tz))

    def __len__(self) -> int:
        return len(self.values)

    def part(self, rows: Ints | Bools) -> "Readings":
        """Some of the readings, in their order. Sensors with none of them are dropped."""
        present, sensor = np.unique(self.sensor[rows], return_inverse=True)
        return replace(
            self,
            sensors=tuple(self.sensors[each] for each in present),
            sensor=sensor,
            values=self.values[rows],
            instant_s=self.instant_s[rows],
            clock_s=self.clock_s[rows],
        )

    def by_time(self) -> Iterator["Readings"]:
        """The readings of each moment in turn, to replay a recorded feed."""
        for rows in np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.instant_s)) + 1):
            yield self.part(rows)

    def in_zone(self, timezone: str) -> "Readings":
        """The same readings on a zone's clock. Naive times are taken to be on it already."""
        if timezone in ("", self.timezone):
            return self
        is_utc = np.full(len(self), self.has_zone)
        times = ClockReadings(self.instant_s.astype("datetime64[s]"), is_utc, ~is_utc).in_zone(timezone)
        instant_s, clock_s = _seconds(times), _seconds(times.tz_localize(None))
        moved = replace(self, instant_s=instant_s, clock_s=clock_s, has_zone=True, timezone=timezone)
        return moved.part(np.argsort(instant_s, kind="stable"))

    def written_times(self) -> Objects:
        """ISO 8601, with the UTC offset where one is known."""
        text = np.datetime_as_string(self.clock_s.astype("datetime64[s]")).astype(object)
        if not self.has_zone:
            return text
        minutes, which = np.unique((self.clock_s - self.instant_s) // 60, return_inverse=True)
        offsets = [f"{'-' if each < 0 else '+'}{abs(each) // 60:02}:{abs(each) % 60:02}" for each in minutes]
        return np.asarray(text + np.array(offsets, dtype=object)[which])


def _seconds(times: Any) -> Ints:
    return np.array(pd.DatetimeIndex(times).as_unit("s").asi8)


def _ordered(
    names: Objects, values: Floats, instant_s: Ints, clock_s: Ints, has_zone: bool, path: Path | None = None
) -> Readings:
    if (np.abs(values) > MAX_VALUE).any():
        raise InputError(*_TOO_LARGE)
    kept = np.flatnonzero(~np.isnan(values))
    sensor, sensors = pd.factorize(names[kept])
    if len(sensors) > MAX_SENSORS or len(kept) > MAX_READINGS:
        problem = f"{len(kept):,} readings of {len(sensors):,} sensors are too many"
        raise InputError(
            problem, f"Split them: the limits are {MAX_READINGS:,} and {MAX_SENSORS:,}.", file=path
        )
    order = np.argsort(instant_s[kept], kind="stable")
    kept = kept[order]
    return Readings(
        tuple(map(str, sensors)), sensor[order], values[kept], instant_s[kept], clock_s[kept], has_zone
    )


def read_readings(
    source: str | Path | pd.DataFrame,
    *,
    timezone: str | None = None,
    day_first: bool | None = None,
    sensors_file: Path | None = None,
) -> Readings:
    """Read a column for each sensor, or a row for each time and sensor.

    A `site.toml` or `sensors.csv` beside the table gives the time zone or the positions.
    """
    if timezone:
        validated(Settings, {"timezone": timezone}, None)
    if isinstance(source, pd.DataFrame):
        return _from_table(_as_table(source), timezone, day_first, sensors_file)
    path = Path(source)
    table = read_table(path, (*TIME_NAMES, *SENSOR_NAMES, "value", "count"))
    settings_file, positions_file = files_beside(path)
    if not timezone and settings_file.is_file():
        timezone = read_settings(settings_file).timezone
    if not sensors_file and positions_file.is_file() and positions_file != path:
        sensors_file = positions_file
    return _from_table(table, timezone, day_first, sensors_file)


def files_beside(table: Path) -> tuple[Path, Path]:
    """The settings and the positions that are read with a table, if they exist."""
    return table.parent / "site.toml", table.parent / "sensors.csv"


def _as_table(frame: pd.DataFrame) -> Table:
    frame = frame.reset_index(drop=not isinstance(frame.index, pd.DatetimeIndex))
    headings = {column_key(str(name)): str(name) for name in frame.columns}
    if len(headings) < frame.shape[1]:
        raise InputError("two columns have the same name", "Remove or rename one.")
    return Table(Path("table"), frame.astype(str).fillna("").set_axis(list(headings), axis=1), headings)


def _from_table(
    table: Table, timezone: str | None, day_first: bool | None, sensors_file: Path | None
) -> Readings:
    if not len(table):
        raise InputError("there is a header but no readings", "Add a row for each time.", file=table.path)
    table, time_column = _with_time_column(table)
    instant_s, clock_s, has_zone = _times(table, time_column, timezone, day_first)
    others = [key for key in table.headings if key != time_column]
    is_placed = {"x", "y"} <= set(others) or not {"lat", "latitude"}.isdisjoint(others)
    places = [key for key in others if key in _PLACE_COLUMNS and is_placed]
    owners, others = _owners(table, [key for key in others if key not in places], places, instant_s)
    measures = _measures(table, others)
    if owners is None:
        names = [np.full(len(table), heading, dtype=object) for heading in measures]
    else:
        names = [owners + MEASURE_MARK + heading for heading in measures] if len(measures) > 1 else [owners]
    instant_s, clock_s = (np.tile(each, len(measures)) for each in (instant_s, clock_s))
    values = np.concatenate(list(measures.values()))
    readings = _ordered(np.concatenate(names), values, instant_s, clock_s, has_zone, table.path)
    positions_m = read_positions(sensors_file) if sensors_file else {}
    if places and owners is not None:
        first = ~pd.Index(owners).duplicated()
        positions_m = positions_anywhere(replace(table, cells=table.cells[first]), owners[first])
    return replace(readings, timezone=timezone or "", positions_m=positions_m, path=table.path)


def _with_time_column(table: Table) -> tuple[Table, str]:
    """The table with its time in one column: a date and a time of day are joined."""
    if "date" in table and (clock := first_column(table, ("time", "hour"))):
        of_day = pd.Series(table.text(clock)).str.replace(r"^(\d{1,2})$", r"\1:00", regex=True)
        joined = table.cells[clock]
        if of_day.str.match(r"\d{1,2}[:.]\d\d(?![./-]\d{4})").any():
            days = pd.Series(table.text("date")).str.removesuffix(" 00:00:00")
            joined = (days + " " + of_day).to_numpy(dtype=object)
        cells = table.cells.assign(date=joined).drop(columns=clock)
        return replace(table, cells=cells, headings={key: table.headings[key] for key in cells}), "date"
    named = (key for key in table.headings if re.match(r"(date|time)(stamp)?_|.*_(date|timestamp)$", key))
    return table, first_column(table, TIME_NAMES) or next(named, next(iter(table.headings)))


def _times(
    table: Table, column: str, timezone: str | None, day_first: bool | None
) -> tuple[Ints, Ints, bool]:
    def parse(source: Table) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(parse_times(source, column, timezone=timezone or "UTC", day_first=day_first))

    times = parse(table)
    table.refuse(times.isna(), column, "the time is blank", "Fill it in, or remove the row.")
    if timezone:
        return _seconds(times), _seconds(times.tz_convert(timezone).tz_localize(None)), True
    # With no zone named, the clock is what was written before any offset.
    which, written = pd.factorize(table.text(column))
    bare = pd.Series(written).str.replace(_OFFSET, r"\1", regex=True).to_numpy(dtype=object)
    if (bare == written).all():
        return _seconds(times), _seconds(times), False
    clock = parse(replace(table, cells=table.cells.assign(**{column: bare[which]})))
    return _seconds(times), _seconds(clock), True


def _owners(
    table: Table, columns: list[str], places: list[str], instant_s: Ints
) -> tuple[Objects | None, list[str]]:
    """Each row's sensor if the table is long, and the columns that are left."""
    times_repeat = len(np.unique(instant_s)) < 0.6 * len(instant_s)
    # A column called `id` may just number the rows, and one called `sensor` may be the only measure.
    named = [key for key in SENSOR_NAMES if key in columns and len(columns) > 1]
    column = next((key for key in named if key != "id" or times_repeat), None)
    if column is None and "id" in named:
        column = "id" if table.cells["id"].duplicated().any() or len(table) == 1 else None
    columns = [key for key in columns if key not in named]
    if column is None and times_repeat and not places:
        column = next((key for key in columns if _is_text(table, key)), None)
        if column is None:
            remedy = "Name the column that tells the sensors apart 'sensor', or remove the repeats."
            raise InputError("most times come more than once", remedy, file=table.path)
    if column:
        table.refuse(table.text(column) == "", column, "the sensor is blank", "Name it, or remove the row.")
        return table.text(column), [key for key in columns if key != column]
    if len(places) > 1:
        return table.text(places[0]) + " " + table.text(places[1]), columns
    return None, columns


def _is_text(table: Table, column: str) -> bool:
    """Whether a column holds words and no number. One with both has a mistake, which reading points out."""
    try:
        table.numbers(column)
    except InputError:
        return bool(np.isnan(table.numbers(column, lenient=True)).all())
    return False


def _measures(table: Table, columns: list[str]) -> dict[str, Floats]:
    measures = {}
    for key in columns:
        if not table.headings[key] or _is_text(table, key):
            logging.getLogger("brb").warning(
                "%s: column %r is left out, as it has no name or no numbers.", table.path, table.headings[key]
            )
        elif table.headings[key] in measures:
            problem = f"two columns are named {table.headings[key]!r}"
            raise InputError(problem, "Remove or rename one.", file=table.path)
        else:
            measures[table.headings[key]] = values = table.numbers(key)
            table.refuse(np.abs(values) > MAX_VALUE, key, *_TOO_LARGE)
    if all(np.isnan(values).all() for values in measures.values()):
        remedy = "Give a time column, then a column of numbers for each sensor."
        raise InputError("no column holds readings", remedy, file=table.path)
    return measures
