"""The `brb` command: assembles the commands and turns errors into messages."""

import importlib
import logging
import pkgutil
import sys

import typer

from brb.errors import InputError
from scheduler import commands
from scheduler.commands.terminal import LogNotices, warn

BAD_INPUT = 2

app = typer.Typer(
    help="Aim a control room's cameras and route its patrols.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for found in pkgutil.iter_modules(commands.__path__):
    module = importlib.import_module(f"{commands.__name__}.{found.name}")
    if hasattr(module, "app"):
        app.add_typer(module.app)


def main(arguments: list[str] | None = None) -> None:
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


if __name__ == "__main__":
    main()
