"""`auto`: tries designs on one zone in short simulations, and keeps the one that measures best."""

from collections.abc import Iterable, Iterator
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

_FILLS = (0.97, 0.91, 0.85, 0.79, 0.72, 0.65)
"""The shares of the attack time that a round may take. The rest is slack for detours."""
_SPLIT_FILLS = (0.98, 0.93)
_EAGERNESS = (0.0, 0.2, 0.5, 1.0)
_PUNCTUALITY = (1.0, 1.0, 0.95)
"""The share of the attack time within which units aim to be back. He cannot count on a near miss."""
_SLACK_USED = (0.35, 0.8)
_VARIED_ARCS, _VARIATIONS = 16_000, (3, 16)
"""Fewer variations are tried on a longer lap, within these bounds."""
_DETERRENCE = 0.1
"""The extra merit of `J`: of two designs that catch about as much, the one that he fears more wins."""
_NEARLY_PERFECT = 1.17  # of a merit of 1.2
_ROAMING_STYLES = ((1.0, 0.1), (4.0, 0.5), (2.0, 2.0))
_ATTACK_TIMES_TRIED = 3
_LEAST_WORTH_CIRCLING = 0.03
"""Units are not kept on a round that holds less of the weight than this: they do more good roaming."""
_FINALISTS = 3
_SAMENESS_COST = 0.01
"""Marked against a design in which units drive one loop all shift, though the intruder cannot use that."""


def circuit_of(design: Design) -> Ints:
    """The arcs that a design is built around."""
    if isinstance(design, Roaming):
        return design.lap
    return (design.rounds if isinstance(design, Split) else design).round


def tightened(design: SomeDesign, gap_s: float, limit_s: float, attempt: int) -> SomeDesign:
    """A design that has just left a road for `gap_s`, made to keep the limit. Each attempt is bolder."""
    if isinstance(design, Split):
        return replace(design, roaming=tightened(design.roaming, gap_s, limit_s, attempt))
    return replace(design, max_gap_s=design.max_gap_s * max(limit_s / gap_s, 0.7) * 0.99 * 0.96**attempt)


class Tuner:
    def __init__(
        self, simulation: Simulation, laps: Laps, weight: Floats, limit_s: float, least_blind: float
    ) -> None:
        """`least_blind` is the `catch_blind` that a design should not fall below."""
        self._simulation, self._zone = simulation, laps.zone
        self._limit_s, self._least_blind = limit_s, least_blind
        self._designer = Designer(laps, weight, simulation.shift_s, min(limit_s, simulation.trial_s / 4))
        self._merits: dict[Design, float] = {}

    def afresh(self) -> Design | None:
        """None if no design keeps within the limit on gaps."""
        attacks = sorted(self._simulation.attacks, key=lambda attack: -attack.weight)[:_ATTACK_TIMES_TRIED]
        for attack in attacks:
            self._try(self._rounds_within(self._period_s(attack.attack_s)))
            if self._best_merit < _NEARLY_PERFECT:
                self._try(self._splits_within(self._period_s(attack.attack_s)))
        if self._best_merit < 1.5 * self._least_blind < 1:
            self._try(self._designer.roaming(*style) for style in _ROAMING_STYLES)
        self._try(self._variations(1.0))
        return self._winner()

    def adapt(self, design: Design, round_: Ints) -> Design | None:
        """Carry a design over to new weights or roads. `round_` is its circuit, in this site's arcs."""
        designer, turns = self._designer, self._zone.turns
        if isinstance(design, Roaming):
            self._try([replace(design, turns=turns, lap=designer.laps.tightest, weight=designer.weight)])
            return self._winner()
        if self._still_serves(design):
            self._try([design])
        if len(round_ := round_[self._zone.has_arc[round_]]):
            self._try(self._variation(design, closed(turns, round_), self._simulation.rng("adapt")))
        self._try(self._variations(0.5 if self._still_serves(design) else 1.0))
        return self._winner()

    def runner_up(self) -> Design | None:
        """The best of those that have not yet won."""
        return self._winner()

    @property
    def _best_merit(self) -> float:
        return max(self._merits.values(), default=0)

    def _period_s(self, attack_s: float) -> float:
        return min(attack_s, 0.9 * self._limit_s)

    def _still_serves(self, design: Rounds | Split) -> bool:
        """Whether it can be driven as it stands, and reaches every road that it must."""
        rounds = design.rounds if isinstance(design, Split) else design
        roamed = [design.roaming.lap // 2] if isinstance(design, Split) else []
        served = np.concatenate([rounds.round // 2, *roamed, *(detour.duty for detour in rounds.detours)])
        is_drivable = all(map(np.array_equal, rounds.turns, self._zone.turns))
        return is_drivable and bool(np.isin(self._simulation.network.required(self._zone), served).all())

    def _rounds_within(self, period_s: float) -> Iterator[Design]:
        designer, rng = self._designer, self._simulation.rng("rounds")
        full_fill = designer.time_s(designer.laps.tightest) / designer.units / period_s
        if full_fill <= 1:
            yield designer.full_rounds(period_s, rng)
            if self._best_merit >= _NEARLY_PERFECT:
                return
        round_ = None
        for fill in (fill for fill in _FILLS if fill < full_fill):
            round_ = designer.round_within(fill * designer.units * period_s, period_s, rng, round_)
            if designer.weight[np.unique(round_ // 2)].sum() < _LEAST_WORTH_CIRCLING:
                return
            yield designer.rounds(round_, period_s, rng)

    def _splits_within(self, period_s: float) -> Iterator[Design]:
        """With as few rovers as will do."""
        designer, rng = self._designer, self._simulation.rng("splits")
        round_ = None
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

    def _variations(self, effort: float) -> Iterator[Design]:
        """Climb from the leaders. Each draw of a round and its detours measures a little differently."""
        rng, fewest, most = self._simulation.rng("variations"), *_VARIATIONS
        count = min(max(_VARIED_ARCS / len(self._designer.laps.shortest), fewest), most)
        for number in range(round(effort * count)):
            leaders = self._leaders()[:2]
            if not leaders or isinstance(leaders[0], Roaming) or self._best_merit >= _NEARLY_PERFECT:
                return
            leader = leaders[-1 if number % 3 == 1 else 0]
            if isinstance(leader, Rounds) and number % 4 == 3:
                yield replace(leader, eagerness=rng.choice([e for e in _EAGERNESS if e != leader.eagerness]))
            elif not isinstance(leader, Roaming):
                yield from self._variation(leader, circuit_of(leader), rng)

    def _variation(self, design: Rounds | Split, start: Ints, rng: np.random.Generator) -> Iterator[Design]:
        designer, old = self._designer, design.rounds if isinstance(design, Split) else design
        circlers = designer.units - (design.rovers if isinstance(design, Split) else 0)
        periods_s = [self._period_s(attack.attack_s) for attack in self._simulation.attacks]
        period_s = min((each for each in periods_s if each >= old.period_s), default=old.period_s)
        period_s *= rng.choice(_PUNCTUALITY)
        budget_s = min(old.layout.phase_s[-1] * rng.uniform(0.98, 1.04), 0.99 * circlers * period_s)
        if not len(round_ := designer.round_within(budget_s, period_s, rng, start)):
            return
        if isinstance(design, Rounds):
            yield designer.rounds(round_, period_s, rng, design.eagerness, rng.uniform(*_SLACK_USED))
        elif split := designer.split(round_, period_s, design.rovers, rng):
            yield split

    def _try(self, designs: Iterable[Design]) -> None:
        for design in designs:
            trial = self._trial(design, "tune")
            overrun = min(max(trial.max_gap_s / self._limit_s - 1, 0), 1)
            self._merits[design] = self._merit(design, trial) - 0.3 * overrun

    def _trial(self, design: Design, purpose: str) -> Trial:
        return self._simulation.trial({self._zone: design}, self._designer.weight, purpose)

    def _merit(self, design: Design, trial: Trial) -> float:
        is_one_loop = isinstance(design, Split) and not design.rounds.detours
        shortfall = max(self._least_blind - trial.catch_blind, 0)
        return trial.merit + _DETERRENCE * trial.J - 2 * shortfall - _SAMENESS_COST * is_one_loop

    def _leaders(self) -> list[Design]:
        return sorted(self._merits, key=lambda design: -self._merits[design])

    def _winner(self) -> Design | None:
        """The leaders, held to the limit on gaps, meet in a new simulation, so that none wins by luck."""
        merits: dict[Design, float] = {}
        leader_of: dict[Design, Design] = {}
        for leader in self._leaders():
            is_outclassed = self._merits[leader] < max(merits.values(), default=-np.inf) - 0.02
            if len(merits) == _FINALISTS or is_outclassed:
                break
            design = leader
            for attempt in range(3):
                if (gap_s := self._simulation.rare_gap_s({self._zone: design})) <= self._limit_s:
                    trial = self._trial(design, "final")
                    merits[design] = (2 * self._merit(design, trial) + self._merits[leader]) / 3
                    leader_of[design] = leader
                    break
                design = tightened(design, gap_s, self._limit_s, attempt)
        if winner := max(merits, key=lambda design: merits[design], default=None):
            del self._merits[leader_of[winner]]
        return winner
