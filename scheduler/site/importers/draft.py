"""A site's files while an import changes them. Nothing reaches the folder until all of it loads."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import shapely
import tomlkit
from pyproj import Transformer
from shapely.geometry import mapping

from brb.arrays import Floats, Objects
from brb.errors import InputError
from brb.files import read_text, staged_files
from brb.tables import write_csv
from scheduler.site import columns
from scheduler.site.cameras import CAMERA_COLUMNS
from scheduler.site.folder import load_site
from scheduler.site.importers.findings import Findings, LeftOut
from scheduler.site.importers.merge import Versions
from scheduler.site.model import Site
from scheduler.site.polygons import read_features
from scheduler.site.projection import LOCAL, LON_LAT, Projection
from scheduler.site.roads import ROAD_COLUMNS, TURN_COLUMNS
from scheduler.site.settings import SETTINGS_LIMIT_MB, Settings, parse_settings, read_settings

RECORDS = "imported"
"""The folder in a site that has each table as last imported, and the lists of what was left out."""

_COLUMNS = {
    "roads": (*ROAD_COLUMNS, "map_benefit"),
    "turns": TURN_COLUMNS,
    "cameras": CAMERA_COLUMNS,
    "incidents": ("time", *columns.POSITION_COLUMNS, "severity"),
    "obstacles": ("id", "geometry", "properties"),
}
_TEXT = {"id", "name", "from", "to", "geometry", "properties", "kind", "time", *TURN_COLUMNS}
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
        self.folder = folder
        path = folder / "site.toml"
        self.is_new = not path.exists()
        self.settings = Settings() if self.is_new else read_settings(path)
        is_blank = self.is_new or not path.stat().st_size
        self._document = tomlkit.parse(_NEW_SETTINGS if is_blank else read_text(path, SETTINGS_LIMIT_MB))
        self._settings_changed = self.is_new
        self._tables: dict[str, Versions] = {}
        self._changed: set[str] = set()

    def has_setting(self, name: str) -> bool:
        return name in self._document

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
        self._changed.add(name)

    @property
    def position_columns(self) -> list[str]:
        return ["lon", "lat"] if self.settings.crs == LON_LAT else ["x", "y"]

    def points(self) -> Floats:
        """Where the site's roads and cameras are, in its own coordinates."""
        cameras = self["cameras"].current.reindex(columns=self.position_columns).to_numpy(dtype=np.float64)
        return np.concatenate([shapely.get_coordinates(lines_of(self["roads"].current)), cameras])

    def from_crs(self, points: Floats, crs: str, file: Path) -> Floats:
        """Points in the site's coordinates. The first file in an empty site decides if it is local."""
        if crs == LOCAL and not self.has_setting("crs") and not len(self.points()):
            self.set("crs", LOCAL)
        if crs == self.settings.crs:
            return points
        if LOCAL in (crs, self.settings.crs):
            problem = f"the file's coordinates are {crs}, but the site's are {self.settings.crs}"
            raise InputError(problem, "Give the right --crs, or import it into a new site.", file=file)
        return np.column_stack(
            Transformer.from_crs(crs, self.settings.crs, always_xy=True).transform(*points.T)
        )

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
            for name, frame in self._outputs(findings):
                write_csv(frame, pending / name)
            if "obstacles" in self._changed:
                _write_features(self["obstacles"].current, pending / "obstacles.geojson")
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
            with staged_files(self.folder) as staged:
                shutil.copytree(pending, staged, dirs_exist_ok=True)
        return site

    def _outputs(self, findings: list[Findings]) -> Iterator[tuple[str, pd.DataFrame]]:
        for name in self._changed:
            current, imported = (_tidy(frame, _COLUMNS[name]) for frame in self[name])
            yield f"{RECORDS}/{name}.csv", imported
            if name != "obstacles":
                yield f"{name}.csv", current
        for kind in {found.kind for found in findings}:
            rows = [
                (found.file.name, *row) for found in findings if found.kind == kind for row in found.left_out
            ]
            yield f"{RECORDS}/{kind}_left_out.csv", pd.DataFrame(rows, columns=["file", *LeftOut._fields])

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
        return pd.DataFrame(frame)

    def _obstacles(self) -> pd.DataFrame:
        if not (path := self.folder / "obstacles.geojson").exists():
            return pd.DataFrame()
        features, areas = read_features(path)
        if columns.outside_lon_lat(shapely.get_coordinates(areas)).any():
            to_degrees = Transformer.from_crs(self.settings.crs, LON_LAT, always_xy=True).transform
            areas = shapely.transform(areas, to_degrees, interleaved=False)
        properties = [dict(feature.get("properties") or {}) for feature in features]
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
    written = roads["geometry"].to_numpy(dtype=object) if "geometry" in roads else np.full(len(roads), None)
    lines: Objects = shapely.force_2d(shapely.from_wkt(written, on_invalid="ignore"))
    is_multi = shapely.get_type_id(lines) == shapely.GeometryType.MULTILINESTRING
    lines[is_multi] = shapely.line_merge(lines[is_multi])
    return lines


def _tidy(frame: pd.DataFrame, order: tuple[str, ...]) -> pd.DataFrame:
    """The usual columns first, and whole numbers without a decimal point."""
    whole = [key for key, cells in frame.select_dtypes("float").items() if (cells.dropna() % 1 == 0).all()]
    ordered = [key for key in order if key in frame] + [key for key in frame if key not in order]
    return frame.astype(dict.fromkeys(whole, "Int64"))[ordered]


def _write_features(obstacles: pd.DataFrame, path: Path) -> None:
    def feature(osm_id: str, wkt: str, others: str) -> str:
        properties = json.loads(others or "{}") | ({"osm": osm_id} if osm_id else {})
        fields = {"type": "Feature", "properties": properties, "geometry": mapping(shapely.from_wkt(wkt))}
        return json.dumps(fields, separators=(",", ":"))

    lines = ",\n".join(map(feature, obstacles["id"], obstacles["geometry"], obstacles["properties"]))
    path.write_text(f'{{"type":"FeatureCollection","features":[\n{lines}\n]}}\n', encoding="utf-8")
