"""A Gaussian mixture, kept as plain arrays."""

import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from brb.arrays import Floats
from scheduler.detectors.detector import Arrays

COMPONENTS = 4

_ROWS_A_COMPONENT_AND_COLUMN = 10
_ADDED_VARIANCE = 0.01


def fit(rows: Floats, rng: np.random.Generator) -> Arrays:
    """Columns should be on a scale of about 1."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    count = int(np.clip(len(rows) // (_ROWS_A_COMPONENT_AND_COLUMN * rows.shape[1]), 1, COMPONENTS))
    mixture = GaussianMixture(count, reg_covar=_ADDED_VARIANCE, tol=0.02, random_state=rng.integers(2**31))
    # On matrices this small, threads only wait for each other.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), threadpool_limits(1):
        mixture.fit(rows)
    whitening = mixture.precisions_cholesky_
    log_scale = np.log(mixture.weights_) + np.log(whitening.diagonal(axis1=1, axis2=2)).sum(axis=1)
    return {"means": mixture.means_, "whitening": whitening, "log_scale": log_scale - log_scale.max()}


def surprise(mixture: Arrays, rows: Floats) -> Floats:
    """Minus the log-density, up to a constant."""
    whitened = (rows - mixture["means"][:, None]) @ mixture["whitening"]
    return np.asarray(-np.logaddexp.reduce(mixture["log_scale"][:, None] - 0.5 * (whitened**2).sum(axis=2)))
