"""What sweeps cost beside one plan, and how far chance moves a what-if's answer."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from scheduler.planning.plan import make_plan
from scheduler.planning.questions import Question, answer_question
from scheduler.planning.scenario import Scenario
from scheduler.planning.shift import Shift
from scheduler.planning.whatif import WhatIf
from scheduler.site.demo import DEMO_FOLDER
from scheduler.site.folder import load_site
from tests.sites import grid_blocks, grid_streets, make_site, scattered_cameras


def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def time_sweeps(demo):
    answer_question(demo, Question(each_camera_off=True, add_cameras=1))  # loads the compiled code
    with TemporaryDirectory() as folder:
        cameras, settings = scattered_cameras(500, 80 * 24, 3), "[patrol]\nunits = 4"
        site = make_site(Path(folder), grid_streets(25, seed=3), cameras, settings)
    plan_s = seconds(make_plan, site, Shift(seed=0))
    print(f"500 cameras on {len(site.roads):,} roads: one plan takes {plan_s:.1f} s")
    for label, question in {
        "--each-camera-off (target 5)": Question(each_camera_off=True),
        "--add-cameras 5": Question(add_cameras=5),
    }.items():
        print(f"  {label}: {seconds(answer_question, site, question) / plan_s:.2f} plans, its own included")


def measure_noise(site, seeds):
    """One more second for the attack changes next to nothing, yet everything is planned again."""
    nudge = Scenario(attack_s=site.settings.intruder.attack_s[0].attack_s + 1)
    comparisons = [WhatIf(site, Shift(seed=seed)).compare(nudge) for seed in range(seeds)]
    changes = [each.after.residual_risk - each.before.residual_risk for each in comparisons]
    called, band = np.mean([(each.is_within_noise, each.noise) for each in comparisons], axis=0)
    print(
        f"{site.name}, attack 1 s longer: {called:.0%} of {seeds} seeds called noise; "
        f"largest change {np.abs(changes).max():.4f}, mean band {band:.4f}"
    )


def grid_town():
    settings = 'name = "Grid town"\n[patrol]\nunits = 2\n[intruder]\nattack_s = 240'
    with TemporaryDirectory() as folder:
        cameras = scattered_cameras(6, 80 * 6, 4)
        return make_site(Path(folder), grid_streets(7, seed=4), cameras, settings, grid_blocks(7))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="for the noise; 0 skips it")
    options = parser.parse_args()
    demo = load_site(DEMO_FOLDER)
    time_sweeps(demo)
    if options.seeds:
        for site in (demo, grid_town()):
            measure_noise(site, options.seeds)


if __name__ == "__main__":
    main()
