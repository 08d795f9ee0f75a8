"""Changes several of a site's files as one.

The new files are gathered in a folder, and renaming that folder decides the change. They are then moved
into place. If that is interrupted, whoever opens the site next moves the rest.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from brb.files import staged_files

_GATHERING, _DECIDED = ".change-being-written", ".change-to-finish"


def change_site(folder: Path, new_files: Path) -> None:
    """Replace the site's files by their namesakes under `new_files`: all of them, or none."""
    is_new = not folder.exists()
    for name in _names(new_files):
        if (folder / name).exists():
            (folder / name).open("rb+").close()  # fails now if it is read-only, or held by a spreadsheet
    shutil.rmtree(folder / _GATHERING, ignore_errors=True)
    try:
        with staged_files(folder / _GATHERING) as staged:
            for name in _names(new_files):
                (staged / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(new_files / name, staged / name)
                if (folder / name).exists():
                    shutil.copymode(folder / name, staged / name)
        (folder / _GATHERING).rename(folder / _DECIDED)
    except BaseException:
        shutil.rmtree(folder / _GATHERING, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        raise
    finish_change(folder)


def finish_change(folder: Path) -> None:
    """Move the files of a decided change into place, if there is one."""
    if not (decided := folder / _DECIDED).is_dir() or decided.is_symlink():
        return
    with suppress(FileNotFoundError):  # another reader has finished first
        for name in _names(decided):
            (folder / name).parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                (decided / name).replace(folder / name)
    shutil.rmtree(decided, ignore_errors=True)


def _names(folder: Path) -> list[Path]:
    return [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
