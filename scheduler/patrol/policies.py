"""A way of patrolling a whole site, and how it measures."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from brb.arrays import Floats
from brb.progress import Progress
from scheduler.patrol.intruder import mixed_measures
from scheduler.patrol.results import RoadMeasures
from scheduler.patrol.roaming import Roaming
from scheduler.patrol.rounds import Rounds
from scheduler.patrol.simulation import Drivers, Simulation
from scheduler.patrol.split import Split
from scheduler.site.model import Roads, Site

_REPEATS = 4


@dataclass(frozen=True, eq=False)
class MeasuredPolicy:
    method: str
    description: str
    """One plain sentence."""
    site: Site
    drivers: Drivers
    measures: RoadMeasures
    repeats: Floats
    """`catch_watching` in each of the independent simulations, shaped (simulations, roads)."""

    def margin(self, weight: Floats) -> float:
        """Half the width of the 95% confidence interval of the weighted mean of `catch_watching`."""
        means, count = self.repeats @ weight / (weight.sum() or 1), len(self.repeats)
        return float(stdtrit(count - 1, 0.975) * means.std(ddof=1) / count**0.5)


def measure_policy(
    simulation: Simulation, drivers: Drivers, progress: Progress
) -> tuple[RoadMeasures, Floats]:
    """Each road's measures, from simulations that played no part in tuning, and `MeasuredPolicy.repeats`."""

    def simulate(repeat: int) -> tuple[Floats, Floats]:
        visits, gaps_s = simulation.run(drivers, f"report {repeat}", simulation.full_s)
        return mixed_measures(visits, np.arange(len(gaps_s)), simulation.attacks), gaps_s

    progress("Testing the patrols against a watching intruder", None)
    with ThreadPoolExecutor() as pool:
        measures, gaps_s = zip(*pool.map(simulate, range(_REPEATS)), strict=True)
    J, blind, watching = np.mean(measures, axis=0)
    return RoadMeasures(J, blind, watching, np.fmax.reduce(gaps_s)), np.array(measures)[:, 2]


def describe_published(method: str, extra_roads: int) -> str:
    return {
        "postman": "Patrols drive the same shortest tour of every road, lap after lap.",
        "varied": "Patrols drive every road each lap, by a slightly different tour each time.",
        "kajita": f"Patrols drive every road each lap, and {extra_roads} of them, drawn at random, twice.",
    }[method]


def describe_designs(drivers: Drivers, roads: Roads) -> str:
    """It speaks of the largest zone."""
    if not drivers:
        return "There are no patrols."
    zone = max(drivers, key=lambda zone: len(zone.roads))
    design = drivers[zone]
    if isinstance(design, Roaming):
        return (
            "Patrols roam at random, drawn to the valuable roads, and in between work through all the others."
        )

    def share(rounds: Rounds) -> str:
        return f"{roads.length_m[np.unique(rounds.round // 2)].sum() / roads.length_m[zone.roads].sum():.0%}"

    if isinstance(design, Split):
        rovers = "one unit roams" if design.rovers == 1 else f"{design.rovers} units roam"
        return (
            f"Patrols circle the roads that need them most ({share(design.rounds)} of the length) "
            f"faster than an attack takes, while {rovers} the others at random."
        )
    if not isinstance(design, Rounds) or not design.detours:
        return "Patrols drive the same short tour of every road that has a benefit, lap after lap."
    if not any(len(detour.duty) for detour in design.detours):
        return "Patrols circle every road that has a benefit, with short detours drawn at random."
    return (
        f"Patrols circle the roads that need them most ({share(design)} of the length) "
        "faster than an attack takes, and reach the others by detours drawn at random."
    )
