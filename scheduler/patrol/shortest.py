"""The shortest closed route over every road, proved by integer programming where streets are mixed."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, OptimizeResult, milp
from scipy.sparse import coo_array, csr_array, eye_array, kron, vstack
from scipy.sparse.csgraph import connected_components

from brb.arrays import Floats, Ints
from scheduler.patrol.postman import Postman, Streets

MOST_ROADS_PROVED = 1500

_CUT_ROUNDS = 60
_MOST_NODES = 200
_MOST_SECONDS = 20  # a last resort: the other limits give the same answer on every machine


class Shortest(NamedTuple):
    passes: Ints
    """How often each arc is driven."""
    is_exact: bool


def shortest_route(postman: Postman) -> Shortest:
    streets, cost, passes = postman.streets, postman.cost, postman.passes()
    if postman.is_exact or len(cost) > MOST_ROADS_PROVED:
        return Shortest(passes, postman.is_exact)
    solved = _solve_mixed(streets.tail.tobytes(), streets.oneway.tobytes(), cost.tobytes())
    if solved and (solved.is_exact or (solved.passes - passes) @ np.repeat(cost, 2) < 0):
        return solved
    return Shortest(passes, False)


@lru_cache(maxsize=16)  # what-ifs plan the same streets again and again
def _solve_mixed(tail: bytes, oneway: bytes, cost: bytes) -> Shortest | None:
    """Minimise the cost of passes that balance each junction and cover each road.

    A closed route crosses any cut an even number of times, so a cut of an odd number of roads needs one
    more pass. The linear programme gains such cuts until it breaks none; few branches are then left.
    """
    streets = Streets(np.frombuffer(tail, dtype=np.int64), np.frombuffer(oneway, dtype=bool))
    arc_cost = np.repeat(np.frombuffer(cost), 2)
    arcs = np.arange(len(arc_cost))
    leaves = csr_array((np.ones(len(arcs)), (streets.tail, arcs)))
    both_ways = kron(eye_array(len(arcs) // 2), np.ones((1, 2)), format="csr")
    rules = [LinearConstraint(leaves - leaves[:, arcs ^ 1], 0, 0), LinearConstraint(both_ways, 1)]
    bounds = Bounds(0, np.where(np.repeat(streets.oneway, 2) & (arcs % 2 == 1), 0, np.inf))

    def solve(is_whole: bool) -> OptimizeResult:
        options = {"node_limit": _MOST_NODES, "time_limit": _MOST_SECONDS, "mip_rel_gap": 0}
        return milp(
            arc_cost / arc_cost.mean(),
            integrality=is_whole,
            bounds=bounds,
            constraints=rules,
            options=options,
        )

    extra = np.zeros(len(arcs) // 2)
    for _ in range(_CUT_ROUNDS):
        cuts = _broken_cuts(streets, extra)
        if cuts.shape[0]:
            rules.append(LinearConstraint(cuts @ both_ways, cuts.sum(axis=1) + 1))
        elif extra.any():
            break
        result = solve(is_whole=False)
        if result.x is None:
            return None
        if np.allclose(result.x, np.rint(result.x), rtol=0, atol=1e-6):
            return Shortest(np.rint(result.x).astype(np.int64), True)
        extra = both_ways @ result.x - 1
    result = solve(is_whole=True)
    return None if result.x is None else Shortest(np.rint(result.x).astype(np.int64), result.success)


def _broken_cuts(streets: Streets, extra: Floats) -> csr_array:
    """Odd cuts with less than one extra pass, one a row, found around the pieces that extra passes join."""
    ends, count = streets.tail.reshape(-1, 2), streets.junction_count
    found = []
    for least in (1e-6, 0.3, 0.6):
        joined = ends[extra > least]
        piece = connected_components(coo_array((np.ones(len(joined)), joined.T), (count, count)), False)[1]
        crossing = np.flatnonzero(piece[ends[:, 0]] != piece[ends[:, 1]])
        cells = (piece[ends[crossing]].ravel(), np.repeat(crossing, 2))
        cuts = csr_array((np.ones(2 * len(crossing)), cells), (count, len(extra)))
        found.append(cuts[np.flatnonzero((cuts.sum(axis=1) % 2 == 1) & (cuts @ extra < 1 - 1e-6))])
    return vstack(found, format="csr")
