"""One camera's pan, tilt and zoom, as the ONVIF PTZ service offers them."""

import math
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any, NamedTuple

from pydantic import SecretStr

from brb.errors import did_you_mean
from scheduler.live.onvif.calibration import Position
from scheduler.live.onvif.connections import Connection
from scheduler.live.onvif.errors import CameraError, RequestRefused
from scheduler.live.onvif.soap import MEDIA, PTZ, Channel, part
from scheduler.live.onvif.witness import Reading
from scheduler.site.model import Camera

_GENERIC = "PositionGenericSpace"


class Preset(NamedTuple):
    token: str
    name: str
    position: Position | None


class _Axis(NamedTuple):
    """A range in the camera's own space, which is scaled to run from `start` to 1."""

    low: float
    high: float
    start: float

    def scaled(self, own: float) -> float:
        return self.start + (own - self.low) / (self.high - self.low) * (1 - self.start)

    def own(self, scaled: float) -> float:
        own = self.low + (scaled - self.start) / (1 - self.start) * (self.high - self.low)
        return min(max(round(own, 5), self.low), self.high)


def _axis(space: Any, name: str, start: float) -> _Axis:
    low, high = part(space, name, "Min"), part(space, name, "Max")
    if low is None or high is None or not low < high:
        return _Axis(start, 1, start)
    return _Axis(low, high, start) if math.isfinite(high - low) else _Axis(-180, 180, start)  # endless pan


def _space(offered: Any, default: str | None) -> Any:
    """Positions are reported in the configuration's default space, so moves are made in it too."""
    uris = [(part(space, "URI") or "").strip() for space in offered or ()]
    wanted = (default or "").strip()
    return next(
        (offered[row] for row, uri in enumerate(uris) if uri == wanted),
        next((offered[row] for row, uri in enumerate(uris) if uri.endswith(_GENERIC)), None),
    )


class Device:
    def __init__(
        self, channel: Channel, profile: str, configuration: Any, spaces: Any, trusted: bool
    ) -> None:
        self.channel, self.profile, self._trusts_position = channel, profile, trusted
        turning = _space(
            part(spaces, "AbsolutePanTiltPositionSpace"),
            part(configuration, "DefaultAbsolutePantTiltPositionSpace"),  # the schema's own spelling
        )
        zooming = _space(
            part(spaces, "AbsoluteZoomPositionSpace"), part(configuration, "DefaultAbsoluteZoomPositionSpace")
        )
        self.turning_space: str | None = part(turning, "URI")
        self.zooming_space: str | None = part(zooming, "URI")
        self._axes = _axis(turning, "XRange", -1), _axis(turning, "YRange", -1), _axis(zooming, "XRange", 0)
        turning_limits, zoom_limits = (
            limits if part(limits, "URI") == space else None
            for name, space in (("PanTiltLimits", self.turning_space), ("ZoomLimits", self.zooming_space))
            for limits in [part(configuration, name, "Range")]
        )
        ranges = part(turning_limits, "XRange"), part(turning_limits, "YRange"), part(zoom_limits, "XRange")
        self.limits = tuple(map(_limits, self._axes, ranges))
        """The lowest and highest pan, tilt and zoom."""

    def cannot_aim(self, camera: Camera) -> RequestRefused | None:
        """Why the camera cannot take every view that `cameras.csv` allows it."""
        if not self.turning_space:
            return RequestRefused("has no absolute moves", "List its presets in presets.csv.")
        if not self.zooming_space and camera.min_fov_deg < camera.fov_deg:
            return RequestRefused(
                "has no absolute zoom", "In cameras.csv, set its min_fov_deg to its fov_deg."
            )
        return None

    def nearest_reachable(self, wanted: Position) -> Position:
        pan, tilt, zoom = (
            min(max(value, low), high) for value, (low, high) in zip(wanted, self.limits, strict=True)
        )
        return Position(pan, tilt, zoom if self.zooming_space else math.nan)

    async def read(self) -> Reading:
        try:
            status = await self._call("GetStatus")
        except RequestRefused:
            return Reading(None, None)
        is_moving = {"MOVING": True, "IDLE": False}.get(str(part(status, "MoveStatus", "PanTilt")).upper())
        return Reading(self._position(part(status, "Position")), is_moving)

    async def move(self, goal: Position) -> None:
        pan, tilt, zoom = map(_Axis.own, self._axes, goal)
        vector = {"PanTilt": {"x": pan, "y": tilt, "space": self.turning_space}}
        if self.zooming_space:
            vector["Zoom"] = {"x": zoom, "space": self.zooming_space}
        await self._call("AbsoluteMove", Position=vector)

    async def presets(self) -> list[Preset]:
        listed = []
        with suppress(RequestRefused):
            listed = [one for one in await self._call("GetPresets") or () if part(one, "token")]
        positions = [self._position(part(one, "PTZPosition")) for one in listed]
        # Some cameras give every preset the same made-up position.
        count = Counter(map(str, positions))
        return [
            Preset(one.token, part(one, "Name") or "", position if count[str(position)] == 1 else None)
            for one, position in zip(listed, positions, strict=True)
        ]

    async def preset(self, name: str) -> Preset:
        return find_preset(await self.presets(), name)

    async def go_to(self, preset: Preset) -> None:
        await self._call("GotoPreset", PresetToken=preset.token)

    async def _call(self, operation: str, **arguments: Any) -> Any:
        return await self.channel.call(PTZ, operation, ProfileToken=self.profile, **arguments)

    def _position(self, vector: Any) -> Position | None:
        own = part(vector, "PanTilt", "x"), part(vector, "PanTilt", "y"), part(vector, "Zoom", "x")
        pan, tilt, zoom = (
            axis.scaled(value) if isinstance(value, float) and math.isfinite(value) else math.nan
            for axis, value in zip(self._axes, own, strict=True)
        )
        if math.isnan(pan + tilt) or not self._trusts_position:
            return None
        return Position(math.remainder(pan, 2), tilt, zoom)


def _limits(axis: _Axis, given: Any) -> tuple[float, float]:
    low, high = part(given, "Min"), part(given, "Max")
    if low is None or high is None or not low < high:
        return axis.start, 1
    return max(axis.scaled(low), axis.start), min(axis.scaled(high), 1)


def find_preset(presets: list[Preset], name: str) -> Preset:
    """By name, or else by token."""
    found = [one for one in presets if one.name.strip().casefold() == name.casefold()]
    if len(found) > 1:
        raise RequestRefused(f"has several presets named {name!r}", "Use one's token in presets.csv.")
    if not (found := found or [one for one in presets if one.token == name]):
        raise RequestRefused(
            f"has no preset {name!r}", did_you_mean(name, [one.name or one.token for one in presets])
        )
    return found[0]


@asynccontextmanager
async def open_device(
    wsdl: dict[str, Any], connection: Connection, password: SecretStr, timeout_s: float
) -> AsyncIterator[Device]:
    """Log in and read what the camera can do. Nothing moves."""
    async with aclosing(Channel(wsdl, connection, password, timeout_s)) as channel:
        services = await channel.find_services()
        if PTZ not in services:
            raise CameraError("has no PTZ service", "Only cameras that pan and tilt need a connection.")
        if MEDIA in services:
            profile, configuration = _profile(await channel.call(MEDIA, "GetProfiles"), connection.profile)
        elif profile := connection.profile:
            configuration = next(iter(await channel.call(PTZ, "GetConfigurations") or ()), None)
        else:
            raise CameraError("does not list its profiles", "Give a profile's token with --profile.")
        spaces = None
        if token := part(configuration, "token"):
            with suppress(RequestRefused):
                options = await channel.call(PTZ, "GetConfigurationOptions", ConfigurationToken=token)
                spaces = part(options, "Spaces")
        yield Device(channel, profile, configuration, spaces, connection.reports_position)


def _profile(listed: Any, wanted: str) -> tuple[str, Any]:
    able = [one for one in listed or () if part(one, "PTZConfiguration") and part(one, "token")]
    for profile in able:
        if wanted in ("", profile.token, part(profile, "Name")):
            return profile.token, profile.PTZConfiguration
    if able:
        raise CameraError(f"has no profile {wanted!r}", did_you_mean(wanted, [one.token for one in able]))
    raise CameraError("has no profile that can pan and tilt", "Add PTZ to one in the camera's own pages.")
