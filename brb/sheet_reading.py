"""Reads a rule base from tables, each under a title such as `[rules]`, in a CSV file or a workbook."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from openpyxl.utils import get_column_letter

from brb.comments import Comment
from brb.document import MOST_BASES
from brb.errors import InputError, did_you_mean
from brb.files import check_readable
from brb.grids import is_workbook, read_grid, sheet_names
from brb.problems import KeyPath, Problem, Reading, folded_path, nearest_place
from brb.spelling import column_key, find_name, folded, parse_number
from brb.tables import Table

HEADINGS = {
    "rules": ("rule", "weight", "locked", "note"),
    "attributes": ("attribute", "kind", "unit", "valid from", "valid to", "weight", "trend"),
    "terms": ("attribute", "term", "value"),
    "grades": ("grade", "utility"),
    "about": ("setting", "value"),
    "comments": ("place", "side", "comment"),
}
_MOST_SHEETS = 200
_KINDS = ("number", "category", "rules")
_SETTINGS = {
    "format": ("format",),
    "name": ("name",),
    "description": ("description",),
    "output": ("output", "name"),
    "unit": ("output", "unit"),
}
_TITLE = re.compile(rf"\[\s*(?:{'|'.join(HEADINGS)})\b.*\]", re.IGNORECASE)


def section_title(kind: str, fed: tuple[str, ...]) -> str:
    """`fed` names the attributes that lead from the main base to a feeding one."""
    return f"[{kind} for {' > '.join(fed)}]" if fed else f"[{kind}]"


class _Cell(NamedTuple):
    text: str
    number: float | None
    """As the file's own decimal mark reads it."""
    place: str

    @property
    def value(self) -> float | str | None:
        """A percentage stays one, as its meaning depends on the unit."""
        if self.number is None:
            return self.text or None
        return f"{self.number * 100:.15g}%" if self.text.endswith("%") else self.number


@dataclass
class _Section:
    title: _Cell
    rows: list[list[_Cell]] = field(default_factory=list)


def read_sheets(path: Path, limit_mb: int) -> Reading:
    check_readable(path, limit_mb)
    reader = _Reader()
    keys = {column_key(name) for names in HEADINGS.values() for name in names}
    for sheet in sheet_names(path)[:_MOST_SHEETS] if is_workbook(path) else [""]:
        separator, grid = read_grid(path, keys, sheet)
        letters = [get_column_letter(column + 1) for column in grid.columns]
        headings = {letter.lower(): letter for letter in letters}
        reader.split(sheet, Table(path, grid.set_axis(list(headings), axis=1), headings, separator))
    if section_title("rules", ()) not in reader.sections:
        remedy = "Start from a file that `brb rules convert` or `brb rules new` wrote, and keep its titles."
        raise InputError("there is no table under the title [rules]", remedy, file=path)
    document = reader.base((), ())
    comments = tuple(
        Comment(row["place"].text, _as_comment(line), folded(row["side"].text) == "beside")
        for row in reader.records("comments", ())
        for line in row["comment"].text.splitlines() or [""]
    )
    for section in reader.sections.values():
        remedy = "Correct the title, or give that attribute the kind `rules`."
        reader.fail("unknown", section.title, f"{section.title.text[:80]} belongs to nothing", remedy)
    return Reading(document, lambda keys: nearest_place(reader.places, keys), comments, reader.problems)


def _as_comment(line: str) -> str:
    text = "".join(character if character.isprintable() else " " for character in line).strip()
    return text if text[:1] in "#" else f"# {text}"


class _Reader:
    def __init__(self) -> None:
        self.sections: dict[str, _Section] = {}
        self.places: dict[KeyPath, str] = {}
        self.problems: list[Problem] = []

    def fail(self, kind: str, cell: _Cell, problem: str, remedy: str) -> None:
        self.problems.append(Problem(kind, problem, remedy, place=cell.place))

    def split(self, sheet: str, grid: Table) -> None:
        """Sort a sheet's rows under their titles. What stands above the first title is the user's own."""
        texts = [grid.text(column).tolist() for column in grid.headings]
        if grid.separator == ",":
            numbers = [[parse_number(text) for text in column] for column in texts]
        else:
            numbers = [
                [
                    None if math.isnan(number) else number
                    for number in grid.numbers(column, lenient=True).tolist()
                ]
                for column in grid.headings
            ]
        prefix, section = f"sheet {sheet!r}, " if sheet else "", None
        for position, number in enumerate(grid.cells.index):
            row = [
                _Cell(text[position], values[position], f"{prefix}cell {letter}{number}")
                for letter, text, values in zip(grid.headings.values(), texts, numbers, strict=True)
            ]
            filled = [cell for cell in row if cell.text]
            if len(filled) == 1 and (title := _TITLE.fullmatch(filled[0].text)):
                section = _Section(filled[0])
                if self.sections.setdefault(folded(title[0]), section) is not section:
                    self.fail("duplicate", filled[0], f"{title[0][:80]} comes twice", "Join the two tables.")
            elif section and len(filled) > (0 if section.rows else 1):  # a remark may stand above a header
                section.rows.append(row)

    def records(self, kind: str, fed: tuple[str, ...]) -> list[dict[str, _Cell]]:
        """A table's rows by heading. A column that is left out is blank."""
        section = self.sections.pop(folded(section_title(kind, fed)), None)
        if section is None or not section.rows:
            return []
        header, *rows = section.rows
        columns: dict[str, int] = {}
        for column, cell in enumerate(header):
            side, _, name = cell.text.partition(" ")
            if kind == "rules" and side.casefold() in ("if", "then") and name:
                heading = f"{side.casefold()} {name.strip()}"
            else:
                heading = folded(cell.text)
                if heading not in HEADINGS[kind]:
                    if used := next((row[column] for row in section.rows if row[column].text), None):
                        others = ("if …", "then …") if kind == "rules" else ()
                        remedy = did_you_mean(cell.text, (*HEADINGS[kind], *others))
                        self.fail("unknown", used, f"the heading {cell.text[:60]!r} is not known", remedy)
                    continue
            if columns.setdefault(heading, column) != column:
                self.fail("duplicate", cell, f"two columns are named {heading[:60]!r}", "Remove one.")
        return [
            dict.fromkeys(HEADINGS[kind], _Cell("", None, row[0].place))
            | {heading: row[column] for heading, column in columns.items()}
            for row in rows
        ]

    def put(self, node: dict[str, Any], path: KeyPath, cell: _Cell, value: object) -> None:
        """Store a value under the last key of `path`, and remember its cell."""
        if (key := str(path[-1])) in node:
            self.fail("duplicate", cell, f"{key[:60]!r} is given twice", "Remove or rename one.")
        node[key] = value
        self.places[folded_path(path)] = cell.place

    def base(self, fed: tuple[str, ...], path: KeyPath) -> dict[str, Any]:
        document: dict[str, Any] = {"attributes": {}, "output": {"grades": {}}, "rules": []}
        for row in self.records("about", fed):
            if keys := _SETTINGS.get(folded(row["setting"].text)):
                node = document["output"] if len(keys) > 1 else document
                self.put(node, (*path, *keys), row["value"], row["value"].text)
            else:
                name = row["setting"].text[:60]
                self.fail(
                    "unknown", row["setting"], f"{name!r} is not a setting", did_you_mean(name, _SETTINGS)
                )
        for row in self.records("grades", fed):
            keys = ("output", "grades", row["grade"].text)
            self.put(document["output"]["grades"], (*path, *keys), row["utility"], row["utility"].value)
        for row in self.records("attributes", fed):
            name = row["attribute"].text
            own = (*path, "attributes", name)
            self.put(document["attributes"], own, row["attribute"], self.attribute(row, (*fed, name), own))
        self.terms(fed, (*path, "attributes"), document["attributes"])
        for row in self.records("rules", fed):
            if any(cell.text for heading, cell in row.items() if heading != "rule"):
                document["rules"].append(self.rule(row, (*path, "rules", len(document["rules"]))))
        return document

    def attribute(self, row: dict[str, _Cell], fed: tuple[str, ...], path: KeyPath) -> dict[str, Any]:
        attribute: dict[str, Any] = {}
        for key in ("unit", "trend", "weight"):
            if row[key].text:
                self.put(
                    attribute, (*path, key), row[key], row[key].value if key == "weight" else row[key].text
                )
        if row["valid from"].text or row["valid to"].text:
            ends = [row["valid from"].value, row["valid to"].value]
            self.put(attribute, (*path, "valid"), row["valid from"], ends)
        kind = folded(row["kind"].text) or "number"
        if kind not in _KINDS:
            self.fail("unknown", row["kind"], f"{kind[:60]!r} is not a kind", did_you_mean(kind, _KINDS))
        if kind == "rules":
            return attribute | {"from": self.base(fed, (*path, "from")) if len(fed) < MOST_BASES else None}
        return attribute | {"terms": [] if kind == "category" else {}}

    def terms(self, fed: tuple[str, ...], path: KeyPath, attributes: dict[str, Any]) -> None:
        names = [name for name, attribute in attributes.items() if "terms" in attribute]
        for row in self.records("terms", fed):
            if (found := find_name(name := row["attribute"].text, names)) is None:
                problem = f"{name[:60]!r} is not an attribute that has terms"
                self.fail("unknown", row["attribute"], problem, did_you_mean(name, names))
            elif isinstance(terms := attributes[names[found]]["terms"], dict):
                keys = (names[found], "terms", row["term"].text)
                self.put(terms, (*path, *keys), row["value"], row["value"].value)
            elif row["value"].text:
                self.fail(
                    "layout", row["value"], "a category has no value", "Clear it, or make the kind `number`."
                )
            else:
                terms.append(row["term"].text)

    def rule(self, row: dict[str, _Cell], path: KeyPath) -> dict[str, Any]:
        rule: dict[str, Any] = {"if": {}, "then": {}}
        self.places[folded_path(path)] = row["rule"].place
        for heading, cell in row.items():
            side, _, name = heading.partition(" ")
            if name:
                self.places.setdefault(folded_path((*path, side)), cell.place)
            if cell.text and heading != "rule":
                value = cell.value if side in ("then", "weight") else cell.text
                self.put(
                    rule[side] if name else rule, (*path, side, name) if name else (*path, side), cell, value
                )
        return rule
