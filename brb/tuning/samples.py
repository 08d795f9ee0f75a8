"""Turns the rows and targets that a caller gives into those that tuning can use."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from brb.arrays import Bools, Floats
from brb.errors import InputError
from brb.inference import Spreads
from brb.inputs import RowError, read_column, read_columns
from brb.model import RuleBase

_NOISY_OVERSHOOT = 0.15
"""How far past the grades noise may carry a target, as a share of their range."""


@dataclass(frozen=True)
class Samples:
    """The usable rows, as values of the base's own attributes."""

    points: Floats
    spreads: Spreads
    targets: Floats
    without_target: int
    with_unknown_input: int


def read_samples(base: RuleBase, x: Any, y: Any) -> Samples:
    columns, row_count = read_columns(x, base.inputs)
    targets = _targets(base, y)
    if len(targets) != row_count:
        raise InputError(
            f"there are {row_count:,} rows but {len(targets):,} targets", "Give one for each row."
        )
    low = np.column_stack([np.broadcast_to(column.low, row_count) for column in columns]).astype(np.float64)
    high, spreads = base.engine.open_up(columns, slice(0, row_count), low)
    has_target = ~np.isnan(targets)
    is_used = has_target if high is None else has_target & (low == high).all(axis=1)
    if not is_used.any():
        raise InputError("no row has both a target and an exact value for each input", "Fill some in.")
    points, spreads = base.engine.settled_inputs(
        low[is_used], {name: each[is_used] for name, each in spreads.items()}
    )
    return Samples(
        points, spreads, targets[is_used], int((~has_target).sum()), int((has_target & ~is_used).sum())
    )


def _targets(base: RuleBase, y: Any) -> Floats:
    column = read_column(
        np.ravel(y) if getattr(y, "shape", ())[1:] == (1,) else y, base.output.as_attribute()
    )
    targets = column.low.astype(np.float64)

    def refuse(is_bad: Bools, problem: str, remedy: str) -> None:
        if is_bad.any():
            raise RowError(problem, remedy, int(is_bad.argmax()), base.output.name)

    if column.high is not None:
        refuse(column.high > targets, "a target cannot be a range", "Give a number or a grade.")
    if column.degrees is not None:
        refuse(
            column.degrees.sum(axis=1) > 0, "a target cannot be a mix of grades", "Give a number or a grade."
        )
    worst, best = base.utility_range
    overshoots = np.abs(targets - (worst + best) / 2) / (best - worst) - 0.5
    is_far = overshoots > 1
    refuse(
        is_far,
        f"the target {targets[is_far][:1].sum():g} is far outside the grades, {worst:g} to {best:g}",
        "Correct it, put the targets on the grades' scale, or change the grades' utilities.",
    )
    if (beyond := int((overshoots > _NOISY_OVERSHOOT).sum())) > len(targets) / 10:
        notice = "%s targets lie well outside the grades, %g to %g, where no score can. Check their scale."
        logging.getLogger("brb").warning(notice, f"{beyond:,}", worst, best)
    return targets
