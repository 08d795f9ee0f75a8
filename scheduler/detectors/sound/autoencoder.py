"""The autoencoder's forward pass. It takes NumPy or JAX arrays, so scoring does not load JAX."""

from typing import Any

from scheduler.detectors.detector import Arrays

HIDDEN, LATENT = 96, 12


def _half(weights: Arrays, name: str, rows: Any) -> Any:
    hidden = rows @ weights[f"{name}_in"] + weights[f"{name}_in_bias"]
    return (hidden * (hidden > 0)) @ weights[f"{name}_out"] + weights[f"{name}_out_bias"]


def encode(weights: Arrays, rows: Any) -> Any:
    return _half(weights, "encoder", rows)


def decode(weights: Arrays, latents: Any) -> Any:
    return _half(weights, "decoder", latents)


def error(weights: Arrays, rows: Any) -> Any:
    """Each row's mean squared reconstruction error."""
    return ((decode(weights, encode(weights, rows)) - rows) ** 2).mean(axis=-1)
