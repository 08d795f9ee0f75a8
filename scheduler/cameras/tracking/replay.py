"""Runs the tracker over a recording, and tallies what the cameras got."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brb.files import staged_files
from brb.progress import Progress, silent
from brb.tables import write_csv
from scheduler.cameras.tracking.recording import Recording
from scheduler.cameras.tracking.tracker import Tick, Tracker

RESULT_FILES = ("assignments.csv", "switches.csv", "targets.csv", "tracking.json")

_ASSIGNMENT_COLUMNS = (
    "time_s",
    "camera",
    "target",
    "pan_deg",
    "tilt_deg",
    "fov_deg",
    "preset",
    "quality",
    "moving",
    "reason",
)
_SWITCH_COLUMNS = ("time_s", "camera", "target", "previous", "reason")
_ROWS_PER_CHUNK = 50_000


@dataclass(frozen=True, eq=False)
class Replay:
    assignments: pd.DataFrame
    switches: pd.DataFrame
    targets: pd.DataFrame
    summary: dict[str, Any]

    def save(self, folder: Path) -> None:
        with staged_files(folder) as scratch:
            for name, table in zip(
                RESULT_FILES, (self.assignments, self.switches, self.targets), strict=False
            ):
                write_csv(table, scratch / name)
            document = json.dumps({"format": 1, "summary": self.summary}, indent=2)
            (scratch / RESULT_FILES[-1]).write_text(document + "\n", encoding="utf-8")


def replay(
    tracker: Tracker,
    recording: Recording,
    tick_s: float = 1.0,
    forget_s: float | None = None,
    progress: Progress = silent,
) -> Replay:
    """A target counts its best camera alone, and a camera counts nothing while it moves."""
    chunks, rows, switches = [], list[tuple[Any, ...]](), list[tuple[Any, ...]]()
    all_ids = pd.Index(recording.ids, dtype=object)
    present_s, shown_s, picture_s, priority = np.zeros((4, len(all_ids)))
    possible = earned = 0.0
    first_s, last_s = recording.time_s[[0, -1]]
    for time_s, targets in recording.ticks(tick_s, forget_s):
        progress("Following the targets", min((time_s - first_s) / max(last_s - first_s, tick_s), 1))
        tick = tracker.tick(time_s, targets)
        switches += [(time_s, *change) for change in tick.changes]
        rows += [
            (time_s, one.camera, one.target, *one.view, one.preset, one.quality, one.moving, one.reason)
            for one in tick.assignments
        ]
        if len(rows) > _ROWS_PER_CHUNK:
            chunks.append(_assignment_table(rows))
            rows = []
        present, best = all_ids.get_indexer(pd.Index(targets.ids, dtype=object)), _best_qualities(tick)
        quality = np.array([best.get(name, 0.0) for name in targets.ids])
        present_s[present] += tick_s
        shown_s[present] += tick_s * (quality > 0)
        picture_s[present] += tick_s * quality
        priority[present] = targets.priorities
        possible += tick_s * float(targets.priorities.sum())
        earned += tick_s * float(targets.priorities @ quality)

    mean_quality = np.divide(picture_s, shown_s, out=np.full(len(all_ids), np.nan), where=shown_s > 0)
    per_target = pd.DataFrame(
        {
            "id": all_ids,
            "priority": priority,
            "present_s": present_s,
            "shown_s": shown_s,
            "quality": mean_quality,
        }
    )
    summary = {
        "duration_s": float(last_s - first_s) + tick_s,
        "targets": len(all_ids),
        "targets_shown": int(np.count_nonzero(shown_s)),
        "weighted_quality": earned / possible if possible else 0.0,
        "switches": sum(switch[2] is not None for switch in switches),
        "by_priority": [
            {
                "priority": float(level),
                "targets": int(own.sum()),
                "share_shown": float(shown_s[own].sum() / max(present_s[own].sum(), tick_s)),
                "quality": float(picture_s[own].sum() / max(shown_s[own].sum(), tick_s)),
            }
            for level in np.unique(priority)[::-1][:20]
            for own in [priority == level]
        ],
    }
    assignments = pd.concat(
        [*chunks, _assignment_table(rows)] if rows or not chunks else chunks, ignore_index=True
    )
    return Replay(assignments, pd.DataFrame(switches, columns=_SWITCH_COLUMNS), per_target.round(4), summary)


def _best_qualities(tick: Tick) -> dict[str, float]:
    best: dict[str, float] = defaultdict(float)
    for assignment in tick.assignments:
        best[assignment.target] = max(best[assignment.target], assignment.quality)
    return best


def _assignment_table(rows: list[tuple[Any, ...]]) -> pd.DataFrame:
    digits = {"pan_deg": 2, "tilt_deg": 2, "fov_deg": 2, "quality": 4}
    return pd.DataFrame(rows, columns=_ASSIGNMENT_COLUMNS).round(digits)
