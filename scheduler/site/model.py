"""A validated site. Every position is in metres east and north: see `Projection`."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from shapely import Polygon

from brb.arrays import Bools, Floats, Ints, Objects, freeze_arrays
from brb.errors import InputError
from scheduler.site.projection import Projection
from scheduler.site.settings import Settings


@dataclass(frozen=True, eq=False)
class Roads:
    """The network, one entry a road. `start` and `end` index `junctions`."""

    ids: tuple[str, ...]
    names: tuple[str, ...]
    junctions: tuple[str, ...]
    start: Ints
    end: Ints
    length_m: Floats
    oneway: Bools
    """Driven only from `start` to `end`."""
    benefit: Floats
    speed_mps: Floats
    """NaN where the patrol's own speed applies."""
    level: Ints
    """Below 0 is a tunnel, and above 0 a bridge."""
    lines: Objects
    """A LineString from `start` to `end`, or None."""
    banned_turns: Ints = field(default_factory=lambda: np.empty((0, 3), dtype=np.int64))
    """Rows of (from road, via junction, to road)."""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def has_line(self) -> Bools:
        return np.array([line is not None for line in self.lines], dtype=bool)

    @cached_property
    def position_by_id(self) -> dict[str, int]:
        return {road: position for position, road in enumerate(self.ids)}


class View(NamedTuple):
    """Pan is clockwise from north, tilt is negative downwards, and the field is the frame's width."""

    pan_deg: float
    tilt_deg: float
    fov_deg: float


@dataclass(frozen=True)
class Camera:
    id: str
    name: str
    x_m: float
    y_m: float
    is_ptz: bool
    online: bool
    heading_deg: float | None
    tilt_deg: float | None
    """None puts the horizon at the top of the frame."""
    fov_deg: float
    min_fov_deg: float
    pan_limits_deg: tuple[float, float] | None
    """The camera pans clockwise from the first to the second. None is all the way round."""
    slew_dps: float
    width_px: float
    height_m: float
    range_m: float
    presets: dict[str, View] = field(default_factory=dict, hash=False)
    """If there are any, these are the only views that the camera can hold."""
    assumed: frozenset[str] = frozenset()
    """The columns that were blank."""


@dataclass(frozen=True, eq=False)
class Site:
    folder: Path
    settings: Settings
    projection: Projection
    roads: Roads
    cameras: tuple[Camera, ...] = ()
    obstacles: tuple[Polygon, ...] = ()
    privacy_zones: tuple[Polygon, ...] = ()

    @property
    def name(self) -> str:
        return self.settings.name or self.folder.resolve().name

    @property
    def allows_u_turns(self) -> bool:
        allowed = self.settings.patrol.u_turns
        return not self.roads.has_line.any() if allowed is None else allowed

    def require_roads(self) -> None:
        if not len(self.roads):
            remedy = "Add them with `brb import SITE --roads FILE`."
            raise InputError("the site has no roads", remedy, file=self.folder / "roads.csv")

    def with_depots(self, junctions: Ints) -> "Site":
        """The site with these depots named, so that a change of its roads cannot move them."""
        depots = tuple(self.roads.junctions[junction] for junction in junctions)
        patrol = self.settings.patrol.model_copy(update={"depot": depots})
        return replace(self, settings=self.settings.model_copy(update={"patrol": patrol}))
