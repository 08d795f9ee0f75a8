"""Finds the rule file that a site or a command names."""

from importlib.resources import files
from pathlib import Path

from brb.errors import InputError, did_you_mean

BUNDLED_FOLDER = Path(str(files("scheduler.rules")))


def find_rules(name_or_path: str | Path, folder: Path | None = None) -> Path:
    """The file of that name in `folder`, by default the working one, or else the bundled base."""
    own, names = (folder or Path()) / name_or_path, (str(name_or_path), f"{name_or_path}.yaml")
    for name in names:
        if (path := (folder or Path()) / name).is_file():
            return path
    bundled_by_name = {path.name: path for path in sorted(BUNDLED_FOLDER.glob("*.yaml"))}
    for name in names:
        if name in bundled_by_name:
            return bundled_by_name[name]
    beside = [path.name for path in own.parent.glob("*.y*ml")]
    remedy = did_you_mean(own.name, [*beside, *bundled_by_name])
    raise InputError("there is no such rule file", remedy, file=own)
