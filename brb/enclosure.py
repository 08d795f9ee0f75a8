"""Bounds that are sure to hold, by interval arithmetic, for a row with too many unknowns to scan."""

from collections.abc import Mapping

import numpy as np

from brb.arrays import Floats
from brb.model import RuleBase
from brb.packing import conditions_array

_MOST_WEIGHT = 1 - 1e-13
_MOST_LOG_MASS = 600.0


def enclosure(base: RuleBase, low: Floats, high: Floats, degrees: Mapping[str, Floats]) -> Floats:
    """A row of results for a box of the base's own attributes: never too narrow, but often too wide."""
    least, most = _activations(base, low, high, degrees)
    if not least.any():  # there may be a gap
        return np.array([*base.utility_range, *np.zeros(len(base.output.grades))])
    # A rule weighs least when it is at its weakest and all the others are at their strongest.
    least, most, beliefs = least[most > 0], most[most > 0], base.engine.parameters.beliefs[0, most > 0]
    smallest = _masses(least / (most.sum() - most + least), beliefs)
    largest = _masses(most / (least.sum() - least + most), beliefs)

    worst, best = base.utility_range
    lower = _least_mean(np.array([*base.output.utilities, worst]), smallest, largest)
    upper = -_least_mean(-np.array([*base.output.utilities, best]), smallest, largest)
    shares = smallest / np.where(np.eye(len(smallest)), smallest, largest).sum(axis=1)
    return np.array([max(lower, worst), min(upper, best), *shares[:-1]])


def _activations(base: RuleBase, low: Floats, high: Floats, degrees: Mapping[str, Floats]) -> Floats:
    """Each rule's least activation, then its greatest."""
    parameters, conditions = base.engine.parameters, conditions_array(base)
    ends = np.repeat(parameters.weights, 2, axis=0)
    for position, attribute in enumerate(base.attributes):
        at = attribute.positions
        corners = np.clip(at, low[position], high[position])
        matches = np.array([np.interp(corners, at, term) for term in np.eye(len(at))])
        given = degrees.get(attribute.name, np.zeros(len(at)))
        ranges = given + max(1 - given.sum(), 0) * np.array([matches.min(axis=1), matches.max(axis=1)])
        with_any = np.column_stack([ranges ** parameters.exponents[0, position], [1, 1]])
        ends *= with_any[:, conditions[:, position]]
    return ends


def _masses(weights: Floats, beliefs: Floats) -> Floats:
    """Evidential reasoning's P_n / R − 1 for each grade, then 1 − Q / R. Each rises with every weight."""
    weights = np.minimum(weights, _MOST_WEIGHT)
    odds = (weights / (1 - weights * beliefs[:, -1]))[:, np.newaxis]
    logs = np.log1p(odds * np.column_stack([beliefs[:, :-1], beliefs[:, -1] - 1])).sum(axis=0)
    return np.asarray(np.abs(np.expm1(np.minimum(logs, _MOST_LOG_MASS))))


def _least_mean(values: Floats, smallest: Floats, largest: Floats) -> float:
    """Over masses in these ranges. It comes with the most mass up to some value, and the least above."""
    masses = np.where(values <= values[:, np.newaxis], largest, smallest)
    return float((masses @ values / masses.sum(axis=1)).min())
