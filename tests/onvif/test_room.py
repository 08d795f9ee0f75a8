"""Loopback cameras behind the running room, driven through its API."""

import logging
import math
import time

import pytest

from tests.live.town import Desk, ok
from tests.onvif.dome import PASSWORD
from tests.onvif.wiring import points_at, wait_until, wired_site


def view_in(state):
    return state["pan_deg"], state["tilt_deg"], state["fov_deg"]


def test_only_live_cameras_move_and_no_password_gets_out(tmp_path, new_dome, caplog):
    caplog.set_level(logging.DEBUG)
    domes = {
        "a": new_dome(),
        "b": new_dome(login="token"),
        "locked": new_dome(login="token", password="other"),
    }
    wired_site(tmp_path, domes)
    live, advisory, replies = domes["a"], domes["b"], []

    with Desk(tmp_path) as desk:

        def said(answer):
            replies.append(answer.text)
            return ok(answer)

        def links():
            return said(desk.viewer.get("cameras"))["links"]

        wait_until(lambda: [link["state"] for link in links().values()] == ["ready", "ready", "unreachable"])
        held = {
            name: said(desk.operator.post(f"cameras/{name}/take", json={"at": {"x": 40, "y": 30}}))
            for name in "ab"
        }
        enough = len(live.requests) + 2
        wait_until(lambda: len(live.requests) >= enough)
        assert live.moves == []

        for name in ("a", "locked"):
            said(desk.admin.post(f"cameras/{name}/mode", json={"live": True}))
        wait_until(lambda: points_at(live, view_in(held["a"])))
        assert "refuses the login" in desk.cameras()["locked"]["why"]

        said(desk.operator.post("cameras/a/release"))
        walker = {"id": "walker", "x": -30, "y": 30, "priority": 3}
        at_walker = 315, -math.degrees(math.atan2(8, math.hypot(30, 30))), 13.21
        wait_until(
            lambda: points_at(live, at_walker) and links()["a"]["state"] == "ready",
            lambda: said(desk.see(walker)),
        )

        live.point(180, -30)
        wait_until(lambda: desk.cameras()["a"]["duty"] == "outside")
        moves = len(live.moves)
        said(desk.operator.post("cameras/b/release"))
        assert [one["id"] for one in said(desk.see(walker))["assignments"]] == ["b"]
        assert any("moved from outside" in entry["why"] for entry in desk.log("camera.outside"))
        said(desk.admin.get("audit", params={"limit": 1000}))
    assert (len(live.moves), advisory.moves) == (moves, [])

    stored = [path.read_bytes() for path in tmp_path.glob("*.*") if path.name != "onvif-passwords.toml"]
    assert PASSWORD[:6] not in f"{replies} {caplog.text} {stored}"
    assert len(stored) > 4 and "refuses the login" in caplog.text

    with Desk(tmp_path) as desk:
        assert {name: status.live for name, status in desk.room.rig.statuses.items()} == {
            "a": True,
            "b": False,
            "locked": True,
        }


def test_a_taken_camera_stays_where_the_joystick_left_it(tmp_path, new_dome):
    dome, sending = new_dome(), {"at": {"x": 40, "y": 30}}
    wired_site(tmp_path, {"a": dome}, {"leave_alone_s": 0.3})

    def camera():
        return desk.cameras()["a"]

    def is_ready_at(view):
        return points_at(dome, view) and ok(desk.viewer.get("cameras"))["links"]["a"]["state"] == "ready"

    with Desk(tmp_path) as desk:
        taken = view_in(ok(desk.operator.post("cameras/a/take", json=sending)))
        ok(desk.admin.post("cameras/a/mode", json={"live": True}))
        wait_until(lambda: is_ready_at(taken))
        dome.point(180, -30)
        wait_until(lambda: camera()["pan_deg"] == pytest.approx(180, abs=0.1))
        moves, well_after_s = len(dome.moves), time.monotonic() + 1.2
        wait_until(lambda: time.monotonic() > well_after_s)
        assert (len(dome.moves), camera()["duty"], camera()["held_by"]) == (moves, "outside", "operator")

        ok(desk.operator.post("cameras/a/take", json=sending))  # the very view that it is held at
        wait_until(lambda: is_ready_at(taken))
        dome.point(180, -30)
        wait_until(lambda: camera()["duty"] == "outside")
        ok(desk.operator.post("cameras/a/release"))
        wait_until(lambda: camera()["duty"] != "outside")
