"""The shortest lap: its length beside the known optimum, and its time beside networkx's matching."""

import argparse
import time
import timeit
from itertools import combinations
from pathlib import Path

import networkx as nx

from benchmarks.road_sites import CITIES, GRAPHS, read_site
from scheduler.patrol import shortest
from scheduler.patrol.planner import PatrolPlanner

KNOWN_LAPS_M = dict(zip(GRAPHS, (294, 2694, 5656, 33.25, 751_367), strict=True))


def networkx_lap_m(roads):
    """The lap's length, and the seconds that the matching alone took."""
    graph = nx.MultiGraph()
    graph.add_weighted_edges_from(zip(roads.start.tolist(), roads.end.tolist(), roads.length_m, strict=True))
    odd = [junction for junction, degree in graph.degree if degree % 2]
    apart_m = {junction: nx.single_source_dijkstra_path_length(graph, junction) for junction in odd}
    pairs = nx.Graph()
    pairs.add_weighted_edges_from(
        (one, other, float(apart_m[one][other])) for one, other in combinations(odd, 2)
    )
    started = time.perf_counter()
    matching = nx.min_weight_matching(pairs)
    matching_s = time.perf_counter() - started
    return roads.length_m.sum() + sum(apart_m[one][other] for one, other in matching), matching_s


def our_lap(site):
    """From the site to a circuit that can be driven, with the choice of a depot."""
    shortest._solve_mixed.cache_clear()
    return PatrolPlanner(site, seed=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds graphs/ and osm/")
    data = parser.parse_args().data
    print(
        f"{'':15}{'roads':>7}{'lap, m':>14}{'known':>12}{'proved':>8}{'ours, s':>9}{'networkx':>10}{'×':>7}"
    )
    for name in (*GRAPHS, *CITIES):
        site = read_site(data, name)
        planner = our_lap(site)
        our_s = min(
            timeit.repeat(lambda site=site: our_lap(site), number=1, repeat=9 if name in GRAPHS else 1)
        )
        known = peer = ""
        if name in GRAPHS:
            their_m, their_s = networkx_lap_m(site.roads)
            if max(abs(lap_m / KNOWN_LAPS_M[name] - 1) for lap_m in (planner.lap_m, their_m)) > 1e-9:
                raise SystemExit(f"{name}: ours is {planner.lap_m}, and networkx's is {their_m}")
            known, peer = f"{KNOWN_LAPS_M[name]:,}", f"{their_s:10.3f}{their_s / our_s:7.0f}"
        proved = "yes" if planner.lap_is_exact else "no"
        print(f"{name:15}{len(site.roads):7,}{planner.lap_m:14,.2f}{known:>12}{proved:>8}{our_s:9.4f}{peer}")
    print("Target: 100 times on egl-g1-A. Ours is the whole job; networkx's is its matching alone.")


if __name__ == "__main__":
    main()
