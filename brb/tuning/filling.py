"""Where targets have next to no noise, adds rows between the given ones, so that a fit cannot stray there."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

from brb.arrays import Floats
from brb.tuning.objective import Objective

_MOST_ROWS = 2000
_ROWS_ADDED_FOR_EACH = 4
_PLENTY_ROWS_A_PARAMETER = 10
_NEIGHBOUR = 4
_LEAST_LEAD = 10


def is_worth_filling(fitted: Objective, held_out: Objective, own_error: float) -> bool:
    """Whether a spline through the fitted rows has under a tenth of the rules' error on the held-out rows."""
    points = fitted.cases.points
    if fitted.cases.degrees.size or any(each.is_category for each in fitted.cases.space.base.attributes):
        return False
    plenty = _PLENTY_ROWS_A_PARAMETER * fitted.cases.space.is_free.sum()
    if not 10 * points.shape[1] <= len(points) <= min(plenty, _MOST_ROWS):
        return False
    try:
        errors = (_spline(fitted, held_out.cases.points) - held_out.targets) ** 2
    except np.linalg.LinAlgError:  # the rows lie in a plane
        return False
    return bool(_LEAST_LEAD * errors.mean() < own_error)


def filled(objective: Objective, random: np.random.Generator) -> Objective:
    """New rows lie about as near to given ones as those do to each other, and inside their range."""
    points, spans = objective.cases.points, _spans(objective)
    reach = KDTree(points / spans).query(points / spans, [_NEIGHBOUR + 1])[0] * spans
    added = random.normal(points, reach, (_ROWS_ADDED_FOR_EACH, *points.shape)).reshape(-1, len(spans))
    added = added.clip(points.min(axis=0), points.max(axis=0))
    return replace(
        objective,
        cases=replace(objective.cases, points=np.concatenate([points, added])),
        targets=np.concatenate([objective.targets, _spline(objective, added)]),
    )


def _spans(objective: Objective) -> Floats:
    return np.array([np.ptp(each.positions) for each in objective.cases.space.base.attributes])


def _spline(objective: Objective, at: Floats) -> Floats:
    points, spans = objective.cases.points, _spans(objective)
    objective.budget.charge(len(points) * (2e-8 * (len(points) + len(at)) + 3e-11 * len(points) ** 2))
    # A trace of smoothing lets rows repeat.
    spline = RBFInterpolator(points / spans, objective.targets, kernel="cubic", smoothing=1e-9)
    return np.asarray(spline(at / spans))
