"""Proposes where new cameras should go: one at a time, each where it adds most to those before it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from brb.arrays import Floats, Ints
from brb.errors import InputError
from brb.progress import Progress, silent
from scheduler.cameras.planner import CameraPlanner
from scheduler.cameras.quality import PictureQuality
from scheduler.planning.plan import camera_need
from scheduler.planning.scenario import NewCamera, Scenario
from scheduler.planning.sweeps import PointWorth
from scheduler.planning.whatif import Standing
from scheduler.planning.workers import LocalCores, Workers
from scheduler.site.cameras import build_camera
from scheduler.site.model import Site

MOST_NEW_CAMERAS = 500
_LONGEST_STRETCH_M = 150.0
_SPOTS_PER_TASK = 48
_MOST_TASKS_PER_ROUND = 32
_WORTHLESS = 1e-9


class _Ground(NamedTuple):
    site: Site
    quality: PictureQuality
    point_weight: Floats
    covered: Floats


@dataclass(frozen=True, eq=False)
class _Offer:
    """What a camera at one spot would add."""

    gain: float
    points: Ints
    shown: Floats


def _offers(ground: _Ground, spots_m: Floats) -> list[_Offer]:
    defaults = ground.site.settings.cameras
    cameras = (
        build_camera(str(number), (x, y), defaults, {}, kind="ptz") for number, (x, y) in enumerate(spots_m)
    )
    planner = CameraPlanner(replace(ground.site, cameras=tuple(cameras)), quality=ground.quality)
    state = planner.assigner.each_for_itself(ground.point_weight, covered=ground.covered, is_hasty=True)
    problem = planner.assigner.problem
    offers = [_Offer(0.0, np.empty(0, dtype=np.int64), np.empty(0))] * len(spots_m)
    for position, camera in enumerate(planner.sight.cameras):
        pairs = slice(*problem.pair_start[position : position + 2])
        points, shown = problem.pair_point[pairs], state.shown[pairs]
        gain = ground.point_weight[points] @ np.maximum(shown - ground.covered[points], 0)
        offers[int(camera.id)] = _Offer(float(gain), points, shown)
    return offers


def _spots(site: Site) -> tuple[Floats, Ints]:
    """Every junction in the open air, and points along long roads, each with a road that it lies on."""
    roads = site.roads
    open_air = np.flatnonzero(roads.has_line & (roads.level >= 0))
    counts = np.maximum(np.ceil(shapely.length(roads.lines[open_air]) / _LONGEST_STRETCH_M), 1).astype(int)
    road = np.repeat(open_air, counts + 1)
    shares = np.concatenate([np.empty(0), *(np.linspace(0, 1, count + 1) for count in counts)])
    spots_m = shapely.get_coordinates(
        shapely.line_interpolate_point(roads.lines[road], shares, normalized=True)
    )
    named_first = np.argsort([not roads.names[each] for each in road], kind="stable")
    spots_m, first = np.unique(spots_m[named_first].round(1), axis=0, return_index=True)
    return spots_m, road[named_first][first]


def check_count(count: int) -> None:
    if not 1 <= count <= MOST_NEW_CAMERAS:
        raise InputError(f"{count} cameras cannot be added", f"Give a number from 1 to {MOST_NEW_CAMERAS}.")


def propose_cameras(
    standing: Standing, count: int, workers: Workers | None = None, progress: Progress = silent
) -> tuple[Scenario, pd.DataFrame]:
    """Up to `count` spots for PTZ cameras, as a scenario and as a table with each one's own gain."""
    check_count(count)
    site, cameras, plan = standing.site, standing.cameras, standing.deployment.cameras
    spots_m, spot_road = _spots(site)
    if plan is None or not len(cameras.points.road):
        raise InputError("no road in the open air has a geometry", "Give roads.csv a geometry column.")
    need = cameras.point_weight(camera_need(site.roads.benefit, standing.deployment.policy))
    covered, worth = cameras.assigner.point_cover(plan.state), PointWorth.of(standing)

    # No spot gains more than all that is left within its range, nor more than when it was last tried.
    left, range_m = need * (1 - covered), site.settings.cameras.range_m
    tree = KDTree(cameras.points.positions_m)
    most_gain = np.array([left[tree.query_ball_point(spot_m, range_m)].sum() for spot_m in spots_m])
    fresh: dict[int, _Offer] = {}
    chosen: list[int] = []
    rows, tasks = [], 1
    while len(chosen) < count and most_gain.max() > _WORTHLESS:
        if (best := int(most_gain.argmax())) not in fresh:
            stale = [spot for spot in np.argsort(-most_gain, kind="stable").tolist() if spot not in fresh]
            batch = stale[: tasks * _SPOTS_PER_TASK]
            parts = (workers or LocalCores()).map(
                _offers,
                _Ground(site, cameras.quality, need, covered),
                np.array_split(spots_m[batch], -(-len(batch) // _SPOTS_PER_TASK)),
                f"Trying spots for camera {len(chosen) + 1} of {count}",
                progress,
            )
            fresh.update(zip(batch, (offer for part in parts for offer in part), strict=True))
            most_gain[batch] = [fresh[spot].gain for spot in batch]
            tasks = min(2 * tasks, _MOST_TASKS_PER_ROUND)
            continue
        offer, tasks = fresh[best], 1
        added = np.maximum(offer.shown - covered[offer.points], 0)
        covered[offer.points] += added
        chosen.append(best)
        rows.append((worth.risk[offer.points] @ added, worth.cover[offer.points] @ added))
        is_far = np.hypot(*(spots_m - spots_m[best]).T) > 2 * range_m
        fresh = {spot: kept for spot, kept in fresh.items() if is_far[spot]}

    table = pd.DataFrame(rows, columns=["risk_removed", "cover_added"])
    places = site.projection.to_lon_lat(spots_m[chosen]).round(7)
    columns = {"x": 0, "y": 1} if site.projection.is_local else {"lat": 1, "lon": 0}
    where = pd.DataFrame({name: places[:, column] for name, column in columns.items()})
    added_cameras = tuple(NewCamera(at=f"{one:.7f}, {two:.7f}", kind="ptz") for one, two in where.to_numpy())
    where["road"] = [site.roads.ids[road] for road in spot_road[chosen]]
    where["street"] = [site.roads.names[road] for road in spot_road[chosen]]
    return Scenario(cameras_added=added_cameras), where.join(table)
