import io
import math
import os
import sys
from pathlib import Path

import pytest
import shapely

from scheduler.live.onvif.connections import read_connections, read_passwords
from tests.onvif.dome import PASSWORD, USER
from tests.onvif.wiring import bare_site, wired_site

LANDMARKS = [(0, 30), (90, -40), (-12, -9)]


@pytest.fixture
def typed(monkeypatch):
    return lambda text: monkeypatch.setattr(sys, "stdin", io.StringIO(f"{text}\r\n"))


def direction_deg(x_m, y_m):
    return math.degrees(math.atan2(x_m, y_m)) % 360, -math.degrees(math.atan2(8, math.hypot(x_m, y_m)))


def test_from_a_new_camera_to_a_confirmed_move(run, tmp_path, new_dome, typed):
    site, dome = bare_site(tmp_path, ["a", "b"]), new_dome(login="token", clock_ahead_s=-900)
    with (site / "onvif.toml").open("a") as file:
        file.write("# Ask the electrician\n")
    typed(PASSWORD)
    outcomes = [run("camera", "connect", site, "a", f"127.0.0.1:{dome.port}", "--user", USER, "--json")]
    (found,) = outcomes[0].json()["cameras"]
    assert (found["login"], found["clock_ahead_s"]) == ("WS-UsernameToken", pytest.approx(-900, abs=30))
    outcomes.append(run("camera", "check", site))
    assert (outcomes[-1].code, "brb camera calibrate" in outcomes[-1].out) == (1, True)
    assert "no calibration" in run("camera", "move", site, "a", "--at", "40,30", "--yes").err

    for x_m, y_m in LANDMARKS:
        dome.point(*direction_deg(x_m, y_m))
        outcomes.append(run("camera", "calibrate", site, "a", f"--at={x_m},{y_m}"))
    assert "Pan 0 faces 70.0°, and pan runs anticlockwise through 360°" in outcomes[-1].out
    assert dome.moves == []

    outcomes.append(run("camera", "move", site, "a", "--at", "40,30", "--yes", "--json"))
    assert outcomes[-1].json()["confirmed"]
    ten_metres_deg = 2 * math.degrees(math.atan(5 / math.hypot(50, 8)))
    assert dome.view == pytest.approx((*direction_deg(40, 30), ten_metres_deg), abs=0.05)

    typed(PASSWORD)
    outcomes.append(run("camera", "connect", site, "a", dome.address, "--user", USER))
    assert "a can go live" in outcomes[-1].out
    settings = (site / "onvif.toml").read_text(encoding="utf-8")
    assert "# Ask the electrician" in settings
    assert PASSWORD[:6] not in f"{outcomes} {settings}"
    if os.name == "posix":
        assert (site / "onvif-passwords.toml").stat().st_mode & 0o077 == 0

    assert run("camera", "disconnect", site, "a").code == 0
    assert (read_connections(site).cameras, read_passwords(site)) == ({}, {})


def test_a_measured_frame_corrects_the_zoom(run, tmp_path, new_dome):
    wired_site(tmp_path, {"a": (dome := new_dome())})
    dome.point(*direction_deg(40, 30), zoom=0.7)
    assert run("camera", "calibrate", tmp_path, "a", "--at", "40,30", "--frame-m", 10).code == 0
    dome.point(0, -20)
    assert run("camera", "move", tmp_path, "a", "--at", "40,30", "--yes").code == 0
    assert dome.position[2] == pytest.approx(0.7, abs=0.002)


def test_a_refused_login_saves_nothing(run, tmp_path, new_dome, typed):
    site = bare_site(tmp_path, ["a"])
    typed("wrong-horse")
    outcome = run("camera", "connect", site, "a", new_dome().address, "--user", USER)
    assert (outcome.code, "camera 'a' refuses the login" in outcome.err) == (2, True)
    assert "--user" in run("camera", "connect", site, "a", new_dome().address).err
    assert (read_connections(site).cameras, read_passwords(site)) == ({}, {})


def test_check_reports_each_camera(run, tmp_path, new_dome):
    domes = {"a": new_dome(), "b": new_dome(canned=(500, {}, "")), "c": new_dome(absolute=False)}
    wired_site(tmp_path, domes)
    outcome = run("camera", "check", tmp_path)
    assert outcome.code == 1
    for words in ("a can go live", "'b' answers GetServices with", "'c' has no absolute moves"):
        assert words in outcome.out
    assert run("camera", "check", tmp_path, "a").code == 0


def test_a_move_needs_a_yes_and_keeps_out_of_privacy_zones(run, tmp_path, new_dome, typed):
    presets = [{"camera": "b", "preset": "in", "pan_deg": 180, "tilt_deg": -15, "fov_deg": 30}]
    domes = {"a": new_dome(), "b": new_dome(presets={"in": (0.5, 0, 0)})}
    wired_site(tmp_path, domes, privacy=[shapely.box(-10, -40, 30, -20)], presets=presets)
    typed("n")
    assert run("camera", "move", tmp_path, "a", "--at", "40,30").code == 1
    assert "privacy zone" in run("camera", "move", tmp_path, "a", "--at", "0,-30", "--yes").err
    assert "privacy zone" in run("camera", "move", tmp_path, "b", "--preset", "in", "--yes").err
    assert [dome.requests for dome in domes.values()] == [[], []]


def test_an_ignored_move_is_an_error(run, tmp_path, new_dome):
    wired_site(tmp_path, {"a": new_dome(ignores_moves=True)})
    outcome = run("camera", "move", tmp_path, "a", "--at=-40,30", "--yes")
    assert (outcome.code, "accepts moves but does not move" in outcome.err) == (2, True)


def test_bad_addresses_are_refused_without_a_call(run, tmp_path, new_dome):
    site, dome = bare_site(tmp_path, ["gate"]), new_dome()
    host = f"127.0.0.1:{dome.port}"
    for address in (
        f"http://room:hunter2@{host}",
        f"room:hunter2@{host}",
        f"{host}/?pw=hunter2",
        f"rtsp://{host}",
        "",
    ):
        outcome = run("camera", "connect", site, "gate", address)
        assert (outcome.code, "address" in outcome.err, "hunter2" in outcome.err) == (2, True, False)
    assert "https://" in run("camera", "connect", site, "gate", host, "--fingerprint", "ab" * 32).err
    assert "Did you mean 'gate'" in run("camera", "connect", site, "gat", host).err
    assert dome.requests == []


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("onvif.toml", '[cameras]\na = "http://room:hunter2@gate.invalid"', "may not hold"),
        ("onvif.toml", '[cameras.a]\naddress = "gate.invalid"\npassword = "hunter2"', "no such setting"),
        ("onvif.toml", "format = 2", "'format'"),
        ("onvif-passwords.toml", "[passwords]\na = hunter2", "not a list of passwords"),
        ("onvif-passwords.toml", '[passwords]\na = ["hunter2"]', "not a list of passwords"),
    ],
)
def test_faults_in_the_files_quote_no_password(run, tmp_path, name, text, words):
    (bare_site(tmp_path, ["a"]) / name).write_text(text)
    outcome = run("camera", "check", tmp_path, "a")
    assert (outcome.code, words in outcome.err, "hunter2" in outcome.err) == (2, True, False)


def test_without_the_extra_the_message_says_what_to_install(run, tmp_path, monkeypatch):
    for module in ("fitting", "device", "soap"):
        monkeypatch.delitem(sys.modules, f"scheduler.live.onvif.{module}", raising=False)
    monkeypatch.setitem(sys.modules, "onvif", None)
    outcome = run("camera", "check", bare_site(tmp_path, ["a"]))
    assert (outcome.code, "brb-scheduler[onvif]" in outcome.err) == (2, True)


def test_format_1_opens():
    folder = Path(__file__).parents[1] / "fixtures" / "onvif-format-1"
    settings = read_connections(folder)
    assert settings.cameras["gate"].calibration.direction_deg(0.5, 0) == (340, -40)
    assert settings.cameras["007"].address == "http://yard.invalid/onvif/device_service"
    assert read_passwords(folder)["gate"].get_secret_value() == "an example"
