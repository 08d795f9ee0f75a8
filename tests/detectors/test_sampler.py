from itertools import product

import numpy as np
import pytest
from scipy.stats import norm

from benchmarks.detect_simulation import NOISE, STATE_MEANS, normal_series
from scheduler.detectors.counts.hdp_hmm import draw_path, find_states


def test_paths_are_drawn_as_often_as_exhaustive_search_says():
    rng = np.random.default_rng(0)
    values, follows = np.array([0.2, 1.1, -0.3, 0.6]), np.array([False, True, False, True])
    mean, spread = np.array([0.0, 0.5, 1.0]), np.array([0.5, 1.0, 0.4])
    initial, transition = rng.dirichlet(np.ones(3)), rng.dirichlet(np.ones(3), 3)
    exact = np.zeros((3,) * 4)
    for a, b, c, d in product(range(3), repeat=4):
        seen = norm.pdf(values, mean[[a, b, c, d]], spread[[a, b, c, d]]).prod()
        exact[a, b, c, d] = initial[a] * transition[a, b] * initial[c] * transition[c, d] * seen
    drawn = np.zeros_like(exact)
    for uniform in rng.random((30_000, 4)):
        drawn[tuple(draw_path(values, follows, mean, spread, initial, transition, uniform))] += 1
    assert drawn / drawn.sum() == pytest.approx(exact / exact.sum(), abs=0.008)


@pytest.mark.parametrize("seed", range(4))
def test_the_states_of_a_week_are_recovered(seed):
    rng = np.random.default_rng(seed)
    _, values, states = normal_series(rng, 6)
    found = find_states(values, np.ones(len(values), bool), rng)
    assert found.mean == pytest.approx(STATE_MEANS, abs=8)
    assert found.spread == pytest.approx(NOISE, rel=0.3)
    assert (found.path == states).mean() > 0.99


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_the_number_of_overlapping_states_is_inferred(count):
    rng = np.random.default_rng(count)
    states = np.repeat(rng.integers(count, size=80), rng.geometric(0.04, 80))
    found = find_states(3.0 * states + rng.standard_normal(len(states)), np.ones(len(states), bool), rng)
    assert len(found.mean) == count
    assert (found.path == states).mean() > 0.97
