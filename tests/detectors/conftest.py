from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from benchmarks.detect_scenes import write_frames
from scheduler import detectors
from scheduler.detectors.detector import Detector
from tests.detectors import made_up

_HAS_EXTRA = all(map(find_spec, ("jax", "soundfile")))
collect_ignore = [] if _HAS_EXTRA else ["test_contract.py", "test_images.py", "test_sound.py"]


@dataclass
class Fitted:
    detector: Detector
    model: Path
    normal: Path
    new: Path
    """Normal data, but for the last file, or the last three readings of `north`."""


def _fitted(kind, folder, normal, new, **options):
    if kind != "CountsDetector" and not _HAS_EXTRA:
        pytest.skip("needs the extra `detect`")
    detector = getattr(detectors, kind).fit(normal, **options)
    detector.save(folder / "model")
    return Fitted(detector, folder / "model", normal, new)


@pytest.fixture(scope="session")
def counts(tmp_path_factory):
    folder, new = tmp_path_factory.mktemp("counts"), made_up.counts(1, 1, "2024-02-05")
    made_up.counts(0).to_csv(folder / "normal.csv")
    new.iloc[-3:, 0] += 400
    new.to_csv(folder / "new.csv")
    return _fitted("CountsDetector", folder, folder / "normal.csv", folder / "new.csv")


@pytest.fixture(scope="session")
def sound(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("sound"), np.random.default_rng(0)
    normal = made_up.write_clips(folder / "normal", [made_up.hum(rng, 1) for _ in range(90)])
    clips = [made_up.hum(rng, 2), made_up.hum(rng, 2), made_up.with_whistle(made_up.hum(rng, 2), 1)]
    return _fitted("SoundDetector", folder, normal, made_up.write_clips(folder / "new", clips))


@pytest.fixture(scope="session")
def vae(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("vae"), np.random.default_rng(0)
    normal, new = write_frames(folder / "normal", made_up.street(rng, 120)), made_up.street(rng, 3)
    new[-1] = made_up.with_box(new[-1])
    return _fitted("ImageDetector", folder, normal, write_frames(folder / "new", new))


@pytest.fixture(scope="session")
def patches(tmp_path_factory, vae):
    folder = tmp_path_factory.mktemp("patches")
    weights = made_up.write_resnet(folder / "resnet")
    return _fitted("ImageDetector", folder, vae.normal, vae.new, method="patches", weights=weights)


@pytest.fixture
def fitted(request):
    return request.getfixturevalue(request.param)
