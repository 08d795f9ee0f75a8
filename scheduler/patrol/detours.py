"""Cuts a tour of the roads off a round into detours, each leaving and rejoining where that costs least."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from brb.arrays import Floats, Ints
from brb.compiled import inlined, kernel
from scheduler.patrol.paths import Turns, joined_up, running_total

_SECTORS = 12
_LONGEST_SECTOR = 12


class Detour(NamedTuple):
    leave: int
    """It follows the arc at this position of the round."""
    skipped: int
    """How many of the round's arcs it leaves out. Negative if it rejoins farther back."""
    arcs: Ints
    duty: Ints
    """The roads that depend on it for their visits."""


class Prices(NamedTuple):
    """What a detour costs, in the weight of roads whose visit it makes late."""

    slack_s: float
    """The delay that a unit can take and still be on time."""
    per_slack_s: float
    late: float
    """For a longer delay."""
    late_s: float
    """What that buys."""
    per_later_s: float
    longest_s: float


class _Links(NamedTuple):
    """For each stop of the tour and each sector of the round, the nearest position and the time to it."""

    position: Ints
    time_s: Floats


class DetourCutter:
    def __init__(self, turns: Turns, round_: Ints, weight: Floats, tour: Ints, roads: Ints) -> None:
        """`tour` is a circuit over `roads`, none of which is on the round."""
        self._turns, self._round = turns, round_
        stops = np.sort(np.unique(tour // 2, return_index=True)[1][np.isin(np.unique(tour // 2), roads)])
        begin = stops[np.diff(stops, prepend=stops[-1] - len(tour)).argmax()]
        self._tour, self._stops = np.roll(tour, -begin), np.sort((stops - begin) % len(tour))
        enter_s = running_total(turns.drive_s[self._tour])
        self._enter_s, self._leave_s = enter_s[self._stops], enter_s[self._stops + 1]
        self._phase_s = running_total(turns.drive_s[round_])
        self._worth = running_total(worth_of_arcs(round_, weight))
        graph = csr_array((turns.drive_s[turns.onward], turns.onward, turns.first), (len(turns.drive_s),) * 2)
        backwards = graph.T.tocsr()
        backwards.data = turns.drive_s[backwards.indices]
        self._out, self._back = self._links(graph), self._links(backwards)

    def cut(self, prices: Prices) -> list[Detour]:
        begin, leave, skipped = _cheapest_cuts(
            self._enter_s, self._leave_s, self._out, self._back, self._phase_s, self._worth, prices
        )
        detours, end = [], len(self._stops)
        while end:
            stops = self._stops[begin[end] : end]
            ends = self._round[[leave[end], (leave[end] + 1 + skipped[end]) % len(self._round)]]
            arcs = joined_up(
                self._turns, np.concatenate([ends[:1], self._tour[stops[0] : stops[-1] + 1], ends[1:]])
            )
            detours.append(Detour(int(leave[end]), int(skipped[end]), arcs[1:-1], self._tour[stops] // 2))
            end = begin[end]
        return detours

    def _links(self, graph: csr_array) -> _Links:
        # Short sectors dealt in turn give each stop both its close neighbours and a spread round the round.
        count, arcs = len(self._round), self._tour[self._stops]
        sector = np.arange(count) // min(-(-count // _SECTORS), _LONGEST_SECTOR) % _SECTORS
        positions, times_s = [], []
        for members in (np.flatnonzero(sector == number) for number in np.unique(sector)):
            position_of_arc = np.zeros(len(self._turns.drive_s), dtype=np.int64)
            position_of_arc[self._round[members]] = members
            time_s, _, source = dijkstra(
                graph, indices=self._round[members], return_predecessors=True, min_only=True
            )
            positions.append(position_of_arc[source[arcs]])
            times_s.append(time_s[arcs] - self._turns.drive_s[arcs])
        return _Links(np.column_stack(positions), np.column_stack(times_s))


def worth_of_arcs(round_: Ints, weight: Floats) -> Floats:
    """Each road's weight, shared among its passes in the round."""
    return np.asarray(weight[round_ // 2] / np.bincount(round_ // 2)[round_ // 2])


@inlined
def _delay_cost(delay_s: float, prices: Prices) -> float:
    if delay_s < 0:
        # To come back early opens a gap behind, which is no better than one in front.
        return -delay_s * prices.per_slack_s + (prices.late if -delay_s > prices.slack_s / 2 else 0.0)
    if delay_s <= prices.slack_s:
        return delay_s * prices.per_slack_s
    return prices.late + max(delay_s - prices.late_s, 0.0) * prices.per_later_s


@kernel
def _cheapest_cuts(
    enter_s: Floats,
    leave_s: Floats,
    out: _Links,
    back: _Links,
    phase_s: Floats,
    worth: Floats,
    prices: Prices,
) -> tuple[Ints, Ints, Ints]:
    """In the cheapest cutting of the first n stops, where the last detour begins, leaves and skips."""
    count, size = len(enter_s), len(phase_s) - 1
    least = np.full(count + 1, np.inf)
    least[0] = 0.0
    begin, leave, skipped = np.zeros((3, count + 1), dtype=np.int64)
    for first in range(count):
        last = first
        while last == first or (last < count and leave_s[last] - enter_s[first] <= prices.longest_s):
            for out_sector in range(out.position.shape[1]):
                after = out.position[first, out_sector] + 1
                away_s = out.time_s[first, out_sector] + leave_s[last] - enter_s[first]
                for back_sector in range(back.position.shape[1]):
                    rejoin = back.position[last, back_sector]
                    # The same junction is reached by skipping ahead, or by falling back a whole round less.
                    for wraps in range(int(rejoin < after) - 1, int(rejoin < after) + 1):
                        ahead_s = phase_s[rejoin] - phase_s[after] + wraps * phase_s[size]
                        missed = max(worth[rejoin] - worth[after] + wraps * worth[size], 0.0)
                        delay_s = away_s + back.time_s[last, back_sector] - ahead_s
                        cost = least[first] + missed + _delay_cost(delay_s, prices)
                        if cost < least[last + 1]:
                            least[last + 1], begin[last + 1] = cost, first
                            leave[last + 1], skipped[last + 1] = after - 1, rejoin - after + wraps * size
            step = 1 + (last - first) // 12
            last = count - 1 if last < count - 1 < last + step else last + step
    return begin, leave, skipped


def spare_detours(
    turns: Turns, round_: Ints, slack_s: float, count: int, rng: np.random.Generator
) -> list[Detour]:
    """Loops that no road depends on. They keep a round with few detours from repeating itself."""
    detours = []
    for leave in rng.permutation(len(round_))[: 8 * count].tolist():
        arc, following = round_[leave], round_[(leave + 1) % len(round_)]
        turn = rng.choice(turns.onward[turns.first[arc] : turns.first[arc + 1]])
        arcs = joined_up(turns, np.array([arc, turn, following]))[1:-1]
        if turn != following and turns.drive_s[arcs].sum() <= slack_s:
            detours.append(Detour(leave, 0, arcs, arcs[:0]))
    return detours[:count]
