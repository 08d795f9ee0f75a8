"""`auto` beside the best published patrols, with one unit and with four, and on a large city."""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import shapely
from scipy.stats import gmean

from benchmarks.road_sites import GRAPHS, read_site
from scheduler.patrol.intruder import measure_roads
from scheduler.patrol.laps import Laps
from scheduler.patrol.network import Network
from scheduler.patrol.planner import PatrolPlanner
from scheduler.patrol.published import KAJITA_EXTRA_ROADS, Published
from scheduler.patrol.simulation import Simulation
from scheduler.planning.plan import make_plan
from scheduler.planning.shift import Shift
from scheduler.reports.outputs import write_plan
from scheduler.site.demo import DEMO_FOLDER
from scheduler.site.folder import load_site
from tests.patrol.graphs import lap_s, site_of, town, with_attack_laps, with_settings

ATTACK_LAPS = (0.1, 0.2, 0.3, 0.5, 0.8, 1.0, 1.2, 1.5)
MAIN = [ATTACK_LAPS.index(laps) for laps in (0.3, 0.5, 0.8)]
VARIANTS = [("postman", 0), ("varied", 0), *(("kajita", extra) for extra in KAJITA_EXTRA_ROADS)]
J, BLIND, WATCHING = range(3)


def groups_of_sites(data, seed):
    return {
        "graphs": {name: read_site(data, name) for name in GRAPHS},
        "cities": {name: read_site(data, name) for name in ("West Oakland", "Monaco")}
        | {"Helsinki": with_settings(load_site(DEMO_FOLDER), units=1)},
        "random": {
            "suburb": town(150, seed, loops=0.1),
            "old town": town(120, seed + 1, oneway=0.15, u_turns=False),
            "village": town(40, seed + 2),
            "equal benefits": town(80, seed + 3, benefit=1),
        },
    }


class Bench:
    """Every figure is a mean over the patrollable roads, weighted by benefit."""

    def __init__(self, shift_laps, seed):
        self.shift_laps, self.seed = shift_laps, seed
        self.published = cache(self._published)

    def _published(self, site):
        """Shaped (variants, measures, attack times)."""
        network, one_lap_s = Network(site), lap_s(site)
        simulation = Simulation(network, (), self.shift_laps * one_lap_s, one_lap_s, self.seed)
        laps, rng = Laps(network, zone := network.zones[0]), np.random.default_rng(self.seed)
        figures = []
        for variant in VARIANTS:
            visits, _ = simulation.run({zone: Published(laps, *variant).pooled(rng)}, "", simulation.full_s)
            measures = measure_roads(visits, zone.roads, np.array(ATTACK_LAPS) * one_lap_s)
            figures.append(np.average(measures, axis=2, weights=site.roads.benefit[zone.roads]))
        return np.array(figures)

    def auto(self, site, attack_laps, shift_laps=None, **patrol):
        """The three measures, the longest gap in laps, and the bound on `catch_blind`."""
        site = with_attack_laps(with_settings(site, **patrol), attack_laps)
        planner = PatrolPlanner(site, seed=self.seed, laps=shift_laps or self.shift_laps)
        measures, weight = (
            planner.choose("auto", site.roads.benefit).measures,
            site.roads.benefit * planner.patrollable,
        )
        means = np.average(
            [measures.J, measures.catch_blind, measures.catch_watching], axis=1, weights=weight
        )
        return [
            *means,
            measures.max_gap_s[weight > 0].max() / planner.lap_s,
            planner.catch_blind_bound(weight),
        ]


def quality(bench, groups):
    for gap_laps in (6, 4):
        print(f"\nmax_gap_laps {gap_laps}. J: auto over published at Tc = 0.3, 0.5 and 0.8 lap.")
        print(f"{'':16}{'J':>18}{'watching at 0.5':>17}{'published':>11}{'blind - postman':>17}{'gap':>6}")
        everything = []
        for group, sites in groups.items():
            rows = []
            for name, site in sites.items():
                theirs = bench.published(site)[:, :, MAIN]
                ours = np.array([bench.auto(site, ATTACK_LAPS[k], max_gap_laps=gap_laps) for k in MAIN]).T
                best, lead = theirs.max(axis=0), (ours[BLIND] - theirs[0, BLIND]).min()
                rows.append([*ours[J] / best[J], ours[WATCHING, 1], best[WATCHING, 1], lead, ours[3].max()])
                print("{:16}{:6.2f}{:6.2f}{:6.2f}{:17.3f}{:11.3f}{:+17.3f}{:6.2f}".format(name, *rows[-1]))
            sum_up(group, rows)
            everything += rows
        sum_up("all", everything)
    print("Targets at 6: J 2 times; watching 0.6; blind never below postman's.")


def sum_up(group, rows):
    rows = np.array(rows)
    means = (gmean(rows[:, :3], axis=None), *rows[:, 3:5].mean(axis=0), rows[:, 5].min(), rows[:, 6].max())
    print("  {:14}{:18.2f}{:17.3f}{:11.3f}{:+17.3f}{:6.2f}".format(group.upper(), *means))


def sweep(bench, groups):
    print("\ncatch_watching of auto less the published, by Tc in laps (target: never below -0.01)")
    others = [k for k in range(len(ATTACK_LAPS)) if k not in MAIN]
    print(f"{'':16}" + "".join(f"{ATTACK_LAPS[k]:8}" for k in others))
    for sites in groups.values():
        for name, site in sites.items():
            best = bench.published(site)[:, WATCHING].max(axis=0)
            leads = [bench.auto(site, ATTACK_LAPS[k])[WATCHING] - best[k] for k in others]
            print(f"{name:16}" + "".join(f"{lead:+8.3f}" for lead in leads))


def fleet(bench, groups):
    print("\ncatch_watching at Tc = 0.5 lap (target: four units within 0.05 of one at four times the speed)")
    print(f"{'':16}{'one, fast':>10}{'four':>8}")
    for sites in groups.values():
        for name, site in sites.items():
            fast = replace(site, roads=replace(site.roads, speed_mps=4 * site.roads.speed_mps))
            one = bench.auto(fast, 0.5, speed_mps=4 * site.settings.patrol.speed_mps)[WATCHING]
            four = bench.auto(site, 0.5, units=4)[WATCHING]
            print(f"{name:16}{one:10.3f}{four:8.3f}{four - one:+8.3f}")


def example(bench, groups):
    print("\nJ of the published methods on the 36-road example, by Tc in laps")
    print(f"{'':16}" + "".join(f"{laps:7}" for laps in ATTACK_LAPS))
    for (method, extra), figures in zip(VARIANTS, bench.published(groups["graphs"]["example"]), strict=True):
        print(f"{f'{method} {extra or str()}':16}" + "".join(f"{figure:7.3f}" for figure in figures[J]))


def central_tenth(site):
    roads = site.roads
    spots_m = shapely.get_coordinates(shapely.centroid(roads.lines))
    kept = np.argsort(np.hypot(*(spots_m - np.median(spots_m, axis=0)).T))[: len(roads) // 10]
    ends = np.unique([roads.start[kept], roads.end[kept]], return_inverse=True)[1].reshape(2, -1).T
    columns = {name: getattr(roads, name)[kept] for name in ("oneway", "benefit", "speed_mps")}
    part = site_of(ends, roads.length_m[kept], **columns).roads
    return replace(site, roads=replace(part, lines=roads.lines[kept]))


def time_plans(data, seed):
    """With the default settings, and with an attack of half a lap, which gives `auto` most to do."""
    city = read_site(data, "Campo Grande")
    sites, rows = (central_tenth(city), city), []
    make_plan(with_attack_laps(town(40, 0), 0.5), Shift(seed=seed))  # loads the compiled code
    for label, pair in {
        "default": sites,
        "half-lap": [with_attack_laps(site, 0.5) for site in sites],
    }.items():
        seconds = []
        for site in pair:
            started = time.process_time()
            with TemporaryDirectory() as folder:
                write_plan(plan := make_plan(site, Shift(seed=seed)), Path(folder))
            seconds.append(time.process_time() - started)
        rows.append((label, *seconds, seconds[1] / seconds[0], plan.summary.catch_watching))
    return rows


def scale(data, seed):
    print("\nA whole plan of Campo Grande and of its central tenth (targets: 15 times, 4 GB)")
    peak_bytes = 0
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        timed = pool.submit(time_plans, data, seed)
        while not timed.done():
            peak_bytes = max(peak_bytes, *(child.memory_info().rss for child in psutil.Process().children()))
            time.sleep(0.05)
    for row in timed.result():
        print("{} attack: {:.1f} and {:.1f} CPU s, {:.1f} times; catch_watching {:.3f}".format(*row))
    print(f"Peak memory {peak_bytes / 1e9:.2f} GB")


def main():
    parts = {"quality": quality, "sweep": sweep, "fleet": fleet, "example": example}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds graphs/ and osm/")
    parser.add_argument("--only", nargs="+", choices=[*parts, "scale"], default=[*parts, "scale"])
    parser.add_argument("--laps", type=float, default=50, help="how long a shift lasts")
    parser.add_argument("--seed", type=int, default=1, help="also draws the random towns")
    options = parser.parse_args()
    bench, groups = Bench(options.laps, options.seed), groups_of_sites(options.data, options.seed)
    for part in options.only:
        scale(options.data, options.seed) if part == "scale" else parts[part](bench, groups)


if __name__ == "__main__":
    main()
