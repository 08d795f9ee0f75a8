"""Finds where each row of a file is, in the file's own coordinates."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np
import shapely

from brb.arrays import Floats, Objects
from brb.errors import InputError
from scheduler.site.importers import position_cells, vocabulary
from scheduler.site.importers.intake import Intake

_LINES = (shapely.GeometryType.LINESTRING, shapely.GeometryType.MULTILINESTRING)
_POINTS = (shapely.GeometryType.POINT, shapely.GeometryType.MULTIPOINT)
_FIELDS = ("lon", "lat", "x", "y", "latlon", "lonlat", "geometry")
_END_FIELDS = ("from_lon", "from_lat", "to_lon", "to_lat")
_NEGATIVE_SIDES = {"lon": {"w", "west", "oeste", "ouest"}, "lat": {"s", "south", "sur", "sul", "sud"}}
_FINE_DEGREES = re.compile(r"-?\d{1,3}[.,]\d{3,}")
_EPSG = re.compile(r"epsg\D?(\d{4,5})")
_MOST_COLUMNS_PAIRED = 100


class Reading(NamedTuple):
    points: Floats
    """Rows of (x, y). NaN where there is none."""
    crs: str | None = None
    is_lon_lat: bool = False
    """The headings say so."""
    is_order_sure: bool = True
    question: InputError | None = None
    """What to ask if neither the numbers nor the site show the order."""


def point_readings(intake: Intake, prefers_xy: bool) -> Iterator[Reading]:
    """The ways in which a file gives positions, the surest first. Each is read only when it is asked for."""
    chosen = {field for field in _FIELDS if intake.chosen.get(field)}
    shapes = intake.source.shapes
    if not chosen and shapes is not None and not shapely.is_missing(shapes).all():
        intake.found.columns["position"] = "the file's own geometry"
        yield Reading(_points_of(shapes), intake.source.crs)
    for fields in [("lon", "lat"), ("x", "y")][:: -1 if prefers_xy else 1]:
        if (not chosen or chosen & set(fields)) and (reading := _two_columns(intake, *fields)):
            yield reading
    if (not chosen or "geometry" in chosen) and (key := _shape_column(intake, _POINTS)):
        crs = position_cells.stated_crs(intake.examples(key))
        yield Reading(_points_of(position_cells.shapes(intake.table.text(key))), crs)
    if (not chosen or chosen & {"latlon", "lonlat"}) and (reading := _pair_column(intake)):
        yield reading
    if not chosen and (reading := _unnamed_columns(intake)):
        yield reading


def no_position(intake: Intake) -> InputError:
    if _has_no_header(intake):
        remedy = "Add a first row that names the columns, as in id,name,lat,lon."
        return InputError(
            f"it has no header: it starts with {intake.headings()}", remedy, file=intake.table.path
        )
    for key in (key for field in ("lon", "lat", "x", "y") for key in intake.named(field)):
        if (examples := intake.examples(key)) and not _has_numbers(intake, key):
            return InputError(
                f"no position was found: {examples[0][:40]!r} is not a coordinate",
                "Write numbers such as -79.3812, or name other columns with --column lon= and lat=.",
                file=intake.table.path,
                place=f"column {intake.heading(key)!r}",
            )
    return InputError(
        f"no position was found; the columns are {intake.headings()}",
        "Name it with --column lon=HEADING --column lat=HEADING. Addresses alone are not enough.",
        file=intake.table.path,
    )


def read_lines(intake: Intake) -> tuple[Objects, str | None] | None:
    """Each row's shape and the coordinate system that the file states, if the file has lines."""
    if intake.source.shapes is not None and not intake.chosen.get("geometry"):
        intake.found.columns["geometry"] = "the file's own geometry"
        return intake.source.shapes, intake.source.crs
    if not (key := _shape_column(intake, _LINES)):
        return _between_ends(intake)
    crs = position_cells.stated_crs(intake.examples(key)) or intake.source.crs
    return position_cells.shapes(intake.table.text(key)), crs


def _points_of(shapes: Objects) -> Floats:
    is_point = np.isin(shapely.get_type_id(shapes), _POINTS) & (shapely.get_num_coordinates(shapes) == 1)
    points = np.full((len(shapes), 2), np.nan)
    points[is_point] = shapely.get_coordinates(shapes[is_point])
    return points


def _between_ends(intake: Intake) -> tuple[Objects, None] | None:
    """Straight lines, from a position for each end."""
    if not all(named := [intake.named(field) for field in _END_FIELDS]):
        return None
    keys = [intake.use(field, keys[0]) for field, keys in zip(_END_FIELDS, named, strict=True)]
    ends = np.column_stack([position_cells.coordinates(intake.table, key) for key in keys])
    lines, is_whole = np.full(len(ends), None), np.isfinite(ends).all(axis=1)
    lines[is_whole] = shapely.linestrings(ends[is_whole].reshape(-1, 2, 2))
    intake.found.notes.append("The file gives only the ends of each road, so roads are drawn straight.")
    return lines, None


def _has_numbers(intake: Intake, key: str) -> bool:
    return bool(np.isfinite(position_cells.coordinates(intake.sample, key)).any())


def _two_columns(intake: Intake, east: str, north: str) -> Reading | None:
    has_numbers = partial(_has_numbers, intake)
    named = {field: intake.named(field, has_numbers) for field in (east, north)}
    if east == "x" and not all(named.values()) and not {"x", "y"} & intake.chosen.keys():
        pairs = permutations(intake.free_columns()[:_MOST_COLUMNS_PAIRED], 2)
        axes = [pair for pair in pairs if vocabulary.are_axes(*pair) and all(map(has_numbers, pair))]
        named = {"x": [pair[0] for pair in axes], "y": [pair[1] for pair in axes]}
    if not all(named.values()):
        return None
    keys = [intake.use(field, str(intake.only(field, keys))) for field, keys in named.items()]
    points = np.column_stack([position_cells.coordinates(intake.table, key) for key in keys])
    for axis, (field, key) in enumerate(zip(named, keys, strict=True)):
        if _NEGATIVE_SIDES.get(field, set()) & set(key.split("_")) and not {"e", "n"} & set(key.split("_")):
            points[:, axis] = -np.abs(points[:, axis])  # "Longitude (W)"
    code = _EPSG.search(keys[0])
    return Reading(points, code and f"EPSG:{code[1]}", is_lon_lat=east == "lon")


def _has_no_header(intake: Intake) -> bool:
    return any(re.fullmatch(r"-?\d+[.,]\d+", heading) for heading in intake.table.headings.values())


def _unnamed_columns(intake: Intake) -> Reading | None:
    """Under headings in any language: the only two columns of fine degrees that stay within one region."""

    def has_degrees(key: str) -> bool:
        if intake.share(key, _FINE_DEGREES.fullmatch) < 0.8:
            return False
        low, high = np.nanquantile(position_cells.coordinates(intake.sample, key), (0.1, 0.9))
        return bool(-180 <= low <= high <= min(low + 2, 180))

    keys = list(filter(has_degrees, intake.free_columns()))
    if len(keys) != 2 or _has_no_header(intake):
        return None
    first, second = map(intake.heading, keys)
    question = InputError(
        f"{first!r} and {second!r} look like degrees, but either could be the latitude",
        f'Say which, as in --column lat="{first}" --column lon="{second}".',
        file=intake.table.path,
    )
    columns = [position_cells.coordinates(intake.table, intake.use("position", key)) for key in keys]
    return Reading(np.column_stack(columns[::-1]), is_lon_lat=True, question=question)


def _shape_column(intake: Intake, kinds: tuple[int, ...]) -> str | None:
    def has_shapes(key: str) -> bool:
        shapes = position_cells.shapes(np.array(intake.examples(key), dtype=object))
        return bool(np.isin(shapely.get_type_id(shapes), kinds).any())

    keys = intake.named("geometry", has_shapes)
    if not keys and "geometry" not in intake.chosen:
        keys = list(filter(has_shapes, intake.free_columns()))
    key = intake.only("geometry", keys)
    return key and intake.use("geometry", key)


def _pair_column(intake: Intake) -> Reading | None:
    """Latitude comes first by custom, except in square brackets, as in GeoJSON."""

    def is_pair(text: str) -> bool:
        first, second = position_cells.pair(text)
        return bool(first % 1 > 0 and second % 1 > 0)  # "10,7" is a list of districts, or one number

    def has_pairs(key: str) -> bool:
        return intake.share(key, is_pair) > 0.5

    for field in sorted(("latlon", "lonlat"), key=lambda field: field not in intake.chosen):
        if key := intake.only(field, intake.named(field, has_pairs)):
            is_named = True
            break
    else:
        if not (key := intake.only("latlon", list(filter(has_pairs, intake.free_columns())))):
            return None
        is_named = False
    points = np.array([position_cells.pair(text) for text in intake.table.text(key)])
    if not is_named:
        is_x_first = intake.examples(key)[0].startswith("[") or np.nanmedian(np.abs(points[:, 0])) > 90
        field = "lonlat" if is_x_first else "latlon"
    intake.use(field, key)
    return Reading(points if field == "lonlat" else points[:, ::-1], is_order_sure=is_named)
