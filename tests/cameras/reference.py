"""Cover by the book: slow, and sharing no geometry with the product."""

import math
from itertools import pairwise

import numpy as np
import shapely
from scipy.spatial.transform import Rotation


def in_frame(camera, view, x, y, z=0.0):
    to_world = Rotation.from_euler("xz", [view[1], -view[0]], degrees=True)
    right, ahead, up = to_world.inv().apply([x - camera.x_m, y - camera.y_m, z - camera.height_m])
    half_width = ahead * math.tan(math.radians(view[2] / 2)) + 1e-7
    return abs(right) <= half_width and abs(up) <= half_width * 9 / 16


def road_points(site):
    for road, line in enumerate(site.roads.lines):
        count = max(round(line.length / 10), 1)
        for piece in range(count):
            at = (piece + 0.5) * line.length / count
            here, ahead = (np.array(line.interpolate(m).coords[0]) for m in (at, at + 1e-4))
            yield road, here, (ahead - here) / 1e-4, 1 / count


def view_qualities(site, base, camera, view):
    rows, seen = [], []
    for road, (x, y), direction, _ in road_points(site):
        ray = shapely.LineString([(camera.x_m, camera.y_m), (x, y)])
        slant = math.hypot(ray.length, camera.height_m)
        along = abs(direction @ [x - camera.x_m, y - camera.y_m])
        zoom = math.tan(math.radians(view[2] / 2)) / math.tan(math.radians(30))
        rows.append([slant * 1920 / camera.width_px * zoom, math.degrees(math.acos(min(along / slant, 1)))])
        seen.append(
            site.roads.level[road] >= 0
            and ray.length <= camera.range_m
            and in_frame(camera, view, x, y)
            and not any(ray.intersects(building) for building in site.obstacles)
            and not any(zone.intersects(shapely.Point(x, y)) for zone in site.privacy_zones)
        )
    return base.infer(rows).lower * seen


def timeliness(site, camera, views):
    settings = site.settings.cameras
    cycle_s = settings.dwell_s * len(views)
    for here, there in pairwise([*views, views[0]] if len(views) > 1 else []):
        pan = min((here[0] - there[0]) % 360, (there[0] - here[0]) % 360)
        if camera.pan_limits_deg:
            pan = abs(
                (here[0] - camera.pan_limits_deg[0]) % 360 - (there[0] - camera.pan_limits_deg[0]) % 360
            )
        cycle_s += 1 + max(pan, abs(here[1] - there[1])) / camera.slew_dps
    return min(1, (settings.notice_s + settings.dwell_s) / cycle_s)


def cover(site, base, tours):
    roads, _, _, shares = zip(*road_points(site), strict=True)
    best = np.zeros(len(roads))
    for tour in tours:
        views = [stop.view for stop in tour.stops]
        for view in views:
            shown = view_qualities(site, base, tour.camera, view) * timeliness(site, tour.camera, views)
            best = np.maximum(best, shown)
    return np.bincount(roads, best * shares)
