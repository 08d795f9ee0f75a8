"""Roads, junctions and bearings as people know them. An id is the last resort: nobody finds `w4399`."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import shapely

from scheduler.site.model import Roads

_NEAR_M = 300.0
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def compass(bearing_deg: float) -> str:
    return _COMPASS[round(bearing_deg / 45) % 8]


class Names:
    def __init__(self, roads: Roads) -> None:
        self._roads = roads

    @cached_property
    def _streets_at(self) -> dict[int, dict[str, None]]:
        """The names that meet at each junction, once each and in the roads' order."""
        roads = self._roads
        meeting: dict[int, dict[str, None]] = defaultdict(dict)
        for name, start, end in zip(roads.names, roads.start.tolist(), roads.end.tolist(), strict=True):
            if name:
                meeting[start][name] = meeting[end][name] = None
        return meeting

    @cached_property
    def _whereabouts(self) -> dict[int, str]:
        """For a road with no name, a street that it joins or else one close by."""
        roads = self._roads
        has_name = np.array([bool(name) for name in roads.names], dtype=bool)
        named, unnamed = np.flatnonzero(has_name), np.flatnonzero(~has_name)
        asked, nearest = shapely.STRtree(roads.lines[named]).query_nearest(
            roads.lines[unnamed], max_distance=_NEAR_M, all_matches=False
        )
        found = {
            road: f"near {roads.names[other]}"
            for road, other in zip(unnamed[asked].tolist(), named[nearest].tolist(), strict=True)
        }
        for road in unnamed.tolist():
            for street in self._streets_at[roads.start[road]] | self._streets_at[roads.end[road]]:
                found[road] = f"off {street}"
        return found

    def on_the_way(self, road: int) -> str:
        """For a driver, who is there already. Where no street near has a name, ids are all that tell."""
        roads = self._roads
        if not roads.names[road] and roads.has_line[road] and road in self._whereabouts:
            return f"unnamed {self._kind(road)}"
        return self.brief(road)

    def brief(self, road: int) -> str:
        return self._roads.names[road] or f"road {self._whole_id(road)}"

    def street(self, road: int) -> str:
        """For a reader, who must find it."""
        roads = self._roads
        if not roads.names[road] and not roads.has_line[road]:
            ends = (roads.junctions[end[road]] for end in (roads.start, roads.end))
            return f"{self.brief(road)} ({' to '.join(ends)})"
        if road in self._whereabouts:
            return f"{self._kind(road)} {self._whereabouts[road]} ({self._whole_id(road)})"
        return self.brief(road)

    def streets(self) -> list[str]:
        return [self.street(road) for road in range(len(self._roads))]

    def junction(self, junction: int) -> str:
        roads = self._roads
        if not roads.has_line.any():  # such a site's junctions are the places that its people know
            return f"junction {roads.junctions[junction]}"
        if streets := self._streets_at[junction]:
            return " / ".join(streets)
        meeting = np.flatnonzero((roads.start == junction) | (roads.end == junction)).tolist()
        place = next((f", {self._whereabouts[road]}" for road in meeting if road in self._whereabouts), "")
        return f"junction {roads.junctions[junction]}{place}"

    def _kind(self, road: int) -> str:
        return ("tunnel", "road", "bridge")[np.sign(self._roads.level[road]) + 1]

    def _whole_id(self, road: int) -> str:
        """Importing splits a long road into ID.1, ID.2…, which people know as one."""
        roads = self._roads
        whole = roads.ids[road].rpartition(".")[0]
        parts = [roads.position_by_id.get(f"{whole}.{number}") for number in (1, 2)]
        return whole if roads.has_line[road] and None not in parts else roads.ids[road]
