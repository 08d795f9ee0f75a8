"""Tuning. Its budget counts work, so the generous time limits here are never reached."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.utils.estimator_checks import check_estimator

import brb
from brb import InputError
from brb.scaffold import grid
from brb.tuning.cases import Cases
from brb.tuning.filling import filled
from brb.tuning.space import Space, onto_simplex
from scheduler.data.make_camera_samples import random_views, true_quality
from tests.brb.reference import camera_base, random_base, random_rows

BASE = camera_base()
TEST_VIEWS = random_views(np.random.default_rng(99), 2000)


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    """A busy machine must not cut the work short."""
    monkeypatch.setattr("brb.tuning.budget.Budget.elapsed_s", 0.0)


def ratings(truth, seed, noise=0.05, count=240):
    random = np.random.default_rng(seed)
    x = random_views(random, count)
    return x, truth(x) + random.normal(0, noise, count)


def true_error(base, truth):
    return np.mean((base.score(TEST_VIEWS) - truth(TEST_VIEWS)) ** 2)


def wave(scale=1.0):
    terms = {f"t{i}": i / 2 for i in range(7)}
    base = grid({"x": {"terms": terms}}, {"grades": {f"g{u}": u * scale for u in (-2.5, -1, 1, 2, 3)}})
    x = np.random.default_rng(0).uniform(0, 3, 400)
    return base, x, scale * x * np.sin(x**2)


@pytest.mark.parametrize("seed", range(6))
def test_slopes_match_finite_differences(seed):
    random = np.random.default_rng(seed)
    base = random_base(random, [3, 4], sparse=seed & 1, incomplete=seed & 2)
    space = Space(base)
    points = np.column_stack([random.uniform(a.positions[0], a.positions[-1], 20) for a in base.attributes])
    cases = Cases.of(space, points, {"x0": random.dirichlet([1, 1, 1], 20)} if seed > 3 else {})
    nudges = 1e-6 * np.eye(len(space.given))
    expected = (cases.scores(space.given + nudges) - cases.scores(space.given - nudges)).T / 2e-6
    assert_allclose(cases.slopes(space.given)[1].toarray(), expected, atol=1e-5)


def test_projection_finds_the_nearest_beliefs():
    rows, totals = np.random.default_rng(0).normal(0.2, 0.6, (4, 5)), np.array([1, 1, 0.6, 0.1])
    for row, total, found in zip(rows, totals, onto_simplex(rows, totals), strict=True):
        nearest = minimize(
            lambda beliefs, row=row: ((beliefs - row) ** 2).sum(),
            np.zeros(5),
            bounds=[(0, 1)] * 5,
            constraints={"type": "eq", "fun": lambda beliefs, total=total: beliefs.sum() - total},
            tol=1e-12,
        )
        assert_allclose(found, nearest.x, atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_every_projected_member_is_a_valid_base_that_scores_as_the_population_does(seed):
    random = np.random.default_rng(seed)
    base = random_base(random, sparse=seed & 1, incomplete=seed & 2)
    space, rows = Space(base), random_rows(random, base, 30) + 0.0123
    population = space.project(space.start + random.normal(0, 0.5, (4, len(space.start))))
    for vector, scores in zip(population, Cases.of(space, rows, {}).scores(population), strict=True):
        member = brb.from_dict(brb.to_dict(space.rule_base(vector)))
        assert_allclose(member.engine.parameters.beliefs[0, :, -1], space.totals, atol=1e-9)
        assert [a.terms for a in member.attributes] == [a.terms for a in base.attributes]
        assert_allclose(np.interp(member.score(rows), base.utility_range, [0, 1]), scores, atol=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_tuning_gains_much_and_keeps_the_trends(seed):
    found = brb.tune(BASE, *ratings(true_quality, seed), seed=seed, seconds=2)
    assert true_error(found.rule_base, true_quality) < 0.05 * true_error(BASE, true_quality)
    assert [each for each in brb.check(found.rule_base) if each.severity != "note"] == []
    assert found.rule_base.comments == BASE.comments
    assert found.error_after == pytest.approx(0.05**2, rel=0.5)


@pytest.mark.parametrize("seed", range(5))
def test_noise_does_not_spoil_a_good_base(seed):
    found = brb.tune(BASE, *ratings(BASE.score, seed, noise=0.1), seed=seed, seconds=2)
    assert found.rule_base is BASE
    assert "the original base is kept" in found.message


def test_trends_and_locked_rules_hold_against_the_data():
    base = replace(BASE, rules=(replace(BASE.rules[0], locked=True), *BASE.rules[1:]))
    x, y = ratings(lambda x: 0.2 + x[:, 1] / 300, 0)
    found = brb.tune(base, x, y, seconds=2)
    assert found.improved
    assert found.rule_base.rules[0] == base.rules[0]
    assert "trend" not in [each.kind for each in brb.check(found.rule_base)]


def test_a_seed_repeats_in_any_unit_and_leaves_numpy_alone():
    np.random.seed(1)
    small, again, large = (brb.tune(*wave(scale), seed=3, seconds=2) for scale in (1e-3, 1e-3, 1e3))
    assert np.random.random() == np.random.RandomState(1).random()
    assert small.rule_base == again.rule_base
    assert large.error_after == pytest.approx(1e12 * small.error_after, rel=0.05)
    _, x, y = wave(1e3)
    assert np.mean((large.rule_base.score(x) - y) ** 2) < 0.005 * large.error_before


def test_ctrl_c_keeps_the_best_so_far():
    def interrupt(step, share_done):
        if step == "Searching":
            raise KeyboardInterrupt

    found = brb.tune(*wave(), progress=interrupt)
    assert (found.stopped, found.improved) == ("interrupted", True)


def test_the_clock_stops_a_slow_machine(monkeypatch):
    shares = []
    monkeypatch.setattr("brb.tuning.budget.Budget.elapsed_s", property(lambda _: len(shares)))
    found = brb.tune(*wave(), seconds=200, progress=lambda step, share_done: shares.append(share_done))
    assert found.stopped == "time limit"
    assert found.seconds < 240
    assert shares == sorted(shares)


def test_a_chained_base_keeps_its_feeder():
    base, random = camera_base("camera_conditions"), np.random.default_rng(0)
    x = pd.DataFrame(random_views(random, 200), columns=["distance", "angle"]).assign(
        light=10 ** random.uniform(0, 3, 200), weather=random.choice(["clear", "fog"], 200)
    )
    tuned = brb.tune(base, x, y := 0.7 * base.score(x), seconds=2).rule_base
    assert np.mean((tuned.score(x) - y) ** 2) < 0.1 * np.mean((base.score(x) - y) ** 2)
    assert tuned.attributes[2].source == base.attributes[2].source


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.5], "2 rows but 1 targets"),
        ([None, None], "no row has both"),
        ([50, 70], "far outside the grades"),
    ],
)
def test_bad_targets(y, message):
    with pytest.raises(InputError, match=message):
        brb.tune(BASE, [[1, 2], [3, 4]], y)


def test_the_command_reads_a_european_table_as_a_clean_one(run, tmp_path):
    x, y = ratings(true_quality, 0, count=80)
    lines = [f"{d};{a};{100 * q:.1f}%".replace(".", ",") for (d, a), q in zip(x, y, strict=True)]
    text = "\n".join(["Ratings", "", "Distance;Angle;Quality", *lines, ";;", "5;5;", "6;6;", ";7;50%"])
    (data := tmp_path / "ratings.csv").write_text(text)
    arguments = ["tune", "camera_quality", data, "--out", tmp_path / "tuned.yaml", "--seconds", 0.5]
    outcome = run(*arguments, "--json")
    found = outcome.json()
    assert (found["rows_used"], found["rows_without_target"], found["rows_with_unknown_input"]) == (80, 2, 1)
    assert "having no target: 2" in outcome.err
    clean = brb.tune(BASE, x, y.round(3), seconds=0.5)
    assert clean.improved
    assert_allclose(brb.load(tmp_path / "tuned.yaml").score(x), clean.rule_base.score(x), atol=1e-3)
    assert "--force" in run(*arguments).err
    data.write_text(text.replace("6;6;", "6;6;500%"))
    assert "row 86, column 'Quality'" in run(*arguments, "--force").err


def test_the_regressor_passes_the_estimator_checks():
    with warnings.catch_warnings(action="ignore"):
        check_estimator(brb.BeliefRuleRegressor(seconds=0.2))


def test_the_regressor_tunes_a_given_base_on_named_columns():
    x, y = ratings(true_quality, 0)
    rows = pd.DataFrame({"angle": x[:, 1], "distance": x[:, 0]})
    model = brb.BeliefRuleRegressor(BASE, seconds=0.5).fit(rows, y)
    assert model.score(rows, y) > 0.95
    assert_allclose(model.predict(rows), model.rule_base_.score(x))


def test_a_pull_too_strong_for_any_gain_is_eased():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 10))
    y = 40 * x[:, 3] + random.normal(0, 10, 400)
    assert brb.BeliefRuleRegressor(seconds=1).fit(x[:200], y[:200]).score(x[200:], y[200:]) > 0.85


@pytest.mark.parametrize(("noise", "is_filled"), [(0, True), (0.05, False)])
def test_rows_are_filled_in_only_between_exact_targets(monkeypatch, noise, is_filled):
    def truth(x):
        return 0.5 + 0.4 * np.sin(x[:, 0] / 20) * np.cos(x[:, 1] / 20)

    results = []
    monkeypatch.setattr(
        "brb.tuning.tuner.filled", lambda *given: results.append(filled(*given)) or results[-1]
    )
    random = np.random.default_rng(0)
    x = random.uniform([7, 0], [180, 90], (400, 2))
    base = replace(BASE, attributes=tuple(replace(each, trend=None) for each in BASE.attributes))
    assert brb.tune(base, x, truth(x) + random.normal(0, noise, 400), seconds=1.5).rows_used == 400
    assert bool(results) == is_filled
    for objective in results:
        assert np.mean((objective.targets - truth(objective.cases.points)) ** 2) < 1e-4


def test_an_estimator_reads_an_array_in_the_order_that_it_was_fitted_in():
    x, y = ratings(true_quality, 0)
    frame = pd.DataFrame(x, columns=BASE.input_names)[["angle", "distance"]]
    model = brb.BeliefRuleRegressor(BASE, seconds=0.1).fit(frame, y)
    assert_allclose(model.predict(frame.to_numpy()), model.rule_base_.score(x))


@pytest.mark.parametrize(("shift", "warnings_given"), [(0, 0), (0.7, 1)])
def test_targets_on_another_scale_give_a_warning(caplog, shift, warnings_given):
    x, y = ratings(true_quality, 0)
    brb.tune(BASE, x, y + shift, seconds=0.05)
    assert caplog.text.count("Check their scale") == warnings_given
