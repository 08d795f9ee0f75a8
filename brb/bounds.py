"""The extremes of a result over every value that missing and interval inputs could take."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brb.arrays import Floats, Ints
from brb.fusion import BELIEFS, UPPER
from brb.model import Attribute

Evaluate = Callable[[Floats, Ints], Floats]
"""Gives a table of results for points. The second argument says which row each point stands for."""
Enclose = Callable[[int], Floats]
"""Gives results that are safely wide for one row."""

_STEPS_BETWEEN_TERMS = (16, 8, 4, 2, 1)
_MOST_POINTS_A_ROW = 40_000
_POINTS_A_BATCH = 100_000
_START_RANKS = np.array([0, 1, 2, 5, 10, 20, 40, 80, 160, 320])
"""The very best points often lie in one hollow, so descents start from further down the ranking too."""
_STARTS_FOR_A_BELIEF = 3
_SWEEPS = 4


@dataclass(frozen=True)
class Axis:
    """An attribute to be searched along, and the exponent that its matching degrees are raised to."""

    attribute: Attribute
    exponent: float

    def samples(self, steps: int) -> Floats:
        """Values at which activation moves evenly from each term to the next, with more near the terms."""
        positions = np.array(self.attribute.positions)
        if self.attribute.is_category and not self.attribute.source:
            return positions
        share = np.sin(np.linspace(0, np.pi / 2, steps + 1)[1:-1]) ** 2
        if steps == _STEPS_BETWEEN_TERMS[0]:
            # Where rules are sparse, the result jumps as soon as a value leaves a term.
            share = np.concatenate([[1e-6, 1e-3], share, [1 - 1e-3, 1 - 1e-6]])
        fractions = 0.5 + 0.5 * np.tanh(0.5 * np.log(share / (1 - share)) / self.exponent)
        between = positions[:-1, None] + np.diff(positions)[:, None] * np.clip(fractions, 1e-14, 1 - 1e-14)
        return np.unique(np.concatenate([positions, between.ravel()]))


def extremes(
    evaluate: Evaluate, enclose: Enclose, low: Floats, high: Floats, axes: Sequence[Axis], width: int
) -> Floats:
    """For each row's box from `low` to `high`: the greatest upper bound, and the least of other columns."""
    signs = np.where(np.arange(width) == UPPER, -1.0, 1.0)
    results = np.empty((len(low), width))
    patterns = (low < high) @ (1 << np.arange(len(axes), dtype=np.int64))
    for pattern in np.unique(patterns).tolist():
        rows = np.flatnonzero(patterns == pattern)
        open_axes = {i: axis for i, axis in enumerate(axes) if pattern >> i & 1}
        if not open_axes:
            results[rows] = evaluate(low[rows], rows)
        elif grid := _finest_grid(open_axes, np.full(len(axes), -np.inf), np.full(len(axes), np.inf)):
            search = _Search(evaluate, low, high, signs, grid)
            batch = max(1, _POINTS_A_BATCH // len(search.grid))
            for start in range(0, len(rows), batch):
                results[rows[start : start + batch]] = signs * search.minima(rows[start : start + batch])
        else:  # no one grid serves every row, but an interval may span few terms
            for row in rows.tolist():
                if grid := _finest_grid(open_axes, low[row], high[row]):
                    results[row] = signs * _Search(evaluate, low, high, signs, grid).minima(np.array([row]))
                else:
                    results[row] = enclose(row)[:width]
    return results


class _Grid(NamedTuple):
    """By column, the values to scan, and finer ones to descend along. A fine scan needs none of those."""

    scanned: dict[int, Floats]
    finer: dict[int, Floats]


def _finest_grid(axes: dict[int, Axis], low: Floats, high: Floats) -> _Grid | None:
    """None if even the combinations of terms are too many. A sample of them could miss an extreme."""

    def lines(steps: int) -> dict[int, Floats]:
        return {i: np.unique(axis.samples(steps).clip(low[i], high[i])) for i, axis in axes.items()}

    finest = _STEPS_BETWEEN_TERMS[0]
    for steps in _STEPS_BETWEEN_TERMS:
        if math.prod(map(len, (scanned := lines(steps)).values())) <= _MOST_POINTS_A_ROW:
            return _Grid(scanned, {} if steps == finest else lines(finest))
    return None


class _Search:
    """Scans a grid over the open axes. If that had to be coarse, it descends from the best points found."""

    def __init__(self, evaluate: Evaluate, low: Floats, high: Floats, signs: Floats, grid: _Grid):
        self.evaluate, self.low, self.high, self.signs = evaluate, low, high, signs
        self.lines = grid.finer
        coordinates = [mesh.ravel() for mesh in np.meshgrid(*grid.scanned.values(), indexing="ij")]
        self.grid = np.zeros((len(coordinates[0]), low.shape[1]))
        self.grid[:, list(grid.scanned)] = np.column_stack(coordinates)

    def minima(self, rows: Ints) -> Floats:
        points, values = self._try(self.grid[np.newaxis], rows)
        least: Floats = values.min(axis=1)
        if not self.lines:
            return least
        ranks = _START_RANKS[len(self.grid) > _START_RANKS]
        # A walker for each row, each start, and each column that it is to lower.
        starts = np.argpartition(values, ranks, axis=1)[:, ranks]
        owners, places, goals = np.indices(starts.shape).reshape(3, -1)
        walkers = points[owners, starts.ravel()]
        is_walking = (goals < BELIEFS) | (places < _STARTS_FOR_A_BELIEF)
        for _ in range(_SWEEPS):
            if not is_walking.any():
                break
            walkers, owners, goals = walkers[is_walking], owners[is_walking], goals[is_walking]
            before, each = walkers, np.arange(len(walkers))
            for column, line in self.lines.items():
                moves = np.repeat(walkers[:, np.newaxis], len(line), axis=1)
                moves[:, :, column] = line
                moves, values = self._try(moves, rows[owners])
                np.minimum.at(least, owners, values.min(axis=1))
                walkers = moves[each, values[each, :, goals].argmin(axis=1)]
            is_walking = (walkers != before).any(axis=1)
        return least

    def _try(self, points: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """Move points into their rows' boxes and evaluate them. Both results are rows × points × columns."""
        inside = np.clip(points, self.low[rows, np.newaxis], self.high[rows, np.newaxis])
        values = self.evaluate(inside.reshape(-1, inside.shape[2]), np.repeat(rows, inside.shape[1]))
        return inside, values.reshape(*inside.shape[:2], -1) * self.signs
