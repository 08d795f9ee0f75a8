"""Why one row got its score, and what would raise it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from brb.arrays import Floats
from brb.errors import InputError
from brb.inference import Spreads
from brb.inputs import Column, read_columns
from brb.model import Attribute, RuleBase
from brb.surfaces import values_along

_CASES_OF_AN_UNKNOWN = 500
_SCAN_STEPS = 16
_REFINEMENTS = 4


@dataclass(frozen=True)
class Firing:
    index: int
    """Among the rules of its base, from 0."""
    weight: float
    """Its share of the activation. With unknown inputs, the mean over the values that they could take."""
    sentence: str
    feeds: str = ""
    """The attribute that this rule's base feeds. Empty for the main base."""


@dataclass(frozen=True)
class Step:
    """A change of one input that reaches the next grade."""

    input: str
    before: float | str
    after: float | str
    score: float


@dataclass(frozen=True)
class Explanation:
    score: float
    lower: float
    upper: float
    ignorance: float
    beliefs: dict[str, float]
    grade: str
    """The grade whose utility is nearest to the score."""
    unknown: tuple[str, ...]
    """The inputs that are missing or known only roughly."""
    fired: tuple[Firing, ...]
    """Heaviest first, and the main base's rules before those that feed it."""
    next_grade: str | None
    next_grade_from: float | None
    """The score from which the next grade is the nearest."""
    steps: tuple[Step, ...]
    """For each input that can reach it alone, the least change. The smallest, for its range, comes first."""


def explain(base: RuleBase, x: Any) -> Explanation:
    """Explain one row, given in any form that `RuleBase.score` takes."""
    columns, row_count = read_columns(x, base.inputs)
    if row_count != 1:
        raise InputError(f"there are {row_count:,} rows to explain", "Give one at a time.")
    row = dict(zip(base.input_names, columns, strict=True))
    found = base.infer(row)
    score = float(found.score[0])

    low = np.array([[column.low[0] for column in columns]], dtype=np.float64)
    high, spreads = base.engine.open_up(columns, slice(0, 1), low)
    is_open = np.zeros(len(columns), dtype=bool) if high is None else low[0] < high[0]
    cases = _cases(base, low[0], high[0]) if high is not None and is_open.any() else low
    spreads = {name: np.repeat(degrees, len(cases), axis=0) for name, degrees in spreads.items()}

    threshold, next_grade = next(
        (each for each in base.output.grade_starts() if each[0] > score), (None, None)
    )
    movable = [each for each, opened in zip(base.inputs, is_open, strict=True) if not opened]
    steps = [] if threshold is None else [_step(base, row, each, threshold) for each in movable]
    return Explanation(
        **found.row(0),
        grade=base.output.grade_of(score),
        unknown=tuple(name for name, opened in zip(base.input_names, is_open, strict=True) if opened),
        fired=tuple(_firings(base, cases, spreads, "")),
        next_grade=next_grade,
        next_grade_from=threshold,
        steps=tuple(step for _, step in sorted(filter(None, steps), key=lambda sized: sized[0])),
    )


def _cases(base: RuleBase, low: Floats, high: Floats) -> Floats:
    """Points spread through the box of what the inputs could be."""
    random = np.random.default_rng(0)
    columns = []
    for attribute, start, end in zip(base.inputs, low, high, strict=True):
        values = np.unique(np.clip(values_along(attribute, 40), start, end))
        columns.append(random.permutation(np.resize(values, _CASES_OF_AN_UNKNOWN)))
    return np.column_stack(columns)


def _firings(base: RuleBase, points: Floats, spreads: Spreads, feeds: str) -> Iterator[Firing]:
    own, own_spreads = base.engine.settled_inputs(points, spreads)
    firings = np.zeros((len(points), base.engine.pack_spreads(own_spreads)[0].most_candidates, 2))
    base.engine.fuse(own, own_spreads, 1, firings)
    rules, shares = firings.reshape(-1, 2).T
    weights = np.bincount(rules.astype(int), shares) / len(points)
    for index in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > 1e-12)].tolist():
        yield Firing(index, float(weights[index]), base.sentence(base.rules[index]), feeds)
    for attribute in base.attributes:
        if source := attribute.source:
            given = points[:, [base.input_names.index(name) for name in source.input_names]]
            yield from _firings(source, given, spreads, attribute.name)


def _step(
    base: RuleBase, row: dict[str, Column], attribute: Attribute, threshold: float
) -> tuple[float, Step] | None:
    """The nearest value of one input at which the score reaches `threshold`, and its distance as a share."""
    if row[attribute.name].degrees is not None:
        return None
    now = float(row[attribute.name].low[0])

    def scores(values: Floats) -> Floats:
        return base.score({**row, attribute.name: Column(values)})

    scan = np.union1d(base.engine.input_axes[attribute.name].samples(_SCAN_STEPS), [now])
    reaches = scores(scan) >= threshold
    found = []
    for at in (*np.flatnonzero(reaches & (scan < now))[-1:], *np.flatnonzero(reaches & (scan > now))[:1]):
        hit, miss = scan[at], scan[at + (1 if scan[at] < now else -1)]
        if not attribute.is_category:
            for _ in range(_REFINEMENTS):
                between = np.linspace(miss, hit, _SCAN_STEPS + 1)
                first = max(int(np.argmax(scores(between) >= threshold)), 1)
                hit, miss = between[first], between[first - 1]
            rounded = _rounded_away(hit, now, attribute)
            hit = rounded if scores(np.array([rounded]))[0] >= threshold else hit
        found.append(float(hit))
    if not found:
        return None
    value = min(found, key=lambda each: abs(each - now))
    size = abs(value - now) / (attribute.positions[-1] - attribute.positions[0])
    score = float(scores(np.array([value]))[0])
    return size, Step(attribute.name, attribute.value(now), attribute.value(value), score)


def _rounded_away(value: float, start: float, attribute: Attribute) -> float:
    """A value that someone can type, on the far side of `value`."""
    digits = 3 - math.floor(math.log10(np.diff(attribute.positions).min()))
    away = math.ceil if value > start else math.floor
    return float(np.clip(round(away(value * 10.0**digits) / 10.0**digits, digits), *attribute.valid))
