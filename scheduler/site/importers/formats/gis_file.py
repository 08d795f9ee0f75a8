"""Reads a GeoPackage or a Shapefile."""

import warnings
from pathlib import Path

import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from brb.errors import InputError
from brb.files import check_readable
from scheduler.site.importers.formats.layers import chosen_part
from scheduler.site.importers.formats.source import Source, table_of

GIS_LIMIT_MB = 2000

# GDAL goes by content, not by name, and some of its formats open other files or addresses.
_SIGNATURES = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}


def read_layer(path: Path, wants_lines: bool, layer: str | None) -> Source:
    check_readable(path, GIS_LIMIT_MB)
    suffix, remedy = (
        path.suffix.casefold(),
        "Export it again, with all its parts, as a Shapefile or GeoPackage.",
    )
    with path.open("rb") as file:
        if not file.read(16).startswith(_SIGNATURES[suffix]):
            raise InputError(f"this is not a {suffix} file", remedy, file=path)
    for part in (".dbf", ".shx") if suffix == ".shp" else ():
        if not path.with_suffix(part).exists() and not path.with_suffix(part.upper()).exists():
            raise InputError(f"its {part} file is not beside it", remedy, file=path)
    try:
        with warnings.catch_warnings(action="ignore"):
            name = _chosen_layer(path, "LineString" if wants_lines else "Point", layer)
            fid_column = pyogrio.read_info(path.resolve(), layer=name)["fid_column"]
            about, rows, shapes, values = pyogrio.raw.read(
                path.resolve(), layer=name, force_2d=True, return_fids=True, datetime_as_string=True
            )
    except (DataSourceError, DataLayerError, UnicodeDecodeError) as error:
        raise InputError(f"the file cannot be read ({error})", remedy, file=path) from None
    columns = {field: column.tolist() for field, column in zip(about["fields"], values, strict=True)}
    if fid_column.casefold() not in ("", "fid"):  # a GeoPackage's key may be the city's own id
        columns.setdefault(fid_column, rows.tolist())
    shapes = None if shapes is None else shapely.from_wkb(shapes, on_invalid="ignore")
    note = f"The layer {name!r} was read." if suffix == ".gpkg" else ""
    return Source(table_of(path, columns, len(rows)), shapes, about["crs"], "feature", note)


def _chosen_layer(path: Path, shape: str, wanted: str | None) -> str:
    layers = {str(name): str(kind) for name, kind in pyogrio.list_layers(path.resolve())}
    fitting = [name for name, kind in layers.items() if shape in kind or kind == "Unknown"] or list(layers)
    return chosen_part(path, list(layers), fitting, wanted)
