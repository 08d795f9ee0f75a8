"""What to plan for: a shift, and the site as its hours, the last shift and any alerts make it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from brb.errors import InputError
from brb.files import read_text
from scheduler.patrol.planner import Handover
from scheduler.planning.alerts import active_alerts, read_alerts, with_alerts
from scheduler.site.folder import load_site
from scheduler.site.history import with_shift_benefit
from scheduler.site.model import Site
from scheduler.site.times import parse_time

PLAN_FORMAT = 1
LONGEST_SHIFT_H = 24 * 31
_PLAN_LIMIT_MB = 100


@dataclass(frozen=True)
class Shift:
    hours: float = 8
    laps: float | None = None
    """If given, the shift lasts this many laps instead."""
    method: str = "auto"
    seed: int | None = None
    """None draws one from the system: a seed that the intruder can guess tells him the routes."""
    extra_roads: int | None = None
    start: pd.Timestamp | None = None
    after: Handover | None = None
    notes: tuple[str, ...] = ()
    """What shaped the plan besides the site's own files."""

    def __post_init__(self) -> None:
        if not 0 < self.hours <= LONGEST_SHIFT_H:
            remedy = f"Give more than 0, up to {LONGEST_SHIFT_H}."
            raise InputError(f"a shift cannot last {self.hours:g} hours", remedy, place="--hours")


def prepare_shift(
    folder: Path,
    shift: Shift,
    *,
    start: str | None = None,
    after: Path | None = None,
    alerts: Iterable[Path] = (),
) -> tuple[Site, Shift]:
    """Load a site with the benefit that holds in a shift. With no `start`, it begins when `after` ends."""
    site = load_site(folder)
    if after:
        handover, ended = _read_last_shift(after / "plan.json" if after.is_dir() else after)
        shift = replace(shift, after=handover, start=ended and ended.tz_convert(site.settings.timezone))
    if start:
        shift = replace(shift, start=parse_time(start, site.settings.timezone))
    notes = []
    if shift.start is not None and (timed := with_shift_benefit(site, shift.start, shift.hours)) is not site:
        site = timed
        notes.append("Each road's benefit is that of these hours, from past incidents.")
    if paths := list(alerts):
        site, note = _alerted(site, paths, shift.start)
        notes.append(note)
    return site, replace(shift, notes=(*shift.notes, *notes))


def _alerted(site: Site, paths: list[Path], start: pd.Timestamp | None) -> tuple[Site, str]:
    alerts = [alert for path in paths for alert in read_alerts(site, path)]
    if not alerts:
        return site, f"There is no alert in {', '.join(path.name for path in paths)}."
    newest = max(alert.time for alert in alerts)
    at = newest if start is None else start
    moment = f"{at:%Y-%m-%d %H:%M}" + (", the newest alert's time" if start is None else "")
    if not (active := active_alerts(alerts, at)):
        return site, f"No alert counts at {moment}. The newest is from {newest:%Y-%m-%d %H:%M}."
    sources = ", ".join(alert.source or "a given spot" for alert in active[:5])
    return with_alerts(site, alerts, at), f"Alerts raise the benefit near {sources}, as of {moment}."


def _read_last_shift(path: Path) -> tuple[Handover, pd.Timestamp | None]:
    """Each road's last visit, and when the shift ended if that is known."""
    remedy = "Give the plan.json that `brb plan` or `brb patrol` wrote."
    text = read_text(path, _PLAN_LIMIT_MB)
    try:
        document = json.loads(text)
        if document["format"] > PLAN_FORMAT:
            raise InputError("a later version of brb-scheduler wrote this plan", "Upgrade.", file=path)
        began = document["start"]
        ended = (
            pd.Timestamp(began).tz_convert("UTC") + pd.Timedelta(seconds=document["shift_s"])
            if began
            else None
        )
        return Handover.from_json(document["handover"], path), ended
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError("this is not a plan", remedy, file=path) from None
