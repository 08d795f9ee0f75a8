"""Operations on many lines at once."""

import re

import numpy as np
import shapely

from brb.arrays import Bools, Floats, Ints, Objects

_SIMPLE_WKT = re.compile(r"\s*(MULTI)?(POINT|LINESTRING|POLYGON)", re.IGNORECASE)
_STEP_M = 10.0
_STEPS_TRIED = 8
_TIE_M = 1e-6
_MOST_STEPS = 5_000_000
_POINTS_AT_ONCE = 100_000


def parse_wkt(written: Objects) -> Objects:
    """Flat shapes, None where the text is no WKT. GEOS recurses into collections, so those are not read."""
    simple = [text if _SIMPLE_WKT.match(text) else None for text in written]
    with np.errstate(all="ignore"):
        shapes: Objects = shapely.force_2d(shapely.from_wkt(np.array(simple, dtype=object), "ignore"))
    return shapes


def merged(shapes: Objects) -> Objects:
    """The shapes with the parts of each multi-line joined where they meet, if possible as they were drawn."""
    shapes = shapes.copy()
    for directed in (True, False):
        is_multi = shapely.get_type_id(shapes) == shapely.GeometryType.MULTILINESTRING
        with np.errstate(all="ignore"):
            shapes[is_multi] = shapely.line_merge(shapes[is_multi], directed=directed)
    return shapes


def only(shapes: Objects, is_kept: Bools) -> Objects:
    """The shapes, with None in place of those that are not kept."""
    return np.where(is_kept, shapes, np.array(None))


def tips(lines: Objects) -> Floats:
    """Each line's first and last point: lines × 2 × (x, y)."""
    counts = shapely.get_num_coordinates(lines)
    last = np.cumsum(counts) - 1
    points: Floats = shapely.get_coordinates(lines)[np.column_stack([last - counts + 1, last])]
    return points


def numbered(counts: Ints) -> tuple[Ints, Ints]:
    """For parts counted by owner, each part's owner and its place among that owner's parts, from 0."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def cut(lines: Objects, line: Ints, span_m: Floats, ends: Floats | None = None) -> Objects:
    """The stretches of `lines[line]` between rows of (from, to) metres. `ends` replaces their tips."""
    corners, owner = shapely.get_coordinates(lines, return_index=True)
    # All lines lie on one scale, a metre apart, so that one search serves them all.
    steps_m = np.where(owner[1:] == owner[:-1], np.hypot(*np.diff(corners, axis=0).T), 1)
    corner_m = np.concatenate([[0], np.cumsum(steps_m)])
    at_m = corner_m[np.searchsorted(owner, line), None] + span_m
    if ends is None:
        ends = np.stack([np.interp(at_m, corner_m, axis) for axis in corners.T], axis=-1)
    first = np.searchsorted(corner_m, at_m[:, 0] + 0.01)
    counts = np.maximum(np.searchsorted(corner_m, at_m[:, 1] - 0.01) - first, 0) + 2
    stretch, place = numbered(counts)
    points = corners[np.clip(first[stretch] + place - 1, 0, len(corners) - 1)]
    points[place == 0], points[place == counts[stretch] - 1] = ends[:, 0], ends[:, 1]
    stretches: Objects = shapely.linestrings(points, indices=stretch)
    return stretches


def nearest_lines(lines: Objects, points: Floats, within_m: float) -> tuple[Ints, Ints]:
    """Pairs of a point and the line nearest to it, if in reach. A point at a junction has several."""
    from scipy.spatial import KDTree  # loading a site needs no SciPy

    step_m = max(_STEP_M, np.nansum(shapely.length(lines)) / _MOST_STEPS)
    corners, owner = shapely.get_coordinates(lines, return_index=True)
    segments = np.flatnonzero(owner[1:] == owner[:-1])
    pairs = [np.empty(0, dtype=np.int64)]
    if not segments.size:
        return pairs[0], pairs[0]
    spans = corners[segments + 1] - corners[segments]
    counts = (np.hypot(*spans.T) // step_m).astype(np.int64) + 1
    segment, place = numbered(counts)
    steps = (spans / counts[:, None])[segment]
    starts = corners[segments[segment]] + steps * place[:, None]
    tree = KDTree(starts + steps / 2, balanced_tree=False)
    (start_x, start_y), (step_x, step_y) = starts.T, steps.T
    for first in range(0, len(points), _POINTS_AT_ONCE):
        batch = points[first : first + _POINTS_AT_ONCE]
        _, tried = tree.query(batch, _STEPS_TRIED, distance_upper_bound=within_m + step_m)
        tried %= len(steps)  # "none in reach" comes as one past the end; any step serves in its place
        x, y = batch[:, :1] - start_x[tried], batch[:, 1:] - start_y[tried]
        along_x, along_y = step_x[tried], step_y[tried]
        share = np.clip((x * along_x + y * along_y) / (along_x**2 + along_y**2 + 1e-18), 0, 1)
        distance_m = np.hypot(x - share * along_x, y - share * along_y)
        point, rank = np.nonzero(
            distance_m <= np.minimum(distance_m.min(axis=1, keepdims=True) + _TIE_M, within_m)
        )
        pairs.append(np.unique((first + point) * len(lines) + owner[segments[segment[tried[point, rank]]]]))
    return np.divmod(np.concatenate(pairs), len(lines))
