"""The SQLite file that holds everything a person has told a project."""

import json
import secrets
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from filelock import FileLock

from handful.atomic import atomic_path
from handful.errors import ProjectError

FORMAT_VERSION = 1
FILE_NAME = "project.sqlite"

_APPLICATION_ID = int.from_bytes(b"hndf")
_WAIT_FOR_LOCK_S = 60


class Store:
    """One connection, shared by threads. A change is on disk when its transaction ends.

    The journal is SQLite's default rollback journal, since WAL is not safe on a network share.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self._lock = threading.RLock()
        with self._plain_errors():
            self._db = sqlite3.connect(
                self.path, _WAIT_FOR_LOCK_S, isolation_level=None, check_same_thread=False
            )
            self._check_format()
            self._db.execute("PRAGMA foreign_keys = ON")
            self._db.execute("PRAGMA synchronous = EXTRA")

    @staticmethod
    def create(folder: Path) -> None:
        """Make an empty store in `folder`, unless there is one."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "create.lock"):
                if (folder / FILE_NAME).exists():
                    return
                with (
                    atomic_path(folder / FILE_NAME) as draft,
                    closing(sqlite3.connect(draft)) as db,
                ):
                    db.execute("PRAGMA journal_mode = OFF")
                    db.executescript(files(__package__).joinpath("schema.sql").read_text("utf-8"))
                    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                    db.execute("INSERT INTO settings VALUES ('salt', ?)", [secrets.randbits(62)])
                    db.commit()
        except (OSError, sqlite3.Error) as error:
            raise ProjectError(
                f"The project cannot be created in {folder}: {error}. "
                "Name a place that can be written with --project."
            ) from error

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, with no other writer in between. An inner transaction joins the outer."""
        with self._lock, self._plain_errors():
            if self._db.in_transaction:
                yield
                return
            self._db.execute("BEGIN IMMEDIATE")
            try:
                yield
                self._db.commit()
            finally:
                self._db.rollback()

    def read(self, sql: str, *parameters: Any) -> list[Any]:
        with self._lock, self._plain_errors():
            return self._db.execute(sql, parameters).fetchall()

    def write(self, sql: str, *parameters: Any) -> int:
        """Run one statement, and return the id of the row that it inserted."""
        with self.transaction():
            return self._db.execute(sql, parameters).lastrowid or 0

    def write_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction():
            self._db.executemany(sql, rows)

    def setting(self, key: str, default: Any = None) -> Any:
        found = self.read("SELECT value FROM settings WHERE key = ?", key)
        return json.loads(found[0][0]) if found else default

    def set_setting(self, key: str, value: Any) -> None:
        self.write("INSERT OR REPLACE INTO settings VALUES (?, ?)", key, json.dumps(value))

    def _check_format(self) -> None:
        [(application,)] = self.read("PRAGMA application_id")
        [(version,)] = self.read("PRAGMA user_version")
        if application != _APPLICATION_ID:
            raise ProjectError(f"{self.path} is not a handful project. Restore it from a backup.")
        if version > FORMAT_VERSION:
            raise ProjectError(
                f"{self.path} has format {version}, from a newer handful; this one reads formats "
                f"up to {FORMAT_VERSION}. Upgrade handful. The project is unchanged."
            )

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # our own mistake, not the state of the user's disk
        except sqlite3.DatabaseError as error:
            advice = {
                sqlite3.SQLITE_FULL: "Free some space and try again; earlier labels are safe.",
                sqlite3.SQLITE_BUSY: "Another process is holding it; try again when that ends.",
                sqlite3.SQLITE_CORRUPT: "Restore it from a backup.",
                sqlite3.SQLITE_NOTADB: "Restore it from a backup.",
            }.get(error.sqlite_errorcode & 0xFF, "Check its permissions and the free disk space.")
            raise ProjectError(f"{self.path} cannot be used: {error}. {advice}") from error
