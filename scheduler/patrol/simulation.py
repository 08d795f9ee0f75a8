"""Runs a policy for many shifts, and sets the intruder on the visits that it makes."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from brb.arrays import Floats, Ints
from scheduler.patrol.intruder import Visits, group_visits, longest_gaps_s, measure_roads, mixed_measures
from scheduler.patrol.network import Network, Zone
from scheduler.patrol.shifts import Driven, Duty, Trees
from scheduler.site.settings import Attack

SAMPLED_ROADS = 100

_SIMULATED_ROAD_LAPS = 600_000
_FEWEST_LAPS, _MOST_LAPS = 60, 1200


class Driver(Protocol):
    """A policy for one zone."""

    def drive(self, duty: Duty, rng: np.random.Generator, *, is_issued: bool = False) -> Driven: ...


Drivers = Mapping[Zone, Driver]


class Trial(NamedTuple):
    """Weighted means, and the longest gap on a road that must be patrolled."""

    J: float
    catch_blind: float
    catch_watching: float
    max_gap_s: float

    @property
    def merit(self) -> float:
        """`catch_watching`, with the other two to settle near ties."""
        return self.catch_watching + 0.05 * (self.J + self.catch_blind)


def depot_duty(network: Network, zone: Zone, shift_s: float, shifts: int, idle_s: Floats) -> Duty:
    """Shifts that each start and end at the depots."""
    depots = network.depots[zone.units].tolist()
    outward, homeward = (Trees.of(list(map(tree, depots))) for tree in (network.outward, network.homeward))
    return Duty(network.drive_s, outward, homeward, np.zeros(len(depots)), float(shift_s), shifts, idle_s)


@dataclass(frozen=True, eq=False)
class Simulation:
    network: Network
    attacks: tuple[Attack, ...]
    shift_s: float
    lap_s: float
    seed: int

    def rng(self, purpose: str) -> np.random.Generator:
        """Each purpose has its own stream, so that no result depends on what was worked out before it."""
        return np.random.default_rng([zlib.crc32(purpose.encode()), self.seed])

    @cached_property
    def full_s(self) -> float:
        """How long a full simulation lasts."""
        return min(max(_SIMULATED_ROAD_LAPS / len(self.network.roads), _FEWEST_LAPS), _MOST_LAPS) * self.lap_s

    @property
    def trial_s(self) -> float:
        return min(self.full_s, max(self.full_s / 3, _FEWEST_LAPS / 2 * self.lap_s))

    def run(self, drivers: Drivers, purpose: str, for_s: float) -> tuple[Visits, Floats]:
        """The visits made in whole shifts that last at least `for_s`, and each road's longest gap."""
        network, shift_s, rng = self.network, min(self.shift_s, for_s), self.rng(purpose)
        shifts = math.ceil(for_s / shift_s) if drivers else 0
        roads, times_s = [np.empty(0, dtype=np.int64)], [np.empty(0)]
        for zone, driver in drivers.items():
            driven = driver.drive(
                depot_duty(network, zone, shift_s, shifts, np.zeros(len(network.roads))), rng
            )
            roads.append(driven.arc >> 1)
            times_s.append(driven.enter_s + network.drive_s[driven.arc] / 2)
        visits = group_visits(np.concatenate(roads), np.concatenate(times_s), len(network.roads))
        return visits, longest_gaps_s(visits, 0.0, shifts * shift_s)

    def worst_gap_s(self, drivers: Drivers, gaps_s: Floats) -> float:
        """Over the roads that these drivers must patrol."""
        required = np.concatenate([np.empty(0, dtype=np.int64), *map(self.network.required, drivers)])
        return float(np.nan_to_num(gaps_s[required], nan=np.inf).max(initial=0))

    def rare_gap_s(self, drivers: Drivers) -> float:
        """The worst gap in a simulation long enough to show rare ones."""
        return self.worst_gap_s(drivers, self.run(drivers, "gaps", 2 * self.full_s)[1])

    def trial(self, drivers: Drivers, weight: Floats, purpose: str, sampled: int = SAMPLED_ROADS) -> Trial:
        """A shorter simulation, measured on a sample of the roads."""
        visits, gaps_s = self.run(drivers, purpose, self.trial_s)
        roads, share = road_sample(weight, sampled)
        J, blind, watching = mixed_measures(visits, roads, self.attacks) @ share
        return Trial(J, blind, watching, self.worst_gap_s(drivers, gaps_s))

    def curves(self, drivers: Drivers, weight: Floats, attacks_s: Floats) -> Floats:
        """The three measures' weighted means at each attack time, shaped (3, attack times)."""
        roads, share = road_sample(weight)
        return np.asarray(
            measure_roads(self.run(drivers, "curves", self.trial_s)[0], roads, attacks_s) @ share
        )


def road_sample(weight: Floats, size: int = SAMPLED_ROADS) -> tuple[Ints, Floats]:
    """Some roads, with shares that make their mean stand for the weighted mean over all."""
    roads = np.flatnonzero(weight)
    if len(roads) <= size:
        return roads, weight[roads] / (weight.sum() or 1)
    roads = roads[np.argsort(weight[roads], kind="stable")]
    marks = (np.arange(size) + 0.5) / size * weight.sum()
    sampled, count = np.unique(roads[np.searchsorted(np.cumsum(weight[roads]), marks)], return_counts=True)
    return sampled, count / size
