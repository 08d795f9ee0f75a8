"""Writes `report.html`."""

import math
from dataclasses import dataclass
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np

from brb.arrays import Floats, Ints
from scheduler.planning.results import Deployment, Plan
from scheduler.reports import caveats
from scheduler.reports.charts import attack_chart
from scheduler.reports.drawing import Drawing, can_draw
from scheduler.reports.pages import write_page
from scheduler.reports.sheets import sheet_name
from scheduler.reports.streets import worst_streets
from scheduler.reports.tables import watched_names
from scheduler.reports.tracks import timed_points
from scheduler.reports.wording import clock, duration, percent
from scheduler.site.names import Names

_WORST_STREETS = 10
_RISK_BANDS = (0.05, 0.15, 0.35, 0.7)
_COVER_BANDS = (0.7, 0.45, 0.2, 1e-9)
_COVER_LABELS = ("over 70%", "45 to 70%", "20 to 45%", "under 20%", "none: blind")
_BANDS = len(_RISK_BANDS) + 1
_UNIFORM_SHARE = 0.85
"""With this much of the length in the worst band, the map opens on where the risk gathers instead."""
_UNIT_COLOURS = ("#7b3fc4", "#00896f", "#c2318f", "#3d5a98", "#7a6a00", "#0089a8", "#8c4a2f", "#4d7c0f")
_STRETCHES_PER_LAP = 8
_MOST_STRETCHES = 500


@dataclass(frozen=True)
class _DrawnRoute:
    unit: int
    colour: str
    depot: Floats
    points: str
    seconds: str


def _drawn_routes(plan: Plan, drawing: Drawing) -> list[_DrawnRoute]:
    drawn = []
    for route, colour in zip(plan.routes, cycle(_UNIT_COLOURS)):
        points_m, times_s = timed_points(drawing.lines, route)
        if len(points_m):
            seconds = " ".join(f"{time_s:.6g}" for time_s in times_s.tolist())
            drawn.append(
                _DrawnRoute(
                    route.unit, colour, drawing.placed(points_m[0]), drawing.points(points_m), seconds
                )
            )
    return drawn


def _share_bands(risk: Floats, length_m: Floats) -> Ints:
    """Equal shares of the risk, from where it lies thinnest to where it gathers."""
    order = np.argsort(risk / length_m, kind="stable")
    below = (np.cumsum(risk[order]) - risk[order] / 2) / max(risk.sum(), 1e-300)
    return np.asarray(below * _BANDS, dtype=np.int64)[np.argsort(order)]


def _map(plan: Plan, baseline: Deployment) -> dict[str, object]:
    drawing, chosen, shift_s = Drawing(plan.site), plan.chosen, plan.patrols.shift_s
    stretch_s = max(min(plan.patrols.lap_s, shift_s) / _STRETCHES_PER_LAP, shift_s / _MOST_STRETCHES)
    stretch_s = round(stretch_s / 60) * 60 if stretch_s > 60 else stretch_s
    moments = [
        clock(plan.start, min(step * stretch_s, shift_s))
        for step in range(math.ceil(shift_s / stretch_s) + 1)
    ]
    measures, in_use = chosen.policy.measures, {tour.camera.id: tour.camera for tour in chosen.tours}
    figures = (chosen.residual_risk, measures.catch_watching, chosen.cover, measures.max_gap_s)
    roads, risk_band = plan.site.roads, np.digitize(chosen.residual_risk, _RISK_BANDS)
    share_band = _share_bands(roads.benefit * chosen.residual_risk, roads.length_m)
    return {
        "drawing": drawing,
        "risk_band": risk_band,
        "share_band": share_band,
        "share_lengths_m": np.bincount(share_band, roads.length_m, _BANDS),
        "is_uniform": np.average(risk_band == _BANDS - 1, weights=roads.length_m) > _UNIFORM_SHARE,
        "baseline_band": np.digitize(baseline.residual_risk, _RISK_BANDS),
        "cover_band": np.digitize(chosen.cover, _COVER_BANDS),
        "cover_labels": _COVER_LABELS,
        "band_labels": [f"{100 * low:.0f} to {high:.0%}" for low, high in pairwise((0, *_RISK_BANDS, 1))],
        "tooltips": [
            f"{name}\nRisk {percent(risk)}, stopped {percent(catch)}, cover {percent(cover)}, "
            f"wait {duration(gap_s)}"
            for name, risk, catch, cover, gap_s in zip(Names(roads).streets(), *figures, strict=True)
        ],
        "cameras": [
            (in_use.get(camera.id, camera), camera.id in in_use)
            for camera in (() if drawing.is_schematic else plan.site.cameras)
        ],
        "routes": _drawn_routes(plan, drawing),
        "stretch_s": stretch_s,
        "stretches": [f"{begin} to {end}" for begin, end in pairwise(moments)],
    }


def write_report(plan: Plan, baseline: Deployment, path: Path) -> None:
    curves = plan.patrols.attack_curves(plan.chosen.policy, plan.site.roads.benefit) if plan.routes else None
    write_page(
        "report.html",
        path,
        plan=plan,
        summary=plan.summary,
        baseline=plan.baseline_summary,
        attack_time=caveats.attack_time(plan.site),
        attention=[*caveats.attention(plan), *(caveats.quicker_intruder(plan, curves) if curves else ())],
        assumptions=list(caveats.assumptions(plan.site)),
        map=_map(plan, baseline) if can_draw(plan.site) else None,
        worst=list(worst_streets(plan, _WORST_STREETS).itertuples()),
        catch_blind_bound=plan.patrols.catch_blind_bound(plan.site.roads.benefit),
        chart=attack_chart(plan, curves) if curves else None,
        names=Names(plan.site.roads),
        sheet_name=sheet_name,
        watched_names=watched_names,
    )
