"""A site's real cameras. Each has a task of its own, so that a dead one delays no other."""

import asyncio
import logging

from pydantic import SecretStr

from scheduler.live.onvif.connections import CONNECTIONS_FILE, read_connections, read_passwords
from scheduler.live.onvif.link import CameraStatus, Link
from scheduler.site.model import Site, View


class Fleet:
    """Every camera starts advisory. Once started, use it only from its event loop."""

    def __init__(self, site: Site) -> None:
        settings, passwords = read_connections(site.folder), read_passwords(site.folder)
        self.cameras = {
            camera.id: Link(camera, settings, passwords.get(camera.id, SecretStr("")))
            for camera in site.cameras
            if camera.id in settings.cameras and camera.is_ptz
        }
        for camera_id in sorted(settings.cameras.keys() - self.cameras.keys()):
            logging.getLogger("brb").warning(
                "%s names %r, which is no PTZ camera in cameras.csv: it is left out.",
                CONNECTIONS_FILE,
                camera_id,
            )
        self._tasks: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        """This waits for no camera."""
        from scheduler.live.onvif.soap import load_wsdl

        wsdl = await load_wsdl()
        self._tasks = [asyncio.create_task(link.run(wsdl)) for link in self.cameras.values()]

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def set_live(self, camera: str, live: bool) -> None:
        self.cameras[camera].set_live(live)

    def command(
        self, camera: str, view: View, preset: str = "", by_operator: bool = False, is_held: bool = False
    ) -> None:
        """Say where a camera should point. Repeat it for as long as it holds: a stale one is never sent."""
        self.cameras[camera].command(view, preset, by_operator, is_held)

    def statuses(self) -> dict[str, CameraStatus]:
        return {camera: link.status() for camera, link in self.cameras.items()}

    def unavailable(self) -> dict[str, str]:
        """The live cameras that cannot be counted on, and why. Advice goes on whatever a link does."""
        return {
            camera: status.problem
            for camera, status in self.statuses().items()
            if status.live and status.state in ("left alone", "failing", "unreachable")
        }
