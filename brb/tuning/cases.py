"""Scores a fixed set of rows for any member of a tuning space, and gives the slopes of those scores."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from brb.arrays import Floats, Ints
from brb.fusion import compiled_fusion
from brb.inference import NO_FIRINGS, Spreads
from brb.packing import Parameters, Structure
from brb.tuning.space import Space

_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows of values for a base's own attributes. Scores run from 0 to 1."""

    space: Space
    structure: Structure
    points: Floats
    degrees: Floats
    moves_with_terms: bool = False
    """Whether each point keeps its place between its terms, and its activations, as those are tuned."""

    @classmethod
    def of(cls, space: Space, points: Floats, spreads: Spreads) -> "Cases":
        structure, degrees = space.base.engine.pack_spreads(spreads)
        return cls(space, structure._replace(utilities=space.utilities), points, degrees)

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Ints) -> "Cases":
        degrees = self.degrees[rows] if self.degrees.size else self.degrees
        return replace(self, points=self.points[rows], degrees=degrees)

    def scores(self, population: Floats) -> Floats:
        """Members × rows, in one compiled call."""
        return self._fuse(self._parameters(population), NO_FIRINGS)

    def _parameters(self, population: Floats) -> Parameters:
        if self.moves_with_terms:
            population = population.copy()
            shape = slice(self.space.exponents.start, None)
            population[:, shape] = self.space.given[shape]
        return self.space.parameters(population)

    def _fuse(self, parameters: Parameters, firings: Floats) -> Floats:
        results = np.empty((len(parameters.weights), len(self), 1))
        compiled_fusion()(self.points, self.degrees, 0.5, results, firings, *self.structure, *parameters)
        return results[:, :, 0]

    def slopes(self, vector: Floats) -> tuple[Floats, csr_array]:
        """Each row's score, and its derivative by each entry of the vector, with each rule's total held."""
        space, parameters = self.space, self._parameters(vector[np.newaxis])
        firings = np.zeros((len(self), self.structure.most_candidates, 2))
        scores = self._fuse(parameters, firings)[0]
        rules, shares = firings[:, :, 0].astype(np.int64), firings[:, :, 1]
        by_belief, by_log_activation = _fusion_slopes(
            parameters.beliefs[0][rules], shares, space.utilities, scores
        )
        grades = np.arange(space.shape[1])
        values = [by_belief.reshape(len(self), -1), by_log_activation]
        columns = [
            (rules[:, :, None] * len(grades) + grades).reshape(len(self), -1),
            space.weights.start + rules,
        ]
        for attribute in range(0 if self.moves_with_terms else self.points.shape[1]):
            own_values, own_columns = self._matching_slopes(attribute, parameters, rules, by_log_activation)
            values.append(own_values)
            columns.append(own_columns)
        entries = np.hstack(values)
        starts = np.arange(len(self) + 1) * entries.shape[1]
        return scores, csr_array(
            (entries.ravel(), np.hstack(columns).ravel(), starts), (len(self), len(vector))
        )

    def _matching_slopes(
        self, attribute: int, parameters: Parameters, rules: Ints, by_log_activation: Floats
    ) -> tuple[Floats, Ints]:
        """By one attribute's log weight, and by the terms below and above each row's value."""
        first, last = self.structure.layout[attribute, :2]
        at, exponent = parameters.positions[0], parameters.exponents[0, attribute]
        values, slots = self.points[:, attribute], self.structure.slots[rules, attribute]
        below = first + np.searchsorted(at[first + 1 : last], values, side="right")
        gaps = at[below + 1] - at[below]
        share = np.clip((values - at[below]) / gaps, 0, 1)
        down, up = (
            np.einsum("rc,rc->r", by_log_activation, slots == each[:, None]) for each in (below, below + 1)
        )
        share, rest = np.maximum(share, _TINY), np.maximum(1 - share, _TINY)
        by_exponent = down * np.log(rest) + up * np.log(share)
        by_share = np.where((share > _TINY) & (rest > _TINY), up / share - down / rest, 0)
        if self.structure.layout[attribute, 3]:
            is_spread = self.degrees[:, first : last + 1].any(axis=1)
            matches = np.take_along_axis(self.degrees, np.minimum(slots, last), axis=1)
            logs = np.log(np.where(slots > last, 1, np.maximum(matches, _TINY)))
            by_exponent[is_spread] = (by_log_activation * logs).sum(axis=1)[is_spread]
            by_share[is_spread] = 0
        by_gap = -by_share / gaps * self.space.spans[first]
        terms = self.space.positions.start + below
        return (
            exponent * np.column_stack([by_exponent, by_gap * rest, by_gap * share]),
            np.column_stack([np.full_like(terms, self.space.exponents.start + attribute), terms, terms + 1]),
        )


def _fusion_slopes(
    beliefs: Floats, shares: Floats, utilities: Floats, scores: Floats
) -> tuple[Floats, Floats]:
    """The derivatives of analytic evidential reasoning, by each fired rule's beliefs and log activation.

    The score is (Σ (P_n − R) u_n + (R − Q) / 2) / D, and each of P_n, R and Q has one factor for each rule.
    """
    beliefs, totals = beliefs[:, :, :-1], beliefs[:, :, -1]
    shares = np.minimum(shares, 1 - _TINY)  # so that no factor is 0, and each can be divided out
    r_factors, q_factors = 1 - shares * totals, 1 - shares
    p_factors = shares[:, :, None] * beliefs + r_factors[:, :, None]
    p, r, q = p_factors.prod(axis=1), r_factors.prod(axis=1), q_factors.prod(axis=1)
    mass = np.maximum(p.sum(axis=1) - (len(utilities) - 1) * r - q, _TINY)
    by_p = (utilities - scores[:, None]) / mass[:, None]
    by_q = (scores - 0.5) / mass
    by_r = -by_q - by_p.sum(axis=1)
    by_p_factor = (by_p * p)[:, None, :] / p_factors
    by_share = (
        np.einsum("rcg,rcg->rc", by_p_factor, beliefs - totals[:, :, None])
        - (by_r * r)[:, None] * totals / r_factors
        - (by_q * q)[:, None] / q_factors
    )
    by_log_activation = shares * (by_share - (shares * by_share).sum(axis=1, keepdims=True))
    return by_p_factor * shares[:, :, None], by_log_activation
