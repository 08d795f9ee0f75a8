"""What people decide about cameras: who holds one, which are out of service, and which really move."""

import time
from dataclasses import dataclass

import numpy as np

from brb.errors import InputError, did_you_mean
from scheduler.cameras.frame import pan_position_deg, pan_travel_deg
from scheduler.cameras.sight import Sight
from scheduler.live.audit import SCHEDULER, AuditLog
from scheduler.live.refusals import Conflict, NotFound
from scheduler.live.store import Store
from scheduler.site.model import Camera, Site, View

_ROUNDING_DEG = 0.01


@dataclass(frozen=True)
class Hold:
    time_s: float
    who: str
    why: str
    view: View
    preset: str


class Controls:
    """`sight` holds every camera that can be mounted, those out of service too."""

    def __init__(self, site: Site, store: Store, sight: Sight) -> None:
        self.cameras = {camera.id: camera for camera in site.cameras}
        self._listed_offline = frozenset(camera.id for camera in site.cameras if not camera.online)
        self._store = store
        self._sight = sight
        self._audit = AuditLog(store)
        for camera_id, hold in self.holds().items():
            try:
                self._check_view(self.movable(camera_id), hold.view, hold.preset)
            except InputError as error:
                self._release(SCHEDULER, camera_id, f"The site has changed: {error.problem}.")

    def camera(self, camera_id: str) -> Camera:
        if camera_id not in self.cameras:
            raise NotFound(f"there is no camera {camera_id!r}", did_you_mean(camera_id, self.cameras))
        return self.cameras[camera_id]

    def holds(self) -> dict[str, Hold]:
        return {
            camera: Hold(time_s, who, why, View(*view), preset)
            for camera, time_s, who, why, *view, preset in self._store.rows("SELECT * FROM holds")
        }

    def offline(self) -> frozenset[str]:
        online = dict(
            map(tuple, self._store.rows("SELECT camera, online FROM camera_switches WHERE online >= 0"))
        )
        candidates = (self._listed_offline | online.keys()) & self.cameras.keys()
        return frozenset(camera for camera in candidates if not online.get(camera))

    def live(self) -> frozenset[str]:
        return frozenset(row[0] for row in self._store.rows("SELECT camera FROM camera_switches WHERE live"))

    def movable(self, camera_id: str) -> Camera:
        if not (camera := self.camera(camera_id)).is_ptz:
            raise Conflict(f"camera {camera_id!r} is fixed", "Choose one that can turn.")
        if camera_id in self.offline():
            raise Conflict(f"camera {camera_id!r} is out of service", "Put it back in service first.")
        if camera_id not in self._sight.position_by_id:
            raise Conflict(
                f"camera {camera_id!r} is inside a building", "Correct its position in cameras.csv."
            )
        return camera

    def take(self, who: str, camera_id: str, view: View, preset: str, why: str, take_over: bool) -> None:
        with self._store.transaction():
            self._check_view(self.movable(camera_id), view, preset)
            held = self.holds().get(camera_id)
            if held and held.who != who and not take_over:
                raise Conflict(
                    f"{held.who} holds camera {camera_id!r}", "Ask them to release it, or take it over."
                )
            if held and (held.who, held.view, held.preset) == (who, view, preset):
                return
            since_s, why = (held.time_s, why or held.why) if held and held.who == who else (time.time(), why)
            row = (camera_id, since_s, who, why, *view, preset)
            self._store.write("REPLACE INTO holds VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)
            taken_from = {"taken_from": held.who} if held and held.who != who else {}
            self._audit.record(
                who, "camera.take", camera_id, why, **view._asdict(), preset=preset, **taken_from
            )

    def release(self, who: str, camera_id: str, why: str) -> None:
        self._release(who, self.camera(camera_id).id, why)

    def set_online(self, who: str, camera_id: str, online: bool, why: str) -> None:
        camera = self.camera(camera_id)
        with self._store.transaction():
            if online == (camera_id in self.offline()):
                # Where the switch agrees with cameras.csv it is cleared, so that later edits there count.
                self._set_switch(camera_id, "online", None if online == camera.online else online)
                self._audit.record(who, "camera.online" if online else "camera.offline", camera_id, why)
                self._release(who, camera_id, "It went out of service.")

    def set_live(self, who: str, camera_id: str, live: bool, why: str) -> None:
        with self._store.transaction():
            if live != (camera_id in self.live()):
                self._set_switch(camera_id, "live", live)
                self._audit.record(who, "camera.live" if live else "camera.advisory", camera_id, why)

    def _set_switch(self, camera_id: str, switch: str, value: bool | None) -> None:
        self._store.write("INSERT OR IGNORE INTO camera_switches (camera) VALUES (?)", camera_id)
        self._store.write(f"UPDATE camera_switches SET {switch} = ? WHERE camera = ?", value, camera_id)

    def _release(self, who: str, camera_id: str, why: str) -> None:
        with self._store.transaction():
            if held := self.holds().get(camera_id):
                self._store.write("DELETE FROM holds WHERE camera = ?", camera_id)
                self._audit.record(who, "camera.release", camera_id, why, held_by=held.who)

    def _check_view(self, camera: Camera, view: View, preset: str) -> None:
        if (camera.presets or preset) and camera.presets.get(preset) != view:
            raise InputError(
                f"camera {camera.id!r} holds only its presets", did_you_mean(preset, camera.presets)
            )
        if not camera.presets:
            pan_deg = float(pan_position_deg(camera, np.array(view.pan_deg)))
            if (
                camera.pan_limits_deg
                and not -_ROUNDING_DEG <= pan_deg <= pan_travel_deg(camera) + _ROUNDING_DEG
            ):
                remedy = "It pans clockwise from {:g}° to {:g}°.".format(*camera.pan_limits_deg)
                raise InputError(f"camera {camera.id!r} cannot pan to {view.pan_deg:g}°", remedy)
            if not camera.min_fov_deg - _ROUNDING_DEG <= view.fov_deg <= camera.fov_deg + _ROUNDING_DEG:
                remedy = f"Its field runs from {camera.min_fov_deg:g}° to {camera.fov_deg:g}°."
                raise InputError(f"camera {camera.id!r} cannot zoom to {view.fov_deg:g}°", remedy)
        if self._sight.shows_private(self._sight.position_by_id[camera.id], np.array([view], dtype=float))[0]:
            raise InputError("that view shows a privacy zone", "Turn away from it, or zoom in.")
