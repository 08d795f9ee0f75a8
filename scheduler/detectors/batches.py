"""Works through folders of frames or recordings. A bad file is reported, and the rest go on."""

import logging
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from brb.errors import InputError
from brb.progress import Progress
from scheduler.detectors.calibration import verdicts

MAX_FILES = 200_000

_MOST_WARNINGS = 10
_log = logging.getLogger("brb")

Found = TypeVar("Found")
Files = str | Path | Iterable[str | Path]


@dataclass
class Batch:
    names: dict[Path, str]
    """Each file, and its name in the scores: its path within the folder that was given."""
    folder: Path | None = None
    problems: dict[Path, str] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Files, suffixes: Collection[str]) -> "Batch":
        """A file, some files, or all in and under a folder. Frame 9 comes before frame 10."""
        if not isinstance(given, str | Path):
            if not (names := {Path(file): str(file) for file in given}):
                raise InputError("the list of files is empty", "Give at least one.")
            return cls(names)
        if not (top := Path(given)).exists():
            raise InputError("there is no such file or folder", "Check the path.", file=top)
        if not top.is_dir():
            return cls({top: top.name})
        found = ((path, path.relative_to(top).as_posix()) for path in top.rglob("*"))
        wanted = (
            (path, name)
            for path, name in found
            if path.suffix.casefold() in suffixes and "/." not in f"/{name}" and not path.is_dir()
        )
        pairs = list(islice(wanted, MAX_FILES + 1))
        if not pairs:
            remedy = f"Give a folder with files that end in {', '.join(suffixes)}."
            raise InputError("the folder holds no files of the right kind", remedy, file=top)
        if len(pairs) > MAX_FILES:
            raise InputError(f"the folder holds over {MAX_FILES:,} files", "Split it.", file=top)
        return cls(dict(sorted(pairs, key=lambda pair: _counting_order(pair[1]))), top)

    def thinned(self, most: int) -> "Batch":
        """At most so many of the files, at even steps."""
        pairs = list(self.names.items())
        kept = np.linspace(0, len(pairs) - 1, min(most, len(pairs))).round().astype(int)
        return Batch(dict(pairs[at] for at in kept), self.folder)

    def read(
        self, reader: Callable[[Path], Found], step: str, progress: Progress
    ) -> Iterator[tuple[Path, Found]]:
        """What `reader` makes of each good file. Raises only if there is none."""
        for done, path in enumerate(self.names):
            progress(step, done / len(self.names))
            try:
                if not path.is_file():
                    raise InputError("there is no such file", "Check the path.")
                found = reader(path)
            except OSError as error:
                self._skip(path, InputError(error.strerror or str(error), "Check its permissions."))
            except InputError as error:
                self._skip(path, error)
            else:
                yield path, found
        if len(self.problems) == len(self.names):
            raise InputError(
                f"none of the {len(self.names):,} files can be used", "Replace them.", file=self.folder
            )
        if len(self.problems) > _MOST_WARNINGS:
            _log.warning("Skipped %d files in all.", len(self.problems))

    def _skip(self, path: Path, error: InputError) -> None:
        if len(self.names) == 1:
            raise InputError(error.problem, error.remedy, file=path)
        self.problems[path] = str(error)
        if len(self.problems) <= _MOST_WARNINGS:
            _log.warning("Skipped %s: %s", path, error)

    def scores(self, findings: dict[Path, dict[str, Any]], rate: float, sensor: str) -> pd.DataFrame:
        """A row for each file. A finding has `score`, `evidence` and `age_s`, its age on saving."""
        found = pd.DataFrame([findings.get(path, {}) for path in self.names])
        verdict = verdicts(found.pop("score").to_numpy(dtype=np.float64), rate)
        saved_s = np.array([path.stat().st_mtime if path.exists() else np.nan for path in self.names])
        recorded = pd.to_datetime(saved_s - found.pop("age_s").to_numpy(), unit="s", utc=True)
        evidence = found.pop("evidence").where(verdict["alert"], "")
        return pd.DataFrame(
            {
                "file": [name.encode(errors="replace").decode() for name in self.names.values()],
                **verdict,
                "sensor": [sensor or path.absolute().parent.name for path in self.names],
                "recorded": recorded.strftime("%Y-%m-%dT%H:%M:%S+00:00"),
                **found,
                "evidence": evidence,
                "error": [self.problems.get(path, "") for path in self.names],
            }
        )


def _counting_order(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
