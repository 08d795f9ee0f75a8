"""Units circle the most valuable roads within the attack time, and take random detours to the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from brb.arrays import Floats, Ints
from brb.compiled import inlined, kernel
from scheduler.patrol.detours import Detour, worth_of_arcs
from scheduler.patrol.paths import Turns, running_total
from scheduler.patrol.shifts import SLACK_S, Driven, Duty, as_arrays, drive_home, drive_out, new_log
from scheduler.patrol.spacing import start_phases_s

_RIPE_CHANCE = 0.6
_SPARE_CHANCE = 0.3
_MARGIN_PERIODS = 1.1
_MOST_MARGIN = 0.6
"""Of the longest gap. A detour that is always forced, and rejoins farther back, would trap its unit."""
_CLASH_MOVES = 0.15


class Layout(NamedTuple):
    """The round's arcs and then each detour's, as numbered steps. Detours are in order of leaving."""

    arc: Ints
    drive_s: Floats
    following: Ints
    phase_s: Floats
    """When each step of the round begins, and at last when the round ends."""
    leaving: Ints
    """Detours `leaving[i]:leaving[i + 1]` may follow step i of the round."""
    # The rest has one entry for each detour.
    leave: Ints
    skipped: Ints
    entry: Ints
    delay_s: Floats
    """How much later it brings a unit back than the round would."""
    missed: Floats
    """The weight of the roads that it skips."""
    served: Floats


def lay_out(round_: Ints, detours: Sequence[Detour], drive_s: Floats, weight: Floats) -> Layout:
    size = len(round_)
    arc = np.concatenate([round_, *(detour.arcs for detour in detours)])
    leave, skipped, lengths = (
        np.array([(d.leave, d.skipped, len(d.arcs)) for d in detours], dtype=np.int64).reshape(-1, 3).T.copy()
    )
    entry, enter_s = size + np.cumsum(lengths) - lengths, running_total(drive_s[arc])
    wraps, rejoin = np.divmod(leave + 1 + skipped, size)
    following = np.arange(1, len(arc) + 1)
    following[size - 1], following[entry + lengths - 1] = 0, rejoin

    def across(total: Floats) -> Floats:
        return np.asarray(total[rejoin] - total[leave + 1] + wraps * total[size])

    return Layout(
        arc,
        drive_s[arc],
        following,
        enter_s[: size + 1],
        np.searchsorted(leave, np.arange(size + 1)),
        leave,
        skipped,
        entry,
        enter_s[entry + lengths] - enter_s[entry] - across(enter_s),
        np.maximum(across(running_total(worth_of_arcs(round_, weight))), 0),
        np.array([weight[detour.duty].sum() for detour in detours], dtype=np.float64),
    )


class _Rules(NamedTuple):
    period_s: float
    slack_s: float
    max_gap_s: float
    margin_s: float
    """A detour is taken at any cost once its deadline is this near."""
    ripe_s: Floats
    """For each detour, how near its deadline must be for it to be wanted."""
    chance: Floats
    """That it is wanted anyway, at each pass."""
    changeover_s: float
    """The slack to keep in hand for the end of a shift."""
    spacing_s: float
    """A unit that comes closer than this behind another waits."""


@dataclass(frozen=True, eq=False)
class Rounds:
    round: Ints
    detours: tuple[Detour, ...]
    turns: Turns
    weight: Floats
    period_s: float
    """The longest that a road on the round should wait."""
    max_gap_s: float
    eagerness: float = 0
    """How readily a detour is taken before it is needed, for the sake of its own roads."""

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.round, self.detours, self.turns.drive_s, self.weight)

    def drive(self, duty: Duty, rng: np.random.Generator, *, is_issued: bool = False) -> Driven:
        layout = self.layout
        starts_s = start_phases_s(self.round, layout.phase_s, duty)
        entered_s = -duty.idle_s[self.round // 2] - layout.drive_s[: len(self.round)] / 2
        due_s = self._deadlines_s(duty.idle_s, rng)
        return Driven(*_circle(layout, self._rules(duty), duty, starts_s, entered_s, due_s, rng))

    def _rules(self, duty: Duty) -> _Rules:
        layout, units = self.layout, len(duty.ready_s)
        spacing_s = layout.phase_s[-1] / units
        slack_s = self.period_s - spacing_s
        is_late, is_spare = (
            layout.delay_s > slack_s,
            np.array([not len(d.duty) for d in self.detours], dtype=bool),
        )
        density = self.weight[np.unique(self.round // 2)].sum() / layout.phase_s[-1]
        margin_s = _MARGIN_PERIODS * self.period_s + layout.delay_s[is_late].max(initial=0)
        margin_s = min(margin_s, _MOST_MARGIN * self.max_gap_s)

        # Slack that goes unused is lost, so detours that need nothing else come as often as it allows.
        cycle_s = layout.delay_s[~is_late & ~is_spare].sum() / max(slack_s * units, 1e-9) * self.period_s
        is_free = ~is_late & (layout.missed <= layout.served)
        ripe_s = np.where(is_free, self.max_gap_s - cycle_s, 0).clip(margin_s + 1.5 * self.period_s)
        cost = layout.missed + density * np.where(is_late, layout.phase_s[-1], np.abs(layout.delay_s) / 2)
        chance = self.eagerness * np.minimum(layout.served / np.maximum(cost, 1e-300), 1)
        trip_s = (
            duty.outward.time_s[:, self.round] + duty.homeward.time_s[:, self.round].mean(axis=0)
        ).mean()
        return _Rules(
            self.period_s,
            slack_s,
            self.max_gap_s,
            margin_s,
            np.where(is_spare, -np.inf, ripe_s),
            np.where(is_spare, _SPARE_CHANCE, chance),
            trip_s if trip_s < slack_s else 0.0,
            spacing_s,
        )

    def _deadlines_s(self, idle_s: Floats, rng: np.random.Generator) -> Floats:
        """The latest that each detour may begin. New ones are staggered, lest all fall due at once."""
        due_s = np.full(len(self.detours), np.inf)
        longest_idle_s = max((idle_s[detour.duty].max(initial=0) for detour in self.detours), default=0)
        for number, detour in enumerate(self.detours):
            if len(detour.duty):
                roads, step = np.unique(detour.arcs // 2, return_index=True)
                step = step[np.searchsorted(roads, detour.duty)]
                drive_s = self.turns.drive_s[detour.arcs]
                visit_s = (np.cumsum(drive_s) - drive_s / 2)[step]
                due_s[number] = self.max_gap_s - (idle_s[detour.duty] + visit_s).max()
                if idle_s[detour.duty].max() == longest_idle_s:
                    due_s[number] *= rng.uniform(0.25, 1)
        return due_s


class _State(NamedTuple):
    entered_s: Floats
    """When a unit last began each step of the round."""
    entered_by: Ints
    skipped_s: Floats
    """When the last unit to skip each step would have begun it."""
    shadow_s: Floats
    """The same, plus its detour's delay: the others space themselves as if it passed then."""
    due_s: Floats
    step_due_s: Floats
    """The latest that each step of the round may next be driven."""


@kernel
def _circle(
    layout: Layout,
    rules: _Rules,
    duty: Duty,
    starts_s: Floats,
    entered_s: Floats,
    due_s: Floats,
    rng: np.random.Generator,
) -> tuple[Ints, Ints, Floats]:
    log, outward, homeward, size = new_log(), duty.outward, duty.homeward, len(entered_s)
    never_s, step_due_s = np.full(size, -np.inf), entered_s + rules.max_gap_s
    state = _State(entered_s, np.full(size, -1), never_s, never_s.copy(), due_s, step_due_s)
    step, entered_by = np.searchsorted(layout.phase_s, starts_s), state.entered_by
    clock_s, step = layout.phase_s[step] - starts_s, step % size
    last_arc, is_out = np.full(len(step), -1), np.zeros(len(step), dtype=np.bool_)
    for shift in range(duty.shifts):
        start_s, end_s = shift * duty.shift_s, (shift + 1) * duty.shift_s + SLACK_S
        # Every unit is held up as long as the one with farthest to go, which keeps their spacing.
        delay_s = -np.inf
        for unit in range(len(step)):
            last_arc[unit] = -1
            for _ in range(len(layout.arc)):
                arc = layout.arc[step[unit]]
                reach_s = start_s + duty.ready_s[unit] + outward.time_s[outward.row[unit], arc]
                if reach_s + layout.drive_s[step[unit]] + homeward.time_s[homeward.row[unit], arc] <= end_s:
                    delay_s, is_out[unit] = max(delay_s, reach_s - clock_s[unit]), True
                    break
                step[unit] = layout.following[step[unit]]
        for unit in range(len(step)):
            clock_s[unit] += delay_s if is_out[unit] else duty.shift_s
            if is_out[unit] and step[unit] < size:
                reaches_s = outward.time_s[outward.row[unit]]
                spare_s = clock_s[unit] - start_s - duty.ready_s[unit]
                step[unit], early_s = _earliest_join(layout, reaches_s, step[unit], spare_s)
                clock_s[unit] -= early_s
        while True:
            unit = -1
            for other in range(len(step)):
                if is_out[other] and (unit < 0 or clock_s[other] < clock_s[unit]):
                    unit = other
            if unit < 0:
                break
            here, now_s = step[unit], clock_s[unit]
            arc = layout.arc[here]
            if here < size and len(step) > 1:
                passed_s = _passed_s(entered_s[here], state.shadow_s[here], now_s)
                # A detour may rejoin farther back, and a unit must not then wait behind itself.
                if passed_s > 0 and not (entered_by[here] == unit and passed_s == entered_s[here]):
                    now_s = max(now_s, passed_s + rules.spacing_s)
            if now_s + layout.drive_s[here] + homeward.time_s[homeward.row[unit], arc] > end_s:
                is_out[unit] = False
                if last_arc[unit] >= 0:
                    drive_home(log, homeward, duty.drive_s, unit, last_arc[unit], clock_s[unit])
                continue
            if last_arc[unit] < 0:
                drive_out(log, outward, unit, arc, now_s - outward.time_s[outward.row[unit], arc])
            log.append((unit, arc, now_s))
            now_s, began_s = now_s + layout.drive_s[here], now_s
            last_arc[unit], clock_s[unit], step[unit] = arc, now_s, layout.following[here]
            if here >= size:
                continue
            entered_s[here], entered_by[here], chosen = max(entered_s[here], began_s), unit, -1
            step_due_s[here] = began_s + rules.max_gap_s
            for detour in range(layout.leaving[here], layout.leaving[here + 1]):
                left_s, chance = due_s[detour] - now_s, rules.chance[detour]
                if left_s < rules.ripe_s[detour]:
                    chance = 1.0 if left_s < rules.margin_s else max(chance, _RIPE_CHANCE)
                is_wanted = (chosen < 0 or due_s[detour] < due_s[chosen]) and rng.random() < chance
                if is_wanted and _may_take(layout, rules, state, detour, now_s, end_s):
                    chosen = detour
            if chosen >= 0:
                _take(layout, rules, state, chosen, now_s, rng.random())
                step[unit] = layout.entry[chosen]
    return as_arrays(log)


@kernel
def _earliest_join(layout: Layout, reach_s: Floats, step: int, in_s: float) -> tuple[int, float]:
    """Rather than wait, a unit due at `step` in `in_s` joins the round earlier: where, and by how long."""
    size, joined, joined_s, back_s = len(layout.phase_s) - 1, step, 0.0, 0.0
    for back in range(1, size):
        earlier = (step - back) % size
        back_s += layout.drive_s[earlier]
        if reach_s[layout.arc[earlier]] + back_s <= in_s:
            joined, joined_s = earlier, back_s
    return joined, joined_s


@inlined
def _passed_s(entered_s: float, shadow_s: float, at_s: float) -> float:
    """When a unit or its shadow last began a step. A long skip casts its shadow ahead of other units."""
    return max(entered_s, shadow_s) if shadow_s <= at_s else entered_s


@inlined
def _ahead_s(layout: Layout, here: int, there: int) -> float:
    """The time along the round from the end of one step to the start of another."""
    ahead_s = layout.phase_s[there] - layout.phase_s[here + 1]
    return float(ahead_s if there > here else ahead_s + layout.phase_s[-1])


@inlined
def _headway_s(layout: Layout, state: _State, detour: int, leave_s: float) -> float:
    """How far behind the last unit one would be, at most, after leaving for a detour at `leave_s`."""
    size, leave = len(state.entered_s), layout.leave[detour]
    onward, rejoin = (leave + 1) % size, (leave + 1 + max(layout.skipped[detour], 0)) % size
    rejoin_s = leave_s + _ahead_s(layout, leave, rejoin)
    return float(layout.delay_s[detour]) + min(
        leave_s - _passed_s(state.entered_s[onward], state.shadow_s[onward], leave_s),
        rejoin_s - _passed_s(state.entered_s[rejoin], state.shadow_s[rejoin], rejoin_s),
    )


@kernel
def _take(layout: Layout, rules: _Rules, state: _State, detour: int, now_s: float, lot: float) -> None:
    size, here = len(state.entered_s), layout.leave[detour]
    if state.due_s[detour] < np.inf:
        # Deadlines that clash would clash every time, so one that made a unit late may move.
        is_clash = (
            layout.delay_s[detour] <= rules.slack_s
            and _headway_s(layout, state, detour, now_s) > rules.period_s
        )
        state.due_s[detour] = now_s + rules.max_gap_s - rules.period_s * (is_clash and lot < _CLASH_MOVES)
    for ahead in range(1, 1 + layout.skipped[detour]):
        step = (here + ahead) % size
        state.skipped_s[step] = skipped_s = now_s + _ahead_s(layout, here, step)
        state.entered_s[step] = _passed_s(state.entered_s[step], state.shadow_s[step], skipped_s)
        state.shadow_s[step], state.entered_by[step] = skipped_s + layout.delay_s[detour], -1


@kernel
def _may_take(layout: Layout, rules: _Rules, state: _State, detour: int, now_s: float, end_s: float) -> bool:
    """Not if it makes a unit late, skips a road twice running, or spoils this pass for a more pressing one.

    Once its deadline is near, it gives way only to an earlier one that it would skip or turn away from.
    The roads of the round have deadlines too, or detours that are always due would skip them for ever.
    """
    size, here = len(state.entered_s), layout.leave[detour]
    is_forced = state.due_s[detour] - now_s < rules.margin_s
    if not is_forced:
        room_s = rules.period_s - (rules.changeover_s if end_s - now_s < rules.period_s else 0.0)
        if layout.delay_s[detour] <= rules.slack_s and _headway_s(layout, state, detour, now_s) > room_s:
            return False
        for ahead in range(1, 1 + layout.skipped[detour]):
            step = (here + ahead) % size
            if now_s + _ahead_s(layout, here, step) - state.skipped_s[step] < 1.5 * rules.period_s:
                return False
    pressing_s = min(state.due_s[detour], now_s + rules.margin_s + (0.0 if is_forced else 2 * rules.period_s))
    for ahead in range(1, 1 + layout.skipped[detour]):
        step = (here + ahead) % size
        if state.step_due_s[step] - _ahead_s(layout, here, step) < pressing_s:
            return False
    for other in range(len(state.due_s)):
        if state.due_s[other] >= pressing_s or layout.leave[other] == here:
            continue
        leave_s = now_s + _ahead_s(layout, here, layout.leave[other]) + layout.drive_s[layout.leave[other]]
        falls_back = layout.skipped[detour] < 0 and state.due_s[other] < now_s
        if falls_back or (layout.leave[other] - here) % size <= layout.skipped[detour]:
            return False
        if leave_s - now_s > rules.period_s:
            continue
        headway_s = _headway_s(layout, state, other, leave_s)
        if not is_forced and headway_s <= rules.period_s < headway_s + layout.delay_s[detour]:
            return False
    return True
