"""Issued routes, judged by the plan checker and by counting."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from brb.errors import InputError
from scheduler.patrol.planner import METHODS, Handover, PatrolPlanner, Position
from scheduler.planning.checker import route_faults
from tests.patrol.graphs import lap_s, site_of, tangle, town, with_attack_laps, with_settings

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(autouse=True)
def _short_simulations(monkeypatch):
    monkeypatch.setattr("scheduler.patrol.simulation._MOST_LAPS", 150)
    monkeypatch.setattr("scheduler.patrol.tuning._VARIATIONS", (2, 2))


def plan(site, method="auto", seed=0, **shift):
    planner = PatrolPlanner(site, seed=seed, **shift)
    policy = planner.choose(method, site.roads.benefit)
    routes = planner.issue(policy)
    assert not list(route_faults(site, routes, planner.shift_s))
    return planner, policy, routes


def longest_gap_laps(planner, shifts):
    road = np.concatenate([route.road for routes in shifts for route in routes])
    time_s = np.concatenate(
        [
            (route.enter_s + route.leave_s) / 2 + number * planner.shift_s
            for number, routes in enumerate(shifts)
            for route in routes
        ]
    )
    required = np.flatnonzero(planner.patrollable & (planner.site.roads.benefit > 0))
    gaps_s = [
        np.diff([0, *np.sort(time_s[road == r]), len(shifts) * planner.shift_s]).max() for r in required
    ]
    return max(gaps_s, default=0) / planner.lap_s


@pytest.mark.parametrize("seed", range(30))
def test_routes_on_any_network_can_be_driven_and_replanned(seed):
    rng, site = np.random.default_rng(seed), tangle(seed)
    site = with_settings(site, attack_s=rng.choice([0.1, 0.4, 0.8, 1.3]) * (lap_s(site) or 1), max_gap_laps=8)
    shift_s = 20 * (lap_s(site) or 1)
    for method in METHODS[1 + seed % 3], "auto":
        planner, policy, routes = plan(site, method, seed, shift_s=shift_s)
        assert not policy.measures.catch_blind[~planner.patrollable].any()

    assert not planner.lap_s or longest_gap_laps(planner, [routes]) <= 8.001
    for now_s in rng.uniform(0, shift_s), 0.97 * shift_s:
        positions = [position_at(site, route, now_s) for route in routes]
        again = planner.replan(policy, positions, shift_s - now_s, planner.handover(routes))
        assert not list(route_faults(site, again, shift_s - now_s, positions))


def position_at(site, route, now_s):
    roads, step = site.roads, np.searchsorted(route.enter_s, now_s) - 1
    if step < 0:
        return Position(roads.junctions[route.depot])
    road = route.road[step]
    junction = (roads.end if route.forward[step] else roads.start)[road]
    return Position(roads.junctions[junction], roads.ids[road], max(route.leave_s[step] - now_s, 0))


@pytest.mark.parametrize(
    ("units", "laps", "attack_laps"), [(1, 0.7, 0.4), (2, 3, 0.3), (5, 12, 0.3), (1, 2, 0.02)]
)
def test_chained_shifts_keep_the_limit_on_gaps(units, laps, attack_laps):
    site = with_attack_laps(town(30, 12, oneway=0.1, u_turns=False, units=units), attack_laps)
    shifts, after = [], None
    for seed in range(max(round(8 / laps), 3)):
        planner, _, routes = plan(site, seed=seed, laps=laps, after=after)
        shifts.append(routes)
        after = Handover.from_json(json.loads(json.dumps(planner.handover(routes).to_json())))
    assert longest_gap_laps(planner, shifts) <= 6.001


def test_a_fleet_catches_up_without_holding_back_its_rovers(monkeypatch):
    monkeypatch.undo()  # a full search leaves the rovers least time to spare
    site = with_attack_laps(town(60, 18, u_turns=False, units=6, max_gap_laps=4), 0.3)
    planner, _, early = plan(site, seed=0, laps=12)
    late = plan(site, seed=1, laps=12, after=planner.handover(early))[2]
    assert longest_gap_laps(planner, [early, late]) <= 4.001


def test_a_road_that_is_nearly_due_comes_first():
    site = with_attack_laps(town(60, 3), 0.5)
    road, one_lap_s = int(site.roads.benefit.argmin()), lap_s(site)
    idle_s = dict.fromkeys(site.roads.ids, 0.0) | {site.roads.ids[road]: 5.85 * one_lap_s}
    (route,) = plan(site, laps=10, after=Handover(idle_s))[2]
    assert route.enter_s[route.road == road][0] < 0.15 * one_lap_s


def repeats(road):
    half = road[len(road) // 4 : -len(road) // 4]
    return any(np.array_equal(half[by:], half[:-by]) for by in range(1, len(half) // 2))


@pytest.mark.parametrize(("units", "seed"), [(4, 0), (4, 1), (8, 2)])
def test_units_that_circle_are_relieved_and_the_round_keeps_its_times(units, seed):
    site = with_attack_laps(town(40, seed, oneway=0.1, u_turns=False, units=units), 0.5)
    planner, policy, _ = plan(site, laps=200)
    ((zone, split),) = policy.drivers.items()
    split = replace(split, rounds=replace(split.rounds, detours=()))
    routes = planner.issue(replace(policy, drivers={zone: split}))
    assert not list(route_faults(site, routes, planner.shift_s))
    assert not any(repeats(route.road) for route in routes)
    assert longest_gap_laps(planner, [routes]) <= 6.001
    for road in np.unique(split.rounds.round // 2):
        times_s = np.sort(np.concatenate([(r.enter_s + r.leave_s)[r.road == road] / 2 for r in routes]))
        assert np.diff(times_s[8:-8]).max() <= split.rounds.period_s


def test_a_rover_with_nobody_to_relieve_works_the_whole_shift():
    site = with_attack_laps(town(40, 0, units=4, depot=["n0", "n1", "n2", "n3"]), 0.5)
    planner, policy, routes = plan(site, laps=900)
    assert "roams" in policy.description
    assert min(route.leave_s[-1] for route in routes) > planner.shift_s - planner.lap_s


@pytest.mark.parametrize(("method", "units"), [("auto", 1), ("auto", 2), ("varied", 1), ("kajita", 1)])
def test_a_long_route_repeats_no_cycle(method, units):
    site = with_attack_laps(town(25, 5, units=units), 0.5)
    assert repeats(plan(site, "postman", laps=200)[2][0].road)
    assert not any(repeats(route.road) for route in plan(site, method, laps=200)[2])


def test_a_unit_turns_round_only_at_a_dead_end():
    site = site_of([(0, 1), (1, 2), (2, 0), (2, 3)], 100, u_turns=False, depot="n0")
    (route,) = plan(site, "kajita", laps=30)[2]
    assert set(route.road[1:][np.diff(route.road) == 0]) == {3}


def test_each_depots_island_is_patrolled_and_other_roads_are_listed():
    ends = [(0, 1), (1, 2), (3, 4), (5, 6), (2, 7)]
    site = site_of(ends, 100, oneway=[0, 0, 0, 0, 1], units=2, depot=["n0", "n4"])
    planner, policy, routes = plan(site, laps=20)
    assert planner.patrollable.tolist() == [True, True, True, False, False]
    assert [set(route.road) for route in routes] == [{0, 1}, {2}]
    assert np.isnan(policy.measures.max_gap_s[3:]).all()


def test_the_default_depot_is_in_the_open_on_a_named_street():
    site = site_of([(junction, junction + 1) for junction in range(20)], 100)
    assert PatrolPlanner(site, seed=0).depots[0] in (9, 10, 11)
    level = np.isin(np.arange(20), [8, 9, 10]) * -1
    names = tuple("" if road == 7 else "High Street" for road in range(20))
    site = replace(site, roads=replace(site.roads, level=level, names=names))
    assert PatrolPlanner(site, seed=0).depots[0] in (11, 12)


def test_a_gap_that_cannot_be_met_gets_a_value_that_can():
    site = with_attack_laps(town(20, 1), 0.5)
    with pytest.raises(InputError, match="max_gap_laps") as refusal:
        plan(with_settings(site, max_gap_laps=0.5), laps=10)
    nearest = float(re.search(r"max_gap_laps to ([\d.]+)", refusal.value.remedy)[1])
    planner, _, routes = plan(with_settings(site, max_gap_laps=nearest), laps=10)
    assert 1 <= longest_gap_laps(planner, [routes]) + 1e-6 <= nearest + 1e-3 < 1.5


def test_the_nearest_gap_leaves_out_roads_with_no_benefit():
    site = site_of([(0, 1), (1, 2), (2, 0), (2, 3)], [100, 100, 100, 350], benefit=[1, 1, 1, 0], depot="n0")
    with pytest.raises(InputError, match=r"max_gap_laps to 0\.3 "):
        plan(with_settings(site, max_gap_laps=0.2), laps=30)
    planner, _, routes = plan(with_settings(site, max_gap_laps=0.3), laps=30)
    assert longest_gap_laps(planner, [routes]) == pytest.approx(0.3)


@pytest.mark.parametrize("method", ["auto", "postman"])
def test_a_shift_that_is_too_short_gets_a_length_that_is_not(method):
    site = with_attack_laps(town(20, 1), 0.5)
    with pytest.raises(InputError, match="too short") as refusal:
        plan(site, method, shift_s=10)
    hours = float(re.search(r"is ([\d.]+) hours", refusal.value.remedy)[1])
    assert not np.isnan(plan(site, method, shift_s=hours * 3600)[1].measures.max_gap_s).any()


def test_another_sites_handover_gets_a_warning(caplog):
    roads = site_of([(0, 1), (1, 0)], 10).roads
    Handover({"r0": 5, "elsewhere": 9}).idle_on(roads)
    assert not caplog.text
    assert Handover({"elsewhere": 9}).idle_on(roads).tolist() == [9, 9]
    assert "another site" in caplog.text


def test_a_handover_of_format_1_opens():
    handover = Handover.from_json(json.loads((FIXTURES / "handover-1.json").read_bytes()))
    assert handover.idle_on(site_of([(0, 1), (1, 2), (2, 0)], 10).roads).tolist() == [12.5, 300, 300]


@pytest.mark.parametrize(
    "document",
    [[], {"format": 2, "idle_s": {}}, *({"format": 1, "idle_s": {"a": bad}} for bad in (-1, "3", np.nan))],
)
def test_a_damaged_handover_is_refused(document):
    with pytest.raises(InputError, match="handover"):
        Handover.from_json(document)


def test_units_that_are_replanned_drive_on_rather_than_wait():
    site = with_attack_laps(town(120, 4, units=2), 0.5)
    planner, policy, routes = plan(site, laps=10)
    for now_s in np.linspace(0.1, 0.7, 6) * planner.shift_s:
        positions = [position_at(site, route, now_s) for route in routes]
        again = planner.replan(policy, positions, planner.shift_s - now_s, planner.handover(routes))
        waits_s = [route.enter_s[0] - at.free_in_s for route, at in zip(again, positions, strict=True)]
        assert max(waits_s) < 0.05 * planner.lap_s
