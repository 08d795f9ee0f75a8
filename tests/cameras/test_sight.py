from itertools import product

import numpy as np
import pytest
import shapely

from brb.errors import InputError
from scheduler.cameras.planner import CameraPlanner
from scheduler.cameras.quality import PictureQuality, Sightings
from scheduler.cameras.sight import Sight
from scheduler.site.model import View
from tests.cameras import reference
from tests.sites import grid_streets, make_site, street

ROAD = [street("r", (0, 0), (200, 0))]


def random_buildings(rng, count):
    corners = rng.uniform(-150, 150, (count, 1, 2)) + rng.uniform(-15, 15, (count, 4, 2))
    hulls = shapely.convex_hull(shapely.multipoints(corners))
    return [hull for hull in hulls if hull.distance(shapely.Point(0, 0)) > 1]


@pytest.mark.parametrize("seed", range(5))
def test_line_of_sight_and_footprint_agree_with_shapely(tmp_path, seed):
    rng = np.random.default_rng(seed)
    buildings = random_buildings(rng, 30)
    site = make_site(tmp_path, ROAD, [{"x": 0, "y": 0, "range_m": 140}], obstacles=buildings)
    sight = Sight(site)
    points = rng.uniform(-150, 150, (1500, 2))
    rays = shapely.linestrings(np.stack([0 * points, points], axis=1))
    clear = ~shapely.intersects(rays, shapely.union_all(buildings)) & (shapely.length(rays) <= 140)
    assert 100 < clear.sum() < 1000
    assert (sight.has_line_to(0, points) == clear).all()

    view = View(rng.uniform(0, 360), rng.uniform(-25, -10), 80)
    shown = clear & [reference.in_frame(sight.cameras[0], view, *point) for point in points]
    area = sight.footprint(0, view)
    is_plain = shapely.distance(area.boundary, shapely.points(points)) > 0.5
    assert shown.any()
    assert (shapely.contains_xy(area, points) == shown)[is_plain].all()


@pytest.mark.parametrize("seed", range(3))
def test_no_scheduled_view_shows_a_privacy_zone(tmp_path, seed):
    x, y = np.random.default_rng(seed).uniform(90, 140, 2)
    zone = shapely.box(x, 70, x + 15, y)
    site = make_site(tmp_path, grid_streets(4), [{"x": 78, "y": 82}, {"x": 163, "y": 79}], privacy=[zone])
    plan = CameraPlanner(site).together(site.roads.benefit)
    assert len(plan.tours) == 2
    for tour, (x, y), z in product(plan.tours, zone.exterior.segmentize(2).coords, (0, 2, 6)):
        assert not any(reference.in_frame(tour.camera, stop.view, x, y, z) for stop in tour.stops)


def test_a_building_hides_a_zone_unless_it_is_the_zone(tmp_path):
    house, east = shapely.box(40, -30, 50, 30), np.array([[90.0, -5, 20]])
    for name, zone, is_shown in (("garden", shapely.box(60, -5, 70, 5), False), ("house", house, True)):
        site = make_site(tmp_path / name, ROAD, [{"x": 0, "y": 0}], obstacles=[house], privacy=[zone])
        assert Sight(site).shows_private(0, east).tolist() == [is_shown]


def test_cameras_that_need_attention_are_listed(tmp_path):
    cameras = [
        {"id": "off", "x": 0, "y": 5, "online": "no"},
        {"id": "unaimed", "x": 0, "y": 5, "kind": "fixed"},
        {"id": "wall", "x": 100, "y": 14.9},
        {"id": "deep", "x": 100, "y": 15.2},
        {"id": "party wall", "x": 119, "y": 30},
        {"id": "nosy", "x": 0, "y": -5, "kind": "fixed", "heading_deg": 90},
        {"id": "in zone", "x": 35, "y": -15},
    ]
    blocks = [shapely.box(80, 10, 120, 50), shapely.box(120, 10, 160, 50)]
    site = make_site(tmp_path, ROAD, cameras, obstacles=blocks, privacy=[shapely.box(30, -20, 40, -10)])
    planner = CameraPlanner(site)
    notes = {note.camera: note.text for note in planner.notes}
    expected = ["offline", "no heading", "outside wall", "inside a", "inside a", "shows a privacy", "privacy"]
    assert all(words in notes[camera["id"]] for camera, words in zip(cameras, expected, strict=True))
    wall, nosy = planner.together(site.roads.benefit).tours
    assert (wall.camera.x_m, wall.camera.y_m, nosy.camera.id) == (100, pytest.approx(9.7), "nosy")


def test_distance_counts_zoom_and_resolution():
    sighting = Sightings(np.array([[0.0, 30]]), np.array([[0.0, 1]]), 40, 1920, 60)
    assert sighting.pixels_per_m() == pytest.approx(1663 / 50, rel=1e-3)
    assert sighting.angle_deg() == pytest.approx(53.130, abs=1e-3)
    assert sighting.elevation_deg() == pytest.approx(53.130, abs=1e-3)
    assert Sightings(sighting.offsets_m, sighting.directions, 40, 3840, 120).distance_m() == pytest.approx(75)


RULES = """
attributes:
  off_axis: {terms: {middle: 0, edge: 40}}
  light: {terms: {dark: 0, bright: 1}}
output: {name: quality, grades: {good: 100, bad: 0}}
rules:
  - {if: {off_axis: middle, light: bright}, then: {good: 1}}
  - {if: {off_axis: middle, light: dark}, then: {good: 0.25, bad: 0.75}}
  - {if: {off_axis: edge, light: bright}, then: {bad: 1}}
  - {if: {off_axis: edge, light: dark}, then: {bad: 1}}
"""


@pytest.mark.parametrize(("conditions", "cover"), [("light = 1", 1), ('Light = "dark"', 0.25), ("", 0.25)])
def test_a_sites_own_rules_get_its_conditions(tmp_path, conditions, cover):
    (tmp_path / "own.yaml").write_text(RULES)
    camera = {"x": 0, "y": 0, "kind": "fixed", "heading_deg": 90, "tilt_deg": -45, "height_m": 20}
    settings = f'rules = "own.yaml"\n[conditions]\n{conditions}'
    site = make_site(tmp_path, [street("r", (15, 0), (25, 0))], [camera], settings)
    assert CameraPlanner(site).together(site.roads.benefit).cover == pytest.approx([cover], abs=0.005)


def test_a_misspelt_condition_is_refused(tmp_path):
    (tmp_path / "own.yaml").write_text(RULES)
    with pytest.raises(InputError, match="Did you mean 'light'"):
        PictureQuality(make_site(tmp_path, ROAD, settings='rules = "own.yaml"\n[conditions]\nligth = 1'))
