"""Bad posts get a clear answer and disturb nothing, and a retried one counts once."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from scheduler.live import events
from scheduler.live.api.bodies import BODY_LIMIT, BULK_LIMIT
from scheduler.live.roles import Role
from scheduler.live.targets import MOST_TARGETS
from tests.live.town import BETWEEN, ok, refusal

JSON = {"Content-Type": "application/json"}
WALKER = {"id": "walker", **BETWEEN}


@pytest.mark.parametrize(
    ("path", "body", "status", "said"),
    [
        ("incidents", b'{"x": 1,', 422, "not valid JSON"),
        ("incidents", b"\xff\xfe\x00", 422, "not valid JSON"),
        ("incidents", b"[" * 100_000, 422, "not valid JSON"),
        ("incidents", b"", 422, "required"),
        ("incidents", b"[]", 422, "At body"),
        ("incidents", b'{"x": NaN, "y": 1}', 422, "At x"),
        ("incidents", b'{"x": 1e999, "y": 1}', 422, "At x"),
        ("incidents", b'{"x": 1, "y": 1, "note": "\\ud800"}', 422, "At note"),
        ("incidents", {"x": 1}, 422, "position is missing"),
        ("incidents", {"lat": 60, "lon": 25}, 422, "Give x and y in metres"),
        ("incidents", {"x": 1e7, "y": 0}, 422, "km from the site"),
        ("incidents", {**BETWEEN, "severty": 1}, 422, "At severty"),
        ("incidents", {**BETWEEN, "severity": 6}, 422, "At severity"),
        ("incidents", {**BETWEEN, "time": "2025-01-01T10:00"}, 422, "timezone"),
        ("incidents", {**BETWEEN, "time": "2999-01-01T10:00Z"}, 422, "ahead of the server's clock"),
        ("alerts", {**BETWEEN, "time": "2020-01-01T10:00Z"}, 422, "stale"),
        ("alerts", {}, 422, "no position"),
        ("alerts", {"sensor": "c9"}, 422, "sensors.csv"),
        ("alerts/none/dismiss", {}, 404, "no alert 'none'"),
        ("closures", {"roads": ["Street0-0", "Stret1-0"]}, 404, "Street1-0"),
        ("cameras/c9/take", {}, 404, "no camera 'c9'"),
        ("cameras/still/take", {}, 409, "is fixed"),
        ("cameras/c1/take", {"at": {"x": 40, "y": 200}}, 422, "c1"),
        ("cameras/c1/take", {"at": BETWEEN, "preset": "1"}, 422, "two ways"),
        ("cameras/c1/take", {"view": {"pan_deg": 0, "tilt_deg": 0, "fov_deg": 170}}, 422, "cannot zoom"),
        ("cameras/gate/3/take", {"view": {"pan_deg": 280, "tilt_deg": -12, "fov_deg": 40}}, 422, "privacy"),
        ("cameras/c1/mode", {"live": True}, 422, "no connection"),
        ("units/3/position", BETWEEN, 404, "no unit 3"),
        ("readings", {"readings": []}, 409, "no model of normal counts"),
        ("whatif", {"rules": "other.yaml"}, 422, "At rules"),
        ("rules", {"document": {}, "based_on": 1, "why": "x"}, 422, ""),
        ("rules/undo", {"based_on": 1}, 409, "nothing to undo"),
        ("nowhere", {}, 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_post(desk, path, body, status, said):
    before = desk.records()
    content = body if isinstance(body, bytes) else json.dumps(body)
    detail = refusal(desk.admin.post(path, content=content, headers=JSON), status)
    assert said in detail
    assert str(desk.folder) not in detail
    assert desk.records() == before


def test_a_body_that_is_not_declared_as_json(desk):
    assert "Content-Type" in refusal(desk.operator.post("incidents", data=BETWEEN), 422)


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(
    ("path", "limit"), [("login", BODY_LIMIT), ("incidents", BODY_LIMIT), ("targets", BULK_LIMIT)]
)
def test_an_oversized_post(desk, path, limit, is_chunked):
    def post(size):
        body = b"{}".ljust(size)
        return desk.operator.post(path, content=iter([body]) if is_chunked else body, headers=JSON)

    assert f"{limit:,} bytes" in refusal(post(limit + 1), 413)
    refusal(post(limit), 422)


def test_too_many_targets_or_incidents(desk, monkeypatch):
    assert str(MOST_TARGETS) in refusal(desk.see(*[WALKER] * (MOST_TARGETS + 1)), 422)
    monkeypatch.setattr(events, "MOST_OPEN_INCIDENTS", 1)
    ok(desk.operator.post("incidents", json=BETWEEN))
    assert "Close some" in refusal(desk.operator.post("incidents", json={"x": 0, "y": 0}), 429)


def test_stale_and_out_of_order_frames_disturb_nothing(desk, monkeypatch):
    monkeypatch.setattr("scheduler.live.targets.FRESH_S", 100)  # however slow this machine is
    feed, now_s, other = desk.new_client("radar", Role.OPERATOR), time.time(), {"id": "b", "x": 0, "y": 0}
    assert not ok(desk.see(WALKER, client=feed, time_s=now_s))["repeated"]
    for targets, time_s, status, said in [
        ([other], now_s - 200, 422, "stale"),
        ([other], now_s + 200, 422, "ahead"),
        ([other], now_s - 1, 409, "out of order"),
        ([other], now_s, 409, "already came"),
        ([other, other], now_s + 1, 422, "twice"),
        ([other, {"id": "c", "x": 1}], now_s + 1, 422, "position"),
        ([{**other, "priority": -1}], now_s + 1, 422, "At targets.0.priority"),
    ]:
        assert said in refusal(desk.see(*targets, client=feed, time_s=time_s), status)
    assert ok(desk.see(WALKER, client=feed, time_s=now_s))["repeated"]
    assert ok(desk.viewer.get("state"))["targets"]["id"] == ["walker"]
    answer = ok(desk.see(WALKER, {"id": "glitch", "x": 1e9, "y": 0}, client=feed, time_s=now_s + 1))
    assert (answer["targets"], answer["left_out"]) == (1, 1)
    ok(desk.see(client=feed, time_s=now_s + 2))


@pytest.mark.parametrize("kind", ["incidents", "alerts"])
@pytest.mark.parametrize("way", ["id", "key", "bare"])
def test_a_retried_post_counts_once(desk, kind, way):
    body = {**BETWEEN, "id": "cad/17"} if way == "id" else BETWEEN
    headers = {"Idempotency-Key": kind} if way == "key" else {}
    logged = len(desk.records()["audit"])
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: ok(desk.operator.post(kind, json=body, headers=headers)), range(4)))
    assert answers == ok(desk.viewer.get(kind)) * 4
    assert len(desk.records()["audit"]) == logged + 1
    if way != "bare":
        refusal(desk.operator.post(kind, json={**body, "x": 0}, headers=headers), 409)


def test_a_late_retry_does_not_undo_what_came_after(desk):
    taking = {"json": {"at": BETWEEN}, "headers": {"Idempotency-Key": "take"}}
    ok(desk.operator.post("cameras/c1/take", **taking))
    ok(desk.operator.post("cameras/c1/release"))
    assert ok(desk.operator.post("cameras/c1/take", **taking))["duty"] != "held"
    ok(desk.operator.post("incidents", json={**BETWEEN, "id": "cad/18"}))
    ok(desk.operator.post("incidents/cad%2F18/close"))
    assert ok(desk.operator.post("incidents", json={**BETWEEN, "id": "cad/18"}))["closed"]
    assert ok(desk.viewer.get("incidents")) == []


ODD = [None, True, -1, 0, 1e308, 10**400, float("nan"), "", "\0", "\ud800", "x" * 3000, [], [[]], {}, {"": 1}]


def spoilt(value, rng):
    """A copy with one part, at any depth, replaced by something odd."""
    if isinstance(value, dict) and value and rng.random() < 0.9:
        key = rng.choice(list(value))
        return {**value, key: spoilt(value[key], rng)}
    if isinstance(value, list) and value and rng.random() < 0.9:
        return [spoilt(value[0], rng), *value[1:]]
    return rng.choice(ODD)


def test_no_odd_value_breaks_the_server(desk):
    rng, now_s = random.Random(0), time.time()
    draft = {"document": ok(desk.viewer.get("rules"))["document"], "based_on": 1}
    bodies = {
        "targets": {"time": now_s, "targets": [{**WALKER, "heading_deg": 5, "priority": 2}]},
        "incidents": {**BETWEEN, "id": "i", "time": now_s, "severity": 2, "note": "n"},
        "alerts": {**BETWEEN, "id": "a", "time": now_s, "sensor": "c1", "strength": 1, "evidence": "e"},
        "closures/reopen": {"roads": ["Street0-0"], "why": "w"},
        "cameras/c1/take": {"view": {"pan_deg": 90, "tilt_deg": -5, "fov_deg": 20}, "why": "w"},
        "units/1/position": {**BETWEEN, "heading_deg": 3},
        "whatif": {"cameras_off": ["c9"], "cameras_added": [{"at": "1,1", "range_m": 50}], "attack_s": 9},
        "login": {"name": "n", "password": "p"},
        "join": {"code": "c", "name": "n", "password": "p"},
        "tokens": {"name": "n", "role": "viewer"},
        "rules/trial": {**draft, "inputs": {"distance": "4"}, "x": "angle"},
        "rules/merge": draft,
        "rules": {**draft, "why": "w"},
    }
    for path, body in bodies.items():
        for _ in range(25):
            content = json.dumps(spoilt({**body, "time": time.time()} if "time" in body else body, rng))
            assert desk.admin.post(path, content=content, headers=JSON).status_code < 500, content
    desk.room.director.tick()
    for path in ("state", "rules", "audit", "audit.csv"):
        assert desk.admin.get(path).is_success
