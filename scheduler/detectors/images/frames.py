"""Reads picture files, and brings them to the size that a model works at."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from brb.errors import InputError

MAX_PIXELS = 64_000_000
LEAST_SIDE_PX = 16

Pixels = NDArray[np.float32]
"""Rows by columns, then by red, green and blue if it has colour. From 0 to 1."""
Size = tuple[int, int]
"""Width and height."""

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_LONGEST_KEPT_PX = 960
_MOST_ELONGATED = 8


def read_frame(path: Path) -> Image.Image:
    """Upright, in RGB, and shrunk if it is large."""
    with path.open("rb") as handle, warnings.catch_warnings(action="ignore"):
        try:
            stored = Image.open(handle, formats=_FORMATS)
            _check_size(*stored.size)
            stored.draft("RGB", fitting(stored.size, _LONGEST_KEPT_PX))
            frame = ImageOps.exif_transpose(stored)
            if frame.mode.startswith(("I", "F")):  # thermal cameras: `convert` would clip at 255
                values = np.nan_to_num(np.asarray(frame, np.float64), posinf=0, neginf=0).clip(0)
                frame = Image.fromarray((values * 255 / (values.max() or 1)).round().astype(np.uint8))
            return frame.convert("RGB").resize(fitting(frame.size, _LONGEST_KEPT_PX), reducing_gap=2)
        except InputError:
            raise
        except Image.DecompressionBombError:
            raise InputError(f"the picture has over {MAX_PIXELS:,} pixels", "Shrink it.") from None
        except (OSError, SyntaxError, TypeError, ValueError):
            remedy = "Export it again as JPEG, PNG, BMP, TIFF or WebP."
            raise InputError("this is not a readable picture, or it is cut short", remedy) from None


def _check_size(width: int, height: int) -> None:
    problem = f"the picture has {width:,} × {height:,} pixels"
    if width * height > MAX_PIXELS:
        raise InputError(problem, f"Shrink it to at most {MAX_PIXELS:,} in all.")
    if min(width, height) < max(LEAST_SIDE_PX, max(width, height) / _MOST_ELONGATED):
        remedy = (
            f"Give at least {LEAST_SIDE_PX} a side, and one side at most {_MOST_ELONGATED} times the other."
        )
        raise InputError(problem, remedy)


def fitting(size: Size, longest_px: int) -> Size:
    scale = min(longest_px / max(size), 1)
    return round(size[0] * scale), round(size[1] * scale)


def in_cells(size: Size, areas_px: tuple[int, int], cell_px: int) -> Size:
    """The nearest size of whole cells, once the area is brought into a range."""
    area_px = size[0] * size[1]
    scale = np.sqrt(np.clip(area_px, *areas_px) / area_px) / cell_px
    return cell_px * max(round(size[0] * scale), 1), cell_px * max(round(size[1] * scale), 1)


def pixels(frame: Image.Image, size: Size) -> Pixels:
    return np.asarray(frame.resize(size), np.float32) / np.float32(255)
