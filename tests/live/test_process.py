"""`brb serve` as a process: its stream, its death and its demo."""

import itertools
import json
import re
import shutil
import socket
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import numpy as np
import pytest

import brb
from scheduler.live.demo import Traffic, crowd_readings
from tests.live.serving import served, until
from tests.live.town import BETWEEN, PASSWORD, Desk, ok, write_town


def connect(server, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx2.Client(base_url=f"{server.url}/api", headers=headers, timeout=120, trust_env=False)


def first_login(server):
    joining = {"code": re.search(r"#code=(\w+)", server.said())[1], "name": "desk-1", "password": PASSWORD}
    with connect(server, "none") as stranger:
        return ok(stranger.post("join", json=joining))["token"]


def entries(stream):
    return (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))


def test_every_acknowledged_change_outlives_a_kill(tmp_path):
    alerts, versions = [], {}

    def raise_alerts(client):
        for number in itertools.count():
            alerts.append(ok(client.post("alerts", json={**BETWEEN, "id": f"{id(client)}-{number}"}))["id"])

    def publish_rules(client):
        rules = ok(client.get("rules"))
        for version in itertools.count(1):
            weight = rules["document"]["rules"][0]["weight"] = 1 / 2 + version / 4096
            body = {"document": rules["document"], "based_on": version, "why": "A trial"}
            versions[ok(client.post("rules", json=body))["version"]] = weight

    def write_until_killed(write):
        with suppress(httpx2.TransportError), connect(server, token) as client:
            write(client)

    with ThreadPoolExecutor(3) as pool, served(write_town(tmp_path)) as server:
        token = first_login(server)
        writers = [
            pool.submit(write_until_killed, each) for each in (raise_alerts, raise_alerts, publish_rules)
        ]
        until(lambda: (len(alerts) >= 30 and len(versions) >= 3) or any(each.done() for each in writers))
        server.process.kill()
    assert [writer.result() for writer in writers] == [None] * 3

    with Desk(tmp_path) as desk:
        store = desk.room.store
        assert store.row("PRAGMA integrity_check")[0] == "ok"
        stored = {row["id"] for row in store.rows("SELECT id FROM alerts")}
        logged = {row["subject"] for row in store.rows("SELECT * FROM audit WHERE action = 'alert.raise'")}
        assert set(alerts) <= stored == logged
        assert {version: desk.room.rules.base(version).rules[0].weight for version in versions} == versions
        assert brb.load(tmp_path / "camera_quality.yaml") == desk.room.rules.current()[1].base
        assert ok(desk.client(token).get("me"))["name"] == "desk-1"


def test_the_demo_moves_and_its_stream_resumes_and_ends_with_its_login(tmp_path):
    before = sorted(write_town(tmp_path).iterdir())
    with served(tmp_path, "--demo") as server, connect(server, first_login(server)) as client:
        assert server.url.startswith("http://127.0.0.1:")
        first = until(
            lambda: ok(client.get("state"))["targets"]["x_m"] and ok(client.get("state"))["targets"]
        )
        until(lambda: ok(client.get("state"))["targets"] != first)

        with client.stream("GET", "assignments/stream") as stream:
            ok(client.post("cameras/c1/take", json={"at": BETWEEN}))
            taken = next(entry for entry in entries(stream) if entry["who"] == "desk-1")
        assert (taken["action"], taken["subject"]) == ("camera.take", "c1")
        ok(client.post("cameras/c1/release"))
        with client.stream(
            "GET", "assignments/stream", headers={"Last-Event-ID": str(taken["id"])}
        ) as stream:
            missed = (entry for entry in entries(stream) if entry["who"] == "desk-1")
            assert next(missed)["action"] == "camera.release"
            ok(client.post("logout"))
            assert list(missed) == []
        assert "Traceback" not in server.said()
    assert sorted(tmp_path.iterdir()) == before


def test_the_demos_travellers_keep_to_their_speed_and_its_counts_raise_one_alert(tmp_path):
    rng = np.random.default_rng(0)
    with Desk(write_town(tmp_path, has_counts=True)) as desk:
        traffic = Traffic(desk.room.site.roads, 9, rng)
        tracks_m = np.array([[(each["x_m"], each["y_m"]) for each in traffic.advance(1)] for _ in range(99)])
        steps_m = np.abs(np.diff(tracks_m, axis=0)).sum(axis=2)
        np.testing.assert_allclose(steps_m, np.tile([1.5, 5, 9], (98, 3)))
        (alert,) = desk.room.sensors.post("test", crowd_readings(desk.room, rng)).alerts
        assert time.time() - alert.time.timestamp() < 600


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_it_serves_tls_and_stops_cleanly(tmp_path):
    making = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=room -addext"
    subprocess.run([*making.split(), "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    trust = ssl.create_default_context(cafile=tmp_path / "cert")
    with served(
        write_town(tmp_path), "--tls-cert", tmp_path / "cert", "--tls-key", tmp_path / "key"
    ) as server:
        assert server.url.startswith("https://")
        assert httpx2.get(f"{server.url}/api/plan", verify=trust, trust_env=False).status_code == 401
    if sys.platform != "win32":  # where a process can only be killed
        assert server.process.returncode == 0
        assert not (tmp_path / "room.sqlite-wal").exists()


def test_what_cannot_be_served_is_refused_with_a_remedy(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        clash = run("serve", "--demo", "--port", taken.getsockname()[1])
    for outcome, said in [
        (clash, "--port"),
        (run("serve"), "--demo"),
        (run("serve", tmp_path, "--port", 0), "site.toml"),
    ]:
        assert (outcome.code, said in outcome.err) == (2, True), outcome.err
