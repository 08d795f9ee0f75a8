"""`brb rules`, and the functions behind it."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

import brb
from brb.trends import worst_reversal
from tests.brb.reference import camera_base, random_base
from tests.brb.test_formats import CAMERA_TEXT


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def edited(*replacements):
    text = CAMERA_TEXT
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new, 1)
    return text


@pytest.mark.parametrize("name", ["new.yaml", "new.csv", "new.xlsx"])
def test_a_new_base_is_sound_and_follows_its_trend(run, name):
    made = run(
        "rules", "new", name, "-a", "speed=slow:0,fast:50", "-a", "road=dry,wet", "--trend", "speed=rising"
    )
    assert made.code == 0
    assert brb.load(name).score([[0, "dry"], [50, "wet"]]).tolist() == [0, 1]
    assert run("rules", "check", name).code == 0
    assert "--force" in run("rules", "new", name).err
    assert run("rules", "new", name, "--force").code == 0
    assert run("rules", "check", name).code == 0


def test_show(run):
    sentence = "6. If distance is near and angle is excellent, quality is good (100%)."
    assert sentence in run("rules", "show", "--sentences").out
    assert "Rules for visibility" in run("rules", "show", "camera_conditions").out
    assert brb.from_dict(run("rules", "show", "--json").json()) == camera_base()


def test_check_lists_every_problem_at_once_with_its_line(run, tmp_path):
    faults = {
        "unknown": ("{distance: very near, angle: good}", "{distance: very near, angle: god}"),
        "sum": ("{excellent: 0.75, good: 0.25}", "{excellent: 0.75, good: 0.5}"),
        "trend": ("{average: 0.55, bad: 0.45}", "{average: 0.9, bad: 0.1}"),
        "duplicate": ("{distance: far, angle: very bad}", "{distance: far, angle: bad}"),
        "conflict": ("{distance: near, angle: good}", "{distance: near, angle: excellent}"),
    }
    (tmp_path / "rules.yaml").write_text(edited(*faults.values()), encoding="utf-8")
    places = {each.kind: each.place for each in reversed(brb.check("rules.yaml"))}
    for kind, (old, _) in faults.items():
        line = CAMERA_TEXT[: CAMERA_TEXT.index(old)].count("\n") + 1
        assert places[kind].startswith(f"line {line},")
    outcome = run("rules", "check", "rules.yaml")
    assert outcome.code == 2
    assert "no rule covers the case that distance is far and angle is very bad" in outcome.out
    assert "Did you mean 'good'?" in outcome.out


def test_warnings_alone_exit_with_1(run):
    replace(camera_base(), rules=camera_base().rules[1:]).save("gap.csv")
    assert run("rules", "check", "gap.csv").code == 1


def test_a_ripple_between_orderly_rules_breaks_a_trend():
    base = brb.from_yaml(edited(("    weight: 0.7\n", ""), ("    weight: 0.9\n", "")))
    assert np.diff(base.score([[150, 0], [150, 7.5]])) > 0.02
    assert ["turns back by 2.4%" in each.problem for each in brb.check(base)] == [True]


@pytest.mark.parametrize("seed", range(8))
def test_the_worst_reversal_is_that_of_a_dense_scan(seed):
    base = random_base(np.random.default_rng(seed), [3, 4], incomplete=seed % 2)
    base = replace(base, attributes=(replace(base.attributes[0], trend="rising"), base.attributes[1]))
    along, across = (
        np.union1d(np.linspace(a.positions[0], a.positions[-1], 200), a.positions) for a in base.attributes
    )
    scores = base.score(np.stack(np.meshgrid(along, across), axis=-1).reshape(-1, 2)).reshape(len(across), -1)
    scanned = (np.maximum.accumulate(scores, axis=1) - scores).max() / np.ptp(base.utility_range)
    found = worst_reversal(base, 0)
    assert found.share > scanned - 0.003
    first, last = base.score([found.start, np.array([found.end, found.start[1]])])
    assert (first - last) / np.ptp(base.utility_range) == pytest.approx(found.share)


def test_diff_gives_the_cells_and_where_the_score_moves_most(run):
    new = brb.from_yaml(edited(("{good: 1}", "{good: 0.5, bad: 0.5}")))
    replace(new, rules=new.rules[::-1]).save("new.xlsx")
    found = run("rules", "diff", "camera_quality", "new.xlsx", "--json").json()
    assert [(each["path"][-1], each["before"], each["after"]) for each in found["changes"]] == [
        ("good", 1, 0.5),
        ("bad", 0, 0.5),
    ]
    assert found["moves"][0]["inputs"] == {"distance": 27, "angle": 0}
    assert found["moves"][0]["after"] == pytest.approx(0.35)
    assert "Where the score moves most" in run("rules", "diff", "camera_quality", "new.xlsx").out
    assert "the same" in run("rules", "diff", "new.xlsx", "new.xlsx").out
    assert run("rules", "diff", "camera_quality", "camera_conditions").code == 0


def test_convert_never_overwrites_its_input(run):
    camera_base().save("rules.yaml")
    assert "overwrite the input" in run("rules", "convert", "rules.yaml", "./rules.yaml", "--force").err


def test_a_surface_holds_the_scores_of_its_grid():
    base = camera_base("camera_conditions")
    found = brb.surface(base, "light", "distance", {"weather": "rain"})
    assert found.held == {"weather": "rain", "angle": "middle"}
    assert found.score[7, 31] == pytest.approx(base.score([found.ys[7], 35, found.xs[31], "rain"])[0])


@pytest.mark.parametrize("options", [[], ["--y", "weather", "--at", "light=dusk"]])
def test_plot(run, options):
    assert run("rules", "plot", "camera_conditions", *options).code == 0
    assert imread("rules.png").std() > 0.03


def test_a_long_base_shows_every_rule_on_one_line(run):
    random_base(np.random.default_rng(0), [8, 8, 8]).save("long.yaml")
    lines = run("rules", "show", "long.yaml").out.splitlines()
    assert lines[-513].split()[:4] == ["Rule", "x0", "x1", "x2"]
    assert lines[-1].split()[:4] == ["512", "t7", "t7", "t7"]
    assert lines[-1].index("t7") == lines[-513].index("x0")
