"""Reads GeoJSON features, or a JSON list of records."""

from pathlib import Path

from brb.errors import InputError
from scheduler.site.geojson_file import read_geojson
from scheduler.site.importers.formats.source import Source, table_of_records


def read_features(path: Path) -> Source:
    features = read_geojson(path)
    is_located = any(shape is not None for shape in features.shapes)
    table = table_of_records(path, features.properties)
    try:
        "".join([*table.headings.values(), *table.cells.to_numpy().ravel()]).encode()
    except UnicodeEncodeError:
        raise InputError("a text has half of a \\u escape pair", "Export it again.", file=path) from None
    return Source(table, features.shapes if is_located else None, features.crs, "feature")
