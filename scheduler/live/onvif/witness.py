"""Judges from a camera's readings whether it is doing as it was told, and whether someone else has it.

ONVIF does not say who moved a camera. A move is ours if it heads for one of our recent goals. The camera's
own word that it is MOVING counts only where it gives no position, since some say so for ever.
"""

import math
from enum import Enum, auto
from typing import NamedTuple

from scheduler.live.onvif.calibration import Position
from scheduler.live.onvif.connections import Connections

_JITTER_BY_AXIS = (1, 2, 4)  # a unit of tilt is a smaller angle than one of pan, and zooms go in steps
_NEAR_ENOUGH = 4  # in jitters
_HALF_TURN_DEG = 180


class Reading(NamedTuple):
    position: Position | None
    is_moving: bool | None


class Order(NamedTuple):
    goal: Position | None
    """None for a preset whose position the camera does not tell."""
    preset: str = ""


class Verdict(Enum):
    ARRIVED = auto()
    UNCONFIRMED = auto()
    """The move has had its time, and nothing shows whether it happened."""
    UNANSWERED = auto()
    """It is worth sending the move once more."""
    IGNORED = auto()
    STOPPED_SHORT = auto()
    MOVED_FROM_OUTSIDE = auto()


class Witness:
    def __init__(self, settings: Connections, slew_dps: float) -> None:
        self._patience_s, self._half_turn_s = settings.patience_s, _HALF_TURN_DEG / slew_dps
        self._jitters = [settings.jitter * share for share in _JITTER_BY_AXIS]
        self.order: Order | None = None
        """The move that is under way."""
        self.position: Position | None = None
        """It changes only by more than the jitter, so that a slow creep adds up."""
        self.preset = ""
        """The preset at which the camera rests, if that is known."""
        self._ended: list[tuple[float, Position]] = []
        self._sent_s = self._still_since_s = -math.inf
        self._has_answered = self._was_asked_again = False
        self._was_moving: bool | None = None

    def sent(self, time_s: float, order: Order) -> None:
        # A stream of new goals must not hide that the camera is following none of them.
        if not self.order or self._is_at(self.order.goal):
            self._still_since_s = time_s
        self._end(time_s)
        self.order, self._sent_s, self._has_answered = order, time_s, False

    def forget_order(self) -> None:
        self.order, self._ended, self._was_asked_again = None, [], False

    def see(self, time_s: float, reading: Reading) -> Verdict | None:
        self._ended = [
            (ended_s, goal) for ended_s, goal in self._ended if time_s - ended_s < self._patience_s
        ]
        if reading.position:
            verdict = self._see_position(time_s, reading.position)
        else:
            verdict = self._see_motion(time_s, reading.is_moving)
        if self.order and verdict in (Verdict.ARRIVED, Verdict.UNCONFIRMED):
            self.position = reading.position  # or plain noise could tip it over the jitter
            self.preset, self._was_asked_again = self.order.preset, False
            self._end(time_s)
        elif verdict and verdict is not Verdict.UNANSWERED:
            self.forget_order()
        return verdict

    def _see_position(self, time_s: float, position: Position) -> Verdict | None:
        before = self.position = self.position or position
        if self._jitters_apart(before, position) > 1:
            self.position, self.preset = position, ""
            if not self._is_our_move(time_s, before, position):
                return Verdict.MOVED_FROM_OUTSIDE
            self._still_since_s, self._has_answered, self._was_asked_again = time_s, True, False
            return None
        if not self.order:
            return None
        goal, still_s = self.order.goal, time_s - self._still_since_s
        if self._is_at(goal) or (not goal and self._has_answered):
            return Verdict.ARRIVED if still_s >= self._patience_s / 2 else None
        # Some cameras report a new position only once they are there.
        half_turns = max(abs(goal.pan - position.pan), abs(goal.tilt - position.tilt)) if goal else 1
        if still_s < self._patience_s + half_turns * self._half_turn_s:
            return None
        if self._has_answered:
            return Verdict.STOPPED_SHORT
        if not goal and self.preset in ("", self.order.preset):
            return Verdict.UNCONFIRMED
        if self._was_asked_again:
            return Verdict.IGNORED
        self._still_since_s, self._was_asked_again = time_s, True
        return Verdict.UNANSWERED

    def _see_motion(self, time_s: float, is_moving: bool | None) -> Verdict | None:
        has_started, self._was_moving = is_moving and self._was_moving is False, is_moving
        if self.order:
            is_over = time_s - self._sent_s >= self._patience_s + self._half_turn_s
            return Verdict.UNCONFIRMED if is_over else None
        if has_started:
            self.preset = ""
        return Verdict.MOVED_FROM_OUTSIDE if has_started else None

    def _is_our_move(self, time_s: float, before: Position, after: Position) -> bool:
        if self.order and not self.order.goal:
            return not self._has_answered or time_s - self._sent_s < 2 * (
                self._patience_s + self._half_turn_s
            )
        goals = [goal for _, goal in self._ended] + (
            [self.order.goal] if self.order and self.order.goal else []
        )
        if not goals:
            return False

        def is_on_the_way(axis: int, value: float) -> bool:
            jitter, ends = self._jitters[axis], [goal[axis] for goal in goals]
            low = min(before[axis] - jitter, min(ends) - _NEAR_ENOUGH * jitter)
            high = max(before[axis] + jitter, max(ends) + _NEAR_ENOUGH * jitter)
            return math.isnan(value + before[axis] + sum(ends)) or low <= value <= high

        # Pan -1 and 1 may be one bearing, so a goal over half the travel away may be reached either way.
        may_wrap = any(abs(goal.pan - before.pan) > 1 - _NEAR_ENOUGH * self._jitters[0] for goal in goals)
        may_zoom_out = bool(self.order and self.order.preset)  # as some do between presets
        return (
            (may_wrap or any(is_on_the_way(0, after.pan + turn) for turn in (0, -2, 2)))
            and is_on_the_way(1, after.tilt)
            and (may_zoom_out or is_on_the_way(2, after.zoom))
        )

    def _end(self, time_s: float) -> None:
        """A camera acts and reports late, so a goal goes on explaining its moves for a while."""
        if self.order and self.order.goal:
            self._ended.append((time_s, self.order.goal))
        self.order = None

    def _is_at(self, goal: Position | None) -> bool:
        return bool(goal and self.position and self._jitters_apart(self.position, goal) <= _NEAR_ENOUGH)

    def _jitters_apart(self, one: Position, other: Position) -> float:
        gaps = math.remainder(one.pan - other.pan, 2), one.tilt - other.tilt, one.zoom - other.zoom
        return max(
            abs(gap) / jitter for gap, jitter in zip(gaps, self._jitters, strict=True) if not math.isnan(gap)
        )
