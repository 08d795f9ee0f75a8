"""How unusual each frame is. The autoencoder hears the sound itself; the mixture, what rises in it."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from brb.arrays import Floats, Ints
from scheduler.detectors.detector import Arrays
from scheduler.detectors.sound import autoencoder, mixture
from scheduler.detectors.sound.spectra import Block, background

_SMOOTHING_FRAMES = 3
_SCORE_FRAMES = 7
_MOST_MIXTURE_FRAMES = 20_000
_LEAST_SPREAD_DB = 0.5


class Frames(NamedTuple):
    """A row a frame, in decibels."""

    context_db: Floats
    """The frame's bands, between those just before it and just after it."""
    rise_db: Floats

    @classmethod
    def of(cls, block: Block) -> "Frames":
        background_db = np.column_stack([background(band) for band in block.levels_db.T])
        levels_db, rise_db = (
            uniform_filter1d(values, _SMOOTHING_FRAMES, axis=0)
            for values in (block.levels_db, block.levels_db - background_db)
        )
        around = np.arange(len(levels_db))[:, None] + _SMOOTHING_FRAMES * np.array([-1, 0, 1])
        context_db = levels_db.take(around, axis=0, mode="clip").reshape(len(levels_db), -1)
        return cls(context_db, np.maximum(rise_db, 0))

    def part(self, rows: slice | Ints) -> "Frames":
        return Frames(self.context_db[rows], self.rise_db[rows])


def learn(normal: Frames, method: str, rng: np.random.Generator) -> Arrays:
    model: Arrays = {}
    for name, values in normal._asdict().items():
        model[f"{name}_mean"] = values.mean(axis=0)
        model[f"{name}_spread"] = np.array(max(np.sqrt(values.var(axis=0).mean()), _LEAST_SPREAD_DB))
    context, rise = _standardised(model, normal)
    if method != "mixture":
        from scheduler.detectors.sound import training

        weights = training.train_to_rebuild(context, rng)
        model |= weights if method == "reconstruction" else training.train_to_separate(weights, context, rng)
    if method in ("mixture", "blend"):
        model |= mixture.fit(rng.permutation(rise)[:_MOST_MIXTURE_FRAMES], rng)
    return model


def alarm_shares(method: str) -> tuple[float, ...]:
    """How the false alarms are shared among the rows of `frame_scores`."""
    return (0.8, 0.2) if method == "blend" else (1.0,)


def frame_scores(model: Arrays, method: str, frames: Frames) -> Floats:
    """A column a frame. The blend has two rows, for sudden and for lasting change; the others have one.

    Normal backgrounds vary far more than what rises out of them, so on one scale they would hide it.
    """
    context, rise = _standardised(model, frames)
    if method == "mixture":
        return np.exp([_smoothed(_log_surprise(model, rise))])
    log_error = _smoothed(np.log(autoencoder.error(model, context) + 1e-6))
    if method != "blend":
        return np.exp([log_error])
    lasting = background(log_error)
    return np.exp([(log_error - lasting + _smoothed(_log_surprise(model, rise))) / 2, lasting / 2])


def _log_surprise(model: Arrays, rise: Floats) -> Floats:
    # Half a unit a band is the surprise of any ordinary draw. Without it, quiet frames are magnified.
    return np.asarray(np.log(mixture.surprise(model, rise) + rise.shape[1] / 2))


def _smoothed(values: Floats) -> Floats:
    """Over a tenth of a second. Ordinary frames stand beyond the ends, or those would be the noisiest."""
    usual = background(values)
    return np.asarray(usual + uniform_filter1d(values - usual, _SCORE_FRAMES, mode="constant"))


def _standardised(model: Arrays, frames: Frames) -> list[Floats]:
    return [
        (values - model[f"{name}_mean"]) / model[f"{name}_spread"]
        for name, values in frames._asdict().items()
    ]
