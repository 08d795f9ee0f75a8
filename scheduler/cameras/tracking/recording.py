"""Reads a file of tracks, and plays it back as ticks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from brb.arrays import Floats, Ints, Objects, freeze_arrays
from brb.errors import InputError
from brb.files import check_readable
from brb.tables import Table
from scheduler.cameras.tracking.targets import Targets, priority_of
from scheduler.site import columns
from scheduler.site.model import Site
from scheduler.site.sensors import first_column
from scheduler.site.times import parse_times

TRACKS_LIMIT_MB = 500
LONGEST_SILENCE_S = 60.0

_LATEST_S = 1e11  # past this, the times are milliseconds
_DAY_NUMBERS = (25_569, 73_051)  # 1970 to 2100, as spreadsheets count
_LONGEST_GAP_DAYS = 0.004  # about six minutes
_IDS = ("id", "track_id", "target_id", "object_id", "vehicle_id", "target", "track")
_CLOCKS = ("time", "timestamp", "datetime")
_HEADINGS = ("heading_deg", "heading", "bearing", "course")
_KINDS = ("type", "class", "kind")
_COLUMNS = ("time_s", "id", *columns.POSITION_COLUMNS, "heading_deg", "priority")
_ROUNDING_S = 1e-4


@dataclass(frozen=True, eq=False)
class Recording:
    """Reports in order of time, one entry each. `target` indexes `ids`."""

    ids: Objects
    target: Ints
    time_s: Floats
    positions_m: Floats
    headings_deg: Floats
    priorities: Floats
    priority_by_kind: dict[str, float]
    """What was assumed where a row gave a type and no priority."""

    def __post_init__(self) -> None:
        freeze_arrays(self)

    def ticks(self, tick_s: float = 1.0, forget_s: float | None = None) -> Iterator[tuple[float, Targets]]:
        """Each tick's time and targets, from no later row. Ticks are skipped while there is nothing.

        A target is gone once it has been silent for `forget_s`. By default, that is the time within which
        99% of the feed's recent reports came.
        """
        patience_s = self._patience_s(tick_s) if forget_s is None else np.full(len(self.time_s), forget_s)
        present, read, step = np.empty(0, dtype=np.int64), 0, 0
        while len(present) or read < len(self.time_s):
            if not len(present):
                step = max(step, math.ceil((self.time_s[read] - self.time_s[0] - _ROUNDING_S) / tick_s))
            time_s = round(float(self.time_s[0]) + step * tick_s, 6)
            before, read = read, int(np.searchsorted(self.time_s, time_s + _ROUNDING_S, "right"))
            newest_first = np.concatenate([present, np.arange(before, read)])[::-1]
            present = newest_first[np.unique(self.target[newest_first], return_index=True)[1]]
            present = present[time_s - self.time_s[present] < patience_s[read - 1] - _ROUNDING_S]
            if not len(present) and read == len(self.time_s):
                return
            yield time_s, Targets(
                self.ids[self.target[present]].tolist(),
                self.positions_m[present],
                self.headings_deg[present],
                self.priorities[present],
                self.time_s[present],
            )  # fmt: skip
            step += 1

    def _patience_s(self, tick_s: float) -> Floats:
        gaps_s = pd.Series(self.time_s).groupby(self.target).diff()
        usual_s = gaps_s.where(gaps_s <= LONGEST_SILENCE_S).rolling(1000, min_periods=1).quantile(0.99)
        return np.asarray(np.fmax(usual_s.ffill().to_numpy(), tick_s))


def read_recording(path: Path, site: Site) -> Recording:
    """Read rows of time, id and position, with heading and priority or type if they are known."""
    check_readable(path, TRACKS_LIMIT_MB)
    table = columns.read_site_table(path, _COLUMNS, (*_CLOCKS, *_IDS, *_HEADINGS, *_KINDS))
    id_column = first_column(table, _IDS) or "id"
    table.require(id_column)
    if not len(table):
        raise InputError("there are no rows under the header", "Add the targets' positions.", file=path)
    names = table.text(id_column)
    table.refuse(names == "", id_column, "the id is blank", "Give each row its target's id.")
    target, ids = pd.factorize(names, sort=True)
    time_s = _times_s(table, site, target)
    positions_m = site.projection.to_metres(columns.positions(table, site.settings.crs))
    is_far = ~np.isfinite(positions_m.sum(axis=1))
    table.refuse(is_far, "x" if "x" in table else "lon", "{value} is nowhere near the site", "Check the row.")
    headings_deg = columns.numbers_within(table, first_column(table, _HEADINGS) or _HEADINGS[0], -360, 360)
    priorities, priority_by_kind = _priorities(table)

    order = np.lexsort((target, time_s))
    is_repeat = (np.diff(time_s[order]) == 0) & (np.diff(target[order]) == 0)
    reports = np.nan_to_num(np.column_stack([positions_m, headings_deg, priorities])[order], nan=999)
    if len(clashes := np.flatnonzero(is_repeat & np.diff(reports, axis=0).any(axis=1))):
        first, second = order[clashes[0] : clashes[0] + 2]
        problem = f"{names[first]!r} has another report for the same time in row {table.cells.index[first]}"
        remedy = "Give each target its own id. A spreadsheet may have rounded long ids: keep them as text."
        raise table.error(second, id_column, problem, remedy)
    order = order[np.append(True, ~is_repeat)]
    return Recording(
        np.asarray(ids),
        target[order],
        time_s[order],
        positions_m[order],
        headings_deg[order],
        priorities[order],
        priority_by_kind,
    )


def _times_s(table: Table, site: Site, target: Ints) -> Floats:
    """Seconds as they are written, or dates and times as seconds since 1970."""
    column = first_column(table, ("time_s", *_CLOCKS)) or "time_s"
    table.require(column)
    if column == "time_s" or not np.isnan(table.numbers(column, lenient=True)).all():
        time_s = table.numbers(column)
    else:
        times = parse_times(table, column, timezone=site.settings.timezone)
        time_s = (times - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy()
    table.refuse(np.isnan(time_s), column, "the time is blank", "Fill it in, or remove the row.")
    table.refuse(
        np.abs(time_s) > _LATEST_S, column, "{value} is too large", "Give seconds, not milliseconds."
    )
    if column != "time_s" and _are_day_numbers(time_s, target):
        remedy = "Format them as dates and times, with seconds. If they are seconds, name the column time_s."
        raise table.error(0, column, "the times look like a spreadsheet's count of days", remedy)
    return time_s


def _are_day_numbers(times: Floats, target: Ints) -> bool:
    """As seconds, each target would have been reported hundreds of times a second."""
    if not (_DAY_NUMBERS[0] < times.min() and times.max() < _DAY_NUMBERS[1]):
        return False
    gaps = np.diff(times[order := np.lexsort((times, target))])[np.diff(target[order]) == 0]
    return bool(len(gaps) and np.median(gaps) < _LONGEST_GAP_DAYS)


def _priorities(table: Table) -> tuple[Floats, dict[str, float]]:
    given = columns.numbers_within(table, "priority", 0, 1_000_000)
    is_blank = np.isnan(given)
    codes, kinds = pd.factorize(table.text(first_column(table, _KINDS) or _KINDS[0])[is_blank], sort=True)
    by_kind = {kind: priority_of(kind) for kind in kinds}
    given[is_blank] = np.array(list(by_kind.values()))[codes]
    return given, {kind: priority for kind, priority in by_kind.items() if kind}
