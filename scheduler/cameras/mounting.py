"""Which cameras can be used, and where they really hang."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from scheduler.site.model import Camera, Site

WALL_DEPTH_M = 5.0
_BRACKET_M = 0.3


@dataclass(frozen=True)
class CameraNote:
    """Something that the operator should know of a camera."""

    camera: str
    text: str
    needs_attention: bool = True


def mount_cameras(site: Site) -> tuple[tuple[Camera, ...], tuple[CameraNote, ...]]:
    """The usable cameras, those on a wall moved just outside it, and a note for each moved or left out."""
    buildings = shapely.STRtree(site.obstacles)
    usable, notes = [], []
    for camera in site.cameras:
        if not camera.online:
            notes.append(CameraNote(camera.id, "is offline"))
        elif not camera.is_ptz and camera.heading_deg is None:
            notes.append(CameraNote(camera.id, "is fixed and has no heading_deg, so it gives no cover"))
        elif (mounted := _outside(camera, buildings)) is None:
            text = f"is more than {WALL_DEPTH_M:g} m inside a building, so it gives no cover"
            notes.append(CameraNote(camera.id, text))
        else:
            usable.append(mounted)
            if mounted is not camera:
                notes.append(CameraNote(camera.id, "is taken to hang on the nearest outside wall", False))
    return tuple(usable), tuple(notes)


def _outside(camera: Camera, buildings: shapely.STRtree) -> Camera | None:
    spot = shapely.Point(camera.x_m, camera.y_m)
    if not len(buildings.query(spot, "dwithin", 0.01)):
        return camera
    # Buildings that touch are one block: a wall between two of them leads nowhere.
    block = shapely.union_all(buildings.geometries[buildings.query(spot, "dwithin", 2 * WALL_DEPTH_M)])
    way_out = shapely.shortest_line(spot, block.buffer(_BRACKET_M, join_style="mitre").boundary)
    if np.round(way_out.length - _BRACKET_M, 6) > WALL_DEPTH_M:
        return None
    x_m, y_m = way_out.coords[1]
    return replace(camera, x_m=x_m, y_m=y_m)
