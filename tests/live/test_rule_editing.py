import copy
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import brb
from scheduler.live.demo import throwaway_copy
from scheduler.live.rule_history import RuleHistory
from scheduler.live.store import Store
from scheduler.site.folder import load_site
from scheduler.site.rules import find_rules
from tests.live.serving import until
from tests.live.town import BETWEEN, ok, refusal
from tests.sites import grid_streets, write_site

BUNDLED = find_rules("camera_quality")


def draft(desk, weight_by_rule=()):
    rules = ok(desk.viewer.get("rules"))
    for index, weight in dict(weight_by_rule).items():
        rules["document"]["rules"][index]["weight"] = weight
    return {"document": rules["document"], "based_on": rules["version"]}


def publish(client, body, why="A trial"):
    return client.post("rules", json={**body, "why": why})


def on_disk(desk):
    return brb.load(desk.folder / "camera_quality.yaml")


def test_publishing_changes_scores_plan_and_file_and_undo_restores_them(desk):
    def quality():
        return ok(desk.viewer.get("look", params=BETWEEN))["cameras"][0]["quality"]

    before, cover, body = quality(), desk.settle()["summary"]["cover"], draft(desk)
    for rule in body["document"]["rules"]:
        rule["then"] = {"average": 1}
    effect = ok(desk.editor.post("rules/effect", json=body))
    assert effect["after"]["cover"] < effect["before"]["cover"] == cover
    assert quality() == before

    version = ok(publish(desk.editor, body, "Fog"))["version"]
    assert quality() == pytest.approx(0.4) == on_disk(desk).score([[10, 10]])[0]
    assert desk.settle()["summary"]["cover"] == pytest.approx(effect["after"]["cover"], rel=0.2)
    entry = desk.log("rules.publish")[0]
    assert (entry["who"], entry["why"]) == ("rule-editor", "Fog")
    assert entry["detail"]["changes"] == ok(desk.viewer.get(f"rules/versions/{version}"))["changes"] != []

    ok(desk.editor.post("rules/undo", json={"based_on": version}))
    assert quality() == before
    assert on_disk(desk) == brb.load(BUNDLED)
    assert [each["version"] for each in ok(desk.viewer.get("rules"))["history"]][:2] == [version + 1, version]


def test_of_two_editors_one_wins_and_the_other_merges(desk):
    drafts = {desk.editor: draft(desk, {0: 0.9, 2: 0.7}), desk.admin: draft(desk, {1: 0.8, 2: 0.6})}
    with ThreadPoolExecutor(2) as pool:
        answers = dict(zip(drafts, pool.map(publish, drafts, drafts.values()), strict=True))
    winner, loser = sorted(answers, key=lambda client: answers[client].status_code)
    assert "published version" in refusal(answers[loser], 409)
    assert ok(publish(winner, drafts[winner])) == ok(answers[winner])
    refusal(loser.post("rules/undo", json={"based_on": drafts[loser]["based_on"], "to": 1}), 409)

    merged = ok(loser.post("rules/merge", json=drafts[loser]))
    (clash,) = merged.pop("clashes")
    assert "angle is middle and distance is very near" in clash
    ok(publish(loser, merged))
    own = drafts[loser]["document"]["rules"][2]["weight"]
    assert [rule.weight for rule in on_disk(desk).rules[:3]] == [0.9, 0.8, own]


def test_an_edit_of_the_file_is_a_version_that_no_draft_overwrites(desk):
    body, path = draft(desk, {5: 0.5}), desk.folder / "camera_quality.yaml"
    brb.from_dict(draft(desk, {6: 0.25})["document"]).save(path)
    assert "(rule file) published" in refusal(publish(desk.editor, body), 409)
    good, version = path.read_bytes(), body["based_on"] + 1

    path.write_text("rules: [", encoding="utf-8")
    assert "camera_quality.yaml" in until(lambda: ok(desk.viewer.get("state"))["problems"])[0]
    assert desk.room.rules.current()[0] == version
    path.write_bytes(good)
    until(lambda: not ok(desk.viewer.get("state"))["problems"])


def test_a_trial_agrees_with_the_engine_and_places_each_error(desk):
    body = draft(desk, {7: 0.3})
    trial = ok(desk.viewer.post("rules/trial", json={**body, "inputs": {"distance": "40", "angle": "20"}}))
    explanation = trial["picture"]["explanation"]
    assert explanation["score"] == pytest.approx(brb.from_dict(body["document"]).score([[40, 20]])[0])
    assert {each["index"] for each in explanation["fired"]} == {6, 7, 11, 12}
    assert len(trial["changes"]) == 1

    broken = copy.deepcopy(body)
    broken["document"]["rules"][3]["then"] = {"good": 0.8, "bad": 0.8}
    (error,) = ok(desk.viewer.post("rules/trial", json=broken))["problems"]
    assert error["path"][:2] == ["rules", 3]
    assert "rule 4" in refusal(publish(desk.editor, broken), 422).lower()
    assert "same as those in use" in refusal(publish(desk.editor, draft(desk)), 422)


def publish_at(site):
    with Store(site.folder) as store:
        history = RuleHistory(site, store)
        document = brb.to_dict(history.base(1))
        document["rules"][0]["weight"] = 0.5
        history.publish("test", brb.from_dict(document), 1, "A trial")
        return RuleHistory(site, store).current()[1].base.rules[0].weight


@pytest.mark.parametrize("name", ["camera_quality", "own.csv", "own.xlsx", "../shared.yaml"])
def test_rules_are_published_to_the_file_that_the_site_names(tmp_path, name):
    folder = write_site(tmp_path / "site", grid_streets(2), settings=f'rules = "{name}"')
    if "." in name:
        brb.load(BUNDLED).save(folder / name)
    bundled = BUNDLED.read_bytes()
    assert publish_at(load_site(folder)) == 0.5
    assert BUNDLED.read_bytes() == bundled


def test_a_demo_touches_neither_the_real_rules_nor_the_real_cameras(tmp_path):
    real = shutil.copy(BUNDLED, tmp_path / "real.yaml")
    folder = write_site(tmp_path / "site", grid_streets(2), settings=f"rules = '{real}'")
    for name in ("onvif.toml", "onvif-passwords.toml", "room.sqlite"):
        (folder / name).touch()
    (scratch := tmp_path / "scratch").mkdir()
    site = throwaway_copy(folder, scratch)
    assert {path.name for path in scratch.iterdir()} == {"site.toml", "roads.csv", "real.yaml"}
    assert publish_at(site) == 0.5
    assert real.read_bytes() == BUNDLED.read_bytes()
