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
from brb.fusion import LOWER, UPPER
from brb.model import ANY, TREND_SIGNS, RuleBase

MOST_REVERSAL = 0.02
_STEPS_ALONG = 8
_MOST_POINTS = 60_000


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
    for steps_across in (max(steps // 2, 1), 2, 1):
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
    """By attribute, the trends that the surface breaks. Where no rule fires there is no surface."""
    found = {}
    worst, best = base.utility_range
    for position, attribute in enumerate(base.attributes):
        if attribute.trend:
            lines = lines_along(base, position, _STEPS_ALONG, _MOST_POINTS)
            bounds = base.engine.fuse(lines.reshape(-1, lines.shape[2]), {}, 2) / (best - worst)
            rising = TREND_SIGNS[attribute.trend] * bounds.mean(axis=1).reshape(lines.shape[:2])
            rising[(bounds[:, UPPER] - bounds[:, LOWER] > 1 - 1e-9).reshape(rising.shape)] = np.nan
            drops = np.nan_to_num(np.fmax.accumulate(rising, axis=1) - rising)
            line, end = np.unravel_index(drops.argmax(), drops.shape)
            if drops[line, end] > MOST_REVERSAL:
                start = lines[line, np.nanargmax(rising[line, :end])]
                found[position] = Reversal(start, float(lines[line, end, position]), float(drops[line, end]))
    return found
