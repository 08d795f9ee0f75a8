"""The one routine that matches, activates and fuses rules (RIMER: Yang et al. 2006)."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import numpy as np

from brb.arrays import Floats, Ints

LOWER, UPPER, BELIEFS = 0, 1, 2
"""The columns of a table of results. A narrower table holds the first one or two alone."""

_MOST_INTERPRETED_ROWS = 5000
_interpreted_rows: ContextVar[int | None] = ContextVar("interpreted_rows", default=None)


def fuse_rows(
    points: Floats,
    degrees: Floats,
    upper_share: float,
    results: Floats,
    firings: Floats,
    layout: Ints,
    valid: Floats,
    cell_starts: Ints,
    cell_rules: Ints,
    slots: Ints,
    utilities: Floats,
    positions: Floats,
    exponents: Floats,
    weights: Floats,
    beliefs: Floats,
) -> int:
    """Fill `results` (members × rows × columns) for a population of bases that share one structure.

    `points` is rows × attributes. An attribute that `layout` marks as spread also has `degrees` (rows ×
    slots) over its terms, and its point gets only what those leave of 1. A single column of results is the
    utility `upper_share` of the way from the lower bound to the upper. Unless it is empty, `firings` (rows ×
    candidates × 2) gets each candidate rule's index and activation weight.
    `Structure` and `Parameters` in `brb.packing` describe the rest.

    Returns the number of values that are missing or invalid. The results of their rows mean nothing.
    """
    attribute_count, grade_count, width = layout.shape[0], utilities.shape[0], results.shape[2]
    worst = best = utilities[0]
    for grade in range(grade_count):
        worst, best = min(worst, utilities[grade]), max(best, utilities[grade])
    matches = np.ones(positions.shape[1] + 1)  # the last slot stays 1, for attributes left out
    strengths = np.empty(slots.shape[0])
    products = np.empty(grade_count)
    irregular = 0

    # Indices are unsigned, which spares the compiled code a test for negative ones.
    index = np.uint64
    for member in range(results.shape[0]):
        for row in range(points.shape[0]):
            cell = 0
            for attribute in range(attribute_count):
                first, last = layout[attribute, 0], layout[attribute, 1]
                value, exponent = points[row, attribute], exponents[member, attribute]
                irregular += not valid[attribute, 0] <= value <= valid[attribute, 1]
                below = first
                matches[index(first)] = matches[index(last)] = 0.0
                for slot in range(first + 1, last):
                    below += value >= positions[member, index(slot)]
                    matches[index(slot)] = 0.0
                start, end = positions[member, index(below)], positions[member, index(below + 1)]
                share = min(max((value - start) / (end - start), 0.0), 1.0)
                cell += (below - first) * layout[attribute, 2]
                matches[index(below)], matches[index(below + 1)] = 1.0 - share, share
                if layout[attribute, 3]:
                    rest = 1.0
                    for slot in range(first, last + 1):
                        rest -= degrees[row, slot]
                    rest = rest if rest > 1e-9 else 0.0
                    for slot in range(first, last + 1):
                        matches[slot] = degrees[row, slot] + rest * matches[slot]
                        if exponent != 1.0:
                            matches[slot] **= exponent
                elif exponent != 1.0:
                    matches[index(below)] **= exponent
                    matches[index(below + 1)] **= exponent

            begin = cell_starts[index(cell)]
            count = cell_starts[index(cell + 1)] - begin
            total = 0.0
            for candidate in range(count):
                rule = index(cell_rules[index(begin + candidate)])
                strength = weights[member, rule]
                for attribute in range(attribute_count):
                    strength *= matches[index(slots[rule, attribute])]
                strengths[candidate] = strength
                total += strength

            # Analytic evidential reasoning: `products` are the P_n, `unassigned` is R, `unweighted` is Q.
            unassigned = unweighted = 1.0
            for grade in range(grade_count):
                products[grade] = 1.0
            if total > 0.0:
                for candidate in range(count):
                    rule = index(cell_rules[index(begin + candidate)])
                    weight = strengths[candidate] / total
                    left = 1.0 - weight * beliefs[member, rule, grade_count]
                    unassigned *= left
                    unweighted *= 1.0 - weight
                    for grade in range(grade_count):
                        products[grade] *= weight * beliefs[member, rule, grade] + left
                    if firings.shape[0]:
                        firings[row, candidate, 0], firings[row, candidate, 1] = rule, weight
            else:
                unweighted = 0.0  # no rule fired: all is ignorance

            mass, above_worst = unassigned - unweighted, 0.0
            for grade in range(grade_count):
                mass += products[grade] - unassigned
                above_worst += (products[grade] - unassigned) * (utilities[grade] - worst)
            doubt = (unassigned - unweighted) * (best - worst)
            results[member, row, LOWER] = min(worst + (above_worst + upper_share * doubt) / mass, best)
            if width > UPPER:
                results[member, row, UPPER] = min(worst + (above_worst + doubt) / mass, best)
                for grade in range(width - BELIEFS):
                    results[member, row, BELIEFS + grade] = (products[grade] - unassigned) / mass
    return irregular


@cache
def compiled_fusion() -> Callable[..., int]:
    from brb.compiled import kernel

    return kernel(fuse_rows)


def fusion_for(row_count: int) -> Callable[..., int]:
    """The routine to run on this many rows."""
    if (so_far := _interpreted_rows.get()) is None:
        return compiled_fusion()
    _interpreted_rows.set(so_far + row_count)  # many small jobs make a large one
    return fuse_rows if so_far + row_count <= _MOST_INTERPRETED_ROWS else compiled_fusion()


@contextmanager
def one_off() -> Iterator[None]:
    """Within this, small jobs are interpreted: that is quicker than loading the compiler for one answer."""
    token = _interpreted_rows.set(0)
    try:
        yield
    finally:
        _interpreted_rows.reset(token)
