"""The real client against loopback cameras, through the rig that the room uses."""

import hashlib
import logging
import shutil
import ssl
import subprocess
import sys
import time

import pytest

from brb.errors import InputError
from scheduler.live.rig import Command, Rig
from scheduler.site.model import View
from tests.onvif.dome import PASSWORD
from tests.onvif.wiring import points_at, wait_until, wired_site

EAST, WEST = View(100, -20, 12), View(300, -10, 30)
PRESETS = {"Gate": (0.5, 0.2, 0.1), "Yard <b>": (-0.5, -0.4, 0.6)}
PRESET_ROWS = [
    {"camera": "a", "preset": name, "pan_deg": pan_deg, "tilt_deg": -20, "fov_deg": 30}
    for name, pan_deg in (("gate", 340), ("2", 160), ("Gone", 10))
]


class Desk:
    """Repeats its commands, as the room does."""

    def __init__(self, site, live):
        self.site, self.rig = site, Rig(site)
        assert self.rig.start(live) == {}

    def status(self, camera="a"):
        return wait_until(lambda: self.rig.statuses.get(camera))

    def send(self, view, until, preset="", cameras=("a",)):
        wait_until(until, lambda: self.rig.command(dict.fromkeys(cameras, Command(view, preset))))

    def send_to_preset(self, preset, until=None):
        view = self.site.cameras[0].presets[preset]
        self.send(view, until or (lambda: self.status().preset == preset), preset)

    def reach(self, dome, view):
        self.send(view, lambda: points_at(dome, view) and self.status().state == "ready")

    def insist(self, dome, view, polls=6):
        """Command a camera for several of its readings."""
        enough = len(dome.requests) + polls
        self.send(view, lambda: len(dome.requests) >= enough)


@pytest.fixture
def open_desk(tmp_path):
    desks = []

    def start(domes, live=None, **options):
        domes = domes if isinstance(domes, dict) else {"a": domes}
        desks.append(Desk(wired_site(tmp_path, domes, **options), domes if live is None else live))
        return desks[-1]

    yield start
    for desk in desks:
        desk.rig.stop()


@pytest.mark.parametrize(
    "faults",
    [
        {"login": "digest"},
        {"login": "digest-sha256", "clock_ahead_s": 4000},
        {"login": "token", "clock_ahead_s": -26 * 365 * 86400},
        {"login": "token", "clock_ahead_s": 3600, "lists_services": False},
        {"login": "none", "in_degrees": True},
        {"always_moving": True},
    ],
    ids=str,
)
def test_a_live_camera_goes_where_it_is_sent_once(new_dome, open_desk, faults):
    desk = open_desk(dome := new_dome(**faults))
    for view in (EAST, WEST):
        desk.reach(dome, view)
        wait_until(lambda view=view: desk.status().view == pytest.approx(view, abs=0.05))
    assert (len(dome.moves), dome.failed_logins, desk.rig.unavailable) == (2, 0, {})


def test_an_advisory_camera_is_read_and_never_moved(new_dome, open_desk):
    desk = open_desk(dome := new_dome(), live=())
    dome.point(200, -15)
    desk.rig.command({"a": Command(EAST, "", by_operator=True)})
    desk.insist(dome, EAST, polls=8)
    assert desk.status().view == pytest.approx((200, -15, 60), abs=0.05)
    assert dome.moves == []

    desk.rig.set_live("a", True)
    desk.rig.command({"a": Command(WEST, "", by_operator=True)})
    desk.reach(dome, WEST)
    desk.rig.set_live("a", False)
    desk.insist(dome, EAST, polls=3)
    assert len(dome.moves) == 1


def test_a_camera_without_calibration_cannot_go_live(new_dome, open_desk):
    desk = open_desk(new_dome(), live=(), connection={"calibration": None})
    with pytest.raises(InputError, match="brb camera calibrate"):
        desk.rig.set_live("a", True)
    assert not desk.status().live


def test_a_moving_target_is_followed_without_a_false_alarm(new_dome, open_desk):
    desk = open_desk(dome := new_dome(units_per_s=1))
    for pan_deg in [*range(90, 150, 4), *range(150, 110, -4)]:
        desk.insist(dome, View(pan_deg, -20, 20), polls=2)
        assert desk.rig.unavailable == {}
    desk.reach(dome, View(114, -20, 20))


@pytest.mark.parametrize("always_moving", [False, True])
def test_a_camera_that_accepts_moves_and_stays_put_is_found_out(new_dome, open_desk, always_moving):
    desk = open_desk(dome := new_dome(ignores_moves=True, always_moving=always_moving))
    desk.send(EAST, lambda: desk.rig.unavailable)
    assert desk.rig.unavailable == {"a": "accepts moves but does not move"}
    assert len(dome.moves) == 2
    dome.ignores_moves = False
    desk.reach(dome, EAST)


def test_a_camera_moved_from_outside_is_left_alone_for_the_set_time(new_dome, open_desk):
    desk = open_desk(dome := new_dome(), settings={"leave_alone_s": 1.5})
    desk.reach(dome, EAST)
    taken_s = time.monotonic()
    dome.point(60, -30)
    wait_until(lambda: desk.rig.unavailable)
    assert "moved from outside" in desk.rig.unavailable["a"]
    desk.send(WEST, lambda: len(dome.moves) > 1)
    assert time.monotonic() - taken_s >= 1.5
    desk.reach(dome, WEST)


def test_no_move_is_sent_over_an_operators_until_one_takes_the_camera_here(new_dome, open_desk):
    desk = open_desk(dome := new_dome())
    desk.reach(dome, EAST)
    dome.point(60, -30)
    wait_until(lambda: desk.rig.unavailable)
    desk.insist(dome, WEST)
    assert points_at(dome, (60, -30, 60))
    desk.rig.command({"a": Command(WEST, "", by_operator=True)})
    desk.reach(dome, WEST)


def test_dead_cameras_stall_no_other(new_dome, open_desk):
    domes = {"a": new_dome()} | {f"dead{number}": new_dome(hangs=True) for number in range(5)}
    desk = open_desk(domes, settings={"timeout_s": 120})
    for view in (EAST, WEST):
        desk.send(view, lambda view=view: points_at(domes["a"], view), cameras=domes)
    assert [len(dome.requests) for name, dome in domes.items() if name != "a"] == [1] * 5


def test_a_camera_that_falls_silent_is_given_up_and_comes_back(new_dome, open_desk):
    desk = open_desk(dome := new_dome(), settings={"timeout_s": 1})
    desk.reach(dome, EAST)
    dome.hangs = True
    wait_until(lambda: desk.rig.unavailable == {"a": "does not answer"})
    assert desk.status().view is None
    dome.hangs = False
    desk.reach(dome, WEST)


def test_logins_outlast_a_new_nonce_a_clock_jump_and_a_change_of_scheme(new_dome, open_desk):
    desk = open_desk(dome := new_dome())
    desk.reach(dome, EAST)
    dome.forget_nonce()
    desk.reach(dome, WEST)
    dome.login = "token"
    desk.reach(dome, EAST)
    dome.clock_ahead_s = -7200
    desk.reach(dome, WEST)
    dome.login = "digest"
    desk.reach(dome, EAST)


@pytest.mark.parametrize("login", ["digest", "token"])
def test_a_wrong_password_is_tried_once_and_shown_nowhere(new_dome, open_desk, caplog, login):
    caplog.set_level(logging.DEBUG)
    desk = open_desk(dome := new_dome(login=login, password="another"))
    desk.send(EAST, lambda: desk.rig.unavailable)
    for view in (WEST, EAST) * 10:
        desk.rig.command({"a": Command(view, "")})
        time.sleep(0.02)
    assert (desk.rig.unavailable, dome.failed_logins) == ({"a": "refuses the login"}, 1)
    assert "refuses the login" in caplog.text
    assert PASSWORD[:6] not in f"{caplog.text} {desk.status().as_json()} {dome.requests}"
    assert "Nonce" not in caplog.text


@pytest.mark.parametrize(
    ("canned", "problem"),
    [
        ((200, {"Content-Type": "text/html"}, "<html><body>Welcome</body></html>"), "other than ONVIF"),
        ((200, {}, "not XML at all"), "other than ONVIF"),
        ((200, {}, ""), "other than ONVIF"),
        ((404, {}, ""), "other than ONVIF"),
        ((404, {"Content-Type": "text/html"}, "<html><body>No such page</body></html>"), "other than ONVIF"),
        ((200, {"Content-Length": 10**9}, ""), "too long"),
    ],
)
def test_a_server_that_is_no_camera_is_called_that(new_dome, open_desk, canned, problem):
    desk = open_desk(new_dome(canned=canned))
    assert problem in wait_until(lambda: desk.rig.unavailable)["a"]


def test_only_the_given_address_is_ever_called(new_dome, open_desk):
    other = new_dome()
    behind_router = new_dome(advertised_port=other.port)
    redirecting = new_dome(canned=(307, {"Location": f"{other.address}/onvif/device_service"}, ""))
    desk = open_desk({"a": behind_router, "b": redirecting})
    desk.reach(behind_router, EAST)
    assert "redirects" in wait_until(lambda: desk.rig.unavailable)["b"]
    assert other.requests == []


def test_a_view_beyond_the_cameras_limits_is_not_faked(new_dome, open_desk):
    desk = open_desk(dome := new_dome(tilt_limits=(-0.5, 0.5)))  # from -15° down to -65°
    desk.send(View(100, -14, 20), lambda: points_at(dome, (100, -15, 20)))
    desk.send(View(200, -2, 20), lambda: "cannot reach pan 200°, tilt -2°" in desk.status().problem)
    assert len(dome.moves) == 1


@pytest.mark.parametrize(
    "faults", [{}, {"tells_preset_positions": False}, {"reports_position": False}], ids=str
)
def test_presets_alone(new_dome, open_desk, faults):
    dome = new_dome(absolute=False, presets=PRESETS, **faults)
    desk = open_desk(dome, connection={"calibration": None}, presets=PRESET_ROWS)
    for preset, position in zip(("gate", "2"), PRESETS.values(), strict=True):
        desk.send_to_preset(preset)
        assert dome.position == position
    assert (desk.status().view, desk.rig.unavailable) == ((160, -20, 30), {})
    wait_until(lambda seen=len(dome.requests): len(dome.requests) > seen + 2)  # noqa: B008
    dome.units_per_s = 0.2
    dome.steer(0.9, 0, 0)
    assert "moved from outside" in wait_until(lambda: desk.rig.unavailable)["a"]


@pytest.mark.parametrize("tells", [True, False])
def test_an_ignored_preset_is_found_out(new_dome, open_desk, tells):
    dome = new_dome(absolute=False, presets=PRESETS, tells_preset_positions=tells)
    desk = open_desk(dome, presets=PRESET_ROWS)
    desk.send_to_preset("gate")
    dome.ignores_moves = True
    desk.send_to_preset("2", until=lambda: desk.rig.unavailable)
    assert desk.rig.unavailable == {"a": "accepts moves but does not move"}


def test_a_missing_preset_is_named(new_dome, open_desk):
    desk = open_desk(new_dome(presets=PRESETS), presets=PRESET_ROWS)
    desk.send_to_preset("Gone", until=lambda: desk.rig.unavailable)
    assert (desk.status().problem, "'Gate'" in desk.status().remedy) == ("has no preset 'Gone'", True)


def test_a_camera_without_absolute_moves_is_sent_none(new_dome, open_desk):
    desk = open_desk(dome := new_dome(absolute=False))
    desk.send(EAST, lambda: desk.rig.unavailable == {"a": "has no absolute moves"})
    assert not any("AbsoluteMove" in request for request in dome.requests)


def test_a_camera_that_lists_no_profiles_works_by_a_given_one(new_dome, open_desk):
    open_desk(dome := new_dome(has_media=False), connection={"profile": "main"}).reach(dome, EAST)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
@pytest.mark.parametrize(
    ("pin", "problem"), [("right", ""), ("wrong", "another certificate"), ("", "not trust")]
)
def test_a_self_signed_certificate_needs_its_fingerprint(new_dome, open_desk, tmp_path, pin, problem):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=dome"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    right = hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate.read_text())).hexdigest()
    key.write_text(key.read_text() + certificate.read_text())
    fingerprint = {"right": right.upper(), "wrong": "ab" * 32, "": ""}[pin]
    desk = open_desk(dome := new_dome(certificate=key), connection={"fingerprint": fingerprint})
    if problem:
        assert problem in wait_until(lambda: desk.rig.unavailable)["a"]
        assert dome.requests == []
    else:
        desk.reach(dome, EAST)


def test_the_library_leaves_the_programs_logging_alone():
    script = "from logging import root; import scheduler.live.onvif.soap; print(root.handlers, root.level)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["[]", "30"]
