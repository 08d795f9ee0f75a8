"""Builds the candidates for `auto` on one zone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from brb.arrays import Floats, Ints
from scheduler.patrol.detours import Detour, DetourCutter, Prices, spare_detours, worth_of_arcs
from scheduler.patrol.laps import Laps
from scheduler.patrol.orienteering import richest_circuit, shortest_circuit
from scheduler.patrol.paths import closed, running_total
from scheduler.patrol.roaming import Roaming
from scheduler.patrol.rounds import Rounds, lay_out
from scheduler.patrol.split import Split

_MOVES_PER_ARC = 20
_FEWEST_MOVES, _MOST_MOVES = 3000, 200_000
_FEWEST_DETOURS = 10
_SLACK_USED_ALONE, _SLACK_USED_TOGETHER = 0.7, 0.5
"""How much of the slack detours may rely on. A fleet spends some on keeping its spacing."""
_ROVERS_LOAD = 0.85
"""The most of the limit on gaps that the rovers' tour may take."""


@dataclass(frozen=True, eq=False)
class Designer:
    laps: Laps
    weight: Floats
    """Sums to 1 over the zone."""
    shift_s: float
    max_gap_s: float

    @property
    def units(self) -> int:
        return len(self.laps.zone.units)

    @cached_property
    def _moves(self) -> int:
        return min(max(_MOVES_PER_ARC * len(self.laps.shortest), _FEWEST_MOVES), _MOST_MOVES)

    def time_s(self, arcs: Ints) -> float:
        return float(self.laps.network.drive_s[arcs].sum())

    def roaming(self, focus: float, stale_laps: float) -> Roaming:
        stale_s = stale_laps * self.laps.shortest_s / self.units
        return Roaming(self.laps.zone.turns, self.laps.tightest, self.weight, focus, stale_s, self.max_gap_s)

    def full_rounds(self, attack_s: float, rng: np.random.Generator) -> Rounds:
        """Every required road is on the round."""
        round_ = self.laps.tightest
        return self.rounds(round_, min(attack_s, 1.5 * self.time_s(round_) / self.units), rng)

    def round_within(
        self, budget_s: float, period_s: float, rng: np.random.Generator, start: Ints | None = None
    ) -> Ints:
        """The most valuable circuit found. Empty if none is short enough."""
        network, lap = self.laps.network, self.laps.tightest
        # A road on the round also saves the detours that it would have needed.
        saving = 1.5 * period_s / self.max_gap_s * network.drive_s[::2] / self.laps.shortest_s
        prize = self.weight + saving * (network.roads.benefit > 0)
        starts = [lap, self._richest_stretch(lap, budget_s)] if start is None else [start]
        if start is None and budget_s < self.time_s(lap) / 3:
            starts *= 2
        found = [
            richest_circuit(self.laps.zone.turns, network.head, begin, prize, budget_s, self._moves, rng)
            for begin in starts
        ]
        return max(found, key=lambda round_: prize[np.unique(round_ // 2)].sum())

    def rounds(
        self,
        round_: Ints,
        period_s: float,
        rng: np.random.Generator,
        eagerness: float = 0.2,
        slack_used: float | None = None,
    ) -> Rounds:
        turns, slack_s = self.laps.zone.turns, period_s - self.time_s(round_) / self.units
        slack_used = slack_used or (_SLACK_USED_ALONE if self.units == 1 else _SLACK_USED_TOGETHER)
        detours = self._detours(round_, period_s, slack_s, slack_used, rng)
        detours += spare_detours(turns, round_, slack_s, max(_FEWEST_DETOURS - len(detours), 0), rng)
        in_order = tuple(sorted(detours, key=lambda detour: detour.leave))
        return Rounds(round_, in_order, turns, self.weight, period_s, self.max_gap_s, eagerness)

    def split(self, round_: Ints, period_s: float, rovers: int, rng: np.random.Generator) -> Split | None:
        """None if these rovers cannot reach the other roads often enough, or if there are none to reach."""
        if not len(rest := self._rest(round_)):
            return None
        turns, tour = self.laps.zone.turns, self._tour(rest, rng)
        if self.time_s(tour) > _ROVERS_LOAD * rovers * self.max_gap_s:
            return None
        slack_s = period_s - self.time_s(round_) / (self.units - rovers)
        spares = sorted(spare_detours(turns, round_, slack_s, _FEWEST_DETOURS, rng), key=lambda d: d.leave)
        off_round = self.weight.copy()
        off_round[round_ // 2] = 0
        return Split(
            Rounds(round_, tuple(spares), turns, self.weight, period_s, self.max_gap_s),
            Roaming(turns, tour, off_round, 2.0, period_s, self.max_gap_s),
            rovers,
        )

    def _rest(self, round_: Ints) -> Ints:
        return np.setdiff1d(self.laps.network.required(self.laps.zone), round_ // 2)

    def _tour(self, roads: Ints, rng: np.random.Generator) -> Ints:
        laps = self.laps
        return shortest_circuit(
            laps.zone.turns, laps.network.head, laps.tightest, roads, self._moves // 2, rng
        )

    def _richest_stretch(self, lap: Ints, budget_s: float) -> Ints:
        twice = np.tile(lap, 2)
        enter_s = running_total(self.laps.network.drive_s[twice])
        worth = running_total(worth_of_arcs(twice, self.weight))
        ends = np.searchsorted(enter_s, enter_s[: len(lap)] + 0.7 * min(budget_s, enter_s[len(lap)]))
        begin = int((worth[ends] - worth[: len(lap)]).argmax())
        return closed(self.laps.zone.turns, twice[begin : max(ends[begin], begin + 1)])

    def _detours(
        self, round_: Ints, period_s: float, slack_s: float, used: float, rng: np.random.Generator
    ) -> list[Detour]:
        turns = self.laps.zone.turns
        if not len(rest := self._rest(round_)):
            return []
        cutter = DetourCutter(turns, round_, self.weight, self._tour(rest, rng), rest)
        worth = max(self.weight[np.unique(round_ // 2)].sum(), 1e-6)
        supply_s = used * slack_s * self.units * max(self.max_gap_s / period_s - 2, 1)
        # The price of slack rises until the detours that rely on it fit into what there is.
        for price in 0.4 * 2.0 ** np.arange(5):
            per_slack_s = price * worth / self.time_s(round_)
            prices = Prices(slack_s, per_slack_s, worth, period_s, 3 * worth / period_s, self.shift_s / 3)
            detours = cutter.cut(prices)
            delay_s = lay_out(round_, detours, turns.drive_s, self.weight).delay_s
            if delay_s[(delay_s > 0) & (delay_s <= slack_s)].sum() <= supply_s:
                break
        return detours
