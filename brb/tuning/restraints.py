"""What keeps a tuned base recognisable: a pull towards the starting base, and its declared trends."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, vstack

from brb.arrays import Floats, Ints
from brb.model import TREND_SIGNS, RuleBase
from brb.trends import (
    MOST_REVERSAL,
    broken_pairs,
    lines_along,
    neighbours,
    ordered_pairs,
    reversals,
    scores_with_trend,
)
from brb.tuning.cases import Cases
from brb.tuning.space import BELIEF_STEP, Space

_SMOOTHNESS = 1.5
_FAR_GRADE_COST = 4.0
_FAR_GRADE_OFFSET = 0.2
_ALLOWED_REVERSAL = 0.8 * MOST_REVERSAL  # the probes are coarser than the final check
_WATCHED_REVERSAL = 0.88 * MOST_REVERSAL
_NEARLY = 0.005
_MOST_PROBES = 1500
_MOST_FINE_PROBES = 100_000
_LINES_ADDED = 8
_MOST_REPAIRS = 200


def _score_differences(space: Space, pairs: list[tuple[int, int]]) -> csr_array:
    """A row for each pair of rules: the first one's own score less the second's."""
    rules = np.array(pairs, dtype=np.int64).reshape(-1, 2)
    grades = np.arange(space.shape[1])
    columns = (rules[:, :, None] * len(grades) + grades).ravel()
    values = np.tile(np.outer([1, -1], space.utilities - 0.5).ravel(), len(rules))
    rows = np.repeat(np.arange(len(rules)), 2 * len(grades))
    return coo_array((values, (rows, columns)), (len(rules), len(space.start))).tocsr()


class Pull:
    """The distance from the starting base is the length of `matrix @ vector - origin`.

    Neighbouring rules are drawn to change alike, which carries evidence to rules that have few rows. Belief
    in a grade far from those that a rule began with costs from the first, so rules keep a single peak.
    """

    def __init__(self, space: Space) -> None:
        base, grade_count = space.base, space.shape[1]
        ranks = space.utilities.argsort().argsort()
        apart = np.abs(ranks[:, None] - ranks)
        is_believed = space.belief_rows(space.start) > 0
        beyond = np.maximum(np.where(is_believed[:, :, None], apart, grade_count).min(axis=1) - 1, 0).ravel()
        scales, centre = 1 / space.steps, space.start.copy()
        scales[space.beliefs] += _FAR_GRADE_COST * beyond
        centre[space.beliefs] -= _FAR_GRADE_OFFSET * (beyond > 0)
        pairs = [pair for position in range(len(base.attributes)) for pair in neighbours(base, position)]
        alike = _SMOOTHNESS * (grade_count - 1) * _score_differences(space, pairs)
        self.matrix = vstack([diags_array(scales), alike], format="csr")
        self.origin = np.concatenate([scales * centre, alike @ space.start])

    def residuals(self, population: Floats) -> Floats:
        return np.asarray((self.matrix @ population.T).T - self.origin)


class Trends:
    """How far members overstep the declared trends, among their rules and along lines on their surface."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.pairs = _score_differences(space, [pair[1:] for pair in ordered_pairs(space.base)])
        self.scans = self._scans(6, _MOST_PROBES)

    def _scans(self, steps: int, most_points: int) -> list[tuple[Cases, int]]:
        """For each trend, the points of lines along which the score should rise, and a line's length."""
        base, scans = self.space.base, []
        for position, attribute in enumerate(base.attributes):
            if attribute.trend:
                lines = lines_along(base, position, steps, most_points)[:, :: TREND_SIGNS[attribute.trend]]
                # A point where no rule fires repeats a neighbour on its line.
                is_known = ~np.isnan(scores_with_trend(base, position, lines))
                known = np.where(is_known, np.arange(lines.shape[1]), is_known.argmax(axis=1)[:, None])
                lines = np.take_along_axis(lines, np.maximum.accumulate(known, axis=1)[:, :, None], axis=1)
                cases = Cases.of(self.space, lines.reshape(-1, lines.shape[2]), {})
                scans.append((replace(cases, moves_with_terms=True), lines.shape[1]))
        return scans

    def watch_worst_lines(self, vector: Floats) -> bool:
        """Tuning finds room between the probes. Add any lines of a fine scan on which it did."""
        scan_count = len(self.scans)
        for cases, length in self._scans(16, _MOST_FINE_PROBES):
            scores = cases.scores(vector[np.newaxis]).reshape(-1, length)
            drops = (np.maximum.accumulate(scores, axis=1) - scores).max(axis=1)
            worst = np.argsort(-drops)[: min(_LINES_ADDED, (drops > _WATCHED_REVERSAL).sum())]
            if worst.size:
                self.scans.append((cases.take((worst[:, None] * length + np.arange(length)).ravel()), length))
        return len(self.scans) > scan_count

    @property
    def probe_count(self) -> int:
        return sum(len(cases) for cases, _ in self.scans)

    def excess(self, population: Floats) -> Floats:
        """Members × constraints. Those above 0 are broken."""
        parts = [np.asarray(self.pairs @ population.T).T]
        for cases, length in self.scans:
            scores = cases.scores(population).reshape(len(population), -1, length)
            drops = np.maximum.accumulate(scores, axis=2) - scores
            parts.append(drops.reshape(len(population), -1) - _ALLOWED_REVERSAL)
        return np.hstack(parts)

    def slopes(self, vector: Floats) -> tuple[Floats, csr_array]:
        """The excess, and its derivatives, of the constraints that the next step might break."""
        excess, slopes = [self.pairs @ vector], [self.pairs]
        for cases, length in self.scans:
            scores = cases.scores(vector[np.newaxis]).reshape(-1, length)
            highest = np.maximum.accumulate(scores, axis=1)
            drops = (highest - scores).ravel() - _ALLOWED_REVERSAL
            peaks: Ints = np.maximum.accumulate(np.arange(scores.size) * (scores == highest).ravel())
            if (near := np.flatnonzero(drops > -_NEARLY)).size:
                both = cases.take(np.concatenate([peaks[near], near])).slopes(vector)[1]
                excess.append(drops[near])
                slopes.append(both[: near.size] - both[near.size :])
        return np.concatenate(excess), vstack(slopes, format="csr")


def in_order(base: RuleBase) -> RuleBase:
    """Put right the slight disorder among rules that a penalty, and rounding, leave."""
    for _ in range(_MOST_REPAIRS):
        rules = list(base.rules)
        for _, low, high in broken_pairs(base):
            excess = base.output.utility_of(rules[low].beliefs) - base.output.utility_of(rules[high].beliefs)
            index, direction = (high, 1) if rules[low].locked else (low, -1)
            if excess > 0 and not rules[index].locked:
                beliefs = _shifted(rules[index].beliefs, direction * np.array(base.output.utilities), excess)
                rules[index] = replace(rules[index], beliefs=beliefs)
        if tuple(rules) == base.rules:
            break
        base = replace(base, rules=tuple(rules))
    return base


def _shifted(beliefs: tuple[float, ...], utilities: Floats, gain: float) -> tuple[float, ...]:
    """Beliefs moved a grade up, from the lowest, in whole steps, until their utility has gained this much."""
    moved, order = np.array(beliefs), utilities.argsort()
    for source, target in pairwise(order):
        if gain > 0:
            rise = utilities[target] - utilities[source]
            amount = min(moved[source], np.ceil(gain / rise / BELIEF_STEP - 1e-8) * BELIEF_STEP)
            moved[[source, target]] += -amount, amount
            gain -= amount * rise
    return tuple(np.clip(moved.round(12), 0, 1).tolist())


def broken_trends(base: RuleBase) -> set[tuple[int, ...]]:
    return {*broken_pairs(base), *((position,) for position in reversals(base))}
