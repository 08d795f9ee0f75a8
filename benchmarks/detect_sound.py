"""Each sound method on two sites, beside a 16-component Gaussian mixture on 40 log-mel bands.

The normal test clips are cut from the training recordings, so false alarms are also counted on unheard ones.
"""

import argparse
import logging
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.mixture import GaussianMixture

from scheduler.detectors import SoundDetector
from scheduler.detectors.sound.spectra import log_mel

RATES = (0.05, 0.1, 0.2)


def baseline_scores(train, test):
    """By the worst frame and by the mean frame: the better of the two is reported."""

    def frames(path):
        return log_mel(*soundfile.read(path, always_2d=True))

    model = GaussianMixture(16, random_state=0).fit(np.vstack(list(map(frames, train))))
    surprise = [-model.score_samples(frames(path)) for path in test]
    return [np.array([pool(each) for each in surprise]) for pool in (np.max, np.mean)]


def ranking(test, scores):
    false_rate, true_rate, _ = roc_curve(test.label, scores, drop_intermediate=False)
    grid = np.linspace(0, 0.1, 1000, endpoint=False)
    found = true_rate[np.searchsorted(false_rate, grid, side="right") - 1]
    faint = (test.label == 0) | (test.anr_db == -12)
    return {
        "AUC": roc_auc_score(test.label, scores),
        "pAUC to 0.1": found.mean(),
        "pAUC to 0.05": found[grid < 0.05].mean(),
        "AUC at -12 dB": roc_auc_score(test.label[faint], scores[faint]),
    }


def scores_of_unheard(folder, own, method, seed):
    """Normal test clips, each by a model that heard no part of its recording."""
    normal = own[own.label == 0]
    recording, scores = normal.source.str.split("-").str[1], []
    for part in np.array_split(np.random.default_rng(seed).permutation(recording.unique().tolist()), 3):
        is_held_out, is_test = recording.isin(part), normal.split == "test"
        train, test = normal.file[~is_held_out & ~is_test], normal.file[is_held_out & is_test]
        detector = SoundDetector.fit(map(folder.joinpath, train), method=method, seed=seed)
        scores += list(detector.score(map(folder.joinpath, test)).score)
    return np.array(scores)


def speed(detector):
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        for rate_hz, channels, name in ((16_000, 1, "a.wav"), (48_000, 2, "b.flac")):
            noise = 0.1 * rng.standard_normal((300 * rate_hz, channels), np.float32)
            soundfile.write(Path(folder, name), noise, rate_hz)
            start = time.process_time()
            detector.score(Path(folder, name))
            times = 300 / (time.process_time() - start)
            print(f"Five minutes, {name[2:]}, {rate_hz} Hz, {channels} channels: {times:.0f} times real time")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--methods", nargs="+", default=SoundDetector.methods[::-1])
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    folder, rows = given.data / "sound", {}
    for site, own in pd.read_csv(folder / "labels.csv").groupby("site"):
        test = own[own.split == "test"]
        train_files, test_files = (
            [folder / name for name in own.file[own.split == s]] for s in ("train", "test")
        )
        rankings = [ranking(test, scores) for scores in baseline_scores(train_files, test_files)]
        rows["baseline GMM", site] = max(rankings, key=lambda row: row["AUC"])
        for method in given.methods:
            start = time.process_time()
            detector = SoundDetector.fit(train_files, method=method, seed=given.seed)
            fit_s = time.process_time() - start
            scores = detector.score(test_files).score.to_numpy()
            false_alarms = {f"false at {r}": (scores[test.label == 0] > -np.log10(r)).mean() for r in RATES}
            unheard = scores_of_unheard(folder, own, method, given.seed)
            false_alarms |= {f"unheard at {r}": (unheard > -np.log10(r)).mean() for r in RATES}
            rows[method, site] = ranking(test, scores) | false_alarms | {"fit CPU s": fit_s}
    table = pd.DataFrame(rows).T
    print(table.sort_index().round(3).to_string(), "\n\nMean of both sites")
    print(table.groupby(level=0, sort=False).mean().round(3).to_string())
    speed(detector)


if __name__ == "__main__":
    main()
