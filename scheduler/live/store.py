"""The room's SQLite database. A change is on the disk before anyone is told that it was made."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from brb.errors import InputError

FORMAT = 1
FILE_NAME = "room.sqlite"

_APPLICATION_ID = 0x42524253  # "BRBS"
_WAIT_FOR_OTHER_WRITER_S = 10


class Store:
    """Safe to share between threads, and to open while a server has it open."""

    def __init__(self, site_folder: Path) -> None:
        if not (site_folder / "site.toml").is_file():
            raise InputError("this is not a site: it has no site.toml", "Check the path.", file=site_folder)
        self.path = site_folder / FILE_NAME
        self._lock = threading.RLock()
        if not self.path.exists():
            self.path.touch(0o600)  # it holds patrol routes and password hashes
        self._connection = self._connect()
        try:
            self._prepare()
        except sqlite3.DatabaseError as error:
            self.close()
            remedy = "Check the disk. If the file is damaged, put a backup in its place, or move it away."
            raise InputError(f"the database cannot be opened ({error})", remedy, file=self.path) from None
        except InputError:
            self.close()
            raise

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, _WAIT_FOR_OTHER_WRITER_S, isolation_level=None, check_same_thread=False
        )
        connection.row_factory = sqlite3.Row
        connection.create_function("casefold", 1, str.casefold, deterministic=True)
        return connection

    def _prepare(self) -> None:
        owner, version = (self.rows(f"PRAGMA {name}")[0][0] for name in ("application_id", "user_version"))
        is_new = not self.rows("SELECT 1 FROM sqlite_master LIMIT 1")
        if not is_new and owner != _APPLICATION_ID:
            raise InputError("this database belongs to another program", "Move it away.", file=self.path)
        if version > FORMAT:
            problem = f"the database has format {version}, and this version reads up to {FORMAT}"
            raise InputError(problem, "Upgrade brb-scheduler.", file=self.path)
        self._connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        if is_new:
            tables = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            marks = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
            self._connection.executescript(f"BEGIN IMMEDIATE; {tables} {marks} COMMIT;")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of it or none. A transaction inside another is part of the outer one."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE")
            try:
                yield
                self._connection.commit()
            except BaseException:
                self._connection.rollback()
                raise

    def write(self, statement: str, *values: object) -> int:
        """Returns how many rows changed."""
        return self.write_many(statement, [values])

    def write_many(self, statement: str, rows: Iterable[Sequence[object]]) -> int:
        with self.transaction():
            return self._connection.executemany(statement, rows).rowcount

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()

    def row(self, query: str, *values: object) -> sqlite3.Row | None:
        return next(iter(self.rows(query, *values)), None)

    def scan(self, query: str, *values: object) -> list[sqlite3.Row]:
        """For a query that may be slow: it has a connection to itself, so it holds nothing else up."""
        with closing(self._connect()) as connection:
            return connection.execute(query, values).fetchall()

    def setting(self, name: str, default: Any = None) -> Any:
        found = self.row("SELECT value FROM settings WHERE name = ?", name)
        return json.loads(found["value"]) if found else default

    def set_setting(self, name: str, value: object) -> None:
        self.write("REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))
