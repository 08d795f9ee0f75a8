"""The plan, the patrols, what-ifs, and what the console draws."""

import asyncio
import math
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, Query
from pydantic import Field

from scheduler.live.api.bodies import Body, Id
from scheduler.live.api.cameras import Looking, links_of
from scheduler.live.api.guard import OPERATOR, VIEWER, TheRoom, Who, guarded_router
from scheduler.live.atlas import Atlas
from scheduler.live.audit import moment
from scheduler.live.director import CameraState, TargetColumns
from scheduler.live.events import Closure, Incident, RaisedAlert
from scheduler.live.keeper import Issue
from scheduler.live.room import Room
from scheduler.live.timetable import Timetable
from scheduler.live.units import UnitRoute, UnitState, route_ahead, unit_states
from scheduler.planning.results import Summary
from scheduler.planning.scenario import MovedCamera, NewCamera, Scenario
from scheduler.site.settings import Attacks, Units

router = guarded_router("Plan")

_FIRST_PLAN_WAIT_S = 30


class Question(Body):
    """A what-if. Unlike a scenario file it cannot name a rule file: `POST /api/rules/effect` tries rules."""

    cameras_off: Annotated[list[Id], Field(max_length=2000)] = []  # noqa: RUF012
    roads_closed: Annotated[list[Id], Field(max_length=2000)] = []  # noqa: RUF012
    cameras_added: Annotated[list[NewCamera], Field(max_length=200)] = []  # noqa: RUF012
    cameras_moved: Annotated[list[MovedCamera], Field(max_length=200)] = []  # noqa: RUF012
    units: Units | None = None
    attack_s: Attacks | None = None


@dataclass(frozen=True)
class RoadRisk:
    id: str
    benefit: float
    cover: float
    catch_watching: float
    residual_risk: float


@dataclass(frozen=True)
class CameraTour:
    camera: str
    dwell_s: float
    cycle_s: float
    views: list[dict[str, Any]]


@dataclass(frozen=True)
class PlanOutline:
    number: int
    issued: datetime
    why: str
    shift_start: datetime
    shift_end: datetime
    summary: Summary


@dataclass(frozen=True)
class CurrentPlan(PlanOutline):
    is_current: bool
    """False while a change is still being planned for."""
    roads: list[RoadRisk]
    tours: list[CameraTour]


@dataclass(frozen=True)
class Rerouting:
    rerouted: bool


@dataclass(frozen=True)
class State:
    time: datetime
    started: datetime
    plan: PlanOutline | None
    planning: str
    """What the planner is doing. Blank if the plan is up to date."""
    problems: list[str]
    rules_version: int
    cameras: list[CameraState]
    links: dict[str, dict[str, Any]]
    targets: TargetColumns
    units: list[UnitState]
    incidents: list[Incident]
    alerts: list[RaisedAlert]
    closures: list[Closure]


def _outline(room: Room, issue: Issue) -> PlanOutline:
    shift = map(moment, (room.keeper.timetable.start_s, room.keeper.timetable.end_s))
    return PlanOutline(issue.number, moment(issue.time_s), issue.why, next(shift), next(shift), issue.summary)


async def _first_plan(room: TheRoom) -> Issue:
    """Just after a start, a caller waits for the first plan."""
    until_s = time.monotonic() + _FIRST_PLAN_WAIT_S
    while not (room.keeper.issue or room.keeper.problem) and time.monotonic() < until_s:
        await asyncio.sleep(0.05)
    return room.keeper.in_force()


async def _routed(room: TheRoom) -> Timetable:
    """After a restart, the stored routes stand until there is a plan."""
    if not any(room.keeper.timetable.units):
        await _first_plan(room)
    return room.keeper.timetable


InForce = Annotated[Issue, Depends(_first_plan)]


@router.get("/plan", openapi_extra=VIEWER)
def read_plan(room: TheRoom, issue: InForce) -> CurrentPlan:
    """The plan in force: its summary, each road's risk and each camera's tour. The routes are not in it."""
    roads, deployment = issue.standing.site.roads, issue.standing.deployment
    columns = (
        roads.benefit,
        deployment.cover,
        deployment.policy.measures.catch_watching,
        deployment.residual_risk,
    )
    tours = [
        CameraTour(
            tour.camera.id,
            tour.dwell_s,
            tour.cycle_s,
            [stop.view._asdict() | {"preset": stop.preset} for stop in tour.stops],
        )
        for tour in deployment.tours
    ]
    return CurrentPlan(
        **vars(_outline(room, issue)),
        is_current=not room.demands().differences(issue.demands),
        roads=list(map(RoadRisk, roads.ids, *np.round(columns, 6).tolist())),
        tours=tours,
    )


@router.get("/plan/routes", openapi_extra=OPERATOR)
def read_routes(
    room: TheRoom,
    timetable: Annotated[Timetable, Depends(_routed)],
    minutes: Annotated[float | None, Query(gt=0)] = None,
    unit: Annotated[int | None, Query(description="Only this one.")] = None,
) -> list[UnitRoute]:
    """What each unit is still to drive: the rest of the shift, or the next few minutes."""
    now_s = time.time()
    units = range(1, len(timetable.units) + 1) if unit is None else [room.keeper.known_unit(unit)]
    return [
        route_ahead(timetable, room.names, each, now_s, now_s + (minutes or math.inf) * 60) for each in units
    ]


@router.post("/units/{unit}/position", openapi_extra=OPERATOR)
def report_position(unit: int, spot: Looking, room: TheRoom, who: Who) -> Rerouting:
    """Say where a unit really is. If that is far from its route, the units are routed again."""
    spot_m = room.locator.point_m(spot.position)
    return Rerouting(room.keeper.report_position(who, unit, spot_m, spot.heading_deg))


@router.post("/whatif", openapi_extra=OPERATOR)
def what_if(question: Question, room: TheRoom, _: InForce) -> dict[str, Any]:
    """Compare a change with the plan in force, as `brb whatif --json` does. Nothing is changed."""
    return room.advisor.compare(Scenario(**dict(question)))


@router.get("/map", openapi_extra=VIEWER)
def read_map(room: TheRoom) -> Atlas:
    """The roads, buildings and cameras, in metres east and north of the map's centre."""
    return room.atlas


@router.get("/state", openapi_extra=VIEWER)
def read_state(room: TheRoom) -> State:
    """All that moves or changes, at this moment."""
    now_s, keeper, demands = time.time(), room.keeper, room.demands()
    issue, scene = keeper.issue, room.director.scene
    return State(
        moment(now_s),
        moment(room.started_s),
        _outline(room, issue) if issue else None,
        keeper.step or ("Planning" if keeper.reasons(demands) and not keeper.problem else ""),
        room.problems,
        demands.rules_version,
        list(scene.states.values()),
        links_of(room),
        scene.target_columns,
        unit_states(keeper.timetable, room.locator, room.names, now_s),
        list(demands.incidents),
        list(demands.alerts),
        room.events.closures(),
    )
