"""Runs the link to real cameras on a thread of its own, so that their traffic delays no request."""

import asyncio
import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from brb.errors import InputError
from scheduler.live.onvif import CameraStatus, Fleet
from scheduler.site.model import Site, View

_READ_EVERY_S = 0.2


class Command(NamedTuple):
    view: View
    preset: str
    by_operator: bool = False
    """Given just now, as against repeated."""
    is_held: bool = False


class Rig:
    """`statuses` and `unavailable` are snapshots that any thread may read."""

    def __init__(self, site: Site) -> None:
        self._fleet = Fleet(site)
        self.cameras = frozenset(self._fleet.cameras)
        self.statuses: dict[str, CameraStatus] = {}
        self.unavailable: dict[str, str] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    def start(self, live: Iterable[str]) -> dict[str, str]:
        """Returns why any of the cameras that were live can no longer be."""
        if self.cameras:
            self._loop = asyncio.new_event_loop()
            self._thread = threading.Thread(target=self._loop.run_forever, name="cameras", daemon=True)
            self._thread.start()
            asyncio.run_coroutine_threadsafe(self._fleet.start(), self._loop).result()
            self._loop.call_soon_threadsafe(self._read_for_ever)
        refused = {}
        for camera in live:
            try:
                self.set_live(camera, True)
            except InputError as error:
                refused[camera] = str(error)
        return refused

    def stop(self) -> None:
        if loop := self._loop:
            asyncio.run_coroutine_threadsafe(self._fleet.stop(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            self._thread.join()
            loop.close()
            self._loop = None

    def set_live(self, camera: str, live: bool) -> None:
        async def switch() -> None:
            self._fleet.set_live(camera, live)
            self._read()

        if self._loop and camera in self.cameras:
            asyncio.run_coroutine_threadsafe(switch(), self._loop).result()
        elif live:
            raise InputError(f"camera {camera!r} has no connection", "Set one up with `brb camera connect`.")

    def command(self, commands: Mapping[str, Command]) -> None:
        def send() -> None:
            for camera, command in commands.items():
                self._fleet.command(camera, *command)

        if self._loop:
            self._loop.call_soon_threadsafe(send)

    def _read(self) -> None:
        self.statuses, self.unavailable = self._fleet.statuses(), self._fleet.unavailable()

    def _read_for_ever(self) -> None:
        asyncio.get_running_loop().call_later(_READ_EVERY_S, self._read_for_ever)
        self._read()
