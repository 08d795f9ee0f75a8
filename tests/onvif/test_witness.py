"""The judging of readings, on simulated time, so that many cameras and operators can be tried."""

import math
import random
from collections import deque

import pytest

from scheduler.live.onvif.calibration import Position
from scheduler.live.onvif.connections import Connections
from scheduler.live.onvif.witness import Order, Reading, Verdict, Witness

STEP_S = 0.35
ALARMS = {Verdict.IGNORED, Verdict.STOPPED_SHORT, Verdict.MOVED_FROM_OUTSIDE}


class Motor:
    """Acts and reports late, lands a little off, jitters, and may take the short way across pan ±1."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.at = [rng.uniform(-1, 1), rng.uniform(-1, 1), rng.random()]
        self.goal, self.is_endless, self.slew_dps = list(self.at), rng.random() < 0.5, rng.uniform(20, 200)
        self.orders = deque([None] * rng.randrange(3))
        self.reports = deque([tuple(self.at)] * rng.randrange(3))
        self.witness, self.time_s, self.verdicts = Witness(Connections(), self.slew_dps), 0.0, []

    def step(self, goal=None):
        if goal:
            self.witness.sent(self.time_s, Order(goal))
        self.orders.append(goal)
        if order := self.orders.popleft():
            self.goal = [value + self.rng.uniform(-0.004, 0.004) for value in order]
        for axis in range(3):
            gap, reach = self.goal[axis] - self.at[axis], self.slew_dps / 180 * STEP_S
            gap = math.remainder(gap, 2) if axis == 0 and self.is_endless else gap
            self.at[axis] += max(-reach, min(gap, reach))
        if self.is_endless:
            self.at[0] = math.remainder(self.at[0], 2)
        self.reports.append([value + self.rng.uniform(-0.0005, 0.0005) for value in self.at])
        self.time_s += STEP_S
        self.verdicts.append(self.witness.see(self.time_s, Reading(Position(*self.reports.popleft()), True)))

    def wait(self, seconds):
        for _ in range(round(seconds / STEP_S)):
            self.step()

    def anywhere(self):
        return Position(self.rng.uniform(-1, 1), self.rng.uniform(-1, 1), self.rng.random())


def test_an_obedient_camera_raises_no_alarm():
    for seed in range(200):
        motor = Motor(seed)
        motor.step()
        for _ in range(8):
            motor.step(goal := motor.anywhere())
            pace = motor.rng.choice([0, 0.001, 0.01, -0.03])
            for _ in range(motor.rng.randrange(40)):
                goal = goal._replace(pan=math.remainder(goal.pan + pace, 2))
                motor.step(goal if pace else None)
        motor.wait(30)
        assert not ALARMS & set(motor.verdicts), seed
        assert [verdict for verdict in motor.verdicts if verdict][-1] is Verdict.ARRIVED


def test_a_joystick_is_noticed_within_a_few_readings_even_while_following():
    for seed in range(200):
        motor = Motor(seed)
        motor.step()
        goal, pace = Position(0, 0, 0.5), motor.rng.choice([0, 0.005])
        for _ in range(60):
            motor.step(goal := goal._replace(pan=goal.pan + pace))
        axis, push = motor.rng.randrange(3), motor.rng.choice([-0.1, 0.1])
        for _ in range(1 + len(motor.reports)):
            motor.orders = deque([None] * len(motor.orders))
            motor.goal[axis] = motor.at[axis] = motor.at[axis] + push
            motor.step()
        assert Verdict.MOVED_FROM_OUTSIDE in motor.verdicts, seed


def test_a_slow_creep_adds_up():
    witness = Witness(Connections(), 60)
    verdicts = [witness.see(step, Reading(Position(step * 0.001, 0, 0), False)) for step in range(5)]
    assert Verdict.MOVED_FROM_OUTSIDE in verdicts


def test_a_camera_stopped_on_its_way_counts_as_taken():
    witness = Witness(Connections(), 60)
    witness.see(0, Reading(Position(0, 0, 0), False))
    witness.sent(0, Order(Position(0.8, 0, 0)))
    verdicts = [witness.see(time_s, Reading(Position(0.3, 0, 0), True)) for time_s in range(1, 20)]
    assert list(filter(None, verdicts)) == [Verdict.STOPPED_SHORT]


def test_a_stream_of_goals_does_not_hide_a_deaf_camera():
    witness, verdicts = Witness(Connections(), 60), []
    for step in range(40):
        verdicts.append(witness.see(step * STEP_S, Reading(Position(0, 0, 0), True)))
        witness.sent(step * STEP_S, Order(Position(0.2 + step / 200, 0, 0)))
    assert list(filter(None, verdicts))[:2] == [Verdict.UNANSWERED, Verdict.IGNORED]


@pytest.mark.parametrize("slew_dps", [10, 60])
def test_a_camera_that_reports_only_on_arrival_gets_the_time_it_needs(slew_dps):
    witness, goal = Witness(Connections(), slew_dps), Position(0.9, 0, math.nan)
    witness.see(0, Reading(Position(0, 0, 0), False))
    witness.sent(0, Order(goal))
    positions = [Position(0, 0, 0)] * (162 // slew_dps + 1) + [goal] * 5
    verdicts = [witness.see(time_s, Reading(at, None)) for time_s, at in enumerate(positions, 1)]
    assert list(filter(None, verdicts)) == [Verdict.ARRIVED]
