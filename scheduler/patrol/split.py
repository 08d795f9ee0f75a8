"""Some units do nothing but circle the most valuable roads, while the others roam the rest."""

from dataclasses import dataclass

import numpy as np

from brb.arrays import Ints
from scheduler.patrol.roaming import Roaming
from scheduler.patrol.rounds import Rounds
from scheduler.patrol.shifts import Driven, Duty


@dataclass(frozen=True, eq=False)
class Split:
    rounds: Rounds
    roaming: Roaming
    rovers: int

    def drive(self, duty: Duty, rng: np.random.Generator, *, is_issued: bool = False) -> Driven:
        """Those who start farthest from the round are the rovers. Ties are drawn by lot."""
        reach_s = duty.outward.time_s[:, self.rounds.round].min(axis=1)[duty.outward.row]
        units = np.lexsort((rng.random(len(reach_s)), -reach_s))
        rovers, circlers = units[: self.rovers], units[self.rovers :]
        roamed = self.roaming.drive(_share(duty, rovers), rng)
        circled = self.rounds.drive(_share(duty, circlers), rng)
        unit = np.append(rovers[roamed.unit], circlers[circled.unit])
        enter_s = np.append(roamed.enter_s, circled.enter_s)
        order = np.argsort(enter_s, kind="stable")
        return Driven(unit[order], np.append(roamed.arc, circled.arc)[order], enter_s[order])


def _share(duty: Duty, units: Ints) -> Duty:
    outward, homeward = (trees._replace(row=trees.row[units]) for trees in (duty.outward, duty.homeward))
    return duty._replace(outward=outward, homeward=homeward, ready_s=duty.ready_s[units])
