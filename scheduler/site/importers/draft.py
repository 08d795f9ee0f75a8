"""A site's files while an import changes them. Nothing reaches the folder until all of it loads."""

import json
import shutil
from collections.abc import Collection, Sequence, Set
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import shapely
import tomlkit

from brb.arrays import Floats, Objects
from brb.errors import InputError
from brb.files import read_text
from brb.tables import Table, write_csv
from scheduler.site import columns
from scheduler.site.cameras import CAMERA_COLUMNS, PRESET_COLUMNS
from scheduler.site.changes import change_site, finish_change
from scheduler.site.folder import load_site
from scheduler.site.importers.findings import RECORDS, Findings
from scheduler.site.importers.merge import Versions, merge
from scheduler.site.incidents import INCIDENT_COLUMNS
from scheduler.site.lines import merged, parse_wkt
from scheduler.site.model import Site
from scheduler.site.polygons import read_areas
from scheduler.site.projection import LOCAL, LON_LAT, Projection
from scheduler.site.roads import ROAD_COLUMNS, TURN_COLUMNS, build_roads, parse_lines
from scheduler.site.settings import SETTINGS_LIMIT_MB, Settings, parse_settings, read_settings

_COLUMNS = {
    "roads": (*ROAD_COLUMNS[:-1], "map_benefit", "part_of", "geometry"),
    "benefit": ("id", "benefit"),
    "turns": TURN_COLUMNS,
    "cameras": CAMERA_COLUMNS,
    "presets": PRESET_COLUMNS,
    "incidents": INCIDENT_COLUMNS,
    "obstacles": ("id", "geometry", "properties"),
}
_TEXT = {"id", "name", "from", "to", "part_of", "geometry", "properties", "kind", "time", "camera", "preset"}
_TEXT |= set(TURN_COLUMNS)
_FEW_ROWS = 10
_WKT_TO_JSON = str.maketrans("() ", "[],")
_FLAGS = ("oneway", "online")
_NEW_SETTINGS = """\
format = 1

[patrol]
units = 1
speed_mps = 8 # on roads that give no speed of their own

[intruder]
attack_s = 1200 # how long an intruder needs undisturbed
"""


class Draft:
    def __init__(self, folder: Path) -> None:
        if folder.is_file():
            raise InputError(
                "this is a file", "Give the site's folder first, then --roads FILE.", file=folder
            )
        finish_change(folder)
        self.folder = folder
        path = folder / "site.toml"
        is_new = not path.exists()
        if is_new and (others := [name for name in _COLUMNS if (folder / f"{name}.csv").exists()]):
            raise InputError(
                f"this is not a site, and the import could overwrite its {others[0]}.csv",
                "Give a new folder. If it is meant to be a site, put a site.toml with format = 1 in it.",
                file=folder,
            )
        self.settings = Settings() if is_new else read_settings(path)
        is_blank = is_new or not path.stat().st_size
        self._document = tomlkit.parse(_NEW_SETTINGS if is_blank else read_text(path, SETTINGS_LIMIT_MB))
        self._settings_changed = is_new
        self._tables: dict[str, Versions] = {}
        self._changed: dict[str, None] = {}
        self._has_adopted = False

    def set(self, name: str, value: str) -> None:
        """Change a setting, keeping the file's comments and order."""
        self._document[name] = value
        self.settings = parse_settings(self._document.unwrap())
        self._settings_changed = True

    def __getitem__(self, name: str) -> Versions:
        if name not in self._tables:
            current = self._obstacles() if name == "obstacles" else self._read(self.folder, name)
            self._tables[name] = Versions(current, self._read(self.folder / RECORDS, name))
        return self._tables[name]

    def __setitem__(self, name: str, versions: Versions) -> None:
        self._tables[name] = versions
        self._changed[name] = None

    @property
    def position_columns(self) -> list[str]:
        return ["lon", "lat"] if self.settings.crs == LON_LAT else ["x", "y"]

    def merge(
        self,
        name: str,
        new: pd.DataFrame,
        found: Findings | None,
        key: Sequence[str] = ("id",),
        *,
        add: bool | None,
        in_use: Collection[str] = (),
    ) -> None:
        """With `add` unset, rows that `new` lacks go, unless that is most of the table."""
        before = len(self[name].current)
        self[name], changes = merge(self[name], new.reset_index(drop=True), key, add=bool(add), in_use=in_use)
        if found and add is None and len(changes.removed) > max(before / 2, _FEW_ROWS):
            raise InputError(
                f"it lacks {len(changes.removed):,} of the site's {before:,} {name}, which would be removed",
                "Give --add to keep them, or --replace to remove them. The site is unchanged.",
                file=found.file,
            )
        if found and before:
            found.notes += changes.notes()

    def values(self, name: str, column: str) -> Set[str]:
        """Every text that a column has, now or as last imported."""
        return {text for table in self[name] for text in table.get(column, ())} - {""}

    def shapes(self) -> Objects:
        """The site's drawn roads and its cameras, in its own coordinates."""
        cameras = self["cameras"].current.reindex(columns=self.position_columns).to_numpy(dtype=np.float64)
        lines = lines_of(self["roads"].current)
        return np.concatenate([lines[~shapely.is_missing(lines)], shapely.points(cameras)])

    def points(self) -> Floats:
        points: Floats = shapely.get_coordinates(self.shapes())
        return points

    @property
    def is_placed(self) -> bool:
        """Whether it is settled if the site is on the globe or on a plan."""
        has_rows = len(self["cameras"].current) or len(self["incidents"].current)
        return self._has_adopted or "crs" in self._document or bool(has_rows or len(self.points()))

    def adopt(self, crs: str, file: Path) -> None:
        """Check that positions in `crs` can join the site. The first file decides if it is local."""
        if crs == LOCAL and not self.is_placed:
            self.set("crs", LOCAL)
        if (crs == LOCAL) != (self.settings.crs == LOCAL):
            problem = f"the file's coordinates are {crs[:40]}, but the site's are {self.settings.crs}"
            raise InputError(problem, "Give the right --crs, or import it into a new site.", file=file)
        self._has_adopted = True

    def projection(self, points: Floats) -> Projection:
        return Projection.around(self.settings.crs, points)

    @property
    def decimals(self) -> int:
        """Enough for a centimetre, or for a millimetre on a plan."""
        return 3 if self.settings.crs == LOCAL else 7

    def wkt(self, shapes: Objects) -> Objects:
        written: Objects = shapely.to_wkt(shapes, rounding_precision=self.decimals)
        return np.where(shapely.is_missing(shapes), "", written)

    def save(self, findings: list[Findings]) -> Site:
        with TemporaryDirectory() as scratch:
            pending = Path(scratch)
            (pending / RECORDS).mkdir()
            for name in self._changed:
                self._write(name, pending)
            lists = [found.tables() for found in findings]
            for name in {name for tables in lists for name in tables}:
                write_csv(pd.concat(tables[name] for tables in lists if name in tables), pending / name)
            if self._settings_changed:
                (pending / "site.toml").write_text(tomlkit.dumps(self._document), encoding="utf-8")
            for target in (self.folder / path.relative_to(pending) for path in pending.rglob("*.*")):
                if any(target.exists() and target.samefile(found.file) for found in findings):
                    remedy = "Move it out of the site's folder, and import it from there."
                    raise InputError("the import would overwrite this file", remedy, file=target)
            try:
                site = load_site(self.folder, pending=pending)
            except InputError as error:
                file = self.folder / Path(error.file or "").name
                problem = f"after this import, {error.problem}"
                remedy = f"{error.remedy} The site is unchanged."
                raise InputError(problem, remedy, file=file, place=error.place) from None
            change_site(self.folder, pending)
        return site

    def _write(self, name: str, folder: Path) -> None:
        current, imported = self[name]
        if not len(current) and not len(imported) and not (self.folder / RECORDS / f"{name}.csv").exists():
            return
        write_csv(_tidy(imported, _COLUMNS[name]), folder / RECORDS / f"{name}.csv")
        if name == "obstacles":
            _write_features(current, folder / "obstacles.geojson")
        elif current.equals(imported):
            shutil.copyfile(folder / RECORDS / f"{name}.csv", folder / f"{name}.csv")
        elif name != "benefit":
            write_csv(_tidy(current, _COLUMNS[name]), folder / f"{name}.csv")

    def _read(self, folder: Path, name: str) -> pd.DataFrame:
        """A table by its values, so that saving it again in a spreadsheet is no correction."""
        if not (path := folder / f"{name}.csv").exists():
            return pd.DataFrame()
        table = columns.read_site_table(path, _COLUMNS[name])
        frame: dict[str, Objects] = {}
        for key, heading in table.headings.items():
            if key not in _COLUMNS[name]:
                frame[heading] = table.text(key)
            elif key in _FLAGS:
                frame[key] = np.where(table.text(key) == "", "", flag_text(table.flags(key, blank=False)))
            elif key not in columns.POSITION_COLUMNS:
                frame[key] = table.text(key) if key in _TEXT else table.numbers(key)
        if name in ("cameras", "incidents"):
            frame |= zip(self.position_columns, columns.positions(table, self.settings.crs).T, strict=True)
        if name in ("cameras", "roads"):
            frame["id"] = np.array(columns.unique_ids(table, name[0]), dtype=object)
        if name == "roads":
            table.require("from", "to")
            _check_roads(table, self.settings.crs)
        if name in ("turns", "incidents"):
            table.require(*(TURN_COLUMNS if name == "turns" else ["time"]))
        return pd.DataFrame(frame)

    def _obstacles(self) -> pd.DataFrame:
        if not (path := self.folder / "obstacles.geojson").exists():
            return pd.DataFrame()
        properties, areas = read_areas(path, self.settings.crs)
        return pd.DataFrame(
            {
                "id": [str(known.pop("osm", None) or "") for known in properties],
                "geometry": self.wkt(areas),
                "properties": [json.dumps(known) if known else "" for known in properties],
            }
        )


def flag_text(flags: Objects) -> Objects:
    return np.where(flags, "true", "false").astype(object)


def lines_of(roads: pd.DataFrame) -> Objects:
    """A table's lines in the site's coordinates, None where it has none."""
    return merged(parse_wkt(np.asarray(roads.get("geometry", [""] * len(roads)), dtype=object)))


def _check_roads(table: Table, crs: str) -> None:
    lines = parse_lines(table, crs)
    build_roads(table, lines, Projection.around(crs, shapely.get_coordinates(lines)))


def _tidy(frame: pd.DataFrame, order: tuple[str, ...]) -> pd.DataFrame:
    """The usual columns first, and whole numbers without a decimal point."""
    whole = [
        key
        for key, cells in frame.select_dtypes("float").items()
        if ((cells % 1 == 0) & (cells.abs() < 1e15) | cells.isna()).all()
    ]
    ordered = [key for key in order if key in frame] + [key for key in frame if key not in order]
    return frame.astype(dict.fromkeys(whole, "Int64"))[ordered]


def _write_features(obstacles: pd.DataFrame, path: Path) -> None:
    """WKT's digits are copied as they are: GEOS's own GeoJSON has 17 of them, and is slower."""

    def feature(osm_id: str, area: str, others: str) -> str:
        properties = json.dumps(
            json.loads(others or "{}") | ({"osm": osm_id} if osm_id else {}), separators=(",", ":")
        )
        kind, _, rings = area.replace("EMPTY", "").partition(" ")
        coordinates = rings.replace(", ", "],[").translate(_WKT_TO_JSON)
        kind = "Polygon" if kind == "POLYGON" else "MultiPolygon"
        geometry = f'{{"type":"{kind}","coordinates":[{coordinates}]}}'
        return f'{{"type":"Feature","properties":{properties},"geometry":{geometry}}}'

    columns = (obstacles[key].tolist() for key in ("id", "geometry", "properties"))
    lines = ",\n".join(map(feature, *columns))
    path.write_text(f'{{"type":"FeatureCollection","features":[\n{lines}\n]}}\n', encoding="utf-8")
