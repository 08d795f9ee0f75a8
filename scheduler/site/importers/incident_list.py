"""Imports a city's list of incidents."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from brb.arrays import Bools, Floats, Objects
from brb.errors import InputError
from brb.tables import Table
from scheduler.site.importers import vocabulary, words
from scheduler.site.importers.draft import Draft
from scheduler.site.importers.findings import listed
from scheduler.site.importers.intake import Intake
from scheduler.site.importers.merge import Versions, merge
from scheduler.site.importers.placing import place_points
from scheduler.site.incidents import MAX_SEVERITY
from scheduler.site.times import ClockReadings, read_clock

_ORDER_REMEDY = "Give --day-first or --month-first."
_CLOCK = re.compile(r"\d\d?([:.h]\d\d.{0,16}| ?[ap]m)|\d{1,4}", re.IGNORECASE)
_DUMMY_DATE = re.compile(r"^(1899|1900|1970)[-/]\d\d[-/]\d\d[ T]")
_END_OF_SPAN = re.compile(r" ?[-–] ?\d\d?:\d\d(:\d\d)?$")
_DAY_SHARE = re.compile(r"0[.,]\d{3,20}")
_DATE_PARTS = {"day": (1, 31), "month": (1, 12), "year": (1900, 2199)}


def import_incidents(intakes: Sequence[Intake], draft: Draft, add: bool) -> None:
    """An incident is known by its time and place, so one that is in two files counts once."""
    lists = [_read(intake, draft) for intake in intakes]
    key, incidents = ["time", *draft.position_columns], lists[0]
    for later in lists[1:]:
        incidents = merge(Versions(incidents, incidents), later, key, add=True)[0].current
    draft.merge("incidents", incidents, intakes[-1].found, key, add=add)


def _read(intake: Intake, draft: Draft) -> pd.DataFrame:
    points = place_points(intake, draft).round(draft.decimals)
    known = {"time": _times(intake, draft.settings.timezone)}
    known |= dict(zip(draft.position_columns, points.T, strict=True))
    if (severity := _severity(intake)) is not None:
        known["severity"] = severity
    incidents = pd.DataFrame(known)[intake.is_kept].reset_index(drop=True)
    repeats = incidents[incidents.duplicated(["time", *draft.position_columns])]["time"]
    if (count := repeats.str.contains("T(?!00:00:00)").sum()) > 0.05 * len(incidents):
        intake.found.notes.append(
            f"Rows with the time and place of an earlier one: {count:,}. Each counts, so if the file has a "
            "row for each person or vehicle, larger incidents count for more."
        )
    return incidents


def _times(intake: Intake, timezone: str) -> Objects:
    """ISO text. A time that came with no offset keeps none, so the site's zone can be set later."""
    table, key = _dates(intake, timezone)
    if key is None:
        intake.found.notes.append(
            "No time was found (--column time=HEADING), so every shift gets the same map."
        )
        return np.full(len(table), "", dtype=object)
    day_first = intake.options.day_first
    readings = read_clock(table, key, timezone=timezone, day_first=day_first, order_remedy=_ORDER_REMEDY)
    intake.leave_out(
        readings.is_unreadable, "its time is not a date", lambda row: table.cells[key].iloc[row][:60]
    )
    times, is_utc = readings.times.astype("datetime64[s]"), readings.is_utc
    days = times.astype("datetime64[D]")
    # A GIS writes a bare date as its local midnight in UTC: one hour of the day in winter, one in summer.
    clocks_s = pd.unique((times - days)[~np.isnat(times)].astype(np.int64))
    is_bare = not clocks_s.any() or (
        is_utc.any() and np.ptp(clocks_s) <= 3600 and not (clocks_s % 1800).any()
    )
    if is_bare and (since_midnight := _clock(intake)) is not None:
        days = (times + np.timedelta64(12, "h")).astype("datetime64[D]")
        times, is_utc = days + since_midnight, np.zeros_like(is_utc)
    if (count := np.count_nonzero(intake.is_kept & ~(times > days))) > 0.01 * intake.found.kept:
        intake.found.notes.append(f"With no time of day, and so in no shift's own map: {count:,}.")
    written = times.astype(str).astype(object)
    written[is_utc] += "Z"
    return np.where(np.isnat(times), "", written)


def _dates(intake: Intake, timezone: str) -> tuple[Table, str | None]:
    """The table and column that hold the dates."""

    def has_dates(key: str) -> bool:
        readings = _leniently(intake.sample, key, timezone)
        return bool(np.count_nonzero(~np.isnat(readings.times)) > readings.is_unreadable.sum())

    def has_written_dates(key: str) -> bool:
        """Any number of five or ten digits is a date to Excel or Unix, so it takes a heading to tell."""
        heading = intake.heading(key)
        is_named = any(
            vocabulary.has_word(heading, word) for word in ("date", "time", "dt", "datum", "fecha")
        )
        is_named |= (vocabulary.fit(heading, "incidents", "time") or (0,))[0] > 1
        return (is_named or intake.share(key, re.compile(r"[\d.,]+").fullmatch) < 0.5) and has_dates(key)

    keys = intake.named("time", has_written_dates)
    if not keys and "time" not in intake.chosen:
        keys = list(filter(has_written_dates, intake.free_columns()))
        keys = [
            key for key in keys if not vocabulary.is_ruled_out(intake.heading(key), "incidents", "time")
        ] or keys
    if key := intake.only("time", keys):
        return intake.table, intake.use("time", key)
    if "time" in intake.chosen or not (parts := _date_parts(intake)):
        if unread := intake.named("time", lambda key: bool(intake.examples(key))):
            _refuse_unread(intake, unread[0])
        return intake.table, None
    year, month, day = (intake.table.text(intake.use("time", key)) for key in parts)
    cells = pd.DataFrame({"date": year + "-" + month + "-" + day}, intake.table.cells.index, dtype=object)
    return replace(intake.table, cells=cells, headings={"date": intake.found.columns["time"]}), "date"


def _date_parts(intake: Intake) -> list[str]:
    """The columns of the year, month and day, if there are all three. "Day of month" is the day."""
    keys: list[str] = []

    def could_be(field: str, key: str) -> bool:
        low, high = _DATE_PARTS[field]
        values = intake.sample.numbers(key, lenient=True)
        return key not in keys and not np.mean((values < low) | (values > high)) > 0.5

    for field in _DATE_PARTS:
        keys[:0] = intake.named(field, partial(could_be, field))[:1]
    return keys if len(keys) == len(_DATE_PARTS) else []


def _refuse_unread(intake: Intake, key: str) -> None:
    """A column that is plainly called the time is not passed over in silence."""
    if (vocabulary.fit(intake.heading(key), "incidents", "time") or (0,))[0] > 1:
        raise InputError(
            f"{intake.examples(key)[0][:60]!r} is not a date",
            "Write dates as 2024-03-31 18:30, or give --column time= to import without times.",
            file=intake.table.path,
            place=f"column {intake.heading(key)!r}",
        )


def _leniently(table: Table, key: str, timezone: str) -> ClockReadings:
    """Times in whichever order of day and month reads more of them."""
    both = (read_clock(table, key, timezone=timezone, day_first=order) for order in (True, False))
    return min(both, key=lambda readings: readings.is_unreadable.sum())


def _clock(intake: Intake) -> Objects | None:
    """The time of day from a column of its own: "18:30", "6:30 PM", 1830, or the hour alone."""

    def has_clock(key: str) -> bool:
        return intake.share(key, lambda text: _CLOCK.fullmatch(_bare_clock(text))) > 0.5

    keys = intake.named("clock", has_clock)
    if not keys and "clock" not in intake.chosen:
        keys = [
            key for key in intake.free_columns() if intake.share(key, re.compile(r"\d\d?:\d\d").match) > 0.5
        ]
    if not (key := intake.only("clock", keys)):
        return None
    texts, codes = intake.distinct(intake.use("clock", key))
    texts = list(map(_bare_clock, texts))
    if all(int(text) <= 24 for text in texts if re.fullmatch(r"\d{1,4}", text)):
        texts = [f"{text}:30" if text.isdecimal() else text for text in texts]  # the middle of that hour
    cells = pd.DataFrame(
        {key: [f"1970-01-01 {text.zfill(4) if text else ''}" for text in texts]}, dtype=object
    )
    readings = read_clock(replace(intake.table, cells=cells), key, timezone="UTC")
    intake.note_unusable(key, ~readings.is_unreadable[codes], "so their date stands alone")
    since_midnight = readings.times.astype("datetime64[s]") - np.datetime64(0, "s")
    return np.where(readings.is_unreadable, np.timedelta64(0, "s"), since_midnight)[codes]


def _bare_clock(text: str) -> str:
    """A time of day out of a spreadsheet's dummy date or share of a day, or the start of a span."""
    if _DAY_SHARE.fullmatch(text):
        return "{:02}:{:02}".format(*divmod(round(float(text.replace(",", ".")) * 24 * 60), 60))
    return _END_OF_SPAN.sub("", _DUMMY_DATE.sub("", text))


def _severity(intake: Intake) -> Floats | None:
    """Words, or numbers under the site's own heading. Others' codes run either way: in Britain 1 is fatal."""

    def has_words(key: str) -> bool:
        weights = words.severity_weights(intake.examples(key))
        return 2 * sum(map(bool, weights)) > len(weights)

    def is_usable(key: str) -> bool:
        is_plain = (
            key in ("severity", "weight") and np.isfinite(intake.sample.numbers(key, lenient=True)).any()
        )
        return bool(is_plain) or has_words(key)

    if not (key := intake.column("severity", is_usable)):
        for key in intake.named("severity")[:1]:
            advice = f'If more is worse, give --column severity="{intake.heading(key)}".'
            intake.found.notes.append(
                f"{intake.heading(key)!r} was not used, so incidents count alike. {advice}"
            )
        return None
    texts, codes = intake.distinct(key)
    if has_words(key):
        weights = words.severity_weights(texts)
        severity = np.array(weights, dtype=np.float64)[codes]
        told = listed([f"{text} {weight}" for text, weight in zip(texts, weights, strict=True) if weight])
        intake.found.notes.append(f"What an incident counts for: {told}.")
    else:
        severity = intake.table.numbers(key, lenient=True)
        intake.found.notes.append(
            f"An incident counts in proportion to {intake.heading(key)!r}. If that is a code in which 1 is "
            "the worst, import again with --column severity= to count all alike."
        )
    is_usable_cell: Bools = (severity >= 0) & (severity <= MAX_SEVERITY)
    intake.note_unusable(key, is_usable_cell, "counted as 1")
    return np.where(is_usable_cell, severity, np.nan)
