"""A rule base to and from a *document*: the plain dicts and lists that every file format holds."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from brb.errors import did_you_mean
from brb.model import ANY, SUM_TOLERANCE, TREND_SIGNS, Attribute, Output, Rule, RuleBase
from brb.problems import KeyPath, Problem, raise_errors
from brb.spelling import find_name, name_of, parse_number

FORMAT = 1
MOST_RULES = 20_000
MOST_ATTRIBUTES = 32
MOST_TERMS = 200
MOST_BASES = 16
LONGEST_NAME = 100
LONGEST_TEXT = 10_000
LEAST_ATTRIBUTE_WEIGHT = 0.05
"""As a share of the largest. Below it, the surface has cliffs at the terms."""

_LARGEST_NUMBER = 1e100
_MOST_PROBLEMS = 1000
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_BASE_KEYS = ("format", "name", "description", "attributes", "output", "rules")
_ATTRIBUTE_KEYS = ("unit", "valid", "weight", "trend", "terms", "from")
_RULE_KEYS = ("if", "then", "weight", "locked", "note")
_LOCKED = {
    "true": True,
    "yes": True,
    "x": True,
    "1": True,
    "false": False,
    "no": False,
    "0": False,
    "": False,
}


def from_dict(document: Mapping[str, Any], like: RuleBase | None = None) -> RuleBase:
    """The base that a document describes, with the comments of `like`. Raises `InputError`."""
    base, problems = read_document(document)
    raise_errors([problem.located(None) for problem in problems])
    return replace(base, comments=like.comments) if like else base


def read_document(document: object) -> tuple[RuleBase, list[Problem]]:
    """As much of a base as can be made out, and the errors. The base is usable only if there are none."""
    reader = _Reader()
    return reader.base(document, ()), reader.problems


def to_dict(base: RuleBase) -> dict[str, Any]:
    """A base as plain data, with the keys of a rule file. Settings at their defaults are left out."""
    return {"format": FORMAT, **_base_document(base)}


def _base_document(base: RuleBase) -> dict[str, Any]:
    grades = dict(zip(base.output.grades, map(tidy, base.output.utilities), strict=True))
    return {
        **_unless_default(name=(base.name, ""), description=(base.description, "")),
        "attributes": {attribute.name: _attribute_document(attribute) for attribute in base.attributes},
        "output": {
            "name": base.output.name,
            **_unless_default(unit=(base.output.unit, "")),
            "grades": grades,
        },
        "rules": [
            {
                "if": base.conditions_of(rule),
                "then": {grade: tidy(belief) for grade, belief in base.beliefs_of(rule).items()},
                **_unless_default(
                    weight=(tidy(rule.weight), 1), locked=(rule.locked, False), note=(rule.note, "")
                ),
            }
            for rule in base.rules
        ],
    }


def _attribute_document(attribute: Attribute) -> dict[str, Any]:
    document = _unless_default(
        unit=(attribute.unit, ""),
        valid=([tidy(end) for end in attribute.valid], [-math.inf, math.inf]),
        weight=(tidy(attribute.weight), 1),
        trend=(attribute.trend, None),
    )
    if attribute.source:
        return {**document, "from": _base_document(attribute.source)}
    if attribute.is_category:
        return {**document, "terms": list(attribute.terms)}
    return {**document, "terms": dict(zip(attribute.terms, map(tidy, attribute.positions), strict=True))}


def _unless_default(**settings: tuple[object, object]) -> dict[str, Any]:
    return {key: value for key, (value, default) in settings.items() if value != default}


def tidy(number: float) -> float:
    """A whole number without its ".0"."""
    return int(number) if abs(number) < 1e15 and number == int(number) else float(number)


class _Reader:
    """Notes each error and carries on, so that one pass finds them all."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.base_count = self.rule_count = 0
        self.leaves: dict[str, Attribute] = {}

    def fail(self, kind: str, path: KeyPath, problem: str, remedy: str) -> None:
        self.problems.append(Problem(kind, problem, remedy, path))

    def is_past(self, count: int, limit: int, things: str, path: KeyPath) -> bool:
        if count > limit:
            self.fail("limit", path, f"there are more than {limit:,} {things}", "Keep within that limit.")
        return count > limit

    def entries(self, value: object, path: KeyPath, example: str, keys: Sequence[str] = ()) -> dict[str, Any]:
        """A mapping's entries by name. With `keys`, by the proper spelling of those that it may have."""
        if not isinstance(value, Mapping):
            found = (
                "this is missing" if value is None else f"{name_of(value)[:60]!r} is not what belongs here"
            )
            self.fail("layout", path, found, f"Write it like this: {example}")
            return {}
        if self.is_past(len(value), MOST_TERMS, "entries", path):
            return {}
        entries: dict[str, Any] = {}
        for key, entry in value.items():
            name = name_of(key)
            if keys and (known := find_name(name, keys)) is not None:
                name = keys[known]
            if keys and name not in keys:
                name = name[:LONGEST_NAME]
                self.fail("unknown", (*path, name), f"{name!r} is not known here", did_you_mean(name, keys))
            elif len(name) > LONGEST_NAME or _UNPRINTABLE.search(name) or "\n" in name:
                remedy = f"Keep a name to one line of at most {LONGEST_NAME} characters."
                self.fail("layout", path, f"{name[:40]!r} cannot be a name", remedy)
            elif not name or (name in entries if keys else find_name(name, list(entries)) is not None):
                self.fail(
                    "duplicate", (*path, name), f"the name {name!r} is blank or used twice", "Rename it."
                )
            else:
                entries[name] = entry
        return entries

    def number(
        self,
        value: object,
        path: KeyPath,
        low: float = -_LARGEST_NUMBER,
        high: float = _LARGEST_NUMBER,
        unit: str = "",
    ) -> float:
        number = parse_number(value, unit)
        if number is None:
            found = f"{name_of(value)[:60]!r} is not a number" if name_of(value) else "the number is missing"
            self.fail("number", path, found, "Write one with a decimal point, such as 0.5.")
        elif not low <= number <= high:
            self.fail(
                "number", path, f"{number:g} is out of range", f"Write a number from {low:g} to {high:g}."
            )
        else:
            return number
        return math.nan

    def text(self, settings: dict[str, Any], key: str, path: KeyPath) -> str:
        if isinstance(settings.get(key), dict | list):
            self.fail("layout", (*path, key), "this is not plain text", "Put quotes around it.")
        text = name_of(settings.get(key)).replace("\r\n", "\n")
        if self.is_past(len(text), LONGEST_TEXT, "characters", (*path, key)):
            return ""
        if found := _UNPRINTABLE.search(text):
            self.fail("layout", (*path, key), f"this holds the control character {found[0]!r}", "Remove it.")
        return text

    def base(self, document: object, path: KeyPath) -> RuleBase:
        self.base_count += 1
        settings = {}
        if not self.is_past(self.base_count, MOST_BASES, "chained bases", path):
            settings = self.entries(document, path, "`attributes:`, `output:` and `rules:`", _BASE_KEYS)
        if parse_number(version := name_of(settings.get("format", FORMAT))) != FORMAT:
            remedy = f"This version reads format {FORMAT}: correct the number, or upgrade."
            self.fail("format", (*path, "format"), f"format {version[:20]!r} is not known", remedy)
            settings = {}
        if not settings:
            if not self.problems:
                self.fail(
                    "layout", path, "there is no rule base here", "`brb rules new` makes one to start from."
                )
            return RuleBase("", (), Output("", (), ()), ())
        attributes = self.attributes(settings.get("attributes"), (*path, "attributes"))
        output = self.output(settings.get("output"), (*path, "output"))
        rules = self.rules(settings.get("rules"), (*path, "rules"), attributes, output)
        name, description = (self.text(settings, key, path) for key in ("name", "description"))
        return RuleBase(name, attributes, output, rules, description)

    def attributes(self, value: object, path: KeyPath) -> tuple[Attribute, ...]:
        example = "`distance: {terms: {near: 10, far: 100}}`"
        entries = self.entries(value or None, path, example)
        if self.is_past(len(entries), MOST_ATTRIBUTES, "attributes", path):
            return ()
        attributes = tuple(self.attribute(name, entry, (*path, name)) for name, entry in entries.items())
        self.is_past(len(self.leaves), MOST_ATTRIBUTES, "inputs", path)
        heaviest = max((each.weight for each in attributes if each.weight >= 0), default=1.0)
        for each in attributes:
            if each.weight == 0 or each.weight < LEAST_ATTRIBUTE_WEIGHT * heaviest * (1 - 1e-9):
                self.fail(
                    "number",
                    (*path, each.name, "weight"),
                    f"a weight of {each.weight:g} would make the score jump at every term",
                    f"Give at least {LEAST_ATTRIBUTE_WEIGHT:.0%} of the largest weight, or remove it.",
                )
        return attributes

    def attribute(self, name: str, value: object, path: KeyPath) -> Attribute:
        settings = self.entries(value, path, "`terms: {near: 10, far: 100}`", _ATTRIBUTE_KEYS)
        trend = self.text(settings, "trend", path).casefold() or None
        if trend and trend not in TREND_SIGNS:
            self.fail(
                "unknown", (*path, "trend"), f"{trend!r} is not a trend", did_you_mean(trend, TREND_SIGNS)
            )
            trend = None
        source, given, unit = None, settings.get("terms"), self.text(settings, "unit", path)
        if "from" in settings:
            if given is not None:
                self.fail(
                    "layout", (*path, "terms"), "the terms are the feeding base's grades", "Remove `terms`."
                )
            source = self.base(settings["from"], (*path, "from"))
            terms = {
                grade: float(at)
                for at, grade in enumerate(source.output.as_attribute().terms if source.output.grades else ())
            }
        elif isinstance(given, list | tuple):
            terms = self.categories(given, (*path, "terms"))
        else:
            terms = self.scale(
                given, (*path, "terms"), "`{near: 10, far: 100}`, or `[dry, wet]` for categories", unit
            )
            terms = dict(sorted(terms.items(), key=lambda term: term[1]))
        is_category = source is not None or isinstance(given, list | tuple)
        attribute = Attribute(
            name,
            tuple(terms),
            tuple(terms.values()),
            is_category,
            unit,
            self.valid(settings.get("valid"), (*path, "valid"), terms, is_category, unit),
            self.number(settings.get("weight", 1), (*path, "weight"), low=0),
            trend,
            source,
        )
        first = attribute if source else self.leaves.setdefault(name, attribute)
        if _scale_of(first) != _scale_of(attribute) and first is not attribute:
            problem = f"{name!r} has other terms or another valid range in another base of this chain"
            self.fail("conflict", path, problem, "Make them the same, or rename one.")
        return attribute

    def categories(self, given: Sequence[object], path: KeyPath) -> dict[str, float]:
        if self.is_past(len(given), MOST_TERMS, "categories", path):
            return {}
        if any(isinstance(name, dict | list) for name in given):
            self.fail(
                "layout", path, "a list of categories holds names alone", "For numbers: {near: 10, far: 100}"
            )
            return {}
        names = {name_of(name): at for at, name in enumerate(given)}
        if len(names) < len(given):
            self.fail("duplicate", path, "a category is listed twice", "Remove one.")
        return self.scale({name: at for at, name in enumerate(names)}, path, "`[dry, wet]`")

    def scale(self, value: object, path: KeyPath, example: str, unit: str = "") -> dict[str, float]:
        """Two or more names, each at a number of its own."""
        entries = self.entries(value, path, example)
        if isinstance(value, Mapping) and len(value) < 2:
            self.fail("layout", path, "at least two are needed", f"Write it like this: {example}")
        scale = {name: self.number(entry, (*path, name), unit=unit) for name, entry in entries.items()}
        first_at: dict[float, str] = {}
        for name, number in scale.items():
            if not math.isnan(number) and first_at.setdefault(number, name) != name:
                problem = f"{first_at[number]!r} and {name!r} are both at {number:g}"
                self.fail("duplicate", (*path, name), problem, "Give each a number of its own.")
        return scale

    def valid(
        self, value: object, path: KeyPath, terms: dict[str, float], is_category: bool, unit: str
    ) -> tuple[float, float]:
        if value is None:
            return -math.inf, math.inf
        if is_category or not isinstance(value, list | tuple) or len(value) != 2:
            self.fail(
                "layout", path, "only numbers have a valid range, with two ends", "Write [0, .inf], say."
            )
            return -math.inf, math.inf
        low, high = (
            no_end if end is None else self.number(end, path, -math.inf, math.inf, unit)
            for end, no_end in zip(value, (-math.inf, math.inf), strict=True)
        )
        if outside := [name for name, at in terms.items() if at < low or at > high]:
            self.fail(
                "number",
                path,
                f"the term {outside[0]!r} lies outside {low:g} to {high:g}",
                "Widen the range.",
            )
        return low, high

    def output(self, value: object, path: KeyPath) -> Output:
        example = "`grades: {good: 1, bad: 0}`"
        settings = self.entries(value, path, example, ("name", "unit", "grades"))
        unit = self.text(settings, "unit", path)
        grades = (
            self.scale(settings.get("grades"), (*path, "grades"), example, unit)
            if isinstance(value, Mapping)
            else {}
        )
        name = self.text(settings, "name", path) or "score"
        return Output(name, tuple(grades), tuple(grades.values()), unit)

    def rules(
        self, value: object, path: KeyPath, attributes: tuple[Attribute, ...], output: Output
    ) -> tuple[Rule, ...]:
        if not isinstance(value, list | tuple) or not value:
            self.fail(
                "layout", path, "there is no list of rules", "Start each with `- if:`, followed by `then:`."
            )
            return ()
        self.rule_count += len(value)
        if self.is_past(self.rule_count, MOST_RULES, "rules", path) or not attributes or not output.grades:
            return ()
        rules = []
        for at, entry in enumerate(value):
            if self.is_past(len(self.problems), _MOST_PROBLEMS, "errors", path):
                return ()
            rules.append(self.rule(entry, (*path, at), attributes, output))
        return tuple(rules)

    def rule(self, value: object, path: KeyPath, attributes: tuple[Attribute, ...], output: Output) -> Rule:
        settings = self.entries(value, path, "`{if: {distance: near}, then: {good: 1}}`", _RULE_KEYS)
        if not isinstance(value, Mapping):
            return Rule((ANY,) * len(attributes), (0.0,) * len(output.grades), weight=0)
        names = [attribute.name for attribute in attributes]
        named = self.entries(settings.get("if"), (*path, "if"), "`if: {distance: near}`", names)
        conditions = []
        for attribute in attributes:
            term = name_of(named.get(attribute.name))
            found = find_name(term, attribute.terms)
            if found is None and attribute.name in named and attribute.terms and term.casefold() != "any":
                problem = f"{term[:60]!r} is not a term of {attribute.name!r}"
                self.fail(
                    "unknown", (*path, "if", attribute.name), problem, did_you_mean(term, attribute.terms)
                )
            conditions.append(ANY if found is None else found)
        then = settings.get("then")
        given = self.entries(
            {then: 1} if isinstance(then, str) else then, (*path, "then"), "`then: {good: 1}`", output.grades
        )
        beliefs = tuple(
            self.number(given.get(grade, 0), (*path, "then", grade), 0, 1) for grade in output.grades
        )
        if sum(beliefs) > 1 + SUM_TOLERANCE:
            self.fail(
                "sum",
                (*path, "then"),
                f"the beliefs total {sum(beliefs):.10g}",
                "Lower them to total at most 1.",
            )
        locked = name_of(settings.get("locked")).casefold()
        if locked not in _LOCKED:
            self.fail(
                "unknown", (*path, "locked"), f"{locked[:60]!r} is neither yes nor no", "Write yes or no."
            )
        weight = self.number(settings.get("weight", 1), (*path, "weight"), low=0)
        return Rule(
            tuple(conditions), beliefs, weight, _LOCKED.get(locked, False), self.text(settings, "note", path)
        )


def _scale_of(attribute: Attribute) -> tuple[object, ...]:
    return attribute.terms, attribute.positions, attribute.is_category, attribute.valid
