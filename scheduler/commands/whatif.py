"""`brb whatif`."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from brb.errors import InputError
from scheduler.commands.options import HoursOption, MethodOption, SiteArgument, StartOption
from scheduler.commands.terminal import JsonOption, print_json, print_table, say, show_progress

if TYPE_CHECKING:
    from scheduler.planning.scenario import Scenario

app = typer.Typer()

_CHANGES, _SWEEPS = "Changes, which combine", "Sweeps, over the site as changed"
_RANGE = re.compile(r"([\d.]+?)\s*(?:\.\.|[-:])\s*([\d.]+?)(?:\s*:\s*([\d.]+))?")
_DEFAULT_STEPS = 5
_MOST_VALUES = 1000


def _repeatable(metavar: str, help_text: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{help_text} Repeat it for more.", rich_help_panel=_CHANGES)


def _one_or_range(metavar: str, help_text: str) -> Any:
    return typer.Option(metavar=metavar, help=help_text, rich_help_panel=_CHANGES)


@app.command()
def whatif(
    site: SiteArgument,
    camera_off: Annotated[list[str] | None, _repeatable("ID", "A camera that fails.")] = None,
    close_road: Annotated[list[str] | None, _repeatable("ID", "A road, or a street's name.")] = None,
    add_camera: Annotated[list[str] | None, _repeatable("LAT,LON", "A new camera.")] = None,
    move_camera: Annotated[list[str] | None, _repeatable("ID=LAT,LON", "A camera's new spot.")] = None,
    units: Annotated[str | None, _one_or_range("N", "Patrol units. 1..4 or 1,2,4 gives a curve.")] = None,
    attack_s: Annotated[
        str | None, _one_or_range("SECONDS", "The attack's time. 300..1800:300 or 300,600 gives a curve.")
    ] = None,
    rules: Annotated[str | None, _one_or_range("FILE", "Other rules for picture quality.")] = None,
    scenario: Annotated[Path | None, _one_or_range("FILE", "A TOML file of changes.")] = None,
    each_camera_off: Annotated[
        bool,
        typer.Option(
            "--each-camera-off", help="Rank cameras by what their loss costs.", rich_help_panel=_SWEEPS
        ),
    ] = False,
    add_cameras: Annotated[
        int | None,
        typer.Option(metavar="N", help="Propose the best spots for N more.", rich_help_panel=_SWEEPS),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Sweep on this Dask scheduler.", rich_help_panel=_SWEEPS),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write whatif.html, with the difference map, and the tables."),
    ] = None,
    hours: HoursOption = 8,
    method: MethodOption = "auto",
    start: StartOption = None,
    seed: Annotated[int, typer.Option(min=0, help="The random draws that both sides share.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Compare a change with today, or sweep over many."""
    unit_counts, attacks_s = _values(units, "--units", 1), _values(attack_s, "--attack-s", None)
    given = {
        "cameras_off": camera_off or [],
        "roads_closed": close_road or [],
        "cameras_added": [{"at": spot} for spot in add_camera or []],
        "cameras_moved": [_move(text) for text in move_camera or []],
        "units": unit_counts.pop() if len(unit_counts) == 1 else None,
        "attack_s": attacks_s.pop() if len(attacks_s) == 1 else None,
    }
    with show_progress() as progress:
        from scheduler.planning.questions import Question, answer_question
        from scheduler.planning.shift import Shift, prepare_shift
        from scheduler.reports import whatif as report

        question = Question(
            _scenario(given, rules, scenario, site), each_camera_off, add_cameras, unit_counts, attacks_s
        )
        loaded, shift = prepare_shift(site, Shift(hours=hours, method=method, seed=seed), start=start)
        answer = answer_question(loaded, question, shift, cluster, progress)
        if out:
            progress("Drawing the difference map", None)
            report.write_answer(answer, out)
    if as_json:
        print_json(answer.as_json())
        return
    say(report.headline(answer), "bold")
    for section in report.sections(answer):
        print_table(section.title, section.headings, section.rows)
        if section.note:
            say(section.note, "dim")
    say(
        f"Open {out / 'whatif.html'}" if out else "Add --out DIR for a page with the map.",
        "bold" if out else "dim",
    )


def _scenario(given: dict[str, Any], rules: str | None, file: Path | None, site: Path) -> "Scenario":
    from scheduler.planning.scenario import Scenario, read_scenario
    from scheduler.site.documents import validated
    from scheduler.site.rules import find_rules

    found = rules and str(find_rules(rules, None if Path(rules).is_file() else site).resolve())
    from_options = validated(Scenario, given | {"rules": found})
    return read_scenario(file).joined(from_options) if file else from_options


def _move(text: str) -> dict[str, str]:
    camera, _, spot = text.rpartition("=")
    if not camera:
        raise InputError(f"{text!r} names no camera", "Write ID=LAT,LON.", place="--move-camera")
    return {"id": camera, "at": spot}


def _values(text: str | None, option: str, step: float | None) -> list[float]:
    """One number, a list of them, or a range with an optional step."""
    if text is None:
        return []
    try:
        if not (span := _RANGE.fullmatch(text.strip())):
            return [float(part) for part in text.split(",")]
        first, last = float(span[1]), float(span[2])
        step = float(span[3]) if span[3] else step or (last - first) / _DEFAULT_STEPS
        if first < last and (count := math.floor((last - first) / step + 1e-9) + 1) <= _MOST_VALUES:
            return [round(first + number * step, 9) for number in range(count)]
    except (ValueError, ZeroDivisionError, OverflowError):
        pass
    remedy = "Write one number, a list such as 1,2,4, or a rising range such as 1..4 or 300..1800:300."
    raise InputError(f"{text!r} is not a number or a short range", remedy, place=option)
