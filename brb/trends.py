"""Whether a base keeps the trends that it declares.

A trend holds if the rules' own utilities follow it, and the surface never turns back by more than 2% of the
utility range. Fusion is not linear, so even rules in perfect order leave small ripples.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from brb.arrays import Floats
from brb.fusion import UPPER
from brb.model import ANY, TREND_SIGNS, RuleBase

MOST_REVERSAL = 0.02
_STEPS = 16
_MOST_POINTS = 100_000
_LINES_REFINED = 6


@dataclass(frozen=True)
class Reversal:
    """The surface's worst move against a trend, from one value of the attribute to a later one."""

    start: Floats
    end: float
    share: float
    """Of the utility range."""


def neighbours(base: RuleBase, attribute: int) -> Iterator[tuple[int, int]]:
    """Pairs of rules that differ in this attribute alone, the one with the earlier term first."""
    lines: dict[tuple[int, ...], dict[int, int]] = defaultdict(dict)
    for index, rule in enumerate(base.rules):
        if rule.conditions[attribute] != ANY and rule.weight > 0:
            others = rule.conditions[:attribute] + rule.conditions[attribute + 1 :]
            lines[others].setdefault(rule.conditions[attribute], index)
    for line in lines.values():
        yield from pairwise(line[term] for term in sorted(line))


def ordered_pairs(base: RuleBase) -> Iterator[tuple[int, int, int]]:
    """For each trend: its attribute, a rule, and a neighbour that must score no less."""
    for position, attribute in enumerate(base.attributes):
        if attribute.trend:
            for earlier, later in neighbours(base, position):
                is_rising = TREND_SIGNS[attribute.trend] > 0
                yield (position, earlier, later) if is_rising else (position, later, earlier)


def broken_pairs(base: RuleBase) -> list[tuple[int, int, int]]:
    utilities = [base.output.utility_of(rule.beliefs) for rule in base.rules]
    slack = 1e-11 * (base.utility_range[1] - base.utility_range[0])
    return [pair for pair in ordered_pairs(base) if utilities[pair[1]] > utilities[pair[2]] + slack]


def lines_along(base: RuleBase, attribute: int, steps: int, most_points: int) -> Floats:
    """Lines × points × attributes: scans along one attribute, with the others spread over their ranges."""
    axes = base.engine.axes
    along = axes[attribute].samples(steps)
    most_lines = max(most_points // len(along), 1)
    # Fusion bulges most where another attribute is about a quarter of the way from a term: 3 steps go there.
    for steps_across in (steps // 2, 3):
        across = [axis.samples(steps_across) for axis in axes]
        across[attribute] = along[:1]
        if math.prod(map(len, across)) <= most_lines:
            starts = np.stack(np.meshgrid(*across, indexing="ij"), axis=-1).reshape(-1, len(axes))
            break
    else:
        random = np.random.default_rng(0)
        starts = np.column_stack([random.choice(values, most_lines) for values in across])
    lines = np.repeat(starts[:, np.newaxis], len(along), axis=1)
    lines[:, :, attribute] = along
    return lines


def reversals(base: RuleBase) -> dict[int, Reversal]:
    """By attribute, the trends that the surface breaks."""
    found = {at: worst_reversal(base, at) for at, each in enumerate(base.attributes) if each.trend}
    return {at: reversal for at, reversal in found.items() if reversal.share > MOST_REVERSAL}


def worst_reversal(base: RuleBase, attribute: int) -> Reversal:
    """Scans the surface, then slides its worst lines along each other attribute to where they are worse."""
    lines = lines_along(base, attribute, _STEPS, _MOST_POINTS)
    lines = lines[np.argsort(-_drops(base, attribute, lines).max(axis=1))[:_LINES_REFINED]]
    for other, axis in enumerate(base.engine.axes):
        if other != attribute:
            values = axis.samples(2 * _STEPS)
            for line in lines:
                near = np.argsort(np.abs(values - line[0, other]))[: _MOST_POINTS // len(line)]
                moved = np.repeat(line[np.newaxis], len(near), axis=0)
                moved[:, :, other] = values[near, np.newaxis]
                tried = np.concatenate([line[np.newaxis], moved])
                line[:] = tried[_drops(base, attribute, tried).max(axis=1).argmax()]
    drops = _drops(base, attribute, lines)
    worst, end = np.unravel_index(drops.argmax(), drops.shape)
    scores = scores_with_trend(base, attribute, lines[worst : worst + 1])[0, : end + 1]
    start = lines[worst, np.nan_to_num(scores, nan=-np.inf).argmax()]
    return Reversal(start, float(lines[worst, end, attribute]), float(drops[worst, end]))


def _drops(base: RuleBase, attribute: int, lines: Floats) -> Floats:
    """How far each point falls short of what the trend had reached before it on its line."""
    scores = scores_with_trend(base, attribute, lines)
    return np.asarray(np.nan_to_num(np.fmax.accumulate(scores, axis=1) - scores))


def scores_with_trend(base: RuleBase, attribute: int, lines: Floats) -> Floats:
    """As shares of the range, signed to rise with the trend. NaN where no rule fires."""
    worst, best = base.utility_range
    bounds = base.engine.fuse(lines.reshape(-1, lines.shape[2]), {}, UPPER + 1) / (best - worst)
    lower, upper = bounds.T.reshape(2, *lines.shape[:2])
    sign = TREND_SIGNS[base.attributes[attribute].trend or ""]
    return np.where(upper - lower > 1 - 1e-9, np.nan, sign * (lower + upper) / 2)
