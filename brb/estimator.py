"""A belief rule base as a scikit-learn regressor. It needs the `sklearn` extra."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from brb.arrays import Floats
from brb.document import from_dict
from brb.model import RuleBase
from brb.scaffold import grid
from brb.tuning.tuner import tune

_MOST_INPUTS_FOR_A_GRID = 4
_MOST_TERMS = 7
_ROWS_A_RULE = 6
_GRADES = ("very low", "low", "middle", "high", "very high")


class BeliefRuleRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Tunes `base` as `brb.tune` does. With no base, it builds one from the data.

    That one is a full grid for up to four features. Past four, each rule tests one feature.
    After `fit`, `rule_base_` is the tuned base and `tuning_` says how the tuning went.
    """

    def __init__(
        self,
        base: RuleBase | None = None,
        *,
        seconds: float = 5,
        pull: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.base = base
        self.seconds = seconds
        self.pull = pull
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if self.base is None:
            rows, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
            names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(rows.shape[1])])
            base = _starting_base(list(names), rows, y.astype(np.float64))
        else:  # it reads terms, blanks and named columns itself
            rows, y = validate_data(self, X, y, skip_check_array=True)
            base = self.base
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        self.tuning_ = tune(
            base, rows, y, seed=seed, seconds=self.seconds, pull=self.pull, validate=self.base is not None
        )
        self.rule_base_ = self.tuning_.rule_base
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        if self.base is None:
            X = validate_data(self, X, dtype=np.float64, reset=False)
        elif hasattr(self, "feature_names_in_") and not hasattr(X, "keys"):
            X = pd.DataFrame(X, columns=self.feature_names_in_)  # the order of `fit`, not the base's
        return self.rule_base_.score(X)


def _starting_base(names: list[str], rows: Floats, targets: Floats) -> RuleBase:
    """Terms at the data's quantiles, and every rule at the targets' mean."""
    is_grid = len(names) <= _MOST_INPUTS_FOR_A_GRID
    rule_count = len(rows) / _ROWS_A_RULE
    term_count = int(
        np.clip(rule_count ** (1 / len(names)) if is_grid else rule_count / len(names), 2, _MOST_TERMS)
    )
    attributes = {
        name: {"terms": _terms(column, term_count)} for name, column in zip(names, rows.T, strict=True)
    }
    # Rules on single features are averaged, so each must be able to say more than the data's extremes.
    reach = (np.abs(targets - targets.mean()).max() or 1.0) * (1.05 if is_grid else len(names) ** 0.5)
    utilities = targets.mean() + reach * np.linspace(-1, 1, len(_GRADES))
    output = {"grades": dict(zip(_GRADES, utilities.tolist(), strict=True))}
    if is_grid:
        return grid(attributes, output)
    rules = [{"if": {name: term}, "then": "middle"} for name in names for term in attributes[name]["terms"]]
    return from_dict({"attributes": attributes, "output": output, "rules": rules})


def _terms(values: Floats, count: int) -> dict[str, float]:
    distinct = np.unique(values)
    if len(distinct) == 1:
        distinct = np.append(distinct, distinct + max(abs(distinct[0]), 1))
    positions = np.unique(np.quantile(distinct, np.linspace(0, 1, min(count, len(distinct)))))
    return {f"level {number}": at for number, at in enumerate(positions.tolist(), start=1)}
