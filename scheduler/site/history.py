"""The benefit of each road during one shift, from the site's past incidents."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from brb.arrays import Bools, Floats, Ints
from scheduler.site import columns
from scheduler.site.hotspots import SNAP_M, Hotspots
from scheduler.site.incidents import read_incidents
from scheduler.site.model import Site
from scheduler.site.roads import read_road_table

_DAY_MINUTES = 24 * 60


def with_shift_benefit(site: Site, start: pd.Timestamp, hours: float) -> Site:
    """The site with benefits for these hours of the day and week. With no history, the site itself.

    Each benefit is scaled by how much likelier an incident on its road is in this shift than at any hour,
    so values that were set by hand keep their effect.
    """
    incidents = read_incidents(site)
    if not len(incidents) or not len(site.roads):
        return site
    hotspots = Hotspots(site.roads, incidents, _map_benefit(site))
    if not hotspots.is_used.any():
        logging.getLogger("brb").warning(
            "No past incident lies within %g m of a road, so none counts.", SNAP_M
        )
        return site
    zone = site.settings.timezone
    start = start.tz_convert(zone) if start.tz else start.tz_localize(zone, True, "shift_forward")
    shares = hotspots.during(like_shift(incidents.times, start, hours)).shares
    is_blank = (site.roads.benefit == 1).all()
    benefit = shares if is_blank else site.roads.benefit * shares / hotspots.all_hours.shares
    return replace(site, roads=replace(site.roads, benefit=benefit / benefit.max()))


def like_shift(times: pd.DatetimeIndex, start: pd.Timestamp, hours: float) -> tuple[Bools, Bools]:
    """Which times fall in a shift's hours: on any day, and on its kind of day, working or weekend."""
    shift = pd.date_range(start, periods=max(round(min(hours, 7 * 24) * 60), 1), freq="min")
    clock = times.tz_localize(None)
    has_hour = np.asarray(clock > clock.normalize())  # a date alone reads as midnight
    slots, shift_slots = _slots(clock.fillna(pd.Timestamp(0))), _slots(shift)
    same_hours = has_hour & np.isin(slots % _DAY_MINUTES, shift_slots % _DAY_MINUTES)
    return same_hours, has_hour & np.isin(slots, shift_slots)


def _slots(times: pd.DatetimeIndex) -> Ints:
    """The minute of the day, a day later at weekends."""
    return np.asarray(
        (times.day_of_week >= 5) * _DAY_MINUTES + times.hour * 60 + times.minute, dtype=np.int64
    )


def _map_benefit(site: Site) -> Floats:
    """What the roads were worth before history was imported."""
    table = read_road_table(site.folder / "roads.csv")
    if "map_benefit" not in table:
        return site.roads.benefit
    by_id = pd.Series(columns.numbers_within(table, "map_benefit", 0, 1), columns.unique_ids(table, "r"))
    return np.asarray(by_id.reindex(site.roads.ids).fillna(0), dtype=np.float64)
