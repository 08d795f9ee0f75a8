"""Reads YAML into a rule document, with the line of every value and the comments.

Scalars stay text, so that a term named `no`, `007` or `1.10` keeps its spelling.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from brb.comments import END, Comment, place_within
from brb.errors import InputError
from brb.problems import KeyPath, Problem, Reading, folded_path, nearest_place

MOST_NESTING = 64
MOST_VALUES = 1_000_000

_NULLS = ("", "~", "null", "Null", "NULL")
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_SYNTAX_REMEDY = "Indent with spaces, close each bracket, and put quotes around text that holds a colon."


def read_yaml(text: str) -> Reading:
    builder = _Builder()
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            builder.take(event)
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        reason = getattr(error, "problem", None) or getattr(error, "reason", "")
        if opened := getattr(error, "context_mark", None):
            reason += f", in what starts on line {opened.line + 1}"
        place = f"line {mark.line + 1}" if mark else None
        raise InputError(f"this is not valid YAML ({reason})", _SYNTAX_REMEDY, place=place) from None
    document = builder.root[0] if builder.root else None
    return Reading(document, builder.locate, builder.comments(text, document), builder.problems)


@dataclass
class _Open:
    """A mapping or list that is still being read."""

    node: Any
    path: KeyPath
    anchor: str | None = None
    key: str | None = None
    is_merging: bool = False
    merged: list[Any] = field(default_factory=list)


class _Builder:
    def __init__(self) -> None:
        self.root: list[Any] = []
        self.problems: list[Problem] = []
        self.stack = [_Open(self.root, ())]
        self.anchors: dict[str, Any] = {}
        self.starts: list[tuple[KeyPath, int]] = []
        self.places: dict[KeyPath, str] = {}
        self.text_ends: dict[int, float] = {}
        """For each line, the column at which its last scalar ends. A `#` before that is no comment."""

    def take(self, event: Any) -> None:
        if isinstance(event, yaml.ScalarEvent):
            start, end = event.start_mark, event.end_mark
            if event.value or event.style:
                first = start.line + (event.style in ("|", ">"))
                self.text_ends.update(dict.fromkeys(range(first, end.line), float("inf")))
                self.text_ends[end.line] = end.column
            if event.anchor:
                self.anchors[event.anchor] = event.value
            self.put(event.value, start.line, is_bare=not event.style)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self.stack) > MOST_NESTING:
                raise _error(f"the text is nested more than {MOST_NESTING} deep", event.start_mark.line)
            node: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
            self.stack.append(_Open(node, self.put(node, event.start_mark.line), event.anchor))
        elif isinstance(event, yaml.CollectionEndEvent):
            self.close(self.stack.pop(), event.start_mark.line)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _error(f"there is no &{event.anchor} before *{event.anchor}", event.start_mark.line)
            self.put(self.anchors[event.anchor], event.start_mark.line)

    def put(self, value: Any, line: int, is_bare: bool = False) -> KeyPath:
        parent, is_null = self.stack[-1], is_bare and value in _NULLS
        if len(self.starts) > MOST_VALUES:
            raise _error(f"there are more than {MOST_VALUES:,} values", line)
        if parent.node is self.root:
            if self.root and not is_null:
                raise _error("a second YAML document starts here", line, "Keep one base in each file.")
            self.root.append(None if is_null else value)
            return ()
        if isinstance(parent.node, list):
            path: KeyPath = (*parent.path, len(parent.node))
            self.starts.append((path, line))
            parent.node.append(None if is_null else value)
            return path
        if parent.key is None:
            if not isinstance(value, str):
                raise _error("a name belongs here, not a list or a mapping", line, _SYNTAX_REMEDY)
            if value in parent.node:
                remedy = "Remove or rename one; a new rule starts with `- `."
                problem = f"{value[:60]!r} is given twice"
                self.problems.append(Problem("duplicate", problem, remedy, place=f"line {line + 1}"))
            parent.key, parent.is_merging = value, is_bare and value == "<<"
            self.starts.append(((*parent.path, value), line))
            return ()
        key, parent.key = parent.key, None
        if parent.is_merging and not isinstance(value, str):
            parent.merged.append(value)
        else:
            parent.node[key] = None if is_null else value
        return (*parent.path, key)

    def close(self, opened: _Open, line: int) -> None:
        for merged in opened.merged:
            for other in merged if isinstance(merged, list) else [merged]:
                if not isinstance(other, dict) or len(other) > MOST_NESTING or len(merged) > MOST_NESTING:
                    raise _error("`<<` takes a few settings from another mapping, and this is none", line)
                opened.node.update({key: value for key, value in other.items() if key not in opened.node})
        if opened.anchor:
            self.anchors[opened.anchor] = opened.node

    def locate(self, path: KeyPath) -> str:
        if not self.places:
            self.places = {folded_path(each): f"line {line + 1}" for each, line in self.starts}
        return nearest_place(self.places, path)

    def comments(self, text: str, document: Any) -> tuple[Comment, ...]:
        """A comment belongs to the setting that starts on its line, or else to the next one."""
        owners = {line: path for path, line in reversed(self.starts)}
        first_line = min(owners, default=0)
        found: list[Comment] = []
        waiting: list[str] = []
        for number, line in enumerate(_LINE_BREAK.split(text.rstrip())):
            column = self.text_ends.get(number, 0)
            at = -1 if column > len(line) else line.find("#", int(column))
            remark = line[at:].rstrip() if at >= 0 else ""
            if number in owners and (waiting or remark):
                place = _place(document, owners[number])
                found += [Comment("format" if number == first_line else place, each) for each in waiting]
                found += [Comment(place, remark, is_beside=True)] if remark else []
                waiting = []
            elif remark or not (column or line.strip()):
                waiting.append(remark)
        return (*found, *(Comment(END, each) for each in waiting))


def _place(node: Any, path: KeyPath) -> str:
    place = ""
    for step in path:
        try:
            node = node[step]
        except (LookupError, TypeError):  # under `<<`, or under a key that was given twice
            break
        place = place_within(place, step, node)
    return place


def _error(problem: str, line: int, remedy: str = "Check that this is a rule base.") -> InputError:
    return InputError(problem, remedy, place=f"line {line + 1}")
