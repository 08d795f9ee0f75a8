"""Makes or updates a site from a city's own files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from brb.errors import InputError, did_you_mean
from brb.progress import Progress, silent
from scheduler.site.importers import benefit, long_roads, osm, osm_file
from scheduler.site.importers.camera_list import import_cameras
from scheduler.site.importers.draft import Draft, flag_text
from scheduler.site.importers.findings import Findings
from scheduler.site.importers.formats.any_file import read_source
from scheduler.site.importers.incident_list import import_incidents
from scheduler.site.importers.intake import Intake
from scheduler.site.importers.options import ColumnChoice, Options, parse_choice
from scheduler.site.importers.osm_cameras import mapped_cameras
from scheduler.site.importers.pieces import report_pieces
from scheduler.site.importers.road_list import read_roads
from scheduler.site.model import Site
from scheduler.site.projection import LON_LAT, convert, known_crs
from scheduler.site.roads import check_road_count


@np.errstate(over="ignore", invalid="ignore")  # absurd numbers in a file are left out or refused later
def import_files(
    folder: Path,
    roads: Path | None = None,
    cameras: Sequence[Path] = (),
    incidents: Sequence[Path] = (),
    options: Options | None = None,
    progress: Progress = silent,
) -> tuple[Site, list[Findings]]:
    """The site after the import, and an account of each file. If anything fails, the folder is unchanged."""
    options = options or Options()
    options = replace(options, crs=options.crs and known_crs(options.crs))
    files = {"roads": [roads] if roads else [], "cameras": cameras, "incidents": incidents}
    if not (kinds := [kind for kind, paths in files.items() if paths]):
        raise InputError("there is nothing to import", "Give --roads, --cameras or --incidents.")
    choices = [parse_choice(text, kinds) for text in options.columns]
    draft = Draft(folder)
    if options.timezone:
        draft.set("timezone", options.timezone)
    by_hand = benefit.take_history_off(draft) if roads or incidents else {}

    def opened(kind: str, path: Path) -> Intake:
        progress(f"Reading {path.name}", None)
        if kind == "cameras" and osm_file.is_osm(path):
            return mapped_cameras(path, options)
        source = read_source(path, wants_lines=kind == "roads", layer=options.layer)
        return Intake(kind, source, options, choices)

    intakes = [
        opened(kind, path)
        for kind in kinds
        for path in files[kind]
        if kind != "roads" or not osm_file.is_osm(path)
    ]
    _check_choices(choices, intakes)
    findings = [intake.found for intake in intakes]
    if roads:
        progress(f"Building the road network from {roads.name}", None)
        if osm_file.is_osm(roads):
            findings[:0] = _import_extract(draft, roads, options.add)
        else:
            _merge_roads(draft, read_roads(intakes[0], draft), findings[0], options.add)
    if cameras:
        import_cameras([intake for intake in intakes if intake.kind == "cameras"], draft, options.add)
    if incidents:
        progress("Placing the incidents", None)
        lists = [intake for intake in intakes if intake.kind == "incidents"]
        import_incidents(lists, draft, options.add is not False)
    intakes.clear()
    if (incidents or roads) and len(draft["incidents"].current):
        progress("Finding the hot spots", None)
        benefit.put_history_on(draft, by_hand, findings[-1 if incidents else 0])
    progress("Checking and writing the site", None)
    return draft.save(findings), findings


def _check_choices(choices: Sequence[ColumnChoice], intakes: Sequence[Intake]) -> None:
    for kinds, _, heading in choices:
        tables = [intake.table for intake in intakes if intake.kind in kinds]
        if heading and not any(heading in table for table in tables):
            remedy = did_you_mean(heading, [name for table in tables for name in table.headings.values()], 30)
            file = tables[0].path if len(tables) == 1 else None
            raise InputError(f"there is no column {heading!r}", remedy, file=file, place="--column")


def _import_extract(draft: Draft, path: Path, add: bool | None) -> list[Findings]:
    extract = osm_file.read_extract(path)
    roads, turns, (roads_found, turns_found) = osm.roads_and_turns(extract)
    if roads.empty:
        raise InputError("the extract has no road for cars", "Export an area with streets in it.", file=path)
    check_road_count(len(roads), path)
    draft.adopt(LON_LAT, path)
    roads["geometry"] = shapely.transform(
        roads["geometry"].to_numpy(), lambda points: convert(points, LON_LAT, draft.settings.crs)
    )
    _merge_roads(draft, roads, roads_found, add, turns)
    outlines, buildings_found = osm.buildings(extract)
    areas = pd.DataFrame({"id": list(outlines), "geometry": draft.wkt(np.array(list(outlines.values())))})
    draft.merge("obstacles", areas.assign(properties=""), buildings_found, add=add)
    if osm_file.CREDIT not in draft.settings.credit:
        draft.set("credit", f"{draft.settings.credit} {osm_file.CREDIT}".strip())
    return [roads_found, turns_found, buildings_found]


def _merge_roads(
    draft: Draft, roads: pd.DataFrame, found: Findings, add: bool | None, turns: pd.DataFrame | None = None
) -> None:
    """Give new roads their lengths and benefits, and merge them and their banned turns into the site."""
    lines = roads["geometry"].to_numpy() if "geometry" in roads else np.full(len(roads), None)
    projection = draft.projection(shapely.get_coordinates(lines))
    drawn_m = np.maximum(shapely.length(shapely.transform(lines, projection.to_metres)).round(2), 0.01)
    roads["length_m"] = roads.reindex(columns=["length_m"])["length_m"].fillna(
        pd.Series(drawn_m, roads.index)
    )
    if "benefit" not in roads:
        roads["benefit"] = _benefit(roads, draft["roads"].imported if add else pd.DataFrame())
        del roads["value_per_m"]
    roads["benefit"] = long_roads.rounded(roads["benefit"].to_numpy())
    roads["geometry"], roads["oneway"] = draft.wkt(lines), flag_text(roads["oneway"].to_numpy())
    roads = roads.astype({"level": np.float64, "speed_mps": np.float64})
    is_addition = add and len(draft["roads"].current)
    if not is_addition:
        report_pieces(roads, found)

    roads = long_roads.split(roads, draft.values("roads", "part_of"), draft, projection)
    if turns is not None or len(draft["turns"].imported):
        turns = (
            draft["turns"].imported.head(0) if turns is None else long_roads.turns_between_parts(turns, roads)
        )
        draft.merge("turns", turns, None, list(turns), add=add)
    in_use = {road for side in ("from_road", "to_road") for road in draft["turns"].current.get(side, ())}
    draft.merge("roads", roads, found, add=add, in_use=in_use)
    if is_addition:
        whole = draft["roads"].current
        length_m = long_roads.lengths_m(whole, draft.projection(draft.points()))
        found.notes.append("Added roads meet the site's only at its junctions.")
        report_pieces(whole.assign(length_m=length_m), found)


def _benefit(roads: pd.DataFrame, staying: pd.DataFrame) -> pd.Series:
    """Value times length, on the scale of the roads that stay: an alley added alone is not worth 1."""
    value = roads["value_per_m"] * roads["length_m"]
    if not len(staying) or long_roads.whole_ids(staying).isin(roads["id"]).all():
        return value / value.max()
    per_m = (staying["benefit"] / staying["length_m"]).groupby(long_roads.whole_ids(staying)).median()
    scale = (roads["id"].map(per_m) / roads["value_per_m"]).dropna()
    typical = per_m[per_m > 0].median() / roads["value_per_m"].median()
    return (value * (scale.median() if len(scale) else typical)).clip(upper=1)
