from itertools import combinations, permutations, product

import numpy as np
import pytest
import shapely

from scheduler.cameras.planner import CameraPlanner
from scheduler.cameras.views import reachable_views
from tests.cameras import reference
from tests.sites import grid_blocks, grid_streets, make_site, scattered_cameras, street


@pytest.mark.parametrize("seed", range(4))
def test_cover_matches_the_slow_reference(tmp_path, seed):
    rng = np.random.default_rng(seed)
    cameras = [
        {"id": "free", "x": 83, "y": 78, "width_px": 1280},
        {"id": "limited", "x": 2, "y": 157, "pan_min_deg": 340, "pan_max_deg": 200, "slew_dps": 25},
        {
            "id": "fixed",
            "x": 160.5,
            "y": 3,
            "kind": "fixed",
            "heading_deg": rng.uniform(-20, 20),
            "height_m": 4,
        },
    ]
    streets = grid_streets(4, seed=seed)
    streets[rng.integers(len(streets))]["level"] = -1
    bend = {"id": "bend", "from": "0_0", "to": "far", "geometry": "LINESTRING (0 0, -31 40, -31 40, -20 133)"}
    blocks = [block for block in grid_blocks(4) if rng.random() < 0.6]
    zone = shapely.box(150, 95, 170, 121)
    site = make_site(tmp_path, [*streets, bend], cameras, obstacles=blocks, privacy=[zone])
    planner = CameraPlanner(site)
    plan = planner.together(site.roads.benefit)
    assert len(plan.tours) == 3
    assert plan.cover.max() > 0.3
    assert plan.cover == pytest.approx(reference.cover(site, planner.quality.base, plan.tours), abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_assignment_equals_exhaustive_search(tmp_path, seed):
    rng = np.random.default_rng(seed)
    max_views, preset_count = [(1, 9), (2, 6), (4, 5)][seed % 3]
    cameras = scattered_cameras(3, 160, seed, slew_dps=30)
    presets = [
        {
            "camera": camera["id"],
            "preset": number,
            "pan_deg": rng.uniform(0, 360),
            "tilt_deg": -9,
            "fov_deg": 30,
        }
        for camera, number in product(cameras, range(preset_count))
    ]
    settings = f"[cameras]\nmax_views = {max_views}\nnotice_s = {20 + 15 * (seed % 2)}"
    site = make_site(tmp_path, grid_streets(3, seed=seed), cameras, settings, presets=presets)
    planner = CameraPlanner(site)

    roads, _, _, shares = zip(*reference.road_points(site), strict=True)
    shown_by_camera = []
    for camera in site.cameras:
        seen = {
            v: reference.view_qualities(site, planner.quality.base, camera, v)
            for v in camera.presets.values()
        }
        shown_by_camera.append(
            [
                np.max([seen[view] for view in tour], axis=0)
                * max(reference.timeliness(site, camera, order) for order in permutations(tour))
                for size in range(1, max_views + 1)
                for tour in combinations(seen, size)
            ]
        )
    first, second, third = map(np.array, shown_by_camera)
    weight = site.roads.benefit[list(roads)] * shares
    best = max((np.maximum(np.maximum(one, second)[:, None], third) @ weight).max() for one in first)
    assert site.roads.benefit @ planner.together(site.roads.benefit).cover == pytest.approx(best, rel=1e-6)

    for tour, shown in zip(planner.each_for_itself(site.roads.benefit).tours, shown_by_camera, strict=True):
        alone = site.roads.benefit @ reference.cover(site, planner.quality.base, [tour])
        assert alone == pytest.approx(max(shown @ weight), rel=1e-6)


def test_dropping_beaten_views_loses_nothing(tmp_path):
    cameras = scattered_cameras(1, 80, 3, min_fov_deg=30)
    site = make_site(tmp_path, grid_streets(2), cameras, "[cameras]\nmax_views = 1")
    planner = CameraPlanner(site)
    roads, _, _, shares = zip(*reference.road_points(site), strict=True)
    views = reachable_views(site.cameras[0])
    qualities = np.array(
        [reference.view_qualities(site, planner.quality.base, site.cameras[0], v) for v in views]
    )
    assert len(planner.options[0].views) < len(views) / 2
    for weight in np.random.default_rng(0).random((5, len(site.roads))):
        best = (qualities @ (weight[list(roads)] * shares)).max()
        assert weight @ planner.together(weight).cover == pytest.approx(best, rel=1e-6)


def test_two_cameras_on_one_pole_share_the_work(tmp_path):
    roads = [street("east", (0, 0), (90, 0), benefit=1), street("west", (0, 0), (-90, 0), benefit=0.9)]
    cameras = [{"id": name, "x": 0, "y": 2, "min_fov_deg": 15} for name in "ab"]
    planner = CameraPlanner(site := make_site(tmp_path, roads, cameras, "[cameras]\nmax_views = 1"))
    assert planner.each_for_itself(site.roads.benefit).cover[1] == 0
    assert planner.together(site.roads.benefit).cover.min() > 0.4


def test_a_camera_with_nothing_to_add_holds_one_view(tmp_path):
    roads = [street("a", (50, 0), (60, 0))]
    site = make_site(tmp_path, roads, [{"id": name, "x": 0, "y": 0} for name in "abc"])
    plan = CameraPlanner(site).together(site.roads.benefit)
    assert [len(tour.stops) for tour in plan.tours] == [1, 1, 1]


def test_sites_without_cameras_or_geometry_have_no_cover(tmp_path):
    corridor = [{"from": "a", "to": "b", "length_m": 30}]
    for name, cameras in (("none", []), ("one", [{"id": "c", "x": 0, "y": 0}])):
        planner = CameraPlanner(site := make_site(tmp_path / name, corridor, cameras))
        plan = planner.together(site.roads.benefit)
        assert (plan.tours, plan.cover.tolist()) == ((), [0])
        assert [note.camera for note in planner.notes] == [camera["id"] for camera in cameras]
