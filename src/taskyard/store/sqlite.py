"""The SQLite driver."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import apsw

from taskyard.model.errors import StorageError
from taskyard.store.database import BUSY_SECONDS, Database, Row

_APPLICATION_ID = 0x54594244  # "TYBD"


class SqliteDatabase(Database):
    errors = (apsw.Error,)

    def __init__(self, path: Path, *, create: bool = False) -> None:
        super().__init__(str(path))
        if not create:
            self._refuse_if_empty(path)
        flags = apsw.SQLITE_OPEN_READWRITE | (apsw.SQLITE_OPEN_CREATE if create else 0)
        with self.explained():
            self._connection = apsw.Connection(str(path), flags=flags, statementcachesize=256)
            self._cursor = self._connection.cursor()  # Every statement is read to its end, so one serves them all.
        try:
            self._prepare(create=create)
        except BaseException:
            # Closing would otherwise fold the write-ahead log into a file that is to be left as it is.
            self._connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
            self.close()
            raise

    def _refuse_if_empty(self, path: Path) -> None:
        """SQLite would take an empty file for a new database, and delete the log beside it.

        Only `stat` may look: closing a plain descriptor of the file drops this process's locks on it.
        """
        try:
            if os.stat(path).st_size == 0:
                raise self.damaged("the file is empty")
        except FileNotFoundError:
            raise self.damaged("the file is missing") from None

    def _prepare(self, *, create: bool) -> None:
        with self.explained():
            self._connection.set_busy_timeout(BUSY_SECONDS * 1000)
            # Otherwise a statement is planned again whenever a parameter might match a partial index.
            self._connection.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)
            # fullfsync is for macOS, whose plain fsync leaves the data in the drive's cache.
            self.run("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
            if create:
                # A transition touches a row in about ten trees, and each page that it touches is synced whole.
                self.run("PRAGMA page_size = 1024")
                self.run(f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA journal_mode = WAL")
                self.begin(write=True)
                self.apply_migrations(0)
                self.end(commit=True)
            elif self.run("PRAGMA application_id") != [(_APPLICATION_ID,)]:
                raise self.damaged("it is not a Taskyard board")
        self.migrate()

    def begin(self, *, write: bool) -> None:
        self._cursor.execute("BEGIN IMMEDIATE" if write else "BEGIN")

    def end(self, *, commit: bool) -> None:
        if self._connection.in_transaction:
            self._cursor.execute("COMMIT" if commit else "ROLLBACK")

    def run(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        return self._cursor.execute(sql, parameters).fetchall()

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._cursor.executemany(sql, rows)

    def run_migration(self, script: str) -> None:
        self.run(script)

    def close(self) -> None:
        self._connection.close()

    def explain(self, error: Exception) -> StorageError:
        if isinstance(error, apsw.CorruptError | apsw.NotADBError):
            self._connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
            return self.damaged(str(error))
        if isinstance(error, apsw.BusyError):
            return self.busy()
        if isinstance(error, apsw.FullError):
            return self.full()
        return StorageError(f"Cannot use {self.name}: {error}. Check its permissions and its disk, then try again.")
