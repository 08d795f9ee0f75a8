"""Reads `obstacles.geojson` and `privacy.geojson`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from brb.arrays import Objects
from brb.errors import InputError
from brb.files import read_text
from scheduler.site.columns import outside_lon_lat
from scheduler.site.projection import LON_LAT, Projection

GEOJSON_LIMIT_MB = 1000


def read_geojson(path: Path) -> tuple[dict[str, Any], list[Any]]:
    """A GeoJSON document and its features."""
    try:
        document = json.loads(read_text(path, GEOJSON_LIMIT_MB))
        return document, list(document.get("features", [document]))
    except (json.JSONDecodeError, RecursionError, AttributeError, TypeError) as error:
        raise InputError(f"this is not GeoJSON ({error})", "Export it again as GeoJSON.", file=path) from None


def read_features(path: Path) -> tuple[list[Any], Objects]:
    """A file's features and their areas. A feature that is no polygon is refused, not dropped."""
    _, features = read_geojson(path)
    areas = [_area(feature, path, number) for number, feature in enumerate(features, start=1)]
    return features, np.array(areas, dtype=object)


def read_polygons(path: Path, projection: Projection) -> tuple[shapely.Polygon, ...]:
    """A GeoJSON file's polygons in metres."""
    features, areas = read_features(path)
    if not features:
        return ()
    # GeoJSON is in degrees by its standard, but GIS programs also export it in a projection.
    in_degrees = not outside_lon_lat(shapely.get_coordinates(areas)).any()
    if not in_degrees and projection.crs == LON_LAT:
        remedy = "Export it in EPSG:4326, with longitude before latitude."
        raise InputError("the coordinates are not in degrees", remedy, file=path)
    areas_m = shapely.transform(areas, projection.from_lon_lat if in_degrees else projection.to_metres)
    parts = shapely.get_parts(shapely.make_valid(areas_m, method="structure", keep_collapsed=False))
    return tuple(parts[~shapely.is_empty(parts)])


def _area(feature: object, path: Path, number: int) -> shapely.Geometry:
    try:
        area = shape(feature)
    except (ShapelyError, AttributeError, LookupError, TypeError, ValueError):
        area = None
    if not isinstance(area, shapely.Polygon | shapely.MultiPolygon):
        remedy = "Draw it as an area, or remove it."
        raise InputError("this is not a polygon", remedy, file=path, place=f"feature {number}")
    return area
