"""Splits long roads, so that a hot spot is not spread over a kilometre.

The parts of road A are A.1, A.2 and so on. Their `part_of` is A, and the junctions between them are A:1, A:2.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd
import shapely

from brb.arrays import Floats
from scheduler.site.importers.draft import Draft, lines_of
from scheduler.site.lines import cut, numbered
from scheduler.site.projection import Projection
from scheduler.site.roads import MAX_ROADS, running_from_start

PART_M = 100.0


def lengths_m(roads: pd.DataFrame, projection: Projection) -> Floats:
    drawn_m = shapely.length(shapely.transform(lines_of(roads), projection.to_metres))
    given_m = roads.reindex(columns=["length_m"])["length_m"].to_numpy(dtype=np.float64)
    return np.asarray(np.where(np.isnan(given_m), drawn_m, given_m))


def long_ids(roads: pd.DataFrame, projection: Projection) -> set[str]:
    """The roads that can be split. None, if the site would then be past its limit."""
    length_m = lengths_m(roads, projection)
    is_long = (length_m > PART_M) & (shapely.length(lines_of(roads)) > 0) & (_parents(roads) == "")
    names = [*roads["id"], *roads["from"], *roads["to"]]
    # A site may have an A.1 of its own, beside A.
    is_long &= ~roads["id"].isin({name.rpartition(mark)[0] for name in names for mark in ".:"})
    return set(roads["id"][is_long]) if np.ceil(length_m / PART_M).sum() <= MAX_ROADS else set()


def split(roads: pd.DataFrame, ids: Collection[str], draft: Draft, projection: Projection) -> pd.DataFrame:
    """The table with these roads in equal parts. Each part has its share of the length and benefit."""
    if not len(roads) or not len(ids):
        return roads
    lines_m = shapely.transform(lines_of(roads), projection.to_metres)
    is_split = roads["id"].isin(ids).to_numpy() & (shapely.length(lines_m) > 0)
    if not is_split.any():
        return roads
    ends = pd.factorize(roads[["from", "to"]].to_numpy().ravel())[0]
    lines_m, length_m = running_from_start(lines_m, ends[0::2], ends[1::2]), lengths_m(roads, projection)
    counts = np.where(is_split, np.ceil(length_m / PART_M).clip(1, MAX_ROADS), 1).astype(np.int64)
    road, place = numbered(counts)
    table = roads.assign(part_of=_parents(roads)).iloc[road].reset_index(drop=True)
    is_part = is_split[road]
    road, place, parts = road[is_part], place[is_part], table[is_part]
    whole, count = parts["id"].to_numpy(dtype=object), counts[road]
    before, after = (number.astype(str).astype(object) for number in (place, place + 1))
    span_m = (place[:, None] + (0, 1)) * (shapely.length(lines_m)[road] / count)[:, None]
    changed = {
        "id": whole + "." + after,
        "from": np.where(place == 0, parts["from"], whole + ":" + before),
        "to": np.where(place == count - 1, parts["to"], whole + ":" + after),
        "length_m": (length_m[road] / count).round(2),
        "benefit": parts["benefit"].to_numpy() / count,
        "geometry": draft.wkt(shapely.transform(cut(lines_m, road, span_m), projection.to_site)),
        "part_of": whole,
    }
    for column, values in changed.items():
        table.loc[is_part, column] = rounded(values) if column == "benefit" else values
    return table


def whole_ids(roads: pd.DataFrame) -> pd.Series:
    return roads["id"].where(_parents(roads) == "", _parents(roads))


def unsplit(roads: pd.DataFrame) -> pd.DataFrame:
    """The ids and ends of the roads as they were before any split."""
    if "part_of" not in roads:
        return roads
    whole = roads.assign(id=whole_ids(roads))
    return whole.groupby("id", as_index=False, sort=False).agg({"from": "first", "to": "last"})


def turns_between_parts(turns: pd.DataFrame, roads: pd.DataFrame) -> pd.DataFrame:
    """Banned turns with each split road replaced by its part at that junction."""
    if turns.empty or "part_of" not in roads:
        return turns
    parts = roads[roads["part_of"] != ""]
    leaving, arriving = (
        dict(zip(zip(parts["part_of"], parts[end], strict=True), parts["id"], strict=True))
        for end in ("from", "to")
    )
    at_junction = {"from_road": leaving | arriving, "to_road": arriving | leaving}
    return turns.assign(
        **{
            side: [part.get(key, key[0]) for key in zip(turns[side], turns["via"], strict=True)]
            for side, part in at_junction.items()
        }
    )


def rounded(benefit: Floats) -> Floats:
    """Four significant digits, so that no benefit becomes zero."""
    return np.array([float(f"{share:.4g}") for share in benefit.tolist()])


def _parents(roads: pd.DataFrame) -> pd.Series:
    return roads["part_of"] if "part_of" in roads else pd.Series("", roads.index)
