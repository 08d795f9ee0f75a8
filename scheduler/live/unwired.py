"""A rig with no link to any camera: every camera is advisory."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from brb.errors import InputError
from scheduler.site.model import Site, View


class Command(NamedTuple):
    view: View
    preset: str
    by_operator: bool = False


class Rig:
    def __init__(self, site: Site) -> None:
        self.cameras = frozenset[str]()
        self.statuses: dict[str, Any] = {}
        self.unavailable: dict[str, str] = {}

    def start(self, live: Iterable[str]) -> dict[str, str]:
        return dict.fromkeys(live, "it has no connection")

    def stop(self) -> None:
        pass

    def set_live(self, camera: str, live: bool) -> None:
        if live:
            raise InputError(f"camera {camera!r} has no connection")

    def command(self, commands: Mapping[str, Command]) -> None:
        pass
