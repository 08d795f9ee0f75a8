"""Decides when tuning stops."""

import time

from brb.progress import Progress


class Budget:
    """Counts work, and not time, so that a run with a seed repeats.

    Each step is charged somewhat more than it takes on an ordinary machine. The clock is the backstop.
    """

    def __init__(self, seconds: float, progress: Progress) -> None:
        self.seconds, self.progress = seconds, progress
        self.step = ""
        self.charged_s = 0.0
        self.started = time.monotonic()
        self.ran_out_of_time = False

    def charge(self, seconds: float) -> None:
        self.charged_s += seconds
        self.progress(self.step, min(max(self.charged_s, self.elapsed_s) / self.seconds, 1))

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self.started

    def allows(self, share: float = 1.0) -> bool:
        """Whether less than this share of the budget is used."""
        if self.charged_s >= share * self.seconds:
            return False
        # On a slow machine, the early stages may overrun their share, but must leave some for the last.
        is_late = self.elapsed_s >= (1 + share) / 2 * self.seconds
        self.ran_out_of_time |= is_late
        return not is_late
