"""Targets, cameras and the ranking of cameras for a spot."""

from dataclasses import dataclass
from typing import Annotated, Any, Required

from fastapi import Query
from pydantic import Field, with_config
from typing_extensions import TypedDict

from brb.errors import InputError
from scheduler.live.api.bodies import (
    BULK_LIMIT,
    NO_REASON,
    STRICT,
    Body,
    Id,
    Latitude,
    Longitude,
    Reason,
    Spot,
    Time,
)
from scheduler.live.api.guard import ADMIN, OPERATOR, VIEWER, TheChange, TheRoom, Who, guarded_router
from scheduler.live.director import CameraState
from scheduler.live.room import Room
from scheduler.live.spots import Place
from scheduler.live.targets import MOST_TARGETS, read_frame
from scheduler.site.model import View

router = guarded_router("Cameras")

Bearing = Annotated[float, Field(ge=-360, le=360, description="Degrees clockwise from north.")]


@with_config(STRICT)
class Target(TypedDict, total=False):  # thousands of plain dicts are checked much faster than models
    """Give `lat` and `lon`, or `x` and `y` as in the site's files. The priority is 1 unless given."""

    id: Required[Id]
    lat: Latitude
    lon: Longitude
    x: float
    y: float
    x_m: float
    y_m: float
    heading_deg: Bearing | None
    priority: Annotated[float, Field(ge=0, le=1000)]


class PostedFrame(Body):
    time: Time
    targets: Annotated[list[Target], Field(max_length=MOST_TARGETS, fail_fast=True)]


class PostedView(Body):
    pan_deg: Bearing
    tilt_deg: Annotated[float, Field(ge=-90, le=90)]
    fov_deg: Annotated[float, Field(gt=0, lt=180)]


class Taking(Reason):
    """Give one of `at`, `view` and `preset`, or none to hold the camera where it is."""

    at: Spot | None = None
    view: PostedView | None = None
    preset: Id | None = None
    take_over: Annotated[bool, Field(description="Take it even if someone else holds it.")] = False


class Service(Reason):
    online: bool


class Mode(Reason):
    live: bool


class Looking(Spot):
    heading_deg: Bearing | None = None


@dataclass(frozen=True)
class TickAnswer:
    targets: int
    left_out: int
    """Targets that were far from the site."""
    repeated: bool
    assignments: list[CameraState]


@dataclass(frozen=True)
class Cameras:
    cameras: list[CameraState]
    links: dict[str, dict[str, Any]]
    """For each camera with an ONVIF connection: whether it is live, and the position read back."""


@dataclass(frozen=True)
class Ranking:
    place: Place
    verdict: str
    cameras: list[dict[str, Any]]
    passed_over: list[dict[str, str]]


def links_of(room: Room) -> dict[str, dict[str, Any]]:
    return {camera: status.as_json() for camera, status in room.rig.statuses.items()}


@router.post("/targets", openapi_extra=OPERATOR, max_body_size=BULK_LIMIT)
def post_targets(posted: PostedFrame, room: TheRoom, who: Who) -> TickAnswer:
    """Give all the targets that this feed now sees. The answer is the tick that they set off."""
    frame = read_frame(room.locator, who, posted.time.timestamp(), posted.targets)
    scene, is_new = room.director.see(frame)
    return TickAnswer(len(frame.keys), len(posted.targets) - len(frame.keys), not is_new, scene.tracking)


@router.get("/cameras", openapi_extra=VIEWER)
def list_cameras(room: TheRoom) -> Cameras:
    """What every camera is doing, and where it should point."""
    return Cameras(list(room.director.scene.states.values()), links_of(room))


@router.get("/look", openapi_extra=VIEWER)
def look(spot: Annotated[Looking, Query()], room: TheRoom) -> Ranking:
    """Rank the cameras that can show a spot, as `brb look` does."""
    spot_m = room.locator.point_m(spot.position)
    return Ranking(room.locator.place(spot_m), **room.look(spot_m, spot.heading_deg).as_json())


@router.post("/cameras/{camera:path}/take", openapi_extra=OPERATOR)
def take_camera(camera: str, room: TheRoom, change: TheChange, taking: Taking | None = None) -> CameraState:
    """Take a camera from the scheduler, and aim it. It stays taken until it is released."""
    taking = taking or Taking()
    if sum(aim is not None for aim in (taking.at, taking.view, taking.preset)) > 1:
        raise InputError("the camera is aimed in two ways", "Give only one of at, view and preset.")
    if taking.view:
        aim = View(taking.view.pan_deg % 360, taking.view.tilt_deg, taking.view.fov_deg), ""
    else:
        aim = room.aim(camera, room.locator.point_m(taking.at.position) if taking.at else None, taking.preset)
    change.once(room.controls.take, camera, *aim, taking.why, taking.take_over)
    return room.director.tick(aimed=camera).states[camera]


@router.post("/cameras/{camera:path}/release", openapi_extra=OPERATOR)
def release_camera(camera: str, room: TheRoom, change: TheChange, reason: Reason = NO_REASON) -> CameraState:
    """Give a camera back to the scheduler."""
    change.once(room.controls.release, camera, reason.why)
    return room.director.tick().states[camera]


@router.post("/cameras/{camera:path}/status", openapi_extra=OPERATOR)
def set_camera_status(camera: str, service: Service, room: TheRoom, change: TheChange) -> CameraState:
    """Put a camera out of service or back in. The others are aimed again to make up for it."""
    change.once(room.controls.set_online, camera, service.online, service.why)
    return room.director.tick().states[camera]


@router.post("/cameras/{camera:path}/mode", openapi_extra=ADMIN)
def set_camera_mode(camera: str, mode: Mode, room: TheRoom, change: TheChange) -> CameraState:
    """Switch a real camera between advisory, where nothing moves, and live."""
    change.once(room.set_live, camera, mode.live, mode.why)
    return room.director.tick().states[camera]
