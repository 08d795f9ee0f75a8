"""Makes a network of lines that were drawn without one, by finding where they meet. All is in metres."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy.cluster.hierarchy import DisjointSet

from brb.arrays import Bools, Floats, Ints, Objects
from brb.errors import InputError
from scheduler.site.importers.pieces import connected
from scheduler.site.lines import cut, tips

JOIN_M = 25.0

_TOUCH_M = 0.5
_ONE_JUNCTION_M = 3.0
_TO_AN_END_M = 10.0
_NODED_LINES, _NODED_SHARE = 100, 0.9
_MOST_NEIGHBOURS = 50
_SHAPES_AT_ONCE = 200


class Network(NamedTuple):
    line: Ints
    """The line that each road is part of."""
    roads: Objects
    ends: Ints
    """Rows of (from, to) junctions."""
    junctions_m: Floats
    joins: pd.DataFrame
    """What was joined that the file had not: `line`, `other`, `junction` and `gap_m`, 0 for a crossing."""
    join_m: float
    was_noded: bool


def repair(lines: Objects, level: Ints, join_m: float | None, file: Path) -> Network:
    """Join lines that touch, cross on one level, or end within `join_m` of another.

    A large file whose lines already meet has drawn its flyovers and dead ends on purpose. Unless `join_m`
    is given, only its hairline gaps and its separate pieces are joined.
    """
    length_m = shapely.length(lines)
    reach_m = min(JOIN_M, float(np.median(length_m))) if join_m is None else join_m
    tree = shapely.STRtree(lines)
    near = _near_ends(tree, level, max(reach_m, _TOUCH_M), file)
    is_touch = near["gap_m"] <= _TOUCH_M
    touches = pd.concat([near[is_touch], _shared_corners(lines)], ignore_index=True)
    piece = _pieces(touches, len(lines))
    is_large = len(lines) >= _NODED_LINES
    was_noded = (
        join_m is None and is_large and np.bincount(piece, length_m).max() >= _NODED_SHARE * length_m.sum()
    )

    crossings = _crossings(tree, level, file)
    crossings = crossings[~_meet_nearby(crossings, touches, _ONE_JUNCTION_M)]
    if was_noded:
        crossings = crossings[piece[crossings["line"]] != piece[crossings["other"]]]
    met = pd.concat([touches, crossings], ignore_index=True)
    gaps = near[~is_touch].sort_values(["gap_m", "end"], kind="stable")
    loose = _from_loose_ends(gaps, met, length_m, reach_m)
    loose = loose[loose["gap_m"] <= (_ONE_JUNCTION_M if was_noded else reach_m)]
    bridges = _between_pieces(gaps, _pieces(pd.concat([met, loose]), len(lines)))

    joins = pd.concat([crossings, loose, bridges], ignore_index=True)
    line, roads, ends, junctions_m, junction = _cut_at(lines, pd.concat([joins, touches], ignore_index=True))
    joins = joins.assign(junction=junction[: len(joins)])[["line", "other", "junction", "gap_m"]]
    return Network(line, roads, ends, junctions_m, joins, reach_m, bool(was_noded))


def _meetings(lines: Objects, line: Ints, other: Ints, points: Objects) -> pd.DataFrame:
    """Rows that each tie a place on `line` to a place on `other`."""
    at_m, other_at_m = (shapely.line_locate_point(lines[side], points) for side in (line, other))
    return pd.DataFrame({"line": line, "at_m": at_m, "other": other, "other_at_m": other_at_m, "gap_m": 0.0})


def _neighbours(tree: shapely.STRtree, shapes: Objects, file: Path, **relation: object) -> Ints:
    pairs, count = [], 0
    for first in range(0, len(shapes), _SHAPES_AT_ONCE):
        pairs.append(
            tree.query(shapes[first : first + _SHAPES_AT_ONCE], **relation) + np.array([[first], [0]])
        )
        if (count := count + pairs[-1].shape[1]) > _MOST_NEIGHBOURS * (first + 10_000):
            problem = f"its lines meet more than {_MOST_NEIGHBOURS} others each, as no streets do"
            raise InputError(problem, "Check that they are roads, and --crs and --join-m.", file=file)
    return np.concatenate(pairs, axis=1)


def _near_ends(tree: shapely.STRtree, level: Ints, reach_m: float, file: Path) -> pd.DataFrame:
    """Each end with each line in reach: that line's own end, if it is about as near as the rest of it."""
    lines, ends_m = tree.geometries, tips(tree.geometries)
    length_m, points = shapely.length(lines), shapely.points(ends_m.reshape(-1, 2))
    end, other = _neighbours(tree, points, file, predicate="dwithin", distance=reach_m)
    is_ring = np.hypot(*(ends_m[:, 0] - ends_m[:, 1]).T) <= _TOUCH_M
    is_kept = (end // 2 != other) | is_ring[other]
    end, other = end[is_kept], other[is_kept]
    line, spot_m = end // 2, ends_m.reshape(-1, 2)[end]
    gap_m = shapely.distance(points[end], lines[other])
    to_tips_m = np.linalg.norm(ends_m[other] - spot_m[:, None], axis=2)
    tip = np.where(line == other, 1 - end % 2, to_tips_m.argmin(axis=1))
    to_tip_m = to_tips_m.min(axis=1)
    slack_m = np.where(gap_m > _TOUCH_M, _TO_AN_END_M, _TOUCH_M)
    is_tip = (to_tip_m <= reach_m) & (to_tip_m**2 <= gap_m**2 + slack_m**2)
    other_at_m = tip * length_m[other]
    other_at_m[~is_tip] = shapely.line_locate_point(lines[other[~is_tip]], points[end[~is_tip]])
    near = pd.DataFrame(
        {
            "line": line,
            "at_m": end % 2 * length_m[line],
            "other": other,
            "other_at_m": other_at_m,
            "gap_m": gap_m,
            "end": end,
            "other_end": np.where(is_tip, 2 * other + tip, -1),
        }
    )
    return near[is_tip | (level[other] == 0) | (level[other] == level[line])]  # not into a bridge or tunnel


def _shared_corners(lines: Objects) -> pd.DataFrame:
    """Lines that run on through one point, as OpenStreetMap's ways do."""
    corners_m, line = shapely.get_coordinates(lines, return_index=True)
    inner = np.flatnonzero((line[:-2] == line[1:-1]) & (line[1:-1] == line[2:])) + 1
    inner = inner[np.lexsort(corners_m[inner].T)]
    one, other = inner[:-1], inner[1:]
    is_shared = (corners_m[one] == corners_m[other]).all(axis=1) & (line[one] != line[other])
    return _meetings(
        lines, line[one[is_shared]], line[other[is_shared]], shapely.points(corners_m[one[is_shared]])
    )


def _crossings(tree: shapely.STRtree, level: Ints, file: Path) -> pd.DataFrame:
    lines = tree.geometries
    line, other = _neighbours(tree, lines, file, predicate="crosses")
    is_kept = (line < other) & (level[line] == level[other])
    line, other = line[is_kept], other[is_kept]
    points_m, pair = shapely.get_coordinates(
        shapely.intersection(lines[line], lines[other]), return_index=True
    )
    return _meetings(lines, line[pair], other[pair], shapely.points(points_m))


def _both_ways(meetings: pd.DataFrame) -> pd.DataFrame:
    back = meetings.rename(
        columns={"line": "other", "other": "line", "at_m": "other_at_m", "other_at_m": "at_m"}
    )
    return pd.concat([meetings, back], ignore_index=True)[["line", "at_m", "other"]]


def _meet_nearby(candidates: pd.DataFrame, meetings: pd.DataFrame, within_m: float) -> Bools:
    """Which candidates' two lines already meet close to that place."""
    rows = candidates[["line", "at_m", "other"]].assign(row=np.arange(len(candidates)))
    pairs = rows.merge(_both_ways(meetings), on=["line", "other"], suffixes=("", "_met"))
    return np.isin(rows["row"], pairs["row"][(pairs["at_m"] - pairs["at_m_met"]).abs() <= within_m])


def _pieces(meetings: pd.DataFrame, lines: int) -> Ints:
    return connected(meetings["line"].to_numpy(), meetings["other"].to_numpy(), lines)


def _from_loose_ends(gaps: pd.DataFrame, met: pd.DataFrame, length_m: Floats, reach_m: float) -> pd.DataFrame:
    """An end that meets nothing joins its nearest line, and the other loose ends around it."""
    line, at_m = (_both_ways(met)[column].to_numpy() for column in ("line", "at_m"))
    tied = np.concatenate([2 * line[at_m <= _TOUCH_M], 2 * line[at_m >= length_m[line] - _TOUCH_M] + 1])
    gaps = gaps[~gaps["end"].isin(tied)]
    # Of a short line's two ends, only the nearer goes to any one line.
    gaps = gaps[~gaps.duplicated(["line", "other", "other_end"]) | (gaps["other_end"] < 0)]
    is_nearest = ~gaps["end"].duplicated()
    facing = pd.MultiIndex.from_frame(gaps[["end", "other_end"]])
    is_mutual = facing.isin(facing.swaplevel())
    chosen = gaps[(is_nearest | is_mutual) & ~_meet_nearby(gaps, met, 2 * reach_m)]
    pair = pd.DataFrame(np.sort(chosen[["end", "other_end"]].to_numpy(), axis=1))
    return chosen[~pair.duplicated().to_numpy()]


def _between_pieces(gaps: pd.DataFrame, piece: Ints) -> pd.DataFrame:
    """The shortest gaps that make separate pieces one."""
    gaps = gaps[piece[gaps["line"]] != piece[gaps["other"]]]
    sides = piece[gaps[["line", "other"]].to_numpy()]
    joined = DisjointSet(np.unique(sides).tolist())
    return gaps[np.array([joined.merge(one, other) for one, other in sides.tolist()], dtype=bool)]


def _cut_at(lines: Objects, meetings: pd.DataFrame) -> tuple[Ints, Objects, Ints, Floats, Ints]:
    """Each road's line, shape and junctions; the junctions' places; and each meeting's junction."""
    count, length_m, each = len(meetings), shapely.length(lines), np.arange(len(lines))
    line = np.concatenate([meetings["other"], meetings["line"], each, each])
    at_m = np.concatenate([meetings["other_at_m"], meetings["at_m"], np.zeros(len(lines)), length_m])
    along = np.lexsort((at_m, line))
    before, after = along[:-1], along[1:]
    is_step, step_m = line[before] == line[after], at_m[after] - at_m[before]
    is_short = is_step & (step_m < np.minimum(_ONE_JUNCTION_M, length_m[line[before]] / 4))
    junction = connected(
        np.concatenate([np.arange(count), before[is_short]]),
        np.concatenate([np.arange(count) + count, after[is_short]]),
        len(line),
    )
    # A junction lies on the line that runs through it, so that only ends move.
    is_end = (at_m == 0) | (at_m == length_m[line])
    stops_m = shapely.get_coordinates(shapely.line_interpolate_point(lines[line], at_m))
    by_priority = np.lexsort((*stops_m.round(3).T, np.arange(len(line)) >= count, is_end))
    junctions_m = stops_m[by_priority[np.unique(junction[by_priority], return_index=True)[1]]]

    is_road = is_step & ((junction[before] != junction[after]) | (step_m > 2 * _ONE_JUNCTION_M))
    stops = np.column_stack([before[is_road], after[is_road]])
    ends_m = junctions_m[junction[stops]]
    # Across a gap the line is drawn on from its tip, and not bent.
    is_extended = is_end[stops] & (np.linalg.norm(ends_m - stops_m[stops], axis=2) > _ONE_JUNCTION_M)
    roads = cut(lines, line[stops[:, 0]], at_m[stops] + is_extended * (-0.5, 0.5), ends_m)
    return line[stops[:, 0]], roads, junction[stops], junctions_m, junction[:count]
