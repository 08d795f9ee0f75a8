"""The sound detector: learns a place's normal sound, and finds events in recordings of any length."""

import logging
from heapq import heappop, heappush
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.ndimage import find_objects, label, maximum_filter1d

from brb.arrays import Bools, Floats, Ints
from brb.errors import InputError
from brb.progress import Progress, silent
from scheduler.detectors.batches import Batch, Files
from scheduler.detectors.calibration import find_knots, rarity, warn_if_thin
from scheduler.detectors.detector import Detector
from scheduler.detectors.sound.scoring import Frames, alarm_shares, frame_scores, learn
from scheduler.detectors.sound.spectra import HOP_S, Block, band_centres_hz, read_blocks

MIN_NORMAL_S = 8
MOST_NORMAL_S = 1800
"""Past this, blocks of the normal sound are drawn at random."""

_DEFAULT_RATE = 0.05
_FOLDS = 8
"""With fewer, a fold's autoencoder is much worse than the final one, and sets the threshold too high."""
_WINDOW_RANGE_S = (0.5, 10.0)
_WANTED_WINDOWS = 36
_EVENT_EDGE_SCORE = 1.0
_EVENT_GAP_FRAMES = 19  # 0.3 s
_MOST_EVENTS_LISTED = 1000


class SoundDetector(Detector):
    """Takes a recording, a list of them or a folder. The false-alarm rate is per file, however long."""

    kind = "sound"
    unit = "recording"
    methods = ("blend", "neyman-pearson", "reconstruction", "mixture")
    suffixes = (".wav", ".flac", ".ogg", ".oga", ".opus", ".aiff", ".aif", ".mp3")

    @classmethod
    def _fit(
        cls, normal: Files, method: str, rate: float | None, rng: np.random.Generator, progress: Progress
    ) -> Self:
        blocks = _normal_blocks(Batch.of(normal, cls.suffixes), rng, progress)
        bands = min(block.levels_db.shape[1] for block in blocks)
        blocks = [block._replace(levels_db=block.levels_db[:, :bands]) for block in blocks]
        pieces = [Frames.of(block).part(block.own) for block in blocks]
        joined: list[Any] = [np.concatenate(views, dtype=np.float32) for views in zip(*pieces, strict=True)]
        frames = Frames(*joined)
        lengths = np.array([len(piece.rise_db) for piece in pieces])
        windows, starts = _windows(lengths), lengths.cumsum() - lengths
        held_out, every_frame = [], np.arange(len(frames.rise_db))
        for fold, own in enumerate(np.array_split(windows, _FOLDS)):
            progress("Setting the threshold on held-out sound", fold / _FOLDS)
            model = learn(frames.part(np.delete(every_frame, slice(own[0, 0], own[-1, 1]))), method, rng)
            first, last = np.searchsorted(starts, own[[0, -1], 0], side="right") - 1
            raw = np.hstack([frame_scores(model, method, piece) for piece in pieces[first : last + 1]])
            held_out += [raw[:, start:end].max(axis=1) for start, end in own - starts[first]]
        progress("Learning what is normal", None)
        rate = rate or _DEFAULT_RATE
        warn_if_thin(len(held_out), rate, "stretches of sound")
        levels_db = frames.context_db[:, bands : 2 * bands]
        arrays = {
            "knots": np.array([find_knots(row, 0.01 * np.median(row)) for row in np.transpose(held_out)]),
            "window_frames": np.diff(windows).mean(),
            "band_covariance": np.cov(levels_db.T),
        }
        return cls(method, rate, learn(frames, method, rng) | arrays)

    def score(self, given: Files, *, sensor: str = "", progress: Progress = silent) -> pd.DataFrame:
        """Adds `start_s` and `end_s` of the strongest event, and `events`, which lists them all."""
        batch = Batch.of(given, self.suffixes)
        findings = dict(batch.read(lambda path: self._listen(path, progress), "Scoring recordings", progress))
        return batch.scores(findings, self.false_alarm_rate, sensor)

    def _listen(self, path: Path, progress: Progress) -> dict[str, Any]:
        parts = []
        for block in read_blocks(path):
            frames = Frames.of(self._with_model_bands(block))
            found = (self._rarities(frames), frames.rise_db.max(axis=1), frames.rise_db.argmax(axis=1))
            parts.append([each[block.own] for each in found])
            if len(parts) > 1:
                progress(f"Scoring {path.name}", block.share_read)
        if block.levels_db.shape[1] < len(self.arrays["band_covariance"]):
            message = "%s has a lower rate than the normal sound, so high-pitched events in it are missed."
            logging.getLogger("brb").warning(message, path)
        rarities, rise_db, band = map(np.concatenate, zip(*parts, strict=True))
        in_window = self._among(rarities, 1)
        in_file = self._among(rarities, len(rarities) / float(self.arrays["window_frames"]))
        peak, threshold = int(in_file.max(axis=1).argmax()), -np.log10(self.false_alarm_rate)
        finding = {
            "score": in_file[peak].max(),
            "start_s": np.nan,
            "end_s": np.nan,
            "events": "",
            "evidence": "",
            "age_s": 0,
        }
        if not (events := _events(in_file > threshold, in_window > _EVENT_EDGE_SCORE)):
            return finding
        spans_s = np.round((np.array(events) + 0.5) * block.hop_s, 2)
        start_s, end_s = spans_s[np.searchsorted(np.array(events)[:, 0], peak, side="right") - 1]
        what = f"Unusual sound from {start_s:.1f} to {end_s:.1f} s"
        if rise_db[peak] >= 6:
            what += (
                f", {rise_db[peak]:.0f} dB over the background near {band_centres_hz()[band[peak]]:,.0f} Hz"
            )
        return finding | {
            "start_s": start_s,
            "end_s": end_s,
            "events": "; ".join(f"{start:.2f} to {end:.2f}" for start, end in spans_s[:_MOST_EVENTS_LISTED]),
            "evidence": f"{what}. It is the strongest of {len(events):,} events."
            if events[1:]
            else f"{what}.",
            "age_s": (len(rarities) - events[-1][1]) * block.hop_s,
        }

    def _rarities(self, frames: Frames) -> Floats:
        raw = frame_scores(self.arrays, self.method, frames).T
        return rarity(raw, self.arrays["knots"], np.arange(raw.shape[1]))

    def _among(self, rarities: Floats, windows: float) -> Floats:
        """The scores in a recording of so many windows: each is another chance of a false alarm."""
        chances = windows / np.array(alarm_shares(self.method))
        scores = -np.log10(-np.expm1(chances * np.log1p(-(10.0 ** -np.clip(rarities, 1e-9, 100)))))
        return np.asarray(scores + np.maximum(rarities - 100, 0))

    def _with_model_bands(self, block: Block) -> Block:
        """Bands that the recording's rate cannot hold are foretold from the others."""
        covariance, heard = self.arrays["band_covariance"], block.levels_db.shape[1]
        if heard >= len(covariance):
            return block._replace(levels_db=block.levels_db[:, : len(covariance)])
        mean_db = self.arrays["context_db_mean"].reshape(3, -1)[1]
        slopes = np.linalg.lstsq(covariance[:heard, :heard], covariance[:heard, heard:])[0]
        missing_db = mean_db[heard:] + (block.levels_db - mean_db[:heard]) @ slopes
        return block._replace(levels_db=np.hstack([block.levels_db, missing_db]))

    def _rehearse(self) -> None:
        frames = Frames.of(self._with_model_bands(Block(np.zeros((9, 1)), slice(None), HOP_S, 1)))
        self._among(self._rarities(frames), 1 / float(self.arrays["window_frames"]))


def _normal_blocks(batch: Batch, rng: np.random.Generator, progress: Progress) -> list[Block]:
    """The sound to learn from, in order. Each block draws a lot, and the highest lots stay."""
    kept: list[tuple[float, int, int, Block]] = []
    kept_s, place = 0.0, {path: at for at, path in enumerate(batch.names)}

    def with_file(path: Path) -> tuple[list[tuple[float, int, int, Block]], float]:
        drawn, drawn_s = kept.copy(), kept_s
        for number, block in enumerate(read_blocks(path)):
            heappush(drawn, (rng.random(), place[path], number, block))
            drawn_s += block.duration_s
            while drawn_s > MOST_NORMAL_S:
                drawn_s -= heappop(drawn)[-1].duration_s
        return drawn, drawn_s

    for _, drawn in batch.read(with_file, "Reading normal sound", progress):
        kept, kept_s = drawn
    if kept_s < MIN_NORMAL_S:
        remedy = (
            f"Give at least {MIN_NORMAL_S} s of normal sound; ten minutes or more, from all hours, is best."
        )
        raise InputError(f"{kept_s:.1f} s of sound is too little to learn from", remedy, file=batch.folder)
    return [entry[-1] for entry in sorted(kept, key=lambda entry: entry[1:3])]


def _windows(lengths: Ints) -> Ints:
    """The first and last-plus-one frames of stretches of about equal length. None spans two recordings."""
    wanted = np.clip(lengths.sum() / _WANTED_WINDOWS, *np.divide(_WINDOW_RANGE_S, HOP_S))
    starts = [
        np.linspace(end - length, end, max(round(length / wanted), 1), endpoint=False, dtype=np.int64)
        for length, end in zip(lengths, lengths.cumsum(), strict=True)
    ]
    edges = np.concatenate([*starts, [lengths.sum()]])
    return np.column_stack([edges[:-1], edges[1:]])


def _events(is_alert: Bools, is_raised: Bools) -> list[tuple[int, int]]:
    """The runs of raised frames, joined over short gaps, that hold an alerting frame."""
    # A background that is a little unusual, but raises no alert, must not stretch a sudden event.
    in_event = (is_raised & is_alert.any(axis=0) | is_alert).any(axis=1)
    runs, _ = label(maximum_filter1d(in_event, _EVENT_GAP_FRAMES))
    return [(run.start, run.stop) for (run,) in find_objects(runs * in_event) if is_alert[run].any()]
