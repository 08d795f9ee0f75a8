"""Sums a plan's roads up by street, since that is how people know them."""

import numpy as np
import pandas as pd

from scheduler.planning.results import Plan
from scheduler.reports.tables import roads_table
from scheduler.site.names import Names


def worst_streets(plan: Plan, count: int) -> pd.DataFrame:
    """The streets that hold most of the risk that is left, with benefit-weighted means of their roads."""
    roads = plan.site.roads
    table = roads_table(plan).assign(street=Names(roads).streets(), length_m=roads.length_m)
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
