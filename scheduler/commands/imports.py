"""`brb import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from brb.errors import InputError
from scheduler.commands.options import DayFirst
from scheduler.commands.terminal import JsonOption, print_json, say, show_progress, warn

if TYPE_CHECKING:
    from scheduler.site.importers.findings import Findings

app = typer.Typer()

_ROWS_SHOWN = 5


@app.command("import")
def import_files(
    site: Annotated[Path, typer.Argument(help="The site's folder. It is made if it is not there.")],
    roads: Annotated[
        list[Path] | None, Option(help="An OpenStreetMap extract, osmnx's GraphML, or a list of lines.")
    ] = None,
    cameras: Annotated[
        list[Path] | None, Option(help="A list of cameras, or an extract for its mapped ones. Repeatable.")
    ] = None,
    incidents: Annotated[list[Path] | None, Option(help="A list of past incidents. Repeatable.")] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD=HEADING", help="Say which column holds a field. FIELD= reads none. Repeatable."
        ),
    ] = None,
    crs: Annotated[
        str | None, Option(help="For a file that names no projection: EPSG:25830, or local.")
    ] = None,
    layer: Annotated[str | None, Option(help="The layer, sheet or archived file to read.")] = None,
    timezone: Annotated[str | None, Option(help="Set the site's time zone, as in Europe/Madrid.")] = None,
    day_first: DayFirst = None,
    join_m: Annotated[
        float | None, Option(help="Join every crossing, and gaps up to this many metres.", show_default="25")
    ] = None,
    add: Annotated[
        bool | None,
        Option(
            "--add/--replace",
            help="Keep or drop what was imported before and is not in these files.",
            show_default="incidents are added, and the rest replaced",
        ),
    ] = None,
    keep_far: Annotated[
        bool, Option("--keep-far", help="Keep positions that are far from the rest.")
    ] = False,
    online_word: Annotated[list[str] | None, Option(help="A status that means online. Repeatable.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Make or update a site from a city's own files.

    Lists may be CSV, Excel, GeoJSON, KML, GeoPackage or Shapefile. Corrections made by hand are kept.
    """
    from scheduler.site.importers import update
    from scheduler.site.importers.options import Options

    if roads and len(roads) > 1:
        raise InputError("--roads takes one file", "Import the next one afterwards, with --add.")
    options = Options(column or (), crs, layer, timezone, day_first, join_m, add, keep_far, online_word or ())
    with show_progress() as progress:
        imported, findings = update.import_files(
            site, roads[0] if roads else None, cameras or (), incidents or (), options, progress
        )
    online = sum(camera.online for camera in imported.cameras)
    if as_json:
        totals = {"roads": len(imported.roads), "cameras": len(imported.cameras), "cameras_online": online}
        print_json({"site": str(site), **totals, "files": [found.as_json() for found in findings]})
    else:
        for found in findings:
            _print_account(found, site)
        camera_count = f"{len(imported.cameras):,} cameras ({online:,} online)"
        say(f"The site {site} has {len(imported.roads):,} roads and {camera_count}.", "bold")
        say(
            f"Next: check the units and attack time in {site / 'site.toml'}, then run brb plan {site}"
            if len(imported.roads)
            else f"Next: a plan needs roads. Add them with brb import {site} --roads FILE"
        )
    if incidents and "timezone" not in imported.settings.model_fields_set:
        warn("The site has no time zone, so its clock is UTC. Set timezone in site.toml, or give --timezone.")


def _print_account(found: "Findings", site: Path) -> None:
    if not (total := found.kept + len(found.left_out)) and not found.notes:
        return
    say(
        f"{found.kind.capitalize()} from {found.file.name}: {found.kept:,} of {total:,} {found.unit} kept",
        "bold",
    )
    if found.columns:
        read = "; ".join(f"{field} = {heading}" for field, heading in found.columns.items())
        say(f"  Columns (--column changes them): {read}")
    for reason, items in found.by_reason().items():
        say(f"  {len(items):,} left out: {reason}", "yellow")
        for item in items if len(items) <= _ROWS_SHOWN else ():
            say(f"    {item.place}: {item.detail}".removesuffix(": "))
    for note in found.notes:
        say(f"  {note}")
    if lists := found.list_files():
        say(f"  Full lists: {', '.join(str(site / name) for name in lists)}", "dim")
    say("")
