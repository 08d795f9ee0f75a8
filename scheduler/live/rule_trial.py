"""All that the rule editor shows of a draft: its problems, its changes, its surface and one trial input."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import brb
from brb.errors import InputError
from brb.problems import KeyPath
from scheduler.cameras.quality import PictureQuality
from scheduler.live.rule_history import changes_between
from scheduler.site.model import Site

_MOST_PROBLEMS = 200


@dataclass(frozen=True)
class Remark:
    severity: str
    path: KeyPath
    text: str


@dataclass(frozen=True)
class TrialInput:
    name: str
    unit: str
    terms: tuple[str, ...]
    positions: tuple[float, ...]
    is_category: bool
    value: str | None


@dataclass(frozen=True)
class Picture:
    inputs: list[TrialInput]
    explanation: dict[str, Any]
    """As `brb.explain` gives it."""
    x: str
    y: str | None
    surface: list[list[float]]
    """Rows along `y`, columns along `x`. The terms are evenly spaced on both."""
    utility_range: tuple[float, float]


@dataclass(frozen=True)
class Trial:
    problems: list[Remark]
    changes: list[str]
    picture: Picture | None = None
    """None if the draft or the input has an error."""
    input_problem: str = ""


def try_draft(
    site: Site,
    start: brb.RuleBase,
    document: Mapping[str, Any],
    inputs: Mapping[str, str | None],
    x: str | None,
    y: str | None,
) -> Trial:
    remarks = [Remark(each.severity, each.path, str(each)) for each in brb.check(document)[:_MOST_PROBLEMS]]
    if any(remark.severity == "error" for remark in remarks):
        return Trial(remarks, [])
    base = brb.from_dict(document)
    changes = changes_between(start, base)
    try:
        if base.input_names != start.input_names:
            PictureQuality(site, base)
    except InputError as error:
        return Trial([Remark("error", (), str(InputError(error.problem, error.remedy))), *remarks], changes)
    try:
        return Trial(remarks, changes, _picture(base, inputs, x, y))
    except InputError as error:
        return Trial(remarks, changes, None, str(error))


def _picture(base: brb.RuleBase, inputs: Mapping[str, str | None], x: str | None, y: str | None) -> Picture:
    values = {each.name: inputs.get(each.name, _middling(each)) for each in base.inputs}
    x, y, *_ = *dict.fromkeys(name for name in (x, y, *base.input_names) if name in values), None
    explanation = asdict(brb.explain(base, values))
    surface = brb.surface(base, x, y, {name: value for name, value in values.items() if name not in (x, y)})
    described = [
        TrialInput(each.name, each.unit, each.terms, each.positions, each.is_category, values[each.name])
        for each in base.inputs
    ]
    return Picture(
        described, explanation, surface.x.name, y, surface.score.round(4).tolist(), base.utility_range
    )


def _middling(attribute: brb.Attribute) -> str:
    """Between two terms, so that the first trial shows several rules firing."""
    middle = (len(attribute.terms) - 1) // 2
    if attribute.is_category:
        return attribute.terms[middle]
    return f"{(2 * attribute.positions[middle] + attribute.positions[middle + 1]) / 3:.3g}"
