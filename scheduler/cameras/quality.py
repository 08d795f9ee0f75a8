"""Turns the geometry of a sighting into the rule base's inputs, and those into a picture quality."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import brb
from brb.arrays import Floats
from brb.errors import InputError, did_you_mean
from scheduler.site.model import Site
from scheduler.site.rules import find_rules

REFERENCE_WIDTH_PX = 1920
REFERENCE_HALF_FIELD = math.tan(math.radians(30))
PIXELS_PER_M_AT_1_M = REFERENCE_WIDTH_PX / (2 * REFERENCE_HALF_FIELD)
_NEAREST_M = 0.01


@dataclass(frozen=True, eq=False)
class Sightings:
    """Pairs of a view and a point on the ground. A single number stands for all pairs."""

    offsets_m: Floats
    """Rows of (east, north) from the camera."""
    directions: Floats
    """Unit rows of (east, north) along the road or the target's heading. NaN where unknown."""
    height_m: Floats | float
    width_px: Floats | float
    fov_deg: Floats | float
    off_axis_deg: Callable[[], Floats | float] = lambda: 0.0
    """Called only if the rules ask for it."""

    def slant_m(self) -> Floats:
        squared = self.offsets_m[:, 0] ** 2 + self.offsets_m[:, 1] ** 2 + self.height_m**2
        return np.maximum(np.sqrt(squared), _NEAREST_M)

    def distance_m(self) -> Floats:
        """How far a 1920-pixel, 60° camera would stand to get the same detail."""
        zoom = np.tan(np.radians(self.fov_deg) / 2) / REFERENCE_HALF_FIELD
        return np.asarray(self.slant_m() * (zoom * REFERENCE_WIDTH_PX / self.width_px))

    def pixels_per_m(self) -> Floats:
        return PIXELS_PER_M_AT_1_M / self.distance_m()

    def angle_deg(self) -> Floats:
        """Between the sloping line of sight and the direction: 0° along it, 90° side on or from above."""
        along_m = self.offsets_m[:, 0] * self.directions[:, 0] + self.offsets_m[:, 1] * self.directions[:, 1]
        return np.asarray(np.degrees(np.arccos(np.minimum(np.abs(along_m) / self.slant_m(), 1))))

    def elevation_deg(self) -> Floats:
        """How steeply the camera looks down."""
        return np.asarray(np.degrees(np.arcsin(self.height_m / self.slant_m())))


_MEASURES: dict[str, Callable[[Sightings], Floats | float]] = {
    "distance": Sightings.distance_m,
    "angle": Sightings.angle_deg,
    "pixels_per_m": Sightings.pixels_per_m,
    "elevation": Sightings.elevation_deg,
    "off_axis": lambda sightings: sightings.off_axis_deg(),
}


class PictureQuality:
    """A site's rule base, ready to score sightings from 0 to 1."""

    def __init__(self, site: Site, base: "brb.RuleBase | None" = None) -> None:
        self.base = brb.load(find_rules(site.settings.rules, site.folder)) if base is None else base
        names = self.base.input_names
        self._measures = {name: _MEASURES[name.casefold()] for name in names if name.casefold() in _MEASURES}
        if not self._measures:
            raise InputError(
                f"the rules in {site.settings.rules!r} use nothing that a camera's geometry gives",
                f"Name an attribute one of {', '.join(_MEASURES)}.",
                file=site.folder / "site.toml",
                place="setting 'rules'",
            )
        self._conditions = _conditions(site, [name for name in names if name not in self._measures])

    def inputs(self, sightings: Sightings) -> dict[str, Any]:
        count = len(sightings.offsets_m)
        measured = {
            name: np.broadcast_to(measure(sightings), count) for name, measure in self._measures.items()
        }
        return measured | self._conditions

    def score(self, sightings: Sightings) -> Floats:
        """The lower bound, so that what the rules do not know never counts as cover."""
        if not len(sightings.offsets_m):
            return np.empty(0)
        lower = self.base.lower(self.inputs(sightings))
        worst, best = self.base.utility_range
        if worst < 0 or best > 1:
            lower = (lower - worst) / (best - worst)
        return np.clip(lower, 0, 1)


def _conditions(site: Site, wanted: list[str]) -> dict[str, float | str | None]:
    given = {name.casefold(): value for name, value in site.settings.conditions.items()}
    missing = [name for name in wanted if name.casefold() not in given]
    unused = [name for name in given if name not in map(str.casefold, wanted)]
    if missing and unused:
        raise InputError(
            "the rules have no such attribute",
            did_you_mean(unused[0], missing),
            file=site.folder / "site.toml",
            place=f"setting 'conditions.{unused[0]}'",
        )
    if missing:
        logging.getLogger("brb").warning(
            "The rules ask for %s, which [conditions] in site.toml does not give: the worst case is assumed.",
            " and ".join(missing),
        )
    return {name: given.get(name.casefold()) for name in wanted}
