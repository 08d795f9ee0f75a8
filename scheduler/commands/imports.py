"""`brb import`."""

from pathlib import Path
from typing import Annotated

import typer

from scheduler.commands.terminal import say

app = typer.Typer()


@app.command("import")
def import_files(site: Path, roads: Annotated[Path, typer.Option(help="An OpenStreetMap extract.")]) -> None:
    """Make or update a site from a city's own files."""
    from scheduler.site.importers import update

    for found in update.import_files(site, roads)[1]:
        say(f"{found.kind.capitalize()}: {found.kept:,} kept.", "bold")
        for reason, items in found.by_reason().items():
            say(f"  {len(items):,} left out: {reason}.")
        for note in found.notes:
            say(f"  {note}")
