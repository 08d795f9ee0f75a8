"""Users, their sessions and invitations, and tokens for programs.

Nobody ever sets another's password: an admin, or whoever can write to the site's folder, issues a one-time
invitation, and its holder chooses the password.
"""

import hashlib
import hmac
import math
import secrets
import sqlite3
import threading
import time
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from brb.errors import InputError, did_you_mean
from scheduler.live.audit import DAY_S, AuditLog
from scheduler.live.refusals import Conflict, NotFound, NotSignedIn, TooMany
from scheduler.live.roles import Role
from scheduler.live.store import Store

SESSION_S = DAY_S
INVITATION_S = DAY_S
LEAST_PASSWORD_LENGTH = 10
MOST_NAME_LENGTH = 64
ATTEMPT_WINDOW_S = 300
MOST_ATTEMPTS = {"name = ?1 AND address = ?2": 5, "name = ?1": 20, "address = ?2": 50}
"""Failed logins allowed in the window. One address cannot lock a user out at the others."""

_HASHES_AT_ONCE = threading.Semaphore(2)  # each takes 64 MB


@dataclass(frozen=True)
class Account:
    name: str
    role: Role


@dataclass(frozen=True)
class Grant(Account):
    token: str
    """Shown once. Send it as `Authorization: Bearer TOKEN`."""


class Accounts:
    hasher = PasswordHasher()

    def __init__(self, store: Store) -> None:
        self.store = store
        self.audit = AuditLog(store)
        self._disguise = secrets.token_bytes()

    def identify(self, secret: str) -> Account:
        """Whose session or token this is."""
        if account := self._holder(secret, "session", "token"):
            return account
        remedy = "Sign in, or send the header `Authorization: Bearer TOKEN`."
        raise NotSignedIn("this needs a current login or token", remedy)

    def log_in(self, name: str, password: str, address: str) -> Grant:
        name = _normalised(name).strip()
        self._count_attempt(self._disguised(name), address)
        user = self._user(name)
        is_right = self._verify(user["password_hash"] if user else self._decoy_hash, password)
        with self.store.transaction():
            # The user may have been removed or reset while the password was being checked.
            if user and is_right and user == self._user(name):
                statement = "DELETE FROM login_attempts WHERE name = ? AND address = ?"
                self.store.write(statement, self._disguised(name), address)
                return self._start_session(Account(user["name"], Role(user["role"])), address)
            self.audit.record(user["name"] if user else "(unknown)", "login.refused", address)
        raise NotSignedIn("the name or the password is wrong", "Try again, or ask an admin for a new link.")

    def log_out(self, who: str, secret: str) -> None:
        with self.store.transaction():
            if self.store.write(
                "DELETE FROM credentials WHERE digest = ? AND kind = 'session'", _digest(secret)
            ):
                self.audit.record(who, "logout")

    def first_invitation(self, who: str) -> str | None:
        """A way in for the first admin, if there is none yet. It voids the one from an earlier start."""
        with self.store.transaction():
            if any(user.role is Role.ADMIN for user in self.users()):
                return None
            return self._invite(who, Account("", Role.ADMIN))

    def invite(self, who: str, name: str, role: Role) -> str:
        with self.store.transaction():
            return self._invite(who, Account(self._free_name(name), role))

    def reset(self, who: str, name: str) -> str:
        """End a user's password and sessions, and invite them to choose another."""
        with self.store.transaction():
            user = _named(name, self.users(), "user")
            self._end_credentials(user.name)
            unknown_to_all = self._hash(secrets.token_urlsafe())
            self.store.write("UPDATE users SET password_hash = ? WHERE name = ?", unknown_to_all, user.name)
            return self._invite(who, user)

    def invited(self, code: str) -> Account:
        """Whom an invitation is for. The name is blank if its holder chooses it."""
        if account := self._holder(code, "invitation"):
            return account
        raise NotSignedIn(
            "this link has been used, or has run out", "Sign in, or ask an admin for a new one."
        )

    def join(self, code: str, name: str, password: str, address: str) -> Grant:
        self.invited(code)
        password_hash = self._hash(_strong_enough(password))
        with self.store.transaction():
            invited = self.invited(code)
            user = Account(invited.name or self._free_name(name), invited.role)
            self.store.write("DELETE FROM credentials WHERE digest = ?", _digest(code))
            self.store.write("DELETE FROM login_attempts WHERE name = ?", self._disguised(user.name))
            self._end_credentials(user.name)
            self.store.write("REPLACE INTO users VALUES (?, ?, ?)", user.name, user.role, password_hash)
            self.audit.record(user.name, "user.join", user.name, role=user.role)
            return self._start_session(user, address)

    def change_password(self, secret: str, old: str, new: str, address: str) -> None:
        """Ends every session of the user's but this one."""
        _strong_enough(new)
        try:
            user = self.log_in(self.identify(secret).name, old, address)
        except NotSignedIn:
            raise InputError("the present password is wrong", "Type it again.") from None
        password_hash = self._hash(new)
        with self.store.transaction():
            self.identify(secret)  # an admin may have reset the user meanwhile
            self.store.write("UPDATE users SET password_hash = ? WHERE name = ?", password_hash, user.name)
            self.store.write(
                "DELETE FROM credentials WHERE name = ? AND digest != ?", user.name, _digest(secret)
            )
            self.audit.record(user.name, "user.password", user.name)

    def users(self) -> list[Account]:
        return self._accounts("SELECT name, role FROM users ORDER BY name")

    def invitations(self) -> list[Account]:
        """Those who have been invited, and have not joined."""
        query = "SELECT name, role FROM credentials WHERE kind = 'invitation' AND name != '' AND expires > ?"
        return self._accounts(f"{query} AND name NOT IN (SELECT name FROM users) ORDER BY name", time.time())

    def tokens(self) -> list[Account]:
        return self._accounts("SELECT name, role FROM credentials WHERE kind = 'token' ORDER BY name")

    def set_role(self, who: str, name: str, role: Role) -> None:
        with self.store.transaction():
            user = _named(name, self.users(), "user")
            for table in ("users", "credentials"):
                self.store.write(f"UPDATE {table} SET role = ? WHERE name = ?", role, user.name)
            self._keep_an_admin(user)
            self.audit.record(who, "user.role", user.name, role=role, before=user.role)

    def remove_user(self, who: str, name: str) -> None:
        with self.store.transaction():
            users = self.users()
            user = _named(name, users + self.invitations(), "user")
            self.store.write("DELETE FROM users WHERE name = ?", user.name)
            self._end_credentials(user.name)
            if user in users:
                self._keep_an_admin(user)
            self.audit.record(who, "user.remove", user.name)

    def add_token(self, who: str, name: str, role: Role) -> Grant:
        with self.store.transaction():
            grant = self._issue("token", Account(self._free_name(name), role), None)
            self.audit.record(who, "token.add", grant.name, role=role)
            return grant

    def remove_token(self, who: str, name: str) -> None:
        with self.store.transaction():
            token = _named(name, self.tokens(), "token")
            self._end_credentials(token.name)
            self.audit.record(who, "token.remove", token.name)

    def _user(self, name: str) -> sqlite3.Row | None:
        return self.store.row("SELECT * FROM users WHERE casefold(name) = casefold(?)", name)

    def _disguised(self, name: str) -> str:
        """What is typed as a name is often a password, so it is counted under a key that is never stored."""
        return hmac.digest(self._disguise, name.casefold().encode(), "sha256").hex()

    def _accounts(self, query: str, *values: object) -> list[Account]:
        return [Account(name, Role(role)) for name, role in self.store.rows(query, *values)]

    def _holder(self, secret: str, *kinds: str) -> Account | None:
        found = self.store.row("SELECT * FROM credentials WHERE digest = ?", _digest(secret))
        if found and found["kind"] in kinds and (found["expires"] or math.inf) > time.time():
            return Account(found["name"], Role(found["role"]))
        return None

    def _issue(self, kind: str, account: Account, life_s: float | None) -> Grant:
        secret, now_s = secrets.token_hex(24), time.time()
        self.store.write("DELETE FROM credentials WHERE expires < ?", now_s)
        row = (_digest(secret), kind, account.name, account.role, life_s and now_s + life_s)
        self.store.write("INSERT INTO credentials VALUES (?, ?, ?, ?, ?)", *row)
        return Grant(account.name, account.role, secret)

    def _invite(self, who: str, account: Account) -> str:
        self._end_credentials(account.name)
        self.audit.record(who, "user.invite", account.name, role=account.role)
        return self._issue("invitation", account, INVITATION_S).token

    def _start_session(self, user: Account, address: str) -> Grant:
        if user.role is Role.ADMIN:
            self._end_credentials("")  # the way in that the first start printed
        self.audit.record(user.name, "login", address)
        return self._issue("session", user, SESSION_S)

    def _end_credentials(self, name: str) -> None:
        self.store.write("DELETE FROM credentials WHERE name = ?", name)

    def _keep_an_admin(self, changed: Account) -> None:
        if changed.role is Role.ADMIN and not any(user.role is Role.ADMIN for user in self.users()):
            raise Conflict(f"{changed.name!r} is the only admin", "Make someone else an admin first.")

    def _free_name(self, name: str) -> str:
        name = _normalised(name).strip()
        is_plain = all(letter.isalnum() or letter in " .-_@'" for letter in name)
        if not (is_plain and name[:1].isalnum() and len(name) <= MOST_NAME_LENGTH):
            remedy = (
                f"Use up to {MOST_NAME_LENGTH} letters, digits, spaces and . - _ @ ', from a letter or digit."
            )
            raise InputError(f"{name!r} cannot be a name", remedy)
        taken = self.users() + self.invitations() + self.tokens()
        if name.casefold() in {account.name.casefold() for account in taken}:
            raise Conflict(f"the name {name!r} is taken", "Choose another, or remove its holder first.")
        return name

    def _count_attempt(self, name: str, address: str) -> None:
        """Counted before the password is checked, so that guesses sent together gain nothing."""
        now_s = time.time()
        with self.store.transaction():
            self.store.write("DELETE FROM login_attempts WHERE time < ?", now_s - ATTEMPT_WINDOW_S)
            for alike, most in MOST_ATTEMPTS.items():
                query = f"SELECT time FROM login_attempts WHERE {alike} ORDER BY time DESC LIMIT 1 OFFSET ?3"
                if barring := self.store.row(query, name, address, most - 1):
                    wait_s = math.ceil(barring["time"] + ATTEMPT_WINDOW_S - now_s)
                    raise TooMany("there were too many failed attempts", f"Try again in {wait_s} seconds.")
            self.store.write("INSERT INTO login_attempts VALUES (?, ?, ?)", now_s, name, address)

    @cached_property
    def _decoy_hash(self) -> str:
        """Checked for an unknown name, so that the time taken does not tell which names exist."""
        return self._hash(secrets.token_urlsafe())

    def _hash(self, password: str) -> str:
        with _HASHES_AT_ONCE:
            return self.hasher.hash(_normalised(password))

    def _verify(self, password_hash: str, password: str) -> bool:
        try:
            with _HASHES_AT_ONCE:
                return self.hasher.verify(password_hash, _normalised(password))
        except VerificationError:
            return False


def _normalised(text: str) -> str:
    """Keyboards differ in how they compose an accented letter."""
    return unicodedata.normalize("NFKC", text)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _strong_enough(password: str) -> str:
    if len(password) < LEAST_PASSWORD_LENGTH:
        raise InputError("the password is too short", f"Use at least {LEAST_PASSWORD_LENGTH} characters.")
    return password


def _named(name: str, accounts: list[Account], kind: str) -> Account:
    for account in accounts:
        if account.name.casefold() == _normalised(name).casefold():
            return account
    raise NotFound(f"there is no {kind} named {name!r}", did_you_mean(name, [each.name for each in accounts]))
