"""`brb serve`."""

import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from brb.errors import InputError
from scheduler.commands.terminal import say, show_progress

app = typer.Typer()

_BEYOND = "Beyond this machine"


@app.command()
def serve(
    site: Annotated[Path | None, typer.Argument(help="The site's folder.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8080,
    demo: Annotated[
        bool,
        typer.Option("--demo", help="Simulate traffic on a throwaway copy of the site, or of the demo's."),
    ] = False,
    hours: Annotated[float, typer.Option(min=0.1, max=168, help="The length of a shift.")] = 8,
    host: Annotated[
        str, typer.Option(help="The address to listen on.", rich_help_panel=_BEYOND)
    ] = "127.0.0.1",
    public_url: Annotated[
        str | None, typer.Option(help="What people type: https://NAME.", rich_help_panel=_BEYOND)
    ] = None,
    tls_cert: Annotated[Path | None, typer.Option(help="A PEM certificate.", rich_help_panel=_BEYOND)] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its key.", rich_help_panel=_BEYOND)] = None,
    behind_proxy: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="The reverse proxy that ends TLS.", rich_help_panel=_BEYOND),
    ] = None,
) -> None:
    """Run the live room: the console and the API."""
    from scheduler.live.exposure import Exposure

    if site is None and not demo:
        raise InputError("no site was given", "Give a site's folder, or try `brb serve --demo`.")
    exposure = Exposure(host, port, public_url, tls_cert, tls_key, behind_proxy)

    from scheduler.live import server
    from scheduler.live.audit import COMMAND_LINE
    from scheduler.live.demo import simulate, throwaway_copy
    from scheduler.live.room import Room
    from scheduler.site.folder import load_site

    def announce(reached: Exposure) -> None:
        say(f"{room.site.name} is live at {reached.url}", "bold")
        if code := room.accounts.first_invitation(COMMAND_LINE):
            say("Open this link to make the first login. It works once:")
            say(reached.link(code), "cyan")
        say(f"{'Traffic is simulated, and nothing is kept. ' if demo else ''}Ctrl-C stops the server.", "dim")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a service manager's stop tidies up too
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = stack.enter_context(server.listen(exposure))
        if site and not demo:
            loaded = load_site(site)
        else:
            loaded = throwaway_copy(site, Path(stack.enter_context(TemporaryDirectory(prefix="brb-demo-"))))
        with show_progress() as progress:
            room = stack.enter_context(Room(loaded, hours, progress))
        if demo:
            simulate(room, stack)
        server.serve(room, exposure, listener, announce)
