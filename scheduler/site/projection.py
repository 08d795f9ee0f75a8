"""Between a site's own coordinates and the flat metres in which everything is computed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from brb.arrays import Bools, Floats
from brb.errors import InputError

LOCAL = "local"
LON_LAT = "EPSG:4326"
MAX_RADIUS_M = 1_000_000


@dataclass(frozen=True)
class Projection:
    """Metres east and north of a centre, so that a pan of 0° is north. Points are rows of (x, y)."""

    crs: str = LOCAL
    centre_lon_lat: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def around(cls, crs: str, points: Floats) -> "Projection":
        """The projection centred on some points, given in `crs`."""
        if crs == LOCAL or not len(points):
            return cls(crs)
        # A point that is there, unlike a mean, stays right across the date line.
        middle = np.quantile(points, 0.5, axis=0, method="nearest")
        lon, lat = Transformer.from_crs(crs, LON_LAT, always_xy=True).transform(*middle)
        return cls(crs, (float(lon), float(lat)))

    @property
    def is_local(self) -> bool:
        return self.crs == LOCAL

    def is_near(self, points_m: Floats) -> Bools:
        """Which points are near enough to the centre for flat metres to hold."""
        return np.asarray(self.is_local | (np.hypot(*points_m.T) <= MAX_RADIUS_M))

    def to_metres(self, points: Floats) -> Floats:
        return points if self.is_local else _transform(self._from_site, points, "FORWARD")

    def to_site(self, points_m: Floats) -> Floats:
        """Back to the coordinates of the site's files."""
        return points_m if self.is_local else _transform(self._from_site, points_m, "INVERSE")

    def from_lon_lat(self, points: Floats) -> Floats:
        """From longitude and latitude. On a local site, x and y stand in for them."""
        return points if self.is_local else _transform(self._from_lon_lat, points, "FORWARD")

    def to_lon_lat(self, points_m: Floats) -> Floats:
        return points_m if self.is_local else _transform(self._from_lon_lat, points_m, "INVERSE")

    @cached_property
    def _from_site(self) -> Transformer:
        return self._to_metres_from(self.crs)

    @cached_property
    def _from_lon_lat(self) -> Transformer:
        return self._to_metres_from(LON_LAT)

    def _to_metres_from(self, crs: str) -> Transformer:
        lon, lat = self.centre_lon_lat
        flat = f"+proj=tmerc +lon_0={lon} +lat_0={lat} +datum=WGS84 +units=m"
        return Transformer.from_crs(crs, flat, always_xy=True)


def convert(points: Floats, from_crs: str, to_crs: str) -> Floats:
    """Points in another coordinate system. One that does not exist there is infinite."""
    if from_crs == to_crs:
        return points
    return _transform(Transformer.from_crs(from_crs, to_crs, always_xy=True), points, "FORWARD")


def known_crs(name: str) -> str:
    """A name that is "local", or that of a system in which positions on a map can be given."""
    if name.strip().casefold() == LOCAL:
        return LOCAL
    try:
        crs = CRS.from_user_input(name)
        if crs.equals(LON_LAT, ignore_axis_order=True):
            return LON_LAT
        if crs.is_geographic or crs.is_projected:
            Transformer.from_crs(crs, LON_LAT)
            return name
    except (ProjError, ValueError, TypeError, AttributeError, RecursionError):
        pass
    raise InputError(
        f"{name[:80]!r} is not a coordinate system", 'Write a code such as "EPSG:4326", or "local".'
    )


def _transform(transformer: Transformer, points: Floats, direction: str) -> Floats:
    x, y = np.array(points, dtype=np.float64).reshape(-1, 2).T
    return np.column_stack(transformer.transform(x, y, direction=direction))
