"""The bundled demo site."""

import shutil
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

DEMO_FOLDER = Path(str(files("scheduler.data"))) / "helsinki"


def copy_demo_site(folder: Path) -> bool:
    """Copy the demo to a new folder, whole or not at all. False if there is something there already."""
    if folder.exists():
        return False
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".writing-") as scratch:
        (copy := Path(scratch, "site")).mkdir()
        for path in DEMO_FOLDER.glob("*.*"):
            shutil.copyfile(path, copy / path.name)  # not its mode: an install may be read-only
        copy.rename(folder)
    return True
