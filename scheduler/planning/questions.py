"""One what-if question, with any sweeps, from start to answer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from brb.progress import Progress, silent
from scheduler.planning import sweeps
from scheduler.planning.scenario import Scenario
from scheduler.planning.shift import Shift
from scheduler.planning.siting import check_count, propose_cameras
from scheduler.planning.whatif import Comparison, WhatIf
from scheduler.planning.workers import open_workers
from scheduler.site.model import Site


@dataclass(frozen=True)
class Question:
    """A change, and the sweeps to run over the site as changed."""

    scenario: Scenario = field(default_factory=Scenario)
    each_camera_off: bool = False
    add_cameras: int | None = None
    units: Sequence[float] = ()
    attacks_s: Sequence[float] = ()


@dataclass(frozen=True, eq=False)
class Answer:
    comparison: Comparison
    """Its `after` includes the cameras proposed."""
    tables: dict[str, pd.DataFrame]
    """Under `proposed_cameras`, `each_camera_off` and `curve`, those that were asked for."""

    def as_json(self) -> dict[str, Any]:
        records = {
            name: table.to_json(orient="records", double_precision=15) for name, table in self.tables.items()
        }
        return self.comparison.as_json() | {name: json.loads(text) for name, text in records.items()}


def answer_question(
    site: Site,
    question: Question,
    shift: Shift | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Answer:
    # A slip in the question should be told at once, not after planning.
    question.scenario.apply(site)
    points = sweeps.curve_points(question.units, question.attacks_s)
    if question.add_cameras is not None:
        check_count(question.add_cameras)

    tables = {}
    with open_workers(cluster) as workers:
        what_if = WhatIf(site, shift, progress)
        comparison = what_if.compare(question.scenario)
        if question.add_cameras:
            added, tables["proposed_cameras"] = propose_cameras(
                comparison.changed, question.add_cameras, workers, progress
            )
            comparison = what_if.compare(question.scenario.joined(added))
        if question.each_camera_off:
            tables["each_camera_off"] = sweeps.each_camera_off(comparison.changed, workers, progress)
        if points:
            tables["curve"] = sweeps.curve(comparison.changed, points, workers, progress)
    return Answer(comparison, tables)
