"""Line charts for inline SVG, which spares a plan the second that matplotlib takes to load."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import pandas as pd

from brb.arrays import Floats
from scheduler.patrol.results import AttackCurves
from scheduler.planning.results import Plan

_COLOURS = ("#1668c9", "#d2352b", "#e09a1b", "#00896f", "#7b3fc4", "#596574", "#c2318f", "#8c4a2f")
_MEASURE_TITLES = {
    "catch_watching": "Stopped, if he has watched",
    "catch_blind": "Stopped, if he has not",
    "J": "How likely he thinks a patrol (J)",
}
_MOST_TICKS = 7


@dataclass(frozen=True, eq=False)
class Chart:
    """Panels that share an x axis. Each has the same lines, of shares from 0 to 1."""

    x_label: str
    xs: Floats
    panels: Mapping[str, Mapping[str, Floats]]
    marks: tuple[float, ...] = ()
    """Values of x to point out."""
    is_counted: bool = False

    @property
    def colours(self) -> dict[str, str]:
        return dict(zip(next(iter(self.panels.values())), cycle(_COLOURS)))

    @property
    def x_ticks(self) -> list[float]:
        most = max([*self.xs, *self.marks])
        return _ticks(most, least_step=float(self.is_counted))

    def y_ticks(self, panel: str) -> list[float]:
        most = np.nanmax([0.01, *np.concatenate(list(self.panels[panel].values()))])
        return _ticks(min(float(most), 1))

    def points(self, shares: Floats) -> list[tuple[float, float]]:
        return [
            (x, share)
            for x, share in zip(self.xs.tolist(), shares.tolist(), strict=True)
            if math.isfinite(share)
        ]


def _ticks(most: float, least_step: float = 0) -> list[float]:
    """Round values from 0 to at least `most`."""
    power = 10.0 ** math.floor(math.log10(most / _MOST_TICKS))
    step = max(least_step, next(size * power for size in (1, 2, 5, 10) if size * power * _MOST_TICKS >= most))
    return [number * step for number in range(math.ceil(most / step - 1e-9) + 1)]


def attack_chart(plan: Plan, curves: AttackCurves) -> Chart:
    """Every patrol method against the attack's time."""
    policy = plan.chosen.policy
    labels = {policy.method: f"this plan ({policy.method})"}
    labels |= {method: method for method in curves.by_method if method not in labels}
    unit_s, unit = (60, "minutes") if curves.attacks_s.max() > 300 else (1, "seconds")
    panels = {
        title: {label: curves.by_method[method][measure] for method, label in labels.items()}
        for measure, title in _MEASURE_TITLES.items()
    }
    marks = tuple(attack.attack_s / unit_s for attack in plan.site.settings.intruder.attack_s)
    xs = curves.attacks_s / unit_s
    return Chart(
        f"Time that an attack needs, in {unit}", xs, panels, tuple(mark for mark in marks if mark <= xs.max())
    )


def curve_chart(table: pd.DataFrame) -> Chart:
    """A sweep's results: against attack time if that varies, with a line for each number of units."""
    across = "attack_s" if "attack_s" in table else "units"
    has_lines = across != "units" and "units" in table
    by_line = table.assign(line=table["units"].map("units: {}".format) if has_lines else "")
    titles = {"residual_risk": "Risk left", "catch_watching": "Stopped by a patrol"}
    panels = {
        title: {line: rows[measure].to_numpy(float) for line, rows in by_line.groupby("line", sort=False)}
        for measure, title in titles.items()
    }
    label = "Time that an attack needs, in seconds" if across == "attack_s" else "Patrol units"
    return Chart(label, table[across].unique().astype(float), panels, is_counted=across == "units")
