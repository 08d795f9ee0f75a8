"""Signing in, users and tokens."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Request
from pydantic import Field

from scheduler.live.accounts import Account, Grant
from scheduler.live.api.bodies import Body, Id
from scheduler.live.api.guard import ADMIN, OPEN, VIEWER, TheRoom, Who, guarded_router, secret_of
from scheduler.live.roles import Role

router = guarded_router("Access")

Password = Annotated[str, Field(max_length=1000)]


class Login(Body):
    name: Id
    password: Password


class Code(Body):
    code: Id


class Joining(Code):
    name: Annotated[str, Field(max_length=200, description="Used if the invitation names nobody.")] = ""
    password: Password


class PasswordChange(Body):
    old: Password
    new: Password


class NewRole(Body):
    role: Role


class NewAccount(NewRole):
    name: Id


@dataclass(frozen=True)
class Invitation:
    code: str
    link: str


@dataclass(frozen=True)
class Roster:
    users: list[Account]
    invited: list[Account]
    tokens: list[Account]


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _invitation(request: Request, code: str) -> Invitation:
    return Invitation(code, request.app.state.exposure.link(code))


@router.post("/login", openapi_extra=OPEN)
def log_in(login: Login, room: TheRoom, request: Request) -> Grant:
    """Start a session, which lasts a day."""
    return room.accounts.log_in(login.name, login.password, _address(request))


@router.post("/invitation", openapi_extra=OPEN)
def read_invitation(given: Code, room: TheRoom) -> Account:
    """Whom a one-time code is for."""
    return room.accounts.invited(given.code)


@router.post("/join", openapi_extra=OPEN)
def join(joining: Joining, room: TheRoom, request: Request) -> Grant:
    """Spend a one-time code: choose a password, and start a session."""
    return room.accounts.join(joining.code, joining.name, joining.password, _address(request))


@router.get("/me", openapi_extra=VIEWER)
def who_am_i(request: Request) -> Account:
    """The caller's name and role."""
    return Account(request.state.account.name, request.state.account.role)


@router.post("/logout", openapi_extra=VIEWER, status_code=204)
def log_out(room: TheRoom, who: Who, request: Request) -> None:
    """End this session."""
    room.accounts.log_out(who, secret_of(request))


@router.post("/password", openapi_extra=VIEWER, status_code=204)
def change_password(change: PasswordChange, room: TheRoom, request: Request) -> None:
    """Change one's own password. One's other sessions end."""
    room.accounts.change_password(secret_of(request), change.old, change.new, _address(request))


@router.get("/users", openapi_extra=ADMIN)
def list_users(room: TheRoom) -> Roster:
    """Users, open invitations and tokens."""
    return Roster(room.accounts.users(), room.accounts.invitations(), room.accounts.tokens())


@router.post("/users", openapi_extra=ADMIN)
def invite_user(new: NewAccount, room: TheRoom, who: Who, request: Request) -> Invitation:
    """Invite someone. The link works once, within a day."""
    return _invitation(request, room.accounts.invite(who, new.name, new.role))


@router.post("/users/{name}/reset", openapi_extra=ADMIN)
def reset_user(name: str, room: TheRoom, who: Who, request: Request) -> Invitation:
    """End a user's password and sessions, and invite them to choose another."""
    return _invitation(request, room.accounts.reset(who, name))


@router.put("/users/{name}/role", openapi_extra=ADMIN, status_code=204)
def set_role(name: str, new: NewRole, room: TheRoom, who: Who) -> None:
    """Change a user's role, at once."""
    room.accounts.set_role(who, name, new.role)


@router.delete("/users/{name}", openapi_extra=ADMIN, status_code=204)
def remove_user(name: str, room: TheRoom, who: Who) -> None:
    """Remove a user, or withdraw an invitation."""
    room.accounts.remove_user(who, name)


@router.post("/tokens", openapi_extra=ADMIN)
def add_token(new: NewAccount, room: TheRoom, who: Who) -> Grant:
    """Make a token for a program. It is shown this once."""
    return room.accounts.add_token(who, new.name, new.role)


@router.delete("/tokens/{name}", openapi_extra=ADMIN, status_code=204)
def remove_token(name: str, room: TheRoom, who: Who) -> None:
    """Revoke a token."""
    room.accounts.remove_token(who, name)
