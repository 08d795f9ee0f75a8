"""Levenberg–Marquardt least squares that stays on the constraints."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import coo_array, csr_array, vstack
from scipy.sparse.linalg import lsmr

from brb.arrays import Bools, Floats, Ints
from brb.tuning.objective import Objective
from brb.tuning.space import Space

_MOST_DIRECT_UNKNOWNS = 1200
_MOST_ITERATIVE_STEPS = 50
_RESOLVES = 3
_RETRIES = 6
_AT_BOUND = 1e-9


def polish(
    objective: Objective, vector: Floats, most_steps: int, tolerance: float, share: float = 1.0
) -> float:
    """Improve `vector` in place, so that an interruption loses nothing. Returns its loss.

    It stops when three steps in a row gain less than `tolerance` of the loss, or at `share` of the budget.
    """
    space = objective.cases.space
    losses = [float(objective.losses(vector[np.newaxis])[0])]
    damping = max(0.3 * losses[0], 1e-12)
    while len(losses) <= most_steps and objective.budget.allows(share):
        model = _LinearModel(objective, vector)
        for _ in range(_RETRIES if model.size else 0):
            trials = space.project(vector + np.outer([1, 0.5, 1.8], model.step(damping)))
            found = objective.losses(trials)
            if found[best := found.argmin()] < losses[-1]:
                vector[:] = trials[best]
                losses.append(float(found[best]))
                damping = max(damping * (0.4, 2.0, 0.25)[best], 1e-12)
                break
            damping *= 8
        else:
            break
        if len(losses) > 3 and losses[-4] - losses[-1] < tolerance * losses[-1]:
            break
    return losses[-1]


def _directions(space: Space, vector: Floats, gradient: Floats) -> tuple[Ints, csr_array]:
    """The entries that may move, and a column for each. A belief takes from its rule's largest."""
    rule_count, grade_count = space.shape
    largest = space.belief_rows(vector).argmax(axis=1) + grade_count * np.arange(rule_count)
    givers = np.repeat(largest, grade_count)
    slope = gradient.copy()
    slope[space.beliefs] -= gradient[givers]
    is_blocked = np.where(slope > 0, vector - space.low, space.high - vector) < _AT_BOUND
    is_blocked |= (slope == 0) | ~space.is_free
    is_blocked[largest] = True
    # The heaviest attribute stays at 1. Among equals, that is the one that most wants to rise.
    is_blocked[space.exponents.start + np.lexsort((slope[space.exponents], -vector[space.exponents]))[0]] = (
        True
    )
    entries = np.flatnonzero(~is_blocked)
    beliefs = entries[entries < space.beliefs.stop]
    values = np.concatenate([space.steps[entries], -np.ones(len(beliefs))])
    places = np.concatenate([entries, givers[beliefs]]), np.r_[: len(entries), : len(beliefs)]
    return entries, coo_array((values, places), (len(vector), len(entries))).tocsr()


class _LinearModel:
    """The residuals near one vector, as linear functions of the directions that are open there."""

    def __init__(self, objective: Objective, vector: Floats) -> None:
        space, self.budget = objective.cases.space, objective.budget
        scores, slopes = objective.cases.slopes(vector)
        self.residuals = scores - objective.targets
        self.budget.charge(1.5e-3 + 1.2e-7 * slopes.nnz)
        if objective.strength:
            root = np.sqrt(objective.strength)
            slopes = vstack([slopes, root * objective.pull.matrix], format="csr")
            self.residuals = np.r_[self.residuals, root * objective.pull.residuals(vector[np.newaxis])[0]]
        gradient = self.residuals @ slopes
        self.excess = np.empty(0)
        if objective.trends.scans:
            self.excess, limits = (
                np.sqrt(objective.trend_weight) * part for part in objective.trends.slopes(vector)
            )
            gradient += np.maximum(self.excess, 0) @ limits
            self.budget.charge(3e-3)
        entries, self.directions = _directions(space, vector, gradient)
        self.size = len(entries)
        self.slopes = slopes @ self.directions
        self.limits = limits @ self.directions if self.excess.size else None
        self.low, self.high = (
            (end - vector)[entries] / space.steps[entries] for end in (space.low, space.high)
        )
        self.is_direct = self.size <= _MOST_DIRECT_UNKNOWNS
        if self.is_direct:
            self.normal, self.gradient = self._gram(self.slopes), self.residuals @ self.slopes

    def _gram(self, rows: csr_array) -> Floats:
        sparse_s = 8e-9 * float((np.diff(rows.indptr).astype(float) ** 2).sum())
        dense_s = 1e-10 * rows.shape[0] * self.size * (self.size + 50)
        self.budget.charge(2e-4 + min(sparse_s, dense_s))
        if sparse_s < dense_s:
            return np.asarray((rows.T @ rows).toarray())
        dense: Floats = rows.toarray()
        return dense.T @ dense

    def step(self, damping: float) -> Floats:
        """Solve again while the step runs into bounds or trends that it had not allowed for."""
        step, is_open, is_binding = np.zeros(self.size), np.ones(self.size, dtype=bool), self.excess > 0
        for _ in range(_RESOLVES):
            step[is_open] = 0
            step[is_open] = self._solve(step, is_open, is_binding, damping)
            is_out = (step < self.low) | (step > self.high)
            is_breached = is_binding if self.limits is None else self.excess + self.limits @ step > 0
            step = np.clip(step, self.low, self.high)
            is_open &= ~is_out
            if not is_open.any() or not (is_out.any() or (is_breached & ~is_binding).any()):
                break
            is_binding = is_binding | is_breached
        return np.asarray(self.directions @ step)

    def _solve(self, settled: Floats, is_open: Bools, is_binding: Bools, damping: float) -> Floats:
        limits = self.limits[is_binding] if self.limits is not None and is_binding.any() else None
        if not self.is_direct:
            rows = self.slopes if limits is None else vstack([self.slopes, limits], format="csr")
            residuals = np.r_[self.residuals, self.excess[is_binding]] + rows @ settled
            self.budget.charge(_MOST_ITERATIVE_STEPS * (1e-4 + 5e-9 * rows.nnz))
            return np.asarray(
                lsmr(rows[:, is_open], -residuals, damping**0.5, maxiter=_MOST_ITERATIVE_STEPS)[0]
            )
        normal, gradient = self.normal, self.gradient
        if limits is not None:
            normal, gradient = normal + self._gram(limits), gradient + self.excess[is_binding] @ limits
        own = normal[is_open][:, is_open]
        own[np.diag_indices_from(own)] += damping + 1e-12 * own.trace()
        self.budget.charge(2e-4 + 1.5e-11 * len(own) ** 2 * (len(own) + 1000))
        factors = cho_factor(own, overwrite_a=True, check_finite=False)
        return np.asarray(cho_solve(factors, -(gradient + normal @ settled)[is_open], check_finite=False))
