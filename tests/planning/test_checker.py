"""The checker passes a sound plan, and catches each way of breaking one."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from scheduler.cameras.planner import Stop, Tour
from scheduler.patrol.results import Route
from scheduler.planning.checker import PlanError, check_plan
from scheduler.site.model import View
from tests.sites import make_site, street

A, B, C, D = (0, 0), (80, 0), (80, 80), (0, 80)


@pytest.fixture
def site(tmp_path):
    roads = [street("ab", A, B), street("bc", B, C, oneway=True), street("cd", C, D), street("da", D, A)]
    cameras = [
        {"id": "ptz", "x": 0, "y": 2, "pan_min_deg": 350, "pan_max_deg": 100},
        {"id": "fixed", "x": 80, "y": 2, "kind": "fixed", "heading_deg": 0},
        {"id": "off", "x": 9, "y": 9, "online": "no"},
    ]
    turns = [{"from_road": "ca", "via": "0_0", "to_road": "ab"}]
    roads.append(street("ca", C, A))
    zone = shapely.box(-5, 40, 5, 50)
    return make_site(tmp_path, roads, cameras, '[patrol]\ndepot = "0_0"', privacy=[zone], turns=turns)


def drive(site, steps, pace=1.0, depot="0_0"):
    road = np.array([site.roads.position_by_id[step.lstrip("-")] for step in steps.split()])
    forward = np.array([not step.startswith("-") for step in steps.split()])
    leave_s = np.cumsum(site.roads.length_m[road] / 8 * pace)
    return Route(1, site.roads.junctions.index(depot), road, forward, np.r_[0, leave_s[:-1]], leave_s)


def hold(site, camera, *views, cycle_s=10):
    stops = tuple(Stop(View(*view), "", 0, ()) for view in views)
    return Tour(next(own for own in site.cameras if own.id == camera), stops, 10, cycle_s, 1)


def test_a_sound_plan_passes(site):
    tours = [hold(site, "ptz", (90, -5, 10), (60, -5, 10), cycle_s=23), hold(site, "fixed", (0, -18, 60))]
    assert check_plan(site, [drive(site, "ab bc cd da")], 40, tours) is None


@pytest.mark.parametrize(
    ("steps", "options", "fault"),
    [
        ("ab cd da", {}, "does not start where"),
        ("-da -cd -bc -ab", {}, "against a one-way"),
        ("ab bc cd", {}, "does not end at its depot"),
        ("bc cd da ab", {"depot": "80_0"}, "wrong depot"),
        ("ab bc ca ab bc ca", {}, "banned turn"),
        ("ab -ab", {}, "U-turn"),
        ("ab bc cd da", {"pace": 0.9}, "cannot be driven in the time"),
        ("ab bc cd da", {"pace": 3}, "after the shift ends"),
    ],
)
def test_a_broken_route_is_caught(site, steps, options, fault):
    with pytest.raises(PlanError, match=fault):
        check_plan(site, [drive(site, steps, **options)], 100, [])


def test_a_missing_unit_is_caught(site):
    with pytest.raises(PlanError, match="0 routes for 1 units"):
        check_plan(site, [], 100, [])


@pytest.mark.parametrize(
    ("camera", "views", "fault"),
    [
        ("ptz", [(180, -5, 10)], "cannot reach"),
        ("ptz", [(90, -5, 2)], "cannot reach"),
        ("ptz", [(0, -10, 30)], "privacy zone"),
        ("ptz", [(90, -5, 10), (60, -5, 10)], "needs 23.0 s"),
        ("ptz", [(pan, -5, 10) for pan in range(50, 100, 10)], "5 views"),
        ("fixed", [(10, -18, 60)], "cannot reach"),
        ("off", [(0, -18, 60)], "offline"),
    ],
)
def test_a_broken_tour_is_caught(site, camera, views, fault):
    with pytest.raises(PlanError, match=fault):
        check_plan(site, [drive(site, "ab bc ca")], 100, [hold(site, camera, *views)])


def test_a_camera_that_left_its_pole_is_caught(site):
    tour = hold(site, "ptz", (90, -5, 10))
    with pytest.raises(PlanError, match="has moved"):
        check_plan(site, [drive(site, "ab bc ca")], 100, [replace(tour, camera=replace(tour.camera, x_m=30))])
