"""Writes a rule document as YAML, with each comment back in its place."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import yaml

from brb.comments import END, Comment, place_within

_NO_WRAPPING = 1_000_000


def write_yaml(document: Mapping[str, Any], comments: Iterable[Comment] = ()) -> str:
    """Comments whose subject is gone move to the end, under its name."""
    by_place: dict[str, list[Comment]] = defaultdict(list)
    for comment in comments:
        by_place[comment.place].append(comment)
    opened = {place[: step.start()] for place in by_place for step in re.finditer(" > ", place)}
    lines = []
    for places, line in _lines(document, "", opened):
        own = [comment for place in places for comment in by_place.pop(place, ())]
        beside = next((comment for comment in own if comment.is_beside and comment.text), None)
        indent = line[: len(line) - len(line.lstrip())]
        lines += [f"{indent}{comment.text}".rstrip() for comment in own if comment is not beside]
        lines.append(f"{line}  {beside.text}" if beside else line)
    lines += [comment.text for comment in by_place.pop(END, ())]
    lines += [f"{each.text} (was at {place})" for place, own in by_place.items() for each in own if each.text]
    return "\n".join(lines) + "\n"


def _lines(node: Any, parent: str, opened: set[str]) -> Iterator[tuple[list[str], str]]:
    """Each line, and the places that start on it. What holds only scalars and no comment takes one line."""
    for step, value in _entries(node):
        place = place_within(parent, step, value)
        lead = "-" if isinstance(step, int) else f"{_scalar(step)}:"
        entries = _entries(value)
        if not entries or not (place in opened or any(isinstance(each, dict | list) for _, each in entries)):
            yield [place], f"{lead} {_one_line(value)}"
            continue
        inner = _lines(value, place, opened)
        if isinstance(step, int):
            places, first = next(inner)
            yield [place, *places], f"- {first}"
        else:
            yield [place], lead
        yield from ((places, f"  {line}") for places, line in inner)


def _entries(node: Any) -> list[tuple[Any, Any]]:
    if isinstance(node, Mapping):
        return list(node.items())
    return list(enumerate(node)) if isinstance(node, list) else []


def _one_line(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_scalar(key)}: {_scalar(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(_scalar, value))}]" if isinstance(value, list) else _scalar(value)


@lru_cache(maxsize=4096, typed=True)
def _scalar(value: str | float) -> str:
    """As PyYAML would write it between brackets, where the rules for quoting are strictest."""
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    listed: str = yaml.safe_dump(
        [value], default_style=style, default_flow_style=True, allow_unicode=True, width=_NO_WRAPPING
    )
    return listed.strip()[1:-1]
