"""Camera assignment beside HiGHS on a dense site, and beside cameras that aim each for itself on the demo."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import block_array, coo_array

from scheduler.cameras.planner import CameraPlanner
from scheduler.site.demo import DEMO_FOLDER
from scheduler.site.folder import load_site
from tests.sites import grid_streets, make_site, scattered_cameras


def solve_with_highs(planner, seconds):
    """Choose a view a camera. Each point takes one quality at most, from a chosen view that gives it."""
    problem = planner.assigner.problem
    view_count, point_count = len(problem.tilt_deg), len(planner.points.road)
    entry_view = np.repeat(np.arange(view_count), np.diff(problem.entry_start))
    offers, entry_offer = np.unique(
        np.column_stack([problem.pair_point[problem.entry_pair], problem.entry_quality]),
        axis=0,
        return_inverse=True,
    )
    offer_point = offers[:, 0].astype(int)
    view_camera = np.repeat(np.arange(len(problem.slew_dps)), np.diff(problem.view_start))

    def ones(rows, columns, shape=None):
        return coo_array((np.ones(len(rows)), (rows, columns)), shape)

    each_offer = np.arange(len(offers))
    matrix = block_array(
        [
            [ones(view_camera, np.arange(view_count)), None],
            [None, ones(offer_point, each_offer, (point_count, len(offers)))],
            [-ones(entry_offer, entry_view), ones(each_offer, each_offer)],
        ]
    )
    limits = np.r_[np.ones(matrix.shape[0] - len(offers)), np.zeros(len(offers))]
    worth = planner.point_weight(planner.site.roads.benefit)[offer_point] * offers[:, 1]
    started = time.perf_counter()
    result = milp(
        np.r_[np.zeros(view_count), -worth],
        integrality=np.r_[np.ones(view_count), np.zeros(len(offers))],
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(matrix, ub=limits),
        options={"time_limit": seconds},
    )
    return -(result.fun or 0), -(result.mip_dual_bound or -np.inf), time.perf_counter() - started


def compare_with_highs(label, seed, size, seconds, **columns):
    with TemporaryDirectory() as folder:
        cameras = scattered_cameras(100, 80 * (size - 1), seed, **columns)
        site = make_site(Path(folder), grid_streets(size, seed=seed), cameras, "[cameras]\nmax_views = 1")
    planner = CameraPlanner(site)
    planner.together(site.roads.benefit)
    started = time.perf_counter()
    ours = site.roads.benefit @ planner.together(site.roads.benefit).cover
    our_s = time.perf_counter() - started
    theirs, bound, their_s = solve_with_highs(planner, seconds)
    print(
        f"{label}, {len(planner.assigner.views):,} views: ours {ours:.3f} in {our_s:.3f} s; "
        f"HiGHS {theirs:.3f} (bound {bound:.3f}) in {their_s:.1f} s; "
        f"ours is {ours / max(theirs, 1e-9):.2%} of its answer (target 99%) "
        f"in 1/{their_s / our_s:.0f} of its time (target 1/100)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="HiGHS's time limit")
    parser.add_argument("--seed", type=int, default=11)
    options = parser.parse_args()

    site = load_site(DEMO_FOLDER)
    planner, benefit = CameraPlanner(site), site.roads.benefit
    together, alone = (
        np.average(aim(benefit).cover, weights=benefit) for aim in (planner.together, planner.each_for_itself)
    )
    print(f"Demo cover: {together:.3f} together, {alone:.3f} alone: {together / alone:.3f}× (target 1.15)")
    compare_with_highs("100 default cameras", options.seed, 12, options.seconds)
    # HiGHS drowns in the default cameras' views. With less zoom it gets near its own bound, a harder test.
    compare_with_highs("100 cameras with a 2× zoom", options.seed, 10, options.seconds, min_fov_deg=30)
    compare_with_highs("100 cameras with no zoom", options.seed, 10, options.seconds, min_fov_deg=60)


if __name__ == "__main__":
    main()
