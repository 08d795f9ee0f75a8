"""Reads `cameras.csv` and `presets.csv`."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from brb.arrays import Floats
from brb.tables import Table
from scheduler.site import columns
from scheduler.site.model import Camera, View
from scheduler.site.settings import CAMERA_LIMITS, CameraSettings

CAMERA_COLUMNS = ("id", "name", *columns.POSITION_COLUMNS, "kind", "online", *CAMERA_LIMITS)
PRESET_COLUMNS = ("camera", "preset", "pan_deg", "tilt_deg", "fov_deg")


def build_camera(
    camera_id: str,
    position_m: tuple[float, float],
    defaults: CameraSettings,
    given: dict[str, float],
    *,
    name: str = "",
    kind: str = "",
    online: bool = True,
) -> Camera:
    """A camera from the numbers that are known of it, by column name. The rest is assumed."""
    is_ptz = (kind or defaults.kind) == "ptz"
    known = defaults.model_dump() | given
    fov_deg = given.get("fov_deg", max(defaults.fov_deg, given.get("min_fov_deg", 0)))
    has_limits = "pan_min_deg" in given and abs(given["pan_max_deg"] - given["pan_min_deg"]) < 360
    needed = {"fov_deg", "width_px", "height_m", "range_m"} | (
        {"min_fov_deg", "slew_dps"} if is_ptz else {"tilt_deg"}
    )
    return Camera(
        id=camera_id,
        name=name,
        x_m=position_m[0],
        y_m=position_m[1],
        is_ptz=is_ptz,
        online=online,
        heading_deg=given["heading_deg"] % 360 if "heading_deg" in given else None,
        tilt_deg=given.get("tilt_deg"),
        fov_deg=fov_deg,
        min_fov_deg=min(known["min_fov_deg"], fov_deg),
        pan_limits_deg=(given["pan_min_deg"] % 360, given["pan_max_deg"] % 360) if has_limits else None,
        slew_dps=known["slew_dps"],
        width_px=known["width_px"],
        height_m=known["height_m"],
        range_m=known["range_m"],
        assumed=frozenset((needed - set(given)) | (set() if kind else {"kind"})),
    )


def build_cameras(table: Table, positions_m: Floats, defaults: CameraSettings) -> tuple[Camera, ...]:
    numbers = {
        column: columns.numbers_within(table, column, *limits) for column, limits in CAMERA_LIMITS.items()
    }
    table.refuse(
        numbers["min_fov_deg"] > numbers["fov_deg"],
        "min_fov_deg",
        "{value} is wider than fov_deg",
        "Put the widest field in fov_deg and the narrowest in min_fov_deg.",
    )
    is_half_limited = np.isnan(numbers["pan_min_deg"]) != np.isnan(numbers["pan_max_deg"])
    table.refuse(is_half_limited, "pan_max_deg", "only one pan limit is given", "Give both or neither.")
    names, kinds = table.text("name"), table.choices("kind", ("fixed", "ptz"))
    online = table.flags("online", blank=True)
    return tuple(
        build_camera(
            camera_id,
            (float(positions_m[row, 0]), float(positions_m[row, 1])),
            defaults,
            {column: float(values[row]) for column, values in numbers.items() if not math.isnan(values[row])},
            name=names[row],
            kind=kinds[row],
            online=bool(online[row]),
        )
        for row, camera_id in enumerate(columns.unique_ids(table, "c"))
    )


def with_presets(cameras: tuple[Camera, ...], path: Path) -> tuple[Camera, ...]:
    table = columns.read_site_table(path, PRESET_COLUMNS)
    table.require(*PRESET_COLUMNS[:4])
    owners = columns.references(table, "camera", {camera.id: i for i, camera in enumerate(cameras)}, "camera")
    pan_deg = columns.numbers_within(table, "pan_deg", *CAMERA_LIMITS["heading_deg"]) % 360
    tilt_deg, fov_deg = (
        columns.numbers_within(table, key, *CAMERA_LIMITS[key]) for key in ("tilt_deg", "fov_deg")
    )
    for column, angles_deg in (("pan_deg", pan_deg), ("tilt_deg", tilt_deg)):
        table.refuse(np.isnan(angles_deg), column, "the angle is blank", "Fill it in, or remove the row.")
    presets: list[dict[str, View]] = [{} for _ in cameras]
    for row, (owner, name) in enumerate(zip(owners, table.text("preset"), strict=True)):
        if not name or name in presets[owner]:
            remedy = "Give each of a camera's presets its own name."
            raise table.error(row, "preset", f"the name {name!r} is blank or repeated", remedy)
        field_deg = cameras[owner].fov_deg if math.isnan(fov_deg[row]) else fov_deg[row]
        presets[owner][name] = View(float(pan_deg[row]), float(tilt_deg[row]), float(field_deg))
    return tuple(replace(camera, presets=own) for camera, own in zip(cameras, presets, strict=True))
