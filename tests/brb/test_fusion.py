"""The engine against exact fractions, published vectors and desdeo-brb."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import brb
from brb.fusion import fuse_rows, fusion_for, one_off
from tests.brb.reference import (
    as_peer,
    as_table,
    camera_base,
    exact_inference,
    random_base,
    random_rows,
    recursive_er,
)

NINE_TENTHS, FIFTH = Fraction(9, 10), Fraction(1, 5)
VECTORS = [
    ([10, 8, 5], NINE_TENTHS * np.eye(3, dtype=int), [26307, 18648, 9954], 5822, 60731),
    ([3, 7], np.eye(2, dtype=int), [9, 49], 0, 58),
    ([1, 1], np.array([[4 * FIFTH, FIFTH]] * 2), [56, 11], 0, 67),
]


@pytest.mark.parametrize(("weights", "beliefs", "expected", "ignorance", "denominator"), VECTORS)
def test_vectors(weights, beliefs, expected, ignorance, denominator):
    exact = recursive_er([Fraction(weight, sum(weights)) for weight in weights], beliefs.tolist())
    assert exact == ([Fraction(each, denominator) for each in expected], Fraction(ignorance, denominator))
    base = brb.from_dict(
        {
            "attributes": {"x": {"terms": {"low": 0, "high": 1}}},
            "output": {"grades": {grade: grade for grade in range(len(expected))}},
            "rules": [
                {"if": {}, "then": dict(enumerate(map(float, row))), "weight": weight}
                for weight, row in zip(weights, beliefs, strict=True)
            ],
        }
    )
    found = base.infer([0.5])
    assert_allclose(found.beliefs[0], np.array(expected) / denominator, rtol=0, atol=1e-14)
    assert found.ignorance[0] == pytest.approx(ignorance / denominator, abs=1e-14)


@pytest.mark.parametrize("seed", range(32))
def test_agrees_with_the_recursive_algorithm_in_exact_fractions(seed):
    random = np.random.default_rng(seed)
    base = random_base(random, sparse=seed & 1, incomplete=seed & 2, weighted=seed & 4)
    rows = random_rows(random, base, 6)
    expected = np.array([exact_inference(base, row) for row in rows.tolist()])
    assert_allclose(as_table(base.infer(rows)), expected, rtol=0, atol=1e-12)
    assert_allclose(base.score(rows), expected[:, :2].mean(axis=1), rtol=0, atol=1e-12)
    assert_allclose(base.lower(rows), expected[:, 0], rtol=0, atol=1e-12)
    with one_off():
        assert_allclose(as_table(base.infer(rows)), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_agrees_with_desdeo_brb(seed):
    random = np.random.default_rng(seed)
    base = random_base(random, incomplete=seed % 2)
    rows = np.column_stack([random.uniform(a.positions[0], a.positions[-1], 200) for a in base.attributes])
    ours, theirs = base.infer(rows), as_peer(base).predict(rows)
    beliefs = ours.beliefs[:, np.argsort(base.output.utilities)]
    assert_allclose(beliefs, theirs.combined_belief_degrees, rtol=0, atol=1e-9)
    assert_allclose([ours.lower, ours.upper], theirs.utility_bounds, rtol=0, atol=1e-9)
    assert_allclose(ours.score, theirs.output, rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_beliefs_and_ignorance_make_one_whatever_the_rule_order_or_batching(seed):
    random = np.random.default_rng(seed)
    base = random_base(random, sparse=seed % 2, incomplete=True)
    rows = random_rows(random, base, 30)
    rows[:5, 0] = np.nan
    found = base.infer(rows)
    assert_allclose(found.beliefs.sum(axis=1) + found.ignorance, 1, atol=1e-12)
    assert as_table(found)[:, 2:].min() >= 0
    assert (found.lower <= found.upper).all()
    shuffled = replace(base, rules=tuple(base.rules[i] for i in random.permutation(len(base.rules))))
    assert_allclose(as_table(shuffled.infer(rows)), as_table(found), atol=1e-12)
    assert_array_equal(np.vstack([as_table(base.infer([row])) for row in rows]), as_table(found))


def test_large_inputs_give_the_same_scores_from_any_thread():
    base = camera_base()
    rows = np.random.default_rng(0).uniform(0, [200, 90], (100_001, 2))
    rows[70_000, 1] = np.nan
    pieces = np.concatenate([base.score(piece) for piece in np.array_split(rows, 17)])
    with ThreadPoolExecutor(3) as pool:
        for scores in pool.map(
            base.score, [rows, np.asfortranarray(rows), {"distance": rows[:, 0], "angle": rows[:, 1]}]
        ):
            assert_array_equal(scores, pieces)


def test_scoring_copies_no_large_input():
    base, rows = camera_base(), np.full((2_000_000, 2), 30, dtype=np.float32)
    base.score(rows[:1])
    tracemalloc.start()
    scores = base.score(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < scores.nbytes + 2 * rows.nbytes - 1


def test_where_no_rule_fires_all_is_ignorance():
    base = camera_base()
    found = replace(base, rules=base.rules[:1]).infer([150, 80])
    assert as_table(found).tolist() == [[0, 1, 1, 0, 0, 0, 0]]


def test_attributes_past_the_size_of_the_index_still_match():
    random = np.random.default_rng(0)
    names = [f"x{i}" for i in range(14)]
    base = brb.from_dict(
        {
            "attributes": {name: {"terms": {f"t{j}": j for j in range(5)}} for name in names},
            "output": {"grades": {"bad": 0, "good": 1}},
            "rules": [
                {"if": {name: f"t{j}"}, "then": {"good": random.random()}} for name in names for j in range(5)
            ],
        }
    )
    rows = random.integers(0, 17, (3, 14)) / 4
    assert_allclose(as_table(base.infer(rows)), [exact_inference(base, row) for row in rows], atol=1e-12)


def test_a_base_that_has_run_can_be_pickled():
    base = camera_base("camera_conditions")
    score = base.score([40, 20, 50, "rain"])
    assert pickle.loads(pickle.dumps(base)).score([40, 20, 50, "rain"]) == score


def test_a_one_off_job_that_keeps_going_gets_compiled():
    with one_off():
        assert [fusion_for(2000) is fuse_rows for _ in range(4)] == [True, True, False, False]
    assert fusion_for(1) is not fuse_rows
