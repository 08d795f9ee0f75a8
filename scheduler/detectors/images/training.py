"""Trains the VAE on the evidence lower bound, with free bits."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from brb.arrays import Ints
from scheduler.detectors.descent import descend
from scheduler.detectors.detector import Arrays
from scheduler.detectors.images import vae
from scheduler.detectors.images.frames import Pixels

_STEPS, _BATCH, _RATE = 300, 8, 0.04
_FREE_NATS = 1.0
"""What each latent may hold at no cost. Without it, they can all collapse onto the prior."""
_PIXELS_A_SAMPLE = 16
"""Neighbouring pixels err together, so the likelihood counts a square of them as one."""


def train(departures: Pixels, rows: Ints, rng: np.random.Generator) -> Arrays:
    """Learn from the given rows of frames less the mean frame, which should be on a scale of about 1."""
    weights: Arrays = {}
    for name, shape in vae.layer_shapes(*departures.shape[1:3]).items():
        weights[name] = rng.standard_normal(shape, np.float32) * (0.1 if name == "up_4x4" else 1)
        weights[f"{name}_bias"] = np.zeros(shape[1], np.float32)
    weights["to_latent_bias"][vae.LATENT :] = -4
    batches = (
        rng.choice(rows, (_STEPS, _BATCH)),
        rng.standard_normal((_STEPS, _BATCH, vae.LATENT), np.float32),
    )
    return descend(weights, _loss, _RATE, batches, departures)


def _loss(weights: Arrays, rows: Any, noise: Any, departures: Any) -> Any:
    """Minus the bound, for each sample. The noise's variance is set to its best value, the mean error."""
    batch = departures[rows]
    mean, log_variance = vae.encode(weights, batch)
    log_variance = -jax.nn.softplus(-log_variance)  # never wider than the prior, so it cannot overflow
    rebuilt = vae.decode(weights, mean + jnp.exp(log_variance / 2) * noise, *batch.shape[1:3])
    divergence = (mean**2 + jnp.exp(log_variance) - log_variance - 1).mean(axis=0) / 2
    divergence = jnp.maximum(divergence, _FREE_NATS).sum()
    samples = batch[0, :, :, 0].size / _PIXELS_A_SAMPLE
    return jnp.log(((rebuilt - batch) ** 2).mean() + 1e-4) / 2 + divergence / samples
