"""`brb detect`: learn what is normal from counts, frames or sound, then score new data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scheduler.commands.options import DayFirst, check_output
from scheduler.commands.terminal import JsonOption, print_json, print_table, say, show_progress

if TYPE_CHECKING:
    import pandas as pd

    from scheduler.detectors.detector import Detector

_MOST_LISTED = 15

app = typer.Typer()
detect = typer.Typer(help="Find unusual counts, frames or sounds, having learned from normal ones.")
counts = typer.Typer(help="Counts, speeds or occupancies, at one sensor or many.")
images = typer.Typer(help="Frames from one camera, or pictures of one kind of surface.")
sound = typer.Typer(help="WAV, FLAC or OGG recordings from one place.")
app.add_typer(detect, name="detect", no_args_is_help=True)
for name, group in {"counts": counts, "images": images, "sound": sound}.items():
    detect.add_typer(group, name=name, no_args_is_help=True)

NormalFolder = Annotated[Path, typer.Argument(help="A folder of normal files.")]
NewFiles = Annotated[Path, typer.Argument(metavar="INPUT", help="A file, or a folder of them.")]
Model = Annotated[Path, typer.Argument(help="What `fit` wrote.")]
ModelOut = Annotated[Path, typer.Option("--out", help="The model file to write.")]
ScoresOut = Annotated[
    Path, typer.Option("--out", help="The CSV file to write. `brb plan --alerts` reads it.")
]
Seed = Annotated[int, typer.Option(help="The same seed and data give the same model.")]
Rate = Annotated[
    float | None, typer.Option(help="The share of normal readings or files that may alert, such as 0.01.")
]
Sensor = Annotated[
    str, typer.Option(help="The id, in sensors.csv or cameras.csv, that the input comes from.")
]


@counts.command("fit")
def fit_counts(
    train: Annotated[Path, typer.Argument(help="A table of normal readings, wide or long.")],
    out: ModelOut,
    method: Annotated[str, typer.Option(help="blend, hmm or seasonal.")] = "blend",
    false_alarm_rate: Rate = None,
    timezone: Annotated[str | None, typer.Option(help="The local zone, such as Europe/Helsinki.")] = None,
    sensors: Annotated[Path | None, typer.Option(help="Positions, so neighbours support each other.")] = None,
    day_first: DayFirst = None,
    seed: Seed = 0,
    as_json: JsonOption = False,
) -> None:
    """Learn what is normal at each time of the day and week."""
    from scheduler.detectors import CountsDetector
    from scheduler.detectors.counts.readings import files_beside, read_readings

    check_output(out, train, sensors or train, *files_beside(train))
    readings = read_readings(train, timezone=timezone, day_first=day_first, sensors_file=sensors)
    _fit(CountsDetector, readings, out, as_json, method=method, false_alarm_rate=false_alarm_rate, seed=seed)


@counts.command("score")
def score_counts(
    model: Model,
    table: Annotated[Path, typer.Argument(metavar="INPUT", help="A table of new readings.")],
    out: ScoresOut,
    plot: Annotated[Path | None, typer.Option(help="A PNG, SVG or PDF of series, states and alerts.")] = None,
    sensor: Sensor = "",
    false_alarm_rate: Rate = None,
    day_first: DayFirst = None,
    as_json: JsonOption = False,
) -> None:
    """Score each reading, using only what came before it."""
    from brb.errors import InputError
    from scheduler.detectors import CountsDetector
    from scheduler.detectors.counts.readings import files_beside, read_readings

    for output in (out, plot or out):
        check_output(output, model, table, *files_beside(table))
    if plot and plot.resolve() == out.resolve():
        raise InputError("--plot and --out name the same file", "Give each its own.", file=out)
    detector = CountsDetector.load(model)
    readings = read_readings(table, timezone=detector.timezone, day_first=day_first)
    scores = _score(detector, readings, false_alarm_rate, sensor=sensor)
    if plot:
        from scheduler.reports.detections import plot_counts

        plot_counts(scores, plot)
    _report(scores, out, as_json)


@images.command("fit")
def fit_images(
    train: NormalFolder,
    out: ModelOut,
    method: Annotated[str, typer.Option(help="vae, or patches, which suits textures better.")] = "vae",
    weights: Annotated[
        Path | None, typer.Option(help="For patches: a folder with ResNet-18, instead of downloading it.")
    ] = None,
    false_alarm_rate: Rate = None,
    seed: Seed = 0,
    as_json: JsonOption = False,
) -> None:
    """Learn what a camera normally sees."""
    from scheduler.detectors import ImageDetector

    _keep_inputs(ImageDetector, out, train, *([weights, weights / "model.safetensors"] if weights else []))
    options = {"method": method, "weights": weights, "false_alarm_rate": false_alarm_rate, "seed": seed}
    _fit(ImageDetector, train, out, as_json, **options)


@images.command("score")
def score_images(
    model: Model,
    frames: NewFiles,
    out: ScoresOut,
    heat_maps: Annotated[
        Path | None, typer.Option(help="A folder to write each frame to, with its heat map drawn over it.")
    ] = None,
    sensor: Sensor = "",
    false_alarm_rate: Rate = None,
    as_json: JsonOption = False,
) -> None:
    """Score each frame, and say where it is unusual."""
    from brb.errors import InputError
    from scheduler.detectors import ImageDetector

    detector, options = ImageDetector.load(model), {}
    _keep_inputs(ImageDetector, out, frames, model)
    if heat_maps:
        from scheduler.reports.detections import draw_heat_map

        if heat_maps.resolve().is_relative_to(frames.resolve()):
            remedy = "Give --heat-maps a folder outside it."
            raise InputError("the heat maps would be mixed with the frames", remedy, file=frames)
        options["on_heat"] = lambda name, frame, heat: draw_heat_map(
            frame, heat, heat_maps / f"{name}.heat.jpg"
        )
    _report(_score(detector, frames, false_alarm_rate, sensor=sensor, **options), out, as_json)


@sound.command("fit")
def fit_sound(
    train: NormalFolder,
    out: ModelOut,
    method: Annotated[str, typer.Option(help="blend, neyman-pearson, reconstruction or mixture.")] = "blend",
    false_alarm_rate: Rate = None,
    seed: Seed = 0,
    as_json: JsonOption = False,
) -> None:
    """Learn a place's normal sound."""
    from scheduler.detectors import SoundDetector

    _keep_inputs(SoundDetector, out, train)
    _fit(SoundDetector, train, out, as_json, method=method, false_alarm_rate=false_alarm_rate, seed=seed)


@sound.command("score")
def score_sound(
    model: Model,
    recordings: NewFiles,
    out: ScoresOut,
    sensor: Sensor = "",
    false_alarm_rate: Rate = None,
    as_json: JsonOption = False,
) -> None:
    """Score each recording, and give the time of each event in it."""
    from scheduler.detectors import SoundDetector

    detector = SoundDetector.load(model)
    _keep_inputs(SoundDetector, out, recordings, model)
    _report(_score(detector, recordings, false_alarm_rate, sensor=sensor), out, as_json)


def _keep_inputs(kind: "type[Detector]", out: Path, files: Path, *others: Path) -> None:
    from scheduler.detectors.batches import Batch

    check_output(out, files, *others, *(Batch.of(files, kind.suffixes).names if out.exists() else ()))


def _fit(kind: "type[Detector]", normal: object, out: Path, as_json: bool, **options: Any) -> None:
    with show_progress() as progress:
        detector = kind.fit(normal, progress=progress, **options)
    detector.save(out)
    rate = detector.false_alarm_rate
    if as_json:
        print_json(
            {"model": str(out), "kind": kind.kind, "method": detector.method, "false_alarm_rate": rate}
        )
    else:
        say(f"Wrote {out}. Expect an alert for about 1 in {1 / rate:,.0f} normal {kind.unit}s.")


def _score(detector: "Detector", given: object, rate: float | None, **options: Any) -> "pd.DataFrame":
    if rate is not None:
        detector = detector.with_rate(rate)
    with show_progress() as progress:
        return detector.score(given, progress=progress, **options)


def _report(scores: "pd.DataFrame", out: Path, as_json: bool) -> None:
    from brb.files import staged_file
    from brb.tables import write_csv

    with staged_file(out) as scratch:
        write_csv(scores.assign(alert=scores["alert"].map({True: "true", False: "false"})).round(6), scratch)
    scored = int(scores["score"].count())
    raised = scores.loc[scores["alert"], [scores.columns[0], "sensor", "score", "evidence"]]
    if as_json:
        counted = {"scored": scored, "skipped": len(scores) - scored}
        print_json({"out": str(out), **counted, "alerts": raised.to_dict("records")})
        return
    if len(raised):
        listed = raised.nlargest(_MOST_LISTED, "score").sort_index().round(1)
        title = "Alerts" if len(listed) == len(raised) else "The strongest alerts"
        print_table(title, [heading.capitalize() for heading in listed], listed.itertuples(index=False))
    skipped = f" Could not score {len(scores) - scored:,}." if scored < len(scores) else ""
    say(f"Wrote {out}: {scored:,} scored, {len(raised):,} in alert.{skipped}")
