"""Opens compressed files from strangers without unpacking a bomb."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from brb.errors import InputError
from brb.files import MEGABYTE

MAX_RATIO = 200
_ALWAYS_ALLOWED_MB = 20


def check_unpacked_size(path: Path, size: int, limit_mb: int) -> None:
    """Refuse a file whose content has `size` bytes, if that is past the limit or out of all proportion."""
    allowed_mb = min(limit_mb, max(_ALWAYS_ALLOWED_MB, MAX_RATIO * path.stat().st_size / MEGABYTE))
    if size > allowed_mb * MEGABYTE:
        raise InputError(
            f"it unpacks past the limit of {limit_mb:,} MB or {MAX_RATIO} times its own size",
            "Check that it is the right file, or split it.",
            file=path,
        )


def check_archive(path: Path, limit_mb: int) -> None:
    """Refuse a zip file or workbook by the sizes that it declares, past which `zipfile` reads nothing."""
    with unpacking(path), ZipFile(path) as archive:
        check_unpacked_size(path, sum(member.file_size for member in archive.infolist()), limit_mb)


@contextmanager
def unpacking(path: Path) -> Iterator[None]:
    """Turn what a damaged or locked archive raises into a message."""
    try:
        yield
    except InputError:
        raise
    except (BadZipFile, EOFError, LZMAError, OSError, RuntimeError, ValueError, zlib.error) as error:
        if isinstance(error, OSError) and error.errno:  # the disk's trouble, not the file's
            raise
        remedy = "Save or download it again, with no password."
        raise InputError(f"the file cannot be unpacked ({error})", remedy, file=path) from None
