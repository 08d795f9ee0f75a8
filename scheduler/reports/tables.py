"""A plan as tables, and as the document in `plan.json`."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from scheduler.patrol.results import RoadMeasures
from scheduler.planning.results import Plan
from scheduler.planning.shift import PLAN_FORMAT
from scheduler.reports.wording import duration, percent
from scheduler.site.model import Roads
from scheduler.site.names import Names

_ROUTE_COLUMNS = ["unit", "road", "from", "to", "enter_s", "leave_s", "name"]
_CAMERA_COLUMNS = [
    *("id", "name", "kind", "view", "preset", "pan_deg", "tilt_deg", "fov_deg"),
    *("dwell_s", "move_s", "cycle_s", "timeliness", "watches", "assumed", "note"),
]


def measures_table(roads: Roads, measures: RoadMeasures) -> pd.DataFrame:
    return pd.DataFrame({"id": roads.ids, "benefit": roads.benefit, **asdict(measures), "name": roads.names})


def roads_table(plan: Plan) -> pd.DataFrame:
    table = measures_table(plan.site.roads, plan.chosen.policy.measures)
    table.insert(2, "cover", plan.chosen.cover)
    table.insert(table.columns.get_loc("name"), "residual_risk", plan.chosen.residual_risk)
    return table.assign(patrollable=plan.patrols.patrollable, visits=plan.visits)


def routes_table(plan: Plan) -> pd.DataFrame:
    roads = plan.site.roads
    ids, names, junctions = (
        np.array(text, dtype=object) for text in (roads.ids, roads.names, roads.junctions)
    )
    tables = []
    for route in plan.routes:
        ends = np.array([roads.start[route.road], roads.end[route.road]])
        entries, exits = junctions[np.where(route.forward, ends, ends[::-1])]
        times_s = (route.enter_s.round(6), route.leave_s.round(6))
        columns = (route.unit, ids[route.road], entries, exits, *times_s, names[route.road])
        tables.append(pd.DataFrame(dict(zip(_ROUTE_COLUMNS, columns, strict=True))))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_ROUTE_COLUMNS)


def watched_names(roads: Roads, watched: tuple[int, ...], most: int = 3) -> str:
    """The streets that a view shows most of."""
    named = [road for road in watched if roads.names[road]] or watched
    return ", ".join(list(dict.fromkeys(map(Names(roads).brief, named)))[:most])


def cameras_table(plan: Plan) -> pd.DataFrame:
    """A row for each view of each camera, and one for each camera that holds none."""
    tours = {tour.camera.id: tour for tour in plan.chosen.tours}
    rows: list[dict[str, Any]] = []
    for camera in plan.site.cameras:
        about: dict[str, Any] = {
            "id": camera.id,
            "name": camera.name,
            "kind": "ptz" if camera.is_ptz else "fixed",
            "assumed": " ".join(sorted(camera.assumed)),
            "note": "; ".join(note.text for note in plan.camera_notes if note.camera == camera.id),
        }
        if (tour := tours.get(camera.id)) is None:
            rows.append(about)
            continue
        timing = {
            "dwell_s": tour.dwell_s,
            "cycle_s": round(tour.cycle_s, 3),
            "timeliness": round(tour.timeliness, 6),
        }
        for number, stop in enumerate(tour.stops, start=1):
            own = {
                "view": number,
                "preset": stop.preset,
                "move_s": round(stop.move_s, 3),
                **stop.view._asdict(),
            }
            rows.append({**about, **timing, **own, "watches": watched_names(plan.site.roads, stop.roads)})
    return pd.DataFrame(rows, columns=_CAMERA_COLUMNS).astype({"view": "Int64"})


def summary_rows(
    *summaries: dict[str, Any], has_cameras: bool = True, as_words: Callable[[float], str] = percent
) -> list[list[str]]:
    """The figures that sum a plan up, in words, with a column for each summary."""
    shares = {
        **({"residual_risk": "Risk left", "cover": "Camera cover"} if has_cameras else {}),
        "catch_watching": "Stopped, if he has watched",
        "catch_blind": "Stopped, if he has not",
        "J": "How likely he thinks a patrol",
    }
    rows = [[f"{label} ({key})", *(as_words(own[key]) for own in summaries)] for key, label in shares.items()]
    times = {"max_gap_s": "Longest wait for a patrol", "lap_s": "One lap"}
    return rows + [
        [label, *(duration(own[key]) for own in summaries)]
        for key, label in times.items()
        if key in summaries[0]
    ]


def plan_document(plan: Plan) -> dict[str, Any]:
    roads, baseline = plan.site.roads, plan.baseline_summary
    return {
        "format": PLAN_FORMAT,
        "site": plan.site.name,
        "seed": plan.seed,
        "start": None if plan.start is None else plan.start.isoformat(),
        "shift_s": plan.patrols.shift_s,
        "method": plan.chosen.policy.method,
        "policy": plan.chosen.policy.description,
        "summary": plan.summary.as_json(),
        **({"baseline": baseline.as_json()} if baseline else {}),
        "lap_is_exact": bool(plan.patrols.lap_is_exact),
        "catch_blind_bound": plan.patrols.catch_blind_bound(roads.benefit),
        "driven_m": plan.driven_m,
        "share_visited": plan.share_visited,
        "depots": [roads.junctions[route.depot] for route in plan.routes],
        "unpatrollable": plan.unpatrollable,
        "camera_notes": [asdict(note) for note in plan.camera_notes],
        "notes": list(plan.notes),
        "handover": plan.patrols.handover(plan.routes).to_json(),
    }
