"""Sets our own designs against the published methods, and measures the winner."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from brb.arrays import Floats, Ints
from brb.progress import Progress
from scheduler.patrol import limits
from scheduler.patrol.laps import Laps
from scheduler.patrol.network import Zone
from scheduler.patrol.policies import MeasuredPolicy, describe_designs, describe_published, measure_policy
from scheduler.patrol.published import KAJITA_EXTRA_ROADS, Published
from scheduler.patrol.results import RoadMeasures
from scheduler.patrol.simulation import Drivers, Simulation, Trial
from scheduler.patrol.tuning import Design, Tuner, circuit_of, tightened
from scheduler.site.model import Site

Variant = tuple[str, int]
"""A published method, and its number of extra roads."""

_POSTMAN: Variant = ("postman", 0)
_ROADS_COMPARED = 500
_NOVELTY = 0.003
"""Our own design wins a near tie, since its routes vary."""
_CLEAR_LEAD = 0.05
"""No published method's `catch_watching` is this far above `postman`'s `catch_blind`."""
_DESIGNS_MEASURED, _TIGHTENINGS = 8, 4


class Contest:
    def __init__(
        self,
        site: Site,
        simulation: Simulation,
        laps: list[Laps],
        extra_roads: int | None,
        progress: Progress,
    ) -> None:
        self._site, self._simulation, self._laps, self._progress = site, simulation, laps, progress
        self._limit_s = limits.gap_limit_s(site, simulation)
        extras = KAJITA_EXTRA_ROADS if extra_roads is None else (extra_roads,)
        self._variants = [_POSTMAN, ("varied", 0), *(("kajita", extra) for extra in extras)]
        self._published: dict[Variant, Drivers] = {}
        self._measured: dict[tuple[object, ...], tuple[RoadMeasures, Floats]] = {}

    def drivers(self, variant: Variant) -> Drivers:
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
    def steadiest(self) -> list[Drivers]:
        """The policies with the shortest gaps. Nothing in them is random."""
        tightest = {laps.zone: Published(laps, "postman", pool=[laps.tightest]) for laps in self._laps}
        return [self.drivers(_POSTMAN), tightest]

    def best_variant(self, weight: Floats, method: str | None = None) -> Variant:
        """Of one published method, or of them all."""
        variants = [variant for variant in self._variants if method in (None, variant[0])]
        if len(variants) == 1:
            return variants[0]
        return max(variants, key=lambda variant: self._trial(self.drivers(variant), weight).merit)

    def auto(self, weight: Floats, start_from: MeasuredPolicy | None) -> MeasuredPolicy:
        """Our best design, unless a published method does better, within the limit on gaps."""
        self._progress("Designing the patrols", None)
        for designs in self._designs(weight, start_from):
            ours = {zone: design or self.steadiest[1][zone] for zone, design in designs.items()}
            ranked = self._ranked(ours, weight, is_novel=any(designs.values()))
            if policy := self._first_within_limit(ranked[: ranked.index(None) + 1], ours):
                return policy
        if policy := self._first_within_limit([*ranked[ranked.index(None) + 1 :], None], self.steadiest[1]):
            return policy
        raise limits.gap_out_of_reach(self._site, self._simulation, self.steadiest)

    def measure_published(self, method: str, variant: Variant) -> MeasuredPolicy:
        return self._measure(method, self.drivers(variant), describe_published(*variant))

    def measure_designs(self, method: str, drivers: Drivers) -> MeasuredPolicy:
        return self._measure(method, drivers, describe_designs(drivers, self._site.roads))

    def _trial(self, drivers: Drivers, weight: Floats) -> Trial:
        return self._simulation.trial(drivers, weight, "compare")

    def _designs(
        self, weight: Floats, start_from: MeasuredPolicy | None
    ) -> Iterator[dict[Zone, Design | None]]:
        """The best for each zone, and then the runners-up."""
        tuners = {
            laps.zone: self._tuner(laps, weight) for laps in self._laps if weight[laps.zone.roads].any()
        }
        designs: dict[Zone, Design | None] = {laps.zone: None for laps in self._laps}
        for zone, tuner in tuners.items():
            inherited = self._inherited(zone, start_from) if start_from else None
            designs[zone] = (tuner.adapt(*inherited) if inherited else None) or tuner.afresh()
        yield designs
        for _ in range(_DESIGNS_MEASURED - 1):
            designs = {zone: design and tuners[zone].runner_up() for zone, design in designs.items()}
            if any(designs.values()):
                yield designs

    def _tuner(self, laps: Laps, weight: Floats) -> Tuner:
        in_zone = np.zeros(len(weight))
        in_zone[laps.zone.roads] = weight[laps.zone.roads]
        in_zone /= in_zone.sum()
        postman = self._trial({laps.zone: self.drivers(_POSTMAN)[laps.zone]}, in_zone)
        return Tuner(self._simulation, laps, in_zone, self._limit_s, postman.catch_blind)

    def _inherited(self, zone: Zone, policy: MeasuredPolicy) -> tuple[Design, Ints] | None:
        """The design that the same units had against the same intruder, and its round in our arcs."""
        old, new = (site.settings for site in (policy.site, self._site))
        if (
            old.intruder != new.intruder
            or old.patrol.model_copy(update={"depot": new.patrol.depot}) != new.patrol
        ):
            return None
        position = np.array([self._site.roads.position_by_id.get(road, -1) for road in policy.site.roads.ids])
        for old_zone, design in policy.drivers.items():
            if np.array_equal(old_zone.units, zone.units) and isinstance(design, Design):
                arcs = circuit_of(design)
                return design, (2 * position[arcs // 2] + arcs % 2)[position[arcs // 2] >= 0]
        return None

    def _ranked(self, ours: Drivers, weight: Floats, *, is_novel: bool) -> list[Variant | None]:
        """The published methods worth measuring and ours, which is None, from best to worst."""
        own, postman = (
            self._simulation.trial(drivers, weight, "compare", _ROADS_COMPARED)
            for drivers in (ours, self.drivers(_POSTMAN))
        )

        def merit(trial: Trial) -> float:
            shortfall = max(postman.catch_blind - trial.catch_blind, 0)
            return trial.catch_watching + 0.02 * trial.catch_blind - 2 * shortfall

        merits = {None: merit(own) + _NOVELTY * is_novel, _POSTMAN: merit(postman)}
        if own.catch_watching < min(postman.catch_blind + _CLEAR_LEAD, 0.995):
            for variant in self._variants[1:]:
                trial = self._trial(self.drivers(variant), weight)
                if trial.max_gap_s <= self._limit_s:
                    merits[variant] = merit(trial)
        return sorted(merits, key=lambda candidate: -merits[candidate])

    def _first_within_limit(self, ranked: list[Variant | None], ours: Drivers) -> MeasuredPolicy | None:
        for variant in ranked:
            policy = self.measure_published("auto", variant) if variant else self._measure_tightened(ours)
            if self._simulation.worst_gap_s(policy.drivers, policy.measures.max_gap_s) <= self._limit_s:
                return policy
        return None

    def _measure_tightened(self, drivers: Drivers) -> MeasuredPolicy:
        """A long simulation may show a gap that tuning did not. The design then allows itself less time."""
        for attempt in range(_TIGHTENINGS):
            policy = self.measure_designs("auto", drivers)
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

    def _measure(self, method: str, drivers: Drivers, description: str) -> MeasuredPolicy:
        if (key := tuple(drivers.values())) not in self._measured:
            self._measured[key] = measure_policy(self._simulation, drivers, self._progress)
        return MeasuredPolicy(method, description, self._site, drivers, *self._measured[key])
