"""Turns inputs as they come (numbers, terms, intervals, distributions, blanks) into arrays."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from brb.arrays import Floats
from brb.errors import InputError, did_you_mean
from brb.model import SUM_TOLERANCE, Attribute
from brb.spelling import BLANKS, column_key, find_name, name_of, parse_number


class Interval(NamedTuple):
    """A value that is known only to lie between two numbers or terms."""

    low: float | str
    high: float | str


class RowError(InputError):
    """A bad value. A caller that read the rows from a file can point at its cell."""

    def __init__(self, problem: str, remedy: str = "", row: int | None = None, name: str = "") -> None:
        super().__init__(
            problem, remedy, place=f"input {name!r}" + ("" if row is None else f" at index {row}")
        )
        self.row, self.name = row, name


@dataclass(frozen=True)
class Column:
    """One input's values. Each array has an entry for each row, or a single entry for all of them."""

    low: Floats
    """The value, or an interval's start. NaN where it is missing."""
    high: Floats | None = None
    """An interval's end. None if the column holds no interval."""
    degrees: Floats | None = None
    """Rows × terms, for distributions. What they leave of 1 lies between `low` and `high`."""


def read_columns(x: Any, inputs: Sequence[Attribute]) -> tuple[list[Column], int]:
    """A column for each input, and the number of rows."""
    columns = [read_column(given, each) for given, each in zip(_split(x, inputs), inputs, strict=True)]
    lengths = {len(column.low) for column in columns} - {1}
    if len(lengths) > 1:
        found = ", ".join(
            f"{each.name} {len(column.low)}" for each, column in zip(inputs, columns, strict=True)
        )
        raise InputError(
            f"the inputs differ in length ({found})", "Give each one value, or one for every row."
        )
    return columns, lengths.pop() if lengths else 1


def _split(x: Any, inputs: Sequence[Attribute]) -> list[Any]:
    names = [attribute.name for attribute in inputs]
    if _is_record(x, names) and not isinstance(x, Mapping):
        x = x._asdict() if hasattr(x, "_fields") else dict(x)
    if isinstance(x, list | tuple) and x and all(_is_record(row, names) for row in x):
        return [list(column) for column in zip(*(_split(row, inputs) for row in x), strict=True)]
    if isinstance(x, Mapping) or hasattr(x, "columns"):
        return [x[key] for key in _keys_for(names, list(x.keys() if isinstance(x, Mapping) else x.columns))]
    rows = x if isinstance(x, np.ndarray) else _as_array(x, len(names))
    if rows.ndim < 2 and (len(names) == 1 or rows.size in (0, len(names))):
        rows = rows.reshape(-1, len(names))
    if rows.ndim != 2 or rows.shape[1] != len(names):
        raise InputError(
            f"the input has shape {rows.shape}, but each row needs {len(names)} values",
            f"Give rows of {', '.join(names)}, in that order.",
        )
    return list(rows.T)


def _is_record(row: Any, names: list[str]) -> bool:
    """Whether a row names its values: a mapping, a named tuple, or a row of a DataFrame."""
    if isinstance(row, tuple):
        return hasattr(row, "_fields") and not isinstance(row, Interval)
    if not hasattr(row, "keys") or hasattr(row, "columns"):
        return False
    labels = row.keys()
    if not isinstance(row, Mapping) and not all(isinstance(label, str) for label in labels):
        return False
    is_named = any(find_name(str(label), names) is not None for label in labels)
    # A Series with other labels is a column if there is but one input, and otherwise a row that lacks them.
    return is_named or (len(names) > 1 and not isinstance(row, Mapping))


def _as_array(x: Any, width: int) -> Any:
    """Rows as an array in which a pair within a row stays one cell."""
    if not isinstance(x, list | tuple) or not x:
        return np.asarray(x)
    is_row = [isinstance(row, list | tuple | np.ndarray) and not isinstance(row, Interval) for row in x]
    if not all(is_row):
        if any(isinstance(row, list) for row in x):
            raise InputError("some rows are lists and some are not", f"Give {width} values in every row.")
        return np.fromiter(x, dtype=object)
    if len(set(map(len, x))) > 1:
        raise InputError("the rows differ in length", f"Give {width} values in every row.")
    return np.fromiter((cell for row in x for cell in row), dtype=object).reshape(len(x), len(x[0]))


def _keys_for(names: list[str], keys: list[Any]) -> list[Any]:
    found = []
    for name in names:
        matches = [key for key in keys if key == name] or [
            key for key in keys if column_key(str(key)) == column_key(name)
        ]
        if len(matches) > 1:
            raise InputError(f"{name!r} is given more than once", "Remove or rename one.")
        if not matches:
            given = ", ".join(repr(key) for key in keys[:20]) or "nothing"
            raise InputError(f"the input {name!r} is not among {given}", "Add it, as None if it is unknown.")
        found += matches
    return found


def read_column(given: Any, attribute: Attribute) -> Column:
    """One input's values, or the one value that all rows share."""
    if isinstance(given, Column):
        return given
    if isinstance(given, Interval | Mapping | str):
        cells = np.fromiter([given], dtype=object)
    elif isinstance(given, list | tuple):
        cells = np.fromiter(given, dtype=object)
    else:
        cells = np.atleast_1d(np.ma.filled(given.astype(float), np.nan) if np.ma.isMA(given) else given)
    if cells.ndim != 1:
        raise InputError(
            f"the input {attribute.name!r} has shape {cells.shape}", "Give one value for each row."
        )
    if not attribute.is_category:
        if cells.dtype.kind in "fiub":
            return Column(cells)
        if cells.dtype == object and set(map(type, cells)) <= {float, int, np.float64, type(None)}:
            return Column(cells.astype(np.float64))
    return _read_cells(cells.tolist(), attribute)


def _read_cells(cells: list[Any], attribute: Attribute) -> Column:
    """Reads each distinct cell once."""
    known: dict[Any, int] = {}
    readings: list[tuple[float, float, Floats | None]] = []
    codes = np.empty(len(cells), dtype=np.int64)
    for row, cell in enumerate(cells):
        key = cell if isinstance(cell, str) else repr(cell)
        if key not in known:
            known[key] = len(readings)
            try:
                readings.append(_read_cell(cell, attribute))
            except InputError as error:
                raise RowError(
                    error.problem, error.remedy, row if len(cells) > 1 else None, attribute.name
                ) from None
        codes[row] = known[key]
    low, high = np.array([reading[:2] for reading in readings], dtype=np.float64).reshape(-1, 2).T
    degrees = None
    if any(reading[2] is not None for reading in readings):
        none = np.zeros(len(attribute.terms))
        degrees = np.array([none if reading[2] is None else reading[2] for reading in readings])[codes]
    return Column(low[codes], high[codes] if (low < high).any() else None, degrees)


def _read_cell(cell: Any, attribute: Attribute) -> tuple[float, float, Floats | None]:
    if isinstance(cell, str) and find_name(cell, attribute.terms) is None:
        cell = _from_text(cell.strip())
    if cell is None or repr(cell) == "<NA>" or (isinstance(cell, Real) and math.isnan(cell)):
        return math.nan, math.nan, None
    if isinstance(cell, Mapping):
        degrees = _read_distribution(cell, attribute)
        rest_at = attribute.positions[0] if degrees.sum() > 1 - SUM_TOLERANCE else math.nan
        return rest_at, rest_at, degrees
    if isinstance(cell, tuple | list) and len(cell) == 2:
        low, high = (_read_point(end, attribute) for end in cell)
        if not low <= high:
            raise InputError(f"the interval {cell[0]}..{cell[1]} runs backwards", "Put the lower end first.")
        if high < attribute.valid[0] or low > attribute.valid[1] or math.isfinite(low + high):
            return low, high, None
        # An open end reaches as far as makes any difference.
        low = min(attribute.positions[0], high) if math.isinf(low) else low
        return low, max(attribute.positions[-1], low) if math.isinf(high) else high, None
    point = _read_point(cell, attribute)
    return point, point, None


def _from_text(text: str) -> Any:
    """Text may spell a blank, an interval as `30..50`, or a distribution as `near:0.6 | middle:0.4`."""
    if text.casefold() in (*BLANKS, "?"):
        return None
    if ".." in text:
        low, _, high = (part.strip() for part in text.partition(".."))
        return Interval(low or -math.inf, high or math.inf)
    if ":" in text:
        parts = [part.rpartition(":") for part in re.split(r"[|;]|,(?!\d)", text)]
        if len({term.strip() for term, _, _ in parts}) < len(parts):
            raise InputError(f"{text[:80]!r} names a term twice", "Give each term one degree.")
        return {term.strip(): degree for term, _, degree in parts}
    return text


def _read_point(cell: Any, attribute: Attribute) -> float:
    if isinstance(cell, Real) and not attribute.is_category:
        return float(cell)
    name = name_of(cell)
    if not attribute.is_category and (number := parse_number(name, attribute.unit)) is not None:
        return number
    if (term := find_name(name, attribute.terms)) is not None:
        return attribute.positions[term]
    expected = "a category" if attribute.is_category else "a number or a term"
    raise InputError(f"{name[:80]!r} is not {expected}", did_you_mean(name, attribute.terms))


def _read_distribution(cell: Mapping[Any, Any], attribute: Attribute) -> Floats:
    degrees = np.zeros(len(attribute.terms))
    for key, given in cell.items():
        if (term := find_name(name_of(key), attribute.terms)) is None:
            raise InputError(
                f"{name_of(key)[:80]!r} is not a term", did_you_mean(name_of(key), attribute.terms)
            )
        if (degree := parse_number(given)) is None or not 0 <= degree <= 1:
            raise InputError(
                f"the degree of {key!r} is {name_of(given)[:80]!r}", "Give a number from 0 to 1."
            )
        degrees[term] += degree
    if degrees.sum() > 1 + SUM_TOLERANCE:
        raise InputError(f"the degrees total {degrees.sum():g}", "Lower them to total at most 1.")
    return degrees


def refuse_invalid(values: Floats, attribute: Attribute, first_row: int | None) -> None:
    """A value outside the valid range is a mistake, not a case of the nearest term."""
    low, high = attribute.valid
    if (bad := np.flatnonzero((values < low) | (values > high) | np.isinf(values))).size:
        raise RowError(
            f"{values[bad[0]]:g} is outside the valid range, {low:g} to {high:g} {attribute.unit}".rstrip(),
            "Correct the value, or leave it blank if it is unknown.",
            None if first_row is None else first_row + int(bad[0]),
            attribute.name,
        )
