"""Keeps the plan in step with what happens. The plan in force stands until the next is ready."""

import logging
import math
import sqlite3
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import pandas as pd

from brb.errors import InputError
from scheduler.cameras.planner import CameraPlanner, Tour
from scheduler.live.audit import SCHEDULER, AuditLog
from scheduler.live.demands import Demands
from scheduler.live.refusals import Closing, NotFound, NotReady
from scheduler.live.replanning import adapted
from scheduler.live.spots import Point
from scheduler.live.store import Store
from scheduler.live.timetable import Timetable
from scheduler.live.units import leg_through, whereabouts
from scheduler.patrol.network import Network
from scheduler.planning.checker import PlanError, check_plan
from scheduler.planning.results import Summary
from scheduler.planning.shift import Shift
from scheduler.planning.whatif import Standing
from scheduler.site.history import with_shift_benefit
from scheduler.site.model import Site

OFF_ROUTE_M = 250.0
FADE_STEP_S = 900.0
"""While there are alerts, the plan is made again this often, since they fade."""

_RETRY_S = 60.0
_log = logging.getLogger("brb")


@dataclass(frozen=True, eq=False)
class Issue:
    """The plan in force."""

    number: int
    time_s: float
    why: str
    demands: Demands
    standing: Standing
    summary: Summary


class PlanKeeper:
    """One thread calls `catch_up`. Any may read `issue`, `timetable`, `step` and `problem`."""

    def __init__(
        self,
        site: Site,
        store: Store,
        hours: float,
        demands: Callable[[], Demands],
        set_tours: Callable[[tuple[Tour, ...]], None],
        check_running: Callable[[], None],
    ) -> None:
        self._store, self._audit, self._shift_s = store, AuditLog(store), hours * 3600
        self._demands, self._set_tours, self._check_running = demands, set_tours, check_running
        # One for each unit. A depot that was chosen by default must not move when a road closes.
        self._site = site.with_depots(Network(site).depots) if len(site.roads) else site
        patrol = self._site.settings.patrol
        depots = patrol.depot[: patrol.units] if len(site.roads) else ()
        self.timetable = Timetable.at_depots(site.roads, depots, time.time()).resumed(
            store.setting("timetable")
        )
        self._rerouting = threading.Lock()
        self._is_cut_short = False
        self._failed: tuple[Demands, float] | None = None
        self._shift_site: tuple[float, Site] | None = None
        self._planning_thread: threading.Thread | None = None
        self.issue: Issue | None = None
        self.step, self.problem = "Starting", ""
        self.heed_closures()

    def in_force(self) -> Issue:
        if self.issue is None:
            raise NotReady(
                "there is no plan yet", self.problem or "The first is being made: try again shortly."
            )
        return self.issue

    def reasons(self, demands: Demands) -> list[str]:
        """Why the plan in force is out of date, if it is."""
        if self.issue is None:
            return ["the room started"]
        reasons = demands.differences(self.issue.demands)
        if time.time() >= self.timetable.end_s:
            reasons.append("a new shift began")
        if demands.alerts and time.time() - self.issue.time_s > FADE_STEP_S:
            reasons.append("alerts faded")
        return reasons or ["a road was reopened"] * self._is_cut_short

    def heed_closures(self) -> None:
        """No unit is sent down a closed road while the next plan is being made, however long that takes."""
        with self._rerouting:
            stopping = self.timetable.stopping_before(self._demands().roads_closed, time.time())
            self._is_cut_short |= stopping is not self.timetable
            self.timetable = stopping

    def catch_up(self) -> None:
        demands = self._demands()
        if not (reasons := self.reasons(demands)):
            self.problem = ""
            return
        if self._failed and not demands.differences(self._failed[0]) and time.monotonic() < self._failed[1]:
            return
        try:
            self._plan(demands, f"{', and '.join(reasons).capitalize()}.")
            self._failed, self.problem = None, ""
        except Closing:
            raise
        except Exception as error:  # noqa: BLE001 - whatever went wrong, operators must see that the plan is old
            self._fail(demands, error)
        finally:
            self.step = ""

    def known_unit(self, unit: int) -> int:
        if not 1 <= unit <= len(self.timetable.units):
            raise NotFound(f"there is no unit {unit}", f"The site has {len(self.timetable.units)}.")
        return unit

    def report_position(self, who: str, unit: int, spot_m: Point, heading_deg: float | None) -> bool:
        """Route the units again if this one is far from where it should be. Returns whether it was."""
        self.known_unit(unit)
        with self._rerouting:
            standing, now_s = self.in_force().standing, time.time()
            leg = leg_through(self._site, standing.patrols.patrollable, spot_m, heading_deg, now_s)
            moved = self.timetable.with_unit_on(unit, leg)
            meant, found = (whereabouts(each, unit, now_s).point_m for each in (self.timetable, moved))
            if meant and found and math.dist(meant, found) <= OFF_ROUTE_M:
                return False
            timetable = self._routed(standing, moved)
            with self._store.transaction():
                self._store.set_setting("timetable", timetable.as_json())
                self._audit.record(who, "patrol.position", f"unit {unit}", "It was off its route.")
            self._set_timetable(timetable)
            return True

    def _plan(self, demands: Demands, why: str) -> None:
        self._planning_thread = threading.current_thread()
        self._progress("Planning", None)
        now, earlier = pd.Timestamp.now("UTC"), self.issue
        self.heed_closures()
        is_new_shift = now.timestamp() >= self.timetable.end_s
        site = demands.applied(
            self._site_for_shift(now.timestamp() if is_new_shift else self.timetable.start_s), now
        )
        shift = Shift(hours=self._shift_s / 3600, after=self.timetable.handover(now.timestamp()))
        reusable = (
            earlier.standing if earlier and earlier.demands.rules_version == demands.rules_version else None
        )
        if reusable and not is_new_shift:
            standing = adapted(reusable, site, shift, self._progress)
        else:
            cameras = CameraPlanner(
                site, self._progress, demands.quality, reusable.cameras if reusable else None
            )
            standing = Standing.planned(site, shift, cameras, self._progress)
        summary = standing.summary
        with self._rerouting:
            timetable = self._routed(standing, self.timetable)
            with self._store.transaction():
                number = self._store.setting("plans", 0) + 1
                self._store.set_setting("plans", number)
                self._store.set_setting("timetable", timetable.as_json())
                figures = {"residual_risk": round(summary.residual_risk, 4), "cover": round(summary.cover, 4)}
                self._audit.record(SCHEDULER, "plan.issue", f"plan {number}", why, **figures)
            self._set_tours(standing.deployment.tours)
            self._set_timetable(timetable)
            self.issue = Issue(number, time.time(), why, demands, standing, summary)

    def _set_timetable(self, timetable: Timetable) -> None:
        """New routes, which a road closed while they were being drawn may cut short at once."""
        self.timetable = timetable.stopping_before(self._demands().roads_closed, time.time())
        self._is_cut_short = self.timetable is not timetable

    def _routed(self, standing: Standing, timetable: Timetable) -> Timetable:
        """New routes from where the units are now, checked as any plan is."""
        now_s = time.time()
        if now_s >= timetable.end_s:
            timetable = replace(timetable, start_s=now_s, end_s=now_s + self._shift_s)
        starts, left_s = timetable.positions(now_s), timetable.end_s - now_s
        routes = standing.patrols.replan(
            standing.deployment.policy, starts, left_s, timetable.handover(now_s)
        )
        # The way home may take longer than is left of the shift, as after a closure in its last minutes.
        check_plan(standing.site, routes, math.inf, standing.deployment.tours, starts)
        return timetable.continued(routes, now_s)

    def _site_for_shift(self, start_s: float) -> Site:
        start_s = start_s // 3600 * 3600
        if self._shift_site is None or self._shift_site[0] != start_s:
            start = pd.Timestamp(start_s, unit="s", tz="UTC")
            self._shift_site = start_s, with_shift_benefit(self._site, start, self._shift_s / 3600)
        return self._shift_site[1]

    def _progress(self, step: str, _: float | None) -> None:
        self._check_running()
        if threading.current_thread() is self._planning_thread:  # what-ifs borrow the plan's planners
            self.step = step

    def _fail(self, demands: Demands, error: Exception) -> None:
        self._failed = demands, time.monotonic() + _RETRY_S
        cause = InputError(error.problem, error.remedy) if isinstance(error, InputError) else f"{error}."
        if (problem := f"No new plan could be made: {cause}") != self.problem:
            self.problem = problem
            is_expected = isinstance(error, InputError | PlanError | sqlite3.OperationalError)
            _log.warning("%s", problem if is_expected else f"{problem} ({type(error).__name__})")
            self._audit.record(SCHEDULER, "plan.fail", why=problem)
