"""Balances the junctions of a route at least cost, by successive shortest paths."""

import heapq

import numpy as np

from brb.arrays import Bools, Floats, Ints
from brb.compiled import inlined, kernel


@inlined
def _step_cost(net: int, free: int, is_oneway: bool, is_backward: int, cost: float) -> float:
    """What one more unit of flow costs in one direction, on a road whose net flow forwards is `net`."""
    along = -net if is_backward else net
    if along < (0 if is_oneway else -free):
        return -cost
    if is_oneway:
        return np.inf if is_backward else cost
    return cost if along >= free else 0.0


@kernel
def balanced(
    tail: Ints, oneway: Bools, cost: Floats, free: Ints, net: Ints, step: int, surplus: Ints
) -> tuple[Ints, Floats]:
    """Change each road's `net` flow forwards, `step` at a time, until no `surplus` of arrivals is left.

    Up to `free` units either way cost nothing on a two-way road; `net` must start within that.
    Returns the flow and the junctions' potentials, which prove it the cheapest.
    """
    net, surplus, count = net.copy(), surplus.copy(), len(surplus)
    by_tail = np.argsort(tail)
    first = np.searchsorted(tail[by_tail], np.arange(count + 1))
    potential, distance = np.zeros(count), np.full(count, np.inf)
    arrival, is_settled = np.empty(count, dtype=np.int64), np.zeros(count, dtype=np.bool_)
    for source in range(count):
        while surplus[source] > 0:
            # Ties go to the junction found first, so that free roads are searched near by before far off.
            frontier, found, distance[source] = [(0.0, 0, source)], [source], 0.0
            while True:
                reached, _, junction = heapq.heappop(frontier)
                if surplus[junction] < 0:
                    break
                if is_settled[junction]:
                    continue
                is_settled[junction] = True
                for arc in by_tail[first[junction] : first[junction + 1]]:
                    road, other = arc >> 1, tail[arc ^ 1]
                    extra = _step_cost(net[road], free[road], oneway[road], arc & 1, cost[road])
                    through = reached + extra + potential[junction] - potential[other]
                    if through < distance[other] and not is_settled[other]:
                        distance[other], arrival[other] = through, arc
                        found.append(other)
                        heapq.heappush(frontier, (through, len(found), other))
            for other in found:
                if is_settled[other]:
                    potential[other] += distance[other] - reached
                distance[other], is_settled[other] = np.inf, False
            surplus[source] -= step
            surplus[junction] += step
            while junction != source:
                net[arrival[junction] >> 1] += -step if arrival[junction] & 1 else step
                junction = tail[arrival[junction]]
    return net, potential
