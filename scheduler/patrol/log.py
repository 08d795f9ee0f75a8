"""Measures real patrols from a table of visits."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from brb.arrays import Floats, Ints
from brb.errors import InputError, did_you_mean
from brb.spelling import folded
from brb.tables import Table, read_table
from scheduler.patrol.intruder import FEWEST_INTERVALS, Visits, group_visits, longest_gaps_s, mixed_measures
from scheduler.patrol.results import RoadMeasures
from scheduler.site.lines import numbered
from scheduler.site.model import Roads, Site
from scheduler.site.times import ISO_REMEDY, read_clock

MOST_VISITS = 20_000_000

_ROAD_COLUMNS = ("road", "road_id", "street", "road_name", "street_name", "location", "checkpoint", "id")
_TIME_COLUMNS = ("time", "timestamp", "datetime", "date_time", "visit_time", "visited_at", "when", "date")
_SECONDS_COLUMNS = ("time_s", "enter_s")
_ORDER_REMEDY = "Give --day-first or --month-first."
_PLAIN_SECONDS = r"(0|[1-9]\d{0,6})([.,]\d+)?"
_CLOCK_ALONE = r"(?i)\d\d?([:.h]?\d\d){1,2}(\.\d+)? ?([ap]\.?m\.?)?"


@dataclass(frozen=True, eq=False)
class MeasuredLog:
    measures: RoadMeasures
    visits: Ints
    """For each road."""
    span_s: float
    notes: tuple[str, ...]
    """How the log was read, and what it is too short to show."""


def measure_log(site: Site, path: Path, day_first: bool | None = None) -> MeasuredLog:
    """Set the site's intruder on a table of `road` and `time`, in any order. A plan's routes.csv will do."""
    roads = site.roads
    site.require_roads()
    table = read_table(path, ("road", "street", "time", "timestamp", "date", *_SECONDS_COLUMNS))
    road_column = _first_present(table, _ROAD_COLUMNS)
    time_column = _first_present(table, (*_TIME_COLUMNS, *_SECONDS_COLUMNS))
    if not len(table):
        raise InputError("the log has no visits", "Add a row of road and time for each.", file=path)
    time_s, time_notes = _times_s(table, time_column, site.settings.timezone, day_first)
    row, road, road_notes = _roads_visited(table, road_column, roads)
    time_s = time_s[row] - time_s.min()
    if not (span_s := float(time_s.max())):
        raise InputError("every visit is at the same time", "Give a log of several shifts.", file=path)

    order = np.lexsort((time_s, road))
    road, time_s = road[order], time_s[order]
    is_new = np.append(True, (np.diff(road) != 0) | (np.diff(time_s) != 0))
    visits = group_visits(road[is_new], time_s[is_new], len(roads))
    measures = mixed_measures(visits, np.arange(len(roads)), site.settings.intruder.attack_s)
    counts = np.diff(visits.first)
    notes = [*time_notes, *road_notes, *_gaps_in_evidence(roads, counts)]
    if not is_new.all():
        notes.append(f"Repeats of the same road and time count once: {(~is_new).sum():,} were dropped.")
    J, blind, watching = measures * _share_patrolled(visits, span_s)
    gaps_s = longest_gaps_s(visits, 0.0, span_s)
    return MeasuredLog(RoadMeasures(J, blind, watching, gaps_s), counts, span_s, tuple(notes))


def _first_present(table: Table, columns: tuple[str, ...]) -> str:
    column = next((column for column in columns if column in table), columns[0])
    table.require(column)
    return column


def _times_s(table: Table, column: str, timezone: str, day_first: bool | None) -> tuple[Floats, list[str]]:
    """In seconds from any origin."""
    texts = pd.Series(table.text(column), dtype=object)
    table.refuse(
        (texts == "").to_numpy(dtype=bool), column, "the time is blank", "Fill it in, or drop the row."
    )
    if column in _SECONDS_COLUMNS:
        columns = (column, "leave_s") if column == "enter_s" and "leave_s" in table else (column,)
        return np.mean([_seconds(table, name) for name in columns], axis=0), []

    is_excel_day = texts.str.fullmatch(r"[45]\d{4}[.,]\d{3,}").mean() > 0.5
    if "date" not in table and not is_excel_day and texts.str.fullmatch(_PLAIN_SECONDS).all():
        return _seconds(table, column), ["The times are plain numbers, so they were read as seconds."]
    is_clock_alone = texts.str.fullmatch(_CLOCK_ALONE).to_numpy(dtype=bool)
    if "date" in table and is_clock_alone.any():
        # A date is often written only on the day's first row, and a workbook gives it a time of midnight.
        dates = pd.Series(table.text("date"), dtype=object).str.replace(r"[ T]00:00(:00)?$", "", regex=True)
        texts = texts.mask(is_clock_alone, dates.mask(dates == "").ffill().fillna("") + " " + texts)
        table = replace(table, cells=table.cells.assign(**{column: texts.to_numpy()}))
    readings = read_clock(table, column, timezone=timezone, day_first=day_first, order_remedy=_ORDER_REMEDY)
    is_unread = np.isnat(readings.times)
    table.refuse(
        is_unread & is_clock_alone, column, "{value} has no date", f"{ISO_REMEDY} Or add a column 'date'."
    )
    table.refuse(is_unread, column, "{value} is not a date and time", ISO_REMEDY)
    if (readings.times == readings.times.astype("datetime64[D]")).all():
        raise table.error(0, column, "the visits have dates but no time of day", ISO_REMEDY)
    times = readings.in_zone(timezone)
    return np.asarray((times - times[0]).total_seconds(), dtype=np.float64), []


def _seconds(table: Table, column: str) -> Floats:
    seconds = table.numbers(column)
    table.refuse(~(np.abs(seconds) < 1e11), column, "{value} is not a number of seconds", "Correct it.")
    return seconds


def _roads_visited(table: Table, column: str, roads: Roads) -> tuple[Ints, Ints, list[str]]:
    """A row and a road for each visit. A street's name stands for every road that bears it."""
    by_id, by_name = defaultdict(list), defaultdict(list)
    for road, (road_id, name) in enumerate(zip(roads.ids, roads.names, strict=True)):
        by_id[folded(road_id)].append(road)
        if name:
            by_name[folded(name)].append(road)

    def meant_by(label: str) -> list[int]:
        if label in roads.position_by_id:
            return [roads.position_by_id[label]]
        alike = by_id.get(folded(label), [])
        return alike if len(alike) == 1 else by_name.get(folded(label), [])

    label_of_row, labels = pd.factorize(table.text(column))
    meant = [meant_by(label) for label in labels]
    sizes = np.array([len(each) for each in meant])
    count = sizes[label_of_row]
    if not count.all():
        unknown = labels[sizes.argmin()]
        remedy = did_you_mean(unknown, [*filter(None, roads.names), *roads.ids])
        table.refuse(count == 0, column, "{value} is not a road's id or name in roads.csv", remedy)
    if count.sum() > MOST_VISITS:
        problem = f"the log comes to {count.sum():,} visits, and the most is {MOST_VISITS:,}"
        raise InputError(problem, "Measure a shorter period.", file=table.path)
    row, within = numbered(count)
    road = np.concatenate(meant)[(np.cumsum(sizes) - sizes)[label_of_row[row]] + within]
    note = (
        f"A street's name counts as a visit to all of its roads, as in {(count > 1).sum():,} rows here. "
        "That flatters patrols that drove only a part."
    )
    return row, road, [note] if (count > 1).any() else []


def _share_patrolled(visits: Visits, span_s: float) -> Floats:
    """How much of the log each road's intervals speak for. Ten visits in one hour do not guard a month."""
    share = np.zeros(len(visits.first) - 1)
    for road in np.flatnonzero(np.diff(visits.first) > 1):
        intervals_s = np.diff(visits.time_s[visits.first[road] : visits.first[road + 1]])
        share[road] = min((intervals_s.sum() + 2 * intervals_s.max()) / span_s, 1)
    return share


def _gaps_in_evidence(roads: Roads, counts: Ints) -> list[str]:
    kinds = {
        "are not in the log, and count as unpatrolled": counts == 0,
        f"have under {FEWEST_INTERVALS + 1} visits, too few to learn from, so J and catch_watching "
        "count as 0 there. A longer log may show more": (counts > 0) & (counts <= FEWEST_INTERVALS),
    }
    return [
        f"{is_such.sum():,} of {len(roads):,} roads ({roads.benefit @ is_such / roads.benefit.sum():.0%} "
        f"of the benefit) {words}."
        for words, is_such in kinds.items()
        if is_such.any()
    ]
