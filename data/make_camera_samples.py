"""Simulates camera_samples.csv from an optical model that owes nothing to the rule base.

A 0.5 m target moves at 5 m/s before a 1920-pixel, 60° camera. Turning foreshortens it, and moving across the
view smears it. The cycles that are left across it give the chance of each of three tasks, by the target
transfer probability function. Quality is their mean, and a rating is that with noise.
"""

from pathlib import Path

import numpy as np

SAMPLES = 480
NOISE = 0.05
PATH = Path(__file__).with_name("camera_samples.csv")

_FOCAL_PX = 1663
_WIDTH_M, _DEPTH_M = 0.5, 0.2
_LENS_BLUR_PX = 1.0
_SMEAR_M = 5 / 500  # in an exposure of 1/500 s
_CYCLES_FOR_AN_EVEN_CHANCE = np.array([3.0, 8.0, 22.0])


def true_quality(x):
    """For rows of distance in metres and angle in degrees."""
    pixels_per_m, angle = _FOCAL_PX / x[:, 0], np.radians(x[:, 1])
    width_m = np.hypot(_WIDTH_M * np.cos(angle), _DEPTH_M * np.sin(angle))
    blur_px = np.hypot(np.hypot(1, _LENS_BLUR_PX), _SMEAR_M * np.sin(angle) * pixels_per_m)
    ratio = (width_m * pixels_per_m / (2 * blur_px))[:, np.newaxis] / _CYCLES_FOR_AN_EVEN_CHANCE
    return (1 / (1 + ratio ** -(2.7 + 0.7 * ratio))).mean(axis=1)


def random_views(random, count):
    distances_m = np.exp(random.uniform(np.log(5), np.log(200), count))
    return np.column_stack([distances_m, random.uniform(0, 90, count)]).round(1)


def simulate():
    """Rows of distance, angle and rating."""
    random = np.random.default_rng(0)
    x = random_views(random, SAMPLES)
    return np.c_[x, np.clip(true_quality(x) + random.normal(0, NOISE, SAMPLES), 0, 1)]


if __name__ == "__main__":
    np.savetxt(PATH, simulate(), "%.1f,%.1f,%.3f", header="distance,angle,quality", comments="")
