"""A rule base as the arrays that the fusion routine reads."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from brb.arrays import Floats, Ints
from brb.model import ANY, SUM_TOLERANCE, RuleBase

_MOST_INDEX_ENTRIES = 2_000_000
_LARGEST = float(np.finfo(np.float64).max)


class Structure(NamedTuple):
    """What tuning leaves alone. The terms of all attributes, end to end, are numbered as *slots*."""

    layout: Ints
    """For each attribute: its first slot, its last slot, its stride among cells, and whether it is spread."""
    valid: Floats
    cell_starts: Ints
    cell_rules: Ints
    """The rules that can fire in each cell between neighbouring terms, from `cell_starts[cell]` on."""
    slots: Ints
    """Rules × attributes. An attribute that is left out has the slot after the last."""
    utilities: Floats

    @property
    def most_candidates(self) -> int:
        """How many rules can fire together."""
        return int(np.diff(self.cell_starts).max())


class Parameters(NamedTuple):
    """What tuning moves. Each array has a first axis for the members of a population."""

    positions: Floats
    exponents: Floats
    weights: Floats
    beliefs: Floats
    """Members × rules × (grades + 1). The last column is each rule's total."""


def conditions_array(base: RuleBase) -> Ints:
    return np.array([rule.conditions for rule in base.rules], dtype=np.int64)


def pack_structure(base: RuleBase, spread: Collection[int] = ()) -> Structure:
    """`spread` lists the attributes that come as distributions, and so may match any of their terms."""
    counts = np.array([len(attribute.terms) for attribute in base.attributes], dtype=np.int64)
    firsts = np.cumsum(counts) - counts
    conditions = conditions_array(base)
    is_spread = np.array([position in spread for position in range(len(counts))])

    # An attribute that would make the index too large stays out of it: its rules are tried and match 0.
    strides, cell_count = np.zeros_like(counts), 1
    rules = np.arange(len(conditions), dtype=np.int64)
    cells = np.zeros_like(rules)
    for attribute in np.flatnonzero(~is_spread):
        gaps, terms = int(counts[attribute]) - 1, conditions[rules, attribute]
        lowest = np.maximum(terms - 1, 0)
        copies = np.where(terms == ANY, gaps, np.minimum(terms, gaps - 1) - lowest + 1)
        if max(copies.sum(), cell_count * gaps) <= _MOST_INDEX_ENTRIES:
            gap = np.arange(copies.sum()) + np.repeat(lowest - np.cumsum(copies) + copies, copies)
            rules, cells = np.repeat(rules, copies), np.repeat(cells, copies) + gap * cell_count
            strides[attribute], cell_count = cell_count, cell_count * gaps
    order = np.argsort(cells, kind="stable")

    valid = [(0, len(each.terms) - 1) if each.is_category else each.valid for each in base.attributes]
    return Structure(
        layout=np.column_stack([firsts, firsts + counts - 1, strides, is_spread]),
        valid=np.clip(np.array(valid, dtype=np.float64), -_LARGEST, _LARGEST),
        cell_starts=np.searchsorted(cells[order], np.arange(cell_count + 1)).astype(np.int64),
        cell_rules=rules[order],
        slots=np.where(conditions == ANY, counts.sum(), conditions + firsts),
        utilities=np.array(base.output.utilities, dtype=np.float64),
    )


def pack_parameters(base: RuleBase) -> Parameters:
    beliefs = np.array([rule.beliefs for rule in base.rules], dtype=np.float64)
    totals = beliefs.sum(axis=1)
    totals[totals > 1 - SUM_TOLERANCE] = 1.0
    exponents = np.array([[attribute.weight for attribute in base.attributes]], dtype=np.float64)
    weights = np.array([[rule.weight for rule in base.rules]], dtype=np.float64)
    return Parameters(
        positions=np.array([[at for each in base.attributes for at in each.positions]], dtype=np.float64),
        exponents=exponents / exponents.max(),
        weights=weights / (weights.max() or 1.0),
        beliefs=np.column_stack([beliefs, totals])[np.newaxis],
    )
