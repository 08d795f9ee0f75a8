"""Reads a CSV file or a workbook's sheet into a grid of text, before anything is made of it."""

import csv
import io
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import pandas as pd

from brb.errors import InputError
from brb.files import check_readable, read_text
from brb.packed import check_archive, unpacking
from brb.spelling import column_key, name_of

TABLE_LIMIT_MB = 1000
MOST_COLUMNS = 2000
MOST_PADDING_CELLS = 20_000_000
HEAD_ROWS = 60
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 130_000  # under the csv module's limit for one field


def is_workbook(path: Path) -> bool:
    return path.suffix.casefold() in WORKBOOK_SUFFIXES


def read_grid(path: Path, keys: set[str], sheet: str | int = 0) -> tuple[str, pd.DataFrame]:
    """The separator, and the cells under a spreadsheet's row numbers. `keys` name likely columns."""
    separator, grid = (",", _workbook_grid(path, sheet)) if is_workbook(path) else _csv_grid(path, keys)
    grid.index = pd.RangeIndex(1, len(grid) + 1)
    return separator, grid


def sheet_names(path: Path) -> list[str]:
    with _workbook(path) as workbook:
        return [sheet.title for sheet in workbook.worksheets]


def _check_shape(path: Path, row_count: int, width: int, most_filled: int) -> None:
    """A small file can describe a vast grid, by one stray cell far from the rest."""
    if width > MOST_COLUMNS or row_count * width - most_filled > MOST_PADDING_CELLS:
        raise InputError(
            f"the table spans {row_count:,} rows and {width:,} columns, past the limit of "
            f"{MOST_COLUMNS:,} columns or {MOST_PADDING_CELLS:,} empty cells",
            "Clear any stray cells far from the table, or remove columns.",
            file=path,
        )


def _workbook_grid(path: Path, sheet: str | int) -> pd.DataFrame:
    rows: list[list[str]] = []
    width = filled = 0
    with _workbook(path) as workbook:
        worksheet = workbook[sheet] if isinstance(sheet, str) else workbook.worksheets[sheet]
        worksheet.reset_dimensions()  # some programs declare them wrongly
        for cells in worksheet.rows:
            rows.append(row := [_cell_text(cell) for cell in cells])
            while row and not row[-1]:
                row.pop()
            width, filled = max(width, len(row)), filled + len(row)
            _check_shape(path, len(rows), max(width, 1), filled)
    return pd.DataFrame([row + [""] * (width - len(row)) for row in rows], dtype=object)


def _cell_text(cell: Any) -> str:
    if type(cell.value) in (int, float):
        if type(cell.value) is int and set(cell.number_format) == {"0"}:  # an id shown as 007
            return str(cell.value).zfill(len(cell.number_format))
        is_percent = cell.number_format.endswith("0%")
        return f"{cell.value * 100:.15g}%" if is_percent else name_of(cell.value)
    return "" if cell.value is None else str(cell.value)


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook

    check_readable(path, TABLE_LIMIT_MB)
    remedy = "Save it again as .xlsx, with no password."
    if not is_zipfile(path):
        raise InputError("this is not a readable workbook", remedy, file=path)
    check_archive(path, TABLE_LIMIT_MB)
    # openpyxl warns of each feature that it would not write back.
    with unpacking(path), warnings.catch_warnings(action="ignore"):
        try:
            with closing(load_workbook(path, read_only=True, data_only=True, keep_links=False)) as workbook:
                yield workbook
        except InputError:
            raise
        except (ArithmeticError, AttributeError, LookupError, SyntaxError, TypeError, ValueError):
            raise InputError("this is not a readable workbook", remedy, file=path) from None


def _csv_grid(path: Path, keys: set[str]) -> tuple[str, pd.DataFrame]:
    text = read_text(path, TABLE_LIMIT_MB)
    if "\0" in text:
        raise InputError("this is not UTF-8 text", "Save it as CSV UTF-8 or as .xlsx.", file=path)
    heads = {}
    for separator in _SEPARATORS:
        rows = csv.reader(io.StringIO(text[:_HEAD_CHARACTERS]), delimiter=separator, skipinitialspace=True)
        heads[separator] = list(islice(filter(None, rows), HEAD_ROWS)) or [[""]]
    separator = max(heads, key=lambda candidate: _separator_fit(heads[candidate], keys))
    width = max(map(len, heads[separator]))
    _check_shape(path, max(text.count("\n"), 1), width, len(text))
    try:
        return separator, pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(
            f"the table is not valid CSV ({str(error).split('error: ')[-1].strip()})",
            f"Close every quote, and put quotes around text that contains {separator!r}.",
            file=path,
        ) from None


def count_named(row: list[str], keys: set[str]) -> int:
    return len(keys.intersection(column_key(cell) for cell in row if len(cell) < 200))


def _separator_fit(rows: list[list[str]], keys: set[str]) -> tuple[int, int, int]:
    """A separator fits if it reveals the expected names, then if it cuts many rows to one width."""
    width, count = Counter(map(len, rows)).most_common(1)[0]
    whole_cell_named = width == 1 and any(count_named(row, keys) for row in rows)
    return max(count_named(row, keys) for row in rows), count if width > 1 or whole_cell_named else 0, width
