"""The Chinese postman problem: how often to drive each arc so that every road is driven, at least cost."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pymatching
from scipy.sparse import csc_matrix, csr_array
from scipy.sparse.csgraph import breadth_first_order

from brb.arrays import Bools, Floats, Ints
from brb.compiled import kernel
from scheduler.patrol.flow import balanced

MOST_ROADS_SOLVED_WHOLE = 3000

_JUNCTIONS_NEAR = 200
_COST_STEPS = 2**24 - 1  # the largest weight that PyMatching takes without rounding


@dataclass(frozen=True, eq=False)
class Streets:
    """Strongly connected roads. Arc 2r goes from junction `tail[2r]` to `tail[2r + 1]`."""

    tail: Ints
    oneway: Bools

    @cached_property
    def junction_count(self) -> int:
        return int(self.tail.max()) + 1

    def surplus(self, net: Ints) -> Ints:
        """Each junction's arrivals less its departures, given each road's net flow forwards."""
        return np.bincount(self.tail, np.column_stack([-net, net]).ravel()).astype(np.int64)

    def is_odd(self, copies: Ints) -> Bools:
        return np.asarray(self.surplus(copies) % 2 == 1)


class Postman:
    """Exact where the streets are all two-way or all one-way, and close to it where they are mixed."""

    def __init__(self, streets: Streets, cost: Floats) -> None:
        self.streets, self.cost = streets, cost
        self._once = np.ones(len(cost), dtype=np.int64)
        # A second pass really costs its length, less its help in balancing one-way streets.
        self._join_cost = cost
        if streets.oneway.any():
            potential = self._balanced(self._once, streets.oneway.astype(np.int64), 1)[1]
            rise = potential[streets.tail[1::2]] - potential[streets.tail[::2]]
            self._join_cost = np.maximum(cost - np.where(streets.oneway, rise, np.abs(rise)), 0) + cost / 20

    @property
    def is_exact(self) -> bool:
        return bool(self.streets.oneway.all() or not self.streets.oneway.any())

    def passes(self, doubled: Ints | None = None, distortion: Floats | None = None) -> Ints:
        """How often to drive each arc. `doubled` roads are driven twice; `distortion` scales lengths."""
        streets, copies = self.streets, self._once.copy()
        if doubled is not None:
            copies[doubled] += 1
        if streets.oneway.all():
            cost = self.cost if distortion is None else self.cost * distortion
            net = balanced(
                streets.tail, streets.oneway, cost, copies, 0 * copies, 1, streets.surplus(copies)
            )[0]
            return np.column_stack([copies + net, 0 * copies]).ravel()
        if distortion is not None:
            copies += _Join(streets, self._join_cost * distortion).between(streets.is_odd(copies))
        elif doubled is None:
            copies += self._least_join
        elif len(copies) > MOST_ROADS_SOLVED_WHOLE:
            copies += self._rejoined_around(doubled)
        else:
            copies += self._plain_join.between(streets.is_odd(copies))
        net = _along_trails(streets.tail, copies)
        if streets.oneway.any():
            net = self._balanced(copies, np.where(streets.oneway, copies, net), 2)[0]
        total = np.maximum(copies, np.abs(net))
        return np.column_stack([total + net, total - net]).ravel() // 2

    @cached_property
    def _plain_join(self) -> "_Join":
        return _Join(self.streets, self._join_cost)

    @cached_property
    def _least_join(self) -> Ints:
        return self._plain_join.between(self.streets.is_odd(self._once))

    def _rejoined_around(self, doubled: Ints) -> Ints:
        """A doubled road changes the best join mostly near by, so a city need not be solved again."""
        ends, count = self.streets.tail.reshape(-1, 2), self.streets.junction_count
        graph = csr_array((np.ones(len(ends)), ends.T), (count, count))
        is_near = np.zeros(count, dtype=bool)
        for junction in ends[doubled, 0]:
            is_near[breadth_first_order(graph, junction, False, False)[:_JUNCTIONS_NEAR]] = True
        join, near = self._least_join.copy(), np.flatnonzero(is_near[ends].all(axis=1))
        join[doubled] ^= 1
        if len(near):
            streets = Streets(ends[near].ravel(), self.streets.oneway[near])
            join[near] = _Join(streets, self._join_cost[near]).between(streets.is_odd(join[near]))
        return join

    def _balanced(self, copies: Ints, net: Ints, step: int) -> tuple[Ints, Floats]:
        streets, fixed = self.streets, np.where(self.streets.oneway, copies, 0)
        added, potential = balanced(
            streets.tail, streets.oneway, self.cost, copies, net - fixed, step, streets.surplus(net)
        )
        return fixed + added, potential


class _Join:
    """Finds the cheapest roads that pair up given junctions: a minimum T-join."""

    def __init__(self, streets: Streets, cost: Floats) -> None:
        ends = np.sort(streets.tail.reshape(-1, 2), axis=1)
        by_cost = np.argsort(cost, kind="stable")
        by_cost = by_cost[ends[by_cost, 0] != ends[by_cost, 1]]
        self._road_count, self._junction_count = len(cost), streets.junction_count
        self._keys, cheapest = np.unique(self._key(ends[by_cost]), return_index=True)
        self._roads = by_cost[cheapest]
        if count := len(self._roads):
            columns = (np.ones(2 * count, np.uint8), ends[self._roads].ravel(), np.arange(count + 1) * 2)
            self._matching = pymatching.Matching.from_check_matrix(
                csc_matrix(columns, (self._junction_count, count)),
                weights=_whole(cost[self._roads]),
                faults_matrix=csc_matrix((1, count), dtype=np.uint8),
            )

    def _key(self, ends: Ints) -> Ints:
        return ends[:, 0] * self._junction_count + ends[:, 1]

    def between(self, is_odd: Bools) -> Ints:
        """1 for each road in the join, and 0 for the rest."""
        if not is_odd.any():
            return np.zeros(self._road_count, dtype=np.int64)
        ends = np.sort(self._matching.decode_to_edges_array(is_odd.astype(np.uint8)), axis=1)
        roads = self._roads[np.searchsorted(self._keys, self._key(ends))]
        return np.bincount(roads, minlength=self._road_count) % 2


def _whole(cost: Floats) -> Floats:
    return np.asarray(np.maximum(np.rint(cost * (_COST_STEPS / cost.max())), 1))


@kernel
def _along_trails(tail: Ints, copies: Ints) -> Ints:
    """Each road's net flow forwards when its copies are walked in road order, turning back only if stuck."""
    by_tail = np.argsort(tail, kind="mergesort")
    first = np.searchsorted(tail[by_tail], np.arange(tail.max() + 2))
    left, net = copies.copy(), np.zeros_like(copies)
    for road in range(len(copies)):
        while left[road]:
            arc = 2 * road
            while left[arc >> 1]:
                left[arc >> 1] -= 1
                net[arc >> 1] += -1 if arc & 1 else 1
                back = arc = arc ^ 1
                for onward in by_tail[first[tail[back]] : first[tail[back] + 1]]:
                    if left[onward >> 1] and onward != back:
                        arc = onward
                        break
    return net
