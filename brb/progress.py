"""How long-running functions say what they are doing."""

from collections.abc import Callable

Progress = Callable[[str, float | None], None]
"""Called with the current step in plain words, and the share of it that is done, if known."""


def silent(step: str, share_done: float | None) -> None:
    """The default: report nothing."""
