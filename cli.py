"""The `brb` command: assembles the commands and turns errors into messages."""

import logging
import sys
from io import TextIOWrapper
from typing import Annotated, cast

import typer

from brb.errors import InputError
from scheduler.commands import (
    access,
    camera,
    detect,
    imports,
    look,
    plan,
    rules,
    score,
    serve,
    track,
    tune,
    whatif,
)
from scheduler.commands.terminal import LogNotices, say, warn

BAD_INPUT = 2

app = typer.Typer(
    help="Aim a control room's cameras and route its patrols. Start with `brb demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (plan, imports, look, whatif, score, rules, tune, detect, track, serve, camera, access):
    app.add_typer(group.app)


def _say_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        say(f"brb-scheduler {version('brb-scheduler')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_say_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    # Redirected output is otherwise in the system's code page, which lacks some street's letters.
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
    notices = logging.getLogger("brb")
    notices.handlers = [LogNotices()]
    notices.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="brb")
    except InputError as error:
        warn(f"Error: {error}", "red")
        sys.exit(BAD_INPUT)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        warn(f"Error: {place}{error.strerror or error}. Check the path, its permissions and the disk.", "red")
        sys.exit(BAD_INPUT)
    except MemoryError:
        warn("Error: the machine ran out of memory. Close other programs, or use a smaller input.", "red")
        sys.exit(BAD_INPUT)


if __name__ == "__main__":
    main()
