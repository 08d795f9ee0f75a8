"""Where on a circuit evenly spaced units should start."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from brb.arrays import Floats, Ints
from scheduler.patrol.shifts import Duty

_STARTS_TRIED = 64


def start_phases_s(circuit: Ints, enter_s: Floats, duty: Duty, pace: float = 1) -> Floats:
    """Each unit's place, as a time from the circuit's start. `enter_s` ends with the circuit's whole time.

    Roads that have waited longest come first, if the circuit takes `pace` times as long as driving it would.
    If none has waited, the first unit starts close by.
    """
    units, outward = len(duty.ready_s), duty.outward
    spacing_s = enter_s[-1] / units
    roads, road_of_step = np.unique(circuit // 2, return_inverse=True)

    def lateness(step: int) -> float:
        wait_s = np.full(len(roads), spacing_s)
        np.minimum.at(wait_s, road_of_step, (enter_s[:-1] - enter_s[step]) % spacing_s)
        return float((((duty.idle_s[roads] / pace + wait_s) / spacing_s) ** 8).sum())

    best = int(outward.time_s[outward.row[0], circuit].argmin())
    reach = len(circuit)
    while duty.idle_s.any() and reach:
        tried = np.unique(
            np.linspace(best - reach, best + reach, _STARTS_TRIED).astype(np.int64) % len(circuit)
        )
        best, reach = min([best, *tried.tolist()], key=lateness), reach // (_STARTS_TRIED // 4)
    phases_s = (enter_s[best] + spacing_s * np.arange(units)) % enter_s[-1]
    arcs = circuit[np.searchsorted(enter_s, phases_s) % len(circuit)]
    reach_s = np.minimum(duty.ready_s[:, None] + outward.time_s[:, arcs][outward.row], duty.shift_s)
    return np.asarray(phases_s[linear_sum_assignment(reach_s**2)[1]])
