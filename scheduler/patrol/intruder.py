"""The intruder who learns a road's intervals with a Gaussian KDE, and how often patrols catch him."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from brb.arrays import Floats, Ints
from brb.compiled import inlined, kernel
from scheduler.site.settings import Attack

MOST_WATCHED = 300
FEWEST_INTERVALS = 9
"""With fewer, he cannot be simulated."""
BANDWIDTH_FLOOR = 1e-3
"""As a share of the mean interval."""
LEAST_OUTLASTING = 0.05
BEST_SHARE = 0.2

_WAITS = 24
_SLICES_PER_BANDWIDTH = 4
_NEGLIGIBLE = 1e-9
_TAIL_REACH, _TAIL_STEPS = 8, 128
_TAIL = np.array(
    [
        math.erfc(step / _TAIL_STEPS / 2**0.5) / 2
        for step in range(-_TAIL_REACH * _TAIL_STEPS, _TAIL_REACH * _TAIL_STEPS + 2)
    ]
)


class Visits(NamedTuple):
    """Road r was visited at the rising times `time_s[first[r]:first[r + 1]]`."""

    first: Ints
    time_s: Floats


@kernel
def _by_road(road: Ints, time_s: Floats, road_count: int) -> tuple[Ints, Floats]:
    first = np.zeros(road_count + 1, dtype=np.int64)
    for visited in road:
        first[visited + 1] += 1
    first = np.cumsum(first)
    free, grouped = first.copy(), np.empty(len(road))
    for visit in range(len(road)):
        # Visits come nearly in order, so each has only a little way to sink.
        place = free[road[visit]]
        free[road[visit]] += 1
        while place > first[road[visit]] and grouped[place - 1] > time_s[visit]:
            grouped[place] = grouped[place - 1]
            place -= 1
        grouped[place] = time_s[visit]
    return first, grouped


def group_visits(road: Ints, time_s: Floats, road_count: int) -> Visits:
    """Fastest when the visits are roughly in order of time."""
    return Visits(*_by_road(road, time_s, road_count))


@kernel
def longest_gaps_s(visits: Visits, from_s: float, until_s: float) -> Floats:
    """Each road's longest wait, counting the first and the last. NaN where it is never visited."""
    gaps_s = np.full(len(visits.first) - 1, np.nan)
    for road in range(len(gaps_s)):
        last_s, longest_s = from_s, 0.0
        for time_s in visits.time_s[visits.first[road] : visits.first[road + 1]]:
            last_s, longest_s = time_s, max(longest_s, time_s - last_s)
            gaps_s[road] = max(longest_s, until_s - last_s)
    return gaps_s


def mixed_measures(visits: Visits, roads: Ints, attacks: Sequence[Attack]) -> Floats:
    """J, catch_blind and catch_watching over a weighted mix of intruders, shaped (3, roads)."""
    attacks_s, weights = np.array(
        [(attack.attack_s, attack.weight) for attack in attacks], np.float64
    ).T.copy()
    return np.asarray(np.average(measure_roads(visits, roads, attacks_s), axis=1, weights=weights))


@kernel
def measure_roads(visits: Visits, roads: Ints, attacks_s: Floats) -> Floats:
    """J, catch_blind and catch_watching, shaped (3, attack times, roads)."""
    measures = np.zeros((3, len(attacks_s), len(roads)))
    for position, road in enumerate(roads):
        times_s = visits.time_s[visits.first[road] : visits.first[road + 1]]
        intervals_s = times_s[1:] - times_s[:-1]
        if not intervals_s.sum() > 0:
            continue
        can_learn = len(intervals_s) >= FEWEST_INTERVALS
        watched = min(MOST_WATCHED, 2 * len(intervals_s) // 3) if can_learn else 0
        if can_learn:
            _simulate_attacks(
                intervals_s, watched, attacks_s, measures[0, :, position], measures[2, :, position]
            )
        for kind, attack_s in enumerate(attacks_s):
            guarded_s = total_s = 0.0
            for interval_s in intervals_s[watched:]:
                guarded_s, total_s = guarded_s + min(interval_s, attack_s), total_s + interval_s
            blind = guarded_s / total_s if total_s else 1.0
            measures[1, kind, position] = blind
            measures[2, kind, position] = min(measures[2, kind, position], blind)
    return measures


@inlined
def _bandwidth_s(values_s: Floats, floor_s: float) -> float:
    """Scott's rule in two dimensions."""
    count = len(values_s)
    return max(float(values_s.std() * math.sqrt(count / (count - 1)) * count ** (-1 / 6)), floor_s)


@inlined
def _tail(z: float) -> float:
    """The chance that a standard normal exceeds z, to five figures: enough to rank waits by."""
    place = (min(max(z, -_TAIL_REACH), _TAIL_REACH) + _TAIL_REACH) * _TAIL_STEPS
    step = int(place)
    return float(_TAIL[step] + (place - step) * (_TAIL[step + 1] - _TAIL[step]))


@kernel
def _outlasting(next_s: Floats, width_s: float, waits_s: Floats, attacks_s: Floats) -> Floats:
    """Each kernel's mass beyond each wait (one a column), then beyond each wait plus each attack time."""
    mass = np.empty((len(next_s), (1 + len(attacks_s)) * _WAITS))
    for pair, centre_s in enumerate(next_s):
        for block in range(1 + len(attacks_s)):
            beyond_s = (attacks_s[block - 1] if block else 0.0) - centre_s
            mass[pair, block * _WAITS] = math.erfc(beyond_s / width_s / math.sqrt(2)) / 2
            for wait in range(1, _WAITS):
                mass[pair, block * _WAITS + wait] = _tail((waits_s[wait] + beyond_s) / width_s)
    return mass


@inlined
def _slice(before_s: Floats, width_s: float, at_s: float, mass: Floats, survival: Floats) -> None:
    """Fill `survival` with the KDE's mass in each of `mass`'s columns, given the last interval."""
    nearest_s = np.inf
    for centre_s in before_s:
        nearest_s = min(nearest_s, abs(centre_s - at_s))
    survival[:] = 0
    for pair in range(len(before_s)):
        exponent = (nearest_s**2 - (before_s[pair] - at_s) ** 2) / (2 * width_s**2)
        if exponent > -25:
            weight = math.exp(exponent)
            for column in range(len(survival)):
                survival[column] += weight * mass[pair, column]


@kernel
def _simulate_attacks(
    intervals_s: Floats, watched: int, attacks_s: Floats, J: Floats, caught: Floats
) -> None:
    """He learns from the first `watched` intervals, and attacks in the rest."""
    learned_s = intervals_s[:watched]
    floor_s = BANDWIDTH_FLOOR * intervals_s.mean()
    before_width_s = _bandwidth_s(learned_s[:-1], floor_s)
    longest_wait_s = np.sort(learned_s)[watched - math.ceil(LEAST_OUTLASTING * watched)] * (1 - _NEGLIGIBLE)
    waits_s = np.arange(_WAITS) * (longest_wait_s / (_WAITS - 1))
    mass = _outlasting(learned_s[1:], _bandwidth_s(learned_s[1:], floor_s), waits_s, attacks_s)

    # Last intervals that the KDE can hardly tell apart share one slice, taken at their mean.
    order = np.argsort(intervals_s[watched - 1 : -1])
    last_s, next_s = intervals_s[watched - 1 : -1][order], intervals_s[watched:][order]
    risk, chances, interrupted = np.zeros((3, len(attacks_s), len(order)))
    survival = np.empty(mass.shape[1])
    begin = slices = 0
    while begin < len(order):
        end = begin + 1
        while end < len(order) and last_s[end] - last_s[begin] <= before_width_s / _SLICES_PER_BANDWIDTH:
            end += 1
        _slice(learned_s[:-1], before_width_s, last_s[begin:end].mean(), mass, survival)
        for kind, attack_s in enumerate(attacks_s):
            undisturbed = survival[(kind + 1) * _WAITS :]
            least, wait_s = 1 - undisturbed[0] / survival[0], 0.0
            J[kind] += least * (end - begin) / len(order)
            for wait in range(1, _WAITS):
                danger = 1 - undisturbed[wait] / survival[wait]
                if danger < least - _NEGLIGIBLE and survival[wait] > 1e-6 * survival[0]:
                    least, wait_s = danger, waits_s[wait]
            risk[kind, slices] = least
            for interval_s in next_s[begin:end]:
                chances[kind, slices] += interval_s > wait_s
                interrupted[kind, slices] += wait_s < interval_s <= (wait_s + attack_s) * (1 + _NEGLIGIBLE)
        begin, slices = end, slices + 1
    for kind in range(len(attacks_s)):
        caught[kind] = _caught_in_best(
            risk[kind, :slices], chances[kind, :slices], interrupted[kind, :slices]
        )


@kernel
def _caught_in_best(risk: Floats, chances: Floats, interrupted: Floats) -> float:
    """The share interrupted in the fifth of his chances that he thinks safest. Ties share places."""
    wanted, order = BEST_SHARE * chances.sum(), np.argsort(risk)
    taken = caught = 0.0
    begin = 0
    while begin < len(order) and taken < wanted:
        end, tied, tied_interrupted = begin, 0.0, 0.0
        while end < len(order) and risk[order[end]] <= risk[order[begin]] + _NEGLIGIBLE:
            tied, tied_interrupted = tied + chances[order[end]], tied_interrupted + interrupted[order[end]]
            end += 1
        if tied:
            caught += tied_interrupted * min(1.0, (wanted - taken) / tied)
        begin, taken = end, taken + tied
    return caught / wanted if wanted else 1.0
