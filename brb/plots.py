"""Draws a rule base's surface."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from brb.arrays import Floats
from brb.errors import InputError
from brb.files import staged_file
from brb.model import Attribute, Output, RuleBase
from brb.surfaces import Surface

PLOT_SUFFIXES = (".png", ".svg", ".pdf")

_MOST_TICKS = 12


def save_plot(base: RuleBase, surface: Surface, path: Path) -> None:
    """A map for two numbers, and otherwise a line for each category. What is not known is marked."""
    if path.suffix.casefold() not in PLOT_SUFFIXES:
        raise InputError(
            "the name does not say which format to draw", "End it in .png, .svg or .pdf.", file=path
        )
    with rc_context({"text.parse_math": False, "font.size": 10}), staged_file(path) as scratch:
        figure = Figure(figsize=(9, 6), layout="constrained")
        axes = figure.subplots()
        if surface.y and not surface.y.is_category and not surface.x.is_category:
            _draw_map(figure, axes, base, surface, surface.y)
        else:
            _draw_lines(axes, base, surface)
        _mark_terms(axes.xaxis, surface.x, "\n")
        held = ", ".join(f"{name} is {value}" for name, value in surface.held.items())
        axes.set_title(
            (base.name or base.output.name) + (f", where {held}" if held else ""), loc="left", wrap=True
        )
        figure.savefig(scratch, dpi=120)


def _draw_map(figure: Figure, axes: Any, base: RuleBase, surface: Surface, up: Attribute) -> None:
    worst, best = base.utility_range
    grid = _spaced(surface.x, surface.xs), _spaced(up, surface.ys)
    filled = axes.contourf(*grid, surface.score, levels=np.linspace(worst, best, 21), cmap="viridis")
    _mark_grades(figure.colorbar(filled).ax.yaxis, base.output)
    doubt = (surface.upper - surface.lower) / (best - worst)
    if doubt.max() > 0.1:
        axes.contourf(*grid, doubt, levels=[0.1, 2], colors="none", hatches=["//"])
        figure.supxlabel("Hatched: the bounds are more than a tenth of the range apart.", fontsize=9)
    _mark_terms(axes.yaxis, up, " ")
    axes.grid(color="white", alpha=0.35, linewidth=0.6)


def _draw_lines(axes: Any, base: RuleBase, surface: Surface) -> None:
    across, up = _spaced(surface.x, surface.xs), surface.y
    for row in np.flatnonzero(np.isin(surface.ys, up.positions)) if up else [0]:
        label = up.terms[up.positions.index(surface.ys[row])] if up else None
        (line,) = axes.plot(
            across, surface.score[row], marker="o" if surface.x.is_category else "", label=label
        )
        axes.fill_between(
            across, surface.lower[row], surface.upper[row], color=line.get_color(), alpha=0.15, lw=0
        )
    if up:
        axes.legend(title=up.name)
    _mark_grades(axes.yaxis, base.output)
    axes.grid(alpha=0.3)


def _spaced(attribute: Attribute, values: Floats) -> Floats:
    """Terms are drawn evenly spaced, so that each rule gets as much room as any other."""
    return np.interp(values, attribute.positions, range(len(attribute.terms)))


def _mark_terms(axis: Any, attribute: Attribute, gap: str) -> None:
    pairs = zip(attribute.terms, attribute.positions, strict=True)
    labels = [term if attribute.is_category else f"{term}{gap}{at:.4g}" for term, at in pairs]
    every = -(-len(labels) // _MOST_TICKS)
    axis.set_ticks(range(0, len(labels), every), labels[::every])
    axis.set_label_text(_with_unit(attribute))


def _mark_grades(axis: Any, output: Output) -> None:
    pairs = zip(output.grades, output.utilities, strict=True)
    axis.set_ticks(output.utilities, [f"{grade} {utility:.4g}" for grade, utility in pairs])
    axis.set_label_text(_with_unit(output))


def _with_unit(named: Attribute | Output) -> str:
    return f"{named.name} ({named.unit})" if named.unit else named.name
