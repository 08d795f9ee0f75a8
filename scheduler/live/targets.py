"""The latest frame of targets from each source, for as long as it is fresh."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

import numpy as np

from brb.arrays import Floats
from brb.errors import InputError
from scheduler.cameras.tracking import Targets
from scheduler.live.refusals import Conflict
from scheduler.live.spots import Locator

FRESH_S = 5.0
MOST_TARGETS = 50_000
SOURCE_MARK = "/"
"""The tracker knows a target as source/id. No source's name holds the mark."""


@dataclass(frozen=True, eq=False)
class Frame:
    source: str
    time_s: float
    """By the sender's clock."""
    seen_s: float
    """The same moment by `time.monotonic`, which no change of the clock upsets."""
    keys: list[str]
    positions_m: Floats
    headings_deg: Floats
    priorities: Floats

    def repeats(self, other: "Frame") -> bool:
        return self.keys == other.keys and np.array_equal(self.positions_m, other.positions_m)


def read_frame(locator: Locator, source: str, time_s: float, targets: Sequence[Mapping[str, Any]]) -> Frame:
    """Targets far from the site are left out."""
    age_s = time.time() - time_s
    if abs(age_s) > FRESH_S:
        state = f"stale: {age_s:,.1f} s old" if age_s > 0 else f"{-age_s:,.1f} s ahead of the server's clock"
        remedy = f"Send frames within {FRESH_S:g} s, and check the sender's clock and its UTC offset."
        raise InputError(f"the frame is {state}", remedy)
    keys = [f"{source}{SOURCE_MARK}{target['id']}" for target in targets]
    if len(set(keys)) < len(keys):
        repeated = Counter(keys).most_common(1)[0][0].partition(SOURCE_MARK)[2]
        raise InputError(f"the target {repeated!r} is in the frame twice", "Give each target its own id.")
    positions_m = locator.points_m(targets)
    locator.refuse_if_all_elsewhere(positions_m)
    headings_deg = np.array([target.get("heading_deg") for target in targets], dtype=np.float64)
    priorities = np.array([target.get("priority", 1) for target in targets], dtype=np.float64)
    kept = locator.is_on_site(positions_m)
    columns = (positions_m[kept], headings_deg[kept], priorities[kept])
    return Frame(
        source, time_s, time.monotonic() - max(age_s, 0), list(compress(keys, kept.tolist())), *columns
    )


class Frames:
    """Use it from one thread at a time."""

    def __init__(self) -> None:
        self._latest: dict[str, Frame] = {}

    def accept(self, frame: Frame) -> bool:
        """Whether the frame is new. One that was sent again changes nothing."""
        latest = self._latest.get(frame.source)
        if latest is None or frame.time_s > latest.time_s:
            self._latest[frame.source] = frame
            return True
        if frame.time_s < latest.time_s:
            problem = (
                f"the frame is out of order: {latest.time_s - frame.time_s:.3f} s older than the last one"
            )
            raise Conflict(problem, "Drop it, and send the next.")
        if not frame.repeats(latest):
            remedy = "Send all of one moment's targets together, and give each feed its own token."
            raise Conflict("another frame already came with this time", remedy)
        return False

    def targets(self, now_s: float, standing: Frame) -> Targets:
        self._latest = {
            source: each for source, each in self._latest.items() if now_s - each.seen_s <= FRESH_S
        }
        frames = [standing, *self._latest.values()]
        return Targets(
            list(chain.from_iterable(frame.keys for frame in frames)),
            np.concatenate([frame.positions_m for frame in frames]),
            np.concatenate([frame.headings_deg for frame in frames]),
            np.concatenate([frame.priorities for frame in frames]),
            np.concatenate([np.full(len(frame.keys), frame.seen_s) for frame in frames]),
        )
