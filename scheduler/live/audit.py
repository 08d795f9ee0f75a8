"""Who did what, when and why. Entries are only ever added, until they pass the retention."""

import io
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from scheduler.live.store import Store

SCHEDULER = "(scheduler)"
COMMAND_LINE = "(command line)"
"""Brackets are not allowed in a user's name, so nobody can pose as these."""

ASSIGNMENT_ACTIONS = ("camera.assign", "camera.take", "camera.release")
DEFAULT_KEEP_DAYS = 90
MOST_KEEP_DAYS = 36_500
DAY_S = 86_400

_COLUMNS = ("id", "time", "who", "action", "subject", "why", "detail")
_ROWS_AT_ONCE = 5_000


class Deed(NamedTuple):
    who: str
    action: str
    subject: str
    why: str
    detail: dict[str, Any]


@dataclass(frozen=True)
class Entry:
    id: int
    time: datetime
    who: str
    action: str
    subject: str
    why: str
    detail: dict[str, Any]


def moment(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s, UTC)


class AuditLog:
    def __init__(self, store: Store) -> None:
        self.store = store

    def record(self, who: str, action: str, subject: str = "", why: str = "", **detail: object) -> None:
        self.record_all([Deed(who, action, subject, why, detail)])

    def record_all(self, deeds: Iterable[Deed]) -> None:
        now_s = time.time()
        self.store.write_many(
            "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            ((now_s, *deed[:-1], json.dumps(deed.detail, ensure_ascii=False)) for deed in deeds),
        )

    @property
    def last_id(self) -> int:
        return int(self.store.rows("SELECT coalesce(max(id), 0) FROM audit")[0][0])

    def find(
        self, text: str = "", automatic: bool = True, before: int | None = None, limit: int = 100
    ) -> list[Entry]:
        """The newest entries that hold some text. `automatic` takes in the tracker's assignments."""
        kinds = "" if automatic else "AND action != 'camera.assign'"
        words = "printf('%s %s %s %s %s', who, action, subject, why, detail)"
        # SQLite's own is quick, but folds the case of ASCII letters alone.
        folded = "lower" if text.isascii() else "casefold"
        rows = self.store.scan(
            f"SELECT * FROM audit WHERE id < ? {kinds} AND instr({folded}({words}), {folded}(?))"
            " ORDER BY id DESC LIMIT ?",
            *(self.last_id + 1 if before is None else before, text, limit),
        )
        return list(map(_entry, rows))

    def assignments_after(self, entry_id: int) -> list[Entry]:
        query = "SELECT * FROM audit NOT INDEXED WHERE id > ? AND action IN (?, ?, ?) ORDER BY id LIMIT ?"
        return list(map(_entry, self.store.rows(query, entry_id, *ASSIGNMENT_ACTIONS, _ROWS_AT_ONCE)))

    def as_csv(self, since_s: float = 0, until_s: float = float("inf")) -> Iterator[str]:
        """The entries, oldest first, a piece at a time."""
        import pandas as pd  # `brb users` shares this module, and starts faster without it

        from brb.tables import write_csv

        yield ",".join(_COLUMNS) + "\n"
        query = "SELECT * FROM audit NOT INDEXED WHERE id > ? AND id <= ? AND time >= ? AND time < ? LIMIT ?"
        done, last = 0, self.last_id
        while rows := self.store.scan(query, done, last, since_s, until_s, _ROWS_AT_ONCE):
            table = pd.DataFrame(map(tuple, rows), columns=_COLUMNS)
            table["time"] = [moment(each).isoformat(timespec="milliseconds") for each in table["time"]]
            write_csv(table, text := io.StringIO())
            yield text.getvalue().partition("\n")[2]
            done = rows[-1]["id"]

    @property
    def keep_days(self) -> int:
        return int(self.store.setting("keep_days", DEFAULT_KEEP_DAYS))

    def set_keep_days(self, who: str, days: int) -> None:
        with self.store.transaction():
            if days != (before := self.keep_days):
                self.store.set_setting("keep_days", days)
                self.record(who, "audit.retention", days=days, before=before)

    def forget_old(self) -> None:
        """Delete the entries past the retention, in pieces so that other writers get their turns."""
        oldest_s = time.time() - self.keep_days * DAY_S
        statement = "DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE time < ? LIMIT ?)"
        while self.store.write(statement, oldest_s, _ROWS_AT_ONCE):
            time.sleep(0.01)


def _entry(row: sqlite3.Row) -> Entry:
    return Entry(**{**row, "time": moment(row["time"]), "detail": json.loads(row["detail"])})
