from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import shapely
from scipy.optimize import linear_sum_assignment

from scheduler.cameras.look import Lookout
from scheduler.cameras.planner import CameraPlanner
from scheduler.cameras.tracking import Targets, Tracker, priority_of
from scheduler.cameras.tracking.matching import NO_PAIR, best_pairs
from scheduler.site.model import View
from tests.cameras import reference
from tests.sites import grid_blocks, grid_streets, make_site, scattered_cameras, street


def camera(name, x, y, **columns):
    return {"id": name, "x": x, "y": y, **columns}


def targets(**by_id):
    """Each as (x, y, priority), heading east."""
    rows = np.array(list(by_id.values()), dtype=float).reshape(-1, 3)
    return Targets(list(by_id), rows[:, :2], np.full(len(rows), 90.0), rows[:, 2])


def following(tick):
    return {one.camera: one.target for one in tick.assignments}


@pytest.mark.parametrize("seed", range(30))
def test_matching_is_as_good_as_scipys(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 40, 2)
    values = rng.random(shape).round(1 + seed % 9) * (rng.random(shape) < rng.random())
    cameras, wanted = np.nonzero((values > 0) | (rng.random(shape) < 0.1))
    chosen = best_pairs(cameras, wanted, values[cameras, wanted], shape[0])
    pairs = chosen[chosen != NO_PAIR]
    assert len(set(wanted[pairs])) == len(pairs)
    assert (cameras[pairs] == np.flatnonzero(chosen != NO_PAIR)).all()
    assert values[cameras, wanted][pairs].all()
    best = values[linear_sum_assignment(values, maximize=True)].sum()
    assert values[cameras, wanted][pairs].sum() == pytest.approx(best)


def test_a_move_gives_no_picture_until_it_ends(tmp_path):
    site = make_site(tmp_path, [], [camera("c", 0, 0, slew_dps=30)])
    tracker = Tracker(site)
    shown = [tracker.tick(time_s, targets(t=(50, 0, 1))).assignments[0] for time_s in range(6)]
    assert [one.moving for one in shown] == [True] * 4 + [False] * 2, "90° at 30°/s, and 1 s to settle"
    assert [one.quality for one in shown[:4]] == [0] * 4
    (offer,) = Lookout(site).rank((50, 0), heading_deg=90).offers
    assert (shown[5].view, shown[5].quality) == (offer.view, offer.quality)


def test_a_higher_priority_takes_over_after_the_dwell(tmp_path):
    tracker = Tracker(make_site(tmp_path, [], [camera("c", 0, 0)], "[tracking]\nmin_dwell_s = 5"))
    tracker.tick(0, targets(car=(0, 50, 1)))
    ticks = [tracker.tick(time_s, targets(car=(0, 50, 1), child=(30, 0, 3))) for time_s in range(1, 9)]
    assert [following(tick)["c"] for tick in ticks] == ["car"] * 6 + ["child"] * 2
    assert ticks[6].changes == (
        ("c", "child", "car", "leaves car for a higher priority; takes child (priority 3)"),
    )


def test_noise_does_not_make_a_camera_flap(tmp_path):
    tracker, rng = Tracker(make_site(tmp_path, [], [camera("c", 0, 0)])), np.random.default_rng(0)
    frames = [targets(a=(40, 5 + a, 1), b=(40, -5 + b, 1)) for a, b in rng.normal(0, 0.5, (200, 2))]
    assert sum(len(tracker.tick(step / 5, frame).changes) for step, frame in enumerate(frames)) == 1


def test_the_camera_that_is_already_turned_that_way_is_sent(tmp_path):
    tracker = Tracker(make_site(tmp_path, [], [camera("west", -50, 0), camera("east", 50, 0)]))
    tracker.moved("west", View(270, 0, 60))
    tracker.moved("east", View(270, 0, 60))
    assert following(tracker.tick(0, targets(t=(0, 0, 1)))) == {"east": "t"}


def test_a_target_that_is_about_to_leave_is_not_taken_up(tmp_path):
    tracker = Tracker(make_site(tmp_path, [], [camera("c", 0, 0)]))
    tracker.tick(0, targets(leaving=(160, 0, 1), staying=(0, -120, 1)), unavailable=["c"])
    assert following(tracker.tick(1, targets(leaving=(175, 0, 1), staying=(0, -120, 1)))) == {"c": "staying"}


def test_a_handover_leaves_no_gap_in_the_picture(tmp_path):
    cameras = [camera("first", 0, -10, range_m=100), camera("second", 170, -10, range_m=100)]
    tracker = Tracker(make_site(tmp_path, [], cameras))
    ticks = [tracker.tick(time_s, targets(bus=(10 * time_s - 60, 0, 1))) for time_s in range(30)]
    assert all(max(one.quality for one in tick.assignments) > 0.8 for tick in ticks[3:])
    assert [change.reason for tick in ticks for change in tick.changes] == [
        "takes bus (priority 1)",
        "takes bus (priority 1) from first",
        "hands bus to second",
    ]


def test_free_cameras_tour_and_taken_ones_are_left_alone(tmp_path):
    site = make_site(tmp_path, [street("r", (-150, 0), (150, 0))], [camera("c", 0, 5)])
    tracker, (tour,) = Tracker(site), CameraPlanner(site).together(site.roads.benefit).tours
    tracker.set_tours([tour])
    assert tracker.tick(0, targets(t=(40, 0, 1))).touring == {}
    taken = tracker.tick(1, targets(t=(40, 0, 1)), unavailable={"c": "is taken", "unknown": ""})
    assert (taken.assignments, taken.touring) == ((), {})
    assert taken.changes == (("c", None, "t", "is offline or taken"),)
    tracker.tick(2, targets(t=(40, 0, 1)))
    assert tracker.tick(3, targets()).changes == (("c", None, "t", "t has gone; returns to its tour"),)
    seconds = Counter(
        tracker.tick(4 + step / 4, targets()).touring["c"] for step in range(round(4 * tour.cycle_s))
    )
    assert len(tour.stops) > 1
    for stop in tour.stops:
        assert seconds[stop] / 4 == pytest.approx(tour.dwell_s + stop.move_s, abs=0.5)


def test_presets_change_only_when_needed_and_each_change_is_a_move(tmp_path):
    presets = [
        {"camera": "c", "preset": name, "pan_deg": pan, "tilt_deg": -10, "fov_deg": 40}
        for name, pan in (("left", 345), ("right", 15))
    ]
    tracker = Tracker(make_site(tmp_path, [], [camera("c", 0, 0)], presets=presets))
    shown = [tracker.tick(step, targets(t=(step - 15, 40, 1))).assignments[0] for step in range(30)]
    (turn,) = [step for step in range(1, 30) if shown[step].preset != shown[step - 1].preset]
    assert turn == 19, "it stays on the left until the target is 5° to the right"
    assert [one.moving for one in shown[turn - 1 : turn + 3]] == [False, True, True, False]


def test_a_crowd_of_cameras_all_find_work(tmp_path):
    tracker = Tracker(make_site(tmp_path, [], scattered_cameras(30, 1)))
    crowd = targets(**{f"t{n}": (20 + n, 30, 3 if n < 10 else 1) for n in range(60)})
    busy = [following(tracker.tick(time_s, crowd)) for time_s in range(5)][-1]
    assert len(set(busy.values())) == 30
    assert {f"t{n}" for n in range(10)} <= set(busy.values())


def test_a_standing_target_is_watched_along_its_road(tmp_path):
    cameras = [camera("across", 0, -50), camera("along", -50, 0)]
    tracker = Tracker(make_site(tmp_path, [street("r", (-99, 0), (99, 0))], cameras))
    tracker.moved("along", View(90, 0, 60))
    crash = Targets(["crash"], np.zeros((1, 2)), np.array([np.nan]), np.ones(1))
    assert following(tracker.tick(0, crash)) == {"along": "crash"}


def test_nothing_is_followed_in_a_tunnel_in_a_privacy_zone_or_at_priority_zero(tmp_path):
    roads, zones = [street("r", (20, 0), (99, 0), level=-1)], [shapely.box(-60, -9, -40, 9)]
    tracker = Tracker(make_site(tmp_path, roads, [camera("c", 0, 0)], privacy=zones))
    assert (
        tracker.tick(0, targets(below=(50, 0, 1), private=(-50, 0, 1), ignored=(0, 50, 0))).assignments == ()
    )


@pytest.mark.parametrize("seed", range(3))
def test_every_assignment_is_possible_and_the_changes_tell_the_whole_story(tmp_path, seed):
    rng, blocks = np.random.default_rng(seed), grid_blocks(4, setback_m=25)
    cameras = scattered_cameras(24, 240, seed)
    for row in cameras[:6]:
        row.update(kind="fixed", heading_deg=rng.integers(360))
    for row in cameras[6:12]:
        row.update(pan_min_deg=rng.integers(360), pan_max_deg=rng.integers(360))
    site = make_site(tmp_path, grid_streets(4), cameras, obstacles=blocks)
    tracker, mounted = Tracker(site), {one.id: one for one in Lookout(site)._cameras}
    starts, velocities = rng.uniform(0, 240, (30, 2)), rng.normal(0, 3, (30, 2))
    born, ids = rng.integers(-20, 20, 30), np.array([f"t{n}" for n in range(30)])
    told, starts_by_camera, checked = {}, {}, 0
    for time_s in range(40):
        here = rng.permutation(np.flatnonzero((born <= time_s) & (time_s < born + 30)))
        spots = dict(zip(ids[here], (starts + velocities * time_s)[here], strict=True))
        frame = Targets(
            list(spots), np.array(list(spots.values())), np.full(len(here), np.nan), here % 3 + 1.0
        )
        tick = tracker.tick(time_s, frame, unavailable=["c20"])
        for change in tick.changes:
            assert told.pop(change.camera, None) == change.previous
            told |= {change.camera: change.target} if change.target else {}
            starts_by_camera.setdefault(change.camera, []).append((time_s, change))
        assert told == following(tick) and "c20" not in told
        assert (
            max(Counter(one.target for one in tick.assignments if "staying" not in one.reason).values()) == 1
        )
        for one in tick.assignments:
            if one.quality:
                own, checked = mounted[one.camera], checked + 1
                ray = shapely.LineString([(own.x_m, own.y_m), spots[one.target]])
                assert ray.length <= 200 and not shapely.intersects(blocks, ray).any()
                assert reference.in_frame(own, one.view, *spots[one.target])
    assert checked > 100
    for changes in starts_by_camera.values():
        for (start_s, _), (end_s, end) in pairwise(changes):
            assert end_s - start_s >= 3 or not end.reason.startswith(("leaves", "is about"))


def test_a_bad_tick_is_refused_and_disturbs_nothing(tmp_path):
    tracker = Tracker(make_site(tmp_path, [], [camera("c", 0, 0)]))
    tracker.tick(5, targets(t=(0, 50, 1)))
    twins = Targets(["t", "t"], np.zeros((2, 2)), np.zeros(2), np.ones(2))
    for time_s, frame in ((4, targets()), (np.nan, targets()), (6, twins), (6, targets(t=(np.nan, 0, 1)))):
        with pytest.raises(ValueError):
            tracker.tick(time_s, frame)
    assert tracker.tick(6, targets(t=(0, 50, 1))).changes == ()


def test_a_site_with_no_usable_camera(tmp_path):
    tracker = Tracker(make_site(tmp_path, [], [camera("c", 0, 0, online="no")]))
    assert tracker.tick(0, targets(t=(0, 50, 1))).assignments == ()


def test_priorities_by_type():
    kinds = [
        "ped_pedestrian",
        "Pedestrians",
        "bike_bicycle",
        "veh_motorbike",
        "Moped",
        "two-wheeler",
        "bus",
        "",
    ]
    assert list(map(priority_of, kinds)) == [3, 3, 2, 2, 2, 2, 1, 1]
