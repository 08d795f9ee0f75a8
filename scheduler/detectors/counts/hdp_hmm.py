"""The sticky HDP-HMM of Fox et al. (2008): a weak-limit blocked Gibbs sampler with Gaussian emissions."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import gammaln

from brb.arrays import Bools, Floats, Ints
from brb.compiled import kernel

MAX_STATES = 12
SWEEPS = 200

# Priors, for values scaled to unit variance.
_MEAN_WEIGHT = 0.01
_VARIANCE_SHAPE, _VARIANCE_RATE = 1.0, 0.005
_CONCENTRATION_SHAPE, _CONCENTRATION_RATE = 1.0, 0.1
_TOP_SHAPE, _TOP_RATE = 1.0, 1.0
_STICKY, _UNSTICKY = 10.0, 1.0
_TINY = 1e-100
_MERGE_EVERY = 10


@dataclass(frozen=True)
class States:
    """The states in use, from the lowest mean up, and each reading's state."""

    mean: Floats
    spread: Floats
    path: Ints


@kernel
def draw_path(
    values: Floats,
    follows: Bools,
    mean: Floats,
    spread: Floats,
    initial: Floats,
    transition: Floats,
    uniform: Floats,
) -> Ints:
    """Draw all states at once: messages backwards, then samples forwards.

    A reading that `follows` no other, as after a gap, starts afresh from `initial`.
    """
    length, count = len(values), len(mean)
    weight = np.empty((length, count))
    message = np.ones(count)
    for t in range(length - 1, -1, -1):
        total = 0.0
        for k in range(count):
            z = (values[t] - mean[k]) / spread[k]
            weight[t, k] = message[k] * (np.exp(-0.5 * z * z) / spread[k] if abs(z) < 20 else _TINY)
            total += weight[t, k]
        for j in range(count):
            onward = 0.0
            for k in range(count):
                onward += transition[j, k] * weight[t, k]
            message[j] = onward / total + _TINY if follows[t] else 1.0
    path = np.empty(length, dtype=np.int64)
    for t in range(length):
        total = 0.0
        for k in range(count):
            total += weight[t, k] * (transition[path[t - 1], k] if follows[t] else initial[k])
            message[k] = total
        state = 0
        while state < count - 1 and message[state] <= uniform[t] * total:
            state += 1
        path[t] = state
    return path


class Sampler:
    """One chain. `follows[t]` says that reading t comes straight after reading t − 1."""

    def __init__(
        self, values: Floats, follows: Bools, rng: np.random.Generator, max_states: int = MAX_STATES
    ) -> None:
        self.centre, self.scale = float(values.mean()), float(values.std()) or 1.0
        self.values = (values - self.centre) / self.scale
        self.follows = np.concatenate([[False], follows[1:]])
        self.rng, self.count = rng, max_states
        self.concentration, self.top_concentration, self.stickiness = 10.0, 1.0, 0.9
        self.popularity = np.full(max_states, 1 / max_states)
        # Gibbs sampling empties a state far sooner than it finds one, so begin with all in use.
        edges = np.quantile(self.values, np.arange(1, max_states) / max_states)
        self.path = np.searchsorted(edges, self.values).astype(np.int64)

    def sweep(self) -> None:
        mean, spread = self._draw_emissions()
        transition = self._draw_transitions()
        uniform = self.rng.random(len(self.values))
        self.path = draw_path(self.values, self.follows, mean, spread, self.popularity, transition, uniform)

    def states(self) -> States:
        mean, _, shape, rate = self._emission_posterior()
        used = np.unique(self.path)
        used = used[np.argsort(mean[used])]
        rank = np.zeros(self.count, dtype=np.int64)
        rank[used] = np.arange(len(used))
        spread = np.sqrt(rate / shape)[used] * self.scale
        return States(mean[used] * self.scale + self.centre, spread, rank[self.path])

    def merge_twins(self, by_values_alone: bool = False) -> bool:
        """Join the two neighbouring states whose union most raises the path's posterior, if any does.

        Plain sweeps take thousands of steps to give up a state that duplicates another.
        """
        order = np.unique(self.path)
        order = order[np.argsort(self._emission_posterior()[0][order])]
        before = self.path
        paths = [before, *(np.where(before == b, a, before) for a, b in pairwise(order))]
        evidence = []
        for self.path in paths:
            evidence.append(self._values_evidence() + (0 if by_values_alone else self._path_evidence()))
        self.path = paths[int(np.argmax(evidence))]
        return self.path is not before

    def _values_evidence(self) -> float:
        """log p(values | path), with the emissions integrated out."""
        _, weight, shape, rate = self._emission_posterior()
        return float((gammaln(shape) - shape * np.log(rate) - 0.5 * np.log(weight)).sum())

    def _path_evidence(self) -> float:
        """log p(path), with the transitions integrated out."""
        prior, moves = self._transition_prior(), self._moves()
        rows = gammaln(prior.sum(axis=1)) - gammaln((prior + moves).sum(axis=1))
        return float(rows.sum() + (gammaln(prior + moves) - gammaln(prior)).sum())

    def _emission_posterior(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Each state's normal-inverse-gamma: mean, its weight, and the variance's shape and rate."""
        size, total, squares = (
            np.bincount(self.path, weights, self.count) for weights in (None, self.values, self.values**2)
        )
        weight: Floats = np.add(size, _MEAN_WEIGHT)
        rate = _VARIANCE_RATE + (squares - total**2 / weight) / 2
        return total / weight, weight, _VARIANCE_SHAPE + size / 2, rate

    def _draw_emissions(self) -> tuple[Floats, Floats]:
        mean, weight, shape, rate = self._emission_posterior()
        spread = np.sqrt(rate / self.rng.standard_gamma(shape))
        return mean + spread / np.sqrt(weight) * self.rng.standard_normal(self.count), spread

    def _moves(self) -> Ints:
        pairs = (self.path[:-1] * self.count + self.path[1:])[self.follows[1:]]
        return np.bincount(pairs, minlength=self.count**2).reshape(self.count, self.count)

    def _transition_prior(self) -> Floats:
        shared = (1 - self.stickiness) * self.popularity
        return np.asarray(self.concentration * (shared + self.stickiness * np.eye(self.count)) + _TINY)

    def _draw_transitions(self) -> Floats:
        """Draw the Chinese restaurant franchise's tables, then the hyperparameters, then the matrix."""
        rng, moves = self.rng, self._moves()
        cell = np.repeat(np.arange(moves.size), moves.ravel())
        seated = np.arange(len(cell)) - (np.cumsum(moves) - moves.ravel())[cell]
        prior = self._transition_prior().ravel()[cell]
        opens_table = rng.random(len(cell)) * (prior + seated) < prior
        tables = np.bincount(cell[opens_table], minlength=moves.size).reshape(moves.shape)
        sticky_share = self.stickiness / (self.stickiness + (1 - self.stickiness) * self.popularity)
        overrides = rng.binomial(tables.diagonal(), sticky_share)
        dishes = tables.sum(axis=0) - overrides

        self.concentration = self._draw_concentration(
            self.concentration, moves.sum(axis=1), tables.sum(), _CONCENTRATION_SHAPE, _CONCENTRATION_RATE
        )
        self.top_concentration = self._draw_concentration(
            self.top_concentration, dishes.sum(keepdims=True), (dishes > 0).sum(), _TOP_SHAPE, _TOP_RATE
        )
        self.stickiness = rng.beta(_STICKY + overrides.sum(), _UNSTICKY + dishes.sum())
        self.popularity = self._draw_shares(self.top_concentration / self.count + dishes)
        return self._draw_shares(self._transition_prior() + moves)

    def _draw_concentration(
        self, current: float, customers: Ints, tables: int, shape: float, rate: float
    ) -> float:
        """The auxiliary-variable update of Teh et al. (2006), appendix A."""
        customers = customers[customers > 0]
        fractions = self.rng.beta(current + 1, customers)
        flips = self.rng.random(len(customers)) * (customers + current) < customers
        return float(self.rng.standard_gamma(shape + tables - flips.sum()) / (rate - np.log(fractions).sum()))

    def _draw_shares(self, weights: Floats) -> Floats:
        drawn = self.rng.standard_gamma(weights) + _TINY
        return np.asarray(drawn / drawn.sum(axis=-1, keepdims=True))


def find_states(values: Floats, follows: Bools, rng: np.random.Generator, sweeps: int = SWEEPS) -> States:
    """Run a chain and return its last sample. Twins are merged in the burn-in, and at the end."""
    sampler = Sampler(values, follows, rng)
    for sweep in range(1, sweeps + 1):
        sampler.sweep()
        if sweep % _MERGE_EVERY == 0 and 0.2 * sweeps <= sweep <= 0.9 * sweeps:
            sampler.merge_twins()
    # The morning and the evening rush differ only in what follows them, and an operator sees one state.
    while sampler.merge_twins(by_values_alone=True):
        pass
    return sampler.states()
