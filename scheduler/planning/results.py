"""A finished plan, and the figures that sum it up."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import shapely

from brb.arrays import Floats, Ints
from scheduler.cameras.mounting import CameraNote
from scheduler.cameras.planner import CameraPlan, CameraPlanner, Tour
from scheduler.patrol.planner import MeasuredPolicy, PatrolPlanner
from scheduler.patrol.results import RoadMeasures, Route
from scheduler.site.model import Site


@dataclass(frozen=True)
class Summary:
    """Benefit-weighted means over the roads, the longest gap, and the lap."""

    residual_risk: float
    cover: float
    J: float
    catch_blind: float
    catch_watching: float
    max_gap_s: float | None
    """Over the roads with a benefit that are visited at all. None if there are none."""
    lap_m: float
    lap_s: float
    residual_risk_margin: float
    """Half the width of the 95% confidence interval, as is the next."""
    catch_watching_margin: float
    method: str

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, eq=False)
class Deployment:
    """A patrol policy together with the cameras' tours, if cameras were planned."""

    policy: MeasuredPolicy
    cameras: CameraPlan | None = None

    @property
    def tours(self) -> tuple[Tour, ...]:
        return self.cameras.tours if self.cameras else ()

    @property
    def cover(self) -> Floats:
        return self.cameras.cover if self.cameras else np.zeros(len(self.policy.measures.J))

    @property
    def residual_risk(self) -> Floats:
        """For each road, the chance that an attack there is neither interrupted nor seen."""
        return (1 - self.policy.measures.catch_watching) * (1 - self.cover)

    def summarise(self, benefit: Floats, patrols: PatrolPlanner) -> Summary:
        unseen = benefit * (1 - self.cover)
        unseen_share = float(unseen.sum() / benefit.sum())
        return Summary(
            residual_risk=float(np.average(self.residual_risk, weights=benefit)),
            cover=float(np.average(self.cover, weights=benefit)),
            **mean_measures(self.policy.measures, benefit),
            lap_m=float(patrols.lap_m),
            lap_s=float(patrols.lap_s),
            residual_risk_margin=self.policy.margin(unseen) * unseen_share if unseen_share else 0.0,
            catch_watching_margin=self.policy.margin(benefit),
            method=self.policy.method,
        )


def mean_measures(measures: RoadMeasures, benefit: Floats) -> dict[str, Any]:
    gaps_s = measures.max_gap_s[(benefit > 0) & np.isfinite(measures.max_gap_s)]
    means = {
        name: float(np.average(getattr(measures, name), weights=benefit))
        for name in ("J", "catch_blind", "catch_watching")
    }
    return {**means, "max_gap_s": float(gaps_s.max()) if len(gaps_s) else None}


@dataclass(frozen=True, eq=False)
class Plan:
    site: Site
    seed: int
    start: pd.Timestamp | None
    """When the shift starts, if that was given."""
    chosen: Deployment
    baseline: Deployment | None
    routes: tuple[Route, ...]
    patrols: PatrolPlanner
    cameras: CameraPlanner | None
    """The planners keep what they worked out, so that a change need not start afresh."""
    notes: tuple[str, ...] = ()
    """What shaped this plan besides the site's own files."""

    @property
    def summary(self) -> Summary:
        return self.chosen.summarise(self.site.roads.benefit, self.patrols)

    @property
    def baseline_summary(self) -> Summary | None:
        return self.baseline.summarise(self.site.roads.benefit, self.patrols) if self.baseline else None

    @property
    def camera_notes(self) -> tuple[CameraNote, ...]:
        return self.cameras.notes if self.cameras else ()

    @cached_property
    def footprints(self) -> list[list[shapely.Geometry]]:
        """For each tour, the ground that each of its views shows."""
        if self.cameras is None:
            return []
        sight = self.cameras.sight
        return [
            [sight.footprint(sight.position_by_id[tour.camera.id], stop.view) for stop in tour.stops]
            for tour in self.chosen.tours
        ]

    @property
    def unpatrollable(self) -> list[str]:
        return [self.site.roads.ids[road] for road in np.flatnonzero(~self.patrols.patrollable)]

    @property
    def visits(self) -> Ints:
        """How often each road is driven in this shift."""
        driven = np.concatenate([np.empty(0, dtype=np.int64), *(route.road for route in self.routes)])
        return np.bincount(driven, minlength=len(self.site.roads))

    @property
    def driven_m(self) -> float:
        return float(self.visits @ self.site.roads.length_m)

    @property
    def share_visited(self) -> float:
        """The share of roads with a benefit that this shift drives."""
        return float((self.visits[self.site.roads.benefit > 0] > 0).mean())
