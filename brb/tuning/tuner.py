"""`brb.tune`: chooses the pull on held-out rows, searches, and keeps the result only if it is better."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from brb.arrays import Floats, Ints
from brb.errors import InputError
from brb.model import RuleBase
from brb.progress import Progress, silent
from brb.tuning.budget import Budget
from brb.tuning.cases import Cases
from brb.tuning.evolution import evolve
from brb.tuning.filling import filled, is_worth_filling
from brb.tuning.objective import Objective
from brb.tuning.polish import polish
from brb.tuning.restraints import Pull, Trends, broken_trends, in_order
from brb.tuning.samples import read_samples
from brb.tuning.space import Space

LEAST_ROWS = 10
MOST_ROWS = 20_000

_MOST_SLOPES = 10_000_000
_FOLDS = 5
_ENOUGH_HELD_OUT = 400
_STRENGTHS = 3.0 * 0.25 ** np.arange(14)
_LEAST_STANDARD_ERRORS = 1.65
_SPREADS = (0.1, 0.3, 0.6)
_MOST_IDLE_ROUNDS = 40


@dataclass(frozen=True)
class Tuning:
    """Errors are mean squared errors on held-out rows; with `validate` off, on the rows that were fitted."""

    rule_base: RuleBase
    """The very base that was given, unless `improved`."""
    improved: bool
    message: str
    error_before: float
    error_after: float
    pull: float
    rows_used: int
    rows_held_out: int
    rows_without_target: int
    rows_with_unknown_input: int
    seconds: float
    seed: int
    stopped: str
    """"finished", or else "time limit" or "interrupted", after which the seed may not repeat the result."""


def tune(
    base: RuleBase,
    x: Any,
    y: Any,
    *,
    seed: int = 0,
    seconds: float = 10,
    pull: float | None = None,
    validate: bool = True,
    progress: Progress = silent,
) -> Tuning:
    """Fit a base's beliefs, weights and term positions to targets `y`: numbers, or names of grades.

    Declared trends, locked rules and feeding bases are kept. `pull` is the strength that holds the base near
    its start: 0 is none, and by default held-out rows choose it. With `validate`, the base comes back as it
    was unless tuning clearly beats it on those rows. Ctrl-C ends the search and keeps the best so far.
    """
    if not 0 < seconds < math.inf or not 0 <= (pull or 0) < math.inf or seed < 0:
        raise InputError("seconds must be above 0, and the pull and the seed at least 0", "Correct them.")
    samples = read_samples(base, x, y)
    space, (worst, best) = Space(base), base.utility_range
    cases = Cases.of(space, samples.points, samples.spreads)
    cases.take(np.arange(1)).scores(space.start[np.newaxis])  # any compiling happens off the clock
    random = np.random.default_rng(seed)
    most_rows = min(MOST_ROWS, _MOST_SLOPES // (cases.structure.most_candidates * (space.shape[1] + 1)))
    budget = Budget(seconds, progress)
    objective = Objective(
        cases, (samples.targets - worst) / (best - worst), Pull(space), Trends(space), budget
    )
    run = _Run(objective.on_rows(random.permutation(len(cases))[:most_rows]), pull, validate, random)
    stopped = "interrupted"
    # The matrices are small: more threads would only contend, and round differently.
    with suppress(KeyboardInterrupt), threadpool_limits(1):
        run.work()
        stopped = "time limit" if budget.ran_out_of_time else "finished"
    tuned, message, errors = run.outcome()
    return Tuning(
        rule_base=tuned,
        improved=tuned is not base,
        message=message,
        error_before=errors[0] * (best - worst) ** 2,
        error_after=errors[1] * (best - worst) ** 2,
        pull=run.objective.strength,
        rows_used=len(run.objective.cases),
        rows_held_out=run.held_out_errors.size if validate else 0,
        rows_without_target=samples.without_target,
        rows_with_unknown_input=samples.with_unknown_input,
        seconds=budget.elapsed_s,
        seed=seed,
        stopped=stopped,
    )


class _Run:
    """Holds the best that is known at each moment, so that the work can stop anywhere."""

    def __init__(self, objective: Objective, pull: float | None, validate: bool, random: np.random.Generator):
        self.objective = replace(objective, strength=pull or 0.0)
        self.space, self.budget = objective.cases.space, objective.budget
        self.pull, self.validate, self.random = pull, validate, random
        self.vector = self.space.start.copy()
        row_count = len(objective.cases)
        self.folds: list[Ints] = []
        if row_count >= LEAST_ROWS and (validate or pull is None):
            wanted = math.ceil(_ENOUGH_HELD_OUT * _FOLDS / row_count)
            self.folds = np.array_split(np.arange(row_count), _FOLDS)[:wanted]
        self.given_errors = objective.squared_errors(self.space.given[np.newaxis])[0]
        self.held_out_errors = np.empty(0)
        """Of the first rows, each scored by a base that was tuned without it."""

    def work(self) -> None:
        if self.space.is_free.sum() < 2:
            return
        if self.folds:
            self._cross_validate()
        if self.validate and not self._is_clearly_better():
            return
        fold = self.folds[0] if self.folds else np.empty(0, dtype=np.int64)
        fitted, held_out, whole = self._without(fold), self.objective.on_rows(fold), self.objective
        has_time = self.budget.allows(0.5)
        if self.folds and has_time and is_worth_filling(fitted, held_out, held_out.mean_error(self.vector)):
            fitted, whole = filled(fitted, self.random), filled(whole, self.random)
        self._search(fitted, held_out)
        self.budget.step = "Polishing on all rows"
        trends = self.objective.trends
        polish(whole, self.vector, 300, 1e-4, 0.85 if trends.scans else 1)
        while self.budget.allows() and trends.watch_worst_lines(self.vector):
            self.budget.charge(0.02)
            before = whole.losses(self.vector[np.newaxis])[0]
            if polish(whole, self.vector, 15, 1e-3) > 0.999 * before:
                break

    def _without(self, fold: Ints) -> Objective:
        return self.objective.on_rows(np.delete(np.arange(len(self.objective.cases)), fold))

    def _scout(self) -> tuple[int, Floats]:
        """Stride down the strengths on one fold, to skip those that are plainly too strong.

        Gives the last that cut the held-out error by a quarter, and its fit.
        """
        fitted, held_out = self._without(self.folds[0]), self.objective.on_rows(self.folds[0])
        vector = self.vector.copy()
        found, least, last = (0, vector.copy()), held_out.mean_error(vector), math.inf
        for rung in range(2, len(_STRENGTHS), 2):
            polish(replace(fitted, strength=_STRENGTHS[rung]), vector, 4, 0.01, 0.4)
            error = held_out.mean_error(vector)
            if error < 0.75 * least:
                found, least = (rung, vector.copy()), error
            elif error > last:
                break
            last = error
        return found

    def _cross_validate(self) -> None:
        """Ease the pull step by step, each fit starting from the last, until held-out rows stop gaining."""
        self.budget.step = "Testing on held-out rows"
        parts = [
            (self._without(fold), self.objective.on_rows(fold), self.vector.copy()) for fold in self.folds
        ]
        strengths, steps = [self.objective.strength], 40
        if self.pull is None:
            rung, parts[0][2][:] = self._scout()
            strengths, steps = _STRENGTHS[rung:].tolist(), 5 + 2 * rung
        misses, least_fitted = 0, math.inf
        for strength in strengths:
            errors = []
            for number, (fitted, held_out, vector) in enumerate(parts, start=1):
                share = 0.4 + 0.3 * number / len(parts)
                polish(replace(fitted, strength=strength), vector, steps, 0.01, share)
                errors.append(held_out.squared_errors(vector[np.newaxis])[0])
            found, fitted_error, steps = np.concatenate(errors), parts[0][0].mean_error(parts[0][2]), 5
            if not self.held_out_errors.size or found.mean() < 0.995 * self.held_out_errors.mean():
                self.vector, self.held_out_errors = parts[0][2].copy(), found
                self.objective, misses = replace(self.objective, strength=strength), 0
                least_fitted = fitted_error
            else:  # while the pull is too strong for anything to move, that is no sign of overfitting
                misses += fitted_error < 0.98 * least_fitted
            if misses == 2 or not self.budget.allows(0.4):
                break

    def _is_clearly_better(self) -> bool:
        gains = self.given_errors[: self.held_out_errors.size] - self.held_out_errors
        return bool(
            gains.size > 1
            and gains.mean() > _LEAST_STANDARD_ERRORS * gains.std(ddof=1) / gains.size**0.5 + 1e-14
        )

    def _search(self, fitted: Objective, held_out: Objective) -> None:
        """Rounds of P-CMA-ES and polish. With rows held out, a round counts only if they gain from it too."""
        self.budget.step = "Searching"
        share = 0.75 if self.objective.trends.scans else 0.9
        leader = self.vector.copy() if self.folds else self.vector
        least = polish(fitted, leader, 30, 0.005, share)
        candidate, idle_rounds = leader, 0
        while True:
            errors = held_out.squared_errors(candidate[np.newaxis])[0]
            if errors.sum() <= self.held_out_errors[: errors.size].sum():
                self.vector, self.held_out_errors[: errors.size] = candidate.copy(), errors
            while idle_rounds < _MOST_IDLE_ROUNDS and self.budget.allows(share):
                candidate = evolve(fitted, leader, self.random.choice(_SPREADS), self.random, share)
                loss = polish(fitted, candidate, 15, 0.02, share)
                if loss < 1.5 * least:
                    loss = polish(fitted, candidate, 30, 0.005, share)
                idle_rounds = 0 if loss < 0.98 * least else idle_rounds + 1
                if loss < least:
                    leader, least = candidate, loss
                    break
            else:
                return

    def outcome(self) -> tuple[RuleBase, str, tuple[float, float]]:
        """The base to hand back, why, and the errors before and after."""
        base = self.space.base
        is_held_out = self.validate and self.held_out_errors.size > 0
        before = float(self.given_errors[: self.held_out_errors.size if is_held_out else None].mean())

        def unchanged(reason: str) -> tuple[RuleBase, str, tuple[float, float]]:
            return base, f"{reason}, so the original base is kept.", (before, before)

        if self.space.is_free.sum() < 2:
            return unchanged("Everything is locked")
        if self.validate and not self.folds:
            return unchanged(f"Fewer than {LEAST_ROWS} rows are too few to test a change on")
        if self.validate and not self._is_clearly_better():
            return unchanged("Tuning did not clearly beat the original on held-out rows")
        already_broken = broken_trends(base)
        for share in (1, 0.95, 0.85, 0.7, 0.5, 0.25):
            vector = self.space.start + share * (self.vector - self.space.start)
            tuned = in_order(self.space.rule_base(self.space.project(vector[np.newaxis])[0]))
            if broken_trends(tuned) <= already_broken:
                break
        else:
            return unchanged("Every improvement that was found breaks a declared trend")
        fitted = self.objective.mean_error(vector)
        if fitted >= self.given_errors.mean():
            return unchanged("Tuning did not beat the original")
        # Drawing back to keep a trend gives up part of the gain that the held-out rows showed.
        given_up = fitted - self.objective.mean_error(self.vector)
        after = float(self.held_out_errors.mean()) + given_up if is_held_out else fitted
        rows = "held-out rows" if is_held_out else "the rows that it was fitted to"
        return tuned, f"Tuning cut the squared error on {rows} by {1 - after / before:.1%}.", (before, after)
