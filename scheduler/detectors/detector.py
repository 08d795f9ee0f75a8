"""What the three detectors share: their calls, their settings and their model file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self
from zipfile import ZipFile

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from brb.errors import InputError, did_you_mean
from brb.files import MEGABYTE, check_readable, staged_file
from brb.progress import Progress, silent
from scheduler.detectors.extra import needing_extra

FORMAT = 1
MODEL_LIMIT_MB = 2000

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Detector(ABC):
    """A fitted model. Its file is a NumPy `.npz` archive of plain arrays, so opening one runs no code."""

    kind: ClassVar[str]
    unit: ClassVar[str]
    """What a row of scores stands for."""
    methods: ClassVar[tuple[str, ...]]
    """The default comes first."""
    suffixes: ClassVar[tuple[str, ...]] = ()
    """The files that it looks for in a folder."""

    method: str
    false_alarm_rate: float
    arrays: Arrays

    @classmethod
    def fit(
        cls,
        normal: Any,
        *,
        method: str | None = None,
        false_alarm_rate: float | None = None,
        seed: int = 0,
        progress: Progress = silent,
        **options: Any,
    ) -> Self:
        """Learn from normal data. `false_alarm_rate` is the share of such data that may raise an alert."""
        method = (method or cls.methods[0]).casefold()
        if method not in cls.methods:
            raise InputError(f"{method!r} is not a method for {cls.kind}", did_you_mean(method, cls.methods))
        if false_alarm_rate is not None:
            _check_rate(false_alarm_rate)
        if seed < 0:
            raise InputError(f"the seed {seed} is negative", "Give a whole number from 0 up.")
        rng = np.random.default_rng(seed)
        with needing_extra():
            return cls._fit(normal, method, false_alarm_rate, rng, progress, **options)

    @classmethod
    @abstractmethod
    def _fit(
        cls, normal: Any, method: str, rate: float | None, rng: np.random.Generator, progress: Progress
    ) -> Self: ...

    @abstractmethod
    def score(self, given: Any, *, sensor: str = "", progress: Progress = silent) -> pd.DataFrame:
        """A row for each reading or file: `time` or `file`, `score`, `alert`, then the evidence.

        `sensor` is the id in a site's sensors.csv or cameras.csv that all of it comes from.
        """

    @abstractmethod
    def _rehearse(self) -> None:
        """Score something made up, which fails if an array is missing or has the wrong shape."""

    def with_rate(self, false_alarm_rate: float) -> Self:
        """The same model with another threshold. Scores do not change."""
        _check_rate(false_alarm_rate)
        return replace(self, false_alarm_rate=false_alarm_rate)

    def save(self, path: str | Path) -> None:
        header = {"format": FORMAT, "kind": self.kind, "method": self.method, "rate": self.false_alarm_rate}
        contents: dict[str, Any] = header | self.arrays
        with staged_file(Path(path)) as scratch, scratch.open("wb") as handle:
            np.savez_compressed(handle, **contents)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        path = Path(path)
        check_readable(path, MODEL_LIMIT_MB)
        make_one = f"`brb detect {cls.kind} fit` makes one."
        try:
            arrays = _read_arrays(path)
            if (version := int(arrays.pop("format"))) > FORMAT:
                problem = f"the model has format {version}, and this version reads up to {FORMAT}"
                raise InputError(problem, "Upgrade brb-scheduler, or fit the model again.", file=path)
            if (kind := str(arrays.pop("kind"))) != cls.kind:
                remedy = f"Use `brb detect {kind} score`, or give a model of {cls.kind}: {make_one}"
                raise InputError(f"this is a model of {kind}, not of {cls.kind}", remedy, file=path)
            detector = cls(str(arrays.pop("method")), float(arrays.pop("rate")), arrays)
            if detector.method not in cls.methods or not 0 < detector.false_alarm_rate < 1:
                raise ValueError("no fit gives this")
            with needing_extra():
                detector._rehearse()
        except (InputError, PermissionError):
            raise
        except Exception:  # noqa: BLE001  The zip and array readers raise a dozen kinds for a damaged file.
            raise InputError("this is not a detector model, or it is damaged", make_one, file=path) from None
        return detector


def _check_rate(rate: float) -> None:
    if not 1e-9 <= rate <= 0.5:
        remedy = "Give a share above 0 and up to 0.5: 0.01 is one in a hundred."
        raise InputError(f"a false-alarm rate of {rate:g} is out of range", remedy)


def _read_arrays(path: Path) -> Arrays:
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MODEL_LIMIT_MB * MEGABYTE:
            raise ValueError("it unpacks to more than any model does")
    with np.load(path, allow_pickle=False) as contents:
        return {name: np.asarray(contents[name]) for name in contents.files}
