"""The console in Chromium, against `brb serve` on loopback."""

import importlib.util
import os
import re
import shutil
from types import SimpleNamespace

import pytest

from scheduler.live.accounts import Accounts
from scheduler.live.store import Store
from tests.live.serving import served
from tests.live.town import MARKUP, PASSWORD, write_town

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
if not (os.environ.get("CI") or (CHROMIUM and importlib.util.find_spec("playwright"))):
    pytest.skip("needs Chromium on PATH and the dependency group `browser`", allow_module_level=True)

from playwright.sync_api import expect, sync_playwright  # noqa: E402

QUIET = ["disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update"]
PATIENCE_MS = 120_000
expect.set_options(PATIENCE_MS)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    assert CHROMIUM, "CI is set, so Chromium must be on PATH"
    folder = write_town(tmp_path_factory.mktemp("town"))
    with served(folder) as server, sync_playwright() as playwright:
        flags = [f"--{flag}" for flag in (*QUIET, "disable-sync", "no-first-run")]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        yield SimpleNamespace(server=server, browser=browser, folder=folder)


@pytest.fixture
def visit(stage):
    """Opens pages, each in a browser profile of its own. None may fail, or call anything but the server."""
    contexts, addresses, errors = [], [], []

    def open_page(address):
        context = stage.browser.new_context(viewport={"width": 1400, "height": 800}, reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        contexts.append(context)
        context.on("request", lambda request: addresses.append(request.url))
        context.on("weberror", lambda error: errors.append(error.error.message))
        context.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
        page = context.new_page()
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert len(addresses) > 10
    assert [address for address in addresses if not address.startswith(f"{stage.server.url}/")] == []
    assert errors == []


@pytest.fixture
def enter(stage, visit):
    def enter_as(name, role):
        with Store(stage.folder) as store:
            accounts = Accounts(store)
            token = accounts.join(accounts.invite("test", name, role), name, PASSWORD, "").token
        page = visit(f"{stage.server.url}/console/icon.svg")
        page.evaluate("token => localStorage.setItem('token', token)", token)
        page.goto(stage.server.url)
        expect(page.get_by_text("Plan up to date")).to_be_visible()
        return page

    return enter_as


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def confirm(page, action, **fields):
    dialog = page.get_by_role("dialog")
    for label, text in fields.items():
        dialog.get_by_label(label).fill(text)
    press(dialog, action)
    expect(dialog).to_have_count(0)


def panel(page, name):
    return page.get_by_role("region", name=name, exact=True)


def click_map(page, x_m, y_m):
    where = "async spot => (await import('/console/map.js')).view.toScreen(spot)"
    x, y = page.evaluate(where, [x_m, y_m])
    page.get_by_role("img", name="Live map").click(position={"x": x, "y": y})


def test_the_first_link_makes_a_login_that_signs_out_and_in(stage, visit):
    page = visit(re.search(r"\S+#code=\w+", stage.server.said())[0])
    for label, text in {"Name": "desk-1", "Password": PASSWORD, "Type it again": PASSWORD}.items():
        page.get_by_label(label).fill(text)
    press(page, "Enter the room")
    press(page, "Sign out")
    page.get_by_role("button", name="Sign in").wait_for()
    page.get_by_label("Name").fill("DESK-1")
    page.get_by_label("Password").fill("not the password")
    press(page, "Sign in")
    expect(page.get_by_text("The name or the password is wrong")).to_be_visible()
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")

    page.get_by_role("link", name="Access").click()
    press(page, "Invite someone")
    page.get_by_label("Name").fill("desk-3")
    press(page, "Invite")
    expect(page.get_by_role("textbox", name="One-time link")).to_have_value(re.compile("#code="))


def test_an_operator_clicks_a_spot_takes_a_camera_and_reports_an_incident(enter):
    page = enter("desk-2", "operator")
    click_map(page, 120, 80)
    expect(panel(page, "Spot")).to_contain_text("Street 1")
    press(page, "Send c2")
    expect(panel(page, "Spot")).to_contain_text("Held by desk-2")
    press(page, "Report incident")
    confirm(page, "Report", What=MARKUP)
    expect(panel(page, "Incidents")).to_contain_text(MARKUP)
    expect(panel(page, "Plan")).to_contain_text("an incident was reported")

    click_map(page, 160, 84)
    camera = panel(page, "Camera")
    expect(camera.get_by_role("heading", level=3)).to_have_text(f"c2 {MARKUP}")
    expect(camera).to_contain_text("264.3°")
    press(camera, "Pan right")
    expect(camera).not_to_contain_text("264.3°")
    press(camera, "Release")
    expect(camera).not_to_contain_text("Held by")
    press(camera, "Take")
    expect(camera).to_contain_text("Held by desk-2")
    press(camera, "Release")
    press(panel(page, "Incidents"), "Close")
    confirm(page, "Close incident")
    assert page.locator("body script, img[src=x]").count() == 0

    panel(page, "Patrols").get_by_role("button").first.click()
    expect(panel(page, "Patrol").get_by_role("row").first).to_contain_text(re.compile("Street|Avenue"))
    page.get_by_role("link", name="Audit").click()
    expect(page.get_by_role("row").filter(has_text="incident.report")).to_contain_text(MARKUP)
    assert page.locator("body script, img[src=x]").count() == 0
    assert page.title().endswith("Control room")


def test_a_what_if_and_a_closure(enter):
    page = enter("desk-4", "operator")
    page.get_by_role("link", name="What if").click()
    expect(panel(page, "On the map")).to_be_visible()
    click_map(page, 80, 84)
    expect(page.get_by_text("Camera c1 is off")).to_be_visible()
    press(page, "Compare")
    expect(panel(page, "Result")).to_contain_text("risk left")

    page.get_by_role("link", name="Live").click()
    expect(page.get_by_label("Find")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("40, 1609")  # key by key, since fill() sends no key that a handler could swallow
    page.keyboard.press("Backspace")
    expect(page.get_by_label("Find")).to_have_value("40, 160")
    page.keyboard.press("Enter")
    press(page, "Close road")
    confirm(page, "Close road", Why="Burst main")
    expect(panel(page, "Closed roads")).to_contain_text("Street 2")
    press(page, "Reopen")
    expect(panel(page, "Closed roads")).to_contain_text("All are open")


def test_two_editors_edit_publish_and_undo(enter):
    first, second = enter("editor-1", "rule-editor"), enter("editor-2", "rule-editor")
    for page in (first, second):
        page.get_by_role("link", name="Rules").click()
    score = first.get_by_label("Score", exact=True)
    at_first = score.inner_text()
    first.get_by_label("Rule 8: bad").fill("0,9")
    expect(first.locator(".problem.error")).to_be_visible()
    expect(first.get_by_role("button", name="Publish")).to_be_disabled()
    first.get_by_label("Rule 8: good").fill("")
    expect(score).not_to_have_text(at_first)
    press(first, "Preview effect")
    expect(panel(first, "Draft")).to_contain_text("Camera cover")

    second.get_by_label("Rule 1: weight").fill("0.5")
    press(first, "Publish")
    confirm(first, "Publish", Why="Glare")
    expect(panel(first, "History")).to_contain_text("Version 2, in use")
    expect(panel(second, "Draft")).to_contain_text("editor-1 published version 2")
    expect(second.get_by_role("button", name="Publish")).to_be_disabled()
    press(second, "Bring my changes onto it")
    expect(second.get_by_label("Rule 8: bad")).to_have_value("0.9")
    press(second, "Publish")
    confirm(second, "Publish", Why="Too close")
    expect(first.get_by_label("Rule 1: weight")).to_have_value("0.5")

    press(first, "Undo")
    confirm(first, "Restore version 2")
    expect(panel(first, "History")).to_contain_text("Version 4, in use")
    expect(first.get_by_label("Rule 1: weight")).to_have_value("")
    expect(first.get_by_label("Rule 8: bad")).to_have_value("0.9")


def test_a_viewer_is_offered_no_action_and_is_told_of_a_lost_connection(enter):
    page = enter("wall", "viewer")
    expect(page.get_by_role("link")).to_have_text(["Live", "Rules"])
    click_map(page, 120, 80)
    expect(panel(page, "Spot")).to_contain_text("Market")
    expect(page.get_by_role("button", name=re.compile("Send|Report"))).to_have_count(0)
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).not_to_contain_text("out of date")
