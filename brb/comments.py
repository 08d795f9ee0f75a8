"""A rule file's comments, each tied to what it is about, so that they outlast edits and other formats."""

from collections.abc import Mapping
from typing import NamedTuple

from brb.spelling import folded, name_of

END = "end"
"""The place of the comments after the last setting."""


class Comment(NamedTuple):
    place: str
    """Such as "attributes > distance > terms". A rule goes by its conditions, since rules get reordered."""
    text: str
    """One line, with its `#`. Empty for a blank line."""
    is_beside: bool = False


def place_within(parent: str, step: str | int, value: object) -> str:
    """The place of the `value` that lies under a key or at a position of `parent`."""
    if isinstance(step, int) and isinstance(value, Mapping) and isinstance(value.get("if"), Mapping):
        pairs = ((folded(name_of(key)), folded(name_of(term))) for key, term in value["if"].items())
        name = ", ".join(sorted(f"{key} is {term}" for key, term in pairs if term != "any")) or "always"
    else:
        name = folded(name_of(value if isinstance(step, int) else step))
    return f"{parent} > {name}" if parent else name
