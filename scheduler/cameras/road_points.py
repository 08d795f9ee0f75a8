"""The points, about 10 m apart, at which a road's cover is measured."""

from dataclasses import dataclass

import numpy as np
import shapely

from brb.arrays import Floats, Ints, freeze_arrays
from scheduler.site.lines import numbered
from scheduler.site.model import Roads

SPACING_M = 10.0


@dataclass(frozen=True, eq=False)
class RoadPoints:
    positions_m: Floats
    directions: Floats
    """Unit rows of (east, north) along the road."""
    road: Ints
    share: Floats
    """The share of its road that each point stands for."""

    def __post_init__(self) -> None:
        freeze_arrays(self)


def sample_roads(roads: Roads) -> RoadPoints:
    """The middles of equal pieces of every drawn road that is not in a tunnel."""
    open_air = np.flatnonzero((shapely.length(roads.lines) > 0) & (roads.level >= 0))
    corners_m, line = shapely.get_coordinates(roads.lines[open_air], return_index=True)
    steps_m = np.diff(corners_m, axis=0) * (line[1:] == line[:-1])[:, None]
    step_lengths_m = np.hypot(*steps_m.T)
    # All lines lie end to end on one scale, so that one search finds every point's step.
    corner_at_m = np.concatenate([[0], np.cumsum(step_lengths_m)])
    lengths_m = shapely.length(roads.lines[open_air])
    counts = np.maximum(np.rint(lengths_m / SPACING_M), 1).astype(np.int64)
    owner, piece = numbered(counts)
    at_m = corner_at_m[np.searchsorted(line, owner)] + (piece + 0.5) * (lengths_m / counts)[owner]
    step = np.searchsorted(corner_at_m, at_m, side="right") - 1
    directions = steps_m[step] / step_lengths_m[step, None]
    positions_m = corners_m[step] + directions * (at_m - corner_at_m[step])[:, None]
    return RoadPoints(positions_m, directions, open_air[owner], 1 / counts[owner])
