"""Reads a GeoJSON file."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from brb.arrays import Objects
from brb.errors import InputError
from brb.files import read_text

GEOJSON_LIMIT_MB = 1000

_MOST_COLLECTIONS = 20
_FIRST_ESRI_CODE = 33_000
_TYPES = ("Feature", "Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon")


class Features(NamedTuple):
    properties: list[dict[str, Any]]
    shapes: Objects
    """None where a feature has no readable geometry."""
    crs: str | None
    """GeoJSON is in degrees by its standard, but GIS programs also export it in a named projection."""


def read_geojson(path: Path) -> Features:
    """A collection, one feature, a bare geometry, ArcGIS's own JSON, or a list of features or records."""
    remedy = "Export it again as GeoJSON."
    try:
        document = json.loads(read_text(path, GEOJSON_LIMIT_MB))
        features = _features(document)
        geometries = list(map(_geometry, features))
        properties, written = list(map(_properties, features)), list(map(json.dumps, geometries))
        crs = _stated_crs(document) if isinstance(document, dict) else None
    except InputError:
        raise
    except RecursionError:
        raise InputError("it is nested too deeply to be GeoJSON", remedy, file=path) from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}"
        raise InputError(f"this is not GeoJSON ({error.msg})", remedy, file=path, place=place) from None
    except (AttributeError, TypeError, ValueError):
        raise InputError("this is JSON, but not a list of features", remedy, file=path) from None
    shapes = parse_geometries(written)
    # GEOS refuses a ring that is left open, and numbers in quotes.
    for position in np.flatnonzero(shapely.is_missing(shapes)):
        with suppress(ShapelyError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            if geometries[position]["type"] in ("Point", "LineString", "Polygon"):
                shapes[position] = shapely.force_2d(shape(geometries[position]))
    return Features(properties, shapes, str(crs) if crs else None)


def _features(document: Any) -> Any:
    if isinstance(document, list):
        return document
    if {"features", "geometry", "coordinates"} & document.keys():
        return document.get("features", [document])
    lists = [value for value in _flat(document).values() if isinstance(value, list)]
    records = max((items for items in lists if items and isinstance(items[0], dict)), key=len, default=None)
    return records or [document]  # a web service wraps its records in an envelope


def _geometry(feature: dict[str, Any]) -> Any:
    geometry = feature if "coordinates" in feature else feature.get("geometry")
    if isinstance(geometry, dict) and "paths" in geometry:
        return {"type": "MultiLineString", "coordinates": geometry["paths"]}
    if isinstance(geometry, dict) and {"x", "y"} <= geometry.keys():
        return {"type": "Point", "coordinates": [geometry["x"], geometry["y"]]}
    return geometry


def _properties(feature: dict[str, Any]) -> dict[str, Any]:
    if "properties" not in feature:
        record = feature["attributes"] if {"attributes", "geometry"} <= feature.keys() else feature
        is_shape = str(record.get("type")) in _TYPES
        own = {"type", "geometry", "coordinates"} if is_shape else {"geometry"}
        return _flat({key: value for key, value in record.items() if key not in own})
    properties = dict(feature["properties"] or {})
    return properties | {"feature id": feature["id"]} if "id" in feature else properties


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """A record with {"location": {"lat": 1}} as {"location lat": 1}. Geometries stay whole."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and "coordinates" not in value:
            flat |= {f"{key} {inner}": held for inner, held in _flat(value).items()}
        else:
            flat[key] = value
    return flat


def _stated_crs(document: dict[str, Any]) -> Any:
    if reference := document.get("spatialReference"):
        code = reference.get("latestWkid") or reference.get("wkid")
        return f"{'ESRI' if code >= _FIRST_ESRI_CODE else 'EPSG'}:{code}" if code else reference.get("wkt")
    stated = document.get("crs")
    return stated.get("properties", {}).get("name") if isinstance(stated, dict) else stated


def parse_geometries(written: list[str]) -> Objects:
    """Shapes from the JSON of each, None where unreadable. GEOS recurses, so deep nesting is not read."""
    shallow = [
        text if text.count("{") <= _MOST_COLLECTIONS and "[" * 9 not in text else "" for text in written
    ]
    with np.errstate(all="ignore"):
        shapes: Objects = shapely.force_2d(shapely.from_geojson(np.array(shallow, dtype=object), "ignore"))
    return shapes
