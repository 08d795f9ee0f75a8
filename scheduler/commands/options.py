"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

SiteArgument = Annotated[Path, typer.Argument(metavar="SITE", help="The site's folder.")]
HoursOption = Annotated[float, typer.Option(help="How long the shift lasts.")]
MethodOption = Annotated[str, typer.Option(help="How patrols are routed: auto, postman, varied or kajita.")]
StartOption = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="When the shift starts, on the site's clock. Past incidents then give its risk."
    ),
]
