"""Keeps in touch with one camera: reads it, and while it is live, moves it."""

import asyncio
import logging
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import SecretStr

from brb.errors import InputError
from scheduler.live.onvif.calibration import Lens, Position
from scheduler.live.onvif.connections import Connections
from scheduler.live.onvif.errors import CameraError, LoginRefused, RequestRefused
from scheduler.live.onvif.witness import Order, Reading, Verdict, Witness
from scheduler.site.model import Camera, View

if TYPE_CHECKING:
    from scheduler.live.onvif.device import Device

_COMMAND_KEEPS_S = 2.0  # the room repeats what it still wants
_POLLS_WHILE_STILL, _POLLS_WHILE_ADVISORY = 3, 10
_LONGEST_RETRY_S = 30.0
_LOGIN_RETRY_S = 900.0  # cameras lock an account after a few failed logins
_PATIENCES_AFTER_FAILING = 10
_SAME_VIEW = 0.03  # as a share of the field

State = Literal["connecting", "ready", "moving", "left alone", "failing", "unreachable"]


@dataclass(frozen=True)
class CameraStatus:
    live: bool
    state: State
    problem: str
    """It reads on from the camera's name."""
    remedy: str
    view: View | None
    """As read back, where there is a calibration or the camera rests at a preset."""
    preset: str
    position: Position | None
    resumes_in_s: float | None

    def as_json(self) -> dict[str, Any]:
        position = self.position and {
            axis: None if math.isnan(value) else round(value, 4)
            for axis, value in self.position._asdict().items()
        }
        view = self.view and {name: round(angle_deg, 2) for name, angle_deg in self.view._asdict().items()}
        return vars(self) | {"view": view, "position": position}


class _Command(NamedTuple):
    view: View
    preset: str


class _Pause(NamedTuple):
    state: State
    why: InputError
    until_s: float


class Link:
    """Everything here runs on one event loop."""

    def __init__(self, camera: Camera, settings: Connections, password: SecretStr) -> None:
        self.camera, self._settings, self._password = camera, settings, password
        self._connection = settings.cameras[camera.id]
        self._lens = Lens(camera, self._connection.zoom_marks)
        self._witness = Witness(settings, camera.slew_dps)
        self._woken = asyncio.Event()
        self._wanted: _Command | None = None
        self._wanted_s = self._held_s = -math.inf
        self._sent: _Command | None = None
        self._reading: Reading | None = None
        self._pause: _Pause | None = None
        self._outage: CameraError | None = None
        self._out_of_reach: CameraError | None = None
        self.is_live = False
        self.verdict: Verdict | None = None
        """On the latest move."""

    def set_live(self, live: bool) -> None:
        if live and not self.camera.presets and not self._connection.calibration:
            raise InputError(
                f"camera {self.camera.id!r} has no calibration",
                "Run `brb camera calibrate`, or list its presets in presets.csv, and restart the server.",
            )
        self.is_live, self._wanted, self._sent, self._out_of_reach = live, None, None, None
        self._woken.set()

    def command(self, view: View, preset: str, by_operator: bool = False, is_held: bool = False) -> None:
        """Only the latest command counts. One that an operator has just given also ends a pause."""
        if not self.is_live:
            return
        if by_operator:
            self._pause = self._sent = None
        self._wanted, self._wanted_s = _Command(view, preset), time.monotonic()
        self._held_s = self._wanted_s if is_held else -math.inf
        if self._due() and not self._outage:
            self._woken.set()

    def status(self) -> CameraStatus:
        pause, position = self._present_pause(), self._reading and self._reading.position
        state: State = "moving" if self._witness.order else "ready" if self._reading else "connecting"
        if self._outage or pause:
            state = pause.state if pause and not self._outage else "unreachable"
        why = self._outage or (pause and pause.why) or self._out_of_reach
        preset = self._witness.preset if self._reading else ""
        view = self.camera.presets.get(preset)
        if position and (calibration := self._connection.calibration):
            view = View(*calibration.direction_deg(*position[:2]), self._lens.fov_deg(position.zoom))
        return CameraStatus(
            self.is_live,
            state,
            why.problem if why else "",
            why.remedy if why else "",
            view,
            preset,
            position,
            round(pause.until_s - time.monotonic(), 1) if pause and not self._stays_put() else None,
        )

    async def run(self, wsdl: dict[str, Any]) -> None:
        from scheduler.live.onvif.device import open_device

        retry_s = self._settings.poll_s
        while True:
            try:
                async with open_device(
                    wsdl, self._connection, self._password, self._settings.timeout_s
                ) as device:
                    while True:
                        await self._take_turn(device)
                        retry_s = self._settings.poll_s
            except CameraError as error:
                outage = error
            except Exception as error:  # noqa: BLE001 (no reply may end the link while the camera counts as well)
                outage = CameraError(f"gave an answer that could not be used ({type(error).__name__})")
            if not self._outage or self._outage.problem != outage.problem:
                logging.getLogger("brb").warning("Camera %s %s", self.camera.id, outage)
            self._outage, self._reading, self._sent = outage, None, None
            retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
            await self._rest(_LOGIN_RETRY_S if isinstance(outage, LoginRefused) else retry_s)

    async def _take_turn(self, device: "Device") -> None:
        """Reading comes first, so that no move is sent over an operator's."""
        asked_s, reading = time.monotonic(), await device.read()
        if self._witness.position and not reading.position:
            raise CameraError("no longer reports its position")
        self._reading, self._outage = reading, None
        self._heed(self._witness.see(asked_s, reading))
        if command := self._due():
            try:
                await self._send(device, command)
            except RequestRefused as refusal:
                self._witness.forget_order()
                self._fail(refusal)
        await asyncio.sleep(self._settings.poll_s)
        if not self._witness.order and not self._due():
            polls = _POLLS_WHILE_STILL if self.is_live else _POLLS_WHILE_ADVISORY
            await self._rest((polls - 1) * self._settings.poll_s)

    async def _send(self, device: "Device", command: _Command) -> None:
        if command.preset:
            preset = await device.preset(command.preset)  # each time, since operators save presets anew
            if self._due():
                self._note_sent(command, Order(preset.position, command.preset))
                await device.go_to(preset)
        elif goal := self._goal(device, command.view):
            self._note_sent(command, Order(goal))
            await device.move(goal)
        else:
            self._sent, view = command, command.view
            self._out_of_reach = CameraError(
                f"cannot reach pan {view.pan_deg:.0f}°, tilt {view.tilt_deg:.0f}°",
                "If it cannot pan all the way round, give pan_min_deg and pan_max_deg in cameras.csv.",
            )

    def _goal(self, device: "Device", view: View) -> Position | None:
        """None if the camera's limits would leave it showing something else."""
        if not (calibration := self._connection.calibration):
            raise RequestRefused("has no calibration", "Run `brb camera calibrate`.")
        if unfit := device.cannot_aim(self.camera):
            raise unfit
        goal = device.nearest_reachable(
            Position(*calibration.pan_and_tilt(view), self._lens.zoom(view.fov_deg))
        )
        return goal if calibration.miss_deg(goal.pan, goal.tilt, view) <= view.fov_deg / 4 else None

    def _note_sent(self, command: _Command, order: Order) -> None:
        """Before the request, since a camera may act on one that it never answers."""
        self._witness.sent(time.monotonic(), order)
        self._sent, self._out_of_reach, self.verdict = command, None, None

    def _heed(self, verdict: Verdict | None) -> None:
        self.verdict = verdict or self.verdict
        if verdict is Verdict.UNANSWERED:
            self._sent = None
        elif verdict is Verdict.IGNORED:
            remedy = "Check that no other system has locked it, and that the user may move it."
            self._fail(CameraError("accepts moves but does not move", remedy))
        elif verdict in (Verdict.MOVED_FROM_OUTSIDE, Verdict.STOPPED_SHORT):
            what = (
                "was stopped short of its goal"
                if verdict is Verdict.STOPPED_SHORT
                else "was moved from outside"
            )
            why = CameraError(f"{what}, so it is left alone", "To have it back sooner, send it to a spot.")
            self._pause = _Pause("left alone", why, time.monotonic() + self._settings.leave_alone_s)
            self._sent = None

    def _fail(self, why: CameraError) -> None:
        if not self._pause or self._pause.why.problem != why.problem:
            logging.getLogger("brb").warning("Camera %s %s", self.camera.id, why)
        until_s = time.monotonic() + _PATIENCES_AFTER_FAILING * self._settings.patience_s
        self._pause, self._sent = _Pause("failing", why, until_s), None

    def _present_pause(self) -> _Pause | None:
        pause = self._pause
        return pause if pause and (time.monotonic() < pause.until_s or self._stays_put()) else None

    def _stays_put(self) -> bool:
        """Whoever took a camera and then used the joystick does not want it back at the view they took."""
        is_held = time.monotonic() - self._held_s <= _COMMAND_KEEPS_S
        return is_held and self._pause is not None and self._pause.state == "left alone"

    def _due(self) -> _Command | None:
        if not self._wanted or self._present_pause() or time.monotonic() - self._wanted_s > _COMMAND_KEEPS_S:
            return None
        return None if self._sent and _is_same(self._sent, self._wanted) else self._wanted

    async def _rest(self, longest_s: float) -> None:
        self._woken.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(longest_s):
                await self._woken.wait()


def _is_same(one: _Command, other: _Command) -> bool:
    gaps_deg = (abs(math.remainder(a - b, 360)) for a, b in zip(one.view, other.view, strict=True))
    return one.preset == other.preset and max(gaps_deg) <= _SAME_VIEW * other.view.fov_deg
