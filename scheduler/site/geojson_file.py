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


class Features(NamedTuple):
    properties: list[dict[str, Any]]
    shapes: Objects
    """None where a feature has no readable geometry."""
    crs: str | None
    """GeoJSON is in degrees by its standard, but GIS programs also export it in a named projection."""


def read_geojson(path: Path) -> Features:
    """A collection, one feature, a bare geometry, or a list of any of these or of plain records."""
    remedy = "Export it again as GeoJSON."
    try:
        document = json.loads(read_text(path, GEOJSON_LIMIT_MB))
        features = document if isinstance(document, list) else document.get("features", [document])
        geometries = [
            feature if "coordinates" in feature else feature.get("geometry") for feature in features
        ]
        properties, written = list(map(_properties, features)), list(map(json.dumps, geometries))
        stated = document.get("crs") if isinstance(document, dict) else None
        crs = stated.get("properties", {}).get("name") if isinstance(stated, dict) else stated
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
    for position in np.flatnonzero(shapely.is_missing(shapes)):  # GEOS refuses a ring that is left open
        with suppress(ShapelyError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            if geometries[position]["type"] == "Polygon":
                shapes[position] = shapely.force_2d(shape(geometries[position]))
    return Features(properties, shapes, str(crs) if crs else None)


def _properties(feature: dict[str, Any]) -> dict[str, Any]:
    if not {"geometry", "coordinates", "properties"} & feature.keys():
        return feature
    properties = dict(feature.get("properties") or {})
    return properties | {"feature id": feature["id"]} if "id" in feature else properties


def parse_geometries(written: list[str]) -> Objects:
    """Shapes from the JSON of each, None where unreadable. GEOS recurses, so deep nesting is not read."""
    shallow = [
        text if text.count("{") <= _MOST_COLLECTIONS and "[" * 9 not in text else "" for text in written
    ]
    with np.errstate(invalid="ignore"):
        shapes: Objects = shapely.force_2d(shapely.from_geojson(np.array(shallow, dtype=object), "ignore"))
    return shapes
