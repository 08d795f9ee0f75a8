import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import differential_evolution

import brb
from brb import Interval, bounds
from tests.brb.reference import as_table, camera_base, random_base, random_document, random_rows


def checklist(count, rules):
    return brb.from_dict(
        {
            "attributes": {f"x{i}": {"terms": {"low": 0, "middle": 1, "high": 2}} for i in range(count)},
            "output": {"grades": {"bad": 0, "fair": 0.5, "good": 1}},
            "rules": rules,
        }
    )


def test_a_rare_combination_lies_within_the_bounds():
    rare = {"if": {f"x{i}": "high" for i in range(24)}, "then": "bad", "weight": 100}
    base = checklist(24, [{"if": {}, "then": "fair"}, rare])
    found = base.infer([None] * 24)
    assert (found.lower[0], found.upper[0]) == pytest.approx((base.score([2] * 24)[0], 0.5))


def test_a_rare_gap_lies_within_the_bounds():
    rules = [{"if": {f"x{i}": term}, "then": "good"} for i in range(24) for term in ("low", "middle")]
    assert checklist(24, rules).infer([None] * 24).lower[0] == 0


def test_unknowns_that_no_rule_in_play_tests_cost_nothing():
    rules = [{"if": {"x0": "high"}, "then": {"good": 0.7, "fair": 0.2}}]
    base = checklist(16, rules + [{"if": {"x0": "low", f"x{i}": "low"}, "then": "bad"} for i in range(1, 16)])
    assert_allclose(as_table(base.infer([2] + [None] * 15)), [[0.8, 0.9, 0.1, 0, 0.2, 0.7]], atol=1e-9)


def test_many_short_intervals_are_scanned():
    grades = {"low": "bad", "middle": "fair", "high": "good"}
    base = checklist(12, [{"if": {f"x{i}": t}, "then": g} for i in range(12) for t, g in grades.items()])
    found = base.infer([[Interval(0.2, 0.4)] * 12, [Interval(1.5, 1.6)] * 12])
    assert_allclose(found.lower, base.score([[0.2] * 12, [1.5] * 12]))
    assert_allclose(found.upper, base.score([[0.4] * 12, [1.6] * 12]))


def assert_enclosure_holds(base, row, monkeypatch):
    scanned = base.infer([row])
    monkeypatch.setattr(bounds, "_MOST_POINTS_A_ROW", 0)
    enclosed = base.infer([row])
    assert enclosed.lower <= scanned.lower + 1e-9
    assert enclosed.upper >= scanned.upper - 1e-9
    assert (enclosed.beliefs <= scanned.beliefs + 1e-9).all()
    return enclosed


@pytest.mark.parametrize("seed", range(40))
def test_the_enclosure_holds_all_that_a_scan_finds(seed, monkeypatch):
    random = np.random.default_rng(seed)
    base = random_base(random, [3, 2, 3], sparse=seed & 1, incomplete=seed & 2)
    row = [Interval(at, at + 10 ** random.uniform(-4, 0)) for at in random_rows(random, base, 1)[0]]
    row[0] = [row[0], row[0], None, {"t0": 0.5, "t2": 0.4}][seed // 10]
    assert_enclosure_holds(base, row, monkeypatch)


def test_the_enclosure_reaches_through_a_feeding_base(monkeypatch):
    row = [Interval(30, 31), 20, Interval(40, 42), "rain"]
    assert assert_enclosure_holds(camera_base("camera_conditions"), row, monkeypatch).ignorance < 0.3


def scattered_rules(random, input_count, rule_count):
    """Each rule tests one to three inputs, and a light one always fires."""
    document = random_document(random, [2])
    grades, terms = list(document["output"]["grades"]), {"t0": 0, "t1": 1, "t2": 2}

    def beliefs():
        return dict(zip(grades, random.dirichlet(np.full(len(grades), 0.5)).tolist(), strict=True))

    def conditions():
        tested = random.choice(input_count, random.integers(1, 4), replace=False)
        return {f"x{i}": f"t{random.integers(3)}" for i in tested}

    attributes = {f"x{i}": {"terms": terms, "weight": random.uniform(0.3, 1)} for i in range(input_count)}
    rules = [
        {"if": conditions(), "then": beliefs(), "weight": random.uniform(0.1, 1)} for _ in range(rule_count)
    ]
    rules.append({"if": {}, "then": beliefs(), "weight": 0.1})
    return brb.from_dict(document | {"attributes": attributes, "rules": rules})


@pytest.mark.parametrize(("seed", "input_count", "rule_count"), [(154, 5, 12), (100, 7, 20), (0, 9, 25)])
def test_another_optimiser_finds_nothing_outside_the_bounds(seed, input_count, rule_count):
    base = scattered_rules(np.random.default_rng(seed), input_count, rule_count)
    found = base.infer([None] * input_count)

    def least(sign):
        def scores(points):
            return sign * base.score(np.interp(points.T, [0, 1, 2, 3, 4, 5], [0, 0, 1, 1, 2, 2]))

        options = {"vectorized": True, "updating": "deferred", "polish": False, "tol": 1e-4, "maxiter": 100}
        return min(
            differential_evolution(scores, [(0, 5)] * input_count, rng=k, **options).fun for k in range(3)
        )

    tolerance = 0.005 * np.ptp(base.utility_range)
    assert found.lower[0] <= least(1) + tolerance
    assert found.upper[0] >= -least(-1) - tolerance
