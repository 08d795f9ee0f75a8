"""Where each unit is meant to be, by the clock. It outlasts a change of plan, and a restart."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from brb.arrays import Bools, Floats, Ints
from scheduler.patrol.planner import Handover, Position
from scheduler.patrol.results import Route
from scheduler.site.model import Roads


@dataclass(frozen=True, eq=False)
class Legs:
    """The roads that one unit drives, in order. Times are seconds since 1970."""

    road: Ints
    forward: Bools
    enter_s: Floats
    leave_s: Floats

    @classmethod
    def of(cls, road: Any = (), forward: Any = (), enter_s: Any = (), leave_s: Any = ()) -> Self:
        return cls(
            np.array(road, np.int64),
            np.array(forward, bool),
            np.array(enter_s, float),
            np.array(leave_s, float),
        )

    def __len__(self) -> int:
        return len(self.road)

    def __getitem__(self, rows: slice) -> "Legs":
        return Legs(*(column[rows] for column in self.columns))

    def __add__(self, later: "Legs") -> "Legs":
        return Legs(*map(np.concatenate, zip(self.columns, later.columns, strict=True)))

    @property
    def columns(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]

    def begun(self, time_s: float) -> int:
        return int(np.searchsorted(self.enter_s, time_s, side="right"))

    def latest(self, time_s: float) -> "Legs":
        """The leg being driven, or else the last one driven, if any."""
        return self[max(self.begun(time_s) - 1, 0) : self.begun(time_s)]


@dataclass(frozen=True, eq=False)
class Timetable:
    roads: Roads
    """With none closed."""
    depots: tuple[str, ...]
    start_s: float
    end_s: float
    units: tuple[Legs, ...]
    visited_s: Floats
    """Each road's last visit before these legs."""

    @classmethod
    def at_depots(cls, roads: Roads, depots: Sequence[str], now_s: float) -> Self:
        """Before the first shift."""
        return cls(roads, tuple(depots), now_s, now_s, (Legs.of(),) * len(depots), np.full(len(roads), now_s))

    def positions(self, time_s: float) -> list[Position]:
        """Where each unit is next free to turn: at the end of the road that it is on."""
        roads, positions = self.roads, []
        for depot, legs in zip(self.depots, self.units, strict=True):
            position = Position(depot)
            for road, forward, _, leave_s in zip(*legs.latest(time_s).columns, strict=True):
                junction = roads.junctions[roads.end[road] if forward else roads.start[road]]
                is_parked = junction == depot and leave_s <= time_s
                position = Position(
                    junction, None if is_parked else roads.ids[road], max(leave_s - time_s, 0.0)
                )
            positions.append(position)
        return positions

    def last_visits_s(self, time_s: float) -> Floats:
        visited_s = self.visited_s.copy()
        for legs in self.units:
            begun = legs[: legs.begun(time_s)]
            np.maximum.at(visited_s, begun.road, np.minimum((begun.enter_s + begun.leave_s) / 2, time_s))
        return visited_s

    def handover(self, time_s: float) -> Handover:
        idle_s = np.maximum(time_s - self.last_visits_s(time_s), 0)
        return Handover(dict(zip(self.roads.ids, idle_s.tolist(), strict=True)))

    def continued(self, routes: Sequence[Route], from_s: float) -> Self:
        """Each unit finishes the road that it is on, then follows a route whose times count from `from_s`."""
        units = tuple(
            legs.latest(from_s)
            + Legs(route.road, route.forward, from_s + route.enter_s, from_s + route.leave_s)
            for legs, route in zip(self.units, routes, strict=True)
        )
        return replace(self, units=units, visited_s=self.last_visits_s(from_s))

    def stopping_before(self, closed: Collection[str], time_s: float) -> Self:
        """Until there are new routes, each unit goes only as far as the first closed road."""
        barred, units = [self.roads.position_by_id[road] for road in closed], []
        for legs in self.units:
            is_barred = np.isin(legs.road, barred) & (legs.enter_s > time_s)
            units.append(legs[: int(is_barred.argmax())] if is_barred.any() else legs)
        return self if tuple(units) == self.units else replace(self, units=tuple(units))

    def with_unit_on(self, unit: int, leg: Legs) -> Self:
        """A unit, counted from 1, turns out to be somewhere else."""
        units = (*self.units[: unit - 1], leg, *self.units[unit:])
        return replace(self, units=units, visited_s=self.last_visits_s(float(leg.enter_s[0])))

    def as_json(self) -> dict[str, Any]:
        ids = np.array(self.roads.ids, dtype=object)
        return {
            "depots": self.depots,
            "shift_s": [self.start_s, self.end_s],
            "units": [
                [column.tolist() for column in (ids[legs.road], *legs.columns[1:])] for legs in self.units
            ],
            "visited_s": dict(zip(self.roads.ids, self.visited_s.tolist(), strict=True)),
        }

    def resumed(self, stored: dict[str, Any] | None) -> Self:
        """Carry on from a stored timetable, unless the site's roads or units have changed since."""
        if (
            not stored
            or tuple(stored["depots"]) != self.depots
            or stored["visited_s"].keys() != set(self.roads.ids)
        ):
            return self
        position = self.roads.position_by_id
        units = tuple(Legs.of([position[road] for road in roads], *rest) for roads, *rest in stored["units"])
        visited_s = np.array([stored["visited_s"][road] for road in self.roads.ids])
        start_s, end_s = stored["shift_s"]
        return replace(self, start_s=start_s, end_s=end_s, units=units, visited_s=visited_s)
