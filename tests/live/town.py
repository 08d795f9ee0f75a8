"""A town of nine blocks, and a room that runs it in this process."""

import time

import numpy as np
import pandas as pd
import shapely
from fastapi.testclient import TestClient

from scheduler.live.api.app import make_app
from scheduler.live.exposure import Exposure
from scheduler.live.roles import Role
from scheduler.live.room import Room
from scheduler.site.folder import load_site
from tests.live.serving import until
from tests.sites import grid_blocks, grid_streets, write_site

PASSWORD = "correct horse battery"
MARKUP = "<script>document.title='run'</script><img src=x>"
USUAL_COUNT = 100
CAMERAS = [
    {"id": "c1", "name": "Market", "x": 80, "y": 84},
    {"id": "c2", "name": MARKUP, "x": 160, "y": 84},
    {"id": "gate/3", "name": "Gate", "x": 240, "y": 236},
    {"id": "still", "name": "Bank", "x": 0, "y": 4, "kind": "fixed", "heading_deg": 90},
]
BETWEEN = {"x": 120, "y": 80}
"""A spot that c1 and c2 both see."""


def write_town(folder, has_counts=False):
    settings = "[patrol]\nunits = 2\nspeed_mps = 2\n[intruder]\nattack_s = 200"
    tables = {}
    if has_counts:
        times = pd.date_range("2025-03-03", periods=21 * 24, freq="h")
        counts = np.random.default_rng(0).poisson(USUAL_COUNT, len(times))
        tables = {
            "sensors": [{"id": "s1", **BETWEEN}],
            "counts_normal": pd.DataFrame({"time": times, "s1": counts}),
        }
    private = [shapely.box(200, 245, 210, 249)]
    return write_site(folder, grid_streets(4), CAMERAS, settings, grid_blocks(4), private, **tables)


class Desk:
    """A room with a client for each role, whose tokens are named after the roles."""

    def __init__(self, folder):
        self.folder, self.room = folder, Room(load_site(folder), hours=2)
        self.app = make_app(self.room, Exposure())
        self.stranger = self.client()
        for token in self.room.accounts.tokens():
            if token.name in list(Role):
                self.room.accounts.remove_token("test", token.name)
        self.by_role = {role: self.new_client(role, role) for role in Role}
        self.viewer, self.operator, self.editor, self.admin = self.by_role.values()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.room.__exit__(*error)

    def client(self, token=None, address="127.0.0.1"):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return TestClient(self.app, "http://127.0.0.1:8080/api", headers=headers, client=(address, 1))

    def new_client(self, name, role):
        return self.client(self.room.accounts.add_token("test", name, role).token)

    def new_user(self, name, role=Role.VIEWER):
        code = ok(self.admin.post("users", json={"name": name, "role": role}))["code"]
        return self.client(ok(self.stranger.post("join", json={"code": code, "password": PASSWORD}))["token"])

    def settle(self):
        """The plan, once it allows for all that has happened."""
        keeper = self.room.keeper
        until(lambda: not keeper.reasons(self.room.demands()))
        return ok(self.viewer.get("plan"))

    def see(self, *targets, client=None, time_s=None):
        frame = {"time": time_s or time.time(), "targets": targets}
        return (client or self.operator).post("targets", json=frame)

    def cameras(self):
        self.room.director.tick()
        return {camera["id"]: camera for camera in ok(self.viewer.get("cameras"))["cameras"]}

    def log(self, action):
        entries = ok(self.admin.get("audit", params={"text": action, "limit": 1000}))["entries"]
        return [entry for entry in entries if entry["action"] == action]

    def records(self):
        """All that people's requests can change."""
        tables = "users credentials incidents alerts readings closures camera_switches holds rule_versions"
        rows = {name: self.room.store.rows(f"SELECT * FROM {name}") for name in tables.split()}
        rows["audit"] = self.room.store.rows("SELECT * FROM audit WHERE who != '(scheduler)'")
        return {name: list(map(tuple, own)) for name, own in rows.items()}

    def tidy(self):
        with self.room.store.transaction():
            for table in ("incidents", "alerts", "closures", "camera_switches", "holds", "login_attempts"):
                self.room.store.write(f"DELETE FROM {table}")
        ok(self.see())


def ok(answer):
    assert answer.is_success, answer.text
    return answer.json() if answer.content else None


def refusal(answer, status):
    assert answer.status_code == status, answer.text
    return answer.json()["detail"]
