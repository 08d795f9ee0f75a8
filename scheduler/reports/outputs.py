"""Writes a plan's folder: every file of it, or none."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from brb.errors import InputError
from brb.files import refuse_overwriting, staged_files
from brb.tables import write_csv
from scheduler.planning.results import Plan
from scheduler.planning.shift import PLAN_FORMAT
from scheduler.reports import tables
from scheduler.reports.geojson import write_geojson
from scheduler.reports.report import write_report
from scheduler.reports.sheets import write_sheets
from scheduler.reports.tracks import write_gpx

_PLAN_FILE = re.compile(
    r"report\.html|plan\.(geo)?json|(cameras|roads|routes)\.csv|routes\.gpx|unit-\d+\.html"
)
_ONLY_ITS_OWNER = 0o700


def check_plan_folder(folder: Path, *inputs: Path) -> None:
    """Refuse a folder in which a plan would replace anything but an earlier plan."""
    remedy = "Give --out a new folder, or one that holds an earlier plan."
    if folder.exists() and not folder.is_dir():
        raise InputError("this is a file, not a folder", remedy, file=folder)
    if (folder / "site.toml").exists():
        raise InputError("this is a site, and the plan would overwrite its files", remedy, file=folder)
    for output in (folder, *(found := _plan_files(folder))):
        refuse_overwriting(output, *inputs)
    if found and not _is_plan(folder / "plan.json"):
        raise InputError("this is not part of a plan, and would be overwritten", remedy, file=found[0])


def _plan_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if _PLAN_FILE.fullmatch(path.name.lower()))


def _is_plan(path: Path) -> bool:
    try:
        return {"format", "summary"} <= set(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return False


def write_plan(plan: Plan, folder: Path) -> None:
    check_plan_folder(folder)
    folder.mkdir(_ONLY_ITS_OWNER, parents=True, exist_ok=True)  # routes are secrets
    with staged_files(folder) as scratch:
        write_json(tables.plan_document(plan), scratch / "plan.json")
        write_csv(tables.roads_table(plan), scratch / "roads.csv")
        write_csv(tables.routes_table(plan), scratch / "routes.csv")
        write_gpx(plan, scratch / "routes.gpx")
        write_sheets(plan, scratch)
        if plan.baseline:
            write_csv(tables.cameras_table(plan), scratch / "cameras.csv")
            write_geojson(plan, scratch / "plan.geojson")
            write_report(plan, plan.baseline, scratch / "report.html")
        written = {path.name for path in scratch.iterdir()}
    _remove_outdated(folder, written)


def write_measured_log(document: Mapping[str, object], roads: pd.DataFrame, folder: Path) -> None:
    check_plan_folder(folder)
    with staged_files(folder) as scratch:
        write_json({"format": PLAN_FORMAT, **document}, scratch / "plan.json")
        write_csv(roads, scratch / "roads.csv")
    _remove_outdated(folder, {"plan.json", "roads.csv"})


def _remove_outdated(folder: Path, current: set[str]) -> None:
    """A sheet left from an earlier plan could send a unit down the wrong route."""
    for path in _plan_files(folder):
        if path.name.lower() not in current:
            path.unlink()


def write_json(document: object, path: Path) -> None:
    path.write_text(
        json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n", encoding="utf-8"
    )
