"""What can be wrong with a rule base, and where."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import NamedTuple

from brb.comments import Comment
from brb.errors import InputError
from brb.spelling import folded

KeyPath = tuple[str | int, ...]
"""The keys and list positions that lead to a value in a rule document."""

Locate = Callable[[KeyPath], str]
"""Gives the line or cell of a file that holds the value at a path."""

_MOST_IN_ONE_MESSAGE = 10


@dataclass(frozen=True)
class Problem:
    """An `error` stops a base from loading. A `warning` is likely a mistake. A `note` may well be meant."""

    kind: str
    problem: str
    remedy: str
    path: KeyPath = ()
    severity: str = "error"
    place: str = ""

    def located(self, locate: Locate | None) -> "Problem":
        parts = (locate(self.path) if locate else "", describe_path(self.path))
        return replace(self, place=self.place or ", ".join(part for part in parts if part))

    def __str__(self) -> str:
        return str(InputError(self.problem, self.remedy, place=self.place))


class Reading(NamedTuple):
    """What a file holds, before it is validated."""

    document: object
    locate: Locate
    comments: tuple[Comment, ...]
    problems: list[Problem]
    """Errors that the document itself cannot show, such as a key given twice."""


def describe_path(path: KeyPath) -> str:
    """`("rules", 2, "then")` reads "rule 3 > then"."""
    steps = [f"rule {step + 1}" if isinstance(step, int) else step for step in path]
    is_implied = [isinstance(following, int) for following in (*path[1:], "")]
    return " > ".join(step for step, skip in zip(steps, is_implied, strict=False) if not skip)


def nearest_place(places: Mapping[KeyPath, str], path: KeyPath) -> str:
    """The place of a value, or of the nearest thing that holds it. The keys of `places` are folded."""
    path = folded_path(path)
    while path and path not in places:
        path = path[:-1]
    return places.get(path, "")


def folded_path(path: KeyPath) -> KeyPath:
    return tuple(step if isinstance(step, int) else folded(step) for step in path)


def raise_errors(problems: Sequence[Problem], file: str | PathLike[str] | None = None) -> None:
    """Raise one error that lists the problems which stop a base from loading, if there are any."""
    if errors := [problem for problem in problems if problem.severity == "error"]:
        first, *others = errors
        lines = [first.remedy, *map(str, others[: _MOST_IN_ONE_MESSAGE - 1])]
        if len(errors) > _MOST_IN_ONE_MESSAGE:
            lines.append(f"`brb rules check` lists all {len(errors):,} problems.")
        raise InputError(first.problem, "\n".join(lines), file=file, place=first.place)
