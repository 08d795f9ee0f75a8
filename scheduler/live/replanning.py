"""Plans for a changed site from the tours in force, which is far quicker than searching for new ones."""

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
    benefit, aimed = site.roads.benefit, earlier.deployment.cameras
    assert aimed is not None, "a standing always has its cameras planned"
    cameras = CameraPlanner(site, progress, reusing=earlier.cameras)
    seed, patrols = patrol_planner(site, shift, progress)
    aimed = cameras.carried_on(benefit, earlier.cameras, aimed)
    # The old round serves an alert far from it poorly, and now and then a new search finds no round at all.
    unseen = benefit * (1 - aimed.cover)
    searched = [patrols.choose(shift.method, unseen, start) for start in (None, earlier.deployment.policy)]
    routed = max(searched, key=lambda policy: unseen @ policy.measures.catch_watching)
    aimed = cameras.carried_on(camera_need(benefit, routed), cameras, aimed)
    return Standing(site, replace(shift, seed=seed), cameras, patrols, Deployment(routed, aimed))
