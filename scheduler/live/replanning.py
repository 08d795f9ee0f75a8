"""Carries a plan over to a changed site. With many cameras, that is far quicker than a new search."""

from dataclasses import replace

from brb.progress import Progress
from scheduler.cameras.planner import CameraPlanner
from scheduler.planning.plan import camera_need, patrol_planner
from scheduler.planning.results import Deployment
from scheduler.planning.shift import Shift
from scheduler.planning.whatif import Standing
from scheduler.site.model import Site


def adapted(earlier: Standing, site: Site, shift: Shift, progress: Progress) -> Standing:
    """A camera changes its tour only where that gains. The picture rules must be those of `earlier`."""
    benefit, routed, aimed = site.roads.benefit, earlier.deployment.policy, earlier.deployment.cameras
    assert aimed is not None, "a standing always has its cameras planned"
    cameras = CameraPlanner(site, progress, reusing=earlier.cameras)
    seed, patrols = patrol_planner(site, shift, progress)
    aimed = cameras.carried_on(camera_need(benefit, routed), earlier.cameras, aimed)
    routed = patrols.choose(shift.method, benefit * (1 - aimed.cover), start_from=routed)
    aimed = cameras.carried_on(camera_need(benefit, routed), cameras, aimed)
    return Standing(site, replace(shift, seed=seed), cameras, patrols, Deployment(routed, aimed))
