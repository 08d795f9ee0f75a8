"""Makes roads, banned turns and obstacles from an OpenStreetMap extract."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
import shapely

from brb.arrays import Objects
from scheduler.site.importers import osm_tags
from scheduler.site.importers.findings import Findings, listed
from scheduler.site.importers.osm_file import Extract, LonLat, Relation, Way
from scheduler.site.lines import numbered
from scheduler.site.roads import TURN_COLUMNS


@dataclass(eq=False)
class _Stretch:
    """Part of the network between two junctions. A one-way stretch runs as it is driven."""

    id: str
    street: osm_tags.Street
    nodes: list[int]
    places: list[LonLat]
    end_ways: tuple[int, int]

    def reverse(self) -> None:
        self.nodes, self.places, self.end_ways = self.nodes[::-1], self.places[::-1], self.end_ways[::-1]


def roads_and_turns(extract: Extract) -> tuple[pd.DataFrame, pd.DataFrame, list[Findings]]:
    """Roads with lines in degrees and a `value_per_m`, and the turns that are banned between them."""
    roads_found, turns_found = (
        Findings("roads", extract.path, "ways"),
        Findings("turns", extract.path, "restrictions"),
    )
    restrictions = [r for r in extract.relations if r.tags["type"].startswith("restriction")]
    via_nodes = {ref for r in restrictions for kind, ref, role in r.members if (kind, role) == ("n", "via")}
    barriers = {node.id for node in extract.barriers if osm_tags.stops_cars(node.tags)} - via_nodes
    stops = via_nodes | barriers
    stretches = _joined(_cut_at_junctions(list(_driven_runs(extract, roads_found)), stops), stops)
    roads = pd.DataFrame(
        {
            "id": stretch.id,
            "from": f"n{stretch.nodes[0]}",
            "to": f"n{stretch.nodes[-1]}",
            "oneway": bool(stretch.street.direction),
            "name": stretch.street.name,
            "speed_mps": stretch.street.speed_mps,
            "level": stretch.street.level,
            "value_per_m": stretch.street.value_per_m,
            "geometry": shapely.LineString(stretch.places),
        }
        for stretch in stretches
    )
    roads_found.notes += [osm_tags.VALUE_NOTE, "Where a speed limit is mapped, it is the road's speed."]
    meeting = _by_junction(stretches)
    if closed := [f"n{node}" for node in sorted(barriers) if len(meeting.get(node, ())) == 2]:
        roads[["from", "to"]] = _parted(roads[["from", "to"]].to_numpy(), closed)
        roads_found.notes.append(
            f"Roads cut in two at a bollard or block: {len(closed):,} (junctions {listed(closed, 3)})."
        )
    banned = [turn for rule in restrictions for turn in _banned_turns(rule, meeting, turns_found)]
    turns_found.kept = len(restrictions) - len(turns_found.left_out)
    return roads, pd.DataFrame(list(dict.fromkeys(banned)), columns=TURN_COLUMNS), [roads_found, turns_found]


def _parted(ends: Objects, closed: list[str]) -> Objects:
    """Rows of (from, to) in which the far side of each closed junction is a dead end of its own."""
    names = pd.Series(ends.ravel())
    is_far_side = names.isin(closed) & names.duplicated()
    return np.asarray(names.mask(is_far_side, names + "b")).reshape(-1, 2)


def _driven_runs(extract: Extract, found: Findings) -> Iterator[tuple[Way, list[tuple[int, LonLat]]]]:
    """Each unbroken run of nodes on a road. Nothing is drawn across nodes that the extract lacks."""
    cut_ways = 0
    for way in sorted((way for way in extract.ways.values() if "highway" in way.tags), key=lambda w: w.id):
        nodes = [node for node, _ in groupby(zip(way.nodes, way.places, strict=True))]
        runs = [
            [(node, place) for node, place in run if place]
            for _, run in groupby(nodes, key=lambda node: node[1] is None)
        ]
        runs = [run for run in runs if len(run) > 1]
        if reason := osm_tags.why_not_driven(way.tags) or ("" if runs else "its nodes are not in the file"):
            found.leave_out(
                f"way {way.id}", reason, f"{way.tags['highway']} {way.tags.get('name', '')}".strip()
            )
            continue
        found.kept += 1
        cut_ways += None in way.places
        yield from ((way, run) for run in runs)
    if cut_ways:
        found.notes.append(f"Ways cut short because the file lacks some of their nodes: {cut_ways:,}.")


def _cut_at_junctions(runs: list[tuple[Way, list[tuple[int, LonLat]]]], stops: set[int]) -> list[_Stretch]:
    uses = Counter(node for _, run in runs for node, _ in run)
    stretches = []
    parts: Counter[int] = Counter()
    for way, run in runs:
        street = osm_tags.street(way.tags)
        nodes, places = [node for node, _ in run], [place for _, place in run]
        inner = [i for i in range(1, len(run) - 1) if uses[nodes[i]] > 1 or nodes[i] in stops]
        for first, last in pairwise([0, *inner, len(run) - 1]):
            parts[way.id] += 1
            stretch = _Stretch(
                f"w{way.id}-{parts[way.id]}",
                street._replace(direction=abs(street.direction)),
                nodes[first : last + 1],
                places[first : last + 1],
                (way.id, way.id),
            )
            if street.direction < 0:
                stretch.reverse()
            stretches.append(stretch)
    return stretches


def _by_junction(stretches: list[_Stretch]) -> dict[int, list[_Stretch]]:
    meeting = defaultdict(list)
    for stretch in stretches:
        for node in (stretch.nodes[0], stretch.nodes[-1]):
            meeting[node].append(stretch)
    return meeting


def _joined(stretches: list[_Stretch], stops: set[int]) -> list[_Stretch]:
    """Mappers start a new way at every change of lane or surface. To a patrol it is one road."""
    meeting, absorbed = _by_junction(stretches), set()
    for node, pair in meeting.items():
        if len(pair) != 2 or pair[0] is pair[1] or pair[0].street != pair[1].street or node in stops:
            continue
        before, after = pair if pair[0].nodes[-1] == node else pair[::-1]
        for stretch, end in ((before, -1), (after, 0)):
            if stretch.nodes[end] != node and not stretch.street.direction:
                stretch.reverse()
        if before.nodes[-1] == node == after.nodes[0]:
            before.nodes += after.nodes[1:]
            before.places += after.places[1:]
            before.end_ways = (before.end_ways[0], after.end_ways[1])
            far_end = meeting[after.nodes[-1]]
            far_end[far_end.index(after)] = before
            absorbed.add(after)
    return [stretch for stretch in stretches if stretch not in absorbed]


def _banned_turns(
    relation: Relation, meeting: dict[int, list[_Stretch]], found: Findings
) -> list[tuple[str, str, str]]:
    def leave_out(reason: str) -> list[tuple[str, str, str]]:
        found.leave_out(f"relation {relation.id}", reason, relation.tags.get("restriction", ""))
        return []

    if not (rule := osm_tags.turn_rule(relation.tags)):
        return leave_out("it does not bind cars at all hours")
    via = [(kind, ref) for kind, ref, role in relation.members if role == "via"]
    if [kind for kind, _ in via] != ["n"]:
        return leave_out("it does not turn at a single junction")
    node = via[0][1]

    def usable(end: int, role: str | None) -> list[_Stretch]:
        """The stretches that can be driven with their `end` at the junction, on ways in this role."""
        ways = {ref for kind, ref, its_role in relation.members if (kind, its_role) == ("w", role)}
        return [
            stretch
            for stretch in dict.fromkeys(meeting.get(node, []))
            if any(
                stretch.nodes[tip] == node and (role is None or stretch.end_ways[tip] in ways)
                for tip in ((end,) if stretch.street.direction else (0, -1))
            )
        ]

    entries, exits = usable(-1, "from"), usable(0, "to")
    if not entries or not exits:
        return leave_out("one of its roads is not in the site")
    if (len(entries) > 1 and rule != "no_entry") or (len(exits) > 1 and rule != "no_exit"):
        return leave_out("its ways do not end at its junction")
    if rule.startswith("only_"):
        exits = [stretch for stretch in usable(0, None) if stretch not in exits]
    return [(entry.id, f"n{node}", way_out.id) for entry in entries for way_out in exits]


def buildings(extract: Extract) -> tuple[dict[str, shapely.Geometry], Findings]:
    """Outlines in degrees, by an id such as "w4711". Courtyards are holes."""
    found, outlines = Findings("obstacles", extract.path, "buildings"), {}
    mapped: list[tuple[str, Way | Relation, list[int]]] = [("way", w, [w.id]) for w in extract.ways.values()]
    for relation in extract.relations:
        if relation.tags["type"] == "multipolygon":
            mapped.append(("relation", relation, [ref for kind, ref, _ in relation.members if kind == "w"]))
    mapped = [(kind, building, way_ids) for kind, building, way_ids in mapped if "building" in building.tags]
    areas = _enclosed([_rings(extract, way_ids, kind == "way") for kind, _, way_ids in mapped])
    for (kind, building, _), area, is_empty in zip(mapped, areas, shapely.is_empty(areas), strict=True):
        unclosed = "its outline is not whole in the file" if is_empty else ""
        if reason := osm_tags.why_no_obstacle(building.tags) or unclosed:
            found.leave_out(f"{kind} {building.id}", reason, building.tags.get("name", ""))
        else:
            outlines[f"{kind[0]}{building.id}"] = area
    found.kept = len(outlines)
    if not outlines:
        found.notes.append("With no buildings, nothing blocks a camera's view, and cover is overstated.")
    return outlines, found


def _rings(extract: Extract, way_ids: list[int], is_single_way: bool) -> list[list[LonLat]]:
    ways = [extract.ways[way_id].places for way_id in way_ids if way_id in extract.ways]
    known = [list(filter(None, places)) for places in ways]
    if is_single_way and len(known[0]) >= 3:
        return [[*known[0], known[0][0]]]  # what the extract's edge leaves of a building still blocks views
    return [ring for ring, places in zip(known, ways, strict=True) if len(ring) == len(places) > 1]


def _enclosed(outlines: list[list[list[LonLat]]]) -> Objects:
    """The area within each building's lines, which is empty if they do not close."""
    lines = np.full(len(outlines), shapely.MultiLineString())
    if rings := [ring for outline in outlines for ring in outline]:
        corners = [corner for ring in rings for corner in ring]
        parts = shapely.linestrings(corners, indices=numbered(np.array(list(map(len, rings))))[0])
        shapely.multilinestrings(parts, indices=numbered(np.array(list(map(len, outlines))))[0], out=lines)
    areas: Objects = shapely.build_area(shapely.node(lines))
    return areas
