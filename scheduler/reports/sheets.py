"""A printable sheet for each unit: street names, turns and times."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from scheduler.patrol.results import Route
from scheduler.planning.results import Plan
from scheduler.reports.pages import write_page
from scheduler.reports.tracks import driven_lines
from scheduler.reports.wording import clock
from scheduler.site.model import Roads
from scheduler.site.names import Names, compass

_STRAIGHT_DEG, _BEAR_DEG, _SHARP_DEG = 25, 55, 140
_HEADING_OVER_M = 12.0
_WORTH_WAITING_S = 5.0


@dataclass
class Leg:
    """A stretch of one street that needs no further instruction."""

    enter_s: float
    turn: str
    street: str
    length_m: float
    end_junction: int
    wait_s: float
    """How long the unit waits before it sets off."""


def _turns(roads: Roads, route: Route) -> list[str]:
    """What the driver does to enter each road. Blank where the site has no geometry to tell by."""
    lines = driven_lines(roads.lines, route)
    first, near_first, near_last, last = (
        shapely.bounds(points)[:, :2]
        for points in (
            shapely.get_point(lines, 0),
            shapely.line_interpolate_point(lines, _HEADING_OVER_M),
            shapely.line_interpolate_point(lines, -_HEADING_OVER_M),
            shapely.get_point(lines, -1),
        )
    )
    in_deg, out_deg = (np.degrees(np.arctan2(*step.T)) for step in (near_first - first, last - near_last))
    changes_deg = (in_deg[1:] - out_deg[:-1] + 180) % 360 - 180
    is_u_turn = (route.road[1:] == route.road[:-1]) & (route.forward[1:] != route.forward[:-1])
    start = f"Head {compass(in_deg[0])}" if np.isfinite(in_deg[:1]).any() else "Start"
    return [start, *map(_turn_words, changes_deg.tolist(), is_u_turn.tolist())]


def _turn_words(change_deg: float, is_u_turn: bool) -> str:
    if is_u_turn:
        return "Turn round"
    if math.isnan(change_deg):
        return ""
    if abs(change_deg) <= _STRAIGHT_DEG:
        return "Straight on"
    how = "Bear" if abs(change_deg) <= _BEAR_DEG else "Turn" if abs(change_deg) <= _SHARP_DEG else "Sharp"
    return f"{how} {'right' if change_deg > 0 else 'left'}"


def legs(roads: Roads, names: Names, route: Route) -> list[Leg]:
    found: list[Leg] = []
    exits = np.where(route.forward, roads.end[route.road], roads.start[route.road])
    waits_s = route.enter_s - np.concatenate([[0], route.leave_s[:-1]])[: len(route.road)]
    for step, (road, turn) in enumerate(zip(route.road.tolist(), _turns(roads, route), strict=False)):
        street, wait_s = names.on_the_way(road), waits_s[step] * (waits_s[step] >= _WORTH_WAITING_S)
        if found and street == found[-1].street and turn == "Straight on" and not wait_s:
            found[-1].length_m += roads.length_m[road]
            found[-1].end_junction = exits[step]
        else:
            found.append(Leg(route.enter_s[step], turn, street, roads.length_m[road], exits[step], wait_s))
    return found


def sheet_name(unit: int) -> str:
    return f"unit-{unit}.html"


def write_sheets(plan: Plan, folder: Path) -> None:
    """A file a unit, so that no crew holds another's route."""
    roads, names = plan.site.roads, Names(plan.site.roads)
    for route in plan.routes:
        write_page(
            "sheet.html",
            folder / sheet_name(route.unit),
            plan=plan,
            route=route,
            legs=legs(roads, names, route),
            depot=names.junction(route.depot),
            shows_junctions=not (roads.has_line.all() and any(roads.names)),
            clock=lambda elapsed_s: clock(plan.start, elapsed_s),
        )
