import heapq

import networkx as nx
import numpy as np
import pytest

from scheduler.patrol import postman, shortest
from scheduler.patrol.laps import Laps
from scheduler.patrol.network import Network
from scheduler.patrol.planner import PatrolPlanner
from tests.patrol.graphs import site_of, tangle, town


def exhaustive_lap_m(ends, length_m, oneway):
    """The shortest path through the states (junction, roads driven so far)."""
    frontier, settled, goal = [(0.0, 0, 0)], set(), (0, 2 ** len(ends) - 1)
    while goal not in settled:
        so_far_m, junction, driven = heapq.heappop(frontier)
        if (junction, driven) in settled:
            continue
        settled.add((junction, driven))
        for road, (start, end) in enumerate(ends):
            for here, there in [(start, end), (end, start)][: 1 if oneway[road] else 2]:
                if here == junction:
                    heapq.heappush(frontier, (so_far_m + length_m[road], there, driven | 1 << road))
    return so_far_m


def laps_of(site):
    network = Network(site)
    return Laps(network, network.zones[0])


@pytest.mark.parametrize("share_oneway", [0, 0.5, 1])
def test_the_lap_equals_exhaustive_search(share_oneway):
    rng = np.random.default_rng(1)
    for _ in range(25):
        count = int(rng.integers(2, 7))
        ring = [(junction, (junction + 1) % count) for junction in range(count)]
        ends = ring + rng.integers(count, size=(rng.integers(5), 2)).tolist()
        length_m, oneway = rng.lognormal(4, 1, len(ends)), rng.random(len(ends)) < share_oneway
        planner = PatrolPlanner(site_of(ends, length_m, oneway=oneway), seed=0)
        assert planner.lap_is_exact
        assert planner.lap_m == pytest.approx(exhaustive_lap_m(ends, length_m, oneway), rel=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_the_lap_equals_a_matching_by_networkx(seed):
    roads = (site := town(50, seed)).roads
    graph = nx.Graph()
    graph.add_weighted_edges_from(zip(roads.start, roads.end, roads.length_m, strict=True))
    odd, apart_m = (
        [j for j, degree in graph.degree if degree % 2],
        dict(nx.all_pairs_dijkstra_path_length(graph)),
    )
    pairs = nx.Graph(
        (one, other, {"weight": apart_m[one][other]}) for one in odd for other in odd if one < other
    )
    extra_m = sum(apart_m[one][other] for one, other in nx.min_weight_matching(pairs))
    assert PatrolPlanner(site, seed=0).lap_m == pytest.approx(roads.length_m.sum() + extra_m)


def test_a_lap_that_is_not_proved_is_flagged_and_close(monkeypatch):
    site = town(80, 2, oneway=0.3)
    proved = PatrolPlanner(site, seed=0)
    monkeypatch.setattr(shortest, "MOST_ROADS_PROVED", 10)
    bound = PatrolPlanner(site, seed=0)
    assert (proved.lap_is_exact, bound.lap_is_exact) == (True, False)
    assert proved.lap_m <= bound.lap_m <= 1.1 * proved.lap_m


def test_a_lap_is_shared_among_the_units_and_follows_each_roads_speed():
    site = site_of([(0, 1), (1, 2), (2, 0)], 80, speed_mps=[np.nan, 2, 16], units=2)
    assert PatrolPlanner(site, seed=0).lap_s == pytest.approx((10 + 40 + 5) / 2)


def test_every_published_lap_drives_every_road():
    rng = np.random.default_rng(0)
    for network in map(Network, map(tangle, range(25))):
        for zone in network.zones:
            laps = Laps(network, zone)
            for lap in (laps.shortest, laps.varied(rng), laps.kajita(rng, 3)):
                assert set(lap // 2) == set(zone.roads)
                assert (network.head[lap] == network.tail[np.roll(lap, -1)]).all()


def test_kajita_on_a_city_comes_close_to_solving_it_whole(monkeypatch):
    def lengths_m(laps):
        drawn = (laps.kajita(np.random.default_rng(seed), 5) for seed in range(5))
        return [laps.network.roads.length_m[lap // 2].sum() for lap in drawn]

    whole_m = lengths_m(laps := laps_of(town(900, 0)))
    monkeypatch.setattr(postman, "MOST_ROADS_SOLVED_WHOLE", 10)
    assert min(whole_m) > laps.shortest_m
    assert lengths_m(laps) == pytest.approx(whole_m, rel=2e-3)
