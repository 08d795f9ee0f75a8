"""Plans cameras and patrols in turn, until neither gains."""

import secrets

import numpy as np

from brb.arrays import Floats
from brb.progress import Progress, silent
from scheduler.cameras.planner import CameraPlan, CameraPlanner
from scheduler.patrol.planner import MeasuredPolicy, PatrolPlanner
from scheduler.planning.checker import check_plan
from scheduler.planning.results import Deployment, Plan
from scheduler.planning.shift import Shift
from scheduler.site.model import Site

LEAST_CAMERA_NEED = 0.1
"""Cameras keep this share of their job on a road where patrols catch everything."""

_MOST_ROUNDS = 5
_LOYALTY = 0.015  # about as far as two camera searches end apart by chance
_WORTHWHILE_GAIN = 0.005  # as a share of the residual risk


def make_plan(site: Site, shift: Shift | None = None, progress: Progress = silent) -> Plan:
    """Aim the cameras and route the patrols for one shift, and check the result."""
    shift = shift or Shift()
    seed, patrols = patrol_planner(site, shift, progress)
    cameras = CameraPlanner(site, progress)
    chosen = deploy(cameras, patrols, shift.method, progress)
    progress("Measuring the baseline", None)
    return _issued(site, shift, seed, chosen, _baseline(cameras, patrols), patrols, cameras, progress)


def plan_patrols(site: Site, shift: Shift | None = None, progress: Progress = silent) -> Plan:
    """Route the patrols as if there were no cameras, and check the result."""
    shift = shift or Shift()
    seed, patrols = patrol_planner(site, shift, progress)
    chosen = Deployment(patrols.choose(shift.method, site.roads.benefit))
    return _issued(site, shift, seed, chosen, None, patrols, None, progress)


def patrol_planner(site: Site, shift: Shift, progress: Progress = silent) -> tuple[int, PatrolPlanner]:
    """The seed that a shift uses, and its patrols' planner."""
    site.require_roads()
    seed = secrets.randbits(128) if shift.seed is None else shift.seed
    return seed, PatrolPlanner(
        site,
        seed=seed,
        shift_s=shift.hours * 3600 if shift.laps is None else None,
        laps=shift.laps,
        extra_roads=shift.extra_roads,
        after=shift.after,
        progress=progress,
    )


def camera_need(benefit: Floats, policy: MeasuredPolicy) -> Floats:
    """What cover of each road is worth, given the patrols."""
    return benefit * np.maximum(1 - policy.measures.catch_watching, LEAST_CAMERA_NEED)


def deploy(
    cameras: CameraPlanner,
    patrols: PatrolPlanner,
    method: str,
    progress: Progress = silent,
    aimed: CameraPlan | None = None,
    routed: MeasuredPolicy | None = None,
) -> Deployment:
    """Patrols go where cameras are blind, and cameras look where patrols miss.

    Cameras that are `aimed` already keep near their tours, unless a fresh search is clearly better.
    Patrols start from how they are `routed`, if the fleet and the intruder are the same.
    """
    benefit = cameras.site.roads.benefit
    progress("Aiming the cameras", None)
    loyalty = _LOYALTY if aimed else 0.0
    aimed = aimed or cameras.together(benefit)
    best = Deployment(patrols.choose(method, benefit * (1 - aimed.cover), start_from=routed), aimed)
    for _ in range(_MOST_ROUNDS if aimed.tours else 0):
        risk = benefit @ best.residual_risk
        progress("Aiming the cameras where patrols miss", None)
        aimed = cameras.together(camera_need(benefit, best.policy), best.cameras, loyalty)
        best = Deployment(best.policy, aimed)
        if benefit @ best.residual_risk >= risk * (1 - _WORTHWHILE_GAIN):
            break
        rerouted = Deployment(
            patrols.choose(method, benefit * (1 - aimed.cover), start_from=best.policy), aimed
        )
        if benefit @ rerouted.residual_risk >= benefit @ best.residual_risk * (1 - _WORTHWHILE_GAIN):
            break
        best = rerouted
    return best


def _baseline(cameras: CameraPlanner, patrols: PatrolPlanner) -> Deployment:
    """The best published patrol method, with each camera on the tour that is best for itself."""
    benefit = cameras.site.roads.benefit
    aimed = cameras.each_for_itself(camera_need(benefit, patrols.baseline(benefit)))
    return Deployment(patrols.baseline(benefit * (1 - aimed.cover)), aimed)


def _issued(
    site: Site,
    shift: Shift,
    seed: int,
    chosen: Deployment,
    baseline: Deployment | None,
    patrols: PatrolPlanner,
    cameras: CameraPlanner | None,
    progress: Progress,
) -> Plan:
    progress("Drawing and checking this shift's routes", None)
    routes = patrols.issue(chosen.policy)
    check_plan(site, routes, patrols.shift_s, chosen.tours)
    return Plan(site, seed, shift.start, chosen, baseline, routes, patrols, cameras, shift.notes)
