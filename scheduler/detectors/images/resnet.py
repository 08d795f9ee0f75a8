"""A pretrained ResNet-18 as far as its fifth block, in JAX."""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from brb.errors import InputError
from brb.files import check_readable
from scheduler.detectors.detector import Arrays

NAME = "timm/resnet18.a1_in1k"
FILE = "model.safetensors"
CELL_PX = 16

_LIMIT_MB = 500
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_NORM_EPSILON = 1e-5
_BY_HAND = f"Download {FILE} of {NAME} from Hugging Face into a folder, and give that to --weights."

_STRIDES = {"layer1.0": 1, "layer1.1": 1, "layer2.0": 2, "layer2.1": 1, "layer3.0": 2}

NORM_OF = {
    "conv1": "bn1",
    **{f"{block}.conv{number}": f"{block}.bn{number}" for block in _STRIDES for number in (1, 2)},
    **{f"{block}.downsample.0": f"{block}.downsample.1" for block in _STRIDES if _STRIDES[block] > 1},
}
"""Each convolution's name in the file, and that of the batch norm after it."""
PARTS = (*NORM_OF, *(f"{conv}.bias" for conv in NORM_OF))


def load_weights(source: str | Path | None = None) -> Arrays:
    """From a folder or file, or else by name from Hugging Face. Batch norms are folded into the kernels."""
    path = Path(source) if source else _downloaded()
    path = path / FILE if path.is_dir() else path
    check_readable(path, _LIMIT_MB)
    weights = {}
    try:
        stored = load_file(path)
        for conv, norm in NORM_OF.items():
            scale = stored[f"{norm}.weight"] / np.sqrt(stored[f"{norm}.running_var"] + _NORM_EPSILON)
            weights[conv] = stored[f"{conv}.weight"].transpose(2, 3, 1, 0) * scale
            weights[f"{conv}.bias"] = stored[f"{norm}.bias"] - stored[f"{norm}.running_mean"] * scale
        weights = {name: values.astype(np.float32) for name, values in weights.items()}
        jax.eval_shape(features, weights, np.zeros((1, 32, 32, 3), np.float32))
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise InputError("these are not the weights of a ResNet-18", _BY_HAND, file=path) from None
    return weights


def _downloaded() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(NAME, FILE))
    except OSError as error:
        raise InputError(f"{NAME} could not be downloaded ({type(error).__name__})", _BY_HAND) from None


@jax.jit
def features(weights: Arrays, pictures: Any) -> Any:
    """A vector for every sixteenth pixel of RGB pictures from 0 to 1."""

    def conv(name: str, values: Any, stride: int = 1) -> Any:
        padding = [(len(weights[name]) // 2,) * 2] * 2
        layout = ("NHWC", "HWIO", "NHWC")
        summed = jax.lax.conv_general_dilated(
            values, jnp.asarray(weights[name]), (stride,) * 2, padding, None, None, layout
        )
        return summed + weights[f"{name}.bias"]

    values = jax.nn.relu(conv("conv1", (pictures - jnp.array(_MEAN)) / jnp.array(_SPREAD), 2))
    border = ((0, 0), (1, 1), (1, 1), (0, 0))
    values = jax.lax.reduce_window(values, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), border)
    for block, stride in _STRIDES.items():
        change = conv(f"{block}.conv2", jax.nn.relu(conv(f"{block}.conv1", values, stride)))
        values = jax.nn.relu(change + (conv(f"{block}.downsample.0", values, 2) if stride > 1 else values))
    return values
