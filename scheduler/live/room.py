"""The running room: its parts, and the threads that keep it going."""

import logging
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

from filelock import FileLock, Timeout

from brb.errors import InputError, did_you_mean
from brb.progress import Progress, silent
from scheduler.cameras.look import Look, Lookout
from scheduler.cameras.sight import Sight
from scheduler.detectors.counts.detector import site_detector
from scheduler.live.accounts import Accounts
from scheduler.live.advisor import Advisor
from scheduler.live.atlas import draw_atlas
from scheduler.live.audit import DAY_S, SCHEDULER, AuditLog
from scheduler.live.chores import Chore
from scheduler.live.controls import Controls
from scheduler.live.demands import Demands
from scheduler.live.director import Director
from scheduler.live.events import Events
from scheduler.live.keeper import PlanKeeper
from scheduler.live.refusals import Closing
from scheduler.live.rig import Rig
from scheduler.live.rule_history import RuleHistory
from scheduler.live.sensors import Sensors
from scheduler.live.spots import Locator, Point
from scheduler.live.store import Store
from scheduler.site.model import Camera, Site, View
from scheduler.site.names import Names

TICK_S = 0.25
"""The longest that the room goes without a tick. Each frame of targets sets one off too."""
RECEIPTS_KEPT_S = DAY_S

_STALLED_S = 5
_WIDE_TILT_DEG = -15


class Room:
    """It runs from when it is made until it is closed."""

    def __init__(self, site: Site, hours: float = 8, progress: Progress = silent) -> None:
        self.site, self.started_s = site, time.time()
        self._is_closing = threading.Event()
        with ExitStack() as self._parts:
            try:
                self._parts.enter_context(FileLock(site.folder / "room.lock", timeout=0, thread_local=False))
            except Timeout:
                raise InputError(
                    "this site is already being served", "Stop that server first.", file=site.folder
                ) from None
            self.store = self._parts.enter_context(Store(site.folder))
            self._assemble(hours, progress)
            self.audit.record(SCHEDULER, "room.start")
            self._chores = [
                Chore("The tick", lambda: self.director.tick_if_idle(TICK_S), TICK_S / 5),
                Chore("Planning", self.keeper.catch_up, TICK_S),
                Chore("Reading the rule file", self.rules.adopt_file, 2),
                Chore("Deleting old records", self.forget_old, 3600),
            ]
            for chore in self._chores:
                self._parts.enter_context(chore)
            self._parts.callback(self._is_closing.set)
            self._parts = self._parts.pop_all()

    def _assemble(self, hours: float, progress: Progress) -> None:
        progress("Opening the room", None)
        # Whether a camera is in service can change at any moment, so all are mounted.
        site = replace(self.site, cameras=tuple(replace(camera, online=True) for camera in self.site.cameras))
        store, sight = self.store, Sight(site)
        self.audit, self.accounts, self.locator = AuditLog(store), Accounts(store), Locator(site)
        self.names = Names(site.roads)
        self.rules = RuleHistory(site, store)
        self.events = Events(site, store, self.locator, self.names)
        self.controls = Controls(self.site, store, sight)
        self.sensors = Sensors(site, store, self.events, site_detector(site, progress))
        self.atlas = draw_atlas(site, sight, self.names, self.locator.bounds_m)
        self._lookout = Lookout(site, self.rules.current()[1], sight)
        self.rig = Rig(site)
        self._parts.callback(self.rig.stop)
        for camera, why in self.rig.start(self.controls.live()).items():
            logging.getLogger("brb").warning("Camera %s is advisory again: %s", camera, why)
            self.controls.set_live(SCHEDULER, camera, False, why)
        self.director = Director(site, sight, self.rules, self.controls, self.events, self.rig, self.audit)
        self.keeper = PlanKeeper(
            site, store, hours, self.demands, self.director.set_tours, self._check_running
        )
        self.advisor = Advisor(self.keeper, lambda *_: self._check_running())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    @property
    def is_well(self) -> bool:
        return time.monotonic() - self.director.ticked_s < _STALLED_S and not self.director.problem

    @property
    def problems(self) -> list[str]:
        """What operators should be told is wrong."""
        return list(
            filter(
                None, (self.director.problem, self.keeper.problem, *(each.problem for each in self._chores))
            )
        )

    def demands(self) -> Demands:
        closed = frozenset(closure.road for closure in self.events.closures())
        incidents, alerts = tuple(self.events.incidents()), tuple(self.events.alerts())
        return Demands(*self.rules.current(), self.controls.offline(), closed, incidents, alerts)

    def look(self, spot_m: Point, heading_deg: float | None = None) -> Look:
        if (quality := self.rules.current()[1]) is not self._lookout.quality:
            self._lookout.quality = quality
        return self._lookout.rank(spot_m, heading_deg, unavailable=self.director.scene.offline)

    def aim(self, camera_id: str, spot_m: Point | None, preset: str | None) -> tuple[View, str]:
        """A camera's view and preset for a spot or a preset. With neither, those that it has now."""
        camera = self.controls.movable(camera_id)
        if preset is not None:
            if preset not in camera.presets:
                raise InputError(
                    f"camera {camera_id!r} has no preset {preset!r}", did_you_mean(preset, camera.presets)
                )
            return camera.presets[preset], preset
        if spot_m is None:
            return self._present_aim(camera)
        look = self.look(spot_m)
        for offer in look.offers:
            if offer.camera == camera_id:
                return offer.view, offer.preset
        why_not = next(
            (note.text for note in look.passed_over if note.camera == camera_id), "cannot show that spot"
        )
        raise InputError(f"camera {camera_id!r} {why_not}", look.verdict)

    def _present_aim(self, camera: Camera) -> tuple[View, str]:
        """A camera that has no duty, and does not say where it points, starts from a wide view."""
        for known in (self.director.scene.states[camera.id], self.rig.statuses.get(camera.id)):
            if known and known.view and (known.preset or not camera.presets):
                return camera.presets.get(known.preset, known.view), known.preset
        for preset, view in camera.presets.items():
            return view, preset
        pan_deg = camera.pan_limits_deg[0] if camera.pan_limits_deg else camera.heading_deg or 0
        return View(pan_deg % 360, _WIDE_TILT_DEG, camera.fov_deg), ""

    def set_live(self, who: str, camera_id: str, live: bool, why: str) -> None:
        with self.store.transaction():
            self.controls.set_live(who, self.controls.camera(camera_id).id, live, why)
            self.rig.set_live(camera_id, live)

    def forget_old(self) -> None:
        for part in (self.audit, self.events, self.sensors):
            part.forget_old()
        self.store.write("DELETE FROM receipts WHERE time < ?", time.time() - RECEIPTS_KEPT_S)

    def _check_running(self) -> None:
        if self._is_closing.is_set():
            raise Closing("the server is stopping")
