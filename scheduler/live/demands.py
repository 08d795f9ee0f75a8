"""All that the plan has to allow for, besides the site's own files."""

import math
from dataclasses import dataclass, field

import pandas as pd

from scheduler.cameras.quality import PictureQuality
from scheduler.live.events import MOST_SEVERITY, Incident, RaisedAlert
from scheduler.live.spots import Place
from scheduler.planning.alerts import HALF_LIFE_S, Alert, with_alerts
from scheduler.planning.scenario import Scenario
from scheduler.site.model import Site

_NOTABLE_DOUBLINGS = 0.5


@dataclass(frozen=True)
class Demands:
    rules_version: int
    quality: PictureQuality = field(compare=False)
    cameras_off: frozenset[str]
    roads_closed: frozenset[str]
    incidents: tuple[Incident, ...]
    alerts: tuple[RaisedAlert, ...]

    def differences(self, earlier: "Demands") -> list[str]:
        """What calls for a new plan. An alert that merely goes on, or is repeated at its place, does not."""
        sets = {
            ("a camera went out of service", "a camera came back"): (earlier.cameras_off, self.cameras_off),
            ("a road was closed", "a road was reopened"): (earlier.roads_closed, self.roads_closed),
            ("an incident was reported", "an incident was closed"): (
                _ids(earlier.incidents),
                _ids(self.incidents),
            ),
        }
        found = ["the rules changed"] * (self.rules_version != earlier.rules_version)
        for (came, went), (before, now) in sets.items():
            found += [came] * bool(now - before) + [went] * bool(before - now)
        was, is_now = _levels(earlier.alerts), _levels(self.alerts)
        found += ["an alert was raised"] * _is_anywhere_above(is_now, was)
        return found + ["an alert ended"] * _is_anywhere_above(was, is_now)

    def applied(self, site: Site, now: pd.Timestamp) -> Site:
        """The site as it has to be guarded now. An open incident is an alert that does not fade."""
        scenario = Scenario(cameras_off=tuple(self.cameras_off), roads_closed=tuple(self.roads_closed))
        raised = [(now, each.place, each.severity / MOST_SEVERITY) for each in self.incidents]
        raised += [(min(pd.Timestamp(each.time), now), each.place, each.strength) for each in self.alerts]
        alerts = [Alert(time, place.x_m, place.y_m, strength) for time, place, strength in raised]
        return with_alerts(scenario.apply(site), alerts, now)


def _ids(incidents: tuple[Incident, ...]) -> frozenset[str]:
    return frozenset(incident.id for incident in incidents)


def _levels(alerts: tuple[RaisedAlert, ...]) -> dict[Place, float]:
    """Each place's greatest weight, in doublings. All alerts fade alike, so levels compare at any time."""
    levels: dict[Place, float] = {}
    for alert in alerts:
        level = math.log2(alert.strength) + alert.time.timestamp() / HALF_LIFE_S
        levels[alert.place] = max(level, levels.get(alert.place, level))
    return levels


def _is_anywhere_above(levels: dict[Place, float], others: dict[Place, float]) -> bool:
    return any(level > others.get(place, -math.inf) + _NOTABLE_DOUBLINGS for place, level in levels.items())
