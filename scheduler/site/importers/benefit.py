"""Sets each road's benefit from the site's incidents, and keeps the benefits that were set by hand.

On a site with history, `map_benefit` is what a road was worth without it, and `imported/benefit.csv` is what
history last gave. A `benefit` that differs from that record was set by hand.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from brb.tables import Table
from scheduler.site.hotspots import SNAP_M, Hotspots
from scheduler.site.importers import long_roads
from scheduler.site.importers.draft import Draft, lines_of
from scheduler.site.importers.findings import Findings
from scheduler.site.importers.merge import Versions
from scheduler.site.incidents import Incidents
from scheduler.site.model import Roads
from scheduler.site.projection import Projection
from scheduler.site.roads import no_roads
from scheduler.site.times import parse_times

_MAP_WORDS = {
    "same road": "incidents on the road itself",
    "road value": "its earlier benefit",
    "length": "its length",
    "junctions": "its junctions",
}


def take_history_off(draft: Draft) -> dict[str, float]:
    """Put `benefit` back to what the map gave, so that roads can be merged. Returns those set by hand."""
    current, imported = draft["roads"]
    if "map_benefit" not in current:
        return (
            _differing(current[current["id"].isin(imported["id"])], imported)
            if len(imported) and len(current)
            else {}
        )
    by_hand = _differing(current, draft["benefit"].imported)
    benefit = current["id"].map(by_hand).fillna(current["map_benefit"])
    draft["roads"] = Versions(current.assign(benefit=benefit).drop(columns="map_benefit"), imported)
    return by_hand


def put_history_on(draft: Draft, by_hand: dict[str, float], found: Findings) -> None:
    roads, imported = draft["roads"]
    projection, incidents = draft.projection(draft.points()), draft["incidents"].current
    if not len(roads):
        found.notes.append("The incidents will set the roads' benefits once the site has roads.")
        return
    roads = roads.assign(benefit=roads.reindex(columns=["benefit"])["benefit"].fillna(1.0))
    to_split = long_roads.long_ids(roads, projection) - set(by_hand)
    roads, imported = (long_roads.split(table, to_split, draft, projection) for table in (roads, imported))

    is_by_hand = roads["id"].isin(by_hand)
    as_mapped = _recorded(roads, imported).where(is_by_hand).fillna(roads["benefit"])
    hotspots = Hotspots(_network(roads, projection), _incidents(draft, projection), as_mapped.to_numpy())
    if not (used := int(hotspots.is_used.sum())):
        found.notes.append(f"No incident lies within {SNAP_M:g} m of a road, so they set no benefit.")
        return
    shares, weights = hotspots.all_hours.shares, hotspots.all_hours.weights
    computed = pd.DataFrame({"id": roads["id"], "benefit": long_roads.rounded(shares / shares.max())})
    # The record of a benefit set by hand is blank, so that it stays apart from whatever history gives next.
    draft["benefit"] = Versions(pd.DataFrame(), computed.assign(benefit=computed["benefit"].mask(is_by_hand)))
    benefit = roads["benefit"].where(is_by_hand, computed["benefit"])
    draft["roads"] = Versions(roads.assign(benefit=benefit, map_benefit=as_mapped), imported)
    if to_split and len(draft["turns"].current):
        draft["turns"] = Versions(*(long_roads.turns_between_parts(turns, roads) for turns in draft["turns"]))

    mix = ", ".join(
        f"{weight:.0%} {_MAP_WORDS.get(name, f'incidents spread over {name}')}"
        for name, weight in sorted(weights.items(), key=lambda item: -item[1])
        if weight >= 0.005
    )
    found.notes += [
        f"Benefit now comes from history: {used:,} of the site's {len(incidents):,} incidents are within "
        f"{SNAP_M:g} m of a road.",
        f"The mix that best predicted them: {mix}.",
    ]
    if to_split:
        found.notes.append(
            f"Long roads cut into parts of {long_roads.PART_M:g} m or less: {len(to_split):,}."
        )
    if is_by_hand.any():
        found.notes.append(f"Benefits set by hand, and kept: {is_by_hand.sum():,}.")


def _recorded(roads: pd.DataFrame, record: pd.DataFrame) -> pd.Series:
    record = record.reindex(columns=["id", "benefit"])
    return roads["id"].map(dict(zip(record["id"], record["benefit"], strict=True))).astype(np.float64)


def _differing(roads: pd.DataFrame, record: pd.DataFrame) -> dict[str, float]:
    """The benefits that are not as recorded."""
    benefit = roads.reindex(columns=["benefit"])["benefit"]
    differs = benefit.notna() & ~np.isclose(benefit, _recorded(roads, record), rtol=1e-6, atol=1e-9)
    return dict(zip(roads["id"][differs], benefit[differs], strict=True))


def _network(roads: pd.DataFrame, projection: Projection) -> Roads:
    ends, junctions = pd.factorize(roads[["from", "to"]].to_numpy().ravel())
    return replace(
        no_roads(),
        ids=tuple(roads["id"]),
        junctions=tuple(junctions),
        start=ends[0::2],
        end=ends[1::2],
        length_m=long_roads.lengths_m(roads, projection),
        lines=shapely.transform(lines_of(roads), projection.to_metres),
    )


def _incidents(draft: Draft, projection: Projection) -> Incidents:
    rows = draft["incidents"].current
    table = Table(draft.folder / "incidents.csv", rows[["time"]].set_axis(rows.index + 2), {"time": "time"})
    return Incidents(
        parse_times(table, "time", timezone=draft.settings.timezone),
        projection.to_metres(rows[draft.position_columns].to_numpy(dtype=np.float64)),
        rows.reindex(columns=["severity"])["severity"].fillna(1).to_numpy(dtype=np.float64),
    )
