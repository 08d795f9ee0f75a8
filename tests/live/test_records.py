"""The audit log, the database and the commands that manage them."""

import csv
import io
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from brb.errors import InputError
from scheduler.live import audit
from scheduler.live.accounts import Accounts
from scheduler.live.audit import DAY_S, AuditLog
from scheduler.live.keeper import PlanKeeper
from scheduler.live.room import Room
from scheduler.live.store import Store
from scheduler.site.folder import load_site
from tests.live.serving import until
from tests.live.town import BETWEEN, PASSWORD, Desk, ok, refusal, write_town

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "room-format-1.sqlite"
AWKWARD = ['=HYPERLINK("x")', "'); DROP TABLE audit; --", 'Töölö, "quoted"\nsecond line', "100%_"]


def test_the_export_holds_every_entry_as_text(desk, monkeypatch, run, tmp_path):
    monkeypatch.setattr(audit, "_ROWS_AT_ONCE", 3)
    for note in AWKWARD:
        ok(desk.operator.post("incidents", json={**BETWEEN, "note": note}))
    assert run("audit", "export", desk.folder, "--out", tmp_path / "log.csv").code == 0
    for text in (desk.admin.get("audit.csv").text, (tmp_path / "log.csv").read_text(encoding="utf-8")):
        rows = list(csv.DictReader(io.StringIO(text)))
        assert [int(row["id"]) for row in rows] == list(range(1, len(rows) + 1))
        reports = [(row["who"], row["why"]) for row in rows if row["action"] == "incident.report"]
        assert reports == [("operator", note) for note in ["'" + AWKWARD[0], *AWKWARD[1:]]]
    assert len(desk.log("audit.export")) == 2
    assert desk.admin.get("audit.csv", params={"since": time.time() + 60}).text.count("\n") == 1
    for text, note in zip(["hyperlink", "drop table", "TÖÖLÖ", "%_"], AWKWARD, strict=True):
        assert [each["why"] for each in ok(desk.operator.get("audit", params={"text": text}))["entries"]] == [
            note
        ]


@pytest.mark.parametrize("name", ["roads.csv", "room.sqlite"])
def test_the_export_overwrites_no_file_of_the_site(desk, run, name):
    outcome = run("audit", "export", desk.folder, "--out", desk.folder / name)
    assert (outcome.code, "overwrite" in outcome.err) == (2, True)


def test_retention_deletes_only_what_is_older(desk, run):
    store, now_s = desk.room.store, time.time()
    for name, days, closed_s in [("old", 31, now_s - 31 * DAY_S), ("open", 31, None), ("young", 29, now_s)]:
        time_s = now_s - days * DAY_S
        store.write("INSERT INTO audit VALUES (NULL, ?, 'x', 'aged', ?, '', '{}')", time_s, name)
        store.write("INSERT INTO incidents VALUES (?, ?, 0, 0, 1, '', 'x', ?)", name, time_s, closed_s)
    desk.room.forget_old()
    assert len(desk.log("aged")) == 3
    refusal(desk.admin.put("audit/retention", json={"keep_days": 0}), 422)
    ok(desk.admin.put("audit/retention", json={"keep_days": 30}))
    desk.room.forget_old()
    assert [entry["subject"] for entry in desk.log("aged")] == ["young"]
    assert [each["id"] for each in ok(desk.viewer.get("incidents?closed_hours=9999"))] == ["young", "open"]
    assert desk.log("audit.retention")[0]["detail"] == {"days": 30, "before": 90}
    assert "30 days" in run("audit", "keep", desk.folder).out


def test_commands_manage_access_while_the_room_runs(desk, run):
    code = run("users", "add", desk.folder, "desk-1", "--role", "operator").out.strip().partition("#code=")[2]
    assert run("users", "list", desk.folder, "--json").json() == [
        {"name": "desk-1", "role": "operator", "state": "invited"}
    ]
    user = desk.client(ok(desk.stranger.post("join", json={"code": code, "password": PASSWORD}))["token"])
    run("users", "role", desk.folder, "desk-1", "rule-editor")
    assert ok(user.get("me"))["role"] == "rule-editor"
    assert "#code=" in run("users", "reset", desk.folder, "desk-1").out
    refusal(user.get("me"), 401)
    program = desk.client(run("tokens", "add", desk.folder, "wall").out.strip())
    assert ok(program.get("me"))["role"] == "viewer"
    run("tokens", "remove", desk.folder, "wall")
    refusal(program.get("me"), 401)
    outcome = run("users", "remove", desk.folder, "desk1")
    assert (outcome.code, "desk-1" in outcome.err) == (2, True)


def test_a_site_is_served_once(desk):
    with pytest.raises(InputError, match="already being served"):
        Room(load_site(desk.folder))


def test_a_database_of_format_1_opens(tmp_path):
    shutil.copyfile(FORMAT_1, write_town(tmp_path) / "room.sqlite")
    with Store(tmp_path) as store:
        assert Accounts(store).log_in("desk-1", PASSWORD, "127.0.0.1").role == "admin"
        assert AuditLog(store).find("incident.report")[0].why == "Smoke"
    with Desk(tmp_path) as desk:
        desk.settle()
        state = ok(desk.viewer.get("state"))
        assert [(each["note"], each["place"]["x_m"]) for each in state["incidents"]] == [("Smoke", 120)]
        assert [each["road"] for each in state["closures"]] == ["Street0-0"]
        assert (desk.cameras()["c1"]["held_by"], desk.cameras()["c2"]["duty"]) == ("desk-1", "offline")
        assert ok(desk.viewer.get("rules/versions/2"))["document"]["rules"][0]["weight"] == 0.5


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        ("PRAGMA user_version = 2", "Upgrade"),
        ("PRAGMA application_id = 7", "another program"),
        ("", "backup"),
    ],
)
def test_a_database_that_is_not_ours_is_left_as_it_is(tmp_path, run, spoil, said):
    path = shutil.copyfile(FORMAT_1, write_town(tmp_path) / "room.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.execute(spoil)
    if not spoil:
        path.write_bytes(b"not a database" * 100)
    before, outcome = path.read_bytes(), run("users", "list", tmp_path)
    assert (outcome.code, said in " ".join(outcome.err.split())) == (2, True)
    assert path.read_bytes() == before


def test_a_restart_keeps_routes_and_drops_holds_that_no_longer_fit(tmp_path, monkeypatch):
    with Desk(write_town(tmp_path)) as desk:
        shift_end = desk.settle()["shift_end"]
        routes = ok(desk.operator.get("plan/routes"))
        for camera in ("c1", "c2"):
            ok(desk.operator.post(f"cameras/{camera}/take"))
    cameras = tmp_path / "cameras.csv"
    cameras.write_text(cameras.read_text(encoding="utf-8").replace("c2,", "c9,"), encoding="utf-8")
    monkeypatch.setattr(PlanKeeper, "catch_up", lambda _: None)  # as it is before the first new plan
    with Desk(tmp_path) as desk:
        assert desk.cameras()["c1"]["duty"] == "held"
        assert desk.log("camera.release")[0]["why"].startswith("The site has changed")
        timetable = desk.room.keeper.timetable
        assert audit.moment(timetable.end_s) == datetime.fromisoformat(shift_end)
        for before, after in zip(routes, ok(desk.operator.get("plan/routes")), strict=True):
            assert after["legs"][-20:] == before["legs"][-20:]


def test_a_broken_rule_file_stops_a_first_start_but_not_a_restart(tmp_path):
    path = write_town(tmp_path) / "camera_quality.yaml"
    path.write_text("rules: [", encoding="utf-8")
    with pytest.raises(InputError, match="not valid YAML"):
        Room(load_site(tmp_path))
    path.unlink()
    with Desk(tmp_path) as desk:
        rules = ok(desk.viewer.get("rules"))
    path.write_text("rules: [", encoding="utf-8")
    with Desk(tmp_path) as desk:
        assert desk.settle()["tours"]
        assert "not valid YAML" in until(lambda: ok(desk.viewer.get("state"))["problems"])[0]
        assert ok(desk.viewer.get("rules")) == rules
    assert path.read_text(encoding="utf-8") == "rules: ["


def test_the_openapi_says_which_answers_are_not_json(desk):
    paths = ok(desk.viewer.get("openapi.json"))["paths"]
    for path, kind in [("/api/audit.csv", "text/csv"), ("/api/assignments/stream", "text/event-stream")]:
        assert list(paths[path]["get"]["responses"]["200"]["content"]) == [kind]
