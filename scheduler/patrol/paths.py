"""Quickest legal paths. An arc is a road in one direction: 2r is road r forwards, and 2r + 1 backwards."""

import heapq
from typing import NamedTuple

import numpy as np

from brb.arrays import Floats, Ints
from brb.compiled import inlined, kernel


class Turns(NamedTuple):
    """The arcs that may follow arc a are `onward[first[a]:first[a + 1]]`."""

    first: Ints
    onward: Ints
    drive_s: Floats
    """For each arc."""


@inlined
def is_legal(turns: Turns, arc: int, following: int) -> bool:
    found = False
    for turn in range(turns.first[arc], turns.first[arc + 1]):
        found |= turns.onward[turn] == following
    return found


@kernel
def joined_up(turns: Turns, arcs: Ints) -> Ints:
    """The arcs in their order, with the quickest legal path put in wherever one may not follow another."""
    searched_for = np.full(len(turns.drive_s), -1)
    previous = np.empty(len(turns.drive_s), dtype=np.int64)
    walk = [arcs[0]]
    for position in range(1, len(arcs)):
        source, target = arcs[position - 1], arcs[position]
        if not is_legal(turns, source, target):
            # Every turn off an arc costs the same, so the first way found to an arc is the quickest.
            frontier = [(0.0, source)]
            searched_for[source] = -1 if source == target else position
            while searched_for[target] != position:
                left_s, arc = heapq.heappop(frontier)
                for onward in turns.onward[turns.first[arc] : turns.first[arc + 1]]:
                    if searched_for[onward] != position:
                        searched_for[onward], previous[onward] = position, arc
                        heapq.heappush(frontier, (left_s + turns.drive_s[onward], onward))
            place, arc = len(walk), previous[target]
            while arc != source:
                walk.insert(place, arc)
                arc = previous[arc]
        walk.append(target)
    return np.array(walk)


def closed(turns: Turns, arcs: Ints) -> Ints:
    """A legal circuit through the arcs: its first arc may follow its last."""
    return joined_up(turns, np.append(arcs, arcs[0]))[:-1]


def running_total(values: Floats) -> Floats:
    """The sum before each value, and at last the sum of all."""
    return np.concatenate([[0], np.cumsum(values)])
