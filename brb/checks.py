"""Lists everything that is wrong, or looks wrong, with a rule base."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from brb.document import read_document
from brb.model import ANY, SUM_TOLERANCE, Rule, RuleBase
from brb.packing import conditions_array
from brb.problems import KeyPath, Problem
from brb.storage import read_file
from brb.trends import MOST_REVERSAL, broken_pairs, reversals

_SEVERITIES = ("error", "warning", "note")
_MOST_GAPS_LISTED = 20
_MOST_COMBINATIONS = 2_000_000
_COMBINATIONS_SAMPLED = 2000
_LEAST_DIP = 0.05


def check(rules: RuleBase | Mapping[str, Any] | str | PathLike[str]) -> list[Problem]:
    """Every problem of a base, a document or a file, errors first. Only an unreadable file raises."""
    locate, problems = None, list[Problem]()
    if isinstance(rules, RuleBase):
        base, errors = rules, list[Problem]()
    elif isinstance(rules, Mapping):
        base, errors = read_document(rules)
    else:
        document, locate, _, problems = read_file(Path(rules))
        base, errors = read_document(document)
    found = list(errors)
    for path, part in base.chain():
        if part.rules and all(attribute.terms for attribute in part.attributes):
            own = [error.path[len(path) :] for error in errors if error.path[: len(path)] == path]
            found += [replace(each, path=(*path, *each.path)) for each in _doubts(part, own)]
    problems += [problem.located(locate) for problem in found]
    return sorted(problems, key=lambda problem: _SEVERITIES.index(problem.severity))


def _doubts(base: RuleBase, errors: list[KeyPath]) -> Iterator[Problem]:
    """What a base may do but seldom means to. Rules that have errors are given the benefit of the doubt."""
    faulty = {path[1] for path in errors if path[:1] == ("rules",) and len(path) > 1}
    yield from _gaps(base, faulty)
    sound = replace(
        base,
        rules=tuple(replace(rule, weight=0) if i in faulty else rule for i, rule in enumerate(base.rules)),
    )
    yield from _repeats(sound)
    numbers = [*base.output.utilities, *(at for attribute in base.attributes for at in attribute.positions)]
    if len(base.output.grades) > 1 and not any(map(math.isnan, numbers)):
        yield from _broken_trends(sound, can_run=not errors)
        yield from _odd_beliefs(sound)


def _gaps(base: RuleBase, faulty: set[str | int]) -> Iterator[Problem]:
    shape = [len(attribute.terms) for attribute in base.attributes]
    conditions = conditions_array(base)[
        [i in faulty or rule.weight != 0 for i, rule in enumerate(base.rules)]
    ]
    if math.prod(shape) <= _MOST_COMBINATIONS:
        is_covered = np.zeros(shape, dtype=bool)
        for terms in set(map(tuple, conditions.tolist())):
            is_covered[tuple(slice(None) if term == ANY else term for term in terms)] = True
        gaps, tried = np.argwhere(~is_covered), is_covered.size
    else:
        sample = np.random.default_rng(0).integers(shape, size=(_COMBINATIONS_SAMPLED, len(shape)))
        is_any = conditions == ANY
        gaps, tried = (
            sample[[not ((conditions == row) | is_any).all(axis=1).any() for row in sample]],
            len(sample),
        )
    remedy = "Add a rule, or the answer there is that nothing is known."
    for gap in gaps[:_MOST_GAPS_LISTED].tolist():
        problem = f"there is a gap: no rule covers the case that {base.describe_conditions(gap)}"
        yield Problem("gap", problem, remedy, ("rules",), "warning")
    if len(gaps) > _MOST_GAPS_LISTED:
        problem = f"there are more gaps: {len(gaps):,} of the {tried:,} combinations of terms that were tried"
        yield Problem("gap", problem, "Add rules; one may leave attributes out.", ("rules",), "warning")


def _repeats(base: RuleBase) -> Iterator[Problem]:
    first_with: dict[tuple[int, ...], int] = {}
    for index, rule in enumerate(base.rules):
        if rule.weight and (first := first_with.setdefault(rule.conditions, index)) != index:
            if rule.beliefs == base.rules[first].beliefs:
                kind, problem = "duplicate", f"this is a duplicate of rule {first + 1}, so it counts twice"
            else:
                kind = "conflict"
                problem = f"this conflicts with rule {first + 1}: same conditions, other beliefs"
            yield Problem(
                kind, problem, "Remove one, or correct its conditions.", ("rules", index), "warning"
            )


def _broken_trends(base: RuleBase, can_run: bool) -> Iterator[Problem]:
    pairs = broken_pairs(base)
    for position, low, high in pairs:
        attribute = base.attributes[position]
        earlier, later = sorted((low, high), key=lambda index: base.rules[index].conditions[position])
        this, other = (
            f"{base.output.utility_of(rule.beliefs):.4g} at {attribute.terms[rule.conditions[position]]!r}"
            for rule in (base.rules[later], base.rules[earlier])
        )
        yield Problem(
            "trend",
            f"the {attribute.trend} trend of {attribute.name!r} is broken: "
            f"this rule scores {this}, and rule {earlier + 1} scores {other}",
            "Change the beliefs of one of them, or remove the trend.",
            ("rules", later, "then"),
            "warning",
        )
    for position, reversal in reversals(base).items() if can_run else ():
        if position not in {pair[0] for pair in pairs}:
            attribute = base.attributes[position]
            values = zip(base.attributes, reversal.start, strict=True)
            start = ", ".join(f"{each.name} {each.label(at)}" for each, at in values)
            yield Problem(
                "trend",
                f"the {attribute.trend} trend is broken between rules: from {start} to {attribute.name} "
                f"{attribute.label(reversal.end)}, the score turns back by {reversal.share:.1%} of its range",
                f"Up to {MOST_REVERSAL:.0%} is allowed. Even out the weights or narrow the beliefs there.",
                ("attributes", attribute.name, "trend"),
                "warning",
            )


def _odd_beliefs(base: RuleBase) -> Iterator[Problem]:
    for index, rule in enumerate(base.rules):
        if rule.weight and (total := sum(rule.beliefs)) < 1 - SUM_TOLERANCE:
            problem = f"the beliefs total {total:.10g}, and the rest counts as ignorance"
            yield Problem(
                "sum", problem, "If that is not meant, raise them.", ("rules", index, "then"), "note"
            )
        if rule.weight and has_two_peaks(base, rule):
            problem = "this rule believes in two grades more than in one between them"
            yield Problem("peaks", problem, "Check for a slip.", ("rules", index, "then"), "note")


def has_two_peaks(base: RuleBase, rule: Rule) -> bool:
    beliefs = [belief for _, belief in sorted(zip(base.output.utilities, rule.beliefs, strict=True))]
    inner = range(1, len(beliefs) - 1)
    return any(min(max(beliefs[:at]), max(beliefs[at + 1 :])) - beliefs[at] >= _LEAST_DIP for at in inner)
