"""Sums a plan's roads up by street, since that is how people know them."""

import numpy as np
import pandas as pd

from scheduler.planning.results import Plan
from scheduler.reports.tables import roads_table
from scheduler.reports.wording import road_name
from scheduler.site.model import Roads


def street_names(roads: Roads) -> list[str]:
    """Each road's name. One that has none is told by its id, and by a street that it joins."""
    named_at = {
        junction: name
        for name, *ends in zip(roads.names, roads.start.tolist(), roads.end.tolist(), strict=True)
        for junction in ends
        if name
    }
    names = []
    for road, name in enumerate(roads.names):
        joined = named_at.get(roads.start[road]) or named_at.get(roads.end[road])
        names.append(name or road_name(roads, road) + (f", off {joined}" if joined else ""))
    return names


def worst_streets(plan: Plan, count: int) -> pd.DataFrame:
    """The streets that hold most of the risk that is left, with benefit-weighted means of their roads."""
    roads = plan.site.roads
    table = roads_table(plan).assign(street=street_names(roads), length_m=roads.length_m)
    table = table[table["benefit"] > 0]
    measures = ["residual_risk", "cover", "catch_watching"]
    table[measures] = table[measures].mul(table["benefit"], axis=0)
    table["out_of_reach_m"] = np.where(table["patrollable"], 0, table["length_m"])
    by_street = table.groupby("street", sort=False)
    streets = by_street[[*measures, "benefit", "length_m", "out_of_reach_m"]].sum()
    streets["share"] = streets["residual_risk"] / max(streets["residual_risk"].sum(), 1e-300)
    streets[measures] = streets[measures].div(streets["benefit"], axis=0)
    streets["max_gap_s"] = by_street["max_gap_s"].max()
    streets["worst_road"] = by_street["residual_risk"].idxmax()
    return streets[streets["share"] > 0].nlargest(count, "share").reset_index()
