"""All that the plan has to allow for, besides the site's own files."""

from dataclasses import dataclass, field

import pandas as pd

from scheduler.cameras.quality import PictureQuality
from scheduler.live.events import MOST_SEVERITY, Incident, RaisedAlert
from scheduler.planning.alerts import Alert, with_alerts
from scheduler.planning.scenario import Scenario
from scheduler.site.model import Site


@dataclass(frozen=True)
class Demands:
    rules_version: int
    quality: PictureQuality = field(compare=False)
    cameras_off: frozenset[str]
    roads_closed: frozenset[str]
    incidents: tuple[Incident, ...]
    alerts: tuple[RaisedAlert, ...]

    def differences(self, earlier: "Demands") -> list[str]:
        """What calls for a new plan. An alert that merely goes on does not."""
        sets = {
            ("a camera went out of service", "a camera came back"): (earlier.cameras_off, self.cameras_off),
            ("a road was closed", "a road was reopened"): (earlier.roads_closed, self.roads_closed),
            ("an incident was reported", "an incident was closed"): (
                _ids(earlier.incidents),
                _ids(self.incidents),
            ),
            ("an alert was raised", "an alert ended"): (_ids(earlier.alerts), _ids(self.alerts)),
        }
        found = ["the rules changed"] * (self.rules_version != earlier.rules_version)
        for (came, went), (before, now) in sets.items():
            found += [came] * bool(now - before) + [went] * bool(before - now)
        return found

    def applied(self, site: Site, now: pd.Timestamp) -> Site:
        """The site as it has to be guarded now. An open incident is an alert that does not fade."""
        scenario = Scenario(cameras_off=tuple(self.cameras_off), roads_closed=tuple(self.roads_closed))
        raised = [(now, each.place, each.severity / MOST_SEVERITY) for each in self.incidents]
        raised += [(min(pd.Timestamp(each.time), now), each.place, each.strength) for each in self.alerts]
        alerts = [Alert(time, place.x_m, place.y_m, strength) for time, place, strength in raised]
        return with_alerts(scenario.apply(site), alerts, now)


def _ids(events: tuple[Incident | RaisedAlert, ...]) -> frozenset[str]:
    return frozenset(event.id for event in events)
