"""Reads `roads.csv` and `turns.csv`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from brb.arrays import Ints, Objects
from brb.errors import InputError
from brb.tables import Table
from scheduler.site import columns
from scheduler.site.lines import merged, parse_wkt, tips
from scheduler.site.model import Roads
from scheduler.site.projection import LON_LAT, Projection

ROAD_COLUMNS = ("id", "from", "to", "length_m", "oneway", "benefit", "name", "speed_mps", "level", "geometry")
TURN_COLUMNS = ("from_road", "via", "to_road")
MAX_ROADS = 500_000


def no_roads() -> Roads:
    """The network of a site that has only cameras so far."""
    ints, floats = np.empty(0, dtype=np.int64), np.empty(0)
    return Roads((), (), (), ints, ints, floats, ints > 0, floats, floats, ints, np.empty(0, dtype=object))


def read_road_table(path: Path) -> Table:
    table = columns.read_site_table(path, ROAD_COLUMNS)
    table.require("from", "to")
    if not len(table):
        raise InputError("the file has a header but no roads", "Add a row for each road.", file=path)
    check_road_count(len(table), path)
    return table


def check_road_count(count: int, path: Path) -> None:
    if count > MAX_ROADS:
        problem = f"there are {count:,} roads, past the limit of {MAX_ROADS:,}"
        raise InputError(problem, "Make a site for each district.", file=path)


def parse_lines(table: Table, crs: str) -> Objects:
    """The `geometry` column as LineStrings in the site's coordinates, None where blank."""
    written = table.text("geometry")
    lines = merged(parse_wkt(written))
    is_line = (shapely.get_type_id(lines) == shapely.GeometryType.LINESTRING) & ~shapely.is_empty(lines)
    points, road = shapely.get_coordinates(lines, return_index=True)
    is_line[road[~np.isfinite(points).all(axis=1)]] = False
    remedy = "Write one line as WKT: LINESTRING (x y, x y)."
    table.refuse((written != "") & ~is_line, "geometry", "{value} is not a line", remedy)
    is_outside = np.isin(np.arange(len(table)), road[columns.off_the_map(points, crs)])
    problem = "{value} is not in degrees" if crs == LON_LAT else "{value} is off the map"
    remedy = 'Put longitude before latitude. For metres, set crs = "local" in site.toml.'
    table.refuse(is_outside, "geometry", problem, remedy)
    return lines


def build_roads(table: Table, site_lines: Objects, projection: Projection) -> Roads:
    for column in ("from", "to"):
        table.refuse(
            table.text(column) == "", column, "the junction is blank", "Name both ends of each road."
        )
    ends, junctions = pd.factorize(np.column_stack([table.text("from"), table.text("to")]).ravel())
    start, end = ends[0::2].astype(np.int64), ends[1::2].astype(np.int64)
    lines = shapely.transform(site_lines, projection.to_metres)
    columns.refuse_far(table, "geometry", projection, *shapely.get_coordinates(lines, return_index=True))
    lines = running_from_start(lines, start, end)

    length_m = columns.positive_numbers(table, "length_m")
    length_m = np.where(np.isnan(length_m), shapely.length(lines), length_m)
    table.refuse(~(length_m > 0), "length_m", "the road has no length", "Give length_m or a geometry.")
    benefit = np.nan_to_num(columns.numbers_within(table, "benefit", 0, 1), nan=1)
    if not benefit.any():
        remedy = "Give the roads worth guarding a benefit above 0."
        raise InputError("every benefit is 0", remedy, file=table.path, place="column 'benefit'")
    level = np.nan_to_num(columns.numbers_within(table, "level", -99, 99))
    return Roads(
        ids=columns.unique_ids(table, "r"),
        names=tuple(table.text("name")),
        junctions=tuple(junctions),
        start=start,
        end=end,
        length_m=length_m,
        oneway=table.flags("oneway", blank=False),
        benefit=benefit,
        speed_mps=columns.positive_numbers(table, "speed_mps"),
        level=(np.sign(level) * np.ceil(np.abs(level))).astype(np.int64),
        lines=lines,
    )


def running_from_start(lines: Objects, start: Ints, end: Ints) -> Objects:
    """Reverse the lines that were drawn from `to` to `from`, as the roads that they meet show."""
    drawn = np.flatnonzero(~shapely.is_missing(lines))
    ends_m = tips(lines[drawn])
    road, side = np.tile(np.arange(len(drawn)), 2), np.repeat([0, 1], len(drawn))
    junction = np.concatenate([start[drawn], end[drawn]])
    by_junction = np.argsort(junction, kind="stable")
    evidence_m = np.zeros(len(drawn))
    for shift in (1, -1):
        here, there = by_junction, np.roll(by_junction, shift)
        meets = (junction[here] == junction[there]) & (road[here] != road[there])
        here, there = here[meets], there[meets]
        as_drawn_m, reversed_m = (
            np.linalg.norm(ends_m[road[there]] - ends_m[road[here], tip, None], axis=2).min(axis=1)
            for tip in (side[here], 1 - side[here])
        )
        np.add.at(evidence_m, road[here], as_drawn_m - reversed_m)
    backwards = drawn[evidence_m > 1]
    lines[backwards] = shapely.reverse(lines[backwards])
    return lines


def with_banned_turns(roads: Roads, path: Path) -> Roads:
    table = columns.read_site_table(path, TURN_COLUMNS)
    via = columns.references(table, "via", {name: i for i, name in enumerate(roads.junctions)}, "junction")
    named = [
        columns.references(table, side, roads.position_by_id, "road") for side in ("from_road", "to_road")
    ]
    for column, road in zip(("from_road", "to_road"), named, strict=True):
        is_apart = (roads.start[road] != via) & (roads.end[road] != via)
        table.refuse(is_apart, column, "road {value} does not end at this junction", "Correct it or `via`.")
    return replace(roads, banned_turns=np.column_stack([named[0], via, named[1]]))
