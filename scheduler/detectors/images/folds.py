"""Deals normal frames into folds, so that a held-out frame is as new as tomorrow's will be."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from brb.arrays import Ints
from scheduler.detectors.images.frames import Pixels

_LEAST_RUNS = 6
_STRIDE_PX = 4
_NEAR_SHARE, _TWIN_SHARE = 0.1, 0.5  # a twin is under half as far as the nearest tenth of the frames


def deal(frames: list[Pixels], count: int) -> list[Ints]:
    """Runs of frames are dealt out, each frame beside its twins.

    Neighbours in time, and repeated shots of one thing, are too alike to test each other.
    A fold has several runs, since one long run could be the whole night.
    """
    runs = np.array_split(np.argsort(_families(frames), kind="stable"), max(count, _LEAST_RUNS))
    return [np.concatenate(runs[first::count]) for first in range(count)]


def _families(frames: list[Pixels]) -> Ints:
    """Frames that twins link have one number. Likeness is correlation, which exposure does not change."""
    rows = np.array([frame[::_STRIDE_PX, ::_STRIDE_PX].mean(axis=2).ravel() for frame in frames])
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    count = len(rows)
    apart = 1 - rows @ rows.T + 3 * np.eye(count)
    has_twin = apart.min(axis=1) < _TWIN_SHARE * np.quantile(apart, _NEAR_SHARE, axis=1)
    twins = np.where(has_twin, apart.argmin(axis=1), np.arange(count))
    links = coo_array((np.ones(count), (np.arange(count), twins)), (count, count))
    return np.asarray(connected_components(links, directed=False)[1])
