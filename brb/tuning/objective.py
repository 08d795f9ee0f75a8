"""What tuning minimises: squared error, plus the pull towards the start, plus any breach of a trend."""

from dataclasses import dataclass, replace

import numpy as np

from brb.arrays import Floats, Ints
from brb.tuning.budget import Budget
from brb.tuning.cases import Cases
from brb.tuning.restraints import Pull, Trends

_TREND_WEIGHT_A_ROW = 2.0


@dataclass(frozen=True, eq=False)
class Objective:
    cases: Cases
    targets: Floats
    pull: Pull
    trends: Trends
    budget: Budget
    strength: float = 0.0
    """Of the pull."""

    @property
    def trend_weight(self) -> float:
        return _TREND_WEIGHT_A_ROW * len(self.cases)

    def on_rows(self, rows: Ints) -> "Objective":
        return replace(self, cases=self.cases.take(rows), targets=self.targets[rows])

    def squared_errors(self, population: Floats) -> Floats:
        """Members × rows."""
        return (self.cases.scores(population) - self.targets) ** 2

    def mean_error(self, vector: Floats) -> float:
        return float(self.squared_errors(vector[np.newaxis]).mean())

    def losses(self, population: Floats) -> Floats:
        losses: Floats = self.squared_errors(population).sum(axis=1)
        if self.strength:
            losses += self.strength * (self.pull.residuals(population) ** 2).sum(axis=1)
        if self.trends.scans:
            losses += self.trend_weight * (np.maximum(self.trends.excess(population), 0) ** 2).sum(axis=1)
        rows, width = len(self.cases) + self.trends.probe_count, self.cases.points.shape[1]
        row_ns = 60 * width + 3 * self.cases.structure.most_candidates * (self.cases.space.shape[1] + width)
        self.budget.charge(3e-4 + len(population) * (rows * row_ns + 150 * population.shape[1]) * 1e-9)
        return losses
