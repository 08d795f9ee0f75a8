"""Routes as timed points, and as GPX 1.1."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import shapely

from brb.arrays import Floats, Objects
from scheduler.patrol.results import Route
from scheduler.planning.results import Plan

_GPX = "http://www.topografix.com/GPX/1/1"
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def driven_lines(lines: Objects, route: Route) -> Objects:
    """Each road of a route, drawn in the direction driven."""
    return np.where(route.forward, lines[route.road], shapely.reverse(lines[route.road]))


def timed_points(lines: Objects, route: Route) -> tuple[Floats, Floats]:
    """The corners that a unit passes, and when. Roads without a line are skipped."""
    points_m, step = shapely.get_coordinates(driven_lines(lines, route), return_index=True)
    if not len(step):
        return points_m, np.empty(0)
    along_m = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(points_m, axis=0).T))])
    first_m, last_m = along_m[np.searchsorted(step, step)], along_m[np.searchsorted(step, step, "right") - 1]
    share = (along_m - first_m) / np.maximum(last_m - first_m, 1e-9)
    times_s = route.enter_s[step] + share * (route.leave_s - route.enter_s)[step]
    is_new = np.concatenate([[True], np.diff(times_s) > 1e-6])
    return points_m[is_new], times_s[is_new]


def write_gpx(plan: Plan, path: Path) -> None:
    """A track a unit, timed from the shift's start, or from now. A local site has no points to give."""
    start = (plan.start or pd.Timestamp.now("UTC").floor("min")).tz_convert(None).to_datetime64()
    gpx = ElementTree.Element("gpx", xmlns=_GPX, version="1.1", creator="brb-scheduler")
    for route in plan.routes:
        track = ElementTree.SubElement(gpx, "trk")
        ElementTree.SubElement(track, "name").text = _NOT_XML.sub(" ", f"{plan.site.name}: unit {route.unit}")
        points_m, times_s = timed_points(plan.site.roads.lines, route)
        if plan.site.projection.is_local or not len(points_m):
            ElementTree.SubElement(track, "desc").text = "The site has no map coordinates: see routes.csv."
            continue
        segment = ElementTree.SubElement(track, "trkseg")
        times = np.datetime_as_string(start + (times_s * 1000).astype("timedelta64[ms]"), "ms", "UTC")
        for (lon, lat), time in zip(
            plan.site.projection.to_lon_lat(points_m).tolist(), times.tolist(), strict=True
        ):
            point = ElementTree.SubElement(segment, "trkpt", lat=f"{lat:.6f}", lon=f"{lon:.6f}")
            ElementTree.SubElement(point, "time").text = time
    ElementTree.ElementTree(gpx).write(path, encoding="utf-8", xml_declaration=True)
