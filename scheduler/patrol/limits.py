"""What a fleet cannot do, and the nearest thing that it can."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from brb.arrays import Floats
from brb.errors import InputError
from scheduler.patrol.network import Network
from scheduler.patrol.simulation import Drivers, Simulation
from scheduler.site.model import Site
from scheduler.site.settings import Attack

MOST_ROADS_IN_A_SHIFT = 5_000_000
_GAP_TOLERANCE = 1 + 1e-6


def gap_limit_s(site: Site, simulation: Simulation) -> float:
    return site.settings.patrol.max_gap_laps * simulation.lap_s * _GAP_TOLERANCE


def catch_blind_bound(network: Network, units: int, attacks: Sequence[Attack], weight: Floats) -> float:
    """What `catch_blind` would be if units could jump from road to road, which no real route can beat.

    A visit guards a road for one attack time and takes at least the road's own driving time, so the best
    that a fleet can do is to spend each attack time on the roads with the most weight for each second.
    """
    bound = 0.0
    for zone in network.zones if units else ():
        drive_s = network.drive_s[2 * zone.roads]
        order = np.argsort(-weight[zone.roads] / drive_s)
        spent_s, gained = (np.append(0, np.cumsum(values[order])) for values in (drive_s, weight[zone.roads]))
        caught = np.interp([len(zone.units) * attack.attack_s for attack in attacks], spent_s, gained)
        bound += np.average(caught, weights=[attack.weight for attack in attacks])
    return min(float(bound / (weight.sum() or 1)), 1.0)


def check_shift_size(network: Network, units: int, shift_s: float) -> None:
    if not 0 < shift_s < math.inf:
        raise InputError(f"a shift cannot last {shift_s / 3600:g} hours", "Give a length above 0.")
    most_s = MOST_ROADS_IN_A_SHIFT * network.drive_s.mean() / units
    if shift_s > most_s:
        hours, most_hours = shift_s / 3600, _rounded_up(0.98 * most_s / 3600)
        raise InputError(
            f"in a shift of {hours:,.4g} hours the units would drive over {MOST_ROADS_IN_A_SHIFT:,} roads",
            f"Plan at most {most_hours:g} hours at a time, and chain shifts with --after.",
        )


def farthest_trip(network: Network) -> tuple[float, int]:
    """The time from the nearest depot along the farthest required road and back, and that road."""
    trip_s = np.full(len(network.roads), np.inf)
    for zone in network.zones:
        for depot in np.unique(network.depots[zone.units]).tolist():
            by_arc = np.where(zone.has_arc, network.round_trip_s(depot), np.inf)
            trip_s = np.minimum(trip_s, by_arc.reshape(-1, 2).min(axis=1))
    trip_s[np.isinf(trip_s) | (network.roads.benefit == 0)] = 0
    return float(trip_s.max()), int(trip_s.argmax())


def shift_too_short(site: Site, simulation: Simulation, steadiest: Sequence[Drivers]) -> InputError:
    """`steadiest` are the policies that leave the shortest gaps, if the limit on gaps applies."""
    trip_s, road = farthest_trip(simulation.network)
    hours = _shift_that_meets_gap(site, simulation, steadiest, trip_s) or _rounded_up(trip_s / 3600)
    return InputError(
        f"a shift of {simulation.shift_s / 3600:.3g} hours is too short: "
        f"to drive road {site.roads.ids[road]!r} and get back to the depot takes {trip_s / 3600:.3g} hours",
        f"The shortest shift that can be planned is {hours:g} hours "
        f"({_rounded_up(hours * 3600 / simulation.lap_s):g} laps).",
    )


def gap_out_of_reach(site: Site, simulation: Simulation, steadiest: Sequence[Drivers]) -> InputError:
    least_s = _least_gap_s(simulation, steadiest)
    remedies = [f"set max_gap_laps to {_rounded_up(least_s / simulation.lap_s):g} or more"] * (
        least_s < math.inf
    )
    if hours := _shift_that_meets_gap(site, simulation, steadiest, simulation.shift_s):
        remedies.append(f"plan shifts of {hours:g} hours")
    return InputError(
        f"no patrol was found that visits every road within {site.settings.patrol.max_gap_laps:g} laps, "
        f"in shifts of {simulation.shift_s / 3600:.3g} hours",
        (", or ".join(remedies) or "lengthen the shift, or add a depot").capitalize(),
        file=site.folder / "site.toml",
        place="setting 'patrol.max_gap_laps'",
    )


def _least_gap_s(simulation: Simulation, steadiest: Sequence[Drivers]) -> float:
    gaps_s = (simulation.run(drivers, "limits", simulation.full_s)[1] for drivers in steadiest)
    return min(map(simulation.worst_gap_s, steadiest, gaps_s), default=math.inf)


def _shift_that_meets_gap(
    site: Site, simulation: Simulation, steadiest: Sequence[Drivers], from_s: float
) -> float | None:
    """In hours."""
    limit_s = gap_limit_s(site, simulation)
    for factor in (1, 1.05, 1.1, 1.2, 1.35, 1.5, 2, 3, 5):
        hours = _rounded_up(from_s * factor / 3600)
        if _least_gap_s(replace(simulation, shift_s=hours * 3600), steadiest) <= limit_s:
            return hours
    return None


def _rounded_up(value: float) -> float:
    """To three figures."""
    step = 10.0 ** (math.floor(math.log10(value)) - 2)
    return float(f"{math.ceil(value / step - 1e-7) * step:.3g}")
