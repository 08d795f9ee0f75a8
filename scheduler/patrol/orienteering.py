"""Anneals a legal circuit: the most prize within a time, or the least time over every prize."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from brb.arrays import Floats, Ints
from brb.compiled import inlined, kernel
from scheduler.patrol.paths import Turns, is_legal

_MOST_SEARCHED = 120
_LOOK_AHEAD = 400
_HOT, _COLD = 0.35, 0.03  # temperatures, in the cost of driving an average road


class _Search(NamedTuple):
    """Working arrays. `passes` counts how often the circuit drives each road."""

    turns: Turns
    prize: Floats
    passes: Ints
    searched_in: Ints
    previous: Ints
    path: Ints


def shortest_circuit(
    turns: Turns, head: Ints, start: Ints, roads: Ints, moves: int, rng: np.random.Generator
) -> Ints:
    """A short circuit over these roads, from a `start` that drives them all."""
    prize = np.zeros(len(head) // 2)
    prize[roads] = 4 * turns.drive_s[start].sum()
    return richest_circuit(turns, head, start, prize, np.inf, moves, rng)


@kernel
def richest_circuit(
    turns: Turns,
    head: Ints,
    start: Ints,
    prize: Floats,
    budget_s: float,
    moves: int,
    rng: np.random.Generator,
) -> Ints:
    """The circuit within `budget_s` whose roads hold the most prize. Empty if none that short is found.

    Time has a price, which rises steeply past the budget and drifts so as to keep the circuit near it.
    """
    arc_count = len(head)
    search = _Search(
        turns,
        prize,
        np.zeros(len(prize), dtype=np.int64),
        np.full(arc_count, -1),
        np.empty(arc_count, dtype=np.int64),
        np.empty(2 * _MOST_SEARCHED + 4, dtype=np.int64),
    )
    # The first arc is repeated at `size`, so that no move has to wrap round.
    circuit, size = np.empty(2 * (arc_count + len(start)) + len(search.path), dtype=np.int64), len(start)
    for position in range(size + 1):
        circuit[position] = start[position % size]
    won, time_s = _count(search, start, 1)
    best, best_won, best_s = start[:0].copy(), -1.0, np.inf
    is_bounded, start_s, road_s = budget_s < np.inf, time_s, time_s / size
    price = max(won, prize.max()) / time_s if is_bounded else 1.0
    for move in range(moves):
        if time_s <= budget_s and (
            won > best_won * (1 + 1e-12) or (won > best_won * (1 - 1e-12) and time_s < best_s)
        ):
            best, best_won, best_s = circuit[:size].copy(), won, time_s
        if move % (8 + size // 16) == 0:
            _rotate(circuit, size, int(rng.random() * size))
        done = move / moves
        aim_s = budget_s + (start_s - budget_s) * max(0.0, 1 - 2 * done) ** 2 if is_bounded else time_s
        give_s = max(0.03 * aim_s, road_s) if is_bounded else 1e6 * time_s
        if is_bounded:
            price *= 1 + min(0.003, 100 / moves) * (1 if time_s > aim_s else -1)
        strain = math.exp(min(max((time_s - aim_s) / give_s, -3.0), 3.0))

        first = int(rng.random() * size)
        kind = rng.random()
        if kind < 0.3:
            _reorder(turns, head, circuit, size, first, rng)
            continue
        last = _next_at_junction(head, circuit, size, first, first) + 1 if kind < 0.4 else 0
        if not first < last <= size:
            last = min(first + 1 + int(rng.random() ** 2 * 16), size)
        lost, saved_s = _count(search, circuit[first + 1 : last], -1)
        length, is_found = _reroute(search, circuit, first, last, price * strain, move, rng)
        _count(search, search.path[:length], -1)
        gained, added_s = _count(search, search.path[:length], 1)
        growth = (added_s - saved_s) / give_s
        cost = price * strain * give_s * (math.expm1(min(growth, 30.0)) if growth > 0 else growth)
        temperature = price * road_s * _HOT * (_COLD / _HOT) ** done
        shift = length - (last - first - 1)
        if (
            is_found
            and size + shift < len(circuit) - 1
            and gained - lost - cost > temperature * math.log(rng.random() + 1e-300)
        ):
            _splice(circuit, size, first, last, search.path[:length])
            size, won, time_s = size + shift, won + gained - lost, time_s + added_s - saved_s
        else:
            _count(search, search.path[:length], -1)
            _count(search, circuit[first + 1 : last], 1)
    return best


@kernel
def _count(search: _Search, arcs: Ints, change: int) -> tuple[float, float]:
    """Add or remove passes. Returns the prize that changes hands, and the arcs' time."""
    prize = time_s = 0.0
    for arc in arcs:
        search.passes[arc >> 1] += change
        if search.passes[arc >> 1] == (change > 0):
            prize += search.prize[arc >> 1]
        time_s += search.turns.drive_s[arc]
    return prize, time_s


@kernel
def _reroute(
    search: _Search, circuit: Ints, first: int, last: int, price: float, move: int, rng: np.random.Generator
) -> tuple[int, bool]:
    """Put in `path`, and count, a new way from `first` to `last`: direct, or by a prize near by."""
    turns, source, via = search.turns, circuit[first], -1
    if rng.random() < 0.7:
        arc, most = circuit[first + int(rng.random() * (last - first))], 0.0
        for _ in range(1 + int(rng.random() * 9)):
            arc = turns.onward[
                turns.first[arc] + int(rng.random() * (turns.first[arc + 1] - turns.first[arc]))
            ]
            appeal = search.prize[arc >> 1] * rng.random()
            if appeal > most and not search.passes[arc >> 1]:
                via, most = arc, appeal
    length = 0
    if via >= 0:
        length = _lured_path(search, source, via, 0, price, 2 * move)
        if length < 0:
            return 0, False
        search.path[length], source, length = via, via, length + 1
        _count(search, search.path[:length], 1)
    total = _lured_path(search, source, circuit[last], length, price, 2 * move + 1)
    if total < 0:
        return length, False
    _count(search, search.path[length:total], 1)
    return total, True


@kernel
def _lured_path(search: _Search, source: int, target: int, length: int, price: float, stamp: int) -> int:
    """Extend `path` by the cheapest arcs between two, where prizes offset time. -1 if they are far apart."""
    turns, frontier = search.turns, [(0.0, source)]
    search.searched_in[source] = -1 if source == target else stamp
    for _ in range(_MOST_SEARCHED):
        cost, arc = heapq.heappop(frontier)
        for turn in range(turns.first[arc], turns.first[arc + 1]):
            onward = turns.onward[turn]
            if onward == target:
                end = length
                while arc != source:
                    search.path[end], arc, end = arc, search.previous[arc], end + 1
                for step in range((end - length) // 2):
                    one, other = length + step, end - 1 - step
                    search.path[one], search.path[other] = search.path[other], search.path[one]
                return end
            if search.searched_in[onward] != stamp:
                search.searched_in[onward], search.previous[onward] = stamp, arc
                lure_s = 0.0 if search.passes[onward >> 1] else search.prize[onward >> 1] / price
                drive_s = turns.drive_s[onward]
                heapq.heappush(frontier, (cost + max(drive_s - lure_s, 0.1 * drive_s), onward))
    return -1


@inlined
def _next_at_junction(head: Ints, circuit: Ints, size: int, position: int, after: int) -> int:
    """The first position past `after` that ends where `position` does, or `size` if none is near."""
    found = size
    for later in range(after + 1, min(after + _LOOK_AHEAD, size)):
        if head[circuit[later]] == head[circuit[position]]:
            found = later
            break
    return found


@kernel
def _reorder(
    turns: Turns, head: Ints, circuit: Ints, size: int, first: int, rng: np.random.Generator
) -> None:
    """Drive the same roads in another order: reverse a loop, or swap two stretches that share their ends."""
    again = _next_at_junction(head, circuit, size, first, first)
    if again == size:
        return
    moved = np.empty(0, dtype=np.int64)
    if rng.random() < 0.5:
        moved = circuit[first + 1 : again + 1][::-1] ^ 1
    else:
        middle = first + 1 + int(rng.random() * (again - first))
        end = _next_at_junction(head, circuit, size, middle, again)
        if end < size:
            moved = np.concatenate(
                (
                    circuit[again + 1 : end + 1],
                    circuit[middle + 1 : again + 1],
                    circuit[first + 1 : middle + 1],
                )
            )
    before = circuit[first]
    for step in range(len(moved)):
        if not is_legal(turns, before, moved[step]):
            return
        before = moved[step]
    if is_legal(turns, before, circuit[first + 1 + len(moved)]):
        for step, arc in enumerate(moved):
            circuit[first + 1 + step] = arc


@kernel
def _splice(circuit: Ints, size: int, first: int, last: int, arcs: Ints) -> None:
    """Put `arcs` in place of whatever lies between two positions."""
    shift = len(arcs) - (last - first - 1)
    if shift > 0:
        for position in range(size, last - 1, -1):
            circuit[position + shift] = circuit[position]
    elif shift < 0:
        for position in range(last, size + 1):
            circuit[position + shift] = circuit[position]
    for step, arc in enumerate(arcs):
        circuit[first + 1 + step] = arc


@kernel
def _rotate(circuit: Ints, size: int, by: int) -> None:
    old = circuit[:size].copy()
    for position in range(size + 1):
        circuit[position] = old[position + by - (size if position + by >= size else 0)]
