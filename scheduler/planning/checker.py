"""Verifies a plan against the site's own rules. It shares no logic with the solvers, on purpose."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import shapely

from scheduler.site.model import Camera, Site, View

if TYPE_CHECKING:
    from scheduler.cameras.planner import Tour
    from scheduler.patrol.handover import Position
    from scheduler.patrol.results import Route

_SLACK_S = 1e-3
_SLACK_DEG = 0.01
_LONGEST_BRACKET_M = 6.0


class PlanError(RuntimeError):
    """A solver broke the site's rules. This is a fault in the program, not in the input."""


def check_plan(
    site: Site,
    routes: Sequence["Route"],
    shift_s: float,
    tours: Sequence["Tour"],
    starts: Sequence["Position"] = (),
) -> None:
    """Routes start at their depots, unless `starts` says where each unit is."""
    if faults := [*route_faults(site, routes, shift_s, starts), *tour_faults(site, tours)]:
        raise PlanError(f"the plan failed its check in {len(faults)} places: {'; '.join(faults[:5])}")


def route_faults(
    site: Site, routes: Sequence["Route"], shift_s: float, starts: Sequence["Position"] = ()
) -> Iterator[str]:
    roads, patrol = site.roads, site.settings.patrol
    if [route.unit for route in routes] != list(range(1, patrol.units + 1)):
        yield f"there are {len(routes)} routes for {patrol.units} units"
    banned = set(map(tuple, roads.banned_turns.tolist()))
    exits = defaultdict(list)
    for road, (start, end) in enumerate(zip(roads.start.tolist(), roads.end.tolist(), strict=True)):
        exits[start].append(road)
        if not roads.oneway[road]:
            exits[end].append(road)

    for route in routes:
        unit = f"unit {route.unit}"
        if (
            patrol.depot
            and roads.junctions[route.depot] != patrol.depot[(route.unit - 1) % len(patrol.depot)]
        ):
            yield f"{unit} has the wrong depot"
        junction, clock_s, last_road, last_forward = route.depot, 0.0, None, None
        if starts:
            start_name, arrived_by, clock_s = starts[route.unit - 1]
            junction, last_road = (
                roads.junctions.index(start_name),
                roads.position_by_id.get(arrived_by or ""),
            )
            last_forward = last_road is not None and bool(roads.end[last_road] == junction)
        for road, forward, enter_s, leave_s in zip(
            route.road.tolist(),
            route.forward.tolist(),
            route.enter_s.tolist(),
            route.leave_s.tolist(),
            strict=True,
        ):
            step = f"{unit} at {enter_s:.0f} s on road {roads.ids[road]}"
            entry, exit_ = (roads.start[road], roads.end[road])[:: 1 if forward else -1]
            speed_mps = patrol.speed_mps if math.isnan(roads.speed_mps[road]) else roads.speed_mps[road]
            if entry != junction:
                yield f"{step} does not start where the unit is"
            if roads.oneway[road] and not forward:
                yield f"{step} goes against a one-way street"
            if (last_road, junction, road) in banned:
                yield f"{step} takes a banned turn"
            if road == last_road and forward != last_forward and not site.allows_u_turns:
                ways_on = [on for on in exits[junction] if on != road and (road, junction, on) not in banned]
                if ways_on:
                    yield f"{step} makes a U-turn away from a dead end"
            if not (clock_s - _SLACK_S <= enter_s <= leave_s + _SLACK_S - roads.length_m[road] / speed_mps):
                yield f"{step} cannot be driven in the time given"
            junction, clock_s, last_road, last_forward = exit_, leave_s, road, forward
        if junction != route.depot:
            yield f"{unit} does not end at its depot"
        if clock_s > shift_s + _SLACK_S:
            yield f"{unit} returns {clock_s - shift_s:.0f} s after the shift ends"


def tour_faults(site: Site, tours: Sequence["Tour"]) -> Iterator[str]:
    unscheduled = {camera.id: camera for camera in site.cameras if camera.online}
    zones, buildings = shapely.STRtree(site.privacy_zones), shapely.STRtree(site.obstacles)
    for tour in tours:
        name = f"camera {tour.camera.id}"
        if (camera := unscheduled.pop(tour.camera.id, None)) is None:
            yield f"{name} is unknown, offline or scheduled twice"
            continue
        views = [stop.view for stop in tour.stops]
        if not 1 <= len(views) <= (site.settings.cameras.max_views if camera.is_ptz else 1):
            yield f"{name} has {len(views)} views"
        if math.dist((camera.x_m, camera.y_m), (tour.camera.x_m, tour.camera.y_m)) > _LONGEST_BRACKET_M:
            yield f"{name} has moved"
        for view in views:
            if not _can_hold(camera, view):
                yield f"{name} cannot reach {view}"
            if camera.is_ptz and _shows_zone(tour.camera, view, zones, buildings):
                yield f"{name} shows a privacy zone in {view}"
        cycle_s = len(views) * site.settings.cameras.dwell_s
        if len(views) > 1:
            cycle_s += sum(_move_s(camera, *leg) for leg in pairwise([*views, views[0]]))
        if abs(cycle_s - tour.cycle_s) > _SLACK_S:
            yield f"{name} needs {cycle_s:.1f} s for its tour, not {tour.cycle_s:.1f} s"


def _clockwise_deg(from_deg: float, to_deg: float) -> float:
    return (to_deg - from_deg + _SLACK_DEG) % 360 - _SLACK_DEG


def _can_hold(camera: Camera, view: View) -> bool:
    if not camera.is_ptz:
        is_aimed = view.pan_deg == camera.heading_deg and camera.tilt_deg in (None, view.tilt_deg)
        return is_aimed and view.fov_deg == camera.fov_deg
    if camera.presets:
        return view in camera.presets.values()
    if camera.pan_limits_deg:
        first_deg, last_deg = camera.pan_limits_deg
        if _clockwise_deg(first_deg, view.pan_deg) > _clockwise_deg(first_deg, last_deg) + _SLACK_DEG:
            return False
    can_zoom = camera.min_fov_deg - _SLACK_DEG <= view.fov_deg <= camera.fov_deg + _SLACK_DEG
    return can_zoom and abs(view.tilt_deg) <= 90


def _move_s(camera: Camera, here: View, there: View) -> float:
    ways_deg = [(there.pan_deg - here.pan_deg) % 360, (here.pan_deg - there.pan_deg) % 360]
    pan_deg = min(ways_deg)
    if camera.pan_limits_deg:
        first_deg, last_deg = camera.pan_limits_deg
        barred_deg = (first_deg + last_deg) / 2 + (180 if first_deg <= last_deg else 0)
        is_clockwise_barred = (barred_deg - here.pan_deg) % 360 < ways_deg[0]
        pan_deg = ways_deg[is_clockwise_barred]
    return 1 + max(pan_deg, abs(there.tilt_deg - here.tilt_deg)) / camera.slew_dps


def _shows_zone(camera: Camera, view: View, zones: shapely.STRtree, buildings: shapely.STRtree) -> bool:
    """Whether a point on a zone's outline, from the ground to head height, is in plain sight in the frame."""
    spot = np.array([camera.x_m, camera.y_m])
    near = zones.geometries[zones.query(shapely.Point(spot), "dwithin", camera.range_m)]
    outline_m = shapely.get_coordinates(shapely.segmentize(near, 1.0))
    east_m, north_m = (outline_m - spot).T
    ground_m, turn = np.hypot(east_m, north_m), np.arctan2(east_m, north_m) - math.radians(view.pan_deg)
    in_frame = np.zeros(len(outline_m), dtype=bool)
    for rise_m in (-camera.height_m, 2 - camera.height_m):
        pitch = np.arctan2(rise_m, ground_m * np.cos(turn)) - math.radians(view.tilt_deg)
        reach_m = np.hypot(rise_m, ground_m * np.cos(turn))
        half_width_m = reach_m * np.cos(pitch) * math.tan(math.radians(view.fov_deg / 2))
        fits_across = np.abs(ground_m * np.sin(turn)) < half_width_m
        in_frame |= fits_across & (np.abs(reach_m * np.sin(pitch)) < half_width_m * 9 / 16)
    rays = [shapely.LineString([spot, point]) for point in outline_m[in_frame & (ground_m <= camera.range_m)]]
    return any(not len(buildings.query(ray, "intersects")) for ray in rays)
