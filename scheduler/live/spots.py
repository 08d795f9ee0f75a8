"""Positions as the API takes them, gives them and stores them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any

import numpy as np
import shapely

from brb.arrays import Bools, Floats
from brb.errors import InputError
from scheduler.site.model import Site

MARGIN_M = 5_000
"""How far beyond the site's roads and cameras a position may lie."""

_PLACES_KEPT = 2_000

Point = tuple[float, float]


@dataclass(frozen=True)
class Place:
    """`x_m` and `y_m` are metres east and north on the console's map. A local site has no `lat` or `lon`."""

    x_m: float
    y_m: float
    lat: float | None
    lon: float | None

    @property
    def lasting(self) -> dict[str, float | None]:
        """Under the keys that the API takes, in terms that no change of the site shifts."""
        return {"x": self.x_m, "y": self.y_m} if self.lat is None else {"lat": self.lat, "lon": self.lon}


class Locator:
    def __init__(self, site: Site) -> None:
        self._projection = projection = site.projection
        self.from_stored = lru_cache(_PLACES_KEPT)(self._from_stored)  # every tick asks for every event's
        self._converters: dict[tuple[str, str], Callable[[Floats], Floats]] = {
            ("x", "y"): projection.to_metres,
            ("x_m", "y_m"): np.asarray,
        }
        if not projection.is_local:
            self._converters = {("lon", "lat"): projection.from_lon_lat, **self._converters}
        cameras_m = np.array([(camera.x_m, camera.y_m) for camera in site.cameras]).reshape(-1, 2)
        points_m = np.vstack([shapely.get_coordinates(site.roads.lines), cameras_m])
        points_m = points_m if len(points_m) else np.zeros((1, 2))
        self.bounds_m: Floats = np.array([points_m.min(axis=0), points_m.max(axis=0)])

    def points_m(self, given: Sequence[Mapping[str, Any]]) -> Floats:
        """Positions that all use the same pair of keys."""
        if not given:
            return np.empty((0, 2))
        pairs = [pair for pair in self._converters if not given[0].keys().isdisjoint(pair)]
        try:
            (pair,) = pairs
            points = np.array(list(map(itemgetter(*pair), given)), dtype=np.float64)
        except (KeyError, ValueError):
            usual = "x and y in metres" if self._projection.is_local else "lat and lon"
            remedy = f"Give {usual}{', the same way for every entry' if len(given) > 1 else ''}."
            raise InputError("a position is missing, incomplete or given twice", remedy) from None
        return np.asarray(self._converters[pair](points))

    def is_on_site(self, points_m: Floats) -> Bools:
        low, high = self.bounds_m
        return np.asarray(((points_m >= low - MARGIN_M) & (points_m <= high + MARGIN_M)).all(axis=1))

    def refuse_if_all_elsewhere(self, points_m: Floats) -> None:
        if len(points_m) and not self.is_on_site(points_m).any():
            problem = f"the position is more than {MARGIN_M // 1000} km from the site"
            raise InputError(problem, "Check that the two coordinates are not swapped.")

    def point_m(self, given: Mapping[str, Any]) -> Point:
        points_m = self.points_m([given])
        self.refuse_if_all_elsewhere(points_m)
        return float(points_m[0, 0]), float(points_m[0, 1])

    def to_stored(self, point_m: Point) -> Point:
        """The map's centre moves when the site's files change, so metres are never stored."""
        x, y = self._projection.to_lon_lat(np.array([point_m]))[0].round(8).tolist()
        return x, y

    def _from_stored(self, x: float, y: float) -> Place:
        x_m, y_m = self._projection.from_lon_lat(np.array([(x, y)]))[0].round(2).tolist()
        return Place(x_m, y_m, None, None) if self._projection.is_local else Place(x_m, y_m, y, x)

    def place(self, point_m: Point) -> Place:
        return self._from_stored(*self.to_stored(point_m))
