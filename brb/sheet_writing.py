"""Lays a rule base out as tables for people: stacked in one CSV file, or one to a sheet in a workbook."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.formatting.rule import ColorScaleRule
from openpyxl.styles import DEFAULT_FONT, Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from brb.document import FORMAT, tidy
from brb.model import TREND_SIGNS, Attribute, RuleBase
from brb.sheet_reading import HEADINGS, section_title
from brb.spelling import find_name
from brb.tables import guarded

_FIRST_ROW = 3
_SPARE_ROWS = 200
_LONGEST_LIST = 255  # Excel's limit for a drop-down list that is written out
_NUMBER_HEADINGS = ("rule", "then", "weight", "valid", "value", "utility")
_FILLS = {"if": "DDEBF7", "then": "E2EFDA"}


@dataclass(frozen=True)
class _Section:
    title: str
    headings: list[str]
    rows: list[list[Any]]
    choices: dict[str, list[str]] = field(default_factory=dict)


def write_sheets(base: RuleBase, path: Path) -> None:
    sections = [each for keys, part in base.chain() for each in _sections(part, keys[1::3])]
    if base.comments:
        rows = [[each.place, "beside" if each.is_beside else "above", each.text] for each in base.comments]
        sections.append(_Section(section_title("comments", ()), list(HEADINGS["comments"]), rows))
    (_write_csv if path.suffix.casefold() == ".csv" else _write_workbook)(sections, path)


def _sections(base: RuleBase, fed: tuple[str, ...]) -> Iterator[_Section]:
    def section(kind: str, rows: list[list[Any]], **choices: list[str]) -> _Section:
        return _Section(section_title(kind, fed), list(HEADINGS[kind]), rows, choices)

    attributes, output = base.attributes, base.output
    # The last option is what `ANY` picks. Where a term is named "any", a blank leaves the attribute out.
    options = {
        f"if {each.name}": [*each.terms, "any" if find_name("any", each.terms) is None else ""]
        for each in attributes
    }
    yield _Section(
        section_title("rules", fed),
        ["rule", *options, *(f"then {grade}" for grade in output.grades), "weight", "locked", "note"],
        [
            [
                number,
                *(terms[term] for terms, term in zip(options.values(), rule.conditions, strict=True)),
                *(belief or "" for belief in rule.beliefs),
                *(rule.weight, "yes" if rule.locked else "", rule.note),
            ]
            for number, rule in enumerate(base.rules, start=1)
        ],
        {**options, "locked": ["yes", "no"]},
    )
    yield section("attributes", [_attribute_row(each) for each in attributes], trend=list(TREND_SIGNS))
    terms = [
        [each.name, term, "" if each.is_category else at]
        for each in attributes
        for term, at in zip(each.terms, each.positions, strict=True)
        if not each.source
    ]
    yield section("terms", terms)
    yield section("grades", [list(pair) for pair in zip(output.grades, output.utilities, strict=True)])
    about = {"name": base.name, "description": base.description, "output": output.name, "unit": output.unit}
    yield section("about", [list(pair) for pair in {"format": FORMAT, **about}.items()])


def _attribute_row(attribute: Attribute) -> list[Any]:
    kind = "rules" if attribute.source else "category" if attribute.is_category else "number"
    ends = [end if math.isfinite(end) else "" for end in attribute.valid]
    return [attribute.name, kind, attribute.unit, *ends, attribute.weight, attribute.trend or ""]


def _write_csv(sections: list[_Section], path: Path) -> None:
    rows = [row for each in sections for row in ([], [each.title], each.headings, *each.rows)][1:]
    width = max(map(len, rows))
    # The byte order mark tells Excel that this is UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as handle:
        csv.writer(handle, lineterminator="\n").writerows(
            [
                *(guarded(cell) if isinstance(cell, str) else tidy(cell) for cell in row),
                *[""] * (width - len(row)),
            ]
            for row in rows
        )


def _write_workbook(sections: list[_Section], path: Path) -> None:
    workbook = Workbook()
    workbook.remove(workbook.active)
    for section in sections:
        sheet = workbook.create_sheet(" ".join(re.findall(r"\w+", section.title)).capitalize()[:28])
        for number, row in enumerate([[section.title], section.headings, *section.rows], start=1):
            for column, value in enumerate(row, start=1):
                if value != "":
                    _put(sheet.cell(number, column), value)
        sheet["A1"].font = Font(DEFAULT_FONT.name, 13, bold=True)
        sheet.freeze_panes = f"A{_FIRST_ROW}"
        for column in range(len(section.headings)):
            _format_column(sheet, section, column)
    workbook.save(packed := BytesIO())  # on a full disk, openpyxl would leave its own file open
    path.write_bytes(packed.getvalue())


def _put(cell: Any, value: str | float) -> None:
    if isinstance(value, str):
        cell.value = guarded(value) if value.startswith("'") else value  # reading takes one ' off
        cell.data_type = "s"  # never a formula
        cell.quotePrefix = guarded(value) != value
    else:
        cell.value = repr(tidy(value))  # openpyxl itself would drop the 17th digit
        cell.data_type = "n"


def _format_column(sheet: Any, section: _Section, column: int) -> None:
    heading, letter = section.headings[column], get_column_letter(column + 1)
    side = heading.partition(" ")[0]
    head = sheet[f"{letter}{_FIRST_ROW - 1}"]
    head.font = Font(DEFAULT_FONT.name, DEFAULT_FONT.size, bold=True)
    head.fill = PatternFill("solid", fgColor=_FILLS.get(side, "EDEDED"))
    head.alignment = Alignment(horizontal="right" if side in _NUMBER_HEADINGS else "left")
    texts = [heading, *(row[column] for row in section.rows if isinstance(row[column], str))]
    sheet.column_dimensions[letter].width = min(max(*map(len, texts), 7) + 3, 100)
    cells = f"{letter}{_FIRST_ROW}:{letter}{len(section.rows) + _SPARE_ROWS}"
    choices = section.choices.get(heading, [])
    listed = ",".join(filter(None, choices))
    if side == "then":
        sheet.conditional_formatting.add(
            cells, ColorScaleRule("num", 0, "FFFFFF", end_type="num", end_value=1, end_color="8FCB8F")
        )
        allowed = DataValidation("decimal", "0", "1", showErrorMessage=True, error="A belief is from 0 to 1.")
    elif 0 < len(listed) <= _LONGEST_LIST and not any(re.search('[,"]|^[=+@-]', each) for each in choices):
        allowed = DataValidation("list", f'"{listed}"')
    else:
        return
    allowed.allow_blank = True
    allowed.add(cells)
    sheet.add_data_validation(allowed)
