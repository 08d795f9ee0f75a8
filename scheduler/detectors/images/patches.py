"""The method `patches`: heat is each patch's distance to the nearest normal one, in ResNet-18 features."""

import numpy as np
from scipy.ndimage import gaussian_filter

from brb.arrays import Bools, Ints
from brb.progress import Progress
from scheduler.detectors.detector import Arrays
from scheduler.detectors.images import resnet
from scheduler.detectors.images.frames import Pixels, Size, in_cells

FOLDS = 10

_AREAS_PX = (128 * 128, 320 * 240)
_BANK_SIZE = 6000
_BANK_ROUNDS = 12
_SKETCH_WIDTH = 64
_BRIGHTNESS, _DARK = 0.45, 0.01
_LEAST_USUAL_HEAT = 0.01


def working_size(size: Size) -> Size:
    """One pixel more than whole cells, so that patches are centred on both edges."""
    width, height = in_cells(size, _AREAS_PX, resnet.CELL_PX)
    return width + 1, height + 1


def learn(
    frames: list[Pixels], folds: list[Ints], rng: np.random.Generator, progress: Progress, weights: Arrays
) -> tuple[Arrays, dict[int, Pixels]]:
    """The model, and for each frame what `heat` gives without the patches of the frame's fold."""
    found = []
    for done, frame in enumerate(frames):
        progress("Learning what is normal", done / len(frames))
        found.append(_features(weights, frame))
    patches = np.reshape(found, (-1, found[0].shape[-1]))
    chosen = _spread_out(patches, rng)
    bank, source = patches[chosen], chosen * len(frames) // len(patches)
    spread = np.array(np.sqrt(bank.var(axis=0).sum()) + 1e-6)
    held_out: dict[int, Pixels] = {}
    for done, fold in enumerate(folds):
        progress("Setting the threshold on held-out frames", done / len(folds))
        is_barred = np.isin(source, fold)
        held_out |= {at: _distances(found[at], bank, is_barred) / spread for at in fold}
    return weights | {"bank": bank, "spread": spread}, held_out


def heat(model: Arrays, frame: Pixels) -> Pixels:
    weights = {name: model[name] for name in resnet.PARTS}
    return np.asarray(_distances(_features(weights, frame), model["bank"]) / model["spread"])


def usual_heat(often: Pixels) -> Pixels:
    return np.asarray(gaussian_filter(often, 1, mode="nearest") + _LEAST_USUAL_HEAT)


def _features(weights: Arrays, frame: Pixels) -> Pixels:
    """Each patch seen upright and upside down: a small mark can slip between the strides of one view."""
    frame = frame * (_BRIGHTNESS / (frame.mean(axis=(0, 1)) + _DARK))
    upright, turned = np.asarray(resnet.features(weights, np.array([frame, frame[::-1, ::-1]])))
    return np.concatenate([upright, turned[::-1, ::-1]], axis=-1)


def _distances(patches: Pixels, bank: Pixels, is_barred: Bools | bool = False) -> Pixels:
    rows = patches.reshape(-1, patches.shape[-1])
    closeness = rows @ bank.T
    closeness -= np.where(is_barred, np.inf, np.einsum("ij,ij->i", bank, bank) / 2)
    return np.asarray(np.linalg.norm(rows - bank[closeness.argmax(axis=1)], axis=1)).reshape(
        patches.shape[:-1]
    )


def _spread_out(patches: Pixels, rng: np.random.Generator) -> Ints:
    """A random few, then round by round those farthest from all chosen, so that rare patches are kept."""
    if len(patches) <= _BANK_SIZE:
        return np.arange(len(patches))
    sketch = patches @ rng.standard_normal((patches.shape[1], _SKETCH_WIDTH), np.float32)
    chosen = [rng.permutation(len(patches))[: _BANK_SIZE // 4]]
    apart = np.full(len(patches), np.inf)
    for _ in range(_BANK_ROUNDS):
        parts = np.array_split(sketch, len(sketch) // 1000)
        apart = np.minimum(apart, np.concatenate([_distances(part, sketch[chosen[-1]]) for part in parts]))
        apart[chosen[-1]] = -1
        chosen.append(np.argsort(-apart, kind="stable")[: _BANK_SIZE * 3 // 4 // _BANK_ROUNDS])
    return np.concatenate(chosen)
