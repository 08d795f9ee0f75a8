"""What a belief rule base is made of. `brb.load` and `brb.from_dict` build valid ones."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from brb.arrays import Floats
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


@dataclass(frozen=True)
class Output:
    name: str
    grades: tuple[str, ...]
    utilities: tuple[float, ...]
    unit: str = ""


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
    yaml_text: str = field(default="", compare=False, repr=False)
    """The text that this base came from. Saving keeps its comments and layout."""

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

        save(self, path)

    def conditions_of(self, rule: Rule) -> dict[str, str]:
        """A rule's conditions by name."""
        pairs = zip(self.attributes, rule.conditions, strict=True)
        return {attribute.name: attribute.terms[term] for attribute, term in pairs if term != ANY}

    def beliefs_of(self, rule: Rule) -> dict[str, float]:
        """A rule's beliefs by grade, without the zeros."""
        return {
            grade: belief for grade, belief in zip(self.output.grades, rule.beliefs, strict=True) if belief
        }

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("engine", "inputs")}
