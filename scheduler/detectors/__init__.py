"""Detectors that learn from normal data alone: counts, images and sound.

Names are imported on first use, since images and sound need the extra `detect`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from scheduler.detectors.extra import needing_extra

if TYPE_CHECKING:
    from scheduler.detectors.counts.detector import CountsDetector as CountsDetector
    from scheduler.detectors.images.detector import ImageDetector as ImageDetector
    from scheduler.detectors.sound.detector import SoundDetector as SoundDetector

_KINDS = {"CountsDetector": "counts", "ImageDetector": "images", "SoundDetector": "sound"}


def __getattr__(name: str) -> Any:
    if name not in _KINDS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needing_extra():
        return getattr(import_module(f"{__name__}.{_KINDS[name]}.detector"), name)
