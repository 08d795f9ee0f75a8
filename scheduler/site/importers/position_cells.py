"""Reads coordinates from cells: numbers, degrees and minutes, pairs, WKT and GeoJSON."""

import math
import re

import numpy as np
import shapely

from brb.arrays import Floats, Objects
from brb.tables import Table
from scheduler.site.geojson_file import parse_geometries
from scheduler.site.lines import parse_wkt

_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = re.compile(
    rf"(?P<before>[-+NSEW]?) ?(?P<degrees>{_NUMBER}) ?[°º:D]?"
    rf"(?:(?<=\D) ?(?P<minutes>{_NUMBER}) ?['′’:]?(?:(?<=\D) ?(?P<seconds>{_NUMBER}) ?(?:[\"″”]|'')?)?)?"
    r" ?(?P<after>[NSEW]?)"
)
_PAIR_GAPS = (r" ?; ?", r"(?<=[NS])[ ,]+", r", ", r",", r" ")
_LONGEST = 80
_PYTHON_TO_JSON = str.maketrans("'()", '"[]')
# A point, a line or a multi-line of one part: GEOS recurses into the rest without a limit.
_HEX_WKB = re.compile(r"01(0[12]0000|050000(00|20[0-9a-f]{8})010000000102)[0-9a-f]+", re.IGNORECASE)
_HEX_SRID = re.compile(r"01..000020(.{8})")
_SRID = re.compile(r"SRID=(\d+);", re.IGNORECASE)


def coordinates(table: Table, key: str) -> Floats:
    """A column of numbers, or of angles such as 51°02'53"N. NaN where a cell is neither."""
    values = table.numbers(key, lenient=True)
    if (unread := np.flatnonzero(np.isnan(values))).size:
        o_means = "W" if "lon" in key else "E"  # longitud oeste, or Länge Ost
        values[unread] = [_coordinate(text.upper().replace("O", o_means)) for text in table.text(key)[unread]]
    return values


def _coordinate(text: str) -> float:
    if len(text) > _LONGEST or not (found := _ANGLE.fullmatch(text.strip().upper().replace("−", "-"))):
        return math.nan
    degrees, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0")[1:4])
    sign = -1 if {found["before"], found["after"]} & {"-", "S", "W"} else 1
    return sign * (degrees + minutes / 60 + seconds / 3600) if max(minutes, seconds) < 60 else math.nan


def pair(text: str) -> tuple[float, float]:
    """The two numbers of a cell such as "(51.05, -114.07)", which may follow an address. NaN if none."""
    inner = " ".join(text.rpartition("(")[2].strip(" )[]").upper().split())
    for gap in _PAIR_GAPS if len(inner) <= _LONGEST else ():
        if len(parts := re.split(gap, inner)) == 2:
            return _coordinate(parts[0]), _coordinate(parts[1])
    return math.nan, math.nan


def shapes(texts: Objects) -> Objects:
    """Cells of WKT, with or without PostGIS's SRID, GeoJSON or PostGIS's hex. None where it is none."""
    parsed = parse_wkt(np.array([text.rpartition(";")[2] for text in texts], dtype=object))
    is_json = np.array([text.startswith("{") for text in texts], dtype=bool)
    parsed[is_json] = parse_geometries([text.translate(_PYTHON_TO_JSON) for text in texts[is_json]])
    is_hex = np.array([bool(_HEX_WKB.fullmatch(text)) for text in texts], dtype=bool)
    with np.errstate(all="ignore"):
        parsed[is_hex] = shapely.force_2d(shapely.from_wkb(texts[is_hex], on_invalid="ignore"))
    return parsed


def stated_crs(texts: list[str]) -> str | None:
    if texts and _HEX_WKB.fullmatch(texts[0]) and (found := _HEX_SRID.match(texts[0])):
        return f"EPSG:{int.from_bytes(bytes.fromhex(found[1]), 'little')}"
    found = _SRID.match(texts[0]) if texts else None
    return f"EPSG:{found[1]}" if found and int(found[1][:9]) else None
