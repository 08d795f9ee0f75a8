"""Arguments and options that several commands take, and their checks."""

from pathlib import Path
from typing import Annotated

import typer

from brb.errors import InputError
from brb.files import refuse_overwriting

_SITE_FILES = {
    *(f"{table}.csv" for table in ("roads", "turns", "cameras", "presets", "sensors", "incidents")),
    *(
        "site.toml",
        "obstacles.geojson",
        "privacy.geojson",
        "room.sqlite",
        "onvif.toml",
        "onvif-passwords.toml",
    ),
}

SiteArgument = Annotated[Path, typer.Argument(metavar="SITE", help="The site's folder.")]
HoursOption = Annotated[float, typer.Option(help="How long the shift lasts.")]
MethodOption = Annotated[str, typer.Option(help="How patrols are routed: auto, postman, varied or kajita.")]
DayFirst = Annotated[
    bool | None, typer.Option("--day-first/--month-first", help="How to read a date such as 01/02/2024.")
]
StartOption = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="When the shift starts, on the site's clock. Past incidents then give its risk."
    ),
]


def check_output(out: Path, *inputs: Path) -> None:
    """Refuse an output that is one of the inputs, or that a site would take for one of its own files."""
    refuse_overwriting(out, *inputs)
    target = out.resolve()
    if target.name.lower() in _SITE_FILES and (target.parent / "site.toml").exists():
        raise InputError("this name is for one of the site's own files", "Give --out another path.", file=out)
