"""What an import has to tell its user."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class LeftOut(NamedTuple):
    place: str
    """Where it is in the source, such as "row 12" or "way 4711"."""
    reason: str
    detail: str = ""


@dataclass
class Findings:
    """The account of one kind of thing from one file. Each row or feature is kept or left out."""

    kind: str
    file: Path
    kept: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    """The site's columns, and where in the source each was read."""
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def leave_out(self, place: str, reason: str, detail: str = "") -> None:
        self.left_out.append(LeftOut(place, reason, detail))

    def by_reason(self) -> dict[str, list[LeftOut]]:
        """What was left out, the commonest reason first."""
        groups = defaultdict(list)
        for item in self.left_out:
            groups[item.reason].append(item)
        return dict(sorted(groups.items(), key=lambda group: -len(group[1])))
