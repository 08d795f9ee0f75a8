"""Which cameras can show a spot, best first, and why the others cannot."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from brb.arrays import Floats
from scheduler.cameras.aiming import Aimer, Hindrance
from scheduler.cameras.ground import NO_ROAD, Ground
from scheduler.cameras.mounting import CameraNote
from scheduler.cameras.quality import PictureQuality
from scheduler.cameras.sight import Sight
from scheduler.site.model import Camera, Site, View
from scheduler.site.names import compass

FRAME_M = 10.0

_DETAIL_BY_PIXELS_PER_M = {250: "identify", 125: "recognise", 62.5: "observe", 25: "detect"}  # IEC 62676-4
_ASPECT_BY_ANGLE_DEG = {25: "along", 60: "at a slant to", 90: "across"}


@dataclass(frozen=True)
class Offer:
    """A view of the spot that one camera can give."""

    camera: str
    name: str
    view: View
    preset: str
    quality: float
    pixels_per_m: float
    distance_m: float
    """Measured on the ground."""
    reason: str
    assumed: tuple[str, ...]
    """The camera's blank columns."""


@dataclass(frozen=True)
class Look:
    offers: tuple[Offer, ...]
    passed_over: tuple[CameraNote, ...]
    """The other cameras that have the spot in range, nearest first."""
    verdict: str

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "cameras": [
                {"id": offer.camera, **offer.view._asdict()}
                | {key: value for key, value in asdict(offer).items() if key not in ("camera", "view")}
                for offer in self.offers
            ],
            "passed_over": [{"id": note.camera, "reason": note.text} for note in self.passed_over],
        }


class Lookout:
    """Ranks a site's cameras for any spot. Set `quality` to change the rules."""

    def __init__(self, site: Site, quality: PictureQuality | None = None, sight: Sight | None = None) -> None:
        self.site = site
        self._aimer = Aimer(site, quality, sight)
        self._left_out = {note.camera: note.text for note in self._aimer.sight.notes if note.needs_attention}
        mounted = {camera.id: camera for camera in self._aimer.sight.cameras}
        self._cameras = [mounted.get(camera.id, camera) for camera in site.cameras]
        self._origins_m = np.array([(camera.x_m, camera.y_m) for camera in self._cameras]).reshape(-1, 2)
        self._ranges_m = np.array([camera.range_m for camera in self._cameras])
        self._ground = Ground(site.roads)

    @property
    def quality(self) -> PictureQuality:
        return self._aimer.quality

    @quality.setter
    def quality(self, quality: PictureQuality) -> None:
        self._aimer.quality = quality

    def rank(
        self,
        spot_m: tuple[float, float],
        heading_deg: float | None = None,
        frame_m: float = FRAME_M,
        unavailable: Mapping[str, str] | None = None,
    ) -> Look:
        """Rank the cameras for a spot, each zoomed to show `frame_m` across.

        The angle is taken to `heading_deg`, or else to the nearest road, or else at its worst.
        `unavailable` says why some cameras cannot be had, by id.
        """
        spot = np.array([spot_m], dtype=np.float64)
        distances_m = np.hypot(*(spot - self._origins_m).T)
        in_range = np.flatnonzero(distances_m <= self._ranges_m)
        if not len(in_range):
            return Look((), (), f"No camera sees this: {self._out_of_reach(distances_m)}.")
        if self._aimer.sight.is_private(spot)[0]:
            return Look((), (), "No camera sees this: it is in a privacy zone.")
        if self._ground.in_tunnel(spot)[0]:
            return Look((), (), "No camera sees this: it is in a tunnel.")

        near = [self._cameras[row] for row in in_range[np.argsort(distances_m[in_range], kind="stable")]]
        why_not = {one.id: (unavailable or {}).get(one.id) or self._left_out.get(one.id) for one in near}
        usable = [one for one in near if not why_not[one.id]]
        offers, hindered = self._offers(usable, spot, heading_deg, frame_m)
        passed_over = tuple(CameraNote(name, text) for name, text in (why_not | hindered).items() if text)
        if offers:
            best = offers[0]
            verdict = f"{_label(best.camera, best.name)} sees this best, with quality {best.quality:.2f}."
            if not self.site.obstacles:
                verdict += " The site maps no buildings, so one may be in the way."
        else:
            nearest = _label(near[0].id, near[0].name)
            verdict = f"No camera sees this: the nearest, {nearest}, {passed_over[0].text}."
        return Look(offers, passed_over, verdict)

    def _offers(
        self, cameras: list[Camera], spot: Floats, heading_deg: float | None, frame_m: float
    ) -> tuple[tuple[Offer, ...], dict[str, str]]:
        aimer = self._aimer
        positions = np.array(sorted(aimer.sight.position_by_id[one.id] for one in cameras), dtype=np.int64)
        direction, axis = self._direction(spot, heading_deg)
        directions, offsets_m = (
            np.tile(direction, (len(positions), 1)),
            spot - aimer.sight.origins_m[positions],
        )
        aims = aimer.aim(positions, spot.repeat(len(positions), axis=0), directions, frame_m)
        cameras = [aimer.sight.cameras[position] for position in positions]
        hindered = {
            one.id: _hindrance_text(one, code)
            for one, code in zip(cameras, aims.hindrance, strict=True)
            if code
        }
        rows = np.flatnonzero(aims.hindrance == Hindrance.NONE)
        sightings = aimer.sightings(positions[rows], aims.views[rows], offsets_m[rows], directions[rows])
        offers = [
            Offer(
                cameras[row].id,
                cameras[row].name,
                View(*aims.views[row].tolist()),
                aimer.preset_name(aims.stored[row]),
                float(aims.quality[row]),
                float(pixels_per_m),
                float(np.hypot(*offsets_m[row])),
                _reason(cameras[row], offsets_m[row], pixels_per_m, angle_deg, axis),
                tuple(sorted(cameras[row].assumed)),
            )
            for row, pixels_per_m, angle_deg in zip(
                rows, sightings.pixels_per_m(), sightings.angle_deg(), strict=True
            )
        ]
        return tuple(sorted(offers, key=lambda offer: (-round(offer.quality, 6), offer.distance_m))), hindered

    def _direction(self, spot: Floats, heading_deg: float | None) -> tuple[Floats, str]:
        """The way that things move at the spot, and its name."""
        if heading_deg is not None:
            return np.array([np.sin(np.radians(heading_deg)), np.cos(np.radians(heading_deg))]), "its heading"
        (road,), (direction,) = self._ground.nearest_roads(spot)
        if road == NO_ROAD:
            return np.full(2, np.nan), ""
        return direction, self.site.roads.names[road] or "the road"

    def _out_of_reach(self, distances_m: Floats) -> str:
        if not len(distances_m):
            return "the site has no cameras"
        if not np.isfinite(distance_m := distances_m.min()):
            return "it is far from the site"
        nearest = self._cameras[distances_m.argmin()]
        assumed = "assumed " if "range_m" in nearest.assumed else ""
        return (
            f"the nearest, {_label(nearest.id, nearest.name)}, is {distance_m:,.0f} m away, "
            f"past its {assumed}range of {nearest.range_m:,.0f} m"
        )


def _label(camera_id: str, name: str) -> str:
    return f"{camera_id} ({name})" if name and name != camera_id else camera_id


def _hindrance_text(camera: Camera, hindrance: int) -> str:
    out_of_frame = "has no preset that shows it" if camera.presets else "cannot pan that far"
    return {
        Hindrance.OUT_OF_RANGE: "is out of range",
        Hindrance.BLOCKED: "is blocked by a building",
        Hindrance.OUT_OF_FRAME: out_of_frame
        if camera.is_ptz
        else "is fixed, and the spot is out of its frame",
        Hindrance.SHOWS_PRIVATE: "would show a privacy zone",
        Hindrance.WORTHLESS: "would give a picture that the rules score 0",
    }[Hindrance(hindrance)]


def _reason(camera: Camera, offset_m: Floats, pixels_per_m: float, angle_deg: float, axis: str) -> str:
    side = compass(np.degrees(np.arctan2(*-offset_m)))
    stands = f"{'' if camera.is_ptz else 'fixed, '}{np.hypot(*offset_m):.0f} m to the {side}"
    if axis:
        aspect = next(word for most_deg, word in _ASPECT_BY_ANGLE_DEG.items() if round(angle_deg) <= most_deg)
        looks = f"looks {aspect} {axis} ({angle_deg:.0f}°)"
    else:
        looks = "no road is near, so the worst angle is assumed"
    task = next((word for least, word in _DETAIL_BY_PIXELS_PER_M.items() if pixels_per_m >= least), None)
    return (
        f"{stands}; {looks}; {f'enough detail to {task}' if task else 'too little detail to detect'} a person"
    )
