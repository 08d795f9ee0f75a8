"""Incidents, alerts, sensor readings and road closures."""

import time
from typing import Annotated

from fastapi import Query
from pydantic import Field

from brb.errors import InputError
from scheduler.detectors.counts.readings import MAX_VALUE
from scheduler.live.api.bodies import BULK_LIMIT, NO_REASON, Body, Id, Note, Reason, Spot, Time
from scheduler.live.api.guard import OPERATOR, VIEWER, TheChange, TheRoom, guarded_router
from scheduler.live.events import MOST_SEVERITY, Closure, Incident, RaisedAlert
from scheduler.live.sensors import MOST_READINGS, Evidence, Reading, Scored
from scheduler.planning.alerts import place_of

router = guarded_router("Events")

OwnId = Annotated[Id | None, Field(description="The sender's own id. A post that repeats one counts once.")]


class IncidentReport(Spot):
    id: OwnId = None
    time: Time | None = None
    severity: Annotated[int, Field(ge=1, le=MOST_SEVERITY)] = 3
    note: Note = ""


class AlertReport(Spot):
    id: OwnId = None
    time: Time | None = None
    sensor: Annotated[
        Id | None, Field(description="A sensor or a camera. It gives the position, if none is.")
    ] = None
    strength: Annotated[float, Field(gt=0, le=1)] = 1
    evidence: Note = ""


class PostedReading(Body):
    sensor: Id
    time: Time
    value: Annotated[float, Field(ge=-MAX_VALUE, le=MAX_VALUE)]


class PostedReadings(Body):
    readings: Annotated[list[PostedReading], Field(max_length=MOST_READINGS, fail_fast=True)]


class RoadChange(Reason):
    roads: Annotated[list[Id], Field(min_length=1, max_length=2000, fail_fast=True)]


@router.get("/incidents", openapi_extra=VIEWER)
def list_incidents(
    room: TheRoom,
    closed_hours: Annotated[float, Query(ge=0, le=1e6, description="List those closed this recently.")] = 0,
) -> list[Incident]:
    """The open incidents, newest first."""
    return room.events.incidents(time.time() - closed_hours * 3600)


@router.post("/incidents", openapi_extra=OPERATOR)
def report_incident(report: IncidentReport, room: TheRoom, change: TheChange) -> Incident:
    """Report an incident. A camera turns to it, and patrols are planned again from where they are."""
    spot_m, time_s = room.locator.point_m(report.position), report.time.timestamp() if report.time else None
    return change.once(room.events.report_incident, spot_m, report.severity, report.note, time_s, report.id)


@router.post("/incidents/{incident:path}/close", openapi_extra=OPERATOR)
def close_incident(incident: str, room: TheRoom, change: TheChange, reason: Reason = NO_REASON) -> Incident:
    """Close an incident."""
    return change.once(room.events.close_incident, incident, reason.why)


@router.get("/alerts", openapi_extra=VIEWER)
def list_alerts(room: TheRoom) -> list[RaisedAlert]:
    """The alerts that have neither faded nor been dismissed, newest first."""
    return room.events.alerts()


@router.post("/alerts", openapi_extra=OPERATOR)
def raise_alert(report: AlertReport, room: TheRoom, change: TheChange) -> RaisedAlert:
    """Raise an alert that a detector found elsewhere. It lifts the benefit of nearby roads, and fades."""
    if report.position:
        spot_m = room.locator.point_m(report.position)
    elif report.sensor:
        spot_m = place_of(report.sensor, room.sensors.places)
    else:
        raise InputError("the alert has no position", "Give one, or name a sensor or a camera.")
    time_s = report.time.timestamp() if report.time else None
    details = (report.strength, report.sensor or "", report.evidence, time_s, report.id)
    return change.once(room.events.raise_alert, spot_m, *details)


@router.post("/alerts/{alert:path}/dismiss", openapi_extra=OPERATOR)
def dismiss_alert(alert: str, room: TheRoom, change: TheChange, reason: Reason = NO_REASON) -> RaisedAlert:
    """Stop an alert from counting."""
    return change.once(room.events.dismiss_alert, alert, reason.why)


@router.post("/readings", openapi_extra=OPERATOR, max_body_size=BULK_LIMIT)
def post_readings(posted: PostedReadings, room: TheRoom, change: TheChange) -> Scored:
    """Score counts against what is normal, and raise an alert for those that are not."""
    readings = [Reading(each.sensor, each.time.timestamp(), each.value) for each in posted.readings]
    return change.once(room.sensors.post, readings)


@router.get("/readings", openapi_extra=VIEWER)
def list_readings(sensor: Id, room: TheRoom) -> list[Evidence]:
    """A sensor's latest readings, each beside what was expected."""
    return room.sensors.evidence(sensor)


@router.get("/closures", openapi_extra=VIEWER)
def list_closures(room: TheRoom) -> list[Closure]:
    """The closed roads."""
    return room.events.closures()


@router.post("/closures", openapi_extra=OPERATOR)
def close_roads(asked: RoadChange, room: TheRoom, change: TheChange) -> list[Closure]:
    """Close roads to patrols, which are planned again from where they are."""
    closures = change.once(room.events.close_roads, asked.roads, asked.why)
    room.keeper.heed_closures()
    return closures


@router.post("/closures/reopen", openapi_extra=OPERATOR)
def reopen_roads(asked: RoadChange, room: TheRoom, change: TheChange) -> list[Closure]:
    """Open roads again."""
    return change.once(room.events.reopen_roads, asked.roads, asked.why)
