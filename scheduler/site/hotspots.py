"""Where the next incident is likely: a mixture of maps, weighted by how well each predicts held-out time.

A map gives each road its share of all incidents. Maps are held as periods × roads: the row for a period is
made without that period's incidents, and one last row is made from all of them.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import SuperLU, splu

from brb.arrays import Bools, Floats, Ints
from scheduler.site.incidents import Incidents
from scheduler.site.lines import nearest_lines
from scheduler.site.model import Roads

SNAP_M = 50.0
KERNEL_WIDTHS_M = (30, 120, 500, 2000)

_PERIODS = 5
_LEAST_EVEN_SHARE = 0.02
_LEAST_ALL_HOURS_SHARE = 0.1
_ALL_HOURS_HEAD_START = 10
"""In incidents: a shift's own map has to earn its weight."""
_ROUNDS = 200


class Mixture(NamedTuple):
    maps: Floats
    weights: dict[str, float]

    @property
    def shares(self) -> Floats:
        """Each road's share of the incidents to come. None is zero."""
        shares: Floats = self.maps[-1]
        return shares


class Hotspots:
    def __init__(self, roads: Roads, incidents: Incidents, map_benefit: Floats) -> None:
        """`map_benefit` is what was known of the roads beforehand, such as their class or traffic."""
        self._roads, self._map_benefit = roads, map_benefit
        self._incident, road = nearest_lines(roads.lines, incidents.points_m, SNAP_M)
        ties = np.bincount(self._incident, minlength=len(incidents))
        self.is_used: Bools = (ties > 0) & (incidents.severity > 0)
        # Equal times go by place, so that the order of a file's rows changes nothing.
        in_time = np.lexsort((incidents.severity, incidents.points_m.sum(axis=1), incidents.times.asi8))
        in_time = in_time[self.is_used[in_time]]
        period = np.zeros(len(incidents), dtype=np.int64)
        period[in_time] = _periods(incidents.times[in_time])
        self._cell: Ints = period[self._incident] * len(roads) + road
        usual = incidents.severity[in_time].mean() if in_time.size else 1
        self._weight = incidents.severity[self._incident] / usual / ties[self._incident]

    @cached_property
    def all_hours(self) -> Mixture:
        counts = self._counts(self.is_used)
        known = {
            "length": self._roads.length_m,
            "road value": self._map_benefit,
            "junctions": self._junctions,
        }
        maps = {name: np.tile(_shares(mass), (_PERIODS + 1, 1)) for name, mass in known.items() if mass.any()}
        return _mixed(maps | dict(self._kernel_maps(counts)), counts, 1, _LEAST_EVEN_SHARE)

    def during(self, selections: Sequence[Bools]) -> Mixture:
        """The map for the last selection of incidents, shrunk towards the others' and the all-hours map."""
        maps = {"all hours": self.all_hours.maps}
        for number, is_selected in enumerate(selections):
            counts = self._counts(self.is_used & is_selected)
            if counts.any():
                maps |= {f"{name}, selection {number}": own for name, own in self._kernel_maps(counts)}
        return _mixed(maps, counts, _ALL_HOURS_HEAD_START, _LEAST_ALL_HOURS_SHARE)

    def _counts(self, is_counted: Bools) -> Floats:
        counts = np.bincount(
            self._cell, self._weight * is_counted[self._incident], _PERIODS * len(self._roads)
        )
        return counts.astype(np.float64).reshape(_PERIODS, -1)

    def _kernel_maps(self, counts: Floats) -> Iterator[tuple[str, Floats]]:
        def leaving_each_out(by_period: Floats) -> Floats:
            total = by_period.sum(axis=0)
            return _shares(np.maximum(np.vstack([total - by_period, total]), 0))

        yield "same road", leaving_each_out(counts)
        for width_m in KERNEL_WIDTHS_M:
            yield f"{width_m} m", leaving_each_out(self.spread(counts, width_m))

    def spread(self, counts: Floats, width_m: int) -> Floats:
        """Rows of counts, each falling off as exp(−distance / width) along roads. Totals are kept."""
        sources = np.zeros((len(self._roads) + len(self._roads.junctions), len(counts)))
        sources[: len(self._roads)] = counts.T
        per_m: Floats = self._diffusions[width_m].solve(sources)[: len(self._roads)].T
        return per_m * self._roads.length_m

    @cached_property
    def _diffusions(self) -> dict[int, SuperLU]:
        """u − width² u″ = counts, by finite volumes: a cell for each road, linked through its junctions."""
        roads = self._roads
        road, junction = np.tile(np.arange(len(roads)), 2), np.concatenate([roads.start, roads.end])
        size = len(roads) + len(roads.junctions)
        links = coo_array(
            (2 / np.maximum(roads.length_m, 0.1)[road], (road, len(roads) + junction)), (size, size)
        )
        links = links + links.T
        laplacian = diags_array(links.sum(axis=1)) - links
        cells_m = diags_array(np.concatenate([roads.length_m, np.full(len(roads.junctions), 1e-9)]))
        return {
            width_m: splu(
                (cells_m + width_m**2 * laplacian).tocsc(),
                "MMD_AT_PLUS_A",
                0,
                options={"SymmetricMode": True},
            )
            for width_m in KERNEL_WIDTHS_M
        }

    @cached_property
    def _junctions(self) -> Floats:
        """Crashes gather where roads meet, and most where valuable roads do."""
        roads = self._roads
        ends = np.stack([roads.start, roads.end])
        arms = np.bincount(ends.ravel())[ends]
        value = np.bincount(ends.ravel(), np.tile(self._map_benefit / roads.length_m, 2))[ends]
        mass: Floats = np.where(arms > 2, value / arms, 0).sum(axis=0)
        return mass


def _periods(times: pd.DatetimeIndex) -> Ints:
    """Equal runs of sorted times. Undated incidents are dealt out in turn: a run of them is a district."""
    is_dated = np.asarray(times.notna()) & (times.nunique() >= _PERIODS)
    period = np.arange(len(times)) % _PERIODS
    period[is_dated] = np.arange(is_dated.sum()) * _PERIODS // max(is_dated.sum(), 1)
    return period


def _shares(mass: Floats) -> Floats:
    shares: Floats = mass / np.maximum(mass.sum(axis=-1, keepdims=True), 1e-300)
    return shares


def _mixed(maps: dict[str, Floats], counts: Floats, head_start: float, least_share: float) -> Mixture:
    """Weights by expectation–maximisation on held-out counts. The first map has a head start and a floor."""
    period, road = np.nonzero(counts)
    likelihood = np.column_stack([rows[period, road] for rows in maps.values()])
    assumed = np.full(len(maps), 1 / len(maps))
    assumed[0] += head_start - 1
    weights = np.full(len(maps), 1 / len(maps))
    for _ in range(_ROUNDS):
        weights = _shares(assumed + weights * (counts[period, road] / (likelihood @ weights) @ likelihood))
    weights *= 1 - least_share
    weights[0] += least_share
    mixed = np.zeros((_PERIODS + 1, counts.shape[1]))
    for weight, rows in zip(weights, maps.values(), strict=True):
        mixed += weight * rows
    return Mixture(mixed, dict(zip(maps, weights.tolist(), strict=True)))
