"""Setting a camera up: connecting, checking, calibrating and a trial move. Only the last moves it."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

import numpy as np
from pydantic import SecretStr

from brb.errors import InputError, did_you_mean
from scheduler.cameras.look import Lookout
from scheduler.cameras.mounting import mount_cameras
from scheduler.cameras.sight import Sight
from scheduler.live.onvif.calibration import (
    Lens,
    Mark,
    Position,
    ZoomMark,
    fit_calibration,
    still_needed,
)
from scheduler.live.onvif.connections import (
    Connection,
    Connections,
    read_connections,
    read_passwords,
    save_connection,
)
from scheduler.live.onvif.device import Device, find_preset, open_device
from scheduler.live.onvif.errors import CameraError, RequestRefused
from scheduler.live.onvif.link import CameraStatus, Link
from scheduler.live.onvif.soap import load_wsdl
from scheduler.live.onvif.witness import Verdict
from scheduler.site.model import Camera, Site, View

_NEAREST_LANDMARK_M, _FARTHEST_LANDMARK_M = 5, 20_000
_SAME_ZOOM = 0.03
_LONGEST_TRIAL_S = 120


@dataclass(frozen=True)
class Findings:
    """What a camera says of itself."""

    id: str
    address: str
    login: str
    clock_ahead_s: float | None
    profile: str
    absolute_moves: bool
    reports_position: bool
    presets: list[str]
    to_do: list[str]
    """What stands between the camera and going live."""


class Fitter:
    """Works on one camera of a site, whether or not it is in service."""

    def __init__(self, site: Site, camera_id: str, settings: Connections | None = None) -> None:
        by_id = {camera.id: camera for camera in site.cameras}
        if camera_id not in by_id:
            raise InputError(f"there is no camera {camera_id!r}", did_you_mean(camera_id, by_id))
        if not by_id[camera_id].is_ptz:
            raise InputError(f"camera {camera_id!r} is fixed", "Only cameras that turn need a connection.")
        self._camera = replace(by_id[camera_id], online=True)
        self._site = replace(site, cameras=(self._camera,))
        self._settings = settings or read_connections(site.folder)
        self._password = read_passwords(site.folder).get(camera_id, SecretStr(""))

    @property
    def connection(self) -> Connection:
        if self._camera.id not in self._settings.cameras:
            raise InputError(
                f"camera {self._camera.id!r} has no connection", "Set one up with `brb camera connect`."
            )
        return self._settings.cameras[self._camera.id]

    async def connect(self, connection: Connection, password: SecretStr) -> Findings:
        """Try a connection, and save it if it works. What was learnt of the camera before is kept."""
        if earlier := self._settings.cameras.get(self._camera.id):
            connection = earlier.model_copy(update=connection.model_dump(exclude_unset=True))
        self._password = password
        findings = await self._examine(connection)
        self._save(connection)
        return findings

    async def check(self) -> Findings:
        try:
            return await self._examine(self.connection)
        except _Unusable as error:
            return Findings(
                self._camera.id, self.connection.address, "", None, "", False, False, [], [str(error)]
            )

    async def add_landmark(
        self, spot_m: tuple[float, float], height_m: float, frame_m: float | None, reset: bool
    ) -> str:
        """Learn from where the camera points now. Returns what `still_needed` says."""
        camera, known = self._mounted(), self.connection
        east_m, north_m, up_m = spot_m[0] - camera.x_m, spot_m[1] - camera.y_m, height_m - camera.height_m
        if not _NEAREST_LANDMARK_M <= (ground_m := math.hypot(east_m, north_m)) <= _FARTHEST_LANDMARK_M:
            remedy = f"Choose one from {_NEAREST_LANDMARK_M} m to {_FARTHEST_LANDMARK_M // 1000} km away."
            raise InputError(f"the landmark is {ground_m:,.0f} m from the camera", remedy, place="--at")
        if reset:
            known = known.model_copy(update={"marks": (), "zoom_marks": (), "calibration": None})
        position = await self._resting_position()
        mark = Mark(
            pan=round(position.pan, 5),
            tilt=round(position.tilt, 5),
            pan_deg=round(math.degrees(math.atan2(east_m, north_m)) % 360, 2),
            tilt_deg=round(math.degrees(math.atan2(up_m, ground_m)), 2),
        )
        # The same landmark again replaces its mark, since it says nothing of the scale.
        marks = (
            *(one for one in known.marks if (one.pan_deg, one.tilt_deg) != (mark.pan_deg, mark.tilt_deg)),
            mark,
        )
        zoom_marks = known.zoom_marks
        if frame_m:
            fov_deg = 2 * math.degrees(math.atan(frame_m / 2 / math.hypot(ground_m, up_m)))
            zoom_marks = _with_zoom_mark(camera, zoom_marks, position.zoom, fov_deg)
        needed = still_needed(marks)
        calibration = known.calibration if needed else fit_calibration(marks)
        self._save(
            known.model_copy(update={"marks": marks, "zoom_marks": zoom_marks, "calibration": calibration})
        )
        return needed

    def view_of_spot(self, spot_m: tuple[float, float]) -> tuple[View, str]:
        look = Lookout(self._site).rank(spot_m)
        if not look.offers:
            raise InputError(f"camera {self._camera.id!r} cannot show that spot", look.verdict)
        return look.offers[0].view, look.offers[0].preset

    def view_of_preset(self, preset: str) -> tuple[View, str]:
        presets = self._mounted().presets
        if preset not in presets:
            raise InputError(
                f"presets.csv gives camera {self._camera.id!r} no preset {preset!r}",
                did_you_mean(preset, presets),
            )
        if Sight(self._site).shows_private(0, np.array([presets[preset]], dtype=float))[0]:
            raise InputError(f"preset {preset!r} shows a privacy zone", "Choose another.")
        return presets[preset], preset

    def trial_link(self) -> Link:
        """A link that is live, as the room's would be."""
        settings = self._settings.model_copy(update={"cameras": {self._camera.id: self.connection}})
        link = Link(self._camera, settings, self._password)
        link.set_live(True)
        return link

    def _mounted(self) -> Camera:
        usable, notes = mount_cameras(self._site)
        if not usable:
            raise InputError(f"camera {self._camera.id!r} {notes[0].text}", "Correct it in cameras.csv.")
        return usable[0]

    def _save(self, connection: Connection) -> None:
        save_connection(self._site.folder, self._camera.id, connection, self._password)
        self._settings = read_connections(self._site.folder)

    @asynccontextmanager
    async def _opened(self, connection: Connection) -> AsyncIterator[Device]:
        try:
            async with open_device(
                await load_wsdl(), connection, self._password, self._settings.timeout_s
            ) as device:
                yield device
        except CameraError as error:
            raise _Unusable(f"camera {self._camera.id!r} {error.problem}", error.remedy) from None

    async def _resting_position(self) -> Position:
        async with self._opened(self.connection) as device:
            first = (await device.read()).position
            await asyncio.sleep(2 * self._settings.poll_s)
            second = (await device.read()).position
            if not first or not second:
                raise CameraError("reports no position", "It can still be used by its presets.")
            if math.dist(first[:2], second[:2]) > self._settings.jitter:
                raise CameraError("is still moving", "Centre the landmark, let go, and try again.")
            return second

    async def _examine(self, connection: Connection) -> Findings:
        async with self._opened(connection) as device:
            position, presets = (await device.read()).position, await device.presets()
            clock_ahead_s = await device.channel.read_clock()
        faults = []
        for name in self._camera.presets:
            try:
                find_preset(presets, name)
            except RequestRefused as missing:
                faults.append(missing)
        if not self._camera.presets and (unfit := device.cannot_aim(self._camera)):
            faults.append(unfit)
        elif not self._camera.presets and not connection.calibration:
            remedy = "Run `brb camera calibrate`." if position else "It reports no position: use its presets."
            faults.append(RequestRefused("has no calibration", remedy))
        return Findings(
            self._camera.id,
            connection.address,
            device.channel.login,
            clock_ahead_s and round(clock_ahead_s),
            device.profile,
            bool(device.turning_space),
            bool(position),
            [preset.name or preset.token for preset in presets],
            [f"camera {self._camera.id!r} {fault}" for fault in faults],
        )


class _Unusable(InputError):
    """A `CameraError`, with the camera named."""


def _with_zoom_mark(
    camera: Camera, marks: tuple[ZoomMark, ...], zoom: float, fov_deg: float
) -> tuple[ZoomMark, ...]:
    if math.isnan(zoom):
        raise InputError(f"camera {camera.id!r} reports no zoom", "Leave the option out.", place="--frame-m")
    mark = ZoomMark(zoom=min(max(round(zoom, 4), 0), 1), fov_deg=min(max(round(fov_deg, 2), 0.1), 179))
    marks = (*(one for one in marks if abs(one.zoom - zoom) > _SAME_ZOOM), mark)
    Lens(camera, marks)
    return marks


async def check_cameras(site: Site, camera_ids: list[str]) -> list[Findings]:
    """Check these cameras, or else all that are connected, at the same time."""
    settings = read_connections(site.folder)
    if not (fitters := [Fitter(site, camera_id, settings) for camera_id in camera_ids or settings.cameras]):
        raise InputError("no camera is connected", "Start with `brb camera connect`.", file=site.folder)
    await load_wsdl()
    return await asyncio.gather(*(fitter.check() for fitter in fitters))


async def try_move(link: Link, view: View, preset: str) -> tuple[CameraStatus, bool]:
    """Make one move. Also says whether the position read back confirms it."""
    task = asyncio.create_task(link.run(await load_wsdl()))
    try:
        async with asyncio.timeout(_LONGEST_TRIAL_S):
            while not (status := link.status()).problem:
                if link.verdict in (Verdict.ARRIVED, Verdict.UNCONFIRMED):
                    return status, link.verdict is Verdict.ARRIVED
                link.command(view, preset)
                await asyncio.sleep(0.05)
        raise InputError(f"camera {link.camera.id!r} {status.problem}", status.remedy)
    except TimeoutError:
        raise InputError(
            f"camera {link.camera.id!r} never comes to rest", "Raise jitter in onvif.toml."
        ) from None
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
