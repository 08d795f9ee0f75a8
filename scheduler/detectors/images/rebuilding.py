"""The method `vae`: heat is the difference between a relit frame and the VAE's rebuilding of it."""

import numpy as np
from scipy.ndimage import gaussian_filter

from brb.arrays import Ints
from brb.progress import Progress
from scheduler.detectors.detector import Arrays
from scheduler.detectors.images import vae
from scheduler.detectors.images.frames import Pixels, Size, in_cells
from scheduler.detectors.images.light import relit

FOLDS = 3

_AREAS_PX = (32 * 32, 160 * 120)
_LATENT_REACH = 3.0
_SMOOTHING_PX, _SPOT_PX = 1.5, 8.0
_GREY_LEVEL = 1 / 255
_SLACK_FOR_LIGHT = 0.08


def working_size(size: Size) -> Size:
    return in_cells(size, _AREAS_PX, vae.CELL_PX)


def learn(
    frames: list[Pixels], folds: list[Ints], rng: np.random.Generator, progress: Progress
) -> tuple[Arrays, dict[int, Pixels]]:
    """The model, and for each frame what `heat` gives under a model that never saw the frame's fold."""
    from scheduler.detectors.images.training import train

    brightness = np.array([frame.mean() for frame in frames])
    usual = np.flatnonzero(brightness >= np.quantile(brightness, 0.5, method="lower"))
    reference = np.median([frames[at] for at in usual], axis=0)
    lit, changes = zip(*(relit(frame, reference) for frame in frames), strict=True)
    stack, every = np.array(lit), np.arange(len(frames))

    def model_of(rows: Ints) -> Arrays:
        mean = stack[rows].mean(axis=0)
        departures = stack - mean
        spread = np.array(departures[rows].std() + _GREY_LEVEL, np.float32)
        return train(departures / spread, rows, rng) | {
            "mean": mean,
            "spread": spread,
            "reference": reference,
        }

    held_out: dict[int, Pixels] = {}
    for done, fold in enumerate(folds):
        progress("Setting the threshold on held-out frames", done / len(folds))
        model = model_of(np.delete(every, fold))
        held_out |= {at: _heat(model, stack[at], changes[at]) for at in fold}
    progress("Learning what is normal", None)
    return model_of(every), held_out


def heat(model: Arrays, frame: Pixels) -> Pixels:
    return _heat(model, *relit(frame, model["reference"]))


def usual_heat(often: Pixels) -> Pixels:
    """A restless spot is forgiven only in part, or nothing in a busy lane would ever show."""
    around = gaussian_filter(often, _SPOT_PX, mode="nearest")
    return np.asarray(np.sqrt(around * np.median(around)) + _GREY_LEVEL)


def _heat(model: Arrays, frame: Pixels, light_change: float) -> Pixels:
    departure = (frame - model["mean"]) / model["spread"]
    latent = vae.encode(model, departure[None])[0].clip(-_LATENT_REACH, _LATENT_REACH)
    error = (departure - vae.decode(model, latent, *frame.shape[:2])[0]) * model["spread"]
    # Signed errors are averaged first, so that noise and swaying leaves cancel and objects do not.
    error = np.sqrt((gaussian_filter(error, 0.7, axes=(0, 1)) ** 2).mean(axis=2))
    # Relighting is never exact, and brings up the noise of a dark frame.
    return np.asarray(gaussian_filter(error, _SMOOTHING_PX) - _SLACK_FOR_LIGHT * light_change).clip(0)
