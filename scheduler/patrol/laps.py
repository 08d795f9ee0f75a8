"""The laps of one zone: the shortest, and those that the published methods draw."""

from functools import cached_property

import numpy as np

from brb.arrays import Floats, Ints
from scheduler.patrol.circuits import euler_circuit
from scheduler.patrol.network import Network, Zone
from scheduler.patrol.orienteering import shortest_circuit
from scheduler.patrol.paths import closed
from scheduler.patrol.postman import Postman, Streets
from scheduler.patrol.shortest import shortest_route

_VARIED_SPREAD = 0.5


class Laps:
    """Each lap is a legal circuit of arcs over every road of the zone."""

    def __init__(self, network: Network, zone: Zone) -> None:
        self.network, self.zone = network, zone
        self._arcs = (2 * zone.roads[:, None] + np.arange(2)).ravel()
        tail = np.unique(network.tail[self._arcs], return_inverse=True)[1]
        self._postman = Postman(
            Streets(tail, network.roads.oneway[zone.roads]), network.drive_s[2 * zone.roads]
        )
        passes, self.is_exact = shortest_route(self._postman)
        self.shortest_s = float(passes @ network.drive_s[self._arcs])
        self.shortest_m = float(passes @ network.roads.length_m[self._arcs // 2])
        self.shortest = self._circuit(passes)
        """The shortest lap, with what turn rules add to it. The two figures above leave that out."""

    @cached_property
    def tightest(self) -> Ints:
        """The shortest legal circuit found over the required roads. It is the same whatever the seed."""
        required = self.network.required(self.zone)
        is_lengthened = self.network.drive_s[self.shortest].sum() > self.shortest_s * (1 + 1e-9)
        if not len(required) or (len(required) == len(self.zone.roads) and not is_lengthened):
            return self.shortest
        moves, rng = min(20 * len(self.shortest), 100_000), np.random.default_rng(0)
        return shortest_circuit(self.zone.turns, self.network.head, self.shortest, required, moves, rng)

    def varied(self, rng: np.random.Generator) -> Ints:
        distortion: Floats = rng.lognormal(0, _VARIED_SPREAD, len(self.zone.roads))
        return self._circuit(self._postman.passes(distortion=distortion))

    def kajita(self, rng: np.random.Generator, extra_roads: int) -> Ints:
        count = len(self.zone.roads)
        return self._circuit(self._postman.passes(rng.choice(count, min(extra_roads, count), replace=False)))

    def _circuit(self, passes: Ints) -> Ints:
        network, zone = self.network, self.zone
        depot = network.depots[zone.units[0]]
        arcs = euler_circuit(zone.turns, network.tail, np.repeat(self._arcs, passes), depot)
        is_barred = ~zone.has_arc[arcs]
        is_driven = np.zeros(len(network.roads), dtype=bool)
        is_driven[arcs[~is_barred] // 2] = True
        return closed(zone.turns, (arcs ^ is_barred)[~(is_barred & is_driven[arcs // 2])])
