"""Reads a position as people type or paste it."""

import re

import numpy as np

from brb.errors import InputError
from scheduler.site.model import Site

_FAR_M = 100_000
_NUMBER = r"([+-]?(?:\d+(?:[.,]\d*)?|\.\d+))\s*°?\s*([NSEW]?)"
_PAIR = re.compile(rf"{_NUMBER}\s*(?:[,;]\s*|\s+){_NUMBER}")


def parse_spot(text: str, site: Site, place: str) -> tuple[float, float]:
    """From "LAT,LON", or "X,Y" on a local site, to the site's metres. `place` names the option."""
    is_local = site.projection.is_local
    remedy = "Write X,Y in metres, as in 120,45.5." if is_local else "Write LAT,LON, as in 60.1699,24.9384."
    tidy = text.upper().replace("−", "-").strip("()[] \t")
    pair = _PAIR.fullmatch(tidy) if len(tidy) < 100 else None
    if not pair or re.fullmatch(r"[^,;\s]*(,[^,;\s]*){2}", tidy):  # 1,5,2 could be cut at either comma
        raise InputError(f"{text[:100]!r} is not a position", remedy, place=place)
    first, second = (
        -abs(number) if letter in ("S", "W") else number
        for number, letter in ((float(pair[group].replace(",", ".")), pair[group + 1]) for group in (1, 3))
    )
    if is_local:
        return first, second
    lat, lon = (second, first) if pair[2] in ("E", "W") or pair[4] in ("N", "S") else (first, second)
    spot_m, swapped_m = site.projection.from_lon_lat(np.array([[lon, lat], [lat, lon]]))
    if np.hypot(*swapped_m) < _FAR_M <= np.hypot(*spot_m):
        remedy = f"Latitude comes first: did you mean {lon},{lat}?"
        raise InputError(f"{lat},{lon} is far from the site", remedy, place=place)
    if abs(lat) > 90 or abs(lon) > 180:
        raise InputError(f"{text!r} is not in degrees", remedy, place=place)
    return float(spot_m[0]), float(spot_m[1])
