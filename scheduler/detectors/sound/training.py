"""Trains the autoencoder: to rebuild normal sound, then on the objective of Koizumi et al. (2018)."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from brb.arrays import Floats
from scheduler.detectors.descent import descend
from scheduler.detectors.detector import Arrays
from scheduler.detectors.sound import mixture
from scheduler.detectors.sound.autoencoder import HIDDEN, LATENT, decode, encode, error

RHO = 0.2
"""The false-positive rate, among frames, at which the objective is taken."""

_BATCH = 128
_PLAIN_STEPS, _PLAIN_RATE = 1000, 3e-3
_NP_STEPS, _NP_RATE = 500, 1e-3
_SIMULATED = 8000
_LATENT_WIDENING = 2.0
_LIKELY_SHARE = 0.99
_SHARPNESS = 3.0


def train_to_rebuild(rows: Floats, rng: np.random.Generator) -> Arrays:
    width, weights = rows.shape[1], {}
    layers = {
        "encoder_in": (width, HIDDEN),
        "encoder_out": (HIDDEN, LATENT),
        "decoder_in": (LATENT, HIDDEN),
        "decoder_out": (HIDDEN, width),
    }
    for name, shape in layers.items():
        weights[name] = (rng.standard_normal(shape) / np.sqrt(shape[0])).astype(np.float32)
        weights[f"{name}_bias"] = np.zeros(shape[1], np.float32)
    return descend(weights, _rebuilding_loss, _PLAIN_RATE, (_batches(rows, _PLAIN_STEPS, rng),))


def train_to_separate(weights: Arrays, rows: Floats, rng: np.random.Generator) -> Arrays:
    anomalies = simulate_anomalies(weights, rows, rng)
    batches = _batches(rows, _NP_STEPS, rng), _batches(anomalies, _NP_STEPS, rng)
    return descend(weights, _separating_loss, _NP_RATE, batches)


def simulate_anomalies(weights: Arrays, rows: Floats, rng: np.random.Generator) -> Floats:
    """Sample the latent space, reject what a mixture of normal sound finds likely, and decode."""
    latents = encode(weights, rows)
    centre, spread = latents.mean(axis=0), latents.std(axis=0) + 1e-6
    normal = (latents - centre) / spread
    model = mixture.fit(normal, rng)
    drawn = _LATENT_WIDENING * rng.multivariate_normal(np.zeros(LATENT), np.cov(normal.T), _SIMULATED)
    surprise = mixture.surprise(model, drawn)
    limit = min(np.quantile(mixture.surprise(model, normal), _LIKELY_SHARE), np.median(surprise))
    decoded = decode(weights, drawn[surprise >= limit] * spread + centre)
    # Decoded sound is too smooth, and would be told from the real thing by that alone.
    return np.asarray(decoded + rng.choice(rows - decode(weights, latents), len(decoded)))


def neyman_pearson(weights: Arrays, normal: Any, anomalies: Any) -> Any:
    """The smoothed true-positive rate minus false-positive rate, at the threshold that gives RHO."""
    usual, unusual = (jnp.log(error(weights, rows) + 1e-6) for rows in (normal, anomalies))
    threshold = jnp.quantile(usual, 1 - RHO)
    passed = [jax.nn.sigmoid(_SHARPNESS * (scores - threshold)).mean() for scores in (unusual, usual)]
    return passed[0] - passed[1]


def _rebuilding_loss(weights: Arrays, normal: Any) -> Any:
    return jnp.log(error(weights, normal).mean() + 1e-6)


def _separating_loss(weights: Arrays, normal: Any, anomalies: Any) -> Any:
    # The objective alone is blind to the errors' scale, and lets the network forget normal sound.
    return _rebuilding_loss(weights, normal) - neyman_pearson(weights, normal, anomalies)


def _batches(rows: Floats, steps: int, rng: np.random.Generator) -> Any:
    return rows.astype(np.float32)[rng.integers(len(rows), size=(steps, _BATCH))]
