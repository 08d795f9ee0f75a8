"""Cameras and patrols answer what happens."""

import gc
import math
import sqlite3
import time
import weakref
from collections import Counter
from datetime import datetime
from itertools import pairwise

import pytest

from scheduler.live.roles import Role
from scheduler.live.timetable import Timetable
from scheduler.patrol.tuning import Design
from tests.live.serving import until
from tests.live.town import BETWEEN, USUAL_COUNT, Desk, ok, refusal, write_town


@pytest.fixture(scope="module")
def shared_desk(tmp_path_factory):
    with Desk(write_town(tmp_path_factory.mktemp("town"), has_counts=True)) as desk:
        yield desk


def routes(desk):
    desk.settle()
    return [route["legs"] for route in ok(desk.operator.get("plan/routes"))]


def ends(desk, leg):
    roads = desk.room.site.roads
    road = roads.position_by_id[leg["road"]]
    return (roads.start[road], roads.end[road])[:: 1 if leg["forward"] else -1]


def assert_drivable(desk, legs):
    assert len(legs) > 20
    for leg, following in pairwise(legs):
        assert ends(desk, leg)[1] == ends(desk, following)[0]
        pause = datetime.fromisoformat(following["enter"]) - datetime.fromisoformat(leg["leave"])
        assert pause.total_seconds() > -1e-3


def assert_carries_on(desk, old, new):
    """The new route starts at a junction that the old one has just passed, or was about to."""
    begun = sum(datetime.fromisoformat(leg["enter"]).timestamp() <= time.time() for leg in old)
    assert ends(desk, new[0])[0] in [ends(desk, leg)[0] for leg in old[: begun + 1]]
    assert_drivable(desk, new)


def test_a_camera_follows_a_target_then_returns_to_its_tour(desk):
    desk.settle()
    (assigned,) = ok(desk.see({"id": 7, **BETWEEN, "priority": 3}))["assignments"]
    assert (assigned["source"], assigned["target"]) == ("operator", "7")
    east_m = {"c1": 40, "c2": -40}[assigned["id"]]
    assert assigned["pan_deg"] == pytest.approx(math.degrees(math.atan2(east_m, -4)) % 360, abs=1)
    assert ok(desk.see())["assignments"] == []
    assert desk.cameras()[assigned["id"]]["duty"] == "tour"
    left, took = desk.log("camera.assign")[:2]
    assert (took["subject"], took["detail"]["target"], left["detail"]["target"]) == (
        assigned["id"],
        "7",
        None,
    )
    assert "priority 3" in took["why"]


def test_a_feed_that_falls_silent_loses_its_targets(desk, monkeypatch):
    ok(desk.see({"id": "a", **BETWEEN}))
    with monkeypatch.context() as patch:
        patch.setattr("scheduler.live.targets.FRESH_S", 0.1)
        until(lambda: not ok(desk.viewer.get("state"))["targets"]["id"])


def test_an_operator_wins_over_the_tracker_and_is_not_overridden_by_accident(desk):
    offers = ok(desk.viewer.get("look", params=BETWEEN))["cameras"]
    assert {offer["id"] for offer in offers} == {"c1", "c2"}
    camera, other = (offer["id"] for offer in offers)
    held = ok(desk.operator.post(f"cameras/{camera}/take", json={"at": BETWEEN, "why": "A call"}))
    assert held["pan_deg"] == pytest.approx(offers[0]["pan_deg"], abs=0.01)
    urgent = ok(desk.see({"id": "a", **BETWEEN, "priority": 1000}))
    assert [each["id"] for each in urgent["assignments"]] == [other]
    assert "Operator holds" in refusal(desk.admin.post(f"cameras/{camera}/take"), 409).capitalize()
    assert ok(desk.admin.post(f"cameras/{camera}/take", json={"take_over": True}))["held_by"] == "admin"
    second, first = desk.log("camera.take")[:2]
    assert (first["who"], first["why"], second["detail"]["taken_from"]) == ("operator", "A call", "operator")
    assert ok(desk.admin.post(f"cameras/{camera}/release"))["duty"] != "held"


def test_a_camera_out_of_service_is_planned_without(desk):
    before = desk.settle()
    assert ok(desk.operator.post("cameras/gate%2F3/status", json={"online": False}))["duty"] == "offline"
    after = desk.settle()
    assert {tour["camera"] for tour in before["tours"]} - {tour["camera"] for tour in after["tours"]} == {
        "gate/3"
    }
    assert after["summary"]["cover"] < before["summary"]["cover"]
    refusal(desk.operator.post("cameras/gate%2F3/take"), 409)


def test_patrols_avoid_a_closure_from_where_they_are(desk):
    before = routes(desk)
    under_way = {leg["road"] for legs in before for leg in legs[:3]}
    ahead = Counter(leg["road"] for legs in before for leg in legs if leg["road"] not in under_way)
    closed = ahead.most_common(1)[0][0]
    ok(desk.operator.post("closures", json={"roads": [closed], "why": "Burst main"}))
    assert closed not in desk.operator.get("plan/routes").text  # even before the new plan is ready
    for old, new in zip(before, routes(desk), strict=True):
        assert closed not in {leg["road"] for leg in new}
        assert_carries_on(desk, old, new)
    assert "road was closed" in desk.settle()["why"]
    ok(desk.operator.post("closures/reopen", json={"roads": [closed]}))
    assert closed in {leg["road"] for legs in routes(desk) for leg in legs}


def test_an_incident_draws_patrols(desk):
    def visits(every_route):
        return sum(leg["road"] in ("Street0-3", "Avenue2-0") for legs in every_route for leg in legs)

    before = routes(desk)
    incident = ok(desk.operator.post("incidents", json={"x": 0, "y": 240, "severity": 5}))
    after = routes(desk)
    assert "incident was reported" in desk.settle()["why"]
    assert visits(after) > visits(before)
    for old, new in zip(before, after, strict=True):
        assert_carries_on(desk, old, new)
    ok(desk.operator.post(f"incidents/{incident['id']}/close", json={"why": "Dealt with"}))
    assert desk.settle()["why"] == "An incident was closed."
    assert [each["id"] for each in ok(desk.viewer.get("incidents?closed_hours=1"))] == [incident["id"]]


def test_an_incident_turns_a_camera(desk):
    incident = ok(desk.operator.post("incidents", json=BETWEEN))
    assert [each["target"] for each in desk.cameras().values() if each["source"]] == [incident["id"]]


def test_a_unit_that_is_elsewhere_is_routed_from_there(desk, monkeypatch):
    monkeypatch.setattr("scheduler.live.keeper.OFF_ROUTE_M", 100)
    desk.settle()
    place = ok(desk.viewer.get("state"))["units"][0]["place"]
    assert not ok(desk.operator.post("units/1/position", json={"x": place["x_m"], "y": place["y_m"]}))[
        "rerouted"
    ]
    y, road = (240, "Street1-3") if place["y_m"] < 120 else (0, "Street1-0")
    assert ok(desk.operator.post("units/1/position", json={"x": 150, "y": y, "heading_deg": 270}))["rerouted"]
    (route,) = ok(desk.operator.get("plan/routes?unit=1"))
    assert (route["legs"][0]["road"], route["legs"][0]["forward"]) == (road, False)
    assert_drivable(desk, route["legs"])


def test_a_plan_that_cannot_be_made_is_told_and_the_old_one_stands(desk):
    number, roads = desk.settle()["number"], desk.room.site.roads.ids
    ok(desk.operator.post("closures", json={"roads": roads}))
    (problem,) = until(lambda: ok(desk.viewer.get("state"))["problems"])
    assert problem.startswith("No new plan could be made")
    plan = ok(desk.viewer.get("plan"))
    assert (plan["number"], plan["is_current"]) == (number, False)
    assert all(len(route["legs"]) <= 1 for route in ok(desk.operator.get("plan/routes")))
    ok(desk.operator.post("closures/reopen", json={"roads": roads}))
    until(lambda: not ok(desk.viewer.get("state"))["problems"])
    for legs in routes(desk):
        assert_drivable(desk, legs)


def test_a_new_shift_begins_when_the_last_ends(desk):
    desk.settle()
    keeper = desk.room.keeper
    keeper.timetable = Timetable(**vars(keeper.timetable) | {"end_s": time.time()})
    plan = desk.settle()
    assert plan["why"] == "A new shift began."
    assert datetime.fromisoformat(plan["shift_end"]).timestamp() == pytest.approx(time.time() + 7200, abs=120)


def test_old_plans_are_not_kept(desk):
    desk.settle()
    standing = desk.room.keeper.issue.standing
    parts = [weakref.ref(part) for part in (standing.cameras, standing.patrols, standing.deployment)]
    del standing
    ok(desk.operator.post("incidents", json=BETWEEN))
    desk.settle()
    until(lambda: gc.collect() >= 0 and not any(part() for part in parts), 20)


def test_a_what_if_changes_nothing(desk):
    plan, records = desk.settle(), desk.records()
    answer = ok(desk.operator.post("whatif", json={"cameras_off": ["c1", "c2"]}))
    assert answer["before"]["cover"] == plan["summary"]["cover"] > answer["after"]["cover"]
    assert len(answer["risk_change"]) == len(plan["roads"])
    assert (desk.settle(), desk.records()) == (plan, records)
    assert ok(desk.viewer.get("state"))["planning"] == ""


def test_posted_readings_raise_an_alert_that_turns_a_camera_and_lifts_its_road(desk):
    def post(*hours_ago_and_values, sensor="s1"):
        readings = [
            {"sensor": sensor, "time": now_s - 3600 * hours, "value": value}
            for hours, value in hours_ago_and_values
        ]
        return desk.operator.post("readings", json={"readings": readings})

    def share_of_benefit():
        benefit = {road["id"]: road["benefit"] for road in desk.settle()["roads"]}
        return benefit["Street1-1"] / sum(benefit.values())

    now_s, usual_share = int(time.time()), share_of_benefit()
    assert ok(post(*[(hours, USUAL_COUNT) for hours in range(8, 1, -1)]))["alerts"] == []
    records = desk.records()
    assert "out of order" in refusal(post((1, 400), (2.5, 100)), 409)
    assert "another value" in refusal(post((2, 7)), 409)
    assert "stale" in refusal(post((48, 100)), 422)
    assert "'s1'" in refusal(post((1, 100), sensor="s11"), 422)
    assert desk.records() == records

    (alert,) = ok(post((1, 400), (0, 500)))["alerts"]
    assert alert["evidence"].startswith("Expected about")
    assert "saw 500" in alert["evidence"]
    assert ok(post((1, 400), (0, 500))) == {"scored": 0, "repeated": 2, "alerts": []}
    assert ok(desk.viewer.get("alerts")) == [alert]
    last = ok(desk.viewer.get("readings?sensor=s1"))[-1]
    assert last["low"] < USUAL_COUNT < last["high"] < last["seen"] == 500
    assert [each["target"] for each in desk.cameras().values() if each["source"]] == [alert["id"]]
    assert share_of_benefit() > 1.5 * usual_share
    ok(desk.operator.post(f"alerts/{alert['id']}/dismiss", json={"why": "A parade"}))
    assert share_of_benefit() == pytest.approx(usual_share)


def test_a_full_disk_refuses_changes_but_cameras_carry_on(desk, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    desk.settle()
    feed, records = desk.new_client("feed", Role.OPERATOR), desk.records()
    with monkeypatch.context() as patch:
        patch.setattr(type(desk.room.audit), "record_all", full)
        assert "Nothing was saved" in refusal(desk.operator.post("incidents", json=BETWEEN), 503)
        assert ok(desk.see({"id": "owed", **BETWEEN}, client=feed))["assignments"]
        assert desk.stranger.get("health").status_code == 503
    assert desk.records() == records
    ok(desk.see(client=feed))
    assert "owed" in [entry["detail"]["target"] for entry in desk.log("camera.assign")]
    assert desk.stranger.get("health").status_code == 200


def test_a_change_within_a_shift_is_planned_for_without_a_new_camera_search(desk, monkeypatch):
    def refuse(*_):
        raise AssertionError("it takes many seconds with a thousand cameras")

    cover = desk.settle()["summary"]["cover"]
    monkeypatch.setattr("scheduler.cameras.assignment.Assigner.together", refuse)
    for online in (False, True):
        ok(desk.operator.post("cameras/c1/status", json={"online": online}))
        until(lambda: ok(desk.viewer.get("plan"))["is_current"] or desk.room.keeper.problem)
        assert desk.room.keeper.problem == ""
    plan = desk.settle()
    assert "c1" in {tour["camera"] for tour in plan["tours"]}
    assert plan["summary"]["cover"] == pytest.approx(cover, rel=0.15)


def test_a_detector_that_repeats_itself_draws_one_camera_and_sets_off_one_plan(desk):
    def alert(name, strength):
        ok(desk.operator.post("alerts", json={**BETWEEN, "id": name, "strength": strength}))
        return [each["target"] for each in desk.cameras().values() if each["source"]], desk.settle()["number"]

    targets, number = alert("frame 1", 0.4)
    assert targets == ["frame 1"]
    assert alert("frame 2", 0.4) == alert("frame 3", 0.45) == (targets, number)
    assert alert("frame 4", 1) == (targets, number + 1)
    ok(desk.operator.post("alerts/frame 4/dismiss"))
    assert desk.settle()["why"] == "An alert ended."


def test_an_unlucky_search_does_not_replace_good_patrols(desk, monkeypatch):
    before = desk.settle()["summary"]["catch_watching"]
    monkeypatch.setattr("scheduler.patrol.tuning.Tuner.afresh", lambda _: None)
    ok(desk.operator.post("incidents", json={**BETWEEN, "severity": 1}))
    assert desk.settle()["summary"]["catch_watching"] > 0.75 * before
    assert any(
        isinstance(each, Design)
        for each in desk.room.keeper.issue.standing.deployment.policy.drivers.values()
    )
