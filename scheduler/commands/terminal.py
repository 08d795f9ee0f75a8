"""What every command prints: results on standard output, progress and warnings on standard error."""

import json
import logging
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from brb.progress import Progress

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document instead of tables.")]

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LOG_LINES = 5

_results = Console(highlight=False)
_notices = Console(stderr=True, highlight=False)


def plain(text: object, style: str = "") -> Text:
    """Text in which neither Rich markup nor terminal escapes take effect."""
    return Text(_CONTROL_CHARACTERS.sub(" ", str(text)), style=style)


def say(text: str, style: str = "") -> None:
    _results.print(plain(text, style), soft_wrap=True)


def warn(text: str, style: str = "yellow") -> None:
    _notices.print(plain(text, style), soft_wrap=True)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(title=plain(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD)
    for heading in headings:
        table.add_column(plain(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    _results.print(table)


def print_json(document: object) -> None:
    sys.stdout.write(json.dumps(document, indent=2, allow_nan=False) + "\n")


class LogNotices(logging.Handler):
    """Shows what the libraries log under the name `brb`."""

    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "dim")


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield a progress callback: a spinner on a terminal, and a line now and then in a log."""
    last_step, last_line_s = "", 0.0

    def report(step: str, share_done: float | None) -> None:
        nonlocal last_step, last_line_s
        line = step if share_done is None else f"{step} ({share_done:.0%})"
        if _notices.is_terminal:
            status.update(plain(line))
        elif step != last_step or time.monotonic() - last_line_s > _SECONDS_BETWEEN_LOG_LINES:
            last_step, last_line_s = step, time.monotonic()
            warn(line, "dim")

    with _notices.status("Starting") as status:
        yield report
