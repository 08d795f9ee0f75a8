"""Picks the reader for a file, and opens archives."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from brb.errors import InputError
from brb.files import check_readable
from brb.packed import check_archive, unpacking
from brb.tables import TABLE_LIMIT_MB, WORKBOOK_SUFFIXES, read_table, sheet_names
from scheduler.site.importers import vocabulary
from scheduler.site.importers.formats.geojson import read_features
from scheduler.site.importers.formats.graphml import read_graphml
from scheduler.site.importers.formats.kml import read_kml
from scheduler.site.importers.formats.layers import chosen_part
from scheduler.site.importers.formats.source import Source

_READERS: dict[str, Callable[[Path], Source]] = {
    ".geojson": read_features,
    ".json": read_features,
    ".kml": read_kml,
    ".graphml": read_graphml,
}
_LAYERED = (".gpkg", ".shp")
_IN_ARCHIVES = (*_LAYERED, ".geojson", ".kml", ".graphml", ".csv", *WORKBOOK_SUFFIXES)
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
_NOT_READ: tuple[str, ...] = (
    ".xls",
    ".ods",
    ".numbers",
    ".pdf",
    ".gdb",
    ".mdb",
    ".dxf",
    ".dwg",
    ".parquet",
    ".gml",
    ".gpx",
)
_NOT_READ += (".gz", ".bz2", ".7z", ".osm", ".pbf", ".xml", *_SHAPEFILE_PARTS)
_POSITION_FIELDS = ("lat", "y", "latlon", "lonlat", "geometry")
_SHEETS_TRIED = 5


def read_source(path: Path, *, wants_lines: bool = False, layer: str | None = None) -> Source:
    """Read a file by its suffix. One with no known suffix is taken for delimited text."""
    suffix = path.suffix.casefold()
    if suffix in _NOT_READ:
        remedy = "Give a CSV, .xlsx, GeoJSON, KML, GeoPackage or .shp file, as it is or in a .zip."
        raise InputError(f"{suffix} files cannot be imported", remedy, file=path)
    if suffix in (".zip", ".kmz"):
        return _read_archive(path, wants_lines, layer)
    if suffix in _LAYERED:
        from scheduler.site.importers.formats.gis_file import read_layer  # GDAL is slow to load

        return read_layer(path, wants_lines, layer)
    if suffix in WORKBOOK_SUFFIXES:
        return _read_workbook(path, layer)
    if suffix in _READERS:
        return _READERS[suffix](path)
    return Source(read_table(path, vocabulary.HEADER_SIGNS, allow_repeats=True))


def _read_workbook(path: Path, wanted: str | None) -> Source:
    """The sheet that was asked for, or else the first with positions: many a workbook opens with notes."""

    def read(sheet: str) -> Source:
        others = ", ".join(repr(name) for name in names if name != sheet)
        note = f"The sheet {sheet!r} was read, and not {others}. --layer picks another." if others else ""
        return Source(read_table(path, vocabulary.HEADER_SIGNS, sheet=sheet, allow_repeats=True), note=note)

    names = sheet_names(path)
    for sheet in names[:_SHEETS_TRIED] if wanted is None and len(names) > 1 else ():
        with suppress(InputError):
            headings = (source := read(sheet)).table.headings.values()
            pairs = product(headings, _POSITION_FIELDS)
            if len(headings) > 1 and any(vocabulary.fit(name, "cameras", field) for name, field in pairs):
                return source
    return read(chosen_part(path, names, names[:1], wanted))


def _read_archive(path: Path, wants_lines: bool, wanted: str | None) -> Source:
    check_readable(path, TABLE_LIMIT_MB)
    check_archive(path, TABLE_LIMIT_MB)
    with TemporaryDirectory() as scratch:
        with unpacking(path), ZipFile(path) as archive:
            members = {name: PurePosixPath(name) for name in archive.namelist() if "__MACOSX" not in name}
            names = [name for name, member in members.items() if member.suffix.casefold() in _IN_ARCHIVES]
            fitting = [name for name in names if members[name].suffix.casefold() == ".shp"] or names
            main = members[chosen_part(path, names, fitting, wanted)]
            for name, member in members.items():
                suffix = member.suffix.casefold()
                is_part = suffix in _SHAPEFILE_PARTS and member.with_suffix("") == main.with_suffix("")
                if member == main or is_part:
                    Path(scratch, f"unpacked{suffix}").write_bytes(archive.read(name))
        try:
            unpacked = Path(scratch, f"unpacked{main.suffix.casefold()}")
            source = read_source(unpacked, wants_lines=wants_lines, layer=wanted if len(names) == 1 else None)
        except InputError as error:
            raise InputError(
                error.problem, error.remedy, file=f"{path} ({main})", place=error.place
            ) from None
    return replace(source, table=replace(source.table, path=path))
