"""`brb plan`, `brb patrol` and `brb demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from brb.errors import InputError
from scheduler.commands.options import DayFirst, HoursOption, MethodOption, SiteArgument, StartOption
from scheduler.commands.terminal import JsonOption, print_json, print_table, say, show_progress, warn

if TYPE_CHECKING:
    from scheduler.planning.results import Plan

app = typer.Typer()

OutOption = Annotated[
    Path, typer.Option(metavar="DIR", help="The folder to write. An earlier plan there is replaced.")
]
SeedOption = Annotated[
    int | None,
    typer.Option(min=0, help="Repeats a plan. Never reuse one in service: it gives the routes away."),
]
ExtraRoadsOption = Annotated[
    int | None, typer.Option(min=0, help="How many roads `kajita` doubles each lap.")
]
AfterOption = Annotated[
    Path | None,
    typer.Option(metavar="PLAN", help="The last shift's plan.json or its folder, to carry on from."),
]


@app.command()
def plan(
    site: SiteArgument,
    out: OutOption = Path("plan"),
    hours: HoursOption = 8,
    method: MethodOption = "auto",
    start: StartOption = None,
    after: AfterOption = None,
    alerts: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="What `brb detect` wrote. Alerts raise nearby risk."),
    ] = None,
    extra_roads: ExtraRoadsOption = None,
    seed: SeedOption = None,
    as_json: JsonOption = False,
) -> None:
    """Aim the cameras and route the patrols for a shift."""
    with show_progress() as progress:
        from scheduler.planning.plan import make_plan
        from scheduler.planning.shift import Shift, prepare_shift
        from scheduler.reports.outputs import write_plan

        _check_out(out, after, *(alerts or ()))
        wanted = Shift(hours=hours, method=method, seed=seed, extra_roads=extra_roads)
        made = make_plan(
            *prepare_shift(site, wanted, start=start, after=after, alerts=alerts or ()), progress
        )
        progress("Writing the report", None)
        write_plan(made, out)
    _show(made, out / "report.html", as_json)


@app.command()
def patrol(
    site: SiteArgument,
    out: OutOption = Path("plan"),
    laps: Annotated[float | None, typer.Option(help="Make the shift last this many laps' time.")] = None,
    hours: Annotated[float | None, typer.Option(help="How long the shift lasts. By default, 8.")] = None,
    method: MethodOption = "auto",
    start: StartOption = None,
    after: AfterOption = None,
    from_log: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Plan nothing: measure real visits, a table of road and time."),
    ] = None,
    day_first: DayFirst = None,
    extra_roads: ExtraRoadsOption = None,
    seed: SeedOption = None,
    as_json: JsonOption = False,
) -> None:
    """Route the patrols alone, or measure how predictable real ones are."""
    if laps is not None and hours is not None:
        raise InputError("--laps and --hours both set the shift's length", "Give one of them.")
    if from_log:
        planning = {"laps": laps, "hours": hours, "start": start, "after": after, "extra-roads": extra_roads}
        planning["method"] = None if method == "auto" else method
        if given := [f"--{name}" for name, value in planning.items() if value is not None]:
            raise InputError(
                "--from-log plans nothing: it measures the whole log", f"Drop {', '.join(given)}."
            )
        _check_out(out, from_log)
        _measure_log(site, from_log, day_first, out, as_json)
        return
    with show_progress() as progress:
        from scheduler.planning.plan import plan_patrols
        from scheduler.planning.shift import Shift, prepare_shift
        from scheduler.reports.outputs import write_plan

        _check_out(out, after)
        wanted = Shift(Shift.hours if hours is None else hours, laps, method, seed, extra_roads)
        made = plan_patrols(*prepare_shift(site, wanted, start=start, after=after), progress)
        write_plan(made, out)
    _show(made, out / "routes.csv", as_json)


@app.command()
def demo(out: OutOption = Path("demo-plan"), seed: SeedOption = None, as_json: JsonOption = False) -> None:
    """Copy the demo site, central Helsinki, to DIR/site, and plan it into DIR."""
    from scheduler.site.demo import copy_demo_site

    _check_out(out)
    out.mkdir(0o700, parents=True, exist_ok=True)
    if not copy_demo_site(out / "site"):
        warn(f"{out / 'site'} is there already, so it is planned as it stands. Remove it for a fresh copy.")
    plan(out / "site", out, seed=seed, as_json=as_json)


def _check_out(out: Path, *inputs: Path | None) -> None:
    from scheduler.reports.outputs import check_plan_folder

    check_plan_folder(out, *filter(None, inputs))


def _show(made: "Plan", to_open: Path, as_json: bool) -> None:
    from scheduler.reports import caveats, tables

    for line in caveats.attention(made):
        warn(line)
    if as_json:
        print_json({key: value for key, value in tables.plan_document(made).items() if key != "handover"})
        return
    sides = {"This plan": made.summary} | (
        {"Baseline": baseline} if (baseline := made.baseline_summary) else {}
    )
    rows = tables.summary_rows(*(summary.as_json() for summary in sides.values()), has_cameras=len(sides) > 1)
    print_table(made.site.name, ["", *sides], rows)
    say(made.chosen.policy.description)
    say(f"Open {to_open}", "bold")


def _measure_log(folder: Path, log: Path, day_first: bool | None, out: Path, as_json: bool) -> None:
    from scheduler.patrol.log import measure_log
    from scheduler.planning.results import mean_measures
    from scheduler.reports import tables
    from scheduler.reports.outputs import write_measured_log
    from scheduler.site.folder import load_site

    site = load_site(folder)
    measured = measure_log(site, log, day_first)
    measures = measured.measures
    document = {
        "site": site.name,
        "log": log.name,
        "summary": (summary := mean_measures(measures, site.roads.benefit)),
        "visits": int(measured.visits.sum()),
        "span_s": measured.span_s,
        "notes": measured.notes,
    }
    write_measured_log(
        document, tables.measures_table(site.roads, measures).assign(visits=measured.visits), out
    )
    for note in measured.notes:
        warn(note)
    if as_json:
        print_json(document)
        return
    print_table(site.name, ["", "In the log"], tables.summary_rows(summary, has_cameras=False))
    say("The further the first figure is below the second, the more predictable the patrols are.")
    say(f"Open {out / 'roads.csv'}", "bold")
