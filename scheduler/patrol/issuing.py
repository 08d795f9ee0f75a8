"""Draws routes from a policy, for a new shift or for what is left of one."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brb.arrays import Floats, Ints
from scheduler.patrol.handover import Position
from scheduler.patrol.intruder import Visits, group_visits, longest_gaps_s
from scheduler.patrol.network import Network, Zone
from scheduler.patrol.results import Route
from scheduler.patrol.shifts import Trees
from scheduler.patrol.simulation import Driver, Drivers, depot_duty
from scheduler.patrol.split import Split
from scheduler.patrol.walks import Walk, caught_up, gone_home, walk_from

_PLAIN_DRAWS, _MOST_DRAWS = 4, 16
_CAUTION = 0.04
"""Catching up delays other roads, so each further draw widens the choice by this share of the limit."""

_Driving = tuple[Ints, Floats]
"""One unit's arcs, and when it enters each."""


@dataclass(frozen=True, eq=False)
class Issuer:
    network: Network
    for_s: float
    idle_s: Floats
    limit_s: float
    """On gaps."""
    rng: np.random.Generator

    def routes(self, drivers: Drivers, positions: Sequence[Position]) -> tuple[Route, ...]:
        """A route from each position to that unit's depot."""
        network = self.network
        drawn: dict[int, _Driving] = {}
        walks = [walk_from(network, position) for position in positions]
        for zone, driver in drivers.items():
            units = zone.units.tolist()
            drawn.update(zip(units, self._best_draw(zone, driver, [walks[u] for u in units]), strict=True))
        routes = []
        for unit, walk in enumerate(walks):
            depot = int(network.depots[unit])
            arc, enter_s = drawn.get(unit) or gone_home(network, walk, depot)[:2]
            routes.append(
                Route(unit + 1, depot, arc // 2, arc % 2 == 0, enter_s, enter_s + network.drive_s[arc])
            )
        return tuple(routes)

    def _best_draw(self, zone: Zone, driver: Driver, starts: list[Walk]) -> list[_Driving]:
        """Draw again while a road waits too long, or would before the next shift could reach it.

        The last shift may have followed another design, with other deadlines. If mere draws keep missing
        them, the units go first to those roads.
        """
        network, required = self.network, self.network.required(zone)
        from_depots_s = [network.outward(depot).time_s for depot in set(network.depots[zone.units].tolist())]
        next_shift_s = self.for_s + (np.min(from_depots_s, axis=0) + network.drive_s / 2).reshape(-1, 2).min(
            axis=1
        )
        walks, urgent, draws = starts, required[:0], {}
        for number in range(1, _MOST_DRAWS + 1):
            draw = self._draw(zone, driver, walks)
            visits = self._visits(draw, next_shift_s)
            gaps_s = longest_gaps_s(visits, 0.0, 0.0)[required]
            if (gaps_s <= self.limit_s).all():
                return draw
            gaps_now_s = longest_gaps_s(self._visits(draw, np.full(len(next_shift_s), self.for_s)), 0.0, 0.0)
            draws[
                tuple(np.maximum(each - self.limit_s, 0).sum() for each in (gaps_now_s[required], gaps_s))
            ] = draw
            first_gap_s = visits.time_s[visits.first[required] + 1] + self.idle_s[required]
            caution = _CAUTION * max(number - _PLAIN_DRAWS, 0)
            missed = np.setdiff1d(required[first_gap_s > self.limit_s * (1 - caution)], urgent)
            if number >= _PLAIN_DRAWS and len(missed) and self.idle_s.any():
                urgent = np.append(urgent, missed)
                by_deadline = urgent[np.argsort(-self.idle_s[urgent])]
                # Rovers have little time to spare, so every other try leaves the catching up to the rest.
                spared = driver.rovers if isinstance(driver, Split) and number % 2 == 0 else 0
                walks = caught_up(network, zone, starts, by_deadline, self.for_s, spared)
        if min(draws)[0]:
            logging.getLogger("brb").warning(
                "Some roads had waited so long that these routes cannot reach them within max_gap_laps."
                if self.idle_s.any()
                else "These routes leave a road waiting longer than max_gap_laps."
            )
        return draws[min(draws)]

    def _draw(self, zone: Zone, driver: Driver, walks: list[Walk]) -> list[_Driving]:
        """Each walk, and then the policy."""
        network, idle_s = self.network, self.idle_s.copy()
        for walk in walks:
            idle_s[walk.arc // 2] = 0
        duty = depot_duty(network, zone, self.for_s, 1, idle_s)._replace(
            outward=Trees.of([walk.tree for walk in walks]),
            ready_s=np.array([walk.free_s for walk in walks], dtype=np.float64),
        )
        driven, draw = driver.drive(duty, self.rng, is_issued=True), []
        for number, walk in enumerate(walks):
            if (is_own := driven.unit == number).any():
                draw.append(
                    (np.append(walk.arc, driven.arc[is_own]), np.append(walk.enter_s, driven.enter_s[is_own]))
                )
            else:
                draw.append(gone_home(network, walk, int(network.depots[zone.units[number]]))[:2])
        return draw

    def _visits(self, draw: list[_Driving], next_s: Floats) -> Visits:
        """With each road's last visit before the draw, and its next one after."""
        arc, enter_s = map(np.concatenate, zip(*draw, strict=True))
        everywhere = np.arange(len(self.idle_s))
        road = np.concatenate([everywhere, arc // 2, everywhere])
        time_s = np.concatenate([-self.idle_s, enter_s + self.network.drive_s[arc] / 2, next_s])
        order = np.argsort(time_s, kind="stable")
        return group_visits(road[order], time_s[order], len(everywhere))
