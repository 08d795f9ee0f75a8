"""Says how to install what the detectors of images and sound need."""

from collections.abc import Iterator
from contextlib import contextmanager

from brb.errors import InputError

_PACKAGES = ("huggingface_hub", "jax", "jaxlib", "optax", "PIL", "safetensors", "sklearn", "soundfile")


@contextmanager
def needing_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if error.name and error.name.partition(".")[0] not in _PACKAGES:
            raise
        problem = f"images and sound need the extra 'detect' ({error})"
        raise InputError(problem, 'Install it with: pip install "brb-scheduler[detect]"') from None
