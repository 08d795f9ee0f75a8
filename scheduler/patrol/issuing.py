"""Draws routes from a policy, for a new shift or for what is left of one."""

import logging
from collections.abc import Sequence

import numpy as np

from brb.arrays import Floats, Ints
from brb.errors import InputError, did_you_mean
from scheduler.patrol.handover import Position
from scheduler.patrol.intruder import group_visits, longest_gaps_s
from scheduler.patrol.network import Network, Tree, Zone
from scheduler.patrol.results import Route
from scheduler.patrol.shifts import Driven, Duty, Trees
from scheduler.patrol.simulation import Driver, Drivers, depot_duty

_MOST_DRAWS = 12


def draw_routes(
    network: Network,
    drivers: Drivers,
    positions: Sequence[Position],
    for_s: float,
    idle_s: Floats,
    limit_s: float,
    rng: np.random.Generator,
) -> tuple[Route, ...]:
    """A route from each position to that unit's depot. Draws that break the limit on gaps are redrawn."""
    trees = [_tree_from(network, position) for position in positions]
    legs = {}
    for zone, driver in drivers.items():
        duty = depot_duty(network, zone, max(for_s, 0), 1, idle_s)._replace(
            outward=Trees.of([trees[unit] for unit in zone.units]),
            ready_s=np.array([positions[unit].free_in_s for unit in zone.units], dtype=np.float64),
        )
        driven = _draw(network, zone, driver, duty, limit_s, rng)
        for number, unit in enumerate(zone.units.tolist()):
            if (is_own := driven.unit == number).any():
                legs[unit] = driven.arc[is_own], driven.enter_s[is_own]
    routes = []
    for unit, position in enumerate(positions):
        depot = int(network.depots[unit])
        arc, enter_s = legs.get(unit) or _straight_home(network, trees[unit], position, depot)
        routes.append(Route(unit + 1, depot, arc // 2, arc % 2 == 0, enter_s, enter_s + network.drive_s[arc]))
    return tuple(routes)


def _draw(
    network: Network, zone: Zone, driver: Driver, duty: Duty, limit_s: float, rng: np.random.Generator
) -> Driven:
    required, draws = network.required(zone), {}
    everywhere = np.arange(len(network.roads))
    for _ in range(_MOST_DRAWS):
        driven = driver.drive(duty, rng, is_issued=True)
        times_s = np.concatenate([-duty.idle_s, driven.enter_s + duty.drive_s[driven.arc] / 2])
        visits = group_visits(np.concatenate([everywhere, driven.arc // 2]), times_s, len(everywhere))
        gap_s = longest_gaps_s(visits, 0.0, duty.shift_s)[required].max(initial=0)
        if gap_s <= limit_s:
            return driven
        draws[gap_s] = driven
    logging.getLogger("brb").warning(
        "Some roads had already waited so long that these routes cannot reach them within max_gap_laps."
        if duty.idle_s.any()
        else "These routes leave a road waiting longer than max_gap_laps."
    )
    return draws[min(draws)]


def _tree_from(network: Network, position: Position) -> Tree:
    roads = network.roads
    if position.junction not in roads.junctions:
        problem = f"a unit is at {position.junction!r}, which is not a junction of the site"
        raise InputError(problem, did_you_mean(position.junction, roads.junctions))
    junction, road = roads.junctions.index(position.junction), roads.position_by_id.get(position.road or "")
    for arc in () if road is None else (2 * road, 2 * road + 1):
        if network.is_open[arc] and network.head[arc] == junction:
            return network.onward(arc)
    return network.outward(junction)


def _straight_home(network: Network, tree: Tree, position: Position, depot: int) -> tuple[Ints, Floats]:
    """For a unit with no time to patrol. Nothing, if it is at its depot or is cut off from it."""
    home_s = np.where(network.head == depot, tree.time_s + network.drive_s, np.inf)
    arc = (
        int(home_s.argmin())
        if position.junction != network.roads.junctions[depot] and home_s.min() < np.inf
        else -1
    )
    backwards = []
    while arc >= 0:
        backwards.append(arc)
        arc = int(tree.nearer[arc])
    arcs = np.array(backwards[::-1], dtype=np.int64)
    return arcs, position.free_in_s + tree.time_s[arcs]
