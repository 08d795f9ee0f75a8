"""`onvif.toml`, which says how to reach each camera, and the passwords, which have a file of their own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import tomlkit
from filelock import FileLock
from pydantic import Field, SecretStr, ValidationInfo, field_validator

from brb.errors import InputError
from brb.files import read_text, staged_files
from scheduler.live.onvif.calibration import Calibration, Mark, ZoomMark
from scheduler.site.documents import Section, read_toml, validated

CONNECTIONS_FILE, PASSWORDS_FILE = "onvif.toml", "onvif-passwords.toml"

_LIMIT_MB = 5
_DEVICE_PATH = "/onvif/device_service"
_NO_PASSWORD = "an address may not hold a user or password: `brb camera connect --user NAME` asks for it"


class Connection(Section):
    address: str
    user: str = ""
    profile: str = ""
    """A media profile's token or name. By default, the first that can pan and tilt."""
    fingerprint: str = ""
    """The SHA-256 of the camera's own certificate, trusted in place of an authority's signature."""
    reports_position: bool = True
    """False for a camera whose reported position is made up."""
    calibration: Calibration | None = None
    marks: tuple[Mark, ...] = ()
    zoom_marks: tuple[ZoomMark, ...] = ()

    @field_validator("address")
    @classmethod
    def _full_address(cls, given: str) -> str:
        if "@" in given or "?" in given:
            raise ValueError(_NO_PASSWORD)
        try:
            parts = urlsplit(given.strip() if "://" in given else f"http://{given.strip()}")
            is_good = parts.scheme in ("http", "https") and parts.port != 0 and parts.hostname
        except ValueError:
            is_good = False
        if not is_good or not re.fullmatch(r"[\w.:\[\]-]+", parts.netloc):
            raise ValueError("write the address as HOST, HOST:PORT, or with http:// or https:// before it")
        return f"{parts.scheme}://{parts.netloc}{parts.path if parts.path.strip('/') else _DEVICE_PATH}"

    @field_validator("user")
    @classmethod
    def _digest_name(cls, user: str) -> str:
        if ":" in user or not user.isprintable():
            raise ValueError("a user's name holds no colon or control character")
        return user

    @field_validator("fingerprint")
    @classmethod
    def _sha256(cls, given: str, known: ValidationInfo) -> str:
        if given and known.data.get("address", "").startswith("http://"):
            raise ValueError("only an address with https:// has a certificate")
        if not re.fullmatch(r"([0-9a-f]{64})?", digits := re.sub(r"[:\s]", "", given.lower())):
            raise ValueError("a SHA-256 fingerprint has 64 hexadecimal digits")
        return digits


class Connections(Section):
    format: Literal[1] = 1
    leave_alone_s: Annotated[float, Field(ge=0)] = 300
    """How long a camera is left after the last move from outside."""
    poll_s: Annotated[float, Field(ge=0.01, le=10)] = 0.3
    """The pause between readings of a moving camera, and the least between two moves."""
    timeout_s: Annotated[float, Field(gt=0, le=120)] = 5
    patience_s: Annotated[float, Field(gt=0, le=120)] = 3
    """How long a camera may stand still away from its goal, on top of the time that the move should take."""
    jitter: Annotated[float, Field(gt=0, le=0.1)] = 0.003
    """A change of pan, in the camera's units, too small to be a move."""
    cameras: dict[str, Connection] = Field(default_factory=dict)


def read_connections(folder: Path) -> Connections:
    path = folder / CONNECTIONS_FILE
    given = read_toml(path, _LIMIT_MB) if path.exists() else {}
    if re.search(r":[^'\"\s]*@", repr(list(given.values()))):  # before any message could quote it
        raise InputError(_NO_PASSWORD, file=path)
    return validated(Connections, given, path)


def read_passwords(folder: Path) -> dict[str, SecretStr]:
    path = folder / PASSWORDS_FILE
    try:
        passwords = read_toml(path, _LIMIT_MB).get("passwords", {}) if path.exists() else {}
    except InputError:
        passwords = None  # the parser's message may quote a piece of the file
    if not isinstance(passwords, dict) or not all(isinstance(one, str) for one in passwords.values()):
        raise InputError(
            "this is not a list of passwords",
            'Under [passwords], write a line CAMERA = "password" for each, or delete it and connect again.',
            file=path,
        )
    return {camera: SecretStr(password) for camera, password in passwords.items()}


def save_connection(folder: Path, camera_id: str, connection: Connection | None, password: SecretStr) -> None:
    """Replace or remove one camera's entries. The rest of each file stays as it is, comments too."""
    with FileLock(folder / "onvif.lock"), staged_files(folder) as scratch:
        with _edited(folder / CONNECTIONS_FILE, scratch, "cameras") as cameras:
            _update(cameras, camera_id, connection and connection.model_dump(exclude_defaults=True))
        (scratch / PASSWORDS_FILE).touch(0o600)
        with _edited(folder / PASSWORDS_FILE, scratch, "passwords") as passwords:
            _update(passwords, camera_id, password.get_secret_value() or None)


@contextmanager
def _edited(path: Path, scratch: Path, table: str) -> Iterator[Any]:
    document = tomlkit.parse(read_text(path, _LIMIT_MB) if path.exists() else "format = 1\n")
    yield document.setdefault(table, tomlkit.table())
    (scratch / path.name).write_text(tomlkit.dumps(document), encoding="utf-8")


def _update(table: Any, key: str, value: Any) -> None:
    if value is None:
        table.pop(key, None)
    elif isinstance(value, dict) and key in table:
        for name in [*table[key], *value]:
            _update(table[key], name, value.get(name))
    elif table.get(key) != (value := list(value) if isinstance(value, tuple) else value):
        table[key] = value
