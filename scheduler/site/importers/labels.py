"""Finds the ids and names in a file, and keeps the ids that an import makes up the same next time."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from brb.arrays import Bools, Objects
from brb.spelling import BLANKS
from scheduler.site.importers.findings import Findings, listed
from scheduler.site.importers.intake import Intake

RENUMBERED = "The file numbers its rows differently from last time. The site's ids and corrections stay put."

_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d])[\w.#-]{2,24}")
_WORDS = re.compile(r"[^\W\d_]{2}")
_NO_NAME = re.compile(
    r"://|^www\.|\.(jpe?g|png)$|<\w|^\{|^(multi)?(point|linestring) ?\(|^[(\[]?-?\d+[-/.]\d+[-/.,]",
    re.IGNORECASE,
)


def read_ids(intake: Intake) -> Objects:
    """The id column, or failing that one of unique codes such as "cam12". Blank where there is none."""

    def unique_share(key: str) -> float:
        return len(set(intake.table.text(key)) - {""}) / len(intake.table)

    def mostly_unique(key: str) -> bool:
        filled = int(np.count_nonzero(intake.table.text(key) != "")) / len(intake.table)
        return unique_share(key) >= 0.5 * filled > 0.1 and intake.share(key, lambda text: "://" in text) < 0.5

    def has_codes(key: str) -> bool:
        return intake.share(key, _CODE.fullmatch) >= 0.9 and unique_share(key) > 0.95

    key = intake.column("id", mostly_unique, otherwise=has_codes)
    return _cells(intake, key)


def read_names(intake: Intake, *, guess: bool) -> Objects:
    """The name column, or failing that, if `guess`, the first in which most rows have their own words."""

    def has_names(key: str) -> bool:
        return intake.share(key, _NO_NAME.search) < 0.5 and bool(intake.examples(key))

    def has_own_words(key: str) -> bool:
        is_varied = len(set(intake.examples(key))) > max(0.5 * len(intake.sample), 1)
        return is_varied and has_names(key) and intake.share(key, _WORDS.search) > 0.5

    key = intake.column("name", has_names, otherwise=has_own_words if guess else None)
    return np.array([" ".join(name.split()) for name in _cells(intake, key)], dtype=object)


def _cells(intake: Intake, key: str | None) -> Objects:
    texts = intake.table.text(key) if key else [""] * len(intake.table)
    return np.array(["" if text.casefold() in BLANKS else text for text in texts], dtype=object)


def fill_ids(ids: Sequence[str], stems: Sequence[str], taken: Collection[str]) -> list[str]:
    """Give each blank or repeated id its stem and the lowest number that is free."""
    used, seen, filled = {*taken, *ids}, {""}, []
    last: Counter[str] = Counter()
    for name, stem in zip(ids, stems, strict=True):
        if name in seen:
            last[stem] = max(last[stem], stem.endswith("-") and stem[:-1] in used)  # after A comes A-2
            while name in used:
                last[stem] += 1
                name = f"{stem}{last[stem]}"
        used.add(name)
        seen.add(name)
        filled.append(name)
    return filled


def note_taken(found: Findings, ids: Objects, is_taken: Bools) -> Bools:
    """Two owners' lists both count from 1, and adding the second must not overwrite the first."""
    if is_taken.any():
        taken = listed(ids[is_taken].tolist())
        found.notes.append(f"Ids that the site uses for other {found.kind}, so these get -2: {taken}.")
    return is_taken


def are_renumbered(
    ids: Sequence[str], keys: Sequence[object], earlier: Sequence[str], earlier_keys: Sequence[object]
) -> bool:
    """Whether a number now stands on a thing that had another, as when an export counts its rows afresh."""
    key_by_id, known = dict(zip(earlier, earlier_keys, strict=True)), set(earlier_keys)
    return any(
        name.isdecimal() and key in known and key_by_id.get(name, key) != key
        for name, key in zip(ids, keys, strict=True)
    )


def earlier_ids(keys: Sequence[object], earlier_keys: Sequence[object], earlier: Sequence[str]) -> list[str]:
    """For each key, the id that had it in the last import, or blank. Equal keys are paired in their order."""
    waiting: dict[object, list[str]] = {}
    for key, name in zip(earlier_keys[::-1], earlier[::-1], strict=True):
        waiting.setdefault(key, []).append(name)
    return [waiting[key].pop() if waiting.get(key) else "" for key in keys]
