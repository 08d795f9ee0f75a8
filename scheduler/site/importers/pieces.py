"""The separate pieces of a network."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from brb.arrays import Ints
from scheduler.site.importers.findings import Findings, listed


def connected(one: Ints, other: Ints, size: int) -> Ints:
    """The piece that each of `size` things is in, given the pairs that are linked."""
    links = coo_array((np.ones(len(one), dtype=bool), (one, other)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int64)


def report_pieces(roads: pd.DataFrame, found: Findings) -> None:
    """Say how much of the network hangs together, and list the pieces, the longest first."""
    ends, junctions = pd.factorize(np.concatenate([roads["from"], roads["to"]]))
    piece = connected(ends[: len(roads)], ends[len(roads) :], len(junctions))[ends[: len(roads)]]
    pieces = roads.groupby(piece).agg(
        roads=("id", "size"), length_m=("length_m", "sum"), first_road=("id", "min")
    )
    pieces = pieces.sort_values(["length_m", "first_road"], ascending=[False, True])
    found.lists["pieces"] = pieces.round()
    total_m = pieces["length_m"].sum()
    whole = f"The network has {len(roads):,} roads between junctions, {total_m / 1000:,.1f} km"
    if len(pieces) == 1:
        found.notes.append(f"{whole} in one piece.")
    else:
        share = np.floor(1000 * pieces["length_m"].iloc[0] / total_m) / 1000
        others = [f"{row.length_m:,.0f} m at road {row.first_road}" for row in pieces[1:5].itertuples()]
        found.notes += [
            f"{whole} in {len(pieces):,} pieces. The largest has {share:.1%} of the length.",
            f"A unit cannot drive from it to the others: {listed(others, 3)}.",
        ]
    main = piece == pieces.index[0]
    if trapped := _cut_off_by_one_ways(roads[main], ends.reshape(2, -1)[:, main], len(junctions)):
        found.notes.append(
            f"Roads that one-way streets let no unit both reach and leave: {len(trapped):,} "
            f"({listed(trapped, 3)})."
        )


def _cut_off_by_one_ways(roads: pd.DataFrame, ends: Ints, junctions: int) -> list[str]:
    arcs = np.concatenate([ends, ends[::-1, (roads["oneway"] != "true").to_numpy()]], axis=1)
    links = coo_array((np.ones(arcs.shape[1], dtype=bool), tuple(arcs)), (junctions, junctions))
    part = connected_components(links, connection="strong")[1][ends]
    largest = np.bincount(part[0], roads["length_m"].to_numpy() * (part[0] == part[1])).argmax()
    return list(roads["id"][(part != largest).any(axis=0)])
