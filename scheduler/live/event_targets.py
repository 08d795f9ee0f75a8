"""Open incidents and fresh alerts draw a camera, as targets that stand still."""

import time

import numpy as np

from scheduler.live.audit import SCHEDULER
from scheduler.live.events import Events
from scheduler.live.spots import Place
from scheduler.live.targets import SOURCE_MARK, Frame

INCIDENT, ALERT = "(incident)", "(alert)"
PRIORITY_PER_SEVERITY = 10.0
ALERT_PRIORITY = 10.0
ALERT_WATCHED_S = 300


class EventTargets:
    """Use it from one thread at a time."""

    def __init__(self, events: Events) -> None:
        self._events = events
        self._first_alert: dict[Place, str] = {}

    def frame(self, now_s: float) -> Frame:
        targets = {
            f"{INCIDENT}{SOURCE_MARK}{each.id}": (each.place, PRIORITY_PER_SEVERITY * each.severity)
            for each in self._events.incidents()
        } | self._alerted()
        rows = np.array([(at.x_m, at.y_m, priority) for at, priority in targets.values()]).reshape(-1, 3)
        return Frame(SCHEDULER, now_s, now_s, [*targets], rows[:, :2], np.full(len(rows), np.nan), rows[:, 2])

    def _alerted(self) -> dict[str, tuple[Place, float]]:
        """A detector may alert on every frame. Its place is one target, which keeps the first alert's id."""
        first, strength = dict[Place, str](), dict[Place, float]()
        for alert in self._events.alerts(time.time() - ALERT_WATCHED_S):
            first[alert.place] = self._first_alert.get(alert.place, alert.id)
            strength[alert.place] = max(alert.strength, strength.get(alert.place, 0))
        self._first_alert = first
        return {
            f"{ALERT}{SOURCE_MARK}{alert_id}": (place, ALERT_PRIORITY * strength[place])
            for place, alert_id in first.items()
        }
