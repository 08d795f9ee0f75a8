"""A rule base as a vector of numbers, and the constraints on that vector."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from brb.arrays import Bools, Floats, Ints
from brb.document import LEAST_ATTRIBUTE_WEIGHT
from brb.model import ANY, Attribute, Rule, RuleBase
from brb.packing import Parameters

BELIEF_STEP = 1e-4
"""Tuned beliefs are rounded to this, so that people can read them."""

_LEAST_LOG_WEIGHT = math.log(LEAST_ATTRIBUTE_WEIGHT)
_LEAST_GAP = 0.02
"""Between two terms, as a share of the gap that they began with."""


class Space:
    """The vector holds beliefs, log rule weights, log attribute weights and term positions, in that order.

    Positions and utilities are scaled from 0 to 1, so that no unit of measure makes a difference.
    """

    def __init__(self, base: RuleBase) -> None:
        self.base = base
        given = base.engine.parameters
        self.shape = rule_count, grade_count = len(base.rules), len(base.output.grades)
        counts = [len(attribute.terms) for attribute in base.attributes]
        sizes = np.array([rule_count * grade_count, rule_count, len(counts), sum(counts)])
        self.beliefs, self.weights, self.exponents, self.positions = map(
            slice, (sizes.cumsum() - sizes).tolist(), sizes.cumsum().tolist()
        )
        worst, best = base.utility_range
        self.utilities = (np.array(base.output.utilities) - worst) / (best - worst)
        self.totals = given.beliefs[0, :, -1]
        self.is_on = given.weights[0] > 0
        self.is_held = np.array([rule.locked for rule in base.rules]) | ~self.is_on
        self.origins = np.repeat([each.positions[0] for each in base.attributes], counts)
        self.spans = np.repeat([each.positions[-1] - each.positions[0] for each in base.attributes], counts)
        self.given = np.concatenate(
            [
                given.beliefs[0, :, :-1].ravel(),
                np.log(np.where(self.is_on, given.weights[0], 1)),
                np.log(given.exponents[0]),
                (given.positions[0] - self.origins) / self.spans,
            ]
        )
        self._set_bounds(np.repeat(np.arange(len(counts)), counts))
        self.start = self.project(self.given[np.newaxis])[0]

    def _set_bounds(self, owners: Ints) -> None:
        """Set `low` and `high`, `is_free`, and `steps`: for each entry, a change that counts as large."""
        self.low, self.high = np.zeros_like(self.given), np.zeros_like(self.given)
        self.steps = np.ones_like(self.given)
        self.high[self.beliefs] = np.repeat(self.totals, self.shape[1])
        self.low[self.weights] = self.low[self.exponents] = _LEAST_LOG_WEIGHT
        self.steps[self.weights] = 3
        is_fixed = np.concatenate(
            [
                np.repeat(self.is_held, self.shape[1]),
                self.is_held,
                np.full(len(self.base.attributes), len(self.base.attributes) == 1),
                is_anchor := self._anchors(),
            ]
        )
        # With the least gaps taken out, and the attributes end to end, ordered terms are a sorted list.
        at = self.given[self.positions]
        self._shift = 2 * owners - _LEAST_GAP * at
        anchors = np.where(is_anchor, at + self._shift, np.nan)
        self.low[self.positions] = np.fmax.accumulate(anchors) - self._shift
        self.high[self.positions] = np.fmin.accumulate(anchors[::-1])[::-1] - self._shift
        self.steps[self.positions] = np.where(is_anchor, 1, np.gradient(at))
        self.low[is_fixed] = self.high[is_fixed] = self.given[is_fixed]
        self.is_free = self.low < self.high

    def _anchors(self) -> Bools:
        """Terms that stay: ends, categories, those of a locked rule, and those that another base shares."""
        uses = Counter(each.name for _, part in self.base.chain() for each in part.attributes)
        anchors = []
        for position, attribute in enumerate(self.base.attributes):
            is_anchor = np.full(len(attribute.terms), attribute.is_category or uses[attribute.name] > 1)
            locked = {rule.conditions[position] for rule in self.base.rules if rule.locked} - {ANY}
            is_anchor[[0, -1, *locked]] = True
            anchors.append(is_anchor)
        return np.concatenate(anchors)

    def belief_rows(self, vectors: Floats) -> Floats:
        return vectors[..., self.beliefs].reshape(*vectors.shape[:-1], *self.shape)

    def project(self, population: Floats) -> Floats:
        """Move each member onto the constraints."""
        inside = np.clip(population, self.low, self.high)
        beliefs = onto_simplex(self.belief_rows(population), self.totals).reshape(len(population), -1)
        inside[:, self.beliefs] = beliefs
        inside[:, self.exponents] -= inside[:, self.exponents].max(axis=1, keepdims=True)
        inside[:, self.positions] = np.sort(inside[:, self.positions] + self._shift) - self._shift
        return np.where(self.is_free, inside, self.given)

    def parameters(self, population: Floats) -> Parameters:
        beliefs = np.empty((len(population), self.shape[0], self.shape[1] + 1))
        beliefs[:, :, :-1], beliefs[:, :, -1] = self.belief_rows(population), self.totals
        return Parameters(
            positions=self.origins + self.spans * population[:, self.positions],
            exponents=np.exp(population[:, self.exponents]),
            weights=np.exp(population[:, self.weights]) * self.is_on,
            beliefs=beliefs,
        )

    def rule_base(self, vector: Floats) -> RuleBase:
        """The base that a vector stands for, in round numbers."""
        found = self.parameters(vector[np.newaxis])
        heaviest = max(rule.weight for rule in self.base.rules)
        rules = [
            rule if is_held else _tuned_rule(rule, beliefs[:-1], weight * heaviest)
            for rule, is_held, beliefs, weight in zip(
                self.base.rules, self.is_held, found.beliefs[0], found.weights[0], strict=True
            )
        ]
        ends = np.cumsum([len(attribute.terms) for attribute in self.base.attributes])[:-1]
        moved = np.where(self.is_free[self.positions], found.positions[0], np.nan)
        attributes = map(_tuned_attribute, self.base.attributes, np.split(moved, ends), found.exponents[0])
        return replace(self.base, attributes=tuple(attributes), rules=tuple(rules))


def onto_simplex(rows: Floats, totals: Floats) -> Floats:
    """The nearest rows that have no negative entry and the given totals (Held, Wolfe and Crowder 1974)."""
    excess = np.cumsum(-np.sort(-rows), axis=-1) - totals[:, np.newaxis]
    level = (excess / np.arange(1, rows.shape[-1] + 1)).max(axis=-1, keepdims=True)
    return np.asarray(np.maximum(rows - level, 0))


def _tuned_rule(rule: Rule, beliefs: Floats, weight: float) -> Rule:
    rounded = np.round(beliefs / BELIEF_STEP) * BELIEF_STEP
    rounded[beliefs.argmax()] += sum(rule.beliefs) - rounded.sum()
    tidied = np.clip(rounded.round(12), 0, 1) if rounded.min() >= 0 else beliefs
    return replace(rule, beliefs=tuple(tidied.tolist()), weight=float(f"{weight:.4g}"))


def _tuned_attribute(attribute: Attribute, moved: Floats, exponent: float) -> Attribute:
    positions = np.where(np.isnan(moved), attribute.positions, moved)
    digits = 3 - math.floor(math.log10(np.diff(positions).min()))
    rounded = [
        old if math.isnan(new) else round(new, digits)
        for old, new in zip(attribute.positions, moved.tolist(), strict=True)
    ]
    return replace(attribute, positions=tuple(rounded), weight=float(f"{exponent:.4g}"))
