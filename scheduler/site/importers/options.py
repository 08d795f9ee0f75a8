"""What a user can tell an import."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from brb.errors import InputError, did_you_mean
from brb.spelling import column_key
from scheduler.site.importers.vocabulary import FIELDS


@dataclass(frozen=True)
class Options:
    columns: Sequence[str] = ()
    """Each "FIELD=HEADING" or "KIND.FIELD=HEADING". With no heading, the field is not read."""
    crs: str | None = None
    layer: str | None = None
    timezone: str | None = None
    day_first: bool | None = None
    join_m: float | None = None
    add: bool | None = None
    """Whether to keep earlier rows that the file lacks. Unset, only incidents are kept."""
    keep_far: bool = False
    online_words: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.join_m is not None and not 0 <= self.join_m <= 1000:
            raise InputError(f"{self.join_m:g} is out of range", "Give 0 to 1000 metres.", place="--join-m")


class ColumnChoice(NamedTuple):
    kinds: tuple[str, ...]
    """The kinds of file that it may be meant for."""
    field: str
    heading: str


def parse_choice(text: str, kinds: Collection[str]) -> ColumnChoice:
    """One --column, for an import of these kinds of file."""
    left, equals, heading = text.partition("=")
    if not equals:
        raise InputError(f"{text!r} names no field", 'Write it as in name="Camera Site".', place="--column")
    kind, _, field = left.casefold().strip().rpartition(".")
    if kind and kind not in kinds:
        raise InputError(f"no {kind!r} file is being imported", did_you_mean(kind, kinds), place="--column")
    kinds = [kind] if kind else kinds
    field = {"latitude": "lat", "longitude": "lon", "status": "online"}.get(field, column_key(field))
    if not (meant := tuple(kind for kind in kinds if field in FIELDS[kind])):
        remedy = did_you_mean(field, [name for kind in kinds for name in FIELDS[kind]], most_listed=40)
        raise InputError(f"there is no field {field!r}", f"Write FIELD=HEADING. {remedy}", place="--column")
    return ColumnChoice(meant, field, heading.strip())
