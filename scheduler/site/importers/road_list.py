"""Makes roads from a city's list of lines, or of pairs of junctions."""

import numpy as np
import pandas as pd
import shapely

from brb.arrays import Floats, Objects
from brb.errors import InputError
from scheduler.site.importers import labels, positions, repair, road_columns
from scheduler.site.importers.draft import Draft, lines_of
from scheduler.site.importers.intake import Intake
from scheduler.site.importers.long_roads import unsplit
from scheduler.site.importers.placing import place_lines
from scheduler.site.lines import merged, only, tips
from scheduler.site.projection import Projection
from scheduler.site.roads import check_road_count, running_from_start

_SHORTEST_M = 0.05
_SAME_JUNCTION_M = 1.0


def read_roads(intake: Intake, draft: Draft) -> pd.DataFrame:
    """Roads with `geometry` in the site's coordinates, or else with `length_m`."""
    check_road_count(len(intake.table), intake.table.path)
    drawn = positions.read_lines(intake)
    roads = _junction_columns(intake)
    roads = roads.join(road_columns.read_attributes(intake))
    if drawn is None:
        roads = _undrawn(intake, roads)
    else:
        roads = _drawn(intake, draft, roads, place_lines(intake, draft, *drawn))
    is_backwards = roads["direction"] < 0
    roads.loc[is_backwards, ["from", "to"]] = roads.loc[is_backwards, ["to", "from"]].to_numpy()
    if drawn is not None:
        roads["geometry"] = np.where(
            is_backwards, shapely.reverse(roads["geometry"].to_numpy()), roads["geometry"]
        )
    roads["oneway"] = roads.pop("direction") != 0
    return roads.assign(id=_settled_ids(intake, draft, roads))


def _junction_columns(intake: Intake) -> pd.DataFrame:
    keys = {
        side: intake.named(side, lambda key: bool((intake.table.text(key) != "").any()))
        for side in ("from", "to")
    }
    named = {
        side: intake.table.text(intake.use(side, key[0])) for side, key in keys.items() if all(keys.values())
    }
    return pd.DataFrame(named, index=range(len(intake.table)))


def _undrawn(intake: Intake, roads: pd.DataFrame) -> pd.DataFrame:
    if "from" not in roads or (length_m := road_columns.lengths_m(intake)) is None:
        raise InputError(
            f"no lines were found; the columns are {intake.headings()}",
            "Give a column of WKT lines (--column geometry=HEADING), or from, to and length_m.",
            file=intake.table.path,
        )
    intake.leave_out(((roads["from"] == "") | (roads["to"] == "")).to_numpy(), "a junction is blank")
    intake.leave_out(np.isnan(length_m), "it has no length above zero")
    return roads.assign(length_m=length_m)[intake.is_kept]


def _drawn(intake: Intake, draft: Draft, roads: pd.DataFrame, shapes: Objects) -> pd.DataFrame:
    projection = draft.projection(shapely.get_coordinates(shapes))
    shapes_m = merged(shapely.transform(shapes, projection.to_metres))
    intake.leave_out(~(shapely.length(shapes_m) >= _SHORTEST_M), "its line has no length")
    parts_m, row = shapely.get_parts(only(shapes_m, intake.is_kept), return_index=True)
    roads = roads.iloc[row].assign(geometry=parts_m, row=row).reset_index(drop=True)
    roads = roads[shapely.length(parts_m) > 0]
    if is_network := "from" in roads and _names_its_junctions(roads):
        ends = pd.factorize(roads[["from", "to"]].to_numpy().ravel())[0]
        roads["geometry"] = running_from_start(roads["geometry"].to_numpy(copy=True), ends[0::2], ends[1::2])
        if "length_m" in intake.table or intake.chosen.get("length_m"):
            length_m = road_columns.lengths_m(intake)
            roads["length_m"] = np.nan if length_m is None else length_m[roads["row"]]
    roads = _without_repeats(intake, roads)
    if not is_network or intake.options.join_m is not None:
        for field in ("from", "to", "length_m"):
            intake.found.columns.pop(field, None)
        roads = _repaired(intake, draft, roads.drop(columns="length_m", errors="ignore"), projection)
    site_lines = shapely.transform(roads["geometry"].to_numpy(), projection.to_site)
    return roads.assign(geometry=site_lines).drop(columns="row")


def _names_its_junctions(roads: pd.DataFrame) -> bool:
    """Whether `from` and `to` are junctions, and not cross streets: each name is then in one place."""
    names = roads[["from", "to"]].to_numpy()
    ends = pd.factorize(names.ravel())[0]
    lines = running_from_start(roads["geometry"].to_numpy(copy=True), ends[0::2], ends[1::2])
    places = pd.DataFrame(tips(lines).reshape(-1, 2)).groupby(ends)
    is_spread = ((places.max() - places.min()).max(axis=1) > repair.JOIN_M)[places.size() > 1]
    return bool((names != "").all() and not is_spread.mean() > 0.05)


def _without_repeats(intake: Intake, roads: pd.DataFrame) -> pd.DataFrame:
    """One road for each line. Two opposite one-way lines are a two-way road."""
    lines = roads["geometry"].to_numpy()
    normal = shapely.normalize(lines)
    way = pd.Series(
        roads["direction"].to_numpy() * np.where(shapely.equals_exact(lines, normal), 1, -1), roads.index
    )
    same = [pd.factorize(shapely.to_wkb(normal))[0], roads["level"]]
    is_two_way = way.groupby(same).transform("min") != way.groupby(same).transform("max")
    is_repeat = way.groupby(same).cumcount() > 0
    roads = roads.assign(direction=roads["direction"].where(~is_two_way, 0))
    has_own_line = np.isin(np.arange(len(intake.table)), roads["row"][~is_repeat])
    is_way_back = (
        np.isin(np.arange(len(intake.table)), roads["row"][is_two_way]) & ~has_own_line & intake.is_kept
    )
    if is_way_back.any():
        intake.found.notes.append(
            f"Pairs of opposite lines that became one two-way road: {is_way_back.sum():,}."
        )
    intake.leave_out(~has_own_line & ~is_way_back, "its line repeats an earlier one")
    return roads[~is_repeat]


def _repaired(intake: Intake, draft: Draft, lines: pd.DataFrame, projection: Projection) -> pd.DataFrame:
    lines_m, path = lines["geometry"].to_numpy(), intake.table.path
    network = repair.repair(lines_m, lines["level"].to_numpy(), intake.options.join_m, path)
    check_road_count(len(network.roads), path)
    names = _junction_names(draft, network.junctions_m, projection)
    roads = lines.iloc[network.line].reset_index(drop=True).assign(geometry=network.roads)
    roads["from"], roads["to"] = names[network.ends].T
    roads = roads[shapely.length(network.roads) > 0]
    is_absorbed = np.isin(np.arange(len(intake.table)), np.setdiff1d(lines["row"], roads["row"]))
    intake.leave_out(is_absorbed, "its line is so short that it became part of a junction")
    if "benefit" in roads:
        length_m = pd.Series(shapely.length(roads["geometry"].to_numpy()), roads.index)
        roads["benefit"] *= length_m / length_m.groupby(roads["row"]).transform("sum")

    joins, row = network.joins, lines["row"].to_numpy()
    places = projection.to_site(network.junctions_m[joins["junction"]]).round(draft.decimals)
    intake.found.lists["joins"] = pd.DataFrame(
        {
            "one": [intake.place(position) for position in row[joins["line"]]],
            "other": [intake.place(position) for position in row[joins["other"]]],
            "gap_m": joins["gap_m"].round(1).to_numpy(),
            "junction": names[joins["junction"]],
            **dict(zip(draft.position_columns, places.T, strict=True)),
        }
    )
    gaps = int((joins["gap_m"] > 0).sum())
    intake.found.notes.append(
        f"Joined: {len(joins) - gaps:,} crossings and {gaps:,} gaps within {network.join_m:.3g} m (--join-m)."
        + " The lines already formed a network, so its own flyovers and dead ends stay." * network.was_noded
    )
    return roads


def _junction_names(draft: Draft, junctions_m: Floats, projection: Projection) -> Objects:
    """A junction where the site had one keeps that name, so that depots and banned turns still hold."""
    roads = draft["roads"].current
    lines = lines_of(roads)
    is_drawn = shapely.get_type_id(lines) == shapely.GeometryType.LINESTRING
    names = np.full(len(junctions_m), "", dtype=object)
    if is_drawn.any():
        earlier = roads[is_drawn][["from", "to"]].to_numpy().ravel()
        tree = shapely.STRtree(shapely.points(projection.to_metres(tips(lines[is_drawn]).reshape(-1, 2))))
        new, old = tree.query_nearest(shapely.points(junctions_m), _SAME_JUNCTION_M, all_matches=False)
        names[new] = [name if ":" not in name else "" for name in earlier[old]]  # not one within a split road
    in_order = np.lexsort(junctions_m.round(1).T)
    taken = draft.values("roads", "from") | draft.values("roads", "to")
    names[in_order] = labels.fill_ids(names[in_order].tolist(), ["n"] * len(names), taken)
    return names


def _settled_ids(intake: Intake, draft: Draft, roads: pd.DataFrame) -> list[str]:
    """The file's id, numbered where several roads share it. A known road keeps its number."""
    given = roads["id"].to_numpy(dtype=object, copy=True)
    ids = np.where(pd.Index(given).duplicated(keep=False), "", given)
    current, imported = draft["roads"]
    earlier = unsplit(imported if len(imported) else current).reindex(columns=["id", "from", "to"])
    ends = [list(map(frozenset, frame[["from", "to"]].to_numpy())) for frame in (roads, earlier)]
    if intake.options.add:
        ends_by_id = dict(zip(earlier["id"], ends[1], strict=True))
        is_apart = [not own & ends_by_id.get(name, own) for name, own in zip(ids, ends[0], strict=True)]
        ids[labels.note_taken(intake.found, given, np.array(is_apart))] = ""
    if labels.are_renumbered(ids.tolist(), ends[0], earlier["id"].tolist(), ends[1]):
        intake.found.notes.append(labels.RENUMBERED)
        ids[:] = given[:] = ""
    new, old = roads[ids == ""], earlier[~earlier["id"].isin(ids)]
    keys = [list(zip(frame["from"], frame["to"], strict=True)) for frame in (new, old)]
    ids[ids == ""] = labels.earlier_ids(keys[0], keys[1], old["id"].tolist())
    stems = [f"{name}-" if name else "r" for name in given]
    return labels.fill_ids(
        ids.tolist(), stems, draft.values("roads", "id") | draft.values("roads", "part_of")
    )
