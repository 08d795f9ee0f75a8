"""Both image methods on tiles and on a highway, beside a per-pixel Gaussian and PCA.

Daylight and lens faults are simulated on normal highway frames that the model did not learn from.
"""

import argparse
import logging
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

from benchmarks.detect_scenes import DAYLIGHT, LENS_FAULTS, read, with_dark_object, write_frames
from scheduler.detectors import ImageDetector

RATES = (0.01, 0.05, 0.1, 0.2)


def baseline_heat(train, test):
    rows = train.reshape(len(train), -1)
    model = PCA(32, random_state=0).fit(rows)
    rebuilt = model.inverse_transform(model.transform(test.reshape(len(test), -1))).reshape(test.shape)
    errors = {"Gaussian": (test - train.mean(axis=0)) / (train.std(axis=0) + 0.01), "PCA": test - rebuilt}
    return {name: gaussian_filter((error**2).mean(axis=3), (0, 2, 2)) for name, error in errors.items()}


def ranking(labels, masks, scores, heat):
    pixel_auc = roc_auc_score(masks[:, ::2, ::2].ravel(), np.array(heat)[:, ::2, ::2].ravel())
    return {"image AUC": roc_auc_score(labels, scores), "pixel AUC": pixel_auc}


def compare(folder, own, methods, options):
    train, test = (
        sorted(folder / name for name in own.file[own.split == each]) for each in ("train", "test")
    )
    truth = own.set_index(own.file.map(folder.joinpath)).loc[test]
    frames = [np.array(list(map(read, files))) for files in (train, test)]
    blank = np.zeros(frames[1].shape[1:3], bool)
    masks = np.array([Image.open(folder / m) if isinstance(m, str) else blank for m in truth["mask"]]) > 0
    rows = {
        name: ranking(truth.label, masks, heat.max(axis=(1, 2)), heat)
        for name, heat in baseline_heat(*frames).items()
    }
    for method in methods:
        heat, start = [], time.process_time()
        detector = ImageDetector.fit(train, method=method, **options[method])
        fitted = time.process_time()
        scores = detector.score(test, on_heat=lambda *found, kept=heat: kept.append(found[2])).score
        cost = {"fit CPU s": fitted - start, "ms a frame": 1000 * (time.process_time() - fitted) / len(test)}
        normal, unusual = (scores[truth.label.to_numpy() == label] for label in (0, 1))
        alarms = {f"false at {rate}": (normal > -np.log10(rate)).mean() for rate in RATES}
        rows[method] = (
            ranking(truth.label, masks, scores, heat) | alarms | {"found at 0.01": (unusual > 2).mean()}
        )
        rows[method] |= cost
    print(pd.DataFrame(rows).T.round(3).to_string(na_rep=""))


def light_and_lens(files, methods, options):
    files = files[:80]  # Later a car comes near, and the threshold that allows for it is easy to stay under.
    fresh = files[2::4]
    changes = {"unchanged": lambda frame, *_: frame} | DAYLIGHT | LENS_FAULTS
    changes["an object, in noisy dusk"] = lambda frame, *rest: DAYLIGHT["noisy dusk"](
        with_dark_object(frame), *rest
    )
    rng, rows = np.random.default_rng(0), {}
    for method in methods:
        detector = ImageDetector.fit(
            [file for file in files if file not in fresh], method=method, **options[method]
        )
        for name, change in changes.items():
            frames = [change(read(file), (at + 1) / len(fresh), rng) for at, file in enumerate(fresh)]
            with TemporaryDirectory() as folder:
                scores = detector.score(write_frames(Path(folder), frames, "jpg"))
            rows.setdefault(name, {})[method] = f"{scores.alert.sum()}/{len(fresh)}"
    print("\nAlerts on highway frames, as each change grows\n", pd.DataFrame(rows).T)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--weights", type=Path, help="A folder with ResNet-18. Without it, it is downloaded")
    parser.add_argument("--methods", nargs="+", default=ImageDetector.methods)
    parser.add_argument("--parts", nargs="+", default=["tile", "highway", "light"])
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    folder = given.data / "images"
    options = {"vae": {"seed": given.seed}, "patches": {"seed": given.seed, "weights": given.weights}}
    for name, own in pd.read_csv(folder / "labels.csv").groupby("set"):
        if name in given.parts:
            print(f"\n{name}: {((own.split == 'test') & (own.label == 0)).sum()} normal test frames")
            compare(folder, own, given.methods, options)
    if "light" in given.parts:
        light_and_lens(sorted((folder / "train" / "highway").iterdir()), given.methods, options)


if __name__ == "__main__":
    main()
