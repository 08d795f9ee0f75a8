"""Works out the projection of a file that does not state one, from where the site is."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import shapely
from pyproj import Proj
from pyproj.aoi import AreaOfInterest
from pyproj.database import query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import ProjError

from brb.arrays import Floats, Objects
from brb.errors import InputError
from scheduler.site.projection import LON_LAT, Projection

_SAMPLE_POINTS = 200
_SAME_REGION = 200_000
"""In a projection's own unit, metres or feet."""
_ON_THE_SITE_M = 40
_SAME_PLACE_M = 5


def crs_that_fits(points: Floats, site_shapes: Objects, file: Path) -> tuple[str, str]:
    """The code and name of the system that puts the points on the site's roads and cameras, given in degrees.

    Systems that differ only in their datum are a street or two apart, so a close second is a question.
    """
    sample = points[:: len(points) // _SAMPLE_POINTS + 1]
    fits = _fits(sample, site_shapes) if len(site_shapes) else []
    if fits and fits[0][0] <= _ON_THE_SITE_M:
        best_m, code, name, best_points_m = fits[0]
        rivals = [points_m for miss_m, _, _, points_m in fits if miss_m <= 1.5 * best_m + 2]
        if all(np.median(np.hypot(*(rival - best_points_m).T)) <= _SAME_PLACE_M for rival in rivals):
            return code, name
    likely = "; ".join(f"{code} ({name})" for _, code, name, _ in fits[:3])
    raise InputError(
        "coordinates such as {:.10g}, {:.10g} are not degrees, and the file names no projection".format(
            *sample[0]
        ),
        f"Give it with --crs, as in --crs EPSG:25830, or --crs local for metres on a plan."
        f"{likely and f' These would put it near the site: {likely}.'}",
        file=file,
    )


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
