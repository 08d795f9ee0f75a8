"""A unit's route in the making, and the quickest ways to extend it."""

from typing import NamedTuple

import numpy as np

from brb.arrays import Floats, Ints
from brb.errors import InputError, did_you_mean
from scheduler.patrol.handover import Position
from scheduler.patrol.network import Network, Tree, Zone


class Walk(NamedTuple):
    arc: Ints
    enter_s: Floats
    junction: int
    free_s: float
    tree: Tree
    """The last three say where it ends, when, and the ways on from there."""


def walk_from(network: Network, position: Position) -> Walk:
    roads = network.roads
    if position.junction not in roads.junctions:
        problem = f"a unit is at {position.junction!r}, which is not a junction of the site"
        raise InputError(problem, did_you_mean(position.junction, roads.junctions))
    junction, road = roads.junctions.index(position.junction), roads.position_by_id.get(position.road or "")
    arcs = () if road is None else (2 * road, 2 * road + 1)
    arrivals = [arc for arc in arcs if network.is_open[arc] and network.head[arc] == junction]
    tree = network.onward(arrivals[0]) if arrivals else network.outward(junction)
    return Walk(np.empty(0, dtype=np.int64), np.empty(0), junction, position.free_in_s, tree)


def extended(network: Network, walk: Walk, last: int) -> Walk:
    """On by the quickest way to the end of the arc `last`."""
    backwards = [last]
    while (nearer := int(walk.tree.nearer[backwards[-1]])) >= 0:
        backwards.append(nearer)
    arcs = np.array(backwards[::-1], dtype=np.int64)
    enter_s = walk.free_s + walk.tree.time_s[arcs]
    end = int(network.head[last]), float(enter_s[-1] + network.drive_s[last]), network.onward(last)
    return Walk(np.append(walk.arc, arcs), np.append(walk.enter_s, enter_s), *end)


def gone_home(network: Network, walk: Walk, depot: int) -> Walk:
    """Unchanged if it is at its depot, or is cut off from it."""
    home_s = np.where(network.head == depot, walk.tree.time_s + network.drive_s, np.inf)
    if walk.junction == depot or home_s.min() == np.inf:
        return walk
    return extended(network, walk, int(home_s.argmin()))


def caught_up(
    network: Network, zone: Zone, walks: list[Walk], roads: Ints, end_s: float, spared: int
) -> list[Walk]:
    """Send to each road in turn whichever unit, bar the first `spared`, gets there first and can get home."""
    walks, is_driven = walks.copy(), np.zeros(len(network.roads), dtype=bool)
    home_s = [network.homeward(depot).time_s for depot in network.depots[zone.units].tolist()]
    for road in roads.tolist():
        if is_driven[road]:
            continue
        offers = [
            (leave_s, unit, arc)
            for unit, walk in enumerate(walks[spared:], spared)
            for arc in (2 * road, 2 * road + 1)
            if zone.has_arc[arc]
            and (leave_s := walk.free_s + walk.tree.time_s[arc] + network.drive_s[arc]) + home_s[unit][arc]
            <= end_s
        ]
        if offers:
            _, unit, arc = min(offers)
            walks[unit] = extended(network, walks[unit], arc)
            is_driven[walks[unit].arc // 2] = True
    return walks
