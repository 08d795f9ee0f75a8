"""Serves a room until it is told to stop."""

import gc
import socket
import sys
from collections.abc import Callable
from dataclasses import replace

import uvicorn

from brb.errors import InputError
from scheduler.live.api.app import make_app
from scheduler.live.chores import Chore
from scheduler.live.exposure import Exposure
from scheduler.live.room import Room

_THREAD_TURN_S = 0.0005
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_COLLECT_EVERY_S = 30
_SHUTDOWN_WAIT_S = 3


def listen(exposure: Exposure) -> socket.socket:
    """Claim the port before the room is loaded, so that a clash is reported at once."""
    family = socket.AF_INET6 if ":" in exposure.address else socket.AF_INET
    try:
        return socket.create_server((exposure.address, exposure.port), family=family)
    except OSError as error:
        problem = f"port {exposure.port} cannot be listened on: {error.strerror}"
        raise InputError(problem, "Give another with --port, or stop what is using it.") from None


def serve(
    room: Room, exposure: Exposure, listener: socket.socket, announce: Callable[[Exposure], None]
) -> None:
    exposure = replace(exposure, port=listener.getsockname()[1])
    # Accepted connections inherit this. Without it, an answer sent in two pieces waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    config = uvicorn.Config(
        make_app(room, exposure, lambda: server.should_exit),
        ssl_certfile=exposure.tls_cert,
        ssl_keyfile=exposure.tls_key,
        ws="none",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        access_log=False,
        log_level="warning",
        timeout_graceful_shutdown=_SHUTDOWN_WAIT_S,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    # A tick gives up the interpreter at each NumPy call. While a plan is being made it would wait
    # Python's usual 5 ms to get it back, hundreds of times over.
    sys.setswitchinterval(_THREAD_TURN_S)
    # A frame makes thousands of objects that live for one tick. Python's usual threshold would walk them
    # over and over, so the collector is left to run by the clock, and never on what is loaded by now.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    room.store.set_setting("url", exposure.url)  # for the links that `brb users` prints
    announce(exposure)
    with Chore("Freeing memory", gc.collect, _COLLECT_EVERY_S):
        server.run([listener])
