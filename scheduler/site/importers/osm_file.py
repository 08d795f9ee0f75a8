"""Reads the parts of an OpenStreetMap file that a site is made from."""

import bz2
import gzip
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import osmium
from osmium.filter import KeyFilter, TagFilter

from brb.errors import InputError
from brb.files import MEGABYTE, check_readable
from brb.packed import check_unpacked_size, unpacking

CREDIT = "© OpenStreetMap contributors, under the Open Database Licence (openstreetmap.org/copyright)"
OSM_LIMIT_MB = 2000
PBF_LIMIT_MB = 500
MAX_WAYS = 2_000_000

_UNPACKERS: dict[str, Callable[[Path], BufferedIOBase]] = {".gz": gzip.GzipFile, ".bz2": bz2.BZ2File}

LonLat = tuple[float, float]


class Node(NamedTuple):
    id: int
    tags: dict[str, str]
    place: LonLat


class Way(NamedTuple):
    id: int
    tags: dict[str, str]
    nodes: list[int]
    places: list[LonLat | None]
    """None for a node that the extract has cut off."""


class Relation(NamedTuple):
    id: int
    tags: dict[str, str]
    members: list[tuple[str, int, str]]
    """Type (n, w or r), id and role."""


@dataclass(frozen=True)
class Extract:
    path: Path
    ways: dict[int, Way]
    relations: list[Relation]
    barriers: list[Node]


def is_osm(path: Path) -> bool:
    is_packed = path.suffix.casefold() in _UNPACKERS
    return (Path(path.stem) if is_packed else path).suffix.casefold() in (".osm", ".xml", ".pbf") or (
        is_packed and not Path(path.stem).suffix
    )


def read_extract(path: Path) -> Extract:
    """Highways, buildings, turn restrictions and barriers, in whatever order the file has them."""
    with _opened(path) as file:
        # Counting is far quicker than reading, so a whole country is refused early.
        ways = _objects(file, osmium.osm.WAY, KeyFilter("highway", "building"))
        if any(True for _ in islice(ways, MAX_WAYS, None)):
            problem = f"it has more highways and buildings than the limit of {MAX_WAYS:,}"
            raise InputError(problem, "Export only the area that you patrol.", file=path)
        return Extract(path, *_ways_and_relations(file), _nodes(file, KeyFilter("barrier")))


def _ways_and_relations(file: osmium.io.File) -> tuple[dict[int, Way], list[Relation]]:
    relations = [
        Relation(found.id, dict(found.tags), [(m.type, m.ref, m.role) for m in found.members])
        for found in _objects(file, osmium.osm.RELATION, KeyFilter("type"))
        if "building" in found.tags or found.tags["type"].startswith("restriction")
    ]
    outlines = {ref for r in relations if "building" in r.tags for kind, ref, _ in r.members if kind == "w"}
    locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locations.ignore_errors()
    list(_objects(file, osmium.osm.NODE, locations, osmium.filter.EntityFilter(osmium.osm.NOTHING)))
    ways = {
        way.id: Way(way.id, dict(way.tags), *_nodes_of(way))
        for way in _objects(file, osmium.osm.WAY, locations)
        if "highway" in way.tags or "building" in way.tags or way.id in outlines
    }
    # An editor numbers what is not uploaded yet below zero, where osmium's index does not reach.
    if any(min(way.nodes, default=0) < 0 for way in ways.values()):
        drafts = {
            n.id: (n.lon, n.lat) for n in _objects(file, osmium.osm.NODE) if n.id < 0 and n.location.valid()
        }
        for way in ways.values():
            way.places[:] = map(drafts.get, way.nodes, way.places)
    return ways, relations


def tagged_nodes(path: Path, key: str, value: str) -> list[Node]:
    with _opened(path) as file:
        return _nodes(file, TagFilter((key, value)))


def _nodes(file: osmium.io.File, wanted: Any) -> list[Node]:
    found = _objects(file, osmium.osm.NODE, wanted)
    return [Node(node.id, dict(node.tags), (node.lon, node.lat)) for node in found if node.location.valid()]


def _nodes_of(way: Any) -> tuple[list[int], list[LonLat | None]]:
    nodes = [(node.ref, node.location) for node in way.nodes]
    return [ref for ref, _ in nodes], [(at.lon, at.lat) if at.valid() else None for _, at in nodes]


def _objects(file: osmium.io.File, kinds: Any, *filters: Any) -> Any:
    reader = osmium.FileProcessor(file, kinds)
    for step in filters:
        reader.with_filter(step)
    return reader


@contextmanager
def _opened(path: Path) -> Iterator[osmium.io.File]:
    """The file for osmium. It is unpacked here, as osmium would do so for each pass, and without a limit."""
    suffix = path.suffix.casefold()
    check_readable(path, PBF_LIMIT_MB if suffix == ".pbf" else OSM_LIMIT_MB)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        plain = Path(scratch, "unpacked") if suffix in _UNPACKERS else path
        if suffix in _UNPACKERS:
            with unpacking(path), _UNPACKERS[suffix](path) as packed, plain.open("wb") as unpacked:
                while unpacked.write(packed.read(MEGABYTE)):
                    check_unpacked_size(path, unpacked.tell(), OSM_LIMIT_MB)
        try:
            # An absolute path, since osmium hands a name that starts like a URL to curl.
            yield osmium.io.File(str(plain.resolve()), "pbf" if suffix == ".pbf" else "osm")
        except InputError:
            raise
        except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
            remedy = "Download it again as .osm, .osm.gz, .osm.bz2 or .osm.pbf. Save any other list as CSV."
            raise InputError(
                f"this is not readable OpenStreetMap data ({error})", remedy, file=path
            ) from None
