import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from scheduler.patrol.intruder import group_visits, longest_gaps_s, measure_roads, mixed_measures
from scheduler.site.settings import Attack


def visits_after(intervals_s):
    times_s = np.append(0, np.cumsum(intervals_s, dtype=float))
    return group_visits(np.zeros(len(times_s), dtype=np.int64), times_s, 1)


def measures(intervals_s, attack_s):
    return measure_roads(visits_after(intervals_s), np.array([0]), np.array([float(attack_s)])).ravel()


def integrated_chance(watched_s, last_s, attack_s):
    pairs = np.array([watched_s[:-1], watched_s[1:]])
    widths_s = pairs.std(axis=1, ddof=1) * pairs.shape[1] ** (-1 / 6)
    weights = norm.pdf(last_s, pairs[0], widths_s[0])

    def density(next_s):
        return weights @ np.exp(-(((next_s - pairs[1]) / widths_s[1]) ** 2) / 2)

    before, after = (quad(density, *span, limit=200)[0] for span in ((0, attack_s), (attack_s, 5000)))
    return before / (before + after)


@pytest.mark.parametrize("attack_s", [20, 90, 250])
def test_the_closed_form_matches_numerical_integration(attack_s):
    watched_s = np.random.default_rng(0).gamma(2, 50, 300)
    later_s = np.tile([30.0, 120.0, 260.0, watched_s[-1]], 40)
    expected = np.mean([integrated_chance(watched_s, last_s, attack_s) for last_s in later_s[:4]])
    assert measures(np.append(watched_s, later_s), attack_s)[0] == pytest.approx(expected, abs=1e-8)


def test_sharing_slices_among_near_intervals_costs_little():
    intervals_s = np.random.default_rng(1).gamma(2, 50, 450)
    expected = np.mean([integrated_chance(intervals_s[:300], last_s, 90) for last_s in intervals_s[299:-1]])
    assert measures(intervals_s, 90)[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("attack_s", "expected"), [(50, (0, 0.5, 0)), (101, (1, 1, 1))])
def test_a_clockwork_patrol_stops_all_or_nothing(attack_s, expected):
    assert measures([100] * 600, attack_s) == pytest.approx(expected, abs=1e-6)


def test_watching_is_no_help_against_a_patrol_with_no_memory():
    intervals_s = np.random.default_rng(2).exponential(100, 30_000)
    _, blind, watching = measures(intervals_s, 70)
    assert (blind, watching) == pytest.approx([1 - np.exp(-0.7)] * 2, abs=0.03)


def test_walking_each_road_three_times_over_does_not_fool_catch_watching():
    laps_s = np.random.default_rng(3).normal(1000, 150, 900)
    once = measures(laps_s, 500)
    thrice = measures(np.column_stack([np.full((900, 2), 20), 3 * laps_s - 40]).ravel(), 500)
    assert thrice[0] > once[0] + 0.3
    assert thrice[1] == pytest.approx(540 / 3000, abs=0.01)
    assert max(thrice[2], once[2]) < 0.01


def test_he_waits_out_a_quick_return_that_comes_at_random():
    rng = np.random.default_rng(4)
    J, _, watching = measures(np.where(rng.random(2000) < 0.6, 30, 1000) + rng.random(2000), 300)
    assert J > 0.3
    assert watching == 0


def test_he_learns_from_the_last_interval():
    _, blind, watching = measures([90, 110] * 500, 100)
    assert (blind, watching) == pytest.approx((0.95, 0), abs=0.01)


def test_kinds_of_intruder_count_by_their_weights():
    attacks = [Attack(attack_s=50, weight=3), Attack(attack_s=150)]
    mixed = mixed_measures(visits_after([100] * 60), np.array([0]), attacks).ravel()
    assert mixed == pytest.approx((0.25, 0.625, 0.25))


def test_gaps_count_the_first_wait_and_the_last():
    visits = group_visits(np.array([0, 1, 0, 1]), np.array([60.0, 5.0, 70.0, 10.0]), 3)
    assert longest_gaps_s(visits, 0.0, 100.0) == pytest.approx([60, 90, np.nan], nan_ok=True)
