"""Many what-ifs at once: each camera's loss, and a range of units or attack times."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from brb.arrays import Floats, Ints
from brb.errors import InputError
from brb.progress import Progress, silent
from scheduler.cameras.assignment import Assigner
from scheduler.cameras.planner import CameraPlan, CameraPlanner
from scheduler.cameras.search import Goal, State
from scheduler.planning.plan import camera_need
from scheduler.planning.results import Summary
from scheduler.planning.scenario import Scenario
from scheduler.planning.shift import Shift
from scheduler.planning.whatif import Standing, have_same_patrols
from scheduler.planning.workers import LocalCores, Workers
from scheduler.site.documents import validated
from scheduler.site.model import Site

MOST_CURVE_POINTS = 200
_CAMERAS_PER_TASK = 16
_CURVE_COLUMNS = [
    "residual_risk",
    "residual_risk_margin",
    "cover",
    "J",
    "catch_blind",
    "catch_watching",
    "max_gap_s",
]


class PointWorth(NamedTuple):
    """What full cover of each road point adds to the site's cover, and takes from its residual risk."""

    cover: Floats
    risk: Floats

    @classmethod
    def of(cls, standing: Standing) -> "PointWorth":
        share = standing.site.roads.benefit / standing.site.roads.benefit.sum()
        missed = share * (1 - standing.deployment.policy.measures.catch_watching)
        return cls(standing.cameras.point_weight(share), standing.cameras.point_weight(missed))


class _Aimed(NamedTuple):
    assigner: Assigner
    goal: Goal
    state: State
    worth: PointWorth


def _losses(aimed: _Aimed, positions: Ints) -> list[tuple[float, float, float]]:
    assigner, goal, today, worth = aimed
    shown = assigner.point_cover(today)
    rows = []
    for position in positions.tolist():
        state = today.copied()
        assigner.switch_off(state, position)
        at_once = shown - assigner.point_cover(state)
        assigner.adjust(state, goal, assigner.neighbours(position))
        lost = shown - assigner.point_cover(state)
        rows.append((float(worth.risk @ lost), float(worth.risk @ at_once), float(worth.cover @ lost)))
    return rows


def each_camera_off(
    standing: Standing, workers: Workers | None = None, progress: Progress = silent
) -> pd.DataFrame:
    """Every camera online, the costliest loss first. Its neighbours turn, but patrols do not change."""
    cameras, plan, summary = standing.cameras, standing.deployment.cameras, standing.summary
    if plan is None or not plan.tours:
        raise InputError("the site has no camera in use", "Add some with `brb import SITE --cameras FILE`.")
    need = camera_need(standing.site.roads.benefit, standing.deployment.policy)
    goal, _ = cameras.assigner.goal(cameras.point_weight(need))
    in_use = np.flatnonzero(plan.state.sizes)
    parts = (workers or LocalCores()).map(
        _losses,
        _Aimed(cameras.assigner, goal, plan.state, PointWorth.of(standing)),
        np.array_split(in_use, -(-len(in_use) // _CAMERAS_PER_TASK)),
        "Switching each camera off",
        progress,
    )
    columns = ["risk_added", "risk_added_at_once", "cover_lost"]
    losses = pd.DataFrame([row for part in parts for row in part], columns=columns)
    losses.index = pd.Index([cameras.sight.cameras[position].id for position in in_use])
    online = [camera for camera in standing.site.cameras if camera.online]
    table = losses.reindex([camera.id for camera in online], fill_value=0).reset_index(names="id")
    table.insert(1, "name", [camera.name for camera in online])
    table["residual_risk"] = summary.residual_risk + table["risk_added"]
    table["cover"] = summary.cover - table["cover_lost"]
    return table.sort_values(["risk_added", "cover_lost"], ascending=False, kind="stable", ignore_index=True)


@dataclass(frozen=True)
class _Setting:
    site: Site
    shift: Shift
    cameras: CameraPlanner
    aimed: CameraPlan | None
    summary: Summary


def _planned_point(setting: _Setting, point: dict[str, float]) -> dict[str, object]:
    site = validated(Scenario, point).apply(setting.site)
    try:
        summary = setting.summary
        if not have_same_patrols(site, setting.site):
            summary = Standing.planned(site, setting.shift, setting.cameras, aimed=setting.aimed).summary
    except InputError as error:
        return {"problem": str(error)}
    return {"problem": "", **summary.as_json()}


def curve_points(units: Sequence[float] = (), attacks_s: Sequence[float] = ()) -> list[dict[str, float]]:
    """Each number of units with each attack time."""
    ranges = {
        name: sorted(set(values))
        for name, values in {"units": units, "attack_s": attacks_s}.items()
        if values
    }
    if math.prod(map(len, ranges.values())) > MOST_CURVE_POINTS:
        raise InputError(f"the sweep is past the limit of {MOST_CURVE_POINTS} plans", "Use larger steps.")
    points = [dict(zip(ranges, values, strict=True)) for values in product(*ranges.values()) if values]
    for point in points:
        if (count := validated(Scenario, point).units) is not None:
            point["units"] = count
    return points


def curve(
    standing: Standing,
    points: list[dict[str, float]],
    workers: Workers | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A full plan at each point. One that cannot be met says why."""
    setting = _Setting(
        standing.site, standing.shift, standing.cameras, standing.deployment.cameras, standing.summary
    )
    rows = (workers or LocalCores()).map(_planned_point, setting, points, "Planning each case", progress)
    return pd.DataFrame(points).join(pd.DataFrame(rows, columns=[*_CURVE_COLUMNS, "problem"]))
