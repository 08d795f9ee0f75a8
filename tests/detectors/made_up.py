"""Made-up normal data of each kind."""

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

from benchmarks.detect_simulation import normal_series


def counts(seed, weeks=4, start="2024-01-01", sensors=("north", "south")):
    rng = np.random.default_rng(seed)
    series = [normal_series(rng, weeks, start) for _ in sensors]
    columns = {name: values.round() for name, (_, values, _) in zip(sensors, series, strict=True)}
    return pd.DataFrame(columns, series[0][0].rename("time"))


def hum(rng, seconds, rate_hz=16_000):
    times_s = np.arange(round(seconds * rate_hz)) / rate_hz
    rumble = lfilter([1], [1, -0.8], rng.standard_normal(len(times_s)))
    return 0.02 * rumble + 0.05 * np.sin(2 * np.pi * 120 * times_s)


def with_whistle(samples, start_s, seconds=0.4, rate_hz=16_000):
    times_s = np.arange(len(samples)) / rate_hz
    is_on = (times_s >= start_s) & (times_s < start_s + seconds)
    return samples + 0.1 * is_on * np.sin(2 * np.pi * 2500 * times_s)


def write_clips(folder, clips, rate_hz=16_000):
    folder.mkdir(parents=True, exist_ok=True)
    for number, samples in enumerate(clips):
        pytest.importorskip("soundfile").write(folder / f"{number}.wav", samples, rate_hz)
    return folder


def street(rng, count):
    """Frames of one textured scene, 64 by 48, with noise and a flag that flaps at the top left."""
    fixed = np.random.default_rng(0).standard_normal((2, 48, 64, 1))
    scene = 0.45 + 1.2 * gaussian_filter(fixed[0], 4, axes=(0, 1)) + 0.2 * gaussian_filter(fixed[1], 0.8)
    frames = scene * [1, 0.95, 0.85] + rng.normal(0, 0.01, (count, 48, 64, 3))
    frames[:, 4:12, 4:12] += rng.uniform(-0.15, 0.15, (count, 1, 1, 1))
    return frames


def with_box(frame):
    changed = frame.copy()
    changed[34:44, 48:58] = [0.9, 0.1, 0.1]
    return changed


def write_resnet(folder, width=8):
    """Random weights in the layout of timm's ResNet-18, but narrow."""
    from scheduler.detectors.images.resnet import FILE, NORM_OF

    rng, stored = np.random.default_rng(0), {}
    for conv, norm in NORM_OF.items():
        side = 7 if conv == "conv1" else 1 if "downsample" in conv else 3
        shape = (width, 3 if conv == "conv1" else width, side, side)
        stored[f"{conv}.weight"] = rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))
        stored |= {f"{norm}.{name}": rng.uniform(0.7, 1.4, width) for name in ("weight", "running_var")}
        stored |= {f"{norm}.{name}": rng.normal(0, 0.1, width) for name in ("bias", "running_mean")}
    folder.mkdir(parents=True, exist_ok=True)
    pytest.importorskip("safetensors.numpy").save_file(
        {name: values.astype(np.float32) for name, values in stored.items()}, folder / FILE
    )
    return folder
