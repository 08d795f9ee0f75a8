import re

import pytest

from scheduler.cameras import aiming, frame, search, walls
from tests.sites import street, write_site

CORRIDORS = [
    {"from": "Hall", "to": "Lab", "length_m": 40, "name": "Front corridor"},
    {"from": "Lab", "to": "Store", "length_m": 25},
    {"from": "Store", "to": "Hall", "length_m": 30},
    {"from": "Shed", "to": "Yard", "length_m": 5},
]


def planned(run, site, out):
    outcome = run("plan", site, "--out", out, "--hours", 0.1, "--method", "postman")
    assert outcome.code == 0, outcome.err
    return (out / "report.html").read_text(encoding="utf-8")


def test_corridors_are_told_by_their_ends_and_the_schematic_names_them(run, tmp_path):
    site = write_site(tmp_path / "site", CORRIDORS, settings='[patrol]\ndepot = "Hall"')
    report = planned(run, site, tmp_path / "plan")
    assert "The worst single stretch is road r4 (Shed to Yard)" in report
    assert re.findall(r'label place shown"[^>]*>(\w+)', report) == ["Hall", "Lab", "Store", "Shed", "Yard"]
    assert "Start and end at junction Hall" in (tmp_path / "plan" / "unit-1.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("speed_mps", "is_warned"), [(1.4, True), (8, False)])
def test_a_patrol_on_foot_is_warned_that_roads_have_speeds_of_their_own(run, tmp_path, speed_mps, is_warned):
    roads = [street("a", (0, 0), (300, 0), speed_mps=13.9), street("b", (300, 0), (400, 0))]
    site = write_site(tmp_path / "site", roads, settings=f"[patrol]\nspeed_mps = {speed_mps}")
    report = planned(run, site, tmp_path / "plan")
    assert ("300 m of road has its own" in report) == is_warned
    assert "own speed on 75% of the length" in report


def test_a_what_if_shows_its_figures_finely_and_says_where_nameless_roads_are(run, tmp_path):
    roads = [street("a", (0, 0), (300, 0), name="High Street"), street("b", (300, 0), (300, 80))]
    site = write_site(tmp_path / "site", roads, settings='[patrol]\ndepot = "0_0"')
    run("whatif", site, "--close-road", "b", "--method", "postman", "--out", tmp_path / "answer")
    page = (tmp_path / "answer" / "whatif.html").read_text(encoding="utf-8")
    assert "<td>0.00%</td><td>50.00%</td>" in page
    assert "<td>b</td><td>road off High Street</td>" in page


def watched_and_blind(folder):
    roads = [street("seen", (0, 0), (60, 0)), street("tube", (60, 0), (160, 0), level=-1)]
    cameras = [{"id": "idle", "x": 0, "y": 900}, {"id": "gate", "x": -40, "y": 0}]
    return write_site(folder, roads, cameras, "[patrol]\nunits = 0")


def test_the_map_shows_where_cameras_are_blind(run, tmp_path):
    report = planned(run, watched_and_blind(tmp_path / "site"), tmp_path / "plan")
    bands = re.findall(r"--cover:var\(--risk-(\d)\)[^>]*><title>road (\w+)", report)
    assert {road: band for band, road in bands} == {"seen": "0", "tube": "4"}


def test_a_sweep_of_failures_opens_with_the_costliest(run, tmp_path):
    outcome = run("whatif", watched_and_blind(tmp_path / "site"), "--each-camera-off")
    assert "Losing camera gate would cost most" in " ".join(outcome.out.split())


def test_python_calls_no_camera_code_that_would_compile_on_every_run(run, tmp_path):
    planned(run, watched_and_blind(tmp_path / "site"), tmp_path / "plan")
    compiled = [one for module in (aiming, frame, search, walls) for one in vars(module).values()]
    inlined = [one for one in compiled if getattr(one, "targetoptions", {}).get("inline") == "always"]
    assert inlined
    assert [one.__name__ for one in inlined if one.signatures] == []
