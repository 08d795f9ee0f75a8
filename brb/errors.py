"""The one error that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike


class InputError(ValueError):
    """Something that the user can put right. It reads "file, place: problem. Remedy."."""

    def __init__(
        self,
        problem: str,
        remedy: str = "",
        *,
        file: str | PathLike[str] | None = None,
        place: str | None = None,
    ) -> None:
        self.problem = problem
        self.remedy = remedy
        self.file = file
        self.place = place
        where = ", ".join(str(part) for part in (file, place) if part)
        sentences = " ".join(_as_sentence(part) for part in (problem, remedy) if part)
        super().__init__(f"{where}: {sentences}" if where else sentences)


def _as_sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def did_you_mean(word: str, choices: Iterable[str], most_listed: int = 12) -> str:
    """A remedy for an unknown name: its nearest matches, or else what there is to choose from."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(word.casefold(), by_folded, n=3):
        return f"Did you mean {' or '.join(repr(by_folded[match]) for match in close)}?"
    if not by_folded:
        return "There are none to choose from."
    listed = ", ".join(map(repr, list(by_folded.values())[:most_listed]))
    return f"Choose from {listed}{' and others' if len(by_folded) > most_listed else ''}."
