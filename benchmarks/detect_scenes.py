"""Simulated daylight and lens faults, for the benchmark and the tests.

Each change takes a frame from 0 to 1, how far the change has gone from 0 to 1, and a random generator.
"""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter


def read(path):
    return np.asarray(Image.open(path).convert("RGB"), np.float32) / 255


def write_frames(folder, frames, suffix="png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames):
        picture = Image.fromarray((255 * frame.clip(0, 1)).round().astype(np.uint8))
        picture.save(folder / f"{number}.{suffix}", quality=90)
    return folder


def _across(frame):
    return np.linspace(-1, 1, frame.shape[1])[:, None]


def _noise(frame, rng):
    return rng.normal(0, 0.01, frame.shape)


DAYLIGHT = {
    "dusk, to 30%": lambda frame, far, rng: frame * (1 - 0.7 * far),
    "noisy dusk": lambda frame, far, rng: frame * (1 - 0.7 * far) + far * _noise(frame, rng),
    "glare, to 150%": lambda frame, far, rng: frame * (1 + 0.5 * far),
    "gamma, to 1.6": lambda frame, far, rng: frame.clip(0) ** (1 + 0.6 * far),
    "haze": lambda frame, far, rng: frame + 0.4 * far * (0.8 - frame),
    "sunset colour": lambda frame, far, rng: frame * (1 + far * np.array([0.1, -0.15, -0.35])),
    "side light, ±25%": lambda frame, far, rng: frame * (1 + 0.25 * far * _across(frame)),
}


def with_dark_object(frame):
    height, width, _ = frame.shape
    changed = frame.copy()
    changed[height * 7 // 10 : height * 8 // 10, width // 2 : width * 6 // 10] *= 0.2
    return changed


LENS_FAULTS = {
    "covered, black to white": lambda frame, far, rng: far + _noise(frame, rng),
    "a third to all covered": lambda frame, far, rng: np.where(_across(frame) < 1.4 * far - 0.4, 0.1, frame),
    "blurred, 1 to 5 pixels": lambda frame, far, rng: gaussian_filter(frame, 1 + 4 * far, axes=(0, 1)),
}
