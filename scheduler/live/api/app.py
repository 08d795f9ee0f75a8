"""Assembles the API and the console."""

import mimetypes
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from brb.errors import InputError
from scheduler.live.api import access, cameras, events, history, plan, rules
from scheduler.live.api.bodies import BODY_LIMIT
from scheduler.live.api.guard import OPEN, VIEWER, TheRoom, guarded_router
from scheduler.live.api.perimeter import Perimeter
from scheduler.live.exposure import Exposure
from scheduler.live.room import Room

CONSOLE = Path(__file__).parents[1] / "console"

_MOST_PROBLEMS_TOLD = 5
_server = guarded_router("Server")


@dataclass(frozen=True)
class Refused:
    detail: str


@_server.get("/health", openapi_extra=OPEN)
async def health(room: TheRoom) -> JSONResponse:
    """200 while the room is ticking and its log is being written, and 503 if not."""
    is_well = room.is_well
    return JSONResponse({"status": "ok" if is_well else "failing"}, 200 if is_well else 503)


@_server.get("/openapi.json", openapi_extra=VIEWER)
def describe_api(request: Request) -> dict[str, Any]:
    """This API, in OpenAPI."""
    document: dict[str, Any] = request.app.openapi()
    document["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
    return document


ROUTERS = (_server, access.router, plan.router, cameras.router, events.router, rules.router, history.router)


def make_app(room: Room, exposure: Exposure, is_stopping: Callable[[], bool] = bool) -> Perimeter:
    app = FastAPI(
        title="brb-scheduler",
        version=version("brb-scheduler"),
        openapi_url=None,  # which also drops /docs, a page that would fetch its scripts from outside
        redirect_slashes=False,
        max_body_size=BODY_LIMIT,
        telemetry={"auto_configure": False, "logs": False, "metrics": False, "tracing": False},
        responses={"4XX": {"model": Refused, "description": "Refused. Nothing has changed."}},
    )
    app.state.room, app.state.exposure, app.state.is_stopping = room, exposure, is_stopping
    for router in ROUTERS:
        app.include_router(router)
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry often says text/plain
    app.mount("/console", StaticFiles(directory=CONSOLE))
    app.add_route("/", lambda _: FileResponse(CONSOLE / "index.html"), include_in_schema=False)
    for kind in (InputError, RequestValidationError, HTTPException, sqlite3.OperationalError, OSError):
        app.add_exception_handler(kind, _refuse)
    return Perimeter(app, exposure)  # around all of the framework's own layers, which answer some requests


async def _refuse(_: Request, error: Exception) -> JSONResponse:
    status, headers = 503, {}
    if isinstance(error, InputError):
        # The server's own paths are left out.
        status = getattr(error, "status", 422)
        detail = str(
            InputError(
                error.problem, error.remedy, file=error.file and Path(error.file).name, place=error.place
            )
        )
    elif isinstance(error, RequestValidationError):
        status, detail = 422, " ".join(map(_sentence, error.errors()[:_MOST_PROBLEMS_TOLD]))
    elif isinstance(error.__cause__, ValueError | RecursionError) and isinstance(error, HTTPException):
        status, detail = 422, "The body is not valid JSON in UTF-8, or is nested too deeply."
    elif isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, dict(error.headers or {})
    else:
        detail = f"Nothing was saved ({getattr(error, 'strerror', error)}). Check the server's disk."
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    detail = detail.encode(errors="replace").decode()
    return JSONResponse({"detail": detail[:1].upper() + detail[1:]}, status, headers)


def _sentence(problem: dict[str, Any]) -> str:
    """The value itself is never repeated, since it may be a password."""
    if problem["type"] == "json_invalid":
        return f"The body is not valid JSON, at character {problem['loc'][1]}."
    if isinstance(problem.get("input"), bytes):
        return "The body must be JSON, sent with `Content-Type: application/json`."
    place = ".".join(str(step)[:100] for step in problem["loc"][1:]) or problem["loc"][0]
    return f"At {place}: {problem['msg']}."
