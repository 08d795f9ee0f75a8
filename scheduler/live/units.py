"""Patrol units on the map: where the timetable puts them, and where they say they are."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
import shapely

from brb.arrays import Bools
from brb.errors import InputError
from scheduler.live.audit import moment
from scheduler.live.spots import Locator, Place, Point
from scheduler.live.timetable import Legs, Timetable
from scheduler.site.model import Roads, Site
from scheduler.site.names import Names

_FARTHEST_ROAD_M = 500


@dataclass(frozen=True)
class UnitState:
    unit: int
    place: Place | None
    """None on a site without geometry."""
    road: str
    name: str
    is_moving: bool


@dataclass(frozen=True)
class Leg:
    road: str
    name: str
    forward: bool
    """Driven from the road's `from` to its `to`."""
    enter: datetime
    leave: datetime


@dataclass(frozen=True)
class UnitRoute:
    unit: int
    legs: list[Leg]


class Whereabouts(NamedTuple):
    road: int
    point_m: Point | None
    """None on a site without geometry."""
    is_moving: bool


def whereabouts(timetable: Timetable, unit: int, time_s: float) -> Whereabouts:
    """Where a unit, counted from 1, is meant to be."""
    if leg := timetable.units[unit - 1].latest(time_s):
        done = float(np.interp(time_s, [leg.enter_s[0], leg.leave_s[0]], [0, 1]))
        road, share, is_moving = int(leg.road[0]), done if leg.forward[0] else 1 - done, bool(done < 1)
    else:
        (road, share), is_moving = _road_at(timetable.roads, timetable.depots[unit - 1]), False
    point = shapely.line_interpolate_point(timetable.roads.lines[road], share, normalized=True)
    return Whereabouts(road, None if point is None else (point.x, point.y), is_moving)


def unit_states(timetable: Timetable, locator: Locator, names: Names, time_s: float) -> list[UnitState]:
    states = []
    for unit in range(1, len(timetable.units) + 1):
        road, point_m, is_moving = whereabouts(timetable, unit, time_s)
        place = locator.place(point_m) if point_m else None
        states.append(UnitState(unit, place, timetable.roads.ids[road], names.street(road), is_moving))
    return states


def _road_at(roads: Roads, junction: str) -> tuple[int, float]:
    side, road = np.argwhere(np.array([roads.start, roads.end]) == roads.junctions.index(junction))[0]
    return int(road), float(side)


def route_ahead(timetable: Timetable, names: Names, unit: int, from_s: float, until_s: float) -> UnitRoute:
    ids, legs = timetable.roads.ids, timetable.units[unit - 1]
    first = int(np.searchsorted(legs.leave_s, from_s))
    ahead = legs[first : max(legs.begun(until_s), first + 1)]  # a unit that waits is told when it sets off
    rows = zip(*(column.tolist() for column in ahead.columns), strict=True)
    return UnitRoute(
        unit,
        [
            Leg(ids[road], names.on_the_way(road), forward, *map(moment, times_s))
            for road, forward, *times_s in rows
        ],
    )


def leg_through(site: Site, usable: Bools, spot_m: Point, heading_deg: float | None, time_s: float) -> Legs:
    """The leg that a unit is driving if it is at a spot now, on the nearest of the `usable` roads."""
    roads, point = site.roads, shapely.Point(spot_m)
    apart_m = np.where(usable & roads.has_line, shapely.distance(roads.lines, point), np.inf)
    if apart_m.min() > _FARTHEST_ROAD_M:
        raise InputError(
            f"no road that patrols can use is within {_FARTHEST_ROAD_M} m", "Check the position."
        )
    road = int(apart_m.argmin())
    line = roads.lines[road]
    along_m = line.project(point)
    forward = along_m > line.length / 2
    if heading_deg is not None:
        behind, ahead = shapely.get_coordinates(line.interpolate([max(along_m - 1, 0), along_m + 1]))
        forward = (ahead - behind) @ [np.sin(np.radians(heading_deg)), np.cos(np.radians(heading_deg))] > 0
    forward = bool(forward or roads.oneway[road])
    drive_s = roads.length_m[road] / np.nan_to_num(roads.speed_mps[road], nan=site.settings.patrol.speed_mps)
    share = along_m / line.length if line.length else 0
    enter_s = time_s - drive_s * (share if forward else 1 - share)
    return Legs.of([road], [forward], [enter_s], [enter_s + drive_s])
