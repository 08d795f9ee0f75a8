"""Takes a rule base's inputs, and targets for tuning, from a user's table."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from brb.arrays import Floats
from brb.errors import InputError, did_you_mean
from brb.inputs import Column, RowError, read_column
from brb.model import Attribute, RuleBase
from brb.spelling import column_key
from brb.tables import Table, read_table


def read_rows(path: Path, inputs: Sequence[Attribute], *others: str) -> Table:
    """A table with a column for each input. `others` are more headings to expect."""
    table = read_table(path, [*(name for each in inputs for name in _spellings(each)), *others])
    table.require(*(heading_of(table, each) for each in inputs))
    return table


def read_training_rows(path: Path, base: RuleBase, target: str | None) -> tuple[Table, Column, Attribute]:
    """The table, its targets, and their column as an attribute.

    Unless `target` names it, that column has the output's name, or is the only one that is no input.
    """
    scale = replace(base.output.as_attribute(), name=target or base.output.name)
    table = read_rows(path, base.inputs, *_spellings(scale))
    taken = {column_key(heading_of(table, each)) for each in base.inputs}
    others = [heading for key, heading in table.headings.items() if key not in taken]
    if heading_of(table, scale) not in table:
        if target or len(others) != 1 or not others[0]:
            remedy = f"Name the targets' column with --target. {did_you_mean(scale.name, others)}"
            raise InputError(f"there is no column {scale.name!r}", remedy, file=path)
        logging.getLogger("brb").warning("There is no column %r, so %r is the target.", scale.name, others[0])
        scale = replace(scale, name=others[0])
    return table, input_columns(table, [scale])[scale.name], scale


def _spellings(named: Attribute) -> tuple[str, str]:
    return named.name, f"{named.name} ({named.unit})"


def heading_of(table: Table, named: Attribute) -> str:
    """A heading may give the unit after the name."""
    return next((name for name in _spellings(named) if name in table), named.name)


def input_columns(table: Table, inputs: Sequence[Attribute]) -> dict[str, Column]:
    with pointing_at_cells(table, inputs):
        return {each.name: _column(table, each) for each in inputs}


def _column(table: Table, attribute: Attribute) -> Column:
    heading = heading_of(table, attribute)
    if attribute.is_category:
        return read_column(table.text(heading), attribute)
    numbers = numbers_in(table, heading, attribute.unit)
    if not (is_other := np.isnan(numbers)).any():
        return Column(numbers)
    others = np.flatnonzero(is_other)
    try:
        words = read_column(table.text(heading)[others], attribute)
    except RowError as error:
        raise RowError(error.problem, error.remedy, int(others[error.row or 0]), error.name) from None

    def merged(known: Floats, rest: Floats) -> Floats:
        whole = known.copy()
        whole[others] = rest
        return whole

    return Column(
        merged(numbers, words.low),
        None if words.high is None else merged(numbers, words.high),
        None
        if words.degrees is None
        else merged(np.zeros((len(table), len(attribute.terms))), words.degrees),
    )


def numbers_in(table: Table, heading: str, unit: str) -> Floats:
    """NaN where a cell is no number. "40%" is 0.4, unless the unit is itself percent."""
    numbers = table.numbers(heading, lenient=True)
    if unit == "%":
        numbers[[cell.endswith("%") for cell in table.text(heading)]] *= 100
    return numbers


@contextmanager
def pointing_at_cells(
    table: Table, inputs: Sequence[Attribute], targets: Attribute | None = None
) -> Iterator[None]:
    """Within this, a bad value's message gives its file, row and column."""
    try:
        yield
    except RowError as error:
        attribute = next((each for each in inputs if each.name == error.name), targets)
        if attribute is None:
            raise
        raise table.error(error.row or 0, heading_of(table, attribute), error.problem, error.remedy) from None
