"""Scores rows: in chunks, on all cores, through chained bases, and over inputs that are not known."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from brb.arrays import Floats, Ints
from brb.bounds import Axis, extremes
from brb.enclosure import enclosure
from brb.fusion import BELIEFS, LOWER, UPPER, fusion_for
from brb.inputs import Column, read_columns, refuse_invalid
from brb.model import SUM_TOLERANCE, Attribute, RuleBase
from brb.packing import Structure, pack_parameters, pack_structure

NOTHING = np.empty((0, 0))
NO_FIRINGS = np.empty((0, 0, 2))
Spreads = dict[str, Floats]
"""Rows × terms, for each attribute that comes as a distribution."""

_CHUNK_ROWS = 32_768
_ROWS_WORTH_A_THREAD = 16_384
_PLAIN_ENTRIES = frozenset({float, int, np.float64, list, tuple, np.ndarray})
"""NumPy would also take an interval for a row, and drop the names of a named tuple or a Series."""


@dataclass(frozen=True)
class Inference:
    """One entry for each row. `beliefs` is rows × grades; with `ignorance`, each row totals 1."""

    score: Floats
    lower: Floats
    upper: Floats
    beliefs: Floats
    ignorance: Floats
    grades: tuple[str, ...]

    def row(self, position: int) -> dict[str, Any]:
        """One row's results as plain data, with the beliefs by grade."""
        numbers = {
            key: float(getattr(self, key)[position]) for key in ("score", "lower", "upper", "ignorance")
        }
        return numbers | {"beliefs": dict(zip(self.grades, self.beliefs[position].tolist(), strict=True))}


class Engine:
    """A rule base made ready to run. It is safe to share between threads."""

    def __init__(self, base: RuleBase) -> None:
        self.base = base
        self.parameters = pack_parameters(base)
        self.full_width = BELIEFS + len(base.output.grades)
        exponents = self.parameters.exponents[0].tolist()
        self.axes = [Axis(*pair) for pair in zip(base.attributes, exponents, strict=True)]
        self.input_axes: dict[str, Axis] = {}
        for axis in self.axes:
            source = axis.attribute.source
            for leaf in source.engine.input_axes.values() if source else [axis]:
                self.input_axes.setdefault(leaf.attribute.name, leaf)
        self._structures: dict[tuple[int, ...], Structure] = {}
        self._is_numeric = not any(attribute.is_category for attribute in base.attributes)
        self._arrays = (*self.structure(()), *self.parameters) if self._is_numeric else ()

    def structure(self, spread: tuple[int, ...]) -> Structure:
        if spread not in self._structures:
            self._structures[spread] = pack_structure(self.base, spread)
        return self._structures[spread]

    def utility(self, x: Any, upper_share: float) -> Floats:
        """For each row, the utility that lies `upper_share` of the way from the lower bound to the upper."""
        return self._run(x, 1, upper_share).ravel()

    def infer(self, x: Any) -> Inference:
        results = self._run(x, self.full_width, 0.0)
        lower, upper, beliefs = results[:, LOWER], results[:, UPPER], results[:, BELIEFS:]
        ignorance = 1 - beliefs.sum(axis=1)
        ignorance[ignorance < 1e-13] = 0.0
        return Inference((lower + upper) / 2, lower, upper, beliefs, ignorance, self.base.output.grades)

    def _run(self, x: Any, width: int, upper_share: float) -> Floats:
        points = self._plain_points(x)
        if points is not None and len(points) < 2 * _ROWS_WORTH_A_THREAD:
            results = np.empty((len(points), width))
            if self._fuse_plain(points, upper_share, results):
                return results
        columns, row_count = read_columns(x, self.base.inputs)
        results = np.empty((row_count, width))

        def fill(rows: slice) -> None:
            if points is None or not self._fuse_plain(points[rows], upper_share, results[rows]):
                self._fill(columns, rows, upper_share, results[rows])

        if row_count:
            _on_all_cores(fill, row_count)
        return results

    def _plain_points(self, x: Any) -> Floats | None:
        """`x` as rows × attributes, if it is nothing but numbers in the base's order."""
        if not self._is_numeric:
            return None
        if type(x) is list or type(x) is tuple:
            if x and type(x[0]) not in _PLAIN_ENTRIES:
                return None
            try:
                x = np.array(x)
            except ValueError:
                return None
        elif type(x) is dict and len(x) == len(self.axes):
            row = [x.get(name) for name in self.input_axes]
            return np.array([row], dtype=np.float64) if set(map(type, row)) <= {float, int} else None
        if type(x) is not np.ndarray or x.dtype.kind not in "fiu":
            return None
        points: Floats = x[np.newaxis] if x.ndim == 1 else x
        return points if points.ndim == 2 and points.shape[1] == len(self.axes) else None

    def _fuse_plain(self, points: Floats, upper_share: float, results: Floats) -> bool:
        """Fill `results`, and say whether all the values were present and valid."""
        if points.dtype != np.float64 or not points.flags.carray:
            points = np.array(points, dtype=np.float64, order="C")
        fuse = fusion_for(len(points))
        return not fuse(points, NOTHING, upper_share, results[np.newaxis], NO_FIRINGS, *self._arrays)

    def _fill(self, columns: list[Column], rows: slice, upper_share: float, results: Floats) -> None:
        low = np.empty((len(results), len(columns)))
        for position, column in enumerate(columns):
            low[:, position] = _part(column.low, rows)
        is_plain = self._is_numeric and all(each.high is None and each.degrees is None for each in columns)
        if is_plain and self._fuse_plain(low, upper_share, results):
            return
        high, spreads = self.open_up(columns, rows, low)
        width = 2 if results.shape[1] == 1 and upper_share else results.shape[1]
        if high is None:
            found = self.conclude(low, spreads, width)
        else:
            distinct, copies = _distinct_rows(low, high, spreads)
            found = self.bound(low[distinct], high[distinct], _of_rows(spreads, distinct), width)[copies]
        if width == results.shape[1]:
            results[:] = found
        else:
            results[:, 0] = found[:, LOWER] + upper_share * (found[:, UPPER] - found[:, LOWER])

    def open_up(self, columns: list[Column], rows: slice, low: Floats) -> tuple[Floats | None, Spreads]:
        """Check the values, and turn missing ones in `low` into intervals. Returns the intervals' ends."""
        high, spreads = None, {}
        for position, (attribute, column) in enumerate(zip(self.base.inputs, columns, strict=True)):
            starts = _part(column.low, rows)
            ends = starts if column.high is None else _part(column.high, rows)
            for values in (starts,) if column.high is None else (starts, ends):
                refuse_invalid(values, attribute, rows.start if len(column.low) > 1 else None)
            is_missing = np.isnan(starts)
            if column.high is not None or is_missing.any():
                high = low.copy() if high is None else high
                low[:, position] = np.where(is_missing, attribute.positions[0], starts)
                high[:, position] = np.where(is_missing, attribute.positions[-1], ends)
            if column.degrees is not None:
                shape = (len(low), len(attribute.terms))
                spreads[attribute.name] = np.broadcast_to(_part(column.degrees, rows), shape)
        return high, spreads

    def bound(self, low: Floats, high: Floats, spreads: Spreads, width: int) -> Floats:
        """A table of results for inputs that lie anywhere from `low` to `high`."""

        def evaluate(points: Floats, owners: Ints) -> Floats:
            return self.conclude(points, _of_rows(spreads, owners), width)

        def enclose(row: int) -> Floats:
            names, degrees = list(self.input_axes), _of_rows(spreads, row)
            ends = np.empty((2, len(self.axes)))
            for position, attribute in enumerate(self.base.attributes):
                if source := attribute.source:
                    at = np.ix_([row], [names.index(name) for name in source.input_names])
                    given = _of_rows(spreads, np.array([row]))
                    found = source.engine.bound(low[at], high[at], given, source.engine.full_width)
                    degrees[attribute.name] = found[0, _grade_columns(source, attribute)]
                    ends[:, position] = 0, attribute.positions[-1]
                else:
                    column = names.index(attribute.name)
                    ends[:, position] = low[row, column], high[row, column]
            return enclosure(self.base, ends[0], ends[1], degrees)

        return extremes(evaluate, enclose, low, high, list(self.input_axes.values()), width)

    def conclude(self, points: Floats, spreads: Spreads, width: int) -> Floats:
        """A table of results for known inputs. A feeding base's ignorance may lie on any of its grades."""
        low, own_spreads = self.own_inputs(points, spreads)
        high = None
        for position, attribute in enumerate(self.base.attributes):
            if attribute.source:
                degrees = own_spreads[attribute.name]
                is_open = (degrees if degrees.strides[0] else degrees[:1]).sum(axis=1) < 1 - SUM_TOLERANCE
                if is_open.any():
                    high = low.copy() if high is None else high
                    high[:, position] = is_open * attribute.positions[-1]
        if high is None:
            return self.fuse(low, own_spreads, width)

        def evaluate(inside: Floats, owners: Ints) -> Floats:
            return self.fuse(inside, _of_rows(own_spreads, owners), width)

        def enclose(row: int) -> Floats:
            return enclosure(self.base, low[row], high[row], _of_rows(own_spreads, row))

        return extremes(evaluate, enclose, low, high, self.axes, width)

    def own_inputs(self, points: Floats, spreads: Spreads) -> tuple[Floats, Spreads]:
        """From the values of the leaf inputs, those of this base's own attributes."""
        names = list(self.input_axes)
        own, own_spreads = np.zeros((len(points), len(self.axes))), {}
        for position, attribute in enumerate(self.base.attributes):
            if source := attribute.source:
                given = [points[:, names.index(name)] for name in source.input_names]
                given_spreads = {name: each for name, each in spreads.items() if name in source.input_names}
                if not given_spreads and all((column == column[0]).all() for column in given):
                    given = [column[:1] for column in given]  # a condition that all rows share
                found = source.engine.conclude(
                    np.column_stack(given), given_spreads, source.engine.full_width
                )
                grades = _grade_columns(source, attribute)
                own_spreads[attribute.name] = np.broadcast_to(found[:, grades], (len(points), len(grades)))
            else:
                own[:, position] = points[:, names.index(attribute.name)]
                if attribute.name in spreads:
                    own_spreads[attribute.name] = spreads[attribute.name]
        return own, own_spreads

    def settled_inputs(self, points: Floats, spreads: Spreads) -> tuple[Floats, Spreads]:
        """As `own_inputs`, with what a feeding base leaves unassigned shared evenly among its grades."""
        own, own_spreads = self.own_inputs(points, spreads)
        for attribute in self.base.attributes:
            if attribute.source:
                degrees = own_spreads[attribute.name]
                rest = 1 - degrees.sum(axis=1, keepdims=True)
                own_spreads[attribute.name] = degrees + (rest > SUM_TOLERANCE) * rest / len(attribute.terms)
        return own, own_spreads

    def pack_spreads(self, spreads: Spreads) -> tuple[Structure, Floats]:
        """The structure to use with these distributions, and their degrees as rows × slots."""
        attributes = self.base.attributes
        spread = tuple(position for position, each in enumerate(attributes) if each.name in spreads)
        structure = self.structure(spread)
        if not spread:
            return structure, NOTHING
        degrees = np.zeros((len(next(iter(spreads.values()))), self.parameters.positions.shape[1]))
        for position in spread:
            first, last = structure.layout[position, :2]
            degrees[:, first : last + 1] = spreads[attributes[position].name]
        return structure, degrees

    def fuse(self, points: Floats, spreads: Spreads, width: int, firings: Floats = NO_FIRINGS) -> Floats:
        """A table of results for the values of this base's own attributes."""
        structure, degrees = self.pack_spreads(spreads)
        results = np.empty((len(points), width))
        fuse = fusion_for(len(points))
        fuse(points, degrees, 0.0, results[np.newaxis], firings, *structure, *self.parameters)
        return results


def _on_all_cores(fill: Callable[[slice], None], row_count: int) -> None:
    """Fill equal chunks, this thread taking its turn. The first row at fault raises its error."""
    workers = max(min(os.cpu_count() or 1, row_count // _ROWS_WORTH_A_THREAD), 1)
    size = math.ceil(row_count / (workers * math.ceil(row_count / (workers * _CHUNK_ROWS))))
    chunks = [slice(start, start + size) for start in range(0, row_count, size)]
    pool = ThreadPoolExecutor(max(workers - 1, 1))
    try:
        handed_out = {turn: pool.submit(fill, rows) for turn, rows in enumerate(chunks) if turn % workers}
        for turn, rows in enumerate(chunks):
            if turn in handed_out:
                handed_out[turn].result()
            else:
                fill(rows)
    finally:
        pool.shutdown(cancel_futures=True)


def _part(values: Floats, rows: slice) -> Floats:
    return values if len(values) == 1 else values[rows]


def _distinct_rows(low: Floats, high: Floats, spreads: Spreads) -> tuple[Ints, Ints]:
    """The rows to work out, and which of those answers each row. A scan is too costly to repeat."""
    opened = np.flatnonzero((low < high).any(axis=1))
    cases = np.hstack([part[opened] for part in (low, high, *spreads.values())])
    _, firsts, kinds = np.unique(cases, axis=0, return_index=True, return_inverse=True)
    stand_ins = np.arange(len(low))
    stand_ins[opened] = opened[firsts[kinds.ravel()]]
    return np.unique(stand_ins, return_inverse=True)


def _of_rows(spreads: Spreads, rows: int | Ints) -> Spreads:
    return {name: each[rows] for name, each in spreads.items()}


def _grade_columns(source: RuleBase, fed: Attribute) -> list[int]:
    """For each term of a fed attribute, its column among the feeding base's results."""
    return [BELIEFS + source.output.grades.index(term) for term in fed.terms]
