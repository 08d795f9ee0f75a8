"""Scores a user's table, and writes it back with the results beside each row."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from brb.arrays import Floats
from brb.errors import InputError
from brb.fusion import one_off
from brb.inference import Inference
from brb.model import RuleBase
from brb.spelling import column_key
from brb.table_inputs import heading_of, input_columns, numbers_in, pointing_at_cells, read_rows
from brb.tables import Table, csv_lines

_BATCH_ROWS = 50_000


def score_table(base: RuleBase, path: Path, shared: Mapping[str, Any]) -> tuple[Table, Inference]:
    """`shared` gives inputs that have one value for all rows, in place of a column."""
    inputs = [each for each in base.inputs if each.name not in shared]
    if not inputs:
        raise InputError(
            "every input is given already, so the table has no part", "Leave some to its columns."
        )
    table = read_rows(path, inputs)
    for name in shared:
        if (heading := heading_of(table, base.input(name))) in table:
            logging.getLogger("brb").warning("The column %r is not used: that input is given.", heading)
    columns = input_columns(table, inputs)
    with pointing_at_cells(table, inputs), one_off():
        found = base.infer({**columns, **shared})
    if blank_rows := np.isnan([column.low for column in columns.values()]).any(axis=0).sum():
        notice = "%s of %s rows lack an input, so their bounds are wide."
        logging.getLogger("brb").warning(notice, f"{blank_rows:,}", f"{len(table):,}")
    return table, found


def write_scores(handle: TextIO, base: RuleBase, table: Table, found: Inference, with_beliefs: bool) -> None:
    """Plain CSV with decimal points, however the table was saved. Its own namesakes of results get "old"."""
    results = {key: getattr(found, key) for key in ("score", "lower", "upper", "ignorance")}
    if with_beliefs:
        results |= {
            f"belief {grade}": each for grade, each in zip(found.grades, found.beliefs.T, strict=True)
        }
    taken = set(map(column_key, results))
    headings = [f"old {heading}" if key in taken else heading for key, heading in table.headings.items()]
    handle.write(csv_lines([[heading] for heading in (*headings, *results)]))
    given = {key: table.cells[key].to_numpy(dtype=object) for key in table.headings}
    for attribute in base.inputs if table.separator != "," else ():
        if not attribute.is_category and (heading := heading_of(table, attribute)) in table:
            numbers, key = numbers_in(table, heading, attribute.unit), column_key(heading)
            given[key] = np.where(np.isnan(numbers), given[key], np.array(_written(numbers), dtype=object))
    for start in range(0, len(table), _BATCH_ROWS):
        rows = slice(start, start + _BATCH_ROWS)
        score = found.score[rows]
        scores = _written(score)
        numbers_written = [
            scores if np.array_equal(each[rows], score) else _written(each[rows]) for each in results.values()
        ]
        handle.write(csv_lines([cells[rows].tolist() for cells in given.values()], numbers_written))


def _written(numbers: Floats) -> list[str]:
    if not numbers.any():
        return ["0"] * len(numbers)
    return ("%.12g " * len(numbers) % tuple(numbers.tolist())).split()
