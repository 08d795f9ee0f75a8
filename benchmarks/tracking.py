"""Tracking at a junction beside two usual policies, and a large tick beside dense scoring.

The judge shares no geometry or timing with the tracker: a policy hands it only camera-to-target choices.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from desdeo_brb import BRBModel
from desdeo_brb.models import RuleBase
from pyproj import Proj
from scipy.optimize import linear_sum_assignment

import brb
from scheduler.cameras.quality import PictureQuality
from scheduler.cameras.tracking import Targets, Tracker
from scheduler.site.rules import find_rules
from tests.sites import make_site, scattered_cameras

HEIGHT_M, RANGE_M, SLEW_DPS, FRAME_M = 8, 200, 60, 10
PRIORITY_BY_TYPE = {"ped_pedestrian": 3, "bike_bicycle": 2, "veh_motorbike": 2}


def default_site(cameras):
    with TemporaryDirectory() as folder:
        return make_site(Path(folder), [], cameras)


def sightings(cameras_m, targets):
    """Cameras × targets: ground distance, pan, tilt, and the rules' two inputs."""
    east, north = (targets.positions_m[:, axis] - cameras_m[:, axis, None] for axis in (0, 1))
    ground, heading = np.hypot(east, north), np.radians(targets.headings_deg)
    slant = np.hypot(ground, HEIGHT_M)
    half_field = np.clip(FRAME_M / 2 / slant, np.tan(np.radians(2)), np.tan(np.radians(30)))
    angle = np.degrees(np.arccos(np.abs(east * np.sin(heading) + north * np.cos(heading)) / slant))
    inputs = np.column_stack([(slant * half_field / np.tan(np.radians(30))).ravel(), angle.ravel()])
    return ground, np.degrees(np.arctan2(east, north)), -np.degrees(np.arctan2(HEIGHT_M, ground)), inputs


def junction_frames(data):
    rows = pd.read_csv(data / "tracks" / "junction.csv", dtype={"id": str})
    flat = Proj(proj="aeqd", lon_0=rows.lon.median(), lat_0=rows.lat.median())
    rows["x"], rows["y"] = flat(rows.lon.to_numpy(), rows.lat.to_numpy())
    rows["priority"] = rows.type.map(PRIORITY_BY_TYPE).fillna(1)
    return [
        (time_s, Targets(list(own.id), own[["x", "y"]].values, own.heading_deg.values, own.priority.values))
        for time_s, own in rows.groupby("time_s")
    ]


def layout_m(seed):
    rng, count = np.random.default_rng(seed), 4 + seed % 3
    bearings = (np.arange(count) + rng.uniform(-0.25, 0.25, count) + rng.uniform()) * 2 * np.pi / count
    return rng.uniform(25, 50, (count, 1)) * np.column_stack([np.sin(bearings), np.cos(bearings)])


def judge(policy, cameras_m, frames, base):
    """The priority-weighted quality, the switches, and the bound if every move were free.

    A tick stands for a second, and counts for the share of it in which the camera is not moving.
    """
    aims, ready_s = np.zeros((len(cameras_m), 2)), np.zeros(len(cameras_m))
    held, earned, switches, bound = {}, 0.0, 0, 0.0
    for time_s, targets in frames:
        ground, pan, tilt, inputs = sightings(cameras_m, targets)
        quality = base.lower(inputs).reshape(ground.shape) * (ground <= RANGE_M)
        worth = quality * targets.priorities
        bound += worth[linear_sum_assignment(worth, maximize=True)].sum()
        before, held, best = held, policy(time_s, targets, held, ground, quality), {}
        for camera, name in held.items():
            target = targets.ids.index(name)
            turn = np.array([pan[camera, target], tilt[camera, target]]) - aims[camera]
            travel_s = np.abs((turn + 180) % 360 - 180).max() / SLEW_DPS
            aims[camera] += turn
            if before.get(camera) != name:
                switches, ready_s[camera] = switches + 1, time_s + 1 + travel_s
            else:
                ready_s[camera] = max(ready_s[camera], time_s + travel_s - 1)
            share = np.clip(time_s + 1 - ready_s[camera], 0, 1)
            best[name] = max(best.get(name, 0), worth[camera, target] * share)
        earned += sum(best.values())
    return earned, switches, bound


def nearest_free(time_s, targets, held, ground, quality):
    """By priority, each target takes the nearest free camera, or else the nearest on a lower priority."""
    row = {name: target for target, name in enumerate(targets.ids)}
    held = {camera: name for camera, name in held.items() if name in row and quality[camera, row[name]] > 0}
    for target in np.lexsort((ground.min(axis=0), -targets.priorities)):
        if targets.ids[target] not in held.values():
            able = np.flatnonzero(quality[:, target]).tolist()
            choices = [camera for camera in able if camera not in held] or [
                camera
                for camera in able
                if targets.priorities[row[held[camera]]] < targets.priorities[target]
            ]
            if choices:
                held[choices[ground[choices, target].argmin()]] = targets.ids[target]
    return held


def per_tick_matching(time_s, targets, held, ground, quality):
    pairs = zip(*linear_sum_assignment(quality * targets.priorities, maximize=True), strict=True)
    return {camera: targets.ids[target] for camera, target in pairs if quality[camera, target] > 0}


def our_policy(cameras_m, base):
    site = default_site([{"id": camera, "x": x, "y": y} for camera, (x, y) in enumerate(cameras_m)])
    tracker = Tracker(site, PictureQuality(site, base))
    return lambda time_s, targets, *_: {
        int(one.camera): one.target for one in tracker.tick(time_s, targets).assignments
    }


def angle_critical(base):
    """The same terms, for work such as number plates: side on is worth 0.3 of head on."""
    utilities = np.array(base.output.utilities)

    def rewritten(rule):
        distance, angle = rule.conditions
        utility = utilities[distance] * (1, 0.95, 0.8, 0.55, 0.3)[angle]
        beliefs = [np.interp(utility, utilities[::-1], own[::-1]) for own in np.eye(len(utilities))]
        return replace(rule, beliefs=tuple(beliefs))

    return replace(base, rules=tuple(map(rewritten, base.rules)))


def compare_at_junction(label, frames, base, first_seed):
    results = [
        [
            judge(policy, spots, frames, base)
            for policy in (our_policy(spots, base), nearest_free, per_tick_matching)
        ]
        for spots in map(layout_m, range(first_seed, first_seed + 9))
    ]
    ours, nearest, matching = np.mean(results, axis=0)
    print(
        f"{label}: ours {ours[0]:.0f} with {ours[1]:.0f} switches\n"
        f"  nearest free camera {nearest[0]:.0f} with {nearest[1]:.0f}: {ours[0] / nearest[0]:.3f}× "
        f"(target 1.15; with every move free, the most possible is {ours[2] / nearest[0]:.3f})\n"
        f"  per-tick matching {matching[0]:.0f} with {matching[1]:.0f}: {ours[0] / matching[0]:.3f}× "
        f"(target 1.3) with {ours[1] / matching[1]:.3f} of its switches (target 0.3)"
    )


def dense_tick_s(base, cameras_m, targets, clock):
    """desdeo-brb on every pair, in its fastest batch size, and the matching. Geometry is not timed."""
    terms = [np.array(attribute.positions) for attribute in base.attributes]
    grades = np.array(base.output.utilities[::-1], dtype=float)
    weights = np.array([rule.weight for rule in base.rules])
    rules = RuleBase(
        precedent_referential_values=terms,
        consequent_referential_values=grades,
        belief_degrees=np.array([rule.beliefs[::-1] for rule in base.rules]),
        rule_weights=weights / weights.sum(),
        attribute_weights=np.ones((len(base.rules), 2)),
        rule_antecedent_indices=np.array([rule.conditions for rule in base.rules]),
    )
    peer = BRBModel(terms, grades, rule_base=rules)
    ground, _, _, inputs = sightings(cameras_m, targets)
    inputs = np.clip(inputs, *np.transpose([own[[0, -1]] for own in terms]))
    started = clock()
    quality = np.concatenate(
        [peer.predict_values(batch) for batch in np.array_split(inputs, len(inputs) // 2000)]
    )
    linear_sum_assignment(quality.reshape(ground.shape) * (ground <= RANGE_M) * targets.priorities, True)
    elapsed_s = clock() - started
    np.testing.assert_allclose(quality[::997], base.score(inputs[::997]), atol=1e-6)
    return elapsed_s


def compare_large_tick(base, clock):
    rng, peer_s = np.random.default_rng(0), None
    ids, headings, priorities = (
        [f"t{n}" for n in range(5000)],
        rng.uniform(0, 360, 5000),
        rng.integers(1, 4, 5000),
    )
    velocities = rng.uniform(1, 14, (5000, 1)) * np.column_stack(
        [f(np.radians(headings)) for f in (np.sin, np.cos)]
    )
    for side_m in (10_000, 5000, 2000):
        site, starts_m = default_site(scattered_cameras(1000, side_m)), rng.uniform(0, side_m, (5000, 2))
        tracker, ticks_s = Tracker(site), []
        for step in range(21):
            targets = Targets(ids, starts_m + velocities * step / 5, headings, priorities)
            started = clock()
            tracker.tick(step / 5, targets)
            ticks_s.append(clock() - started)
        cameras_m = np.array([(camera.x_m, camera.y_m) for camera in site.cameras])
        peer_s = peer_s or dense_tick_s(base, cameras_m, targets, clock)  # the same work at any density
        our_s = np.median(ticks_s[1:])
        print(
            f"1,000 cameras × 5,000 targets on {side_m / 1000:g} km square: {our_s * 1000:.0f} ms a tick; "
            f"dense {peer_s:.1f} s: {peer_s / our_s:.0f}× (target 100)"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="The folder with tracks/junction.csv. Without it, timing only"
    )
    parser.add_argument("--no-timing", action="store_true")
    parser.add_argument("--cpu", action="store_true", help="Time CPU seconds, on a busy machine")
    parser.add_argument("--seed", type=int, default=0, help="The first of the nine layouts")
    options = parser.parse_args()
    base = brb.load(find_rules("camera_quality"))
    if options.data:
        frames = junction_frames(options.data)
        compare_at_junction("Bundled rules", frames, base, options.seed)
        compare_at_junction("Angle-critical rules", frames, angle_critical(base), options.seed)
    if not options.no_timing:
        compare_large_tick(base, time.process_time if options.cpu else time.perf_counter)


if __name__ == "__main__":
    main()
