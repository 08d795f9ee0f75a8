"""`auto`: tries designs on one zone in short simulations, and keeps the one that measures best."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from brb.arrays import Floats, Ints
from scheduler.patrol.designs import Designer
from scheduler.patrol.laps import Laps
from scheduler.patrol.paths import closed
from scheduler.patrol.roaming import Roaming
from scheduler.patrol.rounds import Rounds
from scheduler.patrol.simulation import Simulation, Trial
from scheduler.patrol.split import Split

Design = Rounds | Roaming | Split
SomeDesign = TypeVar("SomeDesign", bound=Design)

_FILLS = (0.97, 0.91, 0.85, 0.79, 0.72)
"""The shares of the attack time that a round may take. The rest is slack for detours."""
_SPLIT_FILLS = (0.98, 0.93)
_EAGERNESS = (0.0, 0.5, 1.0)
_ROAMING_STYLES = ((1.0, 0.1), (4.0, 0.5), (2.0, 2.0))
_ATTACK_TIMES_TRIED = 3
_LEAST_WORTH_CIRCLING = 0.03
"""Units are not kept on a round that holds less of the weight than this: they do more good roaming."""
_FINALISTS = 3
_SAMENESS_COST = 0.02
"""Marked against a design in which units drive one loop all shift, though the intruder cannot use that."""
_GAP_HEADROOM = 0.985


def circuit_of(design: Design) -> Ints:
    """The arcs that a design is built around."""
    if isinstance(design, Roaming):
        return design.lap
    return (design.rounds if isinstance(design, Split) else design).round


def tightened(design: SomeDesign, gap_s: float, limit_s: float) -> SomeDesign:
    """A design that has just left a road for `gap_s`, made to keep within the limit."""
    if isinstance(design, Split):
        return replace(design, roaming=tightened(design.roaming, gap_s, limit_s))
    return replace(design, max_gap_s=design.max_gap_s * max(limit_s / gap_s, 0.7) * 0.98)


class Tuner:
    def __init__(
        self, simulation: Simulation, laps: Laps, weight: Floats, limit_s: float, least_blind: float
    ) -> None:
        """`least_blind` is the `catch_blind` that a design should not fall below."""
        self._simulation, self._zone, self._limit_s, self._least_blind = (
            simulation,
            laps.zone,
            limit_s,
            least_blind,
        )
        self._designer = Designer(laps, weight, simulation.shift_s, min(limit_s, simulation.trial_s / 4))
        self._merits: dict[Design, float] = {}

    def afresh(self) -> Design | None:
        """None if no design keeps within the limit on gaps."""
        attacks = sorted(self._simulation.attacks, key=lambda attack: -attack.weight)[:_ATTACK_TIMES_TRIED]
        for attack in attacks:
            period_s = min(attack.attack_s, 0.9 * self._limit_s)
            self._try(self._rounds_within(period_s))
            if max(self._merits.values(), default=0) < 1.05:
                self._try(self._splits_within(period_s))
        if max(self._merits.values(), default=0) < 1.5 * self._least_blind < 1:
            self._try(self._designer.roaming(*style) for style in _ROAMING_STYLES)
        if 0 < max(self._merits.values(), default=0) < 1.05:
            self._try(self._variations())
        return self._winner()

    def adapt(self, design: Design, round_: Ints) -> Design | None:
        """Carry a design over to new weights or roads. `round_` is its round, in this site's arcs."""
        designer, turns = self._designer, self._zone.turns
        if isinstance(design, Roaming):
            self._try(
                iter([replace(design, turns=turns, lap=designer.laps.tightest, weight=designer.weight)])
            )
            return self._winner()
        if isinstance(design, Split):
            if len(round_ := round_[self._zone.has_arc[round_]]):
                self._try(self._splits_within(design.rounds.period_s, closed(turns, round_)))
            return self._winner()
        if all(map(np.array_equal, design.turns, turns)) and self._serves_all(design):
            self._try(iter([replace(design, weight=designer.weight)]))
        if len(round_ := round_[self._zone.has_arc[round_]]):
            rng, period_s = self._simulation.rng("adapt"), design.period_s
            budget_s = min(design.layout.phase_s[-1] * 1.01, period_s * designer.units)
            round_ = designer.round_within(budget_s, period_s, rng, closed(turns, round_))
            self._try(
                designer.rounds(round_, period_s, rng, design.eagerness)
                for _ in range(2 if len(round_) else 0)
            )
        return self._winner()

    def _serves_all(self, design: Rounds) -> bool:
        served = np.concatenate([design.round // 2, *(detour.duty for detour in design.detours)])
        return bool(np.isin(self._simulation.network.required(self._zone), served).all())

    def _rounds_within(self, period_s: float) -> Iterator[Design]:
        designer, rng = self._designer, self._simulation.rng("rounds")
        full_fill = designer.time_s(designer.laps.tightest) / designer.units / period_s
        if full_fill <= 1:
            yield designer.full_rounds(period_s, rng)
            if max(self._merits.values()) > 1.05:
                return
        round_ = None
        for fill in (fill for fill in _FILLS if fill < full_fill):
            round_ = designer.round_within(fill * designer.units * period_s, period_s, rng, round_)
            if designer.weight[np.unique(round_ // 2)].sum() < _LEAST_WORTH_CIRCLING:
                return
            yield designer.rounds(round_, period_s, rng)

    def _splits_within(self, period_s: float, round_: Ints | None = None) -> Iterator[Design]:
        """With as few rovers as will do."""
        designer, rng = self._designer, self._simulation.rng("splits")
        fewest = max(round(0.6 * designer.laps.shortest_s / designer.max_gap_s), 1)
        for rovers in range(fewest, min(2 * fewest + 1, designer.units - 1) + 1):
            for fill in _SPLIT_FILLS:
                budget_s = fill * (designer.units - rovers) * period_s
                if not len(round_ := designer.round_within(budget_s, period_s, rng, round_)):
                    return
                if not (split := designer.split(round_, period_s, rovers, rng)):
                    break
                yield split
            else:
                return

    def _variations(self) -> Iterator[Design]:
        rng = self._simulation.rng("variations")
        for leader in self._leaders()[:2]:
            if isinstance(leader, Rounds):
                yield self._designer.rounds(leader.round, leader.period_s, rng)
        if isinstance(leader := self._leaders()[0], Rounds):
            yield from (replace(leader, eagerness=eagerness) for eagerness in _EAGERNESS)

    def _try(self, designs: Iterator[Design]) -> None:
        for design in designs:
            trial = self._trial(design, "tune")
            overrun = min(max(trial.max_gap_s / self._limit_s - 1, 0), 1)
            self._merits[design] = self._merit(design, trial) - 0.3 * overrun

    def _trial(self, design: Design, purpose: str) -> Trial:
        return self._simulation.trial({self._zone: design}, self._designer.weight, purpose)

    def _merit(self, design: Design, trial: Trial) -> float:
        is_one_loop = isinstance(design, Split) and not design.rounds.detours
        return trial.merit - 2 * max(self._least_blind - trial.catch_blind, 0) - _SAMENESS_COST * is_one_loop

    def _leaders(self) -> list[Design]:
        return sorted(self._merits, key=lambda design: -self._merits[design])

    def _winner(self) -> Design | None:
        """The leaders, held to the limit on gaps, meet in a new simulation, so that none wins by luck."""
        merits: dict[Design, float] = {}
        for leader in self._leaders():
            if (
                len(merits) == _FINALISTS
                or self._merits[leader] < max(merits.values(), default=-np.inf) - 0.02
            ):
                break
            design = leader
            for _ in range(3):
                trial = self._trial(design, "final")
                if trial.max_gap_s <= self._limit_s * _GAP_HEADROOM:
                    merits[design] = (2 * self._merit(design, trial) + self._merits[leader]) / 3
                    break
                design = tightened(design, trial.max_gap_s, self._limit_s * _GAP_HEADROOM)
        return max(merits, key=lambda design: merits[design], default=None)
