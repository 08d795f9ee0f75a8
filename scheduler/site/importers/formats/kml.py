"""Reads KML placemarks."""

import html
import re
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from scheduler.site.importers.formats.source import Source, table_of_records
from scheduler.site.importers.formats.xml_file import read_xml
from scheduler.site.projection import LON_LAT

_DESCRIPTION_ROW = re.compile(r"<t[dh][^<>]*>([^<>]+)</t[dh]>\s*<td[^<>]*>([^<>]*)</td>", re.IGNORECASE)
_DESCRIPTION_LINE = re.compile(r"^[ \t]*(\w[^:\n]{0,40}): +(.+)", re.MULTILINE)


def read_kml(path: Path) -> Source:
    """Links to other files are not followed."""
    placemarks = list(read_xml(path, "KML").iter("placemark"))
    shapes = np.array([_shape(placemark) for placemark in placemarks], dtype=object)
    return Source(table_of_records(path, list(map(_attributes, placemarks))), shapes, LON_LAT, "placemark")


def _attributes(placemark: Element) -> dict[str, str]:
    # ArcGIS exports attributes only as an HTML table in the description, and My Maps as "Status: on" lines.
    description = placemark.findtext("description", "")
    lines = re.sub(r"<[^<>]*>", "", re.sub(r"(?i)<br ?/?>|</p>|</li>", "\n", description))
    described = _DESCRIPTION_ROW.findall(description) or _DESCRIPTION_LINE.findall(lines)
    attributes = {html.unescape(name): html.unescape(value) for name, value in described}
    attributes |= {data.get("name", ""): data.findtext("value", "") for data in placemark.iter("data")}
    attributes |= {data.get("name", ""): data.text or "" for data in placemark.iter("simpledata")}
    own = {
        "name": placemark.findtext("name"),
        "time": placemark.findtext("timestamp/when") or placemark.findtext("timespan/begin"),
        "placemark id": placemark.get("id"),
    }
    return attributes | {key: value for key, value in own.items() if value and not attributes.get(key)}


def _shape(placemark: Element) -> shapely.Geometry | None:
    """A placemark's lines, or else its points. One point beside an outline is that outline's pin."""
    try:
        if lines := [shapely.LineString(_coordinates(line)) for line in placemark.iter("linestring")]:
            return shapely.MultiLineString(lines)
        points = [point for element in placemark.iter("point") for point in _coordinates(element)]
        return shapely.MultiPoint(points) if points else None
    except (ValueError, shapely.errors.ShapelyError):
        return None


def _coordinates(element: Element) -> list[tuple[float, float]]:
    written = ",".join(part.strip() for part in element.findtext("coordinates", "").split(","))
    return [(float(lon), float(lat)) for lon, lat, *_ in (point.split(",") for point in written.split())]
