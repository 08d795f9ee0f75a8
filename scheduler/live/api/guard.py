"""Every route names the least role that may call it, and that is checked before the body is read."""

import hashlib
import json
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, cast

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.routing import APIRoute
from fastapi.security.utils import get_authorization_scheme_param
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from scheduler.live.refusals import Conflict, Forbidden
from scheduler.live.roles import Role
from scheduler.live.room import Room
from scheduler.live.store import Store

ROLE_KEY = "x-least-role"
Answer = TypeVar("Answer")


def needs(role: Role | None) -> dict[str, Any]:
    """A route's `openapi_extra`. None leaves it open to all."""
    return {ROLE_KEY: role, "security": [{"bearer": []}] if role else []}


OPEN, VIEWER, OPERATOR, RULE_EDITOR, ADMIN = map(needs, (None, *Role))


def secret_of(request: Request) -> str:
    scheme, secret = get_authorization_scheme_param(request.headers.get("authorization"))
    return secret if scheme.lower() == "bearer" else ""


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        least: Role | None = (self.openapi_extra or {})[ROLE_KEY]  # a route that forgets it stops the server

        async def guarded(request: Request) -> Response:
            if least:
                account = await run_in_threadpool(
                    request.app.state.room.accounts.identify, secret_of(request)
                )
                if not account.role.includes(least):
                    raise Forbidden(
                        f"this needs the role {least}, and yours is {account.role}", "Ask an admin."
                    )
                request.state.account = account
            return await handle(request)

        return guarded


def guarded_router(topic: str) -> APIRouter:
    return APIRouter(prefix="/api", tags=[topic], route_class=GuardedRoute)


@dataclass(frozen=True)
class Change:
    """A request that changes something."""

    who: str
    store: Store
    key: str | None
    request_digest: str

    def once(self, make: Callable[..., Answer], *arguments: Any) -> Answer:
        """Call `make(who, *arguments)`, unless the key has an answer. The receipt shares its commit."""
        with self.store.transaction():
            if self.key is None:
                return make(self.who, *arguments)
            if receipt := self.store.row(
                "SELECT * FROM receipts WHERE who = ? AND key = ?", self.who, self.key
            ):
                if receipt["request_digest"] != self.request_digest:
                    raise Conflict("this Idempotency-Key was used for another request", "Give a new key.")
                return cast(Answer, json.loads(receipt["answer"]))  # the route's reply model rebuilds it
            answer = make(self.who, *arguments)
            row = (self.who, self.key, self.request_digest, to_json(answer).decode(), time.time())
            self.store.write("INSERT INTO receipts VALUES (?, ?, ?, ?, ?)", *row)
            return answer


async def _room(request: Request) -> Room:
    return cast(Room, request.app.state.room)


async def _who(request: Request) -> str:
    return cast(str, request.state.account.name)


TheRoom = Annotated[Room, Depends(_room)]
Who = Annotated[str, Depends(_who)]


async def _change(
    request: Request,
    room: TheRoom,
    who: Who,
    idempotency_key: Annotated[
        str | None,
        Header(min_length=1, max_length=200, description="A retry with the same key gets the first answer."),
    ] = None,
) -> Change:
    asked = f"{request.method} {request.url.path}?{request.url.query}\n".encode() + await request.body()
    return Change(who, room.store, idempotency_key, hashlib.sha256(asked).hexdigest())


TheChange = Annotated[Change, Depends(_change)]
