"""Annealed search for the tours that cover most together.

A step takes one view out of one camera's tour, weighs every view that could take its place against what
the other cameras show, and draws one by its worth. A *pair* is a camera and a point in its line of sight.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brb.arrays import Floats, Ints
from brb.compiled import inlined, kernel
from scheduler.cameras.frame import move_s

# Unsigned indices spare the inner loops numba's check for negative ones.
Indices = NDArray[np.uint32]

_NEGLIGIBLE_TEMPERATURES = 8.0  # an option this far behind the best is drawn once in 3,000 times
_MOST_DESCENTS = 100


class Problem(NamedTuple):
    """Every camera's options in flat arrays. Each `*_start` cuts the arrays after it into runs."""

    slew_dps: Floats
    pans_freely: NDArray[np.bool_]
    view_start: Ints
    pan_position_deg: Floats
    tilt_deg: Floats
    entry_start: Ints
    entry_pair: Indices
    entry_quality: Floats
    pair_start: Ints
    pair_point: Ints
    watcher_start: Ints
    watcher_pair: Indices
    """For each point, the pairs that it is in."""
    dwell_s: float
    notice_s: float


class State(NamedTuple):
    tours: Ints
    """A row a camera: its views in the order visited."""
    sizes: Ints
    shown: Floats
    """For each pair, quality × timeliness."""

    def copied(self) -> "State":
        return State(self.tours.copy(), self.sizes.copy(), self.shown.copy())


class Goal(NamedTuple):
    pair_weight: Floats
    view_cost: Floats
    """Tiny, and least for a camera's best views: it settles ties, and keeps idle views out of tours."""
    pair_covered: Floats
    """What cameras outside the problem already show of each pair's point."""


@inlined
def _move_s(problem: Problem, camera: int, here: int, there: int) -> float:
    return move_s(
        problem.pan_position_deg[there] - problem.pan_position_deg[here],
        problem.tilt_deg[there] - problem.tilt_deg[here],
        problem.slew_dps[camera],
        problem.pans_freely[camera],
    )


@kernel
def moves_s(problem: Problem, camera: int, tour: Ints) -> Floats:
    """The time from each view of a tour to the next."""
    seconds = np.zeros(len(tour))
    if len(tour) > 1:
        for stop in range(len(tour)):
            seconds[stop] = _move_s(problem, camera, tour[stop], tour[(stop + 1) % len(tour)])
    return seconds


@inlined
def _timeliness(problem: Problem, cycle_s: float) -> float:
    return min(1.0, (problem.notice_s + problem.dwell_s) / cycle_s)


@kernel
def timeliness(problem: Problem, cycle_s: float) -> float:
    """For Python to call: what is inlined is not cached, and would compile on every run."""
    return _timeliness(problem, cycle_s)


@kernel
def show_tour(problem: Problem, state: State, camera: int, is_timed: bool) -> None:
    """Bring `state.shown` up to date with a camera's tour. If not `is_timed`, it holds plain quality."""
    state.shown[problem.pair_start[camera] : problem.pair_start[camera + 1]] = 0
    tour = state.tours[camera, : state.sizes[camera]]
    share = 1.0
    if is_timed and len(tour) > 1:
        share = _timeliness(problem, len(tour) * problem.dwell_s + moves_s(problem, camera, tour).sum())
    for view in tour:
        for entry in range(problem.entry_start[view], problem.entry_start[view + 1]):
            pair = problem.entry_pair[entry]
            state.shown[pair] = max(state.shown[pair], share * problem.entry_quality[entry])


@kernel
def _find_rivals(problem: Problem, goal: Goal, state: State, camera: int, rival: Floats) -> None:
    """For each of a camera's pairs, the best that any other camera shows of the point."""
    for pair in range(problem.pair_start[camera], problem.pair_start[camera + 1]):
        point = problem.pair_point[pair]
        own, state.shown[pair] = state.shown[pair], 0.0
        best = goal.pair_covered[pair]
        for watcher in range(problem.watcher_start[point], problem.watcher_start[point + 1]):
            best = max(best, state.shown[problem.watcher_pair[watcher]])
        rival[pair], state.shown[pair] = best, own


@kernel
def _added_worth(weight: Floats, own: Floats, rival: Floats, share: float) -> float:
    worth = 0.0
    for pair in range(len(weight)):
        worth += weight[pair] * max(share * own[pair] - rival[pair], 0.0)
    return worth


@kernel
def _tour_worth(problem: Problem, goal: Goal, state: State, camera: int, rival: Floats) -> float:
    pairs = slice(problem.pair_start[camera], problem.pair_start[camera + 1])
    worth = _added_worth(goal.pair_weight[pairs], state.shown[pairs], rival[pairs], 1.0)
    for stop in range(state.sizes[camera]):
        worth -= goal.view_cost[state.tours[camera, stop]]
    return worth


@kernel
def _cheapest_insertion(
    problem: Problem, camera: int, tour: Ints, legs_s: Floats, view: int
) -> tuple[int, float]:
    """After which stop a view lengthens a tour least, and by how long. Exact up to four views."""
    best_stop, least_s = -1, np.inf if len(tour) else 0.0
    for stop in range(len(tour)):
        following = tour[stop + 1] if stop + 1 < len(tour) else tour[0]
        detour_s = _move_s(problem, camera, tour[stop], view) + _move_s(problem, camera, view, following)
        if detour_s - legs_s[stop] < least_s:
            best_stop, least_s = stop, detour_s - legs_s[stop]
    return best_stop, least_s + problem.dwell_s


@kernel
def _refill(
    problem: Problem, goal: Goal, state: State, camera: int, rival: Floats, temperature: float, luck: float
) -> None:
    """Add one view to a camera's tour, or none, drawn with odds exp(worth / temperature)."""
    size = state.sizes[camera]
    tour = state.tours[camera, :size]
    legs_s = moves_s(problem, camera, tour)
    cycle_s = size * problem.dwell_s + legs_s.sum()
    show_tour(problem, state, camera, False)
    pairs = slice(problem.pair_start[camera], problem.pair_start[camera + 1])
    weight, own = goal.pair_weight, state.shown
    share_now = _timeliness(problem, cycle_s) if size else 1.0
    worth_now = _added_worth(weight[pairs], own[pairs], rival[pairs], share_now)

    first = problem.view_start[camera]
    count = problem.view_start[camera + 1] - first
    worths = np.full(count + 1, -np.inf)
    best = worths[count] = worth_now if size else -np.inf
    window = _NEGLIGIBLE_TEMPERATURES * temperature
    for view in range(first, first + count):
        share = _timeliness(problem, cycle_s + _cheapest_insertion(problem, camera, tour, legs_s, view)[1])
        gain = -goal.view_cost[view]
        for entry in range(np.uint64(problem.entry_start[view]), np.uint64(problem.entry_start[view + 1])):
            pair = problem.entry_pair[entry]
            beaten = max(share * own[pair], rival[pair])
            gain += weight[pair] * max(share * problem.entry_quality[entry] - beaten, 0.0)
        # The old views' worth falls at least in step with timeliness, which rules most options out.
        worth = gain + worth_now * share / share_now
        if worth >= best - window:
            if share < share_now:
                worth = gain + _added_worth(weight[pairs], own[pairs], rival[pairs], share)
            worths[view - first] = worth
            for held in tour:
                if held == view:
                    worths[view - first] = -np.inf
            best = max(best, worths[view - first])

    drawn = _draw(worths, best, temperature, luck)
    if drawn < count:
        after = _cheapest_insertion(problem, camera, tour, legs_s, first + drawn)[0]
        for stop in range(size, after + 1, -1):
            state.tours[camera, stop] = state.tours[camera, stop - 1]
        state.tours[camera, after + 1] = first + drawn
        state.sizes[camera] += 1
    show_tour(problem, state, camera, True)


@kernel
def _draw(worths: Floats, best: float, temperature: float, luck: float) -> int:
    total = 0.0
    for option in range(len(worths)):
        if worths[option] == best:
            total += 1.0
        elif worths[option] > best - _NEGLIGIBLE_TEMPERATURES * temperature:
            total += math.exp((worths[option] - best) / temperature)
        worths[option] = total
    option = 0
    while worths[option] <= luck * total:
        option += 1
    return option


@inlined
def _drop(state: State, camera: int, stop: int) -> None:
    """Take a stop out of a tour. One past the end is no stop."""
    if stop < state.sizes[camera]:
        state.sizes[camera] -= 1
        for later in range(stop, state.sizes[camera]):
            state.tours[camera, later] = state.tours[camera, later + 1]


@kernel
def anneal(
    problem: Problem, goal: Goal, state: State, members: Ints, temperatures: Floats, rng: np.random.Generator
) -> float:
    """Sweep over `members` once at each temperature, then climb to a peak. Returns the worth gained."""
    rival = np.empty(len(state.shown))
    most_views = state.tours.shape[1]
    gained = 0.0
    for sweep in range(len(temperatures) + _MOST_DESCENTS):
        is_climbing = sweep >= len(temperatures)
        temperature = 0.0 if is_climbing else temperatures[sweep]
        has_risen = False
        for camera in members:
            if len(members) > 1 or sweep == 0:
                _find_rivals(problem, goal, state, camera, rival)
            worth = _tour_worth(problem, goal, state, camera, rival)
            gained -= worth
            choices = min(state.sizes[camera] + 1, most_views)
            for attempt in range(choices if is_climbing else 1):
                tour, size = state.tours[camera].copy(), state.sizes[camera]
                stop = attempt if is_climbing else int(rng.random() * choices)
                if size == most_views and stop >= size:
                    continue
                _drop(state, camera, stop)
                _refill(problem, goal, state, camera, rival, temperature, rng.random())
                new_worth = _tour_worth(problem, goal, state, camera, rival)
                if is_climbing and size and new_worth <= worth + 1e-12 * abs(worth):
                    for stop in range(size):
                        state.tours[camera, stop] = tour[stop]
                    state.sizes[camera] = size
                    show_tour(problem, state, camera, True)
                else:
                    worth, has_risen = new_worth, True
            gained += worth
        if is_climbing and not has_risen:
            break
    return gained
