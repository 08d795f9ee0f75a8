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
    whole = f"That makes {len(roads):,} roads between junctions, {pieces['length_m'].sum() / 1000:,.1f} km"
    if len(pieces) == 1:
        found.notes.append(f"{whole} in one piece.")
        return
    share = np.floor(1000 * pieces["length_m"].iloc[0] / pieces["length_m"].sum()) / 1000
    others = listed([f"{row.length_m:,.0f} m at {row.first_road}" for row in pieces[1:7].itertuples()], 5)
    found.notes.append(
        f"{whole} in {len(pieces):,} pieces. The largest has {share:.1%} of the length. "
        f"A unit cannot drive from it to the others: {others}."
    )
