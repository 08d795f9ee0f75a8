"""The room runs on every kind of site that the planner accepts."""

import time

import pytest
from pyproj import Geod

from scheduler.site.folder import load_site
from tests.live.serving import until
from tests.live.town import BETWEEN, CAMERAS, Desk, ok, refusal, write_town
from tests.sites import grid_streets, street, write_site

PAGES = ("map", "state", "cameras", "plan/routes", "rules")


def test_a_site_in_degrees_keeps_its_incidents_in_place_when_it_grows(tmp_path):
    def road(name, start, end):
        line = f"LINESTRING ({start} 60.17, {end} 60.17)"
        return {"id": name, "from": f"n{start}", "to": f"n{end}", "geometry": line}

    def open_desk(*roads):
        write_site(tmp_path, roads, [{"id": "c1", "lon": 24.94, "lat": 60.1701}])
        (tmp_path / "site.toml").write_text('format = 1\ncrs = "EPSG:4326"\n', encoding="utf-8")
        return Desk(tmp_path)

    spot = {"lat": 60.17, "lon": 24.941}
    with open_desk(road("a", 24.94, 24.945)) as desk:
        (assigned,) = ok(desk.see({"id": "t", **spot}))["assignments"]
        bearing_deg = Geod(ellps="WGS84").inv(24.94, 60.1701, 24.941, 60.17)[0]
        assert assigned["pan_deg"] == pytest.approx(bearing_deg, abs=0.5)
        assert "swapped" in refusal(desk.operator.post("incidents", json={"lat": 24.941, "lon": 60.17}), 422)
        before = ok(desk.operator.post("incidents", json=spot))["place"]
        assert desk.log("incident.report")[0]["detail"] == {"severity": 3, **spot}
    with open_desk(road("a", 24.94, 24.945), road("b", 24.945, 24.96)) as desk:
        after = ok(desk.viewer.get("incidents"))[0]["place"]
        assert (
            (after["lat"], after["lon"]) == (before["lat"], before["lon"]) == pytest.approx((60.17, 24.941))
        )
        assert abs(after["x_m"] - before["x_m"]) > 100
        desk.settle()


def test_corridors_without_geometry_or_cameras(tmp_path):
    roads = [{"id": a + b, "from": a, "to": b, "length_m": 50} for a, b in ("ab", "bc", "ca", "cd")]
    with Desk(write_site(tmp_path, roads)) as desk:
        desk.settle()
        assert all(ok(desk.operator.get(path)) for path in PAGES)
        assert ok(desk.see({"id": "t", "x": 0, "y": 0}))["assignments"] == []
        ok(desk.operator.post("closures", json={"roads": ["cd"]}))
        assert desk.settle()["why"] == "A road was closed."


def test_cameras_without_patrols(tmp_path):
    with Desk(write_site(tmp_path, grid_streets(3), CAMERAS[:2], "[patrol]\nunits = 0")) as desk:
        assert len(desk.settle()["tours"]) == 2
        assert ok(desk.operator.get("plan/routes")) == ok(desk.viewer.get("state"))["units"] == []


def test_cameras_without_roads_still_track_and_can_be_taken(tmp_path):
    with Desk(write_site(tmp_path, [], CAMERAS[:2])) as desk:
        assert "no roads" in until(lambda: ok(desk.viewer.get("state"))["problems"])[0]
        assert ok(desk.operator.post("cameras/c2/take"))["duty"] == "held"
        assert [each["id"] for each in ok(desk.see({"id": "t", **BETWEEN}))["assignments"]] == ["c1"]


def test_a_camera_with_presets_holds_only_those(tmp_path):
    presets = [
        {"camera": "c1", "preset": name, "pan_deg": pan_deg, "tilt_deg": -10, "fov_deg": 30}
        for name, pan_deg in (("north", 0), ("east", 95))
    ]
    folder = write_site(tmp_path, grid_streets(3), CAMERAS[:1], presets=presets)
    with Desk(folder) as desk:
        assert ok(desk.operator.post("cameras/c1/take"))["preset"] in load_site(folder).cameras[0].presets
        assert ok(desk.operator.post("cameras/c1/take", json={"at": BETWEEN}))["preset"] == "east"
        assert ok(desk.operator.post("cameras/c1/take", json={"preset": "north"}))["pan_deg"] == 0
        free = {"view": {"pan_deg": 45, "tilt_deg": -10, "fov_deg": 30}}
        assert "only its presets" in refusal(desk.operator.post("cameras/c1/take", json=free), 422)


def test_a_road_without_a_name_is_told_by_a_street_near_it(tmp_path):
    roads = [street("main", (0, 0), (90, 0), name="High Street"), street("w7", (90, 0), (90, 60))]
    label = "road off High Street (w7)"
    with Desk(write_site(tmp_path, roads, settings="[patrol]\nunits = 1")) as desk:
        desk.settle()
        assert [road["label"] for road in ok(desk.viewer.get("map"))["roads"]] == ["High Street", label]
        (route,) = ok(desk.operator.get("plan/routes"))
        assert {leg["name"] for leg in route["legs"]} == {"High Street", "unnamed road"}
        assert ok(desk.operator.post("closures", json={"roads": ["w7"]}))[0]["name"] == label


def test_another_detectors_alert_at_a_counter_neither_hides_its_counts_nor_is_overwritten(tmp_path):
    with Desk(write_town(tmp_path, has_counts=True)) as desk:
        ok(desk.operator.post("alerts", json={"id": "bang", "sensor": "s1", "evidence": "A bang"}))
        ok(desk.operator.post("alerts/bang/dismiss"))
        crowd = {"sensor": "s1", "time": time.time(), "value": 900}
        ok(desk.operator.post("readings", json={"readings": [crowd]}))
        (alert,) = ok(desk.viewer.get("alerts"))
        assert "saw 900" in alert["evidence"]
        assert ok(desk.operator.post("alerts/bang/dismiss"))["evidence"] == "A bang"
