"""Some units do nothing but circle the most valuable roads, while the others roam the rest."""

from dataclasses import dataclass

import numpy as np

from brb.arrays import Ints
from scheduler.patrol.relief import relieved
from scheduler.patrol.roaming import Roaming
from scheduler.patrol.rounds import Rounds
from scheduler.patrol.shifts import Driven, Duty

_WAITING_SHARE = 0.01
"""Of a rover's time, spent waiting to trade duties. It is too little to matter in simulations."""
_FEWEST_PERIODS = 10
"""In a shorter shift nobody need be relieved."""


@dataclass(frozen=True, eq=False)
class Split:
    rounds: Rounds
    roaming: Roaming
    rovers: int

    def drive(self, duty: Duty, rng: np.random.Generator, *, is_issued: bool = False) -> Driven:
        """The rovers are those who are farthest from the round and soonest free. Ties are drawn by lot."""
        reach_s = duty.outward.time_s[:, self.rounds.round].min(axis=1)[duty.outward.row]
        units = np.lexsort((rng.random(len(reach_s)), duty.ready_s - reach_s))
        rovers, circlers = units[: self.rovers], units[self.rovers :]
        circled = self.rounds.drive(_share(duty, circlers), rng)

        def with_rovers(roaming_s: float) -> Driven:
            roamed = self.roaming.drive(_share(duty, rovers)._replace(shift_s=roaming_s), rng)
            unit = np.append(rovers[roamed.unit], circlers[circled.unit])
            enter_s = np.append(roamed.enter_s, circled.enter_s)
            order = np.argsort(enter_s, kind="stable")
            return Driven(unit[order], np.append(roamed.arc, circled.arc)[order], enter_s[order])

        if is_issued and duty.shift_s > _FEWEST_PERIODS * self.rounds.period_s:
            driven = with_rovers(duty.shift_s / (1 + _WAITING_SHARE))
            driven = relieved(driven, rovers, duty.homeward.row, self.rounds.turns, _WAITING_SHARE)
            # A rover that meets nobody would spend the time set aside for waiting at its depot.
            last_s = np.zeros(len(units))
            np.maximum.at(last_s, driven.unit, driven.enter_s)
            if last_s.min() > duty.shift_s - self.rounds.period_s:
                return driven
        return with_rovers(duty.shift_s)


def _share(duty: Duty, units: Ints) -> Duty:
    outward, homeward = (trees._replace(row=trees.row[units]) for trees in (duty.outward, duty.homeward))
    return duty._replace(outward=outward, homeward=homeward, ready_s=duty.ready_s[units])
