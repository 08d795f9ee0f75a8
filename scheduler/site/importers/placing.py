"""Brings a file's coordinates into the site's, and leaves out the rows that cannot be where they say."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import shapely

from brb.arrays import Bools, Floats, Ints, Objects
from brb.errors import InputError
from scheduler.site.columns import off_the_map
from scheduler.site.importers import positions
from scheduler.site.importers.crs_search import crs_that_fits, is_northing_first, spoken
from scheduler.site.importers.draft import Draft
from scheduler.site.importers.intake import Intake
from scheduler.site.importers.positions import Reading
from scheduler.site.lines import only
from scheduler.site.projection import LOCAL, LON_LAT, MAX_RADIUS_M, convert, known_crs

FAR_M = 25_000
OTHER_CITY_M = 100_000

_LARGEST_PLAN_M = 20_000
_WIDEST_CITY_DEG = 5
_EARTH_RADIUS_M = 6_371_000
_SLIPS: dict[str, Callable[[Floats], Floats]] = {
    "its longitude has the wrong sign": lambda points: points * (-1, 1),
    "its latitude has the wrong sign": lambda points: points * (1, -1),
    "its longitude and latitude are swapped": lambda points: points[:, ::-1],
}


def place_points(intake: Intake, draft: Draft) -> Floats:
    """Each row's position in the site's coordinates. A second column of degrees fills the first's blanks."""
    prefers_xy = draft.settings.crs != LON_LAT or intake.options.crs == LOCAL
    readings = positions.point_readings(intake, prefers_xy)
    if (reading := next(readings, None)) is None:
        raise positions.no_position(intake)
    if (is_blank := np.asarray(np.isnan(reading.points).any(axis=1))).any():
        _fill_blanks(intake, reading, is_blank, readings)
    intake.leave_out(np.asarray(~np.isfinite(reading.points).all(axis=1)), "it has no readable position")
    return _placed(intake, draft, reading, np.arange(len(intake.table)))


def _fill_blanks(intake: Intake, reading: Reading, is_blank: Bools, others: Iterator[Reading]) -> None:
    columns = dict(intake.found.columns)
    with suppress(InputError):  # a second reading that is unclear is no help, and no obstacle
        for other in others:
            in_both = ~np.isnan(reading.points + other.points).any(axis=1)
            agrees = np.allclose(reading.points[in_both], other.points[in_both], rtol=1e-4) and in_both.any()
            if agrees and np.isfinite(other.points[is_blank]).any():
                reading.points[is_blank] = other.points[is_blank]
                return
    intake.found.columns = columns


def place_lines(intake: Intake, draft: Draft, shapes: Objects, crs: str | None) -> Objects:
    """The shapes in the site's coordinates, None for the rows that are left out."""
    is_line = (shapely.get_dimensions(shapes) == 1) & (shapely.get_num_coordinates(shapes) > 1)
    intake.leave_out(~is_line, "it has no readable line")
    shapes = only(shapes, is_line)
    corners, row = shapely.get_coordinates(shapes, return_index=True)
    intake.leave_out(_rows(intake, row[~np.isfinite(corners).all(axis=1)]), "it has no readable line")
    placed = np.nan_to_num(_placed(intake, draft, Reading(corners, crs), row))
    return only(shapely.set_coordinates(shapes, placed), intake.is_kept)


def _rows(intake: Intake, positions: Ints) -> Bools:
    return np.bincount(positions, minlength=len(intake.table)) > 0


def _placed(intake: Intake, draft: Draft, reading: Reading, row: Ints) -> Floats:
    """`row` says which row each point belongs to."""

    def leave_out(is_out: Bools, reason: str) -> None:
        first_bad = dict(zip(row[is_out][::-1].tolist(), np.flatnonzero(is_out)[::-1].tolist(), strict=True))
        intake.leave_out(_rows(intake, row[is_out]), reason, lambda position: described(first_bad[position]))

    def described(point: int) -> str:
        shown = ", ".join(f"{value:.10g}" for value in points[point])
        if crs == LON_LAT and middle is not None:
            for slip, put_right in _SLIPS.items():
                if _distance_m(put_right(points[[point]]), middle, crs)[0] < reach_m:
                    return f"{shown}: perhaps {slip}"
        return shown

    points, middle, reach_m = reading.points, None, 0.0
    is_set = intake.is_kept[row] & points.any(axis=1)
    crs = _crs_of(intake, draft, reading, points[is_set if is_set.any() else intake.is_kept[row]])
    draft.adopt(crs, intake.table.path)
    if crs != LOCAL:
        leave_out(np.asarray(~points.any(axis=1)), "its position is 0, 0")
    if crs != LOCAL and _is_swapped(intake, draft, reading, points[intake.is_kept[row]], crs):
        points = points[:, ::-1]
        if not reading.question:
            intake.found.notes.append("East and north were the other way round, and were swapped.")

    common = LOCAL if crs == LOCAL else LON_LAT
    is_usable = intake.is_kept[row] & ~off_the_map(points, crs)
    if is_usable.any():
        spots = convert(np.where(is_usable[:, None], points, points[is_usable][0]), crs, common)
        middle = _middle(spots[is_usable])
        distance_m = _distance_m(spots, middle, common)
        reach_m = _reach_m(intake, draft, distance_m[is_usable], middle, common)
    leave_out(~is_usable, "its position is off the map")
    leave_out(distance_m > reach_m, "it is far from all the others")
    if common == LON_LAT and middle is not None and not len(draft.points()):
        intake.found.notes.append(f"They lie around {spoken(middle)}. Check that this is your city.")
    if ((distance_m > reach_m) & (distance_m < MAX_RADIUS_M / 2)).any():
        intake.found.notes.append("If the far positions are right, --keep-far takes them too.")
    return convert(spots, common, draft.settings.crs)


def _crs_of(intake: Intake, draft: Draft, reading: Reading, points: Floats) -> str:
    path, site_crs, given = intake.table.path, draft.settings.crs, intake.options.crs
    could_be_degrees = np.mean(np.abs(points).max(axis=1) <= 180) > 0.5
    if reading.crs and not (reading.crs == LON_LAT and not could_be_degrees):
        try:
            return known_crs(reading.crs)
        except InputError as error:
            if not given:
                raise InputError(error.problem, "Give the right one with --crs.", file=path) from None
    if could_be_degrees and reading.is_lon_lat:
        return LON_LAT
    if given == LOCAL or (given and not could_be_degrees):
        return given
    if site_crs == LOCAL:
        return LOCAL
    is_undecided = not draft.is_placed and not given
    if could_be_degrees and not (is_undecided and _look_like_a_plan(points)):
        return LON_LAT
    if is_undecided and not reading.is_lon_lat and np.median(np.abs(points).max(axis=1)) < _LARGEST_PLAN_M:
        intake.found.notes.append("The coordinates were taken for metres on a plan. If not, give --crs.")
        return LOCAL
    if site_crs != LON_LAT:
        return site_crs
    crs, name = crs_that_fits(points, draft.shapes(), path, reading.is_lon_lat)
    intake.found.notes.append(f"The coordinates were read as {crs} ({name}), which puts them on the site.")
    return crs


def _look_like_a_plan(points: Floats) -> bool:
    """Too round or too spread out for a city in degrees. A few slips, or the date line, change nothing."""
    apart = np.abs((points - _middle(points) + 180) % 360 - 180).max(axis=1)
    return bool(np.allclose(points, points.round(1), rtol=0) or np.median(apart) > _WIDEST_CITY_DEG)


def _is_swapped(intake: Intake, draft: Draft, reading: Reading, points: Floats, crs: str) -> bool:
    """Whether north comes first, as the numbers or the site show."""
    orders = np.stack([middle := _middle(points), middle[::-1]])
    site = convert(draft.points(), draft.settings.crs, LON_LAT)
    is_off = off_the_map(orders, crs)
    if crs == LON_LAT and is_off.any():
        return bool(is_off[0] and not is_off[1])
    if len(site) and not is_off.any():
        as_read_m, swapped_m = (
            _distance_m(site, spot, LON_LAT).min() for spot in convert(orders, crs, LON_LAT)
        )
        return bool(swapped_m < OTHER_CITY_M < as_read_m)
    if reading.question:
        raise reading.question
    if crs == LON_LAT and not reading.is_order_sure:
        intake.found.notes.append("The order within a pair is assumed: --column latlon= or lonlat= sets it.")
    return crs != LON_LAT and not reading.crs and is_northing_first(middle, crs, intake.table.path)


def _reach_m(intake: Intake, draft: Draft, distance_m: Floats, middle: Floats, crs: str) -> float:
    """How far from the middle a point may be: well past most of the others, and past all of the site."""
    site_m = _distance_m(convert(draft.points(), draft.settings.crs, crs), middle, crs)
    if site_m.size and site_m.min() > OTHER_CITY_M and not intake.options.keep_far:
        raise InputError(
            f"its positions are {site_m.min() / 1000:,.0f} km from the site",
            "Check --crs and the columns' order, or import it into a new site. --keep-far takes it as it is.",
            file=intake.table.path,
        )
    if intake.options.keep_far:
        return MAX_RADIUS_M / 2
    if len(distance_m) < 3:  # of two, neither is the odd one
        return OTHER_CITY_M
    plausible_m = distance_m[distance_m <= max(FAR_M, 50 * np.quantile(distance_m, 0.5, method="lower"))]
    usual_m = np.quantile(plausible_m, 0.9, method="lower")
    return float(min(max(FAR_M, 5 * usual_m, site_m.max(initial=0)), MAX_RADIUS_M / 2))


def _middle(points: Floats) -> Floats:
    """One of the points, near their median."""
    with np.errstate(over="ignore"):
        middle: Floats = points[np.abs(points - np.quantile(points, 0.5, 0, method="lower")).sum(1).argmin()]
    return middle


def _distance_m(points: Floats, other: Floats, crs: str) -> Floats:
    if crs == LOCAL:
        return np.asarray(np.hypot(*(points - other).T))
    (lon, lat), (other_lon, other_lat) = np.radians(points).T, np.radians(other)
    half = (
        np.sin((lat - other_lat) / 2) ** 2
        + np.cos(lat) * np.cos(other_lat) * np.sin((lon - other_lon) / 2) ** 2
    )
    return np.asarray(2 * _EARTH_RADIUS_M * np.arcsin(np.sqrt(half.clip(0, 1))))
