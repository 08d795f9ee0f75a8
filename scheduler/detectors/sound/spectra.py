"""Reads recordings a block at a time, as log-mel frames.

Frames have a fixed length in seconds and hold power per hertz, so no rate needs resampling.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import next_fast_len, rfft
from scipy.ndimage import median_filter

from brb.arrays import Floats
from brb.errors import InputError

BANDS = 40
HOP_S = 0.016
SHORTEST_S = 0.25
RATES_HZ = (4_000, 768_000)
BACKGROUND_FRAMES = 187  # 3 s

_LOWEST_HZ, _HIGHEST_HZ = 50.0, 7600.0
_USABLE_SHARE = 0.95  # of half the rate: converters and resamplers cut what lies above
_BLOCK_S = 30
_MOST_SAMPLES_A_BLOCK = 4_000_000
_MARGIN_FRAMES = BACKGROUND_FRAMES + 13  # a median of medians reaches this far
_SILENT_PEAK = 2**-14
_FLOOR_POWER = 1e-13  # ten times the rounding noise of 16 bits at 16 kHz


class Block(NamedTuple):
    """Frames by bands, in decibels. Those outside `own` are there as context, and belong to other blocks."""

    levels_db: Floats
    own: slice
    hop_s: float
    share_read: float

    @property
    def duration_s(self) -> float:
        return len(self.levels_db[self.own]) * self.hop_s


def _band_edges_hz() -> Floats:
    return np.geomspace(_LOWEST_HZ + 700, _HIGHEST_HZ + 700, BANDS + 2) - 700


def band_centres_hz() -> Floats:
    return _band_edges_hz()[1:-1].round(-1)


def bands_heard(rate_hz: int) -> int:
    return int(np.count_nonzero(_band_edges_hz()[2:] <= _USABLE_SHARE * rate_hz / 2 + 1))


@cache
def _filters(rate_hz: int, size: int) -> Floats:
    edges_hz, bins_hz = _band_edges_hz(), np.fft.rfftfreq(size, 1 / rate_hz)
    bins_hz = bins_hz[bins_hz <= _HIGHEST_HZ]
    rows = np.array(
        [np.interp(bins_hz, edges_hz[at : at + 3], [0, 1, 0]) for at in range(bands_heard(rate_hz))]
    )
    return np.asarray((rows / rows.sum(axis=1, keepdims=True)).T)


def log_mel(samples: Floats, rate_hz: int) -> Floats:
    """Samples by channels to frames by bands. Channels add as power, so none cancels another."""
    window = np.hanning(2 * round(HOP_S * rate_hz) + 1)[:-1].astype(np.float32)
    size = next_fast_len(len(window), real=True)
    filters = _filters(rate_hz, size)
    frames = sliding_window_view(samples, len(window), axis=0)[:: len(window) // 2]
    power = (
        np.abs(rfft((frames - frames.mean(axis=2, keepdims=True)) * window, size)[:, :, : len(filters)]) ** 2
    )
    return np.asarray(
        10 * np.log10(power.mean(axis=1) @ filters / (rate_hz * window @ window) + _FLOOR_POWER)
    )


def background(values: Floats) -> Floats:
    """The median over the seconds around each frame."""
    return np.asarray(median_filter(values, min(BACKGROUND_FRAMES, 2 * len(values) - 1)))


def read_blocks(path: Path) -> Iterator[Block]:
    """Raises for a file that is damaged, too short or, once all of it is read, silent."""
    try:
        with path.open("rb") as handle, soundfile.SoundFile(handle) as recording:
            yield from _blocks(recording)
    except soundfile.LibsndfileError as error:
        problem = f"this is not a readable recording ({error.error_string.rstrip('.')})"
        raise InputError(problem, "Export it again as WAV, FLAC or OGG.") from None


def _blocks(recording: soundfile.SoundFile) -> Iterator[Block]:
    rate_hz = recording.samplerate
    if not RATES_HZ[0] <= rate_hz <= RATES_HZ[1]:
        raise InputError(f"a rate of {rate_hz:,} Hz is out of range", "Record at 16,000 Hz or more.")
    hop = round(HOP_S * rate_hz)
    size = min(_BLOCK_S * rate_hz, _MOST_SAMPLES_A_BLOCK // recording.channels)
    samples, levels_db = np.empty((0, recording.channels), np.float32), np.empty((0, bands_heard(rate_hz)))
    done, peak, total = 0, 0.0, 0
    while len(fresh := recording.read(size, dtype="float32", always_2d=True)):
        if not np.abs(fresh).max() < 1e10:
            raise InputError("the recording holds samples that are not numbers", "Export it again.")
        samples, peak, total = (
            np.concatenate([samples, fresh]),
            max(peak, np.ptp(fresh) / 2),
            total + len(fresh),
        )
        if len(samples) >= 2 * hop:
            frames = log_mel(samples, rate_hz)
            samples, levels_db = samples[len(frames) * hop :], np.concatenate([levels_db, frames])
        if len(levels_db) > 5 * _MARGIN_FRAMES:
            yield Block(
                levels_db,
                slice(done, len(levels_db) - _MARGIN_FRAMES),
                hop / rate_hz,
                total / recording.frames,
            )
            levels_db, done = levels_db[-2 * _MARGIN_FRAMES :], _MARGIN_FRAMES
    if total < SHORTEST_S * rate_hz:
        raise InputError(f"the recording lasts {total / rate_hz:.2f} s", f"Give at least {SHORTEST_S} s.")
    if peak <= _SILENT_PEAK:
        raise InputError("the recording is silent", "Check the microphone and its cable.")
    yield Block(levels_db, slice(done, len(levels_db)), hop / rate_hz, 1)
