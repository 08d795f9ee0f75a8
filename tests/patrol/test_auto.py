from dataclasses import replace

import numpy as np
import pytest

from scheduler.patrol.designs import Designer
from scheduler.patrol.detours import Detour
from scheduler.patrol.intruder import group_visits, mixed_measures
from scheduler.patrol.laps import Laps
from scheduler.patrol.network import Network
from scheduler.patrol.planner import PatrolPlanner
from scheduler.patrol.rounds import Rounds
from scheduler.patrol.simulation import depot_duty
from scheduler.patrol.tuning import Tuner
from tests.patrol.graphs import lap_s, site_of, town, with_attack_laps, with_settings

TOWN = town(40, 7)
BENEFIT = TOWN.roads.benefit


def means(policy, weight=BENEFIT):
    found = policy.measures
    return np.average([found.J, found.catch_blind, found.catch_watching], axis=1, weights=weight)


@pytest.fixture(scope="module")
def half_lap():
    planner = PatrolPlanner(with_attack_laps(TOWN, 0.5), seed=1, laps=900)
    return planner, planner.choose("auto", BENEFIT)


def test_auto_beats_the_published_methods_at_half_a_lap(half_lap):
    planner, policy = half_lap
    (J, blind, watching), published = means(policy), means(planner.baseline(BENEFIT))
    assert watching > max(0.6, 3 * published[2])
    assert J / published[0] > 1.7
    assert means(planner.choose("postman", BENEFIT))[1] < blind < planner.catch_blind_bound(BENEFIT)
    assert policy.measures.max_gap_s.max() <= 6 * planner.lap_s
    assert 0 < policy.margin(BENEFIT) < 0.03


def test_the_reported_measures_hold_for_the_issued_route(half_lap):
    planner, policy = half_lap
    (route,) = planner.issue(policy)
    visits = group_visits(route.road, (route.enter_s + route.leave_s) / 2, len(BENEFIT))
    found = mixed_measures(visits, np.arange(len(BENEFIT)), planner.site.settings.intruder.attack_s)
    assert found @ BENEFIT / BENEFIT.sum() == pytest.approx(means(policy), abs=0.04)


def test_irregular_laps_win_against_a_quick_intruder_and_postman_against_a_slow_one(half_lap):
    planner, policy = half_lap
    curves = planner.attack_curves(policy, BENEFIT)
    quick, slow = np.searchsorted(curves.attacks_s, [0.6 * planner.lap_s, 1.05 * planner.lap_s])
    postman, kajita = (curves.by_method[method]["J"] for method in ("postman", "kajita"))
    assert kajita[quick] > postman[quick] + 0.03
    assert postman[slow] > kajita[slow] + 0.03


@pytest.mark.parametrize("attack_laps", [0.1, 1.0, 1.4])
def test_auto_is_never_worse_than_the_published_methods(attack_laps):
    planner = PatrolPlanner(with_attack_laps(TOWN, attack_laps), seed=2, laps=40)
    _, blind, watching = means(planner.choose("auto", BENEFIT))
    assert watching >= means(planner.baseline(BENEFIT))[2] - 0.01
    assert blind >= means(planner.choose("postman", BENEFIT))[1] - 0.002


def test_four_units_do_as_well_as_one_at_four_times_the_speed(half_lap):
    four = PatrolPlanner(with_attack_laps(with_settings(TOWN, units=4), 0.5), seed=1, laps=900)
    assert means(four.choose("auto", BENEFIT))[2] >= means(half_lap[1])[2] - 0.05


def test_a_winner_that_breaks_the_limit_gives_way_to_the_runner_up(monkeypatch):
    search = Tuner.afresh
    monkeypatch.setattr(Tuner, "afresh", lambda tuner: replace(search(tuner), detours=()))
    planner = PatrolPlanner(with_attack_laps(TOWN, 0.5), seed=1, laps=40)
    policy = planner.choose("auto", BENEFIT)
    assert means(policy)[2] > 0.55
    assert policy.measures.max_gap_s.max() <= 6.001 * planner.lap_s


def test_a_mix_of_intruders_is_planned_for():
    one_lap_s = lap_s(TOWN)
    site = with_settings(TOWN, attack_s=[[0.3 * one_lap_s, 3], [1.2 * one_lap_s, 1]])
    planner = PatrolPlanner(site, seed=1, laps=40)
    assert means(planner.choose("auto", BENEFIT))[2] > means(planner.baseline(BENEFIT))[2] + 0.15


def test_adapting_follows_a_new_weight_and_loses_nothing(half_lap):
    planner, policy = half_lap
    assert means(planner.choose("auto", BENEFIT, start_from=policy))[2] > means(policy)[2] - 0.02
    weight = BENEFIT.copy()
    weight[neglected := policy.measures.catch_watching.argmin()] = BENEFIT.sum()
    assert planner.choose("auto", weight, start_from=policy).measures.catch_watching[neglected] > 0.7


def test_a_policy_adapts_to_a_site_with_other_roads(half_lap):
    planner, policy = half_lap
    oneway = np.arange(len(BENEFIT)) % 17 == 3
    changed = PatrolPlanner(replace(planner.site, roads=replace(TOWN.roads, oneway=oneway)), seed=1, laps=900)
    assert means(changed.choose("auto", BENEFIT, start_from=policy), BENEFIT * changed.patrollable)[2] > 0.55


@pytest.mark.parametrize("max_gap_s", [30, 150, 400])
def test_no_detour_starves_another_however_tight_the_deadlines(max_gap_s):
    ring = [(junction, (junction + 1) % 10) for junction in range(10)]
    network = Network(site_of([*ring, (1, 0), (2, 1), (9, 9)], 80, oneway=True, depot="n0"))
    detours = [
        Detour(leave, skipped, np.array([2 * road]), np.array([road]))
        for leave, skipped, road in ((0, -1, 10), (1, 9, 11), (8, 0, 12))
    ]
    rounds = Rounds(np.arange(0, 20, 2), tuple(detours), network.zones[0].turns, np.ones(13), 60.0, max_gap_s)
    driven = rounds.drive(
        depot_duty(network, network.zones[0], 20_000, 1, np.zeros(13)), np.random.default_rng(0)
    )
    assert np.bincount(driven.arc // 2, minlength=13).min() > 20


@pytest.mark.parametrize("max_gap_s", [150, 300, 450])
def test_bypasses_that_are_always_due_do_not_starve_the_round(max_gap_s):
    ring = [(junction, (junction + 1) % 10) for junction in range(10)]
    network = Network(site_of([*ring, *[(1, 2)] * 3], 80, oneway=True, depot="n0"))
    detours = tuple(Detour(0, 1, np.array([2 * road]), np.array([road])) for road in (10, 11, 12))
    rounds = Rounds(np.arange(0, 20, 2), detours, network.zones[0].turns, np.ones(13), 101.0, max_gap_s)
    driven = rounds.drive(
        depot_duty(network, network.zones[0], 20_000, 1, np.zeros(13)), np.random.default_rng(0)
    )
    assert np.bincount(driven.arc // 2, minlength=13).min() > 40


def test_the_round_is_the_richest_that_fits():
    petals = [[(0, 2 * k + 1), (2 * k + 1, 2 * k + 2), (2 * k + 2, 0)] for k in range(5)]
    length_m, worth = np.repeat([50, 40, 30, 20, 10], 3) * 8, np.repeat([10, 9, 6, 5, 1], 3) / 93
    network = Network(site_of(np.concatenate(petals), length_m, oneway=True))
    designer = Designer(Laps(network, network.zones[0]), worth, 1e5, 1e9)
    round_ = designer.round_within(3 * 91, 3 * 91, np.random.default_rng(0))
    assert set(round_ // 6) == {1, 2, 3}


@pytest.mark.parametrize(("skipped", "back_to", "length_m"), [(-1, 0, 8), (7, 8, 7 * 80)])
def test_a_unit_waits_neither_behind_itself_nor_for_a_skip_yet_to_come(skipped, back_to, length_m):
    ring = [(junction, (junction + 1) % 10) for junction in range(10)]
    network = Network(
        site_of([*ring, (1, back_to)], [80] * 10 + [length_m], oneway=True, units=2, depot="n0")
    )
    detour = Detour(0, skipped, np.array([20]), np.array([10]))
    rounds = Rounds(np.arange(0, 20, 2), (detour,), network.zones[0].turns, np.full(11, 1 / 11), 65.0, 600.0)
    driven = rounds.drive(
        depot_duty(network, network.zones[0], 20_000, 1, np.zeros(11)), np.random.default_rng(0)
    )
    assert (driven.arc == 20).sum() > 30
    assert network.drive_s[driven.arc].sum() > 0.9 * 2 * 20_000
