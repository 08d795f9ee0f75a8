"""Orders a postman's passes into one circuit, in a fixed road order and with few illegal turns."""

import numpy as np

from brb.arrays import Ints
from brb.compiled import inlined, kernel
from scheduler.patrol.paths import Turns, is_legal


@inlined
def _root(parent: Ints, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@inlined
def _swap_harm(turns: Turns, arcs: Ints, following: Ints, one: int, other: int) -> int:
    """How many more illegal turns there are once two arrivals at a junction exchange their exits."""
    harm = 0
    for arrival, rival in ((one, other), (other, one)):
        harm += int(is_legal(turns, arcs[arrival], arcs[following[arrival]]))
        harm -= int(is_legal(turns, arcs[arrival], arcs[following[rival]]))
    return harm


@kernel
def euler_circuit(turns: Turns, tail: Ints, arcs: Ints, start: int) -> Ints:
    """Order `arcs`, which balance at every junction, from junction `start` if they pass it."""
    count = len(arcs)
    arrivals = np.argsort(tail[arcs ^ 1], kind="mergesort")
    following = np.empty(count, dtype=np.int64)
    following[arrivals] = np.argsort(tail[arcs], kind="mergesort")
    junction = tail[arcs[arrivals] ^ 1]
    rivals = [
        (arrivals[one], arrivals[other])
        for one in range(count)
        for other in range(one + 1, min(one + 16, count))
        if junction[one] == junction[other]
    ]
    for one, other in rivals:
        if _swap_harm(turns, arcs, following, one, other) < 0:
            following[one], following[other] = following[other], following[one]

    loop = np.arange(count)
    for item in range(count):
        loop[_root(loop, item)] = _root(loop, following[item])
    for most_harm in range(3):
        for one, other in rivals:
            if (
                _root(loop, one) != _root(loop, other)
                and _swap_harm(turns, arcs, following, one, other) <= most_harm
            ):
                following[one], following[other] = following[other], following[one]
                loop[_root(loop, one)] = _root(loop, other)

    circuit, item = np.empty(count, dtype=np.int64), int(np.argmax(tail[arcs] == start))
    for position in range(count):
        circuit[position], item = arcs[item], following[item]
    return circuit
