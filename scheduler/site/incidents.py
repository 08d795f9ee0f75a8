"""Reads `incidents.csv`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from brb.arrays import Floats, freeze_arrays
from scheduler.site import columns
from scheduler.site.model import Site
from scheduler.site.times import parse_times

INCIDENT_COLUMNS = ("time", *columns.POSITION_COLUMNS, "severity")
MAX_SEVERITY = 1e9


@dataclass(frozen=True, eq=False)
class Incidents:
    times: pd.DatetimeIndex
    """In the site's time zone. NaT where the time is not known."""
    points_m: Floats
    severity: Floats
    """How much each one counts."""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    def __len__(self) -> int:
        return len(self.severity)


def read_incidents(site: Site) -> Incidents:
    """The site's past incidents. Empty if it has no such file."""
    path, timezone = site.folder / "incidents.csv", site.settings.timezone
    if not path.exists():
        return Incidents(pd.DatetimeIndex([], tz=timezone), np.empty((0, 2)), np.empty(0))
    table = columns.read_site_table(path, INCIDENT_COLUMNS)
    return Incidents(
        parse_times(table, "time", timezone=timezone),
        site.projection.to_metres(columns.positions(table, site.settings.crs)),
        np.nan_to_num(columns.numbers_within(table, "severity", 0, MAX_SEVERITY), nan=1),
    )
