"""The convolutional VAE's forward pass. It takes NumPy or JAX arrays, so scoring does not load JAX.

Convolutions are written as matrix products, which train several times faster on a CPU.
"""

from typing import Any

from scheduler.detectors.detector import Arrays

CELL_PX = 8
FINE, COARSE, LATENT = 12, 16, 16


def layer_shapes(height: int, width: int) -> dict[str, tuple[int, int]]:
    flat = height * width // CELL_PX**2 * COARSE
    return {
        "down_4x4": (4 * 4 * 3, FINE),
        "down_2x2": (2 * 2 * FINE, COARSE),
        "to_latent": (flat, 2 * LATENT),
        "from_latent": (LATENT, flat),
        "mix_3x3": (3 * 3 * COARSE, COARSE),
        "up_2x2": (COARSE, 2 * 2 * FINE),
        "up_4x4": (FINE, 4 * 4 * 3),
    }


def encode(weights: Arrays, departures: Any) -> tuple[Any, Any]:
    """The latent mean and log-variance, for a batch of frames less the mean frame."""
    fine = _relu(_layer(weights, "down_4x4", _gathered(departures, 4)))
    coarse = _relu(_layer(weights, "down_2x2", _gathered(fine, 2)))
    latent = _layer(weights, "to_latent", coarse.reshape(len(coarse), -1))
    return latent[:, :LATENT], latent[:, LATENT:]


def decode(weights: Arrays, latents: Any, height: int, width: int) -> Any:
    coarse = _relu(_layer(weights, "from_latent", latents))
    coarse = coarse.reshape(len(latents), height // CELL_PX, width // CELL_PX, COARSE)
    coarse = coarse + _relu(_layer(weights, "mix_3x3", _with_neighbours(coarse)))
    fine = _relu(_scattered(_layer(weights, "up_2x2", coarse), 2))
    return _scattered(_layer(weights, "up_4x4", fine), 4)


def _layer(weights: Arrays, name: str, values: Any) -> Any:
    # Scaling here, not in the weights, lets one learning rate suit wide and narrow layers.
    product = values.reshape(-1, values.shape[-1]) @ weights[name] / len(weights[name]) ** 0.5
    return (product + weights[f"{name}_bias"]).reshape(*values.shape[:-1], -1)


def _relu(values: Any) -> Any:
    """Leaky, since a unit that dies early can lose a small moving part for good."""
    return 0.6 * values + 0.4 * abs(values)


def _gathered(values: Any, side: int) -> Any:
    """Each square of pixels as one pixel with more channels: the input of a strided convolution."""
    count, height, width, _ = values.shape
    squares = values.reshape(count, height // side, side, width // side, -1).swapaxes(2, 3)
    return squares.reshape(count, height // side, width // side, -1)


def _scattered(values: Any, side: int) -> Any:
    count, height, width, _ = values.shape
    squares = values.reshape(count, height, width, side, -1).swapaxes(2, 3)
    return squares.reshape(count, height * side, width * side, -1)


def _with_neighbours(values: Any) -> Any:
    library, (_, height, width, _) = values.__array_namespace__(), values.shape
    padded = library.pad(values, ((0, 0), (1, 1), (1, 1), (0, 0)))
    shifted = [padded[:, i : i + height, j : j + width] for i in range(3) for j in range(3)]
    return library.concatenate(shifted, axis=-1)
