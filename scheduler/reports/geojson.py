"""A plan as one GeoJSON file: roads, cameras, views and routes, told apart by the property `layer`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from scheduler.planning.results import Plan
from scheduler.reports.tables import cameras_table, roads_table
from scheduler.reports.tracks import timed_points

_DECIMALS = 7


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(json.loads(table.to_json(orient="records")))


def _features(plan: Plan) -> Iterator[tuple[shapely.Geometry | None, dict[str, Any]]]:
    for line, properties in zip(plan.site.roads.lines, _records(roads_table(plan)), strict=True):
        yield line, {"layer": "road", **properties}
    for camera in plan.site.cameras:
        yield shapely.Point(camera.x_m, camera.y_m), {"layer": "camera", "id": camera.id, "name": camera.name}
    views = _records(cameras_table(plan).dropna(subset="view"))
    for area, properties in zip([area for tour in plan.footprints for area in tour], views, strict=True):
        yield None if area.is_empty else area, {"layer": "view", **properties}
    for route in plan.routes:
        points_m, _ = timed_points(plan.site.roads.lines, route)
        yield (
            shapely.LineString(points_m) if len(points_m) > 1 else None,
            {"layer": "route", "unit": route.unit},
        )


def write_geojson(plan: Plan, path: Path) -> None:
    """Positions are longitude and latitude, or x and y on a local site."""
    shapes, properties = zip(*_features(plan), strict=True)
    placed = shapely.transform(
        shapes, lambda points: np.round(plan.site.projection.to_lon_lat(points), _DECIMALS)
    )
    features = [
        {"type": "Feature", "geometry": geometry and json.loads(geometry), "properties": own}
        for geometry, own in zip(shapely.to_geojson(shapely.orient_polygons(placed)), properties, strict=True)
    ]
    credit = {"attribution": plan.site.settings.credit} if plan.site.settings.credit else {}
    document = {"type": "FeatureCollection", **credit, "features": features}
    path.write_text(json.dumps(document, ensure_ascii=False, separators=(",", ":")), encoding="utf-8")
