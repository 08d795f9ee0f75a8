"""What one shift tells the next, and where units are when a shift is planned afresh."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from brb.arrays import Floats
from brb.errors import InputError
from scheduler.site.model import Roads

FORMAT = 1


class Position(NamedTuple):
    """Where a unit will next be free to follow a new route."""

    junction: str
    road: str | None = None
    """The road by which it arrives there, which decides the turns that it may take. It may be closed."""
    free_in_s: float = 0.0


@dataclass(frozen=True)
class Handover:
    idle_s: Mapping[str, float]
    """By road id, the time since its last visit, or since patrols began if it has had none."""

    def idle_on(self, roads: Roads) -> Floats:
        """A road that is new has waited as long as any."""
        if self.idle_s and self.idle_s.keys().isdisjoint(roads.ids):
            logging.getLogger("brb").warning(
                "The last shift's plan names none of this site's roads, so it may be another site's. "
                "Every road is taken to have waited as long as any did there."
            )
        longest_s = max(self.idle_s.values(), default=0.0)
        return np.array([self.idle_s.get(road, longest_s) for road in roads.ids], dtype=np.float64)

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "idle_s": {road: round(idle_s, 3) for road, idle_s in self.idle_s.items()}}

    @classmethod
    def from_json(cls, document: Any, file: Path | None = None) -> "Handover":
        remedy = "Give a plan.json just as `brb plan` or `brb patrol` wrote it."
        if not isinstance(document, dict) or not isinstance(idle_s := document.get("idle_s"), dict):
            raise InputError(
                "there is no record of the roads' last visits", remedy, file=file, place="handover"
            )
        if document.get("format") != FORMAT:
            problem = f"format {document.get('format')!r} is not known to this version"
            raise InputError(problem, "Upgrade brb-scheduler.", file=file, place="handover")
        for road, seconds in idle_s.items():
            if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 <= seconds < 1e12:
                problem = f"{seconds!r} is not a number of seconds"
                raise InputError(problem, remedy, file=file, place=f"handover, road {road!r}")
        return cls({road: float(seconds) for road, seconds in idle_s.items()})
