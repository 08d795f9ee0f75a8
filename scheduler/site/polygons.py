"""Reads `obstacles.geojson` and `privacy.geojson`."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from brb.arrays import Objects
from brb.errors import InputError
from scheduler.site.columns import off_the_map, outside_lon_lat
from scheduler.site.geojson_file import read_geojson
from scheduler.site.projection import LOCAL, LON_LAT, Projection, convert, known_crs

_AREAS = (shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON)


def read_areas(path: Path, site_crs: str) -> tuple[list[dict[str, Any]], Objects]:
    """Each feature's properties, and its area in degrees or local metres. Other shapes are refused."""
    properties, areas, stated = read_geojson(path)
    if (others := np.flatnonzero(~np.isin(shapely.get_type_id(areas), _AREAS))).size:
        remedy = "Draw it as an area, or remove it."
        raise InputError("this is not a polygon", remedy, file=path, place=f"feature {others[0] + 1}")
    corners, feature = shapely.get_coordinates(areas, return_index=True)
    crs = site_crs if site_crs == LOCAL or outside_lon_lat(corners).any() else LON_LAT
    if stated and crs != LOCAL:
        try:
            crs = known_crs(stated)
        except InputError as error:
            raise InputError(error.problem, "Export it in EPSG:4326.", file=path) from None
    if (is_off := off_the_map(corners, crs)).any() or (crs == LOCAL) != (site_crs == LOCAL):
        raise InputError(
            "the coordinates are off the map",
            "Export it in EPSG:4326, with longitude before latitude.",
            file=path,
            place=f"feature {feature[is_off][0] + 1}" if is_off.any() else None,
        )
    return properties, areas if crs == LOCAL else shapely.set_coordinates(
        areas, convert(corners, crs, LON_LAT)
    )


def read_polygons(path: Path, projection: Projection) -> tuple[shapely.Polygon, ...]:
    """A GeoJSON file's polygons in metres."""
    areas_m = shapely.transform(read_areas(path, projection.crs)[1], projection.from_lon_lat)
    corners_m, feature = shapely.get_coordinates(areas_m, return_index=True)
    if (is_far := ~projection.is_near(corners_m)).any():
        remedy = "Put longitude before latitude, or remove it."
        raise InputError(
            "it is far from the site", remedy, file=path, place=f"feature {feature[is_far][0] + 1}"
        )
    is_invalid = ~shapely.is_valid(areas_m)
    areas_m[is_invalid] = shapely.make_valid(areas_m[is_invalid], method="structure", keep_collapsed=False)
    parts = shapely.get_parts(areas_m)
    return tuple(parts[~shapely.is_empty(parts)])
