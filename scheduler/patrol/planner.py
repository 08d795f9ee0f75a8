"""A site's patrols for one shift: its lap, a policy, and routes drawn from that."""

from collections.abc import Sequence

import numpy as np

from brb.arrays import Bools, Floats, Ints
from brb.errors import InputError, did_you_mean
from brb.progress import Progress, silent
from scheduler.patrol import limits
from scheduler.patrol.contest import Contest
from scheduler.patrol.handover import Handover, Position
from scheduler.patrol.issuing import Issuer
from scheduler.patrol.laps import Laps
from scheduler.patrol.network import Network
from scheduler.patrol.policies import MeasuredPolicy
from scheduler.patrol.results import MEASURES, AttackCurves, Route
from scheduler.patrol.simulation import Simulation
from scheduler.site.model import Site

__all__ = ["METHODS", "Handover", "MeasuredPolicy", "PatrolPlanner", "Position"]

METHODS = ("auto", "postman", "varied", "kajita")

_CURVE_LAPS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.95, 1.1, 1.3, 1.5)


class PatrolPlanner:
    """A `weight` is what guarding each road is worth now. Which must be visited goes by their benefit."""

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
        self.site = site
        self._idle_s = after.idle_on(site.roads) if after else np.zeros(len(site.roads))

        progress("Finding the shortest lap", None)
        self._network = network = Network(site)
        every_lap = [Laps(network, zone) for zone in network.zones]
        self.depots: Ints = network.depots[: site.settings.patrol.units]
        self._laps = every_lap if len(self.depots) else []
        self.patrollable: Bools = np.zeros(len(site.roads), dtype=bool)
        for zone in network.zones:
            self.patrollable[zone.roads] = True
        self.lap_m = float(sum(lap.shortest_m for lap in every_lap))
        self.lap_s = sum(lap.shortest_s for lap in every_lap) / len(network.depots)
        self.lap_is_exact = all(lap.is_exact for lap in every_lap)
        self.shift_s = float(
            laps * self.lap_s if laps is not None else 8 * 3600 if shift_s is None else shift_s
        )
        if self._laps:
            limits.check_shift_size(network, len(self.depots), self.shift_s)

        self._simulation = Simulation(
            network, site.settings.intruder.attack_s, self.shift_s, self.lap_s, seed
        )
        self._contest = Contest(site, self._simulation, self._laps, extra_roads, progress)

    def choose(self, method: str, weight: Floats, start_from: MeasuredPolicy | None = None) -> MeasuredPolicy:
        """The method's best policy. To adapt `start_from`, which may be another site's, is much quicker."""
        if method not in METHODS:
            raise InputError(f"{method!r} is not a patrol method", did_you_mean(method, METHODS))
        self._check_shift(method)
        contest, weight = self._contest, self._usable(weight)
        if not self._laps:
            return contest.measure_designs(method, {})
        if method == "auto":
            return contest.auto(weight, start_from)
        return contest.measure_published(method, contest.best_variant(weight, method))

    def baseline(self, weight: Floats) -> MeasuredPolicy:
        """The best of the published methods."""
        if not self._laps:
            return self.choose("postman", weight)
        self._check_shift("postman")
        best = self._contest.best_variant(self._usable(weight))
        return self._contest.measure_published(best[0], best)

    def issue(self, policy: MeasuredPolicy) -> tuple[Route, ...]:
        """A fresh draw of this shift's routes, one for each unit."""
        positions = [Position(self.site.roads.junctions[depot]) for depot in self.depots]
        return self._draw(policy, positions, self.shift_s, self._idle_s, "issue")

    def replan(
        self, policy: MeasuredPolicy, positions: Sequence[Position], left_s: float, since: Handover
    ) -> tuple[Route, ...]:
        """Routes from where each unit is to its depot, with times counted from now.

        A unit with too little time goes straight home, late if it must. One that is cut off gets no roads.
        """
        if len(positions) != len(self.depots):
            raise ValueError(f"there are {len(positions)} positions for {len(self.depots)} units")
        return self._draw(policy, positions, left_s, since.idle_on(self.site.roads), f"replan {left_s}")

    def handover(self, routes: Sequence[Route]) -> Handover:
        """How long each road will have waited when this shift ends."""
        idle_s = self._idle_s + self.shift_s
        for route in routes:
            np.minimum.at(idle_s, route.road, self.shift_s - (route.enter_s + route.leave_s) / 2)
        return Handover(dict(zip(self.site.roads.ids, idle_s.clip(0).tolist(), strict=True)))

    def attack_curves(self, policy: MeasuredPolicy, weight: Floats) -> AttackCurves:
        """How this policy, unchanged, and each published method fare against quicker and slower intruders."""
        own_s = np.array([attack.attack_s for attack in self._simulation.attacks])
        reach_s = self.lap_s if own_s.min() >= self.lap_s / 10 else min(self.lap_s, 2 * own_s.max())
        attacks_s = np.union1d(np.array(_CURVE_LAPS) * (reach_s or own_s.max()), own_s)
        shown = {
            method: self._contest.drivers(self._contest.best_variant(self._usable(weight), method))
            for method in METHODS[1:]
        }
        curves = {
            method: dict(zip(MEASURES, self._simulation.curves(drivers, weight, attacks_s), strict=True))
            for method, drivers in (shown | {policy.method: policy.drivers}).items()
        }
        return AttackCurves(attacks_s, curves)

    def catch_blind_bound(self, weight: Floats) -> float:
        """No routes for this fleet can give a higher weighted mean of `catch_blind`."""
        return limits.catch_blind_bound(self._network, len(self.depots), self._simulation.attacks, weight)

    def _usable(self, weight: Floats) -> Floats:
        return weight if weight[self.patrollable].any() else self.site.roads.benefit

    def _check_shift(self, method: str) -> None:
        if self._laps and self.shift_s < limits.farthest_trip(self._network)[0] * (1 - 1e-9):
            raise limits.shift_too_short(
                self.site, self._simulation, self._contest.steadiest if method == "auto" else []
            )

    def _draw(
        self,
        policy: MeasuredPolicy,
        positions: Sequence[Position],
        for_s: float,
        idle_s: Floats,
        purpose: str,
    ) -> tuple[Route, ...]:
        if not set(policy.drivers) <= set(self._network.zones):
            raise ValueError("the policy is another planner's: pass it to choose() as start_from first")
        limit_s = limits.gap_limit_s(self.site, self._simulation) if policy.method == "auto" else np.inf
        rng = self._simulation.rng(f"{purpose} {idle_s.sum()}")
        return Issuer(self._network, max(for_s, 0), idle_s, limit_s, rng).routes(policy.drivers, positions)
