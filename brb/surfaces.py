"""A base's score over one or two of its inputs, as data for a plot."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from brb.arrays import Floats
from brb.errors import InputError
from brb.inputs import Column
from brb.model import Attribute, RuleBase


@dataclass(frozen=True)
class Surface:
    """The arrays of results are `ys` × `xs`. A base with one input has no `y`, and one row."""

    x: Attribute
    y: Attribute | None
    xs: Floats
    ys: Floats
    score: Floats
    lower: Floats
    upper: Floats
    held: dict[str, Any]
    """The values of the other inputs."""


def surface(
    base: RuleBase,
    x: str | None = None,
    y: str | None = None,
    at: Mapping[str, Any] | None = None,
    steps: int = 60,
) -> Surface:
    """Vary `x` and `y`, by default the first two inputs that `at` leaves. Others take their middle term."""
    held = {base.input(name).name: value for name, value in (at or {}).items()}
    chosen = [base.input(name) if name else None for name in (x, y)]
    spare = iter(each for each in base.inputs if each not in chosen and each.name not in held)
    across, up = (each or next(spare, None) for each in chosen)
    if across is None or across is up or across.name in held or (up and up.name in held):
        raise InputError("each axis needs an input of its own that is not held", "Name other inputs.")
    held |= {each.name: each.terms[len(each.terms) // 2] for each in spare}
    xs, ys = values_along(across, steps), values_along(up, steps) if up else np.zeros(1)
    grid_x, grid_y = (mesh.ravel() for mesh in np.meshgrid(xs, ys))
    found = base.infer({**held, across.name: Column(grid_x), **({up.name: Column(grid_y)} if up else {})})
    score, lower, upper = (each.reshape(len(ys), len(xs)) for each in (found.score, found.lower, found.upper))
    return Surface(across, up, xs, ys, score, lower, upper, held)


def values_along(attribute: Attribute, steps: int) -> Floats:
    """Each category, or about so many values: the terms, and equal shares of the way between them."""
    count = len(attribute.terms)
    between = 1 if attribute.is_category else max(steps // (count - 1), 1)
    return np.interp(np.arange((count - 1) * between + 1) / between, np.arange(count), attribute.positions)
