"""P-CMA-ES: CMA-ES in which every sample is projected onto the constraints before it is scored."""

import warnings

import numpy as np

from brb.arrays import Floats
from brb.tuning.objective import Objective

with warnings.catch_warnings(action="ignore"):  # it would remark on plotting libraries
    import cma

_POPULATION = 16
_GENERATIONS = 12
_MOST_FOR_FULL_COVARIANCE = 60


def evolve(
    objective: Objective, start: Floats, spread: float, random: np.random.Generator, share: float
) -> Floats:
    """The best member of the last generation. `spread` is the first step, in large changes of each entry."""
    space = objective.cases.space
    free = np.flatnonzero(space.is_free)
    steps = spread * space.steps[free]
    options = {
        "popsize": _POPULATION,
        "CMA_diagonal": len(free) > _MOST_FOR_FULL_COVARIANCE,
        "CMA_active": False,
        "verbose": -9,
        # Without these, it reseeds NumPy and obeys a file in the working directory.
        "randn": lambda *shape: random.standard_normal(shape),
        "seed": np.nan,
        "signals_filename": "",
    }
    strategy = cma.CMAEvolutionStrategy(np.zeros(len(free)), 1.0, options)
    best = start
    for _ in range(_GENERATIONS):
        if not objective.budget.allows(share):
            break
        samples = strategy.ask()
        population = np.tile(start, (len(samples), 1))
        population[:, free] += steps * np.array(samples)
        population = space.project(population)
        losses = objective.losses(population)
        strategy.tell(samples, losses.tolist())
        objective.budget.charge(2e-3 + 2e-6 * len(free))
        best = population[losses.argmin()]
    return best.copy()
