"""Reads a street network as osmnx saves it."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from scheduler.site.importers.formats.source import Source, table_of_records
from scheduler.site.importers.formats.xml_file import read_xml

_LISTED_TEXT = re.compile(r"""'([^']*)'|"([^"]*)\"""")


def read_graphml(path: Path) -> Source:
    """A row for each edge. In a directed graph each is one-way, and a two-way street is there twice."""
    root = read_xml(path, "GraphML")
    names = {key.get("id"): key.get("attr.name", "") for key in root.iter("key")}

    def attributes(element: Element) -> dict[str, str]:
        return {names.get(data.get("key"), ""): _first(data.text or "") for data in element.findall("data")}

    graph = next(root.iter("graph"), root)
    nodes = {node.get("id"): attributes(node) for node in graph.iter("node")}
    places = {
        name: f"{node[east]} {node[north]}"
        for east, north in (("longitude", "latitude"), ("lon", "lat"), ("x", "y"))  # the last one wins
        for name, node in nodes.items()
        if east in node and north in node
    }
    edges = []
    for element in graph.iter("edge"):
        edge, start, end = attributes(element), element.get("source", ""), element.get("target", "")
        if (edge.get("from"), edge.get("to")) == (end, start):  # osmnx's undirected graphs say which way
            start, end = end, start
        edge |= {"from": start, "to": end}
        if "length" in edge:
            edge["length_m"] = edge.pop("length")
        if graph.get("edgedefault") == "directed":
            edge["oneway"] = "yes"
        if not edge.get("geometry") and start in places and end in places:
            edge["geometry"] = f"LINESTRING ({places[start]}, {places[end]})"
        edges.append(edge)
    return Source(table_of_records(path, edges), crs=attributes(graph).get("crs"), row_word="edge")


def _first(value: str) -> str:
    """osmnx lists the tags of the ways that it merged, in no set order."""
    listed = _LISTED_TEXT.findall(value) if value.startswith(("['", '["')) else []
    return min(("".join(item) for item in listed), default=value)
