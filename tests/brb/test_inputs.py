"""Inputs as they come, what is not known about them, and bases that feed others."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import brb
from brb import InputError, Interval
from tests.brb.reference import (
    as_table,
    camera_base,
    exact_inference,
    random_base,
    random_document,
    random_rows,
)

BASE = camera_base()


@pytest.mark.parametrize(
    "given",
    [
        [27, 20],
        (27.0, 20.0),
        [[27, 20]],
        np.array([27, 20], dtype=np.int16),
        ["near", "20"],
        ["NEAR ", "20,0"],
        [Interval(27, "near"), 20],
        [{"near": 1}, 20],
        {"angle": 20, "distance": 27},
        {"Angle": [20], "Distance": "near", "other": 1},
        [{"angle": 20, "distance": 27}],
        pd.DataFrame({"id": ["a"], "angle": [20], "distance": [27]}),
        pd.DataFrame({"angle": [20], "distance": [27]}, dtype="Int64"),
        pd.DataFrame({"angle": [20], "distance": pd.Categorical(["near"])}),
        pd.Series({"angle": 20, "distance": 27}),
    ],
    ids=repr,
)
def test_every_spelling_of_a_row_scores_alike(given):
    assert_allclose(as_table(BASE.infer(given)), [exact_inference(BASE, [27, 20])], atol=1e-12)


@pytest.mark.parametrize(
    "given",
    [
        [None, 20],
        [np.nan, 20],
        ["", 20],
        ["n/a", 20],
        [pd.NA, 20],
        [{}, 20],
        ["..", 20],
        np.ma.array([[5, 20]], mask=[[True, False]]),
        pd.DataFrame({"distance": [None], "angle": [20]}, dtype="Float64"),
    ],
    ids=repr,
)
def test_a_missing_input_is_never_a_confident_score(given):
    found = BASE.infer(given)
    assert (found.lower[0], found.upper[0]) == pytest.approx((0, BASE.score([7, 20])[0]), abs=0.005)
    assert found.ignorance[0] == 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([-50, 20], "outside the valid range"),
        ([np.inf, 20], "outside the valid range"),
        ([[5, 20], [5, 200]], "'angle' at index 1"),
        ([Interval(-5, 10), 20], "outside the valid range"),
        ([Interval(50, 30), 20], "backwards"),
        (["naer", 20], "Did you mean 'near'"),
        (["1,234", 20], "not a number"),
        ([{"near": 0.8, "far": 0.8}, 20], "total 1.6"),
        ([{"near": -0.1}, 20], "from 0 to 1"),
        (np.zeros((4, 3)), "each row needs 2 values"),
        (np.zeros(4), "each row needs 2 values"),
        ([[1, 2], [3]], "differ in length"),
        ({"distance": [1, 2], "angle": [1, 2, 3]}, "differ in length"),
        (pd.DataFrame({"distance": [1], "angel": [2]}), "'angle' is not among"),
        (pd.DataFrame([[1, 2, 3]], columns=["distance", "angle", "angle"]), "more than once"),
        (None, "each row needs 2 values"),
    ],
    ids=repr,
)
def test_bad_values_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        BASE.score(given)


def test_a_bad_value_far_down_is_found_by_its_index():
    rows = np.full((80_000, 2), 20.0)
    rows[71_234, 0] = -1
    with pytest.raises(InputError, match="at index 71234"):
        BASE.score(rows)


@pytest.mark.parametrize("given", [[], np.empty((0, 2)), pd.DataFrame(columns=["distance", "angle"])])
def test_no_rows_give_no_scores(given):
    assert BASE.score(given).shape == (0,)
    assert BASE.infer(given).beliefs.shape == (0, 4)


def test_a_distribution_gives_the_matching_degrees():
    expected = [exact_inference(BASE, [{0: 0.25, 2: 0.75}, 20])]
    for given in (
        {"very near": 0.25, "middle": 0.75},
        "very near:0.25,middle:0.75",
        "very_near:25% | middle:0,75",
    ):
        assert_allclose(as_table(BASE.infer([given, 20])), expected, atol=1e-12)


def dense_line(attribute, low, high, count):
    """Evenly between the ends, and ever closer to each term."""
    offsets = np.geomspace(1e-13, 0.3, count // 4)
    near_terms = np.add.outer(attribute.positions, np.r_[-offsets, 0, offsets]).ravel()
    return np.unique(np.clip(np.r_[np.linspace(low, high, count), near_terms], low, high))


def assert_bounds_are_the_extremes(base, row, lines):
    scan = base.infer(np.column_stack([mesh.ravel() for mesh in np.meshgrid(*lines)]))
    found, tolerance = base.infer([row]), 0.005 * np.ptp(base.utility_range)
    assert found.lower[0] == pytest.approx(scan.lower.min(), abs=tolerance)
    assert found.upper[0] == pytest.approx(scan.upper.max(), abs=tolerance)
    assert_allclose(found.beliefs[0], scan.beliefs.min(axis=0), atol=0.005)
    assert base.score([row]) == pytest.approx(found.score)
    assert base.lower([row]) == pytest.approx(found.lower, abs=tolerance)


@pytest.mark.parametrize("seed", range(48))
def test_bounds_are_the_extremes_of_a_dense_scan(seed):
    random = np.random.default_rng(seed)
    open_count = 1 + seed % 3
    counts = random.integers(2, 5 if open_count < 3 else 4, 3)
    base = random_base(random, counts, sparse=seed & 4, incomplete=seed & 8)
    row = random_rows(random, base, 1)[0].tolist()
    lines = [[value] for value in row]
    for position, attribute in enumerate(base.attributes[:open_count]):
        ends = attribute.positions[0], attribute.positions[-1]
        row[position] = None
        if random.random() < 0.5:
            ends = row[position] = Interval(*np.sort(random.uniform(*ends, 2)))
        lines[position] = dense_line(attribute, *ends, (2000, 100, 20)[open_count - 1])
    assert_bounds_are_the_extremes(base, row, lines)


def test_a_missing_category_ranges_over_the_categories_alone():
    base = camera_base("camera_conditions")
    each = base.score(
        {"distance": 20, "angle": 10, "light": 500, "weather": ["clear", "rain", "snow", "fog"]}
    )
    found = base.infer([20, 10, 500, None])
    assert (found.lower[0], found.upper[0]) == pytest.approx((each.min(), each.max()))
    with pytest.raises(InputError, match="not a category"):
        base.score([20, 10, 500, 1.5])


def chained(random, incomplete):
    inner = random_document(random, [3, 2], incomplete=incomplete)
    terms = sorted(inner["output"]["grades"], key=inner["output"]["grades"].get)
    outer = random_document(random, [len(terms), 3])
    outer["attributes"] = {"fed": {"from": inner}, "own": outer["attributes"]["x1"]}
    for rule in outer["rules"]:
        rule["if"] = {"fed": terms[int(rule["if"]["x0"][1:])], "own": rule["if"]["x1"]}
    return brb.from_dict(outer)


@pytest.mark.parametrize("seed", range(8))
def test_a_feeding_base_passes_on_its_beliefs_and_its_ignorance(seed):
    random = np.random.default_rng(seed)
    base = chained(random, incomplete=seed % 2)
    source = base.attributes[0].source
    assert base.input_names == ("x0", "x1", "own")
    row = [random.uniform(each.positions[0], each.positions[-1]) for each in base.inputs]
    _, _, ignorance, *beliefs = exact_inference(source, row[:2])
    degrees = dict(enumerate(np.array(beliefs)[np.argsort(source.output.utilities)]))
    cases = np.array(
        [exact_inference(base, [degrees | {term: degrees[term] + ignorance}, row[2]]) for term in degrees]
    )
    found = base.infer(row)
    if ignorance < 1e-12:
        assert_allclose(as_table(found)[0], cases[0], atol=1e-12)
    else:
        assert found.lower[0] <= cases[:, 0].min() + 1e-12 < cases[:, 1].max() <= found.upper[0] + 1e-12
        assert found.ignorance[0] > 0


def test_rows_that_name_their_values_match_by_name():
    frame = pd.DataFrame({"angle": [20, 5], "distance": [40, 12]})
    expected = BASE.score([[40, 20], [12, 5]])
    for rows in (frame.itertuples(), frame.itertuples(index=False), (row for _, row in frame.iterrows())):
        listed = list(rows)
        assert_allclose(BASE.score(listed), expected)
        assert_allclose(BASE.score(listed[0]), expected[:1])


def test_a_series_is_a_row_if_it_names_the_only_input():
    base = random_base(np.random.default_rng(0), [3])
    assert_allclose(base.score(pd.Series({"id": 7, "x0": 2})), base.score([2]))
    assert_allclose(base.score(pd.Series({"first": 7, "second": 2})), base.score([7, 2]))


def test_rows_with_the_same_unknowns_share_a_scan(monkeypatch):
    kinds = [[None, 20], [40, 20], [None, 30], [{"near": 0.5}, 20], [{"far": 0.5}, 20], [40, Interval(5, 9)]]
    expected = np.vstack([as_table(BASE.infer([row])) for row in kinds])
    scanned, bound = [], BASE.engine.bound
    monkeypatch.setattr(
        BASE.engine, "bound", lambda low, *rest: scanned.append(len(low)) or bound(low, *rest)
    )
    assert_allclose(as_table(BASE.infer(kinds * 10)), np.tile(expected, (10, 1)), atol=1e-12)
    assert scanned == [5 + 10]
