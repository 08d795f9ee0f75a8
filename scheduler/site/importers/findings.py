"""What an import has to tell its user."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

RECORDS = "imported"
"""The folder in a site that has each table as last imported, and the lists of what an import did."""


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
    unit: str
    """What `kept` counts, such as "rows" or "ways"."""
    kept: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    """The site's columns, and where in the source each was read."""
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lists: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Longer accounts, by name, which are written to files."""

    def leave_out(self, place: str, reason: str, detail: str = "") -> None:
        self.left_out.append(LeftOut(place, reason, detail))

    def by_reason(self) -> dict[str, list[LeftOut]]:
        """What was left out, the commonest reason first."""
        groups = defaultdict(list)
        for item in self.left_out:
            groups[item.reason].append(item)
        return dict(sorted(groups.items(), key=lambda group: -len(group[1])))

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every list, by its path in the site."""
        left_out = pd.DataFrame(self.left_out, columns=LeftOut._fields).assign(file=self.file.name)
        lists = {"left_out": left_out, **self.lists}
        return {f"{RECORDS}/{self.kind}_{name}.csv": table for name, table in lists.items()}

    def list_files(self) -> list[str]:
        return [name for name, table in self.tables().items() if len(table)]

    def as_json(self) -> dict[str, object]:
        return {
            "kind": self.kind,
            "file": str(self.file),
            "unit": self.unit,
            "kept": self.kept,
            "columns": self.columns,
            "left_out": [item._asdict() for item in self.left_out],
            "notes": self.notes,
            "lists": self.list_files(),
        }


def listed(items: Sequence[str], most: int = 8) -> str:
    return ", ".join(items[:most]) + " and others" * (len(items) > most)
