import re
import time

import pytest
from fastapi.testclient import TestClient

from brb.errors import InputError
from scheduler.live import accounts
from scheduler.live.api.app import ROUTERS, make_app
from scheduler.live.api.guard import ROLE_KEY
from scheduler.live.exposure import Exposure
from scheduler.live.roles import Role
from tests.live.serving import ROOT
from tests.live.town import PASSWORD, ok, refusal

ROUTES = {
    f"{method} {route.path_format.removeprefix('/api/')}": route.openapi_extra[ROLE_KEY]
    for router in ROUTERS
    for route in router.routes
    for method in route.methods
}


def call(client, route):
    method, path = route.split()
    return client.request(method, re.sub(r"{\w+}", "1", path), json={})


def log_in(desk, name, password=PASSWORD, address="127.0.0.1"):
    return desk.client(address=address).post("login", json={"name": name, "password": password})


def test_the_routes_are_those_of_the_app_and_few_are_open(desk):
    paths = ok(desk.viewer.get("openapi.json"))["paths"]
    served = {f"{method.upper()} {path.removeprefix('/api/')}" for path in paths for method in paths[path]}
    assert served == set(ROUTES)
    open_to_all = {route for route, least in ROUTES.items() if least is None}
    assert open_to_all == {"GET health", "POST login", "POST invitation", "POST join"}
    assert ok(desk.stranger.get("health")) == {"status": "ok"}


def test_the_manual_gives_each_route_its_role():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?`) \| ([a-z-]+) \|", page, re.MULTILINE)
    told = {
        f"{verb} {path}": role for cell, role in rows for verb, path in re.findall(r"(\w+) /api/(.*?)`", cell)
    }
    assert len(told) > 30
    assert told.items() <= ROUTES.items()


def test_a_viewer_changes_nothing_and_sees_no_route():
    viewers = {route for route, least in ROUTES.items() if least is Role.VIEWER}
    assert {route for route in viewers if not route.startswith("GET")} == {
        "POST logout",
        "POST password",
        "POST rules/trial",
    }
    assert ROUTES["GET plan/routes"] is Role.OPERATOR
    assert ROUTES["POST rules"] is ROUTES["POST rules/undo"] is Role.RULE_EDITOR
    assert all(
        least is Role.ADMIN for route, least in ROUTES.items() if re.search("users|tokens|mode", route)
    )


@pytest.mark.parametrize("route", [route for route, least in ROUTES.items() if least])
def test_every_route_refuses_a_missing_login_and_too_low_a_role(desk, route):
    before = desk.records()
    for client in (desk.stranger, desk.client("0" * 48)):
        assert "login or token" in refusal(call(client, route), 401)
    for role in list(Role)[: list(Role).index(ROUTES[route])]:
        assert f"needs the role {ROUTES[route]}" in refusal(call(desk.by_role[role], route), 403)
    assert desk.records() == before


def test_no_answer_holds_the_seed(desk):
    seed = str(desk.room.keeper.issue.standing.shift.seed)
    answers = [desk.admin.get(path) for path in ("plan", "state", "audit", "plan/routes")]
    answers.append(desk.admin.post("whatif", json={"cameras_off": ["c1"]}))
    assert len(seed) > 30
    assert all(ok(answer) and seed not in answer.text for answer in answers)


def test_the_first_link_works_once_and_makes_an_admin(desk):
    voided, code = (desk.room.accounts.first_invitation("test") for _ in range(2))
    joining = {"name": "Pääte-1", "password": PASSWORD}
    refusal(desk.stranger.post("join", json={"code": voided, **joining}), 401)
    refusal(desk.client(code).get("plan"), 401)
    assert "at least 10" in refusal(desk.stranger.post("join", json={"code": code, "password": "short"}), 422)
    assert ok(desk.stranger.post("join", json={"code": code, **joining}))["role"] == "admin"
    assert "has been used" in refusal(desk.stranger.post("join", json={"code": code, **joining}), 401)
    assert desk.room.accounts.first_invitation("test") is None
    assert "only admin" in refusal(desk.admin.delete("users/Pääte-1"), 409)
    assert "only admin" in refusal(desk.admin.put("users/Pääte-1/role", json={"role": "viewer"}), 409)
    for spelling in ("PÄÄTE-1", " pääte-1 ", "Pa\u0308a\u0308te-1"):
        assert ok(log_in(desk, spelling))["name"] == "Pääte-1"


def test_no_secret_is_stored(desk):
    desk.new_user("Kept")
    session = ok(log_in(desk, "Kept"))["token"]
    refusal(log_in(desk, PASSWORD, "Kept"), 401)
    desk.tidy()
    assert PASSWORD not in str(desk.records())
    assert session not in str(desk.records())
    assert desk.room.store.row("SELECT password_hash FROM users")[0].startswith("$argon2id$")


def test_a_password_typed_as_a_name_never_reaches_the_disk(desk):
    refusal(log_in(desk, "my very secret words", "x"), 401)
    assert not any(b"very secret" in path.read_bytes() for path in desk.folder.glob("room.sqlite*"))


def test_a_change_of_access_counts_at_once(desk):
    user = desk.new_user("desk-2", Role.OPERATOR)
    ok(user.get("plan/routes"))
    ok(desk.admin.put("users/DESK-2/role", json={"role": "viewer"}))
    refusal(user.get("plan/routes"), 403)
    code = ok(desk.admin.post("users/desk-2/reset"))["code"]
    refusal(user.get("me"), 401)
    refusal(log_in(desk, "desk-2"), 401)
    user = desk.client(ok(desk.stranger.post("join", json={"code": code, "password": PASSWORD}))["token"])
    assert ok(user.get("me")) == {"name": "desk-2", "role": "viewer"}
    ok(desk.admin.delete("users/desk-2"))
    refusal(user.get("me"), 401)
    program = desk.client(ok(desk.admin.post("tokens", json={"name": "wall", "role": "viewer"}))["token"])
    ok(program.get("me"))
    ok(desk.admin.delete("tokens/wall"))
    refusal(program.get("me"), 401)


def test_sessions_end(desk, monkeypatch):
    here = desk.new_user("editor-1")
    elsewhere = desk.client(ok(log_in(desk, "editor-1"))["token"])
    refusal(here.post("password", json={"old": "wrong", "new": "another password"}), 422)
    ok(here.post("password", json={"old": PASSWORD, "new": "another password"}))
    refusal(elsewhere.get("me"), 401)
    ok(here.post("logout"))
    refusal(here.get("me"), 401)
    monkeypatch.setattr(accounts, "SESSION_S", -1)
    refusal(desk.client(ok(log_in(desk, "editor-1", "another password"))["token"]).get("me"), 401)


@pytest.mark.parametrize("name", ["(scheduler)", "a/b", "<b>", " ", "=1+1", "x" * 65, "OPERATOR"])
def test_a_name_is_plain_and_free(desk, name):
    assert desk.admin.post("users", json={"name": name, "role": "viewer"}).status_code in (409, 422)


def test_attempts_are_limited(desk):
    desk.new_user("desk-3")
    wrong = [refusal(log_in(desk, name, "guess"), 401) for name in ["Nobody", *["desk-3"] * 5]]
    assert len(set(wrong)) == 1
    assert re.search(r"Try again in \d+ seconds", refusal(log_in(desk, "DESK-3"), 429))
    ok(log_in(desk, "desk-3", address="127.0.0.2"))
    desk.room.store.write("UPDATE login_attempts SET time = ?", time.time() - accounts.ATTEMPT_WINDOW_S - 1)
    ok(log_in(desk, "desk-3"))


def test_attempts_are_limited_across_addresses_and_across_names(desk):
    by_name = [log_in(desk, "One", "guess", f"127.0.1.{number}").status_code for number in range(21)]
    assert by_name == [401] * 20 + [429]
    assert [log_in(desk, f"n{number}", "guess").status_code for number in range(51)] == [401] * 50 + [429]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example:8080"},
        {"Host": "other.example@127.0.0.1"},
        {"Host": "["},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_other_hosts_and_origins_are_refused(desk, headers):
    for path in ("health", "plan", "http://127.0.0.1:8080/"):
        refusal(desk.admin.get(path, headers=headers), 403)


def test_the_console_is_served_to_its_own_origin_under_a_strict_policy(desk):
    ok(desk.admin.get("me", headers={"Host": "localhost:8080", "Origin": "http://localhost:8080"}))
    page = desk.stranger.get("http://127.0.0.1:8080/")
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "javascript" in desk.stranger.get("http://127.0.0.1:8080/console/main.js").headers["content-type"]
    for path in ("console/%2e%2e/schema.sql", "docs", "openapi.json"):
        assert desk.stranger.get(f"http://127.0.0.1:8080/{path}").status_code == 404


def test_behind_a_proxy_only_the_proxy_is_heard(desk):
    app = make_app(desk.room, Exposure(public_url="https://room.example", proxy="127.0.0.9"))
    direct, proxied = (
        TestClient(app, "http://room.example/api", client=(peer, 1)) for peer in ("127.0.0.1", "127.0.0.9")
    )
    refusal(direct.get("health", headers={"X-Forwarded-For": "127.0.0.9"}), 403)
    headers = {"Origin": "https://room.example", "X-Forwarded-For": "127.0.0.66, 127.0.0.5"}
    refusal(proxied.post("login", json={"name": "a", "password": "b"}, headers=headers), 401)
    assert desk.log("login.refused")[0]["subject"] == "127.0.0.5"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"host": "0.0.0.0"}, "without TLS"),
        ({"host": "::"}, "without TLS"),
        ({"host": "192.0.2.1", "public_url": "https://room.example"}, "without TLS"),
        ({"host": "room.example"}, "not an IP address"),
        ({"proxy": "127.0.0.1"}, "--public-url"),
        ({"proxy": "127.0.0.1", "public_url": "http://room.example"}, "not an https address"),
        ({"public_url": "https://room.example"}, "nothing here serves https"),
        ({"tls_cert": __file__}, "cannot be loaded"),
    ],
)
def test_serving_beyond_loopback_takes_tls_or_a_proxy(options, said):
    with pytest.raises(InputError, match=said):
        Exposure(**options)
