"""Coverage-guided fuzzing of what the detectors read. It needs `atheris`, which is not made for Windows.

    python -m benchmarks.detect_fuzz wide|long|alerts|model|frame|sound [libFuzzer options]

An input may be refused with `InputError`. Keep anything else in tests/detectors/test_fuzz_findings.py.
"""

import logging
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import atheris
import pandas as pd

# Numba cannot compile a function that has been instrumented.
KERNELS = [f"scheduler.detectors.counts.{name}" for name in ("evidence", "hdp_hmm")]
with atheris.instrument_imports(include=["brb", "scheduler"], exclude=[*KERNELS, "brb.fusion"]):
    from brb.errors import InputError
    from scheduler.detectors import CountsDetector, ImageDetector, SoundDetector
    from scheduler.planning.alerts import read_alerts, with_alerts
    from tests.sites import grid_streets, make_site

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures" / "detectors-format-1"
MODEL = ZipFile(FIXTURES / "counts.model")
WORDS = "e308 nan inf - ; Z +02:00 9999 0001 24:00 date hour time sensor id lat lon x y north alert strength"


def scoring(kind, name):
    detector = kind.load(FIXTURES / f"{name}.model")

    def attempt(path):
        assert detector.score(path).score.notna().all()

    return attempt


def try_model(path):
    """The first byte picks an array, and the rest overwrites its start: checksums would stop more."""
    content, names = path.read_bytes() or b"0", MODEL.namelist()
    with ZipFile(path, "w") as archive:
        for at, name in enumerate(names):
            start = content[1:] if at == content[0] % len(names) else b""
            archive.writestr(name, start + MODEL.read(name)[len(start) :])
    with warnings.catch_warnings(action="ignore"):
        CountsDetector.load(path)


def target(name, folder):
    """What to try, the file's suffix, and a first input."""
    site = make_site(folder / "site", grid_streets(3), sensors=[{"id": "north", "x": 0, "y": 0}])
    now = pd.Timestamp("2024-02-05 12:00")
    return {
        "wide": (
            scoring(CountsDetector, "counts"),
            "csv",
            b"date,hour,north\n2024-02-05,3,7\n2024-02-05,4,9\n",
        ),
        "long": (
            scoring(CountsDetector, "counts"),
            "csv",
            b"time,id,x,y,n\n2024-02-05 03:00Z,north,1,2,7\n2024-02-05 03:00Z,south,3,4,9\n",
        ),
        "alerts": (
            lambda path: with_alerts(site, read_alerts(site, path), now),
            "csv",
            b"time,x,y,sensor,alert,strength\n2024-02-05 11:00,1,2,north,true,0.5\n",
        ),
        "model": (try_model, "model", b"\x06" + MODEL.read("mean.npy")[:128]),
        "frame": (scoring(ImageDetector, "vae"), "png", (FIXTURES / "frame.png").read_bytes()),
        "sound": (scoring(SoundDetector, "sound"), "flac", (FIXTURES / "whistle.flac").read_bytes()),
    }[name]


def main():
    logging.disable()
    warnings.simplefilter("error", RuntimeWarning)
    with TemporaryDirectory() as folder:
        attempt, suffix, seed = target(sys.argv[1], Path(folder))
        (corpus := Path(folder, "corpus")).mkdir()
        (corpus / "seed").write_bytes(seed)
        (words := Path(folder, "words")).write_text("".join(f'"{word}"\n' for word in WORDS.split()))
        options = ["-max_total_time=60", "-timeout=30", "-rss_limit_mb=1500", f"-dict={words}", *sys.argv[2:]]

        def try_input(content):
            (path := Path(folder, f"input.{suffix}")).write_bytes(content)
            with suppress(InputError):
                attempt(path)

        atheris.Setup([sys.argv[0], *options, str(corpus)], try_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
