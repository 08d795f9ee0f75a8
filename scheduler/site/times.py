"""Reads times as people and programs write them. A time with no offset is on the site's clock."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from brb.arrays import Bools, Floats, Ints, Objects
from brb.errors import InputError
from brb.tables import Table
from scheduler.site.time_spellings import Spelling, spelling_of

ISO_REMEDY = "Write it as 2024-03-31 18:30."

_TO_SHAPE = str.maketrans("012345678", "9" * 9)
_BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "nat", "none", "null")
_LONGEST = 64
_EXCEL_DAYS_TO_1970 = 25_569
_FIELDS = ("year", "month", "day", "first", "second_part", "clock_s", "offset_s")
# Names with one meaning. Others, such as CST and IST, are known only as names of the site's own zone.
_HOURS_BY_ZONE_NAME: dict[str, float] = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_HOURS_BY_ZONE_NAME |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}


class ClockReadings(NamedTuple):
    times: NDArray[np.datetime64]
    """In UTC where the text gave an offset, and otherwise as the clock showed. NaT if blank or unread."""
    is_utc: Bools
    is_unreadable: Bools

    def in_zone(self, timezone: str) -> pd.DatetimeIndex:
        """A time that the clocks skipped moves on an hour. One that they repeated goes by the rows' order."""
        shown = pd.DatetimeIndex(self.times[~self.is_utc])
        skipped = pd.Timedelta(hours=1)
        local = shown.tz_localize(timezone, ambiguous=np.ones(len(shown), dtype=bool), nonexistent=skipped)
        with suppress(ValueError):  # the order does not tell, so it is the first of the two
            local = shown.tz_localize(timezone, ambiguous="infer", nonexistent=skipped)
        utc = self.times.copy()
        utc[~self.is_utc] = local.tz_convert(None).to_numpy()
        return pd.DatetimeIndex(utc, tz="UTC").tz_convert(timezone)


def parse_times(
    table: Table, column: str, *, timezone: str, day_first: bool | None = None
) -> pd.DatetimeIndex:
    """A column as times in `timezone`, NaT where blank. Without `day_first`, dates must show their order."""
    table.require(column)
    readings = read_clock(table, column, timezone=timezone, day_first=day_first)
    table.refuse(readings.is_unreadable, column, "{value} is not a date and time", ISO_REMEDY)
    return readings.in_zone(timezone)


def parse_time(text: str, timezone: str) -> pd.Timestamp:
    """One time, such as an option's. "now" is now, and a time with no date is today's."""
    now = pd.Timestamp.now(timezone).floor("s")
    if text.strip().casefold() == "now":
        return now
    is_clock_alone = re.fullmatch(r"\d\d?((:\d\d){1,2}( ?[ap]m)?| ?[ap]m)", text.strip(), re.IGNORECASE)
    cells = pd.DataFrame({"time": [f"{now:%Y-%m-%d} {text}" if is_clock_alone else text]})
    try:
        time = parse_times(Table(Path(), cells, {"time": "time"}), "time", timezone=timezone)[0]
    except InputError as error:
        raise InputError(error.problem, error.remedy) from None
    if pd.isna(time):
        raise InputError("the time is blank", ISO_REMEDY)
    return time


def read_clock(
    table: Table, column: str, *, timezone: str, day_first: bool | None = None, order_remedy: str = ISO_REMEDY
) -> ClockReadings:
    """Read each shape of text once, and then all the rows of that shape together."""
    texts = np.array([" ".join(text.split())[:_LONGEST] for text in table.text(column)], dtype=object)
    shape_of_row, shapes = pd.factorize(np.array([text.translate(_TO_SHAPE) for text in texts], dtype=object))
    fields = {name: np.full(len(texts), np.nan) for name in _FIELDS}
    is_blank, is_dotted = np.zeros((2, len(texts)), dtype=bool)
    zone_hours = _HOURS_BY_ZONE_NAME | _own_zone_names(timezone)
    groups = np.split(np.argsort(shape_of_row, kind="stable"), np.cumsum(np.bincount(shape_of_row)))
    for shape, rows in zip(shapes, groups, strict=False):
        is_blank[rows] = shape.casefold() in _BLANKS
        if spelling := spelling_of(shape):
            is_dotted[rows] = spelling.words.get("gap") == "."
            for name, values in _read_fields(texts[rows], spelling, zone_hours).items():
                fields[name][rows] = values

    first, second = fields["first"], fields["second_part"]
    if day_first is None:
        day_first = _is_day_first(table, column, first, second, is_dotted, order_remedy)
    day, month = (first, second) if day_first else (second, first)
    day, month = np.fmax(day, fields["day"]), np.fmax(month, fields["month"])
    is_read = (month >= 1) & (month <= 12) & (fields["year"] >= 1900) & (fields["year"] < 2200)
    is_read &= ~np.isnan(fields["clock_s"])

    def whole(values: Floats) -> Ints:
        return np.where(is_read, values, 0).round().astype(np.int64)

    months = whole((fields["year"] - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + whole(day - 1)
    is_read &= days.astype("datetime64[M]") == months
    times = days.astype("datetime64[us]") + whole(
        (fields["clock_s"] - np.nan_to_num(fields["offset_s"])) * 1e6
    )
    times[~is_read] = np.datetime64("NaT")
    return ClockReadings(times, ~np.isnan(fields["offset_s"]), ~is_read & ~is_blank)


def _own_zone_names(timezone: str) -> dict[str, float]:
    seasons = [datetime(datetime.now().year, month, 1, tzinfo=ZoneInfo(timezone)) for month in (1, 7)]
    return {
        f"{day:%Z}".lower(): offset.total_seconds() / 3600 for day in seasons if (offset := day.utcoffset())
    }


def _read_fields(
    texts: Objects, spelling: Spelling, zone_hours: dict[str, float]
) -> dict[str, Floats | float]:
    """The fields of texts that share a spelling. `clock_s` is NaN where no clock shows such a time."""
    characters = texts.astype(str).view(np.uint32).reshape(len(texts), -1)
    number = dict.fromkeys(("hour", "minute", "second", "fraction", "day_share", "zone_minute"), np.zeros(1))
    for name, (start, end) in spelling.digits.items():
        scale = 10.0 ** (start - end) if name in ("fraction", "day_share") else 1
        number[name] = (characters[:, start:end] - ord("0")) @ 10.0 ** np.arange(end - start)[::-1] * scale
    epoch: dict[str, Floats | float] = {"year": 1970, "month": 1, "day": 1}
    if "unix_s" in number:
        return epoch | {"clock_s": number["unix_s"] + number["fraction"], "offset_s": 0}
    if "excel_days" in number:
        days = number["excel_days"] - _EXCEL_DAYS_TO_1970 + number["day_share"]
        return epoch | {"clock_s": np.round(days * 86_400)}

    words, hour = spelling.words, number["hour"]
    if "half" in words:
        hour = np.where(
            hour > 12, np.where(words["half"] == "p", hour, np.nan), hour % 12 + 12 * (words["half"] == "p")
        )
    clock_s = hour * 3600 + number["minute"] * 60 + number["second"] + number["fraction"]
    is_valid = (clock_s <= 86_400) & (number["minute"] < 60) & (number["second"] <= 60)
    fields: dict[str, Floats | float] = {name: number[name] for name in _FIELDS if name in number}
    if len(words["year"]) == 2:
        fields["year"] = number["year"] + np.where(number["year"] < 69, 2000, 1900)
    if spelling.month:
        fields["month"] = spelling.month
    if "sign" in words:
        fields["offset_s"] = int(f"{words['sign']}60") * (number["zone_hour"] * 60 + number["zone_minute"])
        is_valid = is_valid & (number["zone_hour"] <= 14)
    elif "zone" in words:
        fields["offset_s"] = zone_hours.get(words["zone"], 0) * 3600
        is_valid &= words["zone"] in zone_hours
    return fields | {"clock_s": np.where(is_valid, clock_s, np.nan)}


def _is_day_first(
    table: Table, column: str, first: Floats, second: Floats, is_dotted: Bools, remedy: str
) -> bool:
    """The order that a column's dates show. With no sign of it, only 31.12.2024 has a settled custom."""
    day_rows, month_rows = (
        np.flatnonzero((day > 12) & (day <= 31) & (month <= 12))
        for day, month in ((first, second), (second, first))
    )
    if day_rows.size and month_rows.size:
        texts, other_row = table.text(column), table.cells.index[day_rows[0]]
        one, other = texts[month_rows[0]], texts[day_rows[0]]
        problem = f"{one!r} is month-first, but {other!r} in row {other_row} is day-first"
        raise table.error(month_rows[0], column, problem, "Write every date in the same order.")
    if not day_rows.size and not month_rows.size:
        is_open = (first != second) & (first <= 12) & (second <= 12) & ~is_dotted
        table.refuse(is_open, column, "the date in {value} could be day-first or month-first", remedy)
    return not month_rows.size
