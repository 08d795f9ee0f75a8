"""What-ifs against the plan in force. They change nothing."""

import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import brb
from brb.progress import Progress
from scheduler.cameras.quality import PictureQuality
from scheduler.live.keeper import PlanKeeper
from scheduler.live.refusals import TooMany
from scheduler.planning.scenario import Scenario
from scheduler.planning.whatif import WhatIf

MOST_AT_ONCE = 2


class Advisor:
    def __init__(self, keeper: PlanKeeper, progress: Progress) -> None:
        self._keeper = keeper
        self._progress = progress
        self._places = threading.Semaphore(MOST_AT_ONCE)

    def compare(self, scenario: Scenario) -> dict[str, Any]:
        """What `brb whatif --json` prints, with every road's change in risk, and without the secret seed."""
        today = self._keeper.in_force().standing
        if not self._places.acquire(blocking=False):
            raise TooMany(f"{MOST_AT_ONCE} what-ifs are being worked out", "Try again in a moment.")
        try:
            comparison = WhatIf(today.site, progress=self._progress, today=today).compare(scenario)
        finally:
            self._places.release()
        answer = comparison.as_json() | {"risk_change": comparison.risk_change.round(4).tolist()}
        del answer["seed"]
        return answer

    def compare_rules(self, draft: brb.RuleBase) -> dict[str, Any]:
        PictureQuality(self._keeper.in_force().standing.site, draft)  # refuses rules that cameras cannot use
        with TemporaryDirectory() as scratch:
            draft.save(path := Path(scratch, "draft.yaml"))
            return self.compare(Scenario(rules=str(path)))
