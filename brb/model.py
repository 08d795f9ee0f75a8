"""What a belief rule base is made of. `brb.load` and `brb.from_dict` build valid ones."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from brb.errors import InputError, did_you_mean
from brb.spelling import find_name

if TYPE_CHECKING:
    from brb.arrays import Floats
    from brb.comments import Comment
    from brb.inference import Engine, Inference

ANY = -1
"""In a rule's conditions: the rule leaves this attribute out."""

TREND_SIGNS = {"rising": 1, "falling": -1}
SUM_TOLERANCE = 1e-9
"""Beliefs that total 1 to within this are complete."""


@dataclass(frozen=True)
class Attribute:
    """One thing that rules test: a number, a category, or the conclusion of another base."""

    name: str
    terms: tuple[str, ...]
    positions: tuple[float, ...]
    """Where each term lies, ascending. Categories lie at 0, 1, 2 and so on."""
    is_category: bool = False
    unit: str = ""
    valid: tuple[float, float] = (-math.inf, math.inf)
    weight: float = 1.0
    trend: str | None = None
    source: RuleBase | None = None
    """The base that feeds this attribute. Its grades, worst first, are the terms."""

    def value(self, position: float) -> float | str:
        """What a caller would give for a position: the number, or the category there."""
        return self.terms[round(position)] if self.is_category else float(position)

    def label(self, position: float) -> str:
        return str(self.value(position)) if self.is_category else f"{position:.6g} {self.unit}".rstrip()


@dataclass(frozen=True)
class Output:
    name: str
    grades: tuple[str, ...]
    utilities: tuple[float, ...]
    unit: str = ""

    def as_attribute(self) -> Attribute:
        """The utility scale, with the grades for terms."""
        utilities, grades = zip(*sorted(zip(self.utilities, self.grades, strict=True)), strict=True)
        return Attribute(self.name, grades, utilities, unit=self.unit)

    def grade_of(self, score: float) -> str:
        """The grade whose utility is nearest to a score. Halfway, it is the better one."""
        return next(grade for start, grade in reversed(self.grade_starts()) if score >= start)

    def grade_starts(self) -> list[tuple[float, str]]:
        """From the worst grade up: the score from which each is the nearest."""
        ranked = [(-math.inf, ""), *sorted(zip(self.utilities, self.grades, strict=True))]
        return [((worse + utility) / 2, grade) for (worse, _), (utility, grade) in pairwise(ranked)]

    def utility_of(self, beliefs: Sequence[float]) -> float:
        """The score of beliefs over the grades. Their ignorance counts as halfway."""
        halfway = (min(self.utilities) + max(self.utilities)) / 2
        pairs = zip(beliefs, self.utilities, strict=True)
        return halfway + sum(belief * (utility - halfway) for belief, utility in pairs)


@dataclass(frozen=True)
class Rule:
    conditions: tuple[int, ...]
    """For each attribute, the index of a term, or `ANY`."""
    beliefs: tuple[float, ...]
    """For each grade. What they leave of 1 is ignorance."""
    weight: float = 1.0
    locked: bool = False
    note: str = ""


@dataclass(frozen=True)
class RuleBase:
    """A belief rule base.

    The scoring methods take rows × inputs as an array or a list, in the order of `input_names`; a
    DataFrame, matched by column name; or a mapping from input name to a column or to one value for all
    rows. A value is a number, a term, an `Interval`, a `{term: degree}` mapping, or None or NaN if missing.
    """

    name: str
    attributes: tuple[Attribute, ...]
    output: Output
    rules: tuple[Rule, ...] = field(repr=False)
    description: str = ""
    comments: tuple[Comment, ...] = field(default=(), compare=False, repr=False)
    """Those of the file that this base came from. Saving keeps them."""

    @cached_property
    def inputs(self) -> tuple[Attribute, ...]:
        """The attributes that a caller supplies, those of feeding bases included."""
        by_name: dict[str, Attribute] = {}
        for attribute in self.attributes:
            for leaf in attribute.source.inputs if attribute.source else (attribute,):
                by_name.setdefault(leaf.name, leaf)
        return tuple(by_name.values())

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(attribute.name for attribute in self.inputs)

    def input(self, name: str) -> Attribute:
        """The input of this name, in any letter case."""
        if (position := find_name(name, self.input_names)) is None:
            raise InputError(f"the rules have no input {name!r}", did_you_mean(name, self.input_names))
        return self.inputs[position]

    @property
    def utility_range(self) -> tuple[float, float]:
        return min(self.output.utilities), max(self.output.utilities)

    @cached_property
    def engine(self) -> Engine:
        from brb.inference import Engine

        return Engine(self)

    def score(self, x: Any) -> Floats:
        """One score a row: the midpoint of its lower and upper bounds."""
        return self.engine.utility(x, 0.5)

    def lower(self, x: Any) -> Floats:
        """One lower bound a row: the score if all that is unknown turns out for the worst."""
        return self.engine.utility(x, 0.0)

    def infer(self, x: Any) -> Inference:
        """Each row's score, bounds, beliefs and ignorance."""
        return self.engine.infer(x)

    def save(self, path: str | PathLike[str]) -> None:
        """Write YAML, CSV or a workbook, as the suffix says, whole or not at all."""
        from brb.storage import save

        save(self, Path(path))

    def conditions_of(self, rule: Rule) -> dict[str, str]:
        """A rule's conditions by name."""
        pairs = zip(self.attributes, rule.conditions, strict=True)
        return {attribute.name: attribute.terms[term] for attribute, term in pairs if term != ANY}

    def beliefs_of(self, rule: Rule) -> dict[str, float]:
        """A rule's beliefs by grade, without the zeros."""
        return {
            grade: belief for grade, belief in zip(self.output.grades, rule.beliefs, strict=True) if belief
        }

    def describe_conditions(self, conditions: Sequence[int]) -> str:
        pairs = zip(self.attributes, conditions, strict=True)
        return " and ".join(f"{each.name} is {each.terms[term]}" for each, term in pairs if term != ANY)

    def describe_beliefs(self, rule: Rule) -> str:
        shares = self.beliefs_of(rule)
        parts = [f"{grade} ({belief * 100:.4g}%)" for grade, belief in shares.items()]
        if (rest := 1 - sum(shares.values())) > SUM_TOLERANCE:
            parts.append(f"unknown ({rest * 100:.4g}%)")
        return " or ".join(parts)

    def sentence(self, rule: Rule) -> str:
        """A rule in words: "If distance is near, quality is good (90%) or average (10%)."."""
        conditions = self.describe_conditions(rule.conditions)
        opening = f"If {conditions}" if conditions else "In every case"
        return f"{opening}, {self.output.name} is {self.describe_beliefs(rule)}."

    def chain(self, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], RuleBase]]:
        """This base and those that feed it, each with the keys that lead to it in a rule file."""
        yield path, self
        for attribute in self.attributes:
            if attribute.source:
                yield from attribute.source.chain((*path, "attributes", attribute.name, "from"))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("engine", "inputs")}
