"""Gradient descent, compiled as one loop."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from scheduler.detectors.detector import Arrays


def descend(
    weights: Arrays, loss: Callable[..., Any], rate: float, batches: tuple[Any, ...], *fixed: Any
) -> Arrays:
    """Take an Adam step on `loss(weights, *batch, *fixed)` for each row of the arrays in `batches`."""
    return {name: np.asarray(each) for name, each in _descend(weights, loss, rate, batches, fixed).items()}


@partial(jax.jit, static_argnums=(1, 2))
def _descend(weights: Arrays, loss: Callable[..., Any], rate: float, batches: Any, fixed: Any) -> Any:
    optimiser = optax.adam(optax.cosine_decay_schedule(rate, len(batches[0])))

    def step(state: Any, batch: Any) -> tuple[Any, None]:
        updates, moments = optimiser.update(jax.grad(loss)(state[0], *batch, *fixed), state[1])
        return (optax.apply_updates(state[0], updates), moments), None

    return jax.lax.scan(step, (weights, optimiser.init(weights)), batches)[0][0]
