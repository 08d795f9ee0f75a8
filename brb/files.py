"""Reads users' text files, and writes files whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from brb.errors import InputError

MEGABYTE = 1_000_000


def check_readable(path: Path, limit_mb: int) -> None:
    """Refuse a file that is missing, empty or past its size limit, before any of it is read."""
    if not path.is_file():
        found = "this is a folder, not a file" if path.is_dir() else "there is no such file"
        raise InputError(found, "Check the path.", file=path)
    size_mb = path.stat().st_size / MEGABYTE
    if size_mb == 0:
        raise InputError("the file is empty", "Fill it in, or save it again.", file=path)
    if size_mb > limit_mb:
        raise InputError(
            f"the file has {size_mb:,.0f} MB, past the limit of {limit_mb:,} MB",
            "Check that it is the right file, or split it.",
            file=path,
        )


def read_text(path: Path, limit_mb: int) -> str:
    """The text of a UTF-8 file."""
    check_readable(path, limit_mb)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            "the file's encoding is not UTF-8",
            'Save it again as UTF-8 (in Excel, "CSV UTF-8").',
            file=path,
        ) from None


@contextmanager
def staged_files(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files replace their namesakes in `folder` once all are written."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
        yield Path(scratch)
        moves = [
            (written, folder / written.relative_to(scratch))
            for written in sorted(Path(scratch).rglob("*"))
            if written.is_file()
        ]
        for written, target in moves:
            with written.open("rb+") as handle:
                os.fsync(handle.fileno())
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.is_file():
                shutil.copymode(target, written)
        for written, target in moves:
            written.replace(target)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once it is written. A link keeps pointing at the file."""
    if path.exists() and not path.is_file():
        raise InputError("this is a folder or a device", "Give the name of a file to write.", file=path)
    path = path.resolve() if path.is_symlink() else path
    with staged_files(path.parent) as scratch:
        yield scratch / path.name


def refuse_overwriting(output: Path, *inputs: Path) -> None:
    """Stop a command from writing over something that it reads."""
    if output.exists() and any(given.exists() and output.samefile(given) for given in inputs):
        raise InputError("the output would overwrite the input", "Give --out another path.", file=output)
