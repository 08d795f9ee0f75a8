"""Sites whose cameras are loopback domes."""

import time

import pytest
from pydantic import SecretStr

from scheduler.live.onvif.connections import Connection, save_connection
from scheduler.site.folder import load_site
from tests.onvif.dome import PASSWORD, USER
from tests.sites import street, write_site

TRUE_CALIBRATION = {
    "pan_zero_deg": 70,
    "pan_deg_per_unit": -180,
    "tilt_zero_deg": -40,
    "tilt_deg_per_unit": -50,
}
QUICK = {"poll_s": 0.03, "patience_s": 0.3}


def bare_site(folder, names, settings=(), **tables):
    """Cameras 10 m apart, from the origin eastwards, and a road to their north."""
    cameras = [{"id": name, "x": 10 * row, "y": 0, "slew_dps": 720} for row, name in enumerate(names)]
    write_site(folder, [street("r", (-100, 30), (100, 30))], cameras, **tables)
    lines = [f"{name} = {value}\n" for name, value in (QUICK | dict(settings)).items()]
    (folder / "onvif.toml").write_text("".join(lines), encoding="utf-8")
    return folder


def wired_site(folder, domes, settings=(), connection=(), password=PASSWORD, **tables):
    bare_site(folder, domes, settings, **tables)
    for name, dome in domes.items():
        given = {"address": dome.address, "user": USER, "calibration": TRUE_CALIBRATION} | dict(connection)
        save_connection(folder, name, Connection(**given), SecretStr(password))
    return load_site(folder)


def wait_until(condition, meanwhile=lambda: None):
    deadline_s = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "It never happened."
        meanwhile()
        time.sleep(0.02)
    return found


def points_at(dome, view):
    return dome.view == pytest.approx(tuple(view), abs=0.05)
