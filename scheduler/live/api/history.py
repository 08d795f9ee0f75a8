"""The audit log, and the stream of assignments that is read from it."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Header, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import Field
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from scheduler.live.api.bodies import Body, Time
from scheduler.live.api.guard import ADMIN, OPERATOR, VIEWER, TheRoom, Who, guarded_router, secret_of
from scheduler.live.audit import MOST_KEEP_DAYS, Entry
from scheduler.live.refusals import NotSignedIn

router = guarded_router("Audit")

_STREAM_POLL_S = 0.05
_KEEP_ALIVE_S = 15
_LARGEST_ID = 2**63 - 1


class CsvStream(StreamingResponse):
    media_type = "text/csv"


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


class Retention(Body):
    keep_days: Annotated[int, Field(ge=1, le=MOST_KEEP_DAYS)]


@dataclass(frozen=True)
class AuditPage:
    entries: list[Entry]
    keep_days: int


@router.get("/audit", openapi_extra=OPERATOR)
def search_audit(
    room: TheRoom,
    text: Annotated[str, Query(max_length=200)] = "",
    automatic: Annotated[bool, Query(description="Whether to list the tracker's assignments.")] = True,
    before: Annotated[
        int | None, Query(ge=0, le=_LARGEST_ID, description="An id, for the next page.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> AuditPage:
    """The newest entries that hold some text."""
    return AuditPage(room.audit.find(text, automatic, before, limit), room.audit.keep_days)


@router.get("/audit.csv", openapi_extra=ADMIN, response_class=CsvStream)
def export_audit(
    room: TheRoom, who: Who, since: Time | None = None, until: Time | None = None
) -> StreamingResponse:
    """The log as CSV, oldest first."""
    room.audit.record(who, "audit.export")
    pieces = room.audit.as_csv(since.timestamp() if since else 0, until.timestamp() if until else math.inf)
    headers = {"Content-Disposition": 'attachment; filename="audit.csv"'}
    return CsvStream(pieces, headers=headers)


@router.put("/audit/retention", openapi_extra=ADMIN)
def set_retention(retention: Retention, room: TheRoom, who: Who) -> Retention:
    """Set how long entries, closed incidents and alerts are kept."""
    room.audit.set_keep_days(who, retention.keep_days)
    return retention


@router.get("/assignments/stream", openapi_extra=VIEWER, response_class=EventStream, tags=["Cameras"])
def stream_assignments(
    room: TheRoom,
    request: Request,
    last_event_id: Annotated[
        int | None, Header(ge=0, le=_LARGEST_ID, description="Resume after this.")
    ] = None,
) -> StreamingResponse:
    """Server-sent events: one for each assignment, take and release, as its audit entry."""
    secret, latest = secret_of(request), room.audit.last_id

    def entries_after(entry_id: int) -> list[Entry]:
        room.accounts.identify(secret)  # the stream ends with its login
        return room.audit.assignments_after(entry_id)

    async def events(sent_id: int) -> AsyncIterator[bytes]:
        spoke_s = -math.inf
        while not request.app.state.is_stopping():
            try:
                entries = await run_in_threadpool(entries_after, sent_id)
            except NotSignedIn:
                return
            if entries or time.monotonic() - spoke_s > _KEEP_ALIVE_S:
                spoke_s, sent_id = time.monotonic(), entries[-1].id if entries else sent_id
                yield (
                    b"".join(b"id: %d\ndata: %b\n\n" % (each.id, to_json(each)) for each in entries)
                    or b":\n\n"
                )
            await asyncio.sleep(_STREAM_POLL_S)

    first_id = latest if last_event_id is None else min(last_event_id, latest)
    return EventStream(events(first_id), headers={"X-Accel-Buffering": "no"})
