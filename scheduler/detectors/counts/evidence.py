"""Weighs each reading against its profile, its own past and its neighbours. Nothing looks ahead."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from brb.arrays import Floats, Ints
from brb.compiled import kernel

MAX_NEIGHBOURS = 8
MOST_COMPARED = 300

_NEIGHBOUR_REACH = 1.5  # times the usual spacing, which takes in a grid's diagonals
_LEAST_CORRELATION = 0.3
_READINGS_COMPARED = 300_000
_SUPPORT = 0.5
_DRIFT_HALF_LIFE_S = 7 * 86_400.0
_DRIFT_CLIP_Z = 2.0
_SHIFT_Z = 3.0
_ONSET_CHANCE = 0.002
_STAY_CHANCE = 0.95


def find_neighbours(points_m: Floats) -> Ints:
    """Each sensor's nearest others, padded with −1. A sensor whose position is NaN has none."""
    neighbours = np.full((len(points_m), MAX_NEIGHBOURS), -1)
    placed = np.flatnonzero(~np.isnan(points_m[:, 0]))
    if len(placed) > 1:
        apart_m, nearest = KDTree(points_m[placed]).query(points_m[placed], k=MAX_NEIGHBOURS + 1)
        spacing_m = np.where(apart_m > 0, apart_m, np.inf).min(axis=1)
        reach_m = _NEIGHBOUR_REACH * np.median(spacing_m)
        for row, sensor in enumerate(placed):
            near = nearest[row, np.isfinite(apart_m[row]) & (apart_m[row] <= reach_m) & (nearest[row] != row)]
            neighbours[sensor, : len(near)] = placed[near][:MAX_NEIGHBOURS]
    return neighbours


def find_companions(sensor: Ints, time_s: Ints, z: Floats, count: int) -> Ints:
    """Neighbours for sensors that have no positions: those whose departures rise and fall together."""
    companions = np.full((count, MAX_NEIGHBOURS), -1)
    if count <= MOST_COMPARED:
        recent = slice(-_READINGS_COMPARED, None)
        sensor, time_s, z = sensor[recent], time_s[recent], z[recent]
        moment = np.unique(time_s, return_inverse=True)[1]
        table = csr_array((z.clip(-_SHIFT_Z, _SHIFT_Z), (moment, sensor)), (moment[-1] + 1, count))
        products = (table.T @ table).toarray()
        sizes = np.sqrt(products.diagonal()) + 1e-9
        correlation = products / np.outer(sizes, sizes) - np.eye(count)
        best = np.argsort(-correlation, axis=1, kind="stable")[:, :MAX_NEIGHBOURS]
        is_close = np.take_along_axis(correlation, best, axis=1) > _LEAST_CORRELATION
        companions[:, : best.shape[1]] = np.where(is_close, best, -1)
    return companions


@kernel
def follow_drift(sensor: Ints, z: Floats, step_s: Floats, drift: Floats) -> Floats:
    """How far each sensor had crept from its profile before each reading. Updates `drift`."""
    before = np.empty(len(z))
    for i in range(len(z)):
        s = sensor[i]
        before[i] = drift[s]
        pull = min(max(z[i] - drift[s], -_DRIFT_CLIP_Z), _DRIFT_CLIP_Z)
        drift[s] += pull * (1 - 0.5 ** (step_s[s] / _DRIFT_HALF_LIFE_S))
    return before


@kernel
def add_support(
    sensor: Ints, time_s: Ints, z: Floats, step_s: Floats, neighbours: Ints, last_z: Floats, last_s: Floats
) -> Floats:
    """Enlarge a departure that the neighbours share. They never make one. Updates `last_z` and `last_s`."""
    supported = z.copy()
    known = 0
    for i in range(len(z)):
        while known < len(z) and time_s[known] <= time_s[i]:
            last_z[sensor[known]], last_s[sensor[known]] = z[known], time_s[known]
            known += 1
        total, count = 0.0, 0
        for other in neighbours[sensor[i]]:
            if other >= 0 and 0 <= time_s[i] - last_s[other] <= step_s[other]:
                total += last_z[other]
                count += 1
        if count:
            supported[i] += _SUPPORT * min(max(total / count, min(z[i], 0.0)), max(z[i], 0.0))
    return supported


@kernel
def shift_log_odds(
    sensor: Ints, time_s: Ints, z: Floats, step_s: Floats, chances: Floats, last_s: Floats
) -> Floats:
    """The log-odds that a sensor is now shifted up or down: a forward filter over three regimes.

    Updates each sensor's `chances` of the two shifts, and `last_s`. A gap lets the chances lapse.
    """
    log_odds = np.empty(len(z))
    for i in range(len(z)):
        s = sensor[i]
        stay = _STAY_CHANCE ** max(1.0, (time_s[i] - last_s[s]) / step_s[s])
        up, down = stay * chances[s, 0] + _ONSET_CHANCE, stay * chances[s, 1] + _ONSET_CHANCE
        normal = np.log(1 - up - down) + _SHIFT_Z**2 / 2
        up, down = np.log(up) + _SHIFT_Z * z[i] - normal, np.log(down) - _SHIFT_Z * z[i] - normal
        log_odds[i] = np.logaddexp(up, down)
        total = np.logaddexp(0.0, log_odds[i])
        chances[s, 0], chances[s, 1], last_s[s] = np.exp(up - total), np.exp(down - total), time_s[i]
    return log_odds
