"""`brb look`."""

from typing import Annotated

import typer

from brb.errors import InputError
from scheduler.commands.options import SiteArgument
from scheduler.commands.terminal import JsonOption, print_json, print_table, say

app = typer.Typer()


@app.command()
def look(
    site: SiteArgument,
    at: Annotated[str, typer.Option(metavar="LAT,LON", help="The spot. On a local site, X,Y in metres.")],
    heading_deg: Annotated[
        float | None, typer.Option(help="Which way the subject faces or moves. By default, along the road.")
    ] = None,
    frame_m: Annotated[float, typer.Option(help="How much ground the frame should show across.")] = 10,
    as_json: JsonOption = False,
) -> None:
    """Rank the cameras that can show a spot."""
    from scheduler.cameras.look import Lookout
    from scheduler.site.folder import load_site
    from scheduler.site.spots import parse_spot

    if not 0 < frame_m <= 1000:
        raise InputError(
            f"{frame_m:g} is out of range", "Give a width above 0, up to 1000.", place="--frame-m"
        )
    if heading_deg is not None and not abs(heading_deg) <= 360:
        raise InputError(
            f"{heading_deg:g} is out of range", "Give degrees from north.", place="--heading-deg"
        )
    loaded = load_site(site)
    found = Lookout(loaded).rank(parse_spot(at, loaded, "--at"), heading_deg, frame_m)
    if as_json:
        print_json(found.as_json())
        return
    say(found.verdict, "bold")
    if found.offers:
        print_table(
            "",
            ("Camera", "Quality", "Pan", "Tilt", "Field", "px/m"),
            (
                (
                    f"{offer.camera} {offer.name}".strip(),
                    f"{offer.quality:.2f}",
                    *(f"{angle_deg:.1f}°" for angle_deg in offer.view),
                    f"{offer.pixels_per_m:.0f}",
                )
                for offer in found.offers
            ),
        )
    for offer in found.offers:
        say(f"{offer.camera}: {f'preset {offer.preset}; ' if offer.preset else ''}{offer.reason}.")
    for note in found.passed_over:
        say(f"{note.camera} {note.text}.")
    if assumed := sorted({column for offer in found.offers for column in offer.assumed}):
        say(f"Assumed where cameras.csv is blank: {', '.join(assumed)}.", "dim")
