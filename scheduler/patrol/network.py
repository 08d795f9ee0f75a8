"""A site's roads as a unit may drive them: legal turns, depots, and what each unit can reach."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from brb.arrays import Bools, Floats, Ints
from scheduler.patrol.paths import Turns
from scheduler.site.model import Site

_LANDMARKS = 8


class Tree(NamedTuple):
    """The quickest paths between one place and every arc, the arc itself not counted."""

    time_s: Floats
    nearer: Ints
    """The next arc towards the place, or negative where the arc touches it."""


@dataclass(frozen=True, eq=False)
class Zone:
    """Arcs that all lead to one another, and the units that patrol them."""

    has_arc: Bools
    turns: Turns
    """Only those within the zone."""
    units: Ints

    @cached_property
    def roads(self) -> Ints:
        return np.flatnonzero(self.has_arc.reshape(-1, 2).any(axis=1))


class Network:
    def __init__(self, site: Site) -> None:
        roads, patrol = site.roads, site.settings.patrol
        self.roads = roads
        self.tail: Ints = np.column_stack([roads.start, roads.end]).ravel()
        self.head: Ints = np.column_stack([roads.end, roads.start]).ravel()
        self.is_open: Bools = np.column_stack([np.ones(len(roads), dtype=bool), ~roads.oneway]).ravel()
        speed_mps = np.where(np.isnan(roads.speed_mps), patrol.speed_mps, roads.speed_mps)
        self.drive_s: Floats = np.repeat(roads.length_m / speed_mps, 2)
        self._before, self._after = self._legal_turns(site.allows_u_turns)
        self._piece = connected_components(self._graph(self._before, self._after), connection="strong")[1]
        self._outward: dict[int, Tree] = {}
        self._homeward: dict[int, Tree] = {}

        # With no units, one is imagined, so that the lap still means something.
        depots = [roads.junctions.index(name) for name in patrol.depot] or [self._central_junction()]
        self.depots: Ints = np.resize(depots, max(patrol.units, 1))
        piece_of_depot = {depot: self._longest_piece_from(depot) for depot in set(self.depots.tolist())}
        pieces = np.array([piece_of_depot[depot] for depot in self.depots.tolist()])
        self.zones = [
            self._zone(piece, np.flatnonzero(pieces == piece)) for piece in np.unique(pieces[pieces >= 0])
        ]

    def required(self, zone: Zone) -> Ints:
        """The zone's roads that may not wait too long: those with a benefit."""
        return zone.roads[self.roads.benefit[zone.roads] > 0]

    def outward(self, junction: int) -> Tree:
        """From a junction, free to set off in any direction, to the start of each arc."""
        if junction not in self._outward:
            first_arcs = np.flatnonzero(self.is_open & (self.tail == junction))
            self._outward[junction] = self._tree(self._before, self._after, first_arcs)
        return self._outward[junction]

    def onward(self, arc: int) -> Tree:
        """From the end of an arc to the start of each arc."""
        return self._tree(self._before, self._after, self._after[self._before == arc])

    def homeward(self, junction: int) -> Tree:
        """From the end of each arc to a junction."""
        if junction not in self._homeward:
            last_arcs = np.flatnonzero(self.is_open & (self.head == junction))
            self._homeward[junction] = self._tree(self._after, self._before, last_arcs)
        return self._homeward[junction]

    def round_trip_s(self, depot: int) -> Floats:
        """For each arc, the least time from a depot, along it and back."""
        return self.outward(depot).time_s + self.drive_s + self.homeward(depot).time_s

    def _legal_turns(self, allows_u_turns: bool) -> tuple[Ints, Ints]:
        arcs, road_count = np.flatnonzero(self.is_open), len(self.roads)
        shape = (len(self.tail), len(self.roads.junctions))
        arrives, leaves = (
            csr_array((arcs + 1, (arcs, ends[arcs])), shape) for ends in (self.head, self.tail)
        )
        before, after = (side.astype(np.int64) for side in (arrives @ leaves.T).sorted_indices().nonzero())

        def key(from_road: Ints, via: Ints, to_road: Ints) -> Ints:
            return (via * road_count + from_road) * road_count + to_road

        is_kept = ~np.isin(key(before // 2, self.head[before], after // 2), key(*self.roads.banned_turns.T))
        if not allows_u_turns:
            has_way_on = np.zeros(len(self.tail), dtype=bool)
            has_way_on[before[is_kept & (before // 2 != after // 2)]] = True
            is_kept &= ~((after == before ^ 1) & has_way_on[before])
        return before[is_kept], after[is_kept]

    def _graph(self, before: Ints, after: Ints) -> csr_array:
        return csr_array((self.drive_s[before], (before, after)), (len(self.tail),) * 2)

    def _tree(self, before: Ints, after: Ints, roots: Ints) -> Tree:
        if not len(roots):
            return Tree(np.full(len(self.tail), np.inf), np.full(len(self.tail), -1))
        graph = self._graph(before, after)
        time_s, nearer, _ = dijkstra(graph, indices=roots, return_predecessors=True, min_only=True)
        return Tree(time_s, nearer.astype(np.int64))

    @cached_property
    def _piece_length_m(self) -> Floats:
        """The length of road in each strongly connected piece that can be driven round and round."""
        looping = self._before[self._piece[self._before] == self._piece[self._after]]
        piece, road = np.divmod(
            np.unique(self._piece[looping] * np.int64(len(self.roads)) + looping // 2), len(self.roads)
        )
        return np.bincount(piece, self.roads.length_m[road], minlength=len(self.tail)).astype(np.float64)

    def _longest_piece_from(self, depot: int) -> int:
        length_m = np.where(np.isfinite(self.round_trip_s(depot)), self._piece_length_m[self._piece], 0)
        return int(self._piece[length_m.argmax()]) if length_m.any() else -1

    def _central_junction(self) -> int:
        """In the longest piece, a junction with a short round trip to its farthest outskirts.

        Of the most central, one in the open air on a named street is preferred, so that a driver can find it.
        """
        arcs = np.flatnonzero(self._piece == self._piece_length_m.argmax())
        graph = self._graph(self._before, self._after)[arcs][:, arcs]
        trips_s: list[Floats] = []
        landmark = 0
        for _ in range(_LANDMARKS):
            trips_s.append(dijkstra(graph, indices=landmark) + dijkstra(graph.T, indices=landmark))
            landmark = int(np.min(trips_s, axis=0).argmax())
        central = arcs[np.argsort(np.max(trips_s[1:], axis=0), kind="stable")[: 1 + len(arcs) // 5]].tolist()
        roads = self.roads
        return int(
            self.tail[min(central, key=lambda arc: (roads.level[arc // 2] != 0, not roads.names[arc // 2]))]
        )

    def _zone(self, piece: int, units: Ints) -> Zone:
        has_arc = self._piece == piece
        is_inside = has_arc[self._before] & has_arc[self._after]
        first = np.searchsorted(self._before[is_inside], np.arange(len(has_arc) + 1))
        return Zone(has_arc, Turns(first, self._after[is_inside], self.drive_s), units)
