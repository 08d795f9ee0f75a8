"""Lays a site out for an SVG map, in metres from the map's top left corner."""

import math
from collections.abc import Iterable

import networkx as nx
import numpy as np
import shapely

from brb.arrays import Floats, Objects
from scheduler.site.lines import tips
from scheduler.site.model import Roads, Site

_MARGIN_SHARE = 0.04
_ASPECTS = (1.05, 2.0)  # width over height: the map should fit a screen
_MOST_SCHEMATIC_JUNCTIONS = 400
_SCHEMATIC_SIZE = 1000.0
_MOST_BUILDINGS = 30_000
_DETAIL_SHARE = 1 / 20_000  # finer detail than this share of the map's width cannot be seen, even zoomed


def schematic_lines(roads: Roads) -> Objects:
    """Straight lines between junctions, placed so that distances roughly follow the roads' lengths."""
    graph = nx.MultiGraph()
    lengths = np.sqrt(roads.length_m / roads.length_m.mean())  # evened out, so that short roads show
    graph.add_weighted_edges_from(zip(roads.start.tolist(), roads.end.tolist(), lengths, strict=True))
    apart = dict(nx.all_pairs_dijkstra_path_length(graph))
    farthest = max(max(row.values()) for row in apart.values()) or 1
    everywhere = {node: dict.fromkeys(graph, farthest) | row for node, row in apart.items()}
    places = nx.kamada_kawai_layout(graph, dist=everywhere, scale=_SCHEMATIC_SIZE)
    points = np.array([places[junction] for junction in range(len(roads.junctions))])
    return np.asarray(shapely.linestrings(np.stack([points[roads.start], points[roads.end]], axis=1)))


def can_draw(site: Site) -> bool:
    return bool(site.roads.has_line.any()) or 1 < len(site.roads.junctions) <= _MOST_SCHEMATIC_JUNCTIONS


class Drawing:
    """A site's roads and buildings as SVG paths. With no geometry, the roads are a schematic."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.is_schematic = not site.roads.has_line.any()
        self.lines = schematic_lines(site.roads) if self.is_schematic else site.roads.lines
        west, south, east, north = shapely.total_bounds(self.lines)
        margin = max(east - west, north - south, 50) * _MARGIN_SHARE * (1 + self.is_schematic)
        width, height = east - west + 2 * margin, north - south + 2 * margin
        self.width = float(max(width, height * _ASPECTS[0]))
        self.height = float(max(height, width / _ASPECTS[1]))
        self._corner = np.array([west + east - self.width, south + north + self.height]) / 2
        self._decimals = max(0, math.ceil(-math.log10(self.width * _DETAIL_SHARE) - 0.5))

    def placed(self, points_m: Floats) -> Floats:
        return np.asarray(np.round((points_m - self._corner) * (1, -1), self._decimals))

    def points(self, points_m: Floats | Iterable[tuple[float, ...]]) -> str:
        placed = self.placed(np.array(points_m, dtype=np.float64).reshape(-1, 2))
        return " ".join(f"{x:g},{y:g}" for x, y in placed.tolist())

    def path(self, shapes: shapely.Geometry | Iterable[shapely.Geometry]) -> str:
        """Path data for lines or areas."""
        parts = shapely.simplify(shapely.get_parts(shapes), self.width * _DETAIL_SHARE)
        is_area = shapely.get_dimensions(parts) == 2
        strokes = [*shapely.get_rings(parts[is_area]), *parts[~is_area]]
        return "".join(
            f"M{self.points(shapely.get_coordinates(line))}" for line in strokes if not line.is_empty
        )

    def road_paths(self) -> list[tuple[int, str, float]]:
        """Each drawn road, its path, and a stroke width that grows with its value per metre."""
        roads = self.site.roads
        value = roads.benefit if self.is_schematic else roads.benefit / roads.length_m
        widths = 1.6 + 2.9 * np.minimum(value / np.quantile(value[value > 0], 0.9), 1)
        widths *= min(1, (1500 / len(roads)) ** 0.3)
        drawn = np.flatnonzero(~shapely.is_missing(self.lines))
        return [
            (
                road,
                f"M{self.points(shapely.get_coordinates(self.lines[road]))}",
                round(float(widths[road]), 1),
            )
            for road in drawn[np.argsort(widths[drawn], kind="stable")].tolist()
        ]

    def buildings_path(self) -> str:
        """The buildings, or in a large city the largest of them."""
        buildings = np.array(() if self.is_schematic else self.site.obstacles, dtype=object)
        return self.path(buildings[np.argsort(-shapely.area(buildings))[:_MOST_BUILDINGS]])

    def middle_of(self, road: int) -> Floats | None:
        line = self.lines[road]
        return (
            None if line is None else self.placed(np.array(line.interpolate(0.5, normalized=True).coords[0]))
        )

    def junction_labels(self) -> list[tuple[str, Floats]]:
        """A schematic's junctions, which are all that tell its roads apart."""
        if not self.is_schematic:
            return []
        roads = self.site.roads
        places = np.empty((len(roads.junctions), 2))
        places[np.column_stack([roads.start, roads.end])] = tips(self.lines)
        return list(zip(roads.junctions, self.placed(places), strict=True))

    def spot(self, x_m: float, y_m: float) -> Floats:
        return self.placed(np.array([x_m, y_m]))

    @property
    def scale_bar_m(self) -> float:
        """A round length that spans up to a fifth of the map."""
        power = 10.0 ** math.floor(math.log10(self.width / 5))
        return max(step * power for step in (1, 2, 5) if step * power <= self.width / 5)
