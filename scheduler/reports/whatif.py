"""A what-if's answer in words and tables, and as a page with a difference map."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from brb.files import staged_files
from brb.tables import write_csv
from scheduler.planning.questions import Answer
from scheduler.planning.whatif import Comparison
from scheduler.reports import caveats
from scheduler.reports.charts import curve_chart
from scheduler.reports.drawing import Drawing, can_draw
from scheduler.reports.outputs import write_json
from scheduler.reports.pages import write_page
from scheduler.reports.tables import summary_rows
from scheduler.reports.wording import counted, duration, percent
from scheduler.site.names import Names

_TABLES = ("roads", "proposed_cameras", "each_camera_off", "curve")
_CHANGE_BANDS = (-0.2, -0.05, -0.01, 0.01, 0.05, 0.2)
_BAND_COLOURS = ("#12528f", "#3f8fd0", "#a5cbe9", "#b8bfc7", "#f4b98a", "#e2602f", "#93141f")
_MOST_CHANGES_NAMED = 4


@dataclass(frozen=True)
class Section:
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""


def _points(share: float) -> str:
    return f"{round(100 * share, 2) + 0.0:+.2f}"


def _change(comparison: Comparison) -> str:
    changes = list(comparison.scenario.sentences())
    if len(changes) > _MOST_CHANGES_NAMED:
        changes[_MOST_CHANGES_NAMED - 1 :] = [f"{len(changes) - _MOST_CHANGES_NAMED + 1} more things change"]
    return " and ".join(filter(None, (", ".join(changes[:-1]), *changes[-1:])))


def headline(answer: Answer) -> str:
    comparison = answer.comparison
    if change := _change(comparison):
        return f"If {change}: {comparison.verdict[0].lower()}{comparison.verdict[1:]}"
    if "proposed_cameras" in answer.tables:
        return "No spot was found where another camera would add anything."
    today = f"Today's risk left is {percent(comparison.before.residual_risk)}."
    for worst in answer.tables.get("each_camera_off", pd.DataFrame()).head(1).itertuples():
        if (cost := _points(worst.risk_added)) != _points(0):
            return f"{today} Losing camera {worst.id} would cost most: {cost} points."
    return today if answer.tables else comparison.verdict


def sections(answer: Answer) -> Iterator[Section]:
    comparison, tables = answer.comparison, answer.tables
    if (proposed := tables.get("proposed_cameras")) is not None and len(proposed):
        yield _proposals(proposed)
    if _change(comparison) or not tables:
        rows = summary_rows(comparison.before.as_json(), comparison.after.as_json(), as_words="{:.2%}".format)
        yield Section("Before and after", ["", "Today", "Changed"], rows, _lost_roads(comparison))
    if len(comparison.most_changed):
        yield _most_changed(comparison)
    if "each_camera_off" in tables:
        yield _losses(tables["each_camera_off"])
    if "curve" in tables:
        yield _curve(tables["curve"])


def _lost_roads(comparison: Comparison) -> str:
    lost = int((comparison.today.patrols.patrollable & ~comparison.changed.patrols.patrollable).sum())
    has_closures = lost and comparison.scenario.roads_closed
    return (
        f"Patrols can no longer reach {counted(lost, 'road')}, whose risk still counts."
        if has_closures
        else ""
    )


def _most_changed(comparison: Comparison) -> Section:
    roads, sides = comparison.today.site.roads, (comparison.today.deployment, comparison.changed.deployment)
    pairs = [[side.residual_risk for side in sides], [side.cover for side in sides]]
    names = Names(roads)
    rows = [
        [
            roads.ids[road],
            names.street(road).removesuffix(f" ({roads.ids[road]})"),
            *(" to ".join(percent(side[road]) for side in pair) for pair in pairs),
        ]
        for road in comparison.most_changed
    ]
    headings = ["Road", "Street", "Risk", "Camera cover"]
    return Section("The roads most changed", headings, rows, _chance_note(comparison))


def _chance_note(comparison: Comparison) -> str:
    is_rerouted = comparison.today.deployment.policy is not comparison.changed.deployment.policy
    note = "The patrols were planned again, so one road's figures move more by chance than the total."
    return note * is_rerouted


def _proposals(table: pd.DataFrame) -> Section:
    rows = [
        [
            str(rank),
            f"{row[0]:.9g},{row[1]:.9g}",
            row.street or f"road {row.road}",
            _points(-row.risk_removed),
            _points(row.cover_added),
        ]
        for rank, row in enumerate(table.itertuples(index=False), start=1)
    ]
    headings = ["", ",".join(table.columns[:2]).upper(), "On", "Risk, points", "Cover, points"]
    note = "Each row is what that camera adds to those above it. The total also lets its neighbours turn."
    return Section("Where new PTZ cameras add most", headings, rows, note)


def _losses(table: pd.DataFrame) -> Section:
    rows = [
        [row.id, row.name, _points(row.risk_added_at_once), _points(row.risk_added), _points(-row.cover_lost)]
        for row in table.itertuples(index=False)
    ]
    headings = ["Camera", "Name", "Risk at once", "Once others turn", "Cover"]
    return Section(
        "What each camera's loss costs", headings, rows, "In percentage points, with today's patrols."
    )


def _curve(table: pd.DataFrame) -> Section:
    swept = {key: label for key, label in {"units": "Units", "attack_s": "Attack, s"}.items() if key in table}
    rows = []
    for point in table.to_dict("records"):
        figures = [point["problem"], "", "", ""]
        if not point["problem"]:
            risk = f"{percent(point['residual_risk'])} ± {100 * point['residual_risk_margin']:.1f}"
            figures = [
                risk,
                percent(point["catch_watching"]),
                percent(point["cover"]),
                duration(point["max_gap_s"]),
            ]
        rows.append([*(f"{point[key]:g}" for key in swept), *figures])
    headings = [*swept.values(), "Risk left", "Stopped by a patrol", "Camera cover", "Longest wait"]
    return Section("The curve", headings, rows)


def _roads_table(comparison: Comparison) -> pd.DataFrame:
    roads = comparison.today.site.roads
    table = pd.DataFrame({"id": roads.ids, "name": roads.names, "benefit": roads.benefit})
    for side, standing in (("before", comparison.today), ("after", comparison.changed)):
        table[f"risk_{side}"], table[f"cover_{side}"] = (
            standing.deployment.residual_risk,
            standing.deployment.cover,
        )
    return table


def _map(comparison: Comparison) -> dict[str, object]:
    today, changed = comparison.today, comparison.changed
    old = {camera.id: camera for camera in today.site.cameras}
    edges = [f"{100 * edge:+.0f}" for edge in _CHANGE_BANDS]
    labels = [
        f"below {edges[0]}",
        *(f"{low} to {high}" for low, high in pairwise(edges)),
        f"above {edges[-1]}",
    ]
    risks = (today.deployment.residual_risk, changed.deployment.residual_risk)
    return {
        "drawing": Drawing(today.site),
        "note": _chance_note(comparison),
        "colours": [_BAND_COLOURS[band] for band in np.digitize(comparison.risk_change, _CHANGE_BANDS)],
        "legend": list(zip(_BAND_COLOURS, labels, strict=True))[::-1],
        "is_closed": changed.site.roads.start != today.site.roads.start,
        "tooltips": [
            f"{name}\nRisk {percent(before)} → {percent(after)}"
            for name, before, after in zip(Names(today.site.roads).streets(), *risks, strict=True)
        ],
        "cameras": [
            (camera, "" if camera == old.get(camera.id) else "new" if camera.online else "off")
            for camera in changed.site.cameras
        ],
    }


def write_answer(answer: Answer, folder: Path) -> None:
    comparison, site = answer.comparison, answer.comparison.changed.site
    tables = {"roads": _roads_table(comparison), **answer.tables}
    with staged_files(folder) as scratch:
        write_json(answer.as_json(), scratch / "whatif.json")
        for name, table in tables.items():
            write_csv(table, scratch / f"whatif_{name}.csv")
        write_page(
            "whatif.html",
            scratch / "whatif.html",
            site=site,
            headline=headline(answer),
            sections=list(sections(answer)),
            map=_map(comparison) if can_draw(site) and _change(comparison) else None,
            chart=curve_chart(tables["curve"]) if "curve" in tables else None,
            assumptions=list(caveats.assumptions(site)),
        )
    for name in set(_TABLES) - set(tables):
        (folder / f"whatif_{name}.csv").unlink(missing_ok=True)
