"""Two signs of a faulty lens, which a heat map can miss. Neither changes with the exposure."""

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter

from brb.arrays import Floats
from scheduler.detectors.images.frames import Size, pixels

LONGEST_PX = 480
FAULTS = (
    "The view is nearly blank: the lens may be blocked, or the light has failed.",
    "The view is blurred: the lens may be dirty, wet or out of focus.",
)
LEAST_STEPS = (0.3, 0.08)
"""The least rise of each sign for one unit of score. Haze and compression move them a little."""

_DARK = 0.05
_FAINT = 2e-4


def signs(frame: Image.Image, size: Size) -> Floats:
    """Logarithms that rise as the frame loses its contrast, and as it loses its finest detail."""
    grey = pixels(frame.convert("L"), size)
    softer = uniform_filter(grey, 3)
    softest = uniform_filter(softer, 9)
    fine, coarse = (np.abs(band).mean() + _FAINT for band in (grey - softer, softer - softest))
    return np.log([(grey.mean() + _DARK) / coarse, coarse / fine], dtype=np.float64)
