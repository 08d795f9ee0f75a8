"""Between a camera's own positions and views in degrees, and how to learn that from landmarks."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from brb.arrays import Floats
from brb.errors import InputError
from scheduler.site.documents import Section
from scheduler.site.model import Camera, View
from scheduler.site.settings import FieldOfView

WORST_MISS_DEG = 3.0

_FEWEST_MARKS = 3
_LEAST_TILT_SPREAD_DEG = 10
_PAN_SCALES = np.arange(-200, 200.1, 0.25)
_AIMING_ERROR_DEG = 1.0
_LOOSEST_PAN_SCALE = 10

Zoom = Annotated[float, Field(ge=0, le=1)]


class Position(NamedTuple):
    """As in ONVIF's generic spaces: pan and tilt from -1 to 1, and zoom from 0 to 1, or NaN if unknown."""

    pan: float
    tilt: float
    zoom: float


class Mark(Section):
    """The camera's own position while it had a landmark centred, and the true direction of that landmark."""

    pan: float
    tilt: float
    pan_deg: float
    tilt_deg: float


class Calibration(Section):
    pan_zero_deg: float
    """The bearing at pan 0."""
    pan_deg_per_unit: float
    """180 if pan runs clockwise through a full turn. Below 0 is anticlockwise."""
    tilt_zero_deg: float
    tilt_deg_per_unit: float

    @field_validator("pan_deg_per_unit", "tilt_deg_per_unit")
    @classmethod
    def _plausible(cls, scale_deg: float) -> float:
        if not 1 <= abs(scale_deg) <= 360:
            raise ValueError("give half the camera's travel, from 1 to 360 degrees, with its sign")
        return scale_deg

    def direction_deg(self, pan: float, tilt: float) -> tuple[float, float]:
        return (
            (self.pan_zero_deg + pan * self.pan_deg_per_unit) % 360,
            self.tilt_zero_deg + tilt * self.tilt_deg_per_unit,
        )

    def pan_and_tilt(self, view: View) -> tuple[float, float]:
        """These may lie beyond the camera's travel."""
        return (
            math.remainder(view.pan_deg - self.pan_zero_deg, 360) / self.pan_deg_per_unit,
            (view.tilt_deg - self.tilt_zero_deg) / self.tilt_deg_per_unit,
        )

    def miss_deg(self, pan: float, tilt: float, wanted: View | Mark) -> float:
        pan_deg, tilt_deg = self.direction_deg(pan, tilt)
        return max(abs(math.remainder(pan_deg - wanted.pan_deg, 360)), abs(tilt_deg - wanted.tilt_deg))


class ZoomMark(Section):
    zoom: Zoom
    fov_deg: FieldOfView


class Lens:
    """ONVIF leaves open how zoom maps to the field. Here, magnification is linear between known points."""

    def __init__(self, camera: Camera, marks: Sequence[ZoomMark] = ()) -> None:
        fov_by_zoom = {0.0: camera.fov_deg, 1.0: camera.min_fov_deg} | {m.zoom: m.fov_deg for m in marks}
        self._zooms = sorted(fov_by_zoom)
        self._powers = [_power(fov_by_zoom[zoom]) for zoom in self._zooms]
        if self._powers != sorted(self._powers):
            raise InputError(
                "the field widens as the camera zooms in",
                "Check the zoom marks, and fov_deg and min_fov_deg in cameras.csv.",
                place=f"camera {camera.id!r}",
            )

    def zoom(self, fov_deg: float) -> float:
        is_widest = _power(fov_deg) <= self._powers[0]
        return 0.0 if is_widest else float(np.interp(_power(fov_deg), self._powers, self._zooms))

    def fov_deg(self, zoom: float) -> float:
        power = self._powers[0] if math.isnan(zoom) else np.interp(zoom, self._zooms, self._powers)
        return 2 * math.degrees(math.atan(1 / power))


def _power(fov_deg: float) -> float:
    return 1 / math.tan(math.radians(fov_deg / 2))


def still_needed(marks: Sequence[Mark]) -> str:
    """What the next landmark should be like, or nothing if these settle the calibration."""
    if len(marks) < _FEWEST_MARKS:
        return "in another direction, and at another distance"
    if np.ptp([mark.tilt_deg for mark in marks]) < _LEAST_TILT_SPREAD_DEG:
        return "much nearer to the camera, or much farther, so that the tilt differs"
    misses_deg = _pan_misses_deg(marks)
    rivals = _PAN_SCALES[misses_deg <= misses_deg.min() + _AIMING_ERROR_DEG]
    return "in quite another direction" if np.ptp(rivals) > _LOOSEST_PAN_SCALE else ""


def fit_calibration(marks: Sequence[Mark]) -> Calibration:
    pan, tilt, _, tilt_deg = _columns(marks)
    misses_deg = _pan_misses_deg(marks)
    # Most domes turn through exactly 360°. A scale a little short of that would leave a false gap.
    handicap_deg = np.where(np.abs(_PAN_SCALES) == 180, 0, _AIMING_ERROR_DEG / 2)
    best = (misses_deg + handicap_deg).argmin()
    tilt_scale = np.polyfit(tilt, tilt_deg, 1)[0] if np.ptp(tilt) and np.ptp(pan) else 0
    if abs(_PAN_SCALES[best]) >= 1 and 1 <= abs(tilt_scale) <= 360:
        calibration = Calibration(
            pan_zero_deg=round(float(_pan_zeros_deg(marks)[0][best] % 360), 2),
            pan_deg_per_unit=float(_PAN_SCALES[best]),
            tilt_zero_deg=round(float(np.mean(tilt_deg - tilt_scale * tilt)), 2),
            tilt_deg_per_unit=round(float(tilt_scale), 2),
        )
        if worst_miss_deg(calibration, marks) <= WORST_MISS_DEG:
            return calibration
    raise InputError(
        f"this landmark and the earlier ones disagree by more than {WORST_MISS_DEG:g}°, so it was not kept",
        "Check that it is centred, and the camera's position and height_m. --reset starts again.",
    )


def worst_miss_deg(calibration: Calibration, marks: Sequence[Mark]) -> float:
    return max(calibration.miss_deg(mark.pan, mark.tilt, mark) for mark in marks)


def _columns(marks: Sequence[Mark]) -> Floats:
    return np.array([(mark.pan, mark.tilt, mark.pan_deg, mark.tilt_deg) for mark in marks]).T


def _pan_zeros_deg(marks: Sequence[Mark]) -> tuple[Floats, Floats]:
    """For each scale, the mean bearing of pan 0, and each mark's turn from it."""
    pan, _, pan_deg, _ = _columns(marks)
    zeros = np.exp(1j * np.radians(pan_deg - _PAN_SCALES[:, None] * pan))
    mean = zeros.mean(axis=1)
    return np.angle(mean, deg=True), np.angle(zeros * mean.conj()[:, None], deg=True)


def _pan_misses_deg(marks: Sequence[Mark]) -> Floats:
    return np.asarray(np.abs(_pan_zeros_deg(marks)[1]).max(axis=1))
