"""Loads a site's folder into the validated model."""

from pathlib import Path

import numpy as np
import shapely

from brb.errors import InputError, did_you_mean
from scheduler.site import cameras as camera_files
from scheduler.site import columns
from scheduler.site import roads as road_files
from scheduler.site.changes import finish_change
from scheduler.site.model import Camera, Site
from scheduler.site.polygons import read_polygons
from scheduler.site.projection import Projection
from scheduler.site.settings import read_settings


def load_site(folder: str | Path, *, pending: Path | None = None) -> Site:
    """Read and check every file of a site. Only `site.toml` has to be there.

    Files in the folder `pending` stand in for their namesakes, to check a change before it is made.
    """
    folder = Path(folder)
    finish_change(folder)

    def file(name: str) -> Path:
        return pending / name if pending and (pending / name).exists() else Path(folder, name)

    if not file("site.toml").is_file():
        raise InputError(
            "this is not a site: it has no site.toml" if folder.exists() else "there is no such folder",
            "Give a site's folder. `brb import SITE --roads FILE` makes one.",
            file=folder,
        )
    settings = read_settings(file("site.toml"))
    road_table = camera_table = None
    points = camera_points = np.empty((0, 2))
    if file("cameras.csv").exists():
        camera_table = columns.read_site_table(file("cameras.csv"), camera_files.CAMERA_COLUMNS)
        points = camera_points = columns.positions(camera_table, settings.crs)
    if file("roads.csv").exists():
        road_table = road_files.read_road_table(file("roads.csv"))
        lines = road_files.parse_lines(road_table, settings.crs)
        points = np.concatenate([points, shapely.get_coordinates(lines)])
    projection = Projection.around(settings.crs, points)

    roads = (
        road_files.no_roads() if road_table is None else road_files.build_roads(road_table, lines, projection)
    )
    if file("turns.csv").exists():
        roads = road_files.with_banned_turns(roads, file("turns.csv"))
    cameras: tuple[Camera, ...] = ()
    if camera_table is not None:
        points_m, column = projection.to_metres(camera_points), "lon" if "lon" in camera_table else "x"
        columns.refuse_far(camera_table, column, projection, points_m, np.arange(len(points_m)))
        cameras = camera_files.build_cameras(camera_table, points_m, settings.cameras)
    if file("presets.csv").exists():
        cameras = camera_files.with_presets(cameras, file("presets.csv"))
    obstacles, privacy_zones = (
        read_polygons(path, projection) if path.exists() else ()
        for path in (file("obstacles.geojson"), file("privacy.geojson"))
    )
    for depot in settings.patrol.depot if len(roads) else ():
        if depot not in roads.junctions:
            raise InputError(
                f"the depot {depot!r} is not a junction in roads.csv",
                did_you_mean(depot, roads.junctions),
                file=file("site.toml"),
                place="setting 'patrol.depot'",
            )
    return Site(folder, settings, projection, roads, cameras, obstacles, privacy_zones)
