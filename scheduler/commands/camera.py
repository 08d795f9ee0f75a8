"""`brb camera`."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from brb.errors import InputError, did_you_mean
from scheduler.commands.options import SiteArgument
from scheduler.commands.terminal import JsonOption, plain, print_json, print_table, say

if TYPE_CHECKING:
    from scheduler.live.onvif.fitting import Findings

app = typer.Typer()
group = typer.Typer(help="Connect, calibrate and try real cameras, by ONVIF.", no_args_is_help=True)
app.add_typer(group, name="camera")

CameraArgument = Annotated[str, typer.Argument(metavar="ID", help="The camera's id in cameras.csv.")]

_NOT_READY = 1


@group.command()
def connect(
    site: SiteArgument,
    camera: CameraArgument,
    address: Annotated[str, typer.Argument(help="HOST, HOST:PORT, or a URL with http:// or https://.")],
    user: Annotated[
        str, typer.Option(help="An ONVIF user. The password is asked for, or read from a pipe.")
    ] = "",
    profile: Annotated[str, typer.Option(help="A media profile. By default, the first with PTZ.")] = "",
    fingerprint: Annotated[str, typer.Option(help="The SHA-256 of a self-signed certificate to trust.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Log in to a camera, and save the connection if it works. Nothing moves."""
    import asyncio

    from pydantic import SecretStr

    from scheduler.live.onvif.connections import Connection
    from scheduler.live.onvif.fitting import Fitter
    from scheduler.site.documents import validated
    from scheduler.site.folder import load_site

    given = {"address": address, "user": user, "profile": profile, "fingerprint": fingerprint}
    connection = validated(Connection, given)
    fitter = Fitter(load_site(site), camera)
    password = SecretStr(_ask_password() if user else "")
    _report([asyncio.run(fitter.connect(connection, password))], as_json)


@group.command()
def check(
    site: SiteArgument,
    cameras: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="By default, all.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether connected cameras answer and could go live, and exit with 1 if not. Nothing moves."""
    import asyncio

    from scheduler.live.onvif.fitting import check_cameras
    from scheduler.site.folder import load_site

    found = asyncio.run(check_cameras(load_site(site), cameras or []))
    _report(found, as_json)
    raise typer.Exit(_NOT_READY if any(findings.to_do for findings in found) else 0)


@group.command()
def calibrate(
    site: SiteArgument,
    camera: CameraArgument,
    at: Annotated[
        str, typer.Option(metavar="LAT,LON", help="The landmark that is now in the middle of the picture.")
    ],
    height_m: Annotated[
        float, typer.Option(help="How high the landmark is above the ground under the camera.")
    ] = 0,
    frame_m: Annotated[
        float | None, typer.Option(help="How much the picture now shows across, at the landmark.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Forget the earlier landmarks.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Learn where a camera points, from three or more landmarks that you centre in turn."""
    import asyncio

    from scheduler.live.onvif.calibration import worst_miss_deg
    from scheduler.live.onvif.fitting import Fitter
    from scheduler.site.folder import load_site
    from scheduler.site.spots import parse_spot

    for option, given, least in (("--height-m", height_m, -1000), ("--frame-m", frame_m, 0.1)):
        if given is not None and not least <= given <= 1000:
            raise InputError(f"{given:g} is out of range", f"Give {least:g} to 1000 metres.", place=option)
    fitter = Fitter(loaded := load_site(site), camera)
    needed = asyncio.run(fitter.add_landmark(parse_spot(at, loaded, "--at"), height_m, frame_m, reset))
    marks, fitted = fitter.connection.marks, fitter.connection.calibration
    miss_deg = round(worst_miss_deg(fitted, marks), 2) if fitted else None
    if as_json:
        calibration = fitted.model_dump() if fitted else None
        print_json(
            {"landmarks": len(marks), "calibration": calibration, "miss_deg": miss_deg, "next": needed}
        )
    elif needed or not fitted:
        say(f"Landmark {len(marks)} is noted. Centre another, {needed}, and run this again.")
    else:
        say(f"Camera {camera} is calibrated: it fits {len(marks)} landmarks within {miss_deg:.1f}°.", "bold")
        way, travel_deg = (
            "clockwise" if fitted.pan_deg_per_unit > 0 else "anticlockwise",
            2 * abs(fitted.pan_deg_per_unit),
        )
        say(f"Pan 0 faces {fitted.pan_zero_deg:.1f}°, and pan runs {way} through {travel_deg:.0f}°.")
        if travel_deg < 360:
            first_deg, last_deg = ((fitted.pan_zero_deg + side * travel_deg / 2) % 360 for side in (-1, 1))
            say(f"In cameras.csv, its pan_min_deg should be {first_deg:.0f} and pan_max_deg {last_deg:.0f}.")
        say("Try it on another spot with `brb camera move`.")


@group.command()
def move(
    site: SiteArgument,
    camera: CameraArgument,
    at: Annotated[str | None, typer.Option(metavar="LAT,LON", help="A spot to show.")] = None,
    preset: Annotated[str | None, typer.Option(help="A preset in presets.csv.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Really move a camera once, as the live room would, and read its position back."""
    import asyncio

    from scheduler.live.onvif.fitting import Fitter, try_move
    from scheduler.site.folder import load_site
    from scheduler.site.spots import parse_spot

    if (at is None) == (preset is None):
        raise InputError("the move needs one goal", "Give either --at or --preset.")
    fitter = Fitter(loaded := load_site(site), camera)
    link = fitter.trial_link()
    view, preset = (
        fitter.view_of_spot(parse_spot(at, loaded, "--at")) if at else fitter.view_of_preset(preset or "")
    )
    goal = f"preset {preset}" if preset else _worded(view)
    if not yes:
        typer.confirm(str(plain(f"Move camera {camera} to {goal}?")), abort=True, err=True)
    status, is_confirmed = asyncio.run(try_move(link, view, preset))
    if as_json:
        read_back = {name: status.as_json()[name] for name in ("view", "position")}
        print_json({"sent": view._asdict(), "preset": preset, "confirmed": is_confirmed, **read_back})
    elif is_confirmed:
        say(
            f"Camera {camera} reached {_worded(status.view) if status.view and not preset else goal}.", "bold"
        )
        say("If its picture is not centred there, add landmarks or correct presets.csv.")
    else:
        say(f"Camera {camera} accepted the move to {goal}, but nothing confirms it: look at its picture.")


@group.command()
def disconnect(site: SiteArgument, camera: CameraArgument) -> None:
    """Forget a camera's address, password and calibration."""
    from pydantic import SecretStr

    from scheduler.live.onvif.connections import read_connections, save_connection

    if camera not in (connected := read_connections(site).cameras):
        raise InputError(f"camera {camera!r} has no connection", did_you_mean(camera, connected), file=site)
    save_connection(site, camera, None, SecretStr(""))
    say(f"Camera {camera} is disconnected. A running server keeps its link until it is restarted.")


def _ask_password() -> str:
    """Never an option, which the shell's history and the list of processes would show."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")


def _worded(view: tuple[float, float, float]) -> str:
    return "pan {:.1f}°, tilt {:.1f}°, field {:.1f}°".format(*view)


def _report(found: "list[Findings]", as_json: bool) -> None:
    if as_json:
        print_json({"cameras": [asdict(findings) for findings in found]})
        return
    if answered := [one for one in found if one.profile]:
        print_table(
            "",
            ("Camera", "Login", "Clock", "Absolute moves", "Reads back", "Presets"),
            (
                (
                    one.id,
                    one.login,
                    "unknown" if one.clock_ahead_s is None else f"{one.clock_ahead_s:+,.0f} s",
                    "yes" if one.absolute_moves else "no",
                    "yes" if one.reports_position else "no",
                    ", ".join(one.presets[:12]) + (" …" if one.presets[12:] else ""),
                )
                for one in answered
            ),
        )
    for findings in found:
        for text in findings.to_do:
            say(f"{text[0].upper()}{text[1:]}", "yellow")
        if not findings.to_do:
            say(f"Camera {findings.id} can go live.")
