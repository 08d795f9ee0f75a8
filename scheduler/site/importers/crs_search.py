"""Works out the projection of a file that does not state one, from where the site is."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS, Proj
from pyproj.aoi import AreaOfInterest
from pyproj.database import query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import ProjError

from brb.arrays import Floats, Objects
from brb.errors import InputError
from scheduler.site.projection import LON_LAT, Projection, convert

_SAMPLE_POINTS = 200
_SAME_REGION = 200_000
"""In a projection's own unit, metres or feet."""
_ON_THE_SITE_M = 40
_SAME_PLACE_M = 5
_PAST_ITS_AREA_DEG = 5
_WEB_MAPS = "EPSG:3857"


def crs_that_fits(points: Floats, site_shapes: Objects, file: Path, is_lon_lat: bool) -> tuple[str, str]:
    """The code and name of the system that puts the points on the site's roads and cameras, given in degrees.

    Systems that differ only in their datum are a street or two apart, so a close second is a question.
    """
    sample = points[:: len(points) // _SAMPLE_POINTS + 1]
    fits = (_fits(sample, site_shapes) or _fits(sample[:, ::-1], site_shapes)) if len(site_shapes) else []
    if fits and fits[0][0] <= _ON_THE_SITE_M:
        best_m, code, name, best_points_m = fits[0]
        rivals = [points_m for miss_m, _, _, points_m in fits if miss_m <= 1.5 * best_m + 2]
        if all(np.median(np.hypot(*(rival - best_points_m).T)) <= _SAME_PLACE_M for rival in rivals):
            return code, name
    remedy = "Give it with --crs, as in --crs EPSG:25830, or --crs local for metres on a plan."
    if fits:
        likely = "; ".join(f"{code} ({name})" for _, code, name, _ in fits[:3])
        remedy += f" These would put it near the site: {likely}."
    elif is_lon_lat:
        remedy += " If they are degrees that have lost their decimal point, put it back."
    elif not 0 < sample[0, 0] < 1e6 and np.abs(sample[0]).max() < 2e7:
        place = spoken(convert(sample[:1], _WEB_MAPS, LON_LAT)[0])
        remedy += f" Web maps export {_WEB_MAPS}, which would put it at {place}."
    problem = "coordinates such as {:.10g}, {:.10g} are not degrees, and the file names no projection"
    raise InputError(problem.format(*sample[0]), remedy, file=file)


def is_northing_first(point: Floats, crs: str, file: Path) -> bool:
    """Surveyors in many countries call north X. A point that fits neither way is in another projection."""
    if (area := CRS(crs).area_of_use) is None:
        return False
    lon, lat = convert(np.stack([point, point[::-1]]), crs, LON_LAT).T
    with np.errstate(invalid="ignore"):
        east_deg = (lon - area.west + _PAST_ITS_AREA_DEG) % 360
    fits = east_deg <= ((area.east - area.west) % 360 or 360) + 2 * _PAST_ITS_AREA_DEG
    fits &= (lat >= area.south - _PAST_ITS_AREA_DEG) & (lat <= area.north + _PAST_ITS_AREA_DEG)
    if not fits.any():
        problem = f"{point[0]:.10g}, {point[1]:.10g} is far outside the area of {crs[:40]} ({area.name[:60]})"
        raise InputError(problem, "Give the file's own projection with --crs.", file=file)
    is_inside = (lon >= area.west) & (lon <= area.east) & (lat >= area.south) & (lat <= area.north)
    return bool(not fits[0] or (is_inside[1] and not is_inside[0]))


def spoken(lon_lat: Floats) -> str:
    lon, lat = lon_lat.tolist()
    return f"{abs(lat):.2f}°{'NS'[lat < 0]} {abs(lon):.2f}°{'EW'[lon < 0]}"


def _fits(sample: Floats, site_shapes: Objects) -> list[tuple[float, str, str, Floats]]:
    """Each system in use at the site: its median miss in metres, code, name and points. Best first."""
    projection = Projection.around(LON_LAT, shapely.get_coordinates(site_shapes))
    tree = shapely.STRtree(shapely.transform(site_shapes, projection.to_metres))
    centre = projection.centre_lon_lat
    fits = []
    for known in query_crs_info("EPSG", PJType.PROJECTED_CRS, AreaOfInterest(*centre, *centre)):
        with suppress(ProjError):
            code = f"EPSG:{known.code}"
            if np.abs(Proj(code)(*centre) - np.median(sample, axis=0)).max() < _SAME_REGION:
                points_m = Projection(code, centre).to_metres(sample)
                spots = shapely.points(points_m[np.isfinite(points_m).all(axis=1)])
                if len(spots):
                    miss_m = float(np.median(tree.query_nearest(spots, return_distance=True)[1]))
                    fits.append((miss_m, code, known.name, points_m))
    return sorted(fits, key=lambda fit: fit[0])
