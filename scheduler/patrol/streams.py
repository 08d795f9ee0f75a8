"""Cuts a walk that is known in advance into shifts."""

import numpy as np

from brb.arrays import Floats, Ints
from brb.compiled import kernel
from scheduler.patrol.shifts import SLACK_S, Driven, Duty, as_arrays, drive_home, drive_out, new_log


def in_shifts(stream: Ints, enter_s: Floats, origin_s: Floats, duty: Duty) -> Driven:
    """Each unit follows the arcs of `stream` from its own origin, goes home as a shift ends, and carries on.

    `enter_s` is the driving time before each arc, and at last the whole; the origins are such times too.
    """
    return Driven(*_in_shifts(stream, enter_s, origin_s, duty))


@kernel
def _in_shifts(stream: Ints, enter_s: Floats, origin_s: Floats, duty: Duty) -> tuple[Ints, Ints, Floats]:
    log, outward, homeward, drive_s = new_log(), duty.outward, duty.homeward, duty.drive_s
    cursor = np.searchsorted(enter_s, origin_s)
    for shift in range(duty.shifts):
        start_s, end_s = shift * duty.shift_s, (shift + 1) * duty.shift_s + SLACK_S
        # Units wait at the depot for the one with farthest to go, which keeps their spacing.
        delay_s = -np.inf
        for unit in range(len(cursor)):
            while cursor[unit] < len(stream):
                arc = stream[cursor[unit]]
                reach_s = start_s + duty.ready_s[unit] + outward.time_s[outward.row[unit], arc]
                if reach_s + drive_s[arc] + homeward.time_s[homeward.row[unit], arc] <= end_s:
                    delay_s = max(delay_s, reach_s - enter_s[cursor[unit]] + origin_s[unit])
                    break
                cursor[unit] += 1
        for unit in range(len(cursor)):
            step, offset_s = cursor[unit], delay_s - origin_s[unit]
            while step < len(stream):
                arc, clock_s = stream[step], offset_s + enter_s[step]
                if clock_s + drive_s[arc] + homeward.time_s[homeward.row[unit], arc] > end_s:
                    break
                if step == cursor[unit]:
                    drive_out(log, outward, unit, arc, clock_s - outward.time_s[outward.row[unit], arc])
                log.append((unit, arc, clock_s))
                step += 1
            if step > cursor[unit]:
                drive_home(log, homeward, drive_s, unit, stream[step - 1], offset_s + enter_s[step])
            cursor[unit] = step
    return as_arrays(log)
