"""Following moving targets with cameras, one tick at a time."""

from scheduler.cameras.tracking.targets import Targets, priority_of
from scheduler.cameras.tracking.tracker import Assignment, Change, Tick, Tracker

__all__ = ["Assignment", "Change", "Targets", "Tick", "Tracker", "priority_of"]
