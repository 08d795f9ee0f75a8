"""The parts of the console's map that never move, in the map's metres."""

from dataclasses import dataclass

import numpy as np
import shapely

from brb.arrays import Floats
from scheduler.cameras.sight import Sight
from scheduler.cameras.walls import first_walls
from scheduler.site.model import Camera, Site
from scheduler.site.names import Names
from scheduler.site.sensors import read_sensors

_RAY_STEP_DEG = 0.5
_TOLERANCE_M = 0.4

Outline = list[float]
"""x, y, x, y and so on."""


@dataclass(frozen=True)
class MapRoad:
    id: str
    name: str
    """Blank if it has none."""
    label: str
    """Never blank: a road with no name is told by a street near it."""
    line: Outline


@dataclass(frozen=True)
class MapCamera:
    id: str
    name: str
    x_m: float
    y_m: float
    is_ptz: bool
    height_m: float
    range_m: float
    fov_deg: float
    min_fov_deg: float
    slew_dps: float
    presets: list[str]
    sight: Outline
    """The ground within range that no building hides."""


@dataclass(frozen=True)
class Atlas:
    name: str
    credit: str
    timezone: str
    is_local: bool
    units: int
    attack_s: list[float]
    bounds_m: list[list[float]]
    roads: list[MapRoad]
    buildings: list[Outline]
    privacy_zones: list[Outline]
    cameras: list[MapCamera]
    sensors: dict[str, tuple[float, float]]


def draw_atlas(site: Site, sight: Sight, names: Names, bounds_m: Floats) -> Atlas:
    roads, settings = site.roads, site.settings
    buildings, zones = (
        _outlines(shapely.get_exterior_ring(np.array(areas, dtype=object)))
        for areas in (site.obstacles, site.privacy_zones)
    )
    return Atlas(
        site.name,
        settings.credit,
        settings.timezone,
        site.projection.is_local,
        settings.patrol.units,
        [attack.attack_s for attack in settings.intruder.attack_s],
        bounds_m.tolist(),
        list(map(MapRoad, roads.ids, roads.names, names.streets(), _outlines(roads.lines))),
        buildings,
        zones,
        [_camera(camera, sight) for camera in site.cameras],
        read_sensors(site),
    )


def _outlines(lines: object) -> list[Outline]:
    simple = shapely.simplify(lines, _TOLERANCE_M, preserve_topology=False)
    flat = shapely.get_coordinates(simple).round(1).ravel().tolist()
    ends = (2 * np.cumsum(shapely.get_num_coordinates(simple))).tolist()
    return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _camera(camera: Camera, sight: Sight) -> MapCamera:
    outline: Outline = []
    if (position := sight.position_by_id.get(camera.id)) is not None:
        camera = sight.cameras[position]
        bearings = np.radians(np.arange(0, 360, _RAY_STEP_DEG))
        rays = np.column_stack([np.sin(bearings), np.cos(bearings)])
        reach_m = np.minimum(first_walls(sight.walls, position, rays), camera.range_m)
        (outline,) = _outlines([shapely.LineString(sight.origins_m[position] + rays * reach_m[:, None])])
    optics = (camera.height_m, camera.range_m, camera.fov_deg, camera.min_fov_deg, camera.slew_dps)
    return MapCamera(
        camera.id, camera.name, camera.x_m, camera.y_m, camera.is_ptz, *optics, [*camera.presets], outline
    )
