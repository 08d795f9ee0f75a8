"""The image detector: learns one camera's normal frames, and shows where a new one departs from them."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from PIL import Image
from scipy.ndimage import zoom

from brb.arrays import Floats
from brb.errors import InputError
from brb.progress import Progress, silent
from scheduler.detectors.batches import Batch, Files
from scheduler.detectors.calibration import KNOT_SCORES, find_knots, rarity, warn_if_thin
from scheduler.detectors.detector import Detector
from scheduler.detectors.images import lens
from scheduler.detectors.images.folds import deal
from scheduler.detectors.images.frames import Pixels, Size, fitting, pixels, read_frame

MIN_FRAMES = 10
MOST_FRAMES = 400
"""Past this, normal frames are taken at even steps."""

_DEFAULT_RATE = 0.01
_MODULES = {"vae": "rebuilding", "patches": "patches"}
_USUAL_SHARE = 0.95
_LEAST_HEAT_STEP = 0.03
_ALARM_SHARES = np.array([1, 0.05, 0.05])  # of the heat, then of each sign of a faulty lens
_PLACES = [
    ["top left", "top", "top right"],
    ["left", "centre", "right"],
    ["bottom left", "bottom", "bottom right"],
]

HeatHandler = Callable[[str, Image.Image, Floats], None]


class ImageDetector(Detector):
    """Takes a picture file, a list of them or a folder. `fit` takes `weights` for the method `patches`."""

    kind = "images"
    unit = "frame"
    methods = tuple(_MODULES)
    suffixes = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")

    @classmethod
    def _fit(
        cls,
        normal: Files,
        method: str,
        rate: float | None,
        rng: np.random.Generator,
        progress: Progress,
        weights: str | Path | None = None,
    ) -> Self:
        if weights and method != "patches":
            raise InputError("only the method 'patches' takes weights", "Add --method patches.")
        batch, way, pretrained = Batch.of(normal, cls.suffixes).thinned(MOST_FRAMES), _way(method), []
        frames, signs, sizes = _normal_frames(batch, way.working_size, progress)
        if method == "patches":
            progress("Loading ResNet-18", None)
            pretrained.append(way.resnet.load_weights(weights))
        folds = deal(frames, way.FOLDS)
        model, held_out = way.learn(frames, folds, rng, progress, *pretrained)
        heats = np.array([held_out[at] for at in range(len(frames))])
        peaks: list[float] = []
        for fold in folds:
            usual = _usual_heat(np.delete(heats, fold, axis=0), way)
            peaks += list((heats[fold] / usual).max(axis=(1, 2)))
        rate = rate or _DEFAULT_RATE
        warn_if_thin(len(frames), rate, "frames")
        steps = (_LEAST_HEAT_STEP, *lens.LEAST_STEPS)
        model |= {
            "sizes": np.array(sizes),
            "usual_heat": _usual_heat(heats, way),
            "knots": np.array(list(map(find_knots, [np.array(peaks), *signs.T], steps))),
        }
        return cls(method, rate, model)

    def score(
        self,
        given: Files,
        *,
        sensor: str = "",
        progress: Progress = silent,
        on_heat: HeatHandler | None = None,
    ) -> pd.DataFrame:
        """Adds where the heat peaks, and the share of the frame that is hot enough to alert.

        `on_heat` is called with each frame's name, picture and heat map.
        """
        batch, findings = Batch.of(given, self.suffixes), {}
        for path, frame in batch.read(read_frame, "Scoring frames", progress):
            findings[path], heat = self._look(frame)
            if on_heat:
                on_heat(batch.names[path], frame, _stretched(heat, frame.size))
        return batch.scores(findings, self.false_alarm_rate, sensor)

    def heat_map(self, file: str | Path) -> Floats:
        """Rows by columns of the frame, shrunk if it is large. Heat above 1 raises an alert."""
        ((_, frame),) = Batch.of([file], self.suffixes).read(read_frame, "", silent)
        return _stretched(self._look(frame)[1], frame.size)

    def _look(self, frame: Image.Image) -> tuple[dict[str, Any], Floats]:
        model, threshold = self.arrays, -np.log10(self.false_alarm_rate)
        size, lens_size = map(tuple, model["sizes"].tolist())
        heat = _way(self.method).heat(model, pixels(frame, size)) / model["usual_heat"]
        raw = [heat.max(), *lens.signs(frame, lens_size)]
        scores = rarity(raw, model["knots"], np.arange(len(raw))) + np.log10(_ALARM_SHARES)
        heat = heat / np.interp(threshold, KNOT_SCORES, model["knots"][0])
        down, across = np.divide(np.unravel_index(heat.argmax(), heat.shape), np.subtract(heat.shape, 1))
        place, area = _PLACES[min(int(3 * down), 2)][min(int(3 * across), 2)], (heat > 1).mean()
        faults = (fault for fault, score in zip(lens.FAULTS, scores[1:], strict=True) if score > threshold)
        evidence = next(faults, f"Unusual over {max(area, 0.01):.0%} of the frame, most at the {place}.")
        finding = {"score": scores.max(), "peak_across": across, "peak_down": down, "area": area}
        return finding | {"evidence": evidence, "age_s": 0}, heat

    def _rehearse(self) -> None:
        if self.arrays["sizes"].max() > 2 * lens.LONGEST_PX:
            raise ValueError("no fit gives this")
        self._look(Image.new("RGB", (32, 32)))


def _way(method: str) -> Any:
    """A method's module. Only `patches` needs JAX to score, so it is loaded on demand."""
    return import_module(f"{__package__}.{_MODULES[method]}")


def _normal_frames(
    batch: Batch, working_size: Callable[[Size], Size], progress: Progress
) -> tuple[list[Pixels], Floats, list[Size]]:
    """The frames, their lens signs, and the size for each of the two. The first frame sets the sizes."""

    def read_if_not_blank(path: Path) -> Image.Image:
        if np.ptp(np.asarray((frame := read_frame(path)).convert("L"))) < 2:
            raise InputError("the frame is blank", "Check the camera, and leave such frames out.")
        return frame

    frames, signs = [], []
    sizes: list[Size] = []
    for _, frame in batch.read(read_if_not_blank, "Reading normal frames", progress):
        sizes = sizes or [working_size(frame.size), fitting(frame.size, lens.LONGEST_PX)]
        frames.append(pixels(frame, sizes[0]))
        signs.append(lens.signs(frame, sizes[1]))
    if len(frames) < MIN_FRAMES:
        remedy = f"Give at least {MIN_FRAMES} normal frames; a few hundred, from all hours, are best."
        raise InputError(f"too few frames to learn from: {len(frames)}", remedy, file=batch.folder)
    return frames, np.array(signs), sizes


def _usual_heat(heats: Floats, way: Any) -> Floats:
    """What each spot often reaches. Edges, trees and busy lanes run hotter than the rest."""
    return np.asarray(way.usual_heat(np.quantile(heats, _USUAL_SHARE, axis=0)))


def _stretched(heat: Floats, size: Size) -> Floats:
    return np.asarray(zoom(heat, np.divide(size[::-1], heat.shape), order=1, mode="nearest"))
