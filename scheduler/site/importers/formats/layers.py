"""Chooses among the layers of a file."""

from pathlib import Path

from brb.errors import InputError, did_you_mean
from brb.spelling import find_name


def chosen_part(path: Path, names: list[str], fitting: list[str], wanted: str | None) -> str:
    """The layer, sheet or archived file to read: the one that was asked for, or the only one that fits."""
    if wanted is not None and len(names) > 1:
        if (position := find_name(wanted, names)) is None:
            raise InputError(f"there is no layer {wanted!r}", did_you_mean(wanted, names), file=path)
        return names[position]
    if not fitting:
        raise InputError("there is nothing to import in it", "Check that it is the right file.", file=path)
    if len(fitting) > 1:
        listed = ", ".join(map(repr, fitting[:20]))
        raise InputError(f"it has several layers: {listed}", "Choose one with --layer.", file=path)
    return fitting[0]
