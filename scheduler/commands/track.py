"""`brb track`."""

from pathlib import Path
from typing import Annotated

import typer

from brb.errors import InputError
from brb.files import refuse_overwriting
from scheduler.commands.options import SiteArgument
from scheduler.commands.terminal import JsonOption, print_json, print_table, say, show_progress, warn

app = typer.Typer()


@app.command()
def track(
    site: SiteArgument,
    tracks: Annotated[
        Path, typer.Argument(help="A table of time_s, id, position, heading_deg and priority.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("tracking"),
    tick_s: Annotated[float, typer.Option(help="The time between decisions.")] = 1,
    forget_s: Annotated[
        float | None, typer.Option(help="How long a silent target is kept. By default, the feed's own pace.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Replay moving targets, and follow them with the cameras."""
    from scheduler.cameras.planner import CameraPlanner
    from scheduler.cameras.tracking import Tracker
    from scheduler.cameras.tracking.recording import LONGEST_SILENCE_S, read_recording
    from scheduler.cameras.tracking.replay import RESULT_FILES, replay
    from scheduler.site.folder import load_site

    for option, given, least in (("--tick-s", tick_s, 0.1), ("--forget-s", forget_s, tick_s)):
        if given is not None and not least <= given <= LONGEST_SILENCE_S:
            remedy = f"Give {least:g} to {LONGEST_SILENCE_S:g} seconds."
            raise InputError(f"{given:g} is out of range", remedy, place=option)
    for name in RESULT_FILES:
        refuse_overwriting(out / name, tracks)
    loaded = load_site(site)
    if not loaded.cameras:
        raise InputError(
            "the site has no cameras", "Add them with `brb import SITE --cameras FILE`.", file=site
        )
    recording = read_recording(tracks, loaded)
    with show_progress() as progress:
        if loaded.roads.has_line.any():
            planner = CameraPlanner(loaded, progress)
            tracker = Tracker(loaded, planner.quality, planner.sight)
            tracker.set_tours(planner.together(loaded.roads.benefit).tours)
        else:
            tracker = Tracker(loaded)
        result = replay(tracker, recording, tick_s, forget_s, progress)
    result.save(out)

    summary = result.summary
    if not summary["targets_shown"]:
        warn("No camera showed any target. Check the positions and times, and try one with `brb look`.")
    if as_json:
        print_json({"summary": summary})
        return
    say(
        f"Cameras showed {summary['targets_shown']:,} of {summary['targets']:,} targets "
        f"in {summary['duration_s']:,.0f} s, with {summary['switches']:,} switches.",
        "bold",
    )
    print_table(
        "",
        ("Priority", "Targets", "Time in a picture", "Quality then"),
        (
            (
                f"{row['priority']:g}",
                f"{row['targets']:,}",
                f"{row['share_shown']:.0%}",
                f"{row['quality']:.2f}",
            )
            for row in summary["by_priority"]
        ),
    )
    if assumed := list(recording.priority_by_kind.items())[:12]:
        say(f"Priorities by type: {', '.join(f'{kind} {priority:g}' for kind, priority in assumed)}.", "dim")
    say(f"Wrote {', '.join(RESULT_FILES)} to {out}.")
