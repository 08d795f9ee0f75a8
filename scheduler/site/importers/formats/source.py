"""What every format is read into: a table of text, and a shape for each row if the format has shapes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from brb.arrays import Objects
from brb.errors import InputError
from brb.spelling import column_key
from brb.tables import Table

MAX_COLUMNS = 1000


@dataclass(frozen=True)
class Source:
    table: Table
    shapes: Objects | None = None
    crs: str | None = None
    """The coordinate system that the file states."""
    row_word: str = "row"
    note: str = ""


def table_of(path: Path, columns: Mapping[str, Sequence[object]], rows: int) -> Table:
    """Typed columns as a table of text, its rows numbered from 1."""
    headings: dict[str, str] = {}
    cells = {}
    for position, (heading, values) in enumerate(columns.items(), start=1):
        key = column_key(heading)
        key = f"{key or 'column'}_{position}" if not key or key in headings else key
        headings[key] = heading
        cells[key] = np.array(
            [value if type(value) is str else _text(value) for value in values], dtype=object
        )
    return Table(path, pd.DataFrame(cells, index=pd.RangeIndex(1, rows + 1), dtype=object), headings)


def table_of_records(path: Path, records: Sequence[Mapping[str, object]]) -> Table:
    headings = dict.fromkeys(heading for record in records for heading in record)
    if len(headings) > MAX_COLUMNS:
        problem = f"there are {len(headings):,} attributes, past the limit of {MAX_COLUMNS:,}"
        raise InputError(problem, "Export it with only those that are needed.", file=path)
    columns = {heading: [record.get(heading) for record in records] for heading in headings}
    return table_of(path, columns, len(records))


def _text(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    if isinstance(value, dict | list):
        return json.dumps(value)
    return "" if value is None or isinstance(value, bytes) else str(value)
