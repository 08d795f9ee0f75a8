"""Chooses a patrol policy for a site, measures it, and draws routes from it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from brb.arrays import Bools, Floats, Ints
from brb.errors import InputError, did_you_mean
from brb.progress import Progress, silent
from scheduler.patrol.handover import Handover, Position
from scheduler.patrol.intruder import Visits, longest_gaps_s, measure_roads
from scheduler.patrol.laps import Laps
from scheduler.patrol.network import Network, Tree
from scheduler.patrol.published import KAJITA_EXTRA_ROADS, Published
from scheduler.patrol.results import AttackCurves, RoadMeasures, Route
from scheduler.patrol.shifts import Duty, Trees
from scheduler.patrol.simulation import Driver, Simulation, depot_duty, road_sample
from scheduler.site.model import Site

__all__ = ["METHODS", "Handover", "MeasuredPolicy", "PatrolPlanner", "Position"]

METHODS = ("auto", "postman", "varied", "kajita")
MEASURES = ("J", "catch_blind", "catch_watching")

_REPEATS = 4
_SAMPLED_ROADS = 150


@dataclass(frozen=True, eq=False)
class Policy:
    name: str
    description: str
    drivers: tuple[Driver, ...]
    """One for each zone."""


@dataclass(frozen=True, eq=False)
class MeasuredPolicy:
    method: str
    policy: Policy
    measures: RoadMeasures
    repeats: Floats
    """`catch_watching` in each of the independent simulations, shaped (simulations, roads)."""

    @property
    def description(self) -> str:
        return self.policy.description

    def margin(self, weight: Floats) -> float:
        """Half the width of the 95% confidence interval of the weighted mean of `catch_watching`."""
        means, count = self.repeats @ weight / (weight.sum() or 1), len(self.repeats)
        return float(stdtrit(count - 1, 0.975) * means.std(ddof=1) / count**0.5)


class PatrolPlanner:
    def __init__(
        self,
        site: Site,
        *,
        seed: int,
        shift_s: float | None = None,
        laps: float | None = None,
        extra_roads: int | None = None,
        after: Handover | None = None,
        progress: Progress = silent,
    ) -> None:
        self.site, self._seed, self._progress = site, seed, progress
        self._extra_roads = KAJITA_EXTRA_ROADS if extra_roads is None else (extra_roads,)
        self._idle_s = after.idle_on(site.roads) if after else np.zeros(len(site.roads))
        progress("Finding the shortest lap", None)
        self._network = network = Network(site)
        self._laps = [Laps(network, zone) for zone in network.zones]
        self._units = site.settings.patrol.units
        self.depots: Ints = network.depots[: self._units]
        self.patrollable: Bools = np.zeros(len(site.roads), dtype=bool)
        for zone in network.zones:
            self.patrollable[zone.roads] = True
        self.lap_m = sum(laps.shortest_m for laps in self._laps)
        self.lap_s = sum(laps.shortest_s for laps in self._laps) / len(network.depots)
        self.lap_is_exact = all(laps.is_exact for laps in self._laps)
        self.shift_s = float(laps * self.lap_s if laps is not None else shift_s or 8 * 3600)
        self._simulation = Simulation(network, self.shift_s, site.settings.intruder.attack_s)
        self._measured: dict[Policy, tuple[RoadMeasures, Floats]] = {}
        self._trials: dict[Policy, Floats] = {}

    def choose(self, method: str, weight: Floats, start_from: MeasuredPolicy | None = None) -> MeasuredPolicy:
        if method not in METHODS:
            raise InputError(f"{method!r} is not a patrol method", did_you_mean(method, METHODS))
        return self._measure(
            method, self._best([p for p in self._published if method in ("auto", p.name)], weight)
        )

    def baseline(self, weight: Floats) -> MeasuredPolicy:
        best = self._best(self._published, weight)
        return self._measure(best.name, best)

    def issue(self, policy: MeasuredPolicy) -> tuple[Route, ...]:
        network = self._network
        duties = [depot_duty(network, zone, self.shift_s, 1, self._idle_s) for zone in network.zones]
        return self._routes(policy, duties, self._rng("issue"))

    def replan(
        self, policy: MeasuredPolicy, positions: Sequence[Position], left_s: float, since: Handover
    ) -> tuple[Route, ...]:
        network, duties = self._network, []
        for zone in network.zones if self._units else ():
            duty = depot_duty(network, zone, left_s, 1, since.idle_on(self.site.roads))
            here = [positions[unit] for unit in zone.units]
            outward = Trees.of([self._tree_from(position) for position in here])
            duties.append(
                duty._replace(outward=outward, ready_s=np.array([float(p.free_in_s) for p in here]))
            )
        return self._routes(policy, duties, self._rng(f"replan {left_s}"))

    def _tree_from(self, position: Position) -> Tree:
        return self._network.outward(self.site.roads.junctions.index(position.junction))

    def handover(self, routes: Sequence[Route]) -> Handover:
        idle_s = self._idle_s + self.shift_s
        for route in routes:
            np.minimum.at(idle_s, route.road, self.shift_s - (route.enter_s + route.leave_s) / 2)
        return Handover(dict(zip(self.site.roads.ids, idle_s.tolist(), strict=True)))

    def attack_curves(self, policy: MeasuredPolicy, weight: Floats) -> AttackCurves:
        attacks_s = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.95, 1.1, 1.3, 1.5]) * self.lap_s
        roads, share = road_sample(weight, _SAMPLED_ROADS)
        policies = {m: self._best([p for p in self._published if p.name == m], weight) for m in METHODS[1:]}
        curves = {}
        for name, shown in (policies | {policy.method: policy.policy}).items():
            means = measure_roads(self._run(shown, "curves")[0], roads, attacks_s) @ share
            curves[name] = dict(zip(MEASURES, means, strict=True))
        return AttackCurves(attacks_s, curves)

    def catch_blind_bound(self, weight: Floats) -> float:
        roads = np.flatnonzero(self.patrollable)
        drive_s = self._network.drive_s[2 * roads]
        order = np.argsort(-weight[roads] / drive_s)
        spent_s, gained = (np.append(0, np.cumsum(v[order])) for v in (drive_s, weight[roads]))
        simulation = self._simulation
        bounds = np.interp(self._units * simulation.attacks_s, spent_s, gained)
        return float(bounds @ simulation.attack_share / (weight.sum() or 1))

    def _rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([zlib.crc32(purpose.encode()), self._seed])

    @cached_property
    def _published(self) -> list[Policy]:
        kinds = [
            ("postman", 0, "The units drive the same shortest tour of every road, lap after lap."),
            ("varied", 0, "The units drive every road each lap, by a slightly different tour each time."),
            *(
                ("kajita", extra, f"The units drive every road each lap, and {extra} chosen at random twice.")
                for extra in self._extra_roads
            ),
        ]
        return [
            Policy(
                name,
                description,
                tuple(
                    Published(laps, name, extra).pooled(self._rng(f"{name} {extra}"))
                    for laps in self._laps
                    if self._units
                ),
            )
            for name, extra, description in kinds
        ]

    def _run(self, policy: Policy, purpose: str) -> tuple[Visits, float]:
        laps = np.clip(500_000 / len(self.site.roads), 60, 600)
        return self._simulation.run(policy.drivers, laps * self.lap_s, self._rng(purpose))

    def _best(self, policies: Sequence[Policy], weight: Floats) -> Policy:
        benefit = self.site.roads.benefit
        roads, share = road_sample(benefit, _SAMPLED_ROADS)

        def merit(policy: Policy) -> float:
            if policy not in self._trials:
                self._trials[policy] = self._simulation.measure(self._run(policy, "tune")[0], roads)
            return float([0, 0.01, 1] @ self._trials[policy] @ (share * weight[roads] / benefit[roads]))

        return max(policies, key=merit)

    def _measure(self, method: str, policy: Policy) -> MeasuredPolicy:
        if policy not in self._measured:
            measures, gaps_s = [], []
            for repeat in range(_REPEATS):
                self._progress("Testing the patrols against a watching intruder", repeat / _REPEATS)
                visits, until_s = self._run(policy, f"report {repeat}")
                measures.append(self._simulation.measure(visits, np.arange(len(self.site.roads))))
                gaps_s.append(longest_gaps_s(visits, 0.0, until_s))
            means = RoadMeasures(*np.mean(measures, axis=0), np.fmax.reduce(gaps_s))
            self._measured[policy] = means, np.array(measures)[:, 2]
        return MeasuredPolicy(method, policy, *self._measured[policy])

    def _routes(
        self, policy: MeasuredPolicy, duties: Sequence[Duty], rng: np.random.Generator
    ) -> tuple[Route, ...]:
        network = self._network
        arcs = {unit: (np.empty(0, dtype=np.int64), np.empty(0)) for unit in range(self._units)}
        for zone, driver, duty in zip(network.zones, policy.policy.drivers, duties, strict=False):
            driven = driver.drive(duty, rng, is_issued=True)
            for position, unit in enumerate(zone.units.tolist()):
                arcs[unit] = driven.arc[driven.unit == position], driven.enter_s[driven.unit == position]
        return tuple(
            Route(
                unit + 1,
                int(self.depots[unit]),
                arc // 2,
                arc % 2 == 0,
                enter_s,
                enter_s + network.drive_s[arc],
            )
            for unit, (arc, enter_s) in arcs.items()
        )
