"""Chooses a patrol policy for a site, measures it, and draws routes from it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from brb.arrays import Bools, Floats, Ints
from brb.errors import InputError, did_you_mean
from brb.progress import Progress, silent
from scheduler.patrol import limits
from scheduler.patrol.handover import Handover, Position
from scheduler.patrol.issuing import Issuer
from scheduler.patrol.laps import Laps
from scheduler.patrol.network import Network, Zone
from scheduler.patrol.policies import MeasuredPolicy, describe_designs, describe_published, measure_policy
from scheduler.patrol.published import KAJITA_EXTRA_ROADS, Published
from scheduler.patrol.results import MEASURES, AttackCurves, RoadMeasures, Route
from scheduler.patrol.simulation import Drivers, Simulation, Trial
from scheduler.patrol.tuning import Design, Tuner, circuit_of, tightened
from scheduler.site.model import Site

__all__ = ["METHODS", "Handover", "MeasuredPolicy", "PatrolPlanner", "Position"]

METHODS = ("auto", "postman", "varied", "kajita")

_Variant = tuple[str, int]
"""A published method, and its number of extra roads."""
_POSTMAN: _Variant = ("postman", 0)
_CURVE_LAPS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.95, 1.1, 1.3, 1.5)
_ROADS_COMPARED = 500
_NOVELTY = 0.003
"""Our own design wins a near tie, since its routes vary."""
_CLEAR_LEAD = 0.05
"""No published method's `catch_watching` is this far above `postman`'s `catch_blind`."""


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
        self.site, self._progress = site, progress
        self._idle_s = after.idle_on(site.roads) if after else np.zeros(len(site.roads))
        extras = KAJITA_EXTRA_ROADS if extra_roads is None else (extra_roads,)
        self._variants = [_POSTMAN, ("varied", 0), *(("kajita", extra) for extra in extras)]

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

        self._limit_s = site.settings.patrol.max_gap_laps * self.lap_s * limits.GAP_TOLERANCE
        self._simulation = Simulation(
            network, site.settings.intruder.attack_s, self.shift_s, self.lap_s, seed
        )
        self._published: dict[_Variant, Drivers] = {}
        self._measured: dict[tuple[object, ...], tuple[RoadMeasures, Floats]] = {}

    def choose(self, method: str, weight: Floats, start_from: MeasuredPolicy | None = None) -> MeasuredPolicy:
        """The method's best policy. To adapt `start_from`, which may be another site's, is much quicker."""
        if method not in METHODS:
            raise InputError(f"{method!r} is not a patrol method", did_you_mean(method, METHODS))
        self._check_shift(method)
        if not self._laps:
            return self._measure(method, {}, describe_designs({}, self.site.roads))
        if method == "auto":
            return self._auto(self._usable(weight), start_from)
        variants = [variant for variant in self._variants if variant[0] == method]
        return self._measure_published(method, self._best_variant(variants, weight))

    def baseline(self, weight: Floats) -> MeasuredPolicy:
        """The best of the published methods."""
        if not self._laps:
            return self.choose("postman", weight)
        self._check_shift("postman")
        best = self._best_variant(self._variants, weight)
        return self._measure_published(best[0], best)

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
            method: self._drivers(self._best_variant([v for v in self._variants if v[0] == method], weight))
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
                self.site, self._simulation, self._steadiest if method == "auto" else []
            )

    def _drivers(self, variant: _Variant) -> Drivers:
        if variant not in self._published:
            self._progress(
                "Trying the published methods", self._variants.index(variant) / len(self._variants)
            )
            rng = self._simulation.rng(f"pool {variant}")
            self._published[variant] = {
                laps.zone: Published(laps, *variant).pooled(rng) for laps in self._laps
            }
        return self._published[variant]

    @cached_property
    def _steadiest(self) -> list[Drivers]:
        """The policies with the shortest gaps. Nothing in them is random."""
        tightest = {laps.zone: Published(laps, "postman", pool=[laps.tightest]) for laps in self._laps}
        return [self._drivers(_POSTMAN), tightest]

    def _trial(self, drivers: Drivers, weight: Floats) -> Trial:
        return self._simulation.trial(drivers, weight, "compare")

    def _best_variant(self, variants: Sequence[_Variant], weight: Floats) -> _Variant:
        if len(variants) == 1:
            return variants[0]
        return max(
            variants, key=lambda variant: self._trial(self._drivers(variant), self._usable(weight)).merit
        )

    def _auto(self, weight: Floats, start_from: MeasuredPolicy | None) -> MeasuredPolicy:
        """Our best design, unless a published method does better, within the limit on gaps."""
        self._progress("Designing the patrols", None)
        designs = {laps.zone: self._design(laps, weight, start_from) for laps in self._laps}
        ours = {zone: design or self._steadiest[1][zone] for zone, design in designs.items()}
        own, postman = (
            self._simulation.trial(drivers, weight, "compare", _ROADS_COMPARED)
            for drivers in (ours, self._drivers(_POSTMAN))
        )

        def merit(trial: Trial) -> float:
            shortfall = max(postman.catch_blind - trial.catch_blind, 0)
            return trial.catch_watching + 0.02 * trial.catch_blind - 2 * shortfall

        candidates = {None: merit(own) + _NOVELTY * any(designs.values()), _POSTMAN: merit(postman)}
        if own.catch_watching < min(postman.catch_blind + _CLEAR_LEAD, 0.995):
            for variant in self._variants[1:]:
                trial = self._trial(self._drivers(variant), weight)
                if trial.max_gap_s <= self._limit_s:
                    candidates[variant] = merit(trial)
        for best in sorted(candidates, key=lambda candidate: -candidates[candidate]):
            policy = self._measure_published("auto", best) if best else self._measure_within_limit(ours)
            if self._keeps_limit(policy):
                return policy
        if self._keeps_limit(policy := self._measure_within_limit(self._steadiest[1])):
            return policy
        raise limits.gap_out_of_reach(self.site, self._simulation, self._steadiest)

    def _design(self, laps: Laps, weight: Floats, start_from: MeasuredPolicy | None) -> Design | None:
        in_zone = np.zeros(len(weight))
        in_zone[laps.zone.roads] = weight[laps.zone.roads]
        if not in_zone.any():
            return None
        in_zone /= in_zone.sum()
        postman = self._trial({laps.zone: self._drivers(_POSTMAN)[laps.zone]}, in_zone)
        tuner = Tuner(self._simulation, laps, in_zone, self._limit_s, postman.catch_blind)
        inherited = self._inherited(laps.zone, start_from) if start_from else None
        return (tuner.adapt(*inherited) if inherited else None) or tuner.afresh()

    def _inherited(self, zone: Zone, policy: MeasuredPolicy) -> tuple[Design, Ints] | None:
        """The design that the same units had against the same intruder, and its round in our arcs."""
        old, new = (site.settings for site in (policy.site, self.site))
        if (
            old.intruder != new.intruder
            or old.patrol.model_copy(update={"depot": new.patrol.depot}) != new.patrol
        ):
            return None
        position = np.array([self.site.roads.position_by_id.get(road, -1) for road in policy.site.roads.ids])
        for old_zone, design in policy.drivers.items():
            if np.array_equal(old_zone.units, zone.units) and isinstance(design, Design):
                arcs = circuit_of(design)
                return design, (2 * position[arcs // 2] + arcs % 2)[position[arcs // 2] >= 0]
        return None

    def _keeps_limit(self, policy: MeasuredPolicy) -> bool:
        return self._simulation.worst_gap_s(policy.drivers, policy.measures.max_gap_s) <= self._limit_s

    def _measure_within_limit(self, drivers: Drivers) -> MeasuredPolicy:
        """A long simulation may show a gap that tuning did not. The design then allows itself less time."""
        for attempt in range(6):
            policy = self._measure("auto", drivers, describe_designs(drivers, self.site.roads))
            gaps_s = policy.measures.max_gap_s
            late = {
                zone: tightened(design, gap_s, self._limit_s, attempt)
                for zone, design in drivers.items()
                if isinstance(design, Design)
                and (gap_s := self._simulation.worst_gap_s({zone: design}, gaps_s)) > self._limit_s
            }
            if not late:
                break
            drivers = {**drivers, **late}
        return policy

    def _measure_published(self, method: str, variant: _Variant) -> MeasuredPolicy:
        return self._measure(method, self._drivers(variant), describe_published(*variant))

    def _measure(self, method: str, drivers: Drivers, description: str) -> MeasuredPolicy:
        if (key := tuple(drivers.values())) not in self._measured:
            self._measured[key] = measure_policy(self._simulation, drivers, self._progress)
        return MeasuredPolicy(method, description, self.site, drivers, *self._measured[key])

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
        limit_s = self._limit_s if policy.method == "auto" else np.inf
        rng = self._simulation.rng(f"{purpose} {idle_s.sum()}")
        return Issuer(self._network, max(for_s, 0), idle_s, limit_s, rng).routes(policy.drivers, positions)
