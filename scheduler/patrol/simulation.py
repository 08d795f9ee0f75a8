"""Runs a policy for many shifts, and sets the intruder on the visits that it makes."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from brb.arrays import Floats, Ints
from scheduler.patrol.intruder import Visits, group_visits, measure_roads
from scheduler.patrol.network import Network, Zone
from scheduler.patrol.shifts import Driven, Duty, Trees
from scheduler.site.settings import Attack


class Driver(Protocol):
    """A policy for one zone."""

    def drive(self, duty: Duty, rng: np.random.Generator, *, is_issued: bool = False) -> Driven: ...


def depot_duty(network: Network, zone: Zone, shift_s: float, shifts: int, idle_s: Floats) -> Duty:
    """Shifts that each start and end at the depots."""
    depots = network.depots[zone.units].tolist()
    outward, homeward = (Trees.of(list(map(tree, depots))) for tree in (network.outward, network.homeward))
    return Duty(outward, homeward, np.zeros(len(depots)), float(shift_s), shifts, idle_s)


class Simulation:
    def __init__(self, network: Network, shift_s: float, attacks: Sequence[Attack]) -> None:
        self.network, self.shift_s = network, shift_s
        self.attacks_s = np.array([attack.attack_s for attack in attacks], dtype=np.float64)
        self.attack_share = np.array([attack.weight for attack in attacks]) / sum(a.weight for a in attacks)

    def run(self, drivers: Sequence[Driver], for_s: float, rng: np.random.Generator) -> tuple[Visits, float]:
        """The visits made in whole shifts lasting at least `for_s`, and when they end. No driver, no visits."""
        network, shift_s = self.network, min(self.shift_s, for_s)
        shifts = math.ceil(for_s / shift_s) if drivers else 0
        roads, times_s = [np.empty(0, dtype=np.int64)], [np.empty(0)]
        for zone, driver in zip(network.zones, drivers, strict=False):
            driven = driver.drive(
                depot_duty(network, zone, shift_s, shifts, np.zeros(len(network.roads))), rng
            )
            roads.append(driven.arc // 2)
            times_s.append(driven.enter_s + network.drive_s[driven.arc] / 2)
        return group_visits(
            np.concatenate(roads), np.concatenate(times_s), len(network.roads)
        ), shifts * shift_s

    def measure(self, visits: Visits, roads: Ints) -> Floats:
        """J, catch_blind and catch_watching over the site's kinds of intruder, shaped (3, roads)."""
        return np.asarray(self.attack_share @ measure_roads(visits, roads, self.attacks_s))


def road_sample(weight: Floats, most: int) -> tuple[Ints, Floats]:
    """At most so many roads, with shares that make their mean stand for the weighted mean over all."""
    roads = np.flatnonzero(weight)
    if len(roads) <= most:
        return roads, weight[roads] / (weight.sum() or 1)
    roads = roads[np.argsort(weight[roads], kind="stable")]
    marks = (np.arange(most) + 0.5) / most * weight.sum()
    sampled, count = np.unique(roads[np.searchsorted(np.cumsum(weight[roads]), marks)], return_counts=True)
    return sampled, count / most
