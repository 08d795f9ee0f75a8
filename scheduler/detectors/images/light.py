"""Takes a change of daylight out of a frame, by relighting it as a reference frame is lit."""

import numpy as np
from scipy.ndimage import uniform_filter

from brb.arrays import Bools
from scheduler.detectors.images.frames import Pixels

_SHARES = np.linspace(0.02, 0.98, 25)
_ROUNDS = 3
_OUTLIER_MEDIANS = 4
_BURNT_OUT = 0.98
_DARK = 0.05
_MOST_SHADING = 0.5
_WINDOW_PX = 7
_LEAST_CORRELATION = 0.7
_LEAST_SHARE_ALIKE = 0.05


def relit(frame: Pixels, reference: Pixels) -> tuple[Pixels, float]:
    """The frame under the reference's light, and the size of the change, as a mean log ratio.

    Light is a smooth tone curve for each colour, and a slope of brightness across the frame.
    Both are fitted to the pixels that agree with the reference, so an object does not bend them.
    If no detail agrees, the change is not put down to light, and is given as 0.
    """
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, side) for side in frame.shape[:2]), indexing="ij")
    plane = np.stack([rows, columns, np.ones_like(rows)], axis=-1).astype(np.float32)
    seen, wanted, where = (each[::2, ::2].reshape(-1, 3) for each in (frame, reference, plane))
    is_usable = seen.max(axis=1) < max(_BURNT_OUT, np.quantile(seen.max(axis=1), 0.2) + 1e-3)
    is_alike = is_usable & _same_pattern(frame, reference)[::2, ::2].ravel()
    is_known = is_alike.mean() > _LEAST_SHARE_ALIKE
    agrees = trusted = is_alike if is_known else is_usable
    slope = np.zeros(3, np.float32)
    for _ in range(_ROUNDS):
        shaded = seen * _shading(where, slope)
        curves = [_tone_curve(shaded[agrees, colour], wanted[agrees, colour]) for colour in range(3)]
        toned = _toned(shaded, curves)
        error = np.abs(toned - wanted).mean(axis=1)
        agrees = is_usable & (error <= _OUTLIER_MEDIANS * np.median(error[trusted]))
        fitted_slope = slope
        log_ratio = np.log((wanted.mean(axis=1) + _DARK) / (toned.mean(axis=1) + _DARK))
        weight = wanted[agrees].mean(axis=1) + _DARK
        step = np.linalg.lstsq(where[agrees] * weight[:, None], log_ratio[agrees] * weight)[0]
        slope = np.clip(slope + step * [1, 1, 0], -_MOST_SHADING, _MOST_SHADING).astype(np.float32)
    result = _toned(frame * _shading(plane, fitted_slope), curves)
    # A burnt-out pixel says only that the scene is at least so bright.
    result = np.where(frame >= _BURNT_OUT, np.maximum(result, reference), result)
    change = np.abs(np.log((toned + _DARK) / (seen + _DARK)))[agrees].mean()
    return result, float(change) if is_known else 0.0


def _same_pattern(frame: Pixels, reference: Pixels) -> Bools:
    """Where the two show the same detail, whatever their light."""
    first, second = (grey - uniform_filter(grey, _WINDOW_PX) for grey in (frame[..., 1], reference[..., 1]))
    both, *own = (uniform_filter(each, _WINDOW_PX) for each in (first * second, first**2, second**2))
    return np.asarray(both > _LEAST_CORRELATION * np.sqrt(np.abs(own[0] * own[1])) + 1e-6)


def _shading(plane: Pixels, slope: Pixels) -> Pixels:
    return np.asarray(np.exp(plane @ slope)[..., None])


def _tone_curve(seen: Pixels, wanted: Pixels) -> Pixels:
    """Points of a rising curve that takes the quantiles of `seen` close to those of `wanted`."""
    given, target = (np.sort(each)[(_SHARES * len(each)).astype(int)] for each in (seen, wanted))
    given = given + 1e-4 * _SHARES
    unit = (given - given[0]) / np.ptp(given)
    powers = np.vander(unit, 4)
    smooth = np.maximum.accumulate(powers @ np.linalg.lstsq(powers, target)[0])
    gain = np.ptp(smooth) / np.ptp(given)
    return np.array([[given[0] - 1, *given, given[-1] + 1], [smooth[0] - gain, *smooth, smooth[-1] + gain]])


def _toned(values: Pixels, curves: list[Pixels]) -> Pixels:
    colours = [np.interp(values[..., colour], *curve) for colour, curve in enumerate(curves)]
    return np.stack(colours, axis=-1, dtype=np.float32).clip(0, 1)
