"""Reads CSV files and workbooks as people save them, and writes CSV that is safe in a spreadsheet."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from brb.arrays import Bools, Floats, Objects
from brb.errors import InputError, did_you_mean
from brb.grids import HEAD_ROWS, count_named, is_workbook, read_grid
from brb.grids import TABLE_LIMIT_MB as TABLE_LIMIT_MB
from brb.grids import WORKBOOK_SUFFIXES as WORKBOOK_SUFFIXES
from brb.grids import sheet_names as sheet_names
from brb.spelling import BLANKS
from brb.spelling import column_key as column_key

_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "on", "x"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "off"), False),
}
_FORMULA = r"[=+\-@\t\r]"
_NEEDS_GUARD = re.compile(rf"(?![+-]?[0-9.,]+(?:[eE][+-]?[0-9]+)?%?\Z)'*{_FORMULA}")
_GROUPED = {mark: rf"[+-]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+" for mark in ".,"}
_ASCII_FORMS = str.maketrans("０１２３４５６７８９．，％＋－−", "0123456789.,%+--")  # NFKC would make 10² 102
_OTHER_MARK = {".": ",", ",": "."}


@dataclass(frozen=True)
class Table:
    """A user's table as text. `cells` is indexed by the row numbers that a spreadsheet shows."""

    path: Path
    cells: pd.DataFrame
    headings: dict[str, str]
    """Each column's key, and its heading as the user wrote it."""
    separator: str = ","

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self.headings

    def require(self, *columns: str) -> None:
        """Refuse a table that lacks one of these columns."""
        for column in columns:
            if column not in self:
                found = ", ".join(map(repr, islice(self.headings.values(), 20)))
                raise InputError(
                    f"there is no column {column!r}; the columns are {found}",
                    f"Add it, or rename the column that holds it to {column!r}.",
                    file=self.path,
                )

    def error(self, position: int, column: str, problem: str, remedy: str) -> InputError:
        """An error that points at one cell. `position` counts the table's rows from 0."""
        heading = self.headings.get(column_key(column), column)
        place = f"row {self.cells.index[position]}, column {heading!r}"
        return InputError(problem, remedy, file=self.path, place=place)

    def refuse(self, is_bad: Bools, column: str, problem: str, remedy: str) -> None:
        """Raise for the first bad row, if any. `{value}` in `problem` stands for its cell."""
        if (positions := np.flatnonzero(is_bad)).size:
            problem = problem.replace("{value}", repr(self.text(column)[positions[0]][:80]))
            if positions.size > 1:
                problem += f" ({positions.size:,} rows have this problem)"
            raise self.error(positions[0], column, problem, remedy)

    def text(self, column: str) -> Objects:
        """A column's text, trimmed. A missing column is all blank."""
        if column not in self:
            return np.full(len(self), "", dtype=object)
        trimmed = (cell.strip() for cell in self.cells[column_key(column)].tolist())
        return np.array([_unguarded(cell) if cell[:1] == "'" else cell for cell in trimmed], dtype=object)

    def choices(self, column: str, allowed: Collection[str]) -> Objects:
        """A column of lower-case words out of `allowed`, or blanks."""
        words = np.array([word.casefold() for word in self.text(column)], dtype=object)
        for position, word in enumerate(words):
            if word and word not in allowed:
                raise self.error(position, column, f"{word!r} is not known", did_you_mean(word, allowed))
        return words

    def flags(self, column: str, blank: bool) -> Bools:
        """A column of yes and no, in any of their usual spellings."""
        words = [word.casefold() for word in self.text(column)]
        unknown = np.array([word not in _FLAGS and word not in BLANKS for word in words], dtype=bool)
        self.refuse(unknown, column, "{value} is neither yes nor no", "Write yes or no.")
        return np.array([_FLAGS.get(word, blank) for word in words], dtype=bool)

    def numbers(self, column: str, *, lenient: bool = False) -> Floats:
        """A column of finite numbers, NaN where blank. If `lenient`, also NaN where it is no number."""
        if column not in self:
            return np.full(len(self), np.nan)
        try:
            values = self._plain_numbers(column)
        except ValueError:
            values = self._written_numbers(column, lenient)
        if not lenient:
            self.refuse(np.isinf(values), column, "{value} is not finite", "Write an ordinary number.")
        return np.where(np.isinf(values), np.nan, values)

    def _plain_numbers(self, column: str) -> Floats:
        if self.separator != "," and self._decimal_mark == ",":
            raise ValueError("a point may group thousands here")
        cells: Objects = self.cells[column_key(column)].to_numpy(dtype=object)
        return np.asarray(np.where(cells == "", "nan", cells), dtype=np.float64)

    def _written_numbers(self, column: str, lenient: bool) -> Floats:
        """Numbers with decimal commas, grouped thousands or percent signs."""
        codes, distinct = pd.factorize(self.text(column))
        written = _tidy_numbers(pd.Series(distinct, dtype=object))
        is_percent = written.str.endswith("%").to_numpy(dtype=bool)
        digits = written.str.removesuffix("%")
        mark = _decimal_mark_shown(digits) or self._decimal_mark or {";": ","}.get(self.separator)
        if mark is None:
            self.refuse(
                digits.str.fullmatch(_GROUPED[","]).to_numpy(dtype=bool)[codes],
                column,
                "the comma in {value} could mark thousands or decimals",
                "Write numbers with a decimal point and no thousands separator.",
            )
            mark = "."
        elif not (_decimal_mark_shown(digits) or self._decimal_mark or digits.str.contains(",").any()):
            mark = "."
        group = _OTHER_MARK[mark]
        is_grouped = digits.str.fullmatch(rf"{_GROUPED[group]}(?:\{mark}\d*)?")
        if is_workbook(self.path):  # its number cells have a point, whatever is typed in the others
            is_grouped &= ~digits.str.fullmatch(r"[+-]?\d+\.\d+")
        digits = digits.mask(is_grouped, digits.str.replace(group, "")).str.replace(",", ".")
        is_number = digits.str.fullmatch(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?")
        if not lenient:
            is_bad = (~is_number & ~written.isin(BLANKS)).to_numpy(dtype=bool)
            self.refuse(is_bad[codes], column, "{value} is not a number", "Write the number alone.")
        values: Floats = digits.where(is_number, "nan").to_numpy(dtype=object).astype(np.float64)
        values[is_percent] /= 100
        return values[np.asarray(codes, dtype=np.int64)]

    @cached_property
    def _decimal_mark(self) -> str | None:
        sample = self.cells.head(2000).to_numpy(dtype=object).ravel()
        return _decimal_mark_shown(_tidy_numbers(pd.Series(sample, dtype=object).str[:40]))


def _tidy_numbers(written: pd.Series) -> pd.Series:
    spaces = r"^\s+|\s+$|\s+(?=%)|(?<=\d)[\s'’](?=\d{3})"
    return written.str.casefold().str.translate(_ASCII_FORMS).str.replace(spaces, "", regex=True)


def _decimal_mark_shown(numbers: pd.Series) -> str | None:
    """The decimal mark of most numbers that can be read in one way only. 1,234 is not one of those."""
    votes: Counter[str] = Counter()
    for mark, group in _OTHER_MARK.items():
        is_decimal = numbers.str.fullmatch(rf"(?:[+-]?\d*|{_GROUPED[group]})\{mark}\d+(?:e[+-]?\d+)?%?")
        votes[mark] += int((is_decimal & ~numbers.str.fullmatch(_GROUPED[mark])).sum())
        votes[mark] += int(numbers.str.fullmatch(rf"{_GROUPED[group]}\{group}\d{{3}}").sum())
    mark, count = votes.most_common(1)[0]
    return mark if count else None


def _unguarded(cell: str) -> str:
    return cell[1:] if re.match(f"'+{_FORMULA}", cell) else cell


def read_table(
    path: Path, expected: Collection[str] = (), *, sheet: str | int = 0, allow_repeats: bool = False
) -> Table:
    """Read a CSV file or a workbook's sheet. `expected` names help to find the header, and may not repeat."""
    keys = {column_key(column) for column in expected}
    separator, grid = read_grid(path, keys, sheet)
    grid = grid[_rows_with_content(grid)]
    if grid.empty:
        raise InputError("the file is empty", "Fill it in, or save it again.", file=path)
    header = _header_position(grid.head(HEAD_ROWS).to_numpy().tolist(), keys)
    body = grid.iloc[header + 1 :]
    headings = [heading.strip() for heading in grid.iloc[header]]
    last_named = max(position for position, heading in enumerate(headings) if heading)
    if (overflows := _rows_with_content(body.iloc[:, last_named + 1 :])).any():
        raise InputError(
            "the row has more cells than the header has names",
            f"Name every column, and put quotes around text that contains {separator!r}.",
            file=path,
            place=f"row {body.index[overflows.argmax()]}",
        )
    by_key: dict[str, str] = {}
    for position, heading in enumerate(headings[: last_named + 1], start=1):
        key = column_key(heading) or f"column_{position}"
        if key in by_key and key in keys and not allow_repeats:
            raise InputError(f"two columns are named {heading!r}", "Remove or rename one.", file=path)
        while key in by_key:
            key = f"{key}_{position}"
        by_key[key] = _unguarded(heading)
    return Table(path, body.iloc[:, : last_named + 1].set_axis(list(by_key), axis=1), by_key, separator)


def _rows_with_content(grid: pd.DataFrame) -> Bools:
    has_content = np.zeros(len(grid), dtype=bool)
    for _, column in grid.items():
        undecided = np.flatnonzero(~has_content)
        has_content[undecided] = np.fromiter(map(str.strip, column.to_numpy()[undecided]), object) != ""
    return has_content


def _header_position(rows: list[list[str]], keys: set[str]) -> int:
    """The header is the first row that is about as full as any, and names most of what is expected."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    return max(
        range(len(rows)),
        key=lambda row: (count_named(rows[row], keys), filled[row] > 0.6 * max(filled), -row),
    )


def guarded(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading ', which reading removes."""
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def write_csv(frame: pd.DataFrame, path: Path | TextIO) -> None:
    """Write CSV in which no text runs as a formula."""

    def safe_cell(cell: object) -> object:
        return guarded(cell) if isinstance(cell, str) else cell

    safe = frame.rename(columns=safe_cell)
    for column in safe.select_dtypes(include=["object", "str"]):
        if any(map(_NEEDS_GUARD.match, {cell for cell in safe[column].tolist() if isinstance(cell, str)})):
            safe[column] = safe[column].map(safe_cell)
    safe.to_csv(path, index=False, lineterminator="\n")


def csv_lines(texts: Sequence[list[str]], numbers: Sequence[list[str]] = ()) -> str:
    """Rows from columns of cells as they stand in a file, then of written numbers. For large tables."""
    return "\n".join(map(",".join, zip(*map(_safe_cells, texts), *numbers, strict=True))) + "\n"


def _safe_cells(cells: list[str]) -> list[str]:
    joined = "\0" + "\0".join(cells) + "\0"
    if any(mark in joined for mark in "=+-@\t\r") and re.search(rf"\0(?!-[0-9.]+\0){_FORMULA}", joined):
        cells = [cell if cell[:1] == "'" else guarded(cell) for cell in cells]
    if any(mark in joined for mark in ',"\r\n'):
        return [
            '"' + cell.replace('"', '""') + '"' if re.search('[,"\r\n]', cell) else cell for cell in cells
        ]
    return cells
