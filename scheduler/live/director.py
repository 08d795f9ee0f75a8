"""One tick of the room: decides where every camera points, and records each change."""

import logging
import sqlite3
import threading
import time
from collections import deque
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Literal

from scheduler.cameras.frame import fixed_view
from scheduler.cameras.planner import Tour
from scheduler.cameras.sight import Sight
from scheduler.cameras.tracking import Assignment, Change, Targets, Tick, Tracker
from scheduler.live.audit import SCHEDULER, AuditLog, Deed, moment
from scheduler.live.controls import Controls, Hold
from scheduler.live.event_targets import EventTargets
from scheduler.live.events import Events
from scheduler.live.onvif import CameraStatus
from scheduler.live.rig import Command, Rig
from scheduler.live.rule_history import RuleHistory
from scheduler.live.targets import SOURCE_MARK, Frame, Frames
from scheduler.site.model import Camera, Site, View

_MOST_UNWRITTEN = 100_000

Duty = Literal["tour", "tracking", "held", "outside", "fixed", "idle", "offline"]


@dataclass(slots=True)  # thousands are made each tick, and a frozen one takes thrice as long
class CameraState:
    id: str
    duty: Duty
    pan_deg: float | None = None
    tilt_deg: float | None = None
    fov_deg: float | None = None
    preset: str = ""
    why: str = ""
    source: str = ""
    """The feed whose target it follows."""
    target: str = ""
    quality: float | None = None
    held_by: str = ""
    held_since: datetime | None = None

    @property
    def view(self) -> View | None:
        if self.pan_deg is None or self.tilt_deg is None or self.fov_deg is None:
            return None
        return View(self.pan_deg, self.tilt_deg, self.fov_deg)


def _following(assignment: Assignment) -> CameraState:
    source, _, target = assignment.target.partition(SOURCE_MARK)
    return CameraState(
        assignment.camera,
        "tracking",
        *assignment.view,
        assignment.preset,
        assignment.reason,
        source,
        target,
        assignment.quality,
    )


@dataclass(frozen=True)
class TargetColumns:
    source: list[str]
    id: list[str]
    x_m: list[float]
    y_m: list[float]
    priority: list[float]


@dataclass(frozen=True, eq=False)
class Scene:
    """What one tick decided. All who ask for it share what is worked out from it."""

    cameras: dict[str, Camera]
    targets: Targets
    tick: Tick
    holds: dict[str, Hold]
    offline: dict[str, str]
    outside: dict[str, str]
    """Real cameras that are not doing as they are told, and why."""
    links: dict[str, CameraStatus]

    @cached_property
    def tracking(self) -> list[CameraState]:
        return list(map(_following, self.tick.assignments))

    @cached_property
    def states(self) -> dict[str, CameraState]:
        tracking = {state.id: state for state in self.tracking}
        return {name: tracking.get(name) or self._state(camera) for name, camera in self.cameras.items()}

    @cached_property
    def target_columns(self) -> TargetColumns:
        parts = [key.partition(SOURCE_MARK) for key in self.targets.ids]
        x_m, y_m = self.targets.positions_m.round(1).T.tolist()
        sources, ids = [part[0] for part in parts], [part[2] for part in parts]
        return TargetColumns(sources, ids, x_m, y_m, self.targets.priorities.tolist())

    def _state(self, camera: Camera) -> CameraState:
        if camera.id in self.offline:
            return CameraState(camera.id, "offline", why=f"It {self.offline[camera.id]}.")
        if hold := self.holds.get(camera.id):
            held = CameraState(camera.id, "held", *hold.view, hold.preset, hold.why)
            state = self._outside_state(camera.id) or held
            return replace(state, held_by=hold.who, held_since=moment(hold.time_s))
        if outside := self._outside_state(camera.id):
            return outside
        if not camera.is_ptz and (view := fixed_view(camera)):
            return CameraState(camera.id, "fixed", *view)
        if stop := self.tick.touring.get(camera.id):
            return CameraState(camera.id, "tour", *stop.view, stop.preset)
        return CameraState(camera.id, "idle")

    def _outside_state(self, camera_id: str) -> CameraState | None:
        """With the view read back, if there is one."""
        if camera_id not in self.outside:
            return None
        link, why = self.links[camera_id], f"It {self.outside[camera_id]}."
        pan_deg, tilt_deg, fov_deg = link.view or (None, None, None)
        return CameraState(camera_id, "outside", pan_deg, tilt_deg, fov_deg, link.preset, why)


class Director:
    """Safe to share between threads: ticks take turns."""

    def __init__(
        self,
        site: Site,
        sight: Sight,
        rules: RuleHistory,
        controls: Controls,
        events: Events,
        rig: Rig,
        audit: AuditLog,
    ) -> None:
        self._rules, self._controls, self._rig = rules, controls, rig
        self._audit = audit
        self._tracker = Tracker(site, rules.current()[1], sight)
        self._unmounted = {note.camera: note.text for note in sight.notes if note.needs_attention}
        self._frames, self._event_targets = Frames(), EventTargets(events)
        self._turn = threading.Lock()
        self._unwritten: deque[Deed] = deque(maxlen=_MOST_UNWRITTEN)
        self._outside: dict[str, str] = {}
        self.problem = ""
        self.tick()

    def set_tours(self, tours: tuple[Tour, ...]) -> None:
        with self._turn:
            self._tracker.set_tours(tours)

    def see(self, frame: Frame) -> tuple[Scene, bool]:
        """Tick on a new frame. Also says whether it was new."""
        with self._turn:
            is_new = self._frames.accept(frame)
            return self._tick() if is_new else self.scene, is_new

    def tick(self, aimed: str | None = None) -> Scene:
        """`aimed` is a camera that an operator has just aimed, if only at the view that it was held at."""
        with self._turn:
            return self._tick(aimed)

    def tick_if_idle(self, for_s: float) -> None:
        """The clock's ticks never compete with those of a feed."""
        if not self._turn.locked() and time.monotonic() - self.ticked_s >= for_s:
            self.tick()

    def _tick(self, aimed: str | None = None) -> Scene:
        now_s = time.monotonic()
        holds, outside, links = self._controls.holds(), self._rig.unavailable, self._rig.statuses
        offline = self._unmounted | dict.fromkeys(self._controls.offline(), "is out of service")
        for camera in holds.keys() - offline.keys():
            self._tracker.moved(camera, holds[camera].view)
        for camera in self._outside.keys() - outside.keys() - offline.keys():
            if view := links[camera].view:
                self._tracker.moved(camera, view)
        if (quality := self._rules.current()[1]) is not self._tracker.quality:
            self._tracker.quality = quality
        targets = self._frames.targets(now_s, self._event_targets.frame(now_s))
        tick = self._tracker.tick(now_s, targets, holds.keys() | offline.keys() | outside.keys())
        self.scene = scene = Scene(self._controls.cameras, targets, tick, holds, offline, outside, links)
        self._rig.command(self._commands(scene, aimed))
        self._record(tick, outside)
        self._outside, self.ticked_s = outside, time.monotonic()
        return scene

    def _commands(self, scene: Scene, aimed: str | None) -> dict[str, Command]:
        commands = {}
        for camera in self._rig.cameras - scene.offline.keys():
            if hold := scene.holds.get(camera):
                commands[camera] = Command(hold.view, hold.preset, by_operator=camera == aimed, is_held=True)
            elif (state := scene.states[camera]).duty in ("tracking", "tour") and state.view:
                commands[camera] = Command(state.view, state.preset)
        return commands

    def _record(self, tick: Tick, outside: dict[str, str]) -> None:
        """Cameras carry on if the log cannot be written. What is owed to it is written when it can be."""
        if tick.changes:
            assignments = {assignment.camera: assignment for assignment in tick.assignments}
            self._unwritten.extend(_deed(change, assignments.get(change.camera)) for change in tick.changes)
        for camera in outside.keys() ^ self._outside.keys():
            action, why = (
                ("camera.outside", f"It {outside[camera]}.") if camera in outside else ("camera.back", "")
            )
            self._unwritten.append(Deed(SCHEDULER, action, camera, why, {}))
        try:
            if self._unwritten:
                self._audit.record_all(self._unwritten)
        except sqlite3.OperationalError as error:
            if not self.problem:
                self.problem = f"The audit log cannot be written ({error}). Check the disk."
                logging.getLogger("brb").error(self.problem)
        else:
            self._unwritten.clear()
            self.problem = ""


def _deed(change: Change, assignment: Assignment | None) -> Deed:
    detail: dict[str, object] = {"target": None}
    if assignment:
        source, _, target = assignment.target.partition(SOURCE_MARK)
        view = {name: round(angle_deg, 2) for name, angle_deg in assignment.view._asdict().items()}
        detail = {"source": source, "target": target, **view, "preset": assignment.preset}
    return Deed(SCHEDULER, "camera.assign", change.camera, change.reason, detail)
