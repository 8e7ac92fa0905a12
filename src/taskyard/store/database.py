"""Transactions and migrations, over any database that has a driver."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import RLock, get_ident
from typing import Any, NamedTuple

from taskyard.model.errors import StorageError
from taskyard.model.records import JsonObject, Run
from taskyard.model.values import to_json
from taskyard.store import schema

Row = tuple[Any, ...]
_Hook = Callable[["Tx"], None] | None
BUSY_SECONDS = 60  # the longest wait for another writer
# The last id drawn for each table; `collected` is the newest event that was ever deleted.
COUNTERS = ("task", "run", "comment", "attachment", "event", "collected")

_READ_BOARD = f"SELECT version, {', '.join(f'last_{name}' for name in COUNTERS)} FROM board"
_SAVE_BOARD = f"UPDATE board SET {', '.join(f'last_{name} = ?' for name in COUNTERS)}"
_SAVE_EVENT = "INSERT INTO events (id, task_id, run_id, kind, created_ms, payload_json) VALUES (?, ?, ?, ?, ?, ?)"
_SAVE_COUNT = """
    INSERT INTO task_counts (status, assignee, tasks) VALUES (?, ?, ?)
    ON CONFLICT (status, assignee) DO UPDATE SET tasks = task_counts.tasks + excluded.tasks
"""


class Clock(NamedTuple):
    """Milliseconds. `wall` dates things; `steady` times leases, and ignores sleep and changes of date."""

    wall: Callable[[], int] = lambda: time.time_ns() // 1_000_000
    steady: Callable[[], int] = lambda: time.monotonic_ns() // 1_000_000


class Database(ABC):
    """One connection, which threads take in turn."""

    errors: tuple[type[Exception], ...]

    def __init__(self, name: str) -> None:
        self.name = name
        self.clock = Clock()
        self.holder: int | None = None  # the thread that has a transaction open
        self._turn = RLock()

    @abstractmethod
    def begin(self, *, write: bool) -> None:
        """Start a snapshot, or wait until this is the board's only writer."""

    @abstractmethod
    def end(self, *, commit: bool) -> None: ...

    @abstractmethod
    def run(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]: ...

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    def run_migration(self, script: str) -> None: ...

    @abstractmethod
    def explain(self, error: Exception) -> StorageError: ...

    @abstractmethod
    def close(self) -> None: ...

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the driver's errors into ours."""
        try:
            yield
        except self.errors as error:
            raise self.explain(error) from error

    def transaction(self, *, write: bool, opened: _Hook = None, committed: _Hook = None) -> "_Transaction":
        """`opened` runs first within it, and may refuse it. `committed` runs after it, and only then."""
        return _Transaction(self, write, opened, committed)

    def migrate(self) -> None:
        """Bring the schema up to date, all at once or not at all."""
        with self.transaction(write=False) as tx:
            if tx.version == len(schema.MIGRATIONS):
                return
        with self.transaction(write=True) as tx:  # It reads the version again: another process may have been first.
            self.apply_migrations(tx.version)

    def apply_migrations(self, version: int) -> None:
        for script in schema.MIGRATIONS[version:]:
            self.run_migration(script)
        self.run("UPDATE board SET version = ?", (len(schema.MIGRATIONS),))

    def damaged(self, cause: str) -> StorageError:
        return StorageError(
            f"The database {self.name} is damaged: {cause}. It was left as it is. "
            "Keep a copy of it and of the board's directory, then load a backup with `kanban restore FILE`.",
            code="damaged_database",
        )

    def busy(self) -> StorageError:
        return StorageError(
            f"Another process has held {self.name} for {BUSY_SECONDS} s. Nothing was changed; try again.", code="busy"
        )

    def full(self) -> StorageError:
        return StorageError(f"The disk of {self.name} is full. Nothing was changed; free some space.", code="full")


class _Transaction:
    """A class, because a generator here costs every operation a few per cent."""

    def __init__(self, database: Database, write: bool, opened: _Hook, committed: _Hook) -> None:
        self._database = database
        self._write = write
        self._opened = opened
        self._committed = committed

    def __enter__(self) -> "Tx":
        database = self._database
        database._turn.acquire()
        try:
            database.holder = get_ident()
            database.begin(write=self._write)
            self._tx = Tx(database)
            if self._opened:
                self._opened(self._tx)
        except BaseException as error:
            self._abandon(error)
            raise
        return self._tx

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is not None:
            return self._abandon(error)
        try:
            self._tx.flush()
            self._database.end(commit=True)
        except BaseException as failure:
            self._abandon(failure)
            raise
        self._release()
        return self._committed(self._tx) if self._committed else None

    def _abandon(self, error: BaseException) -> None:
        database = self._database
        try:
            with database.explained():
                database.end(commit=False)
            if isinstance(error, database.errors):
                raise database.explain(error) from error
        finally:
            self._release()

    def _release(self) -> None:
        self._database.holder = None
        self._database._turn.release()


class Tx:
    """One transaction, with one reading of the clock. Events and counts are written as it commits."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.rows = database.run
        if not (found := database.run(_READ_BOARD)):
            raise database.damaged("its table `board` is empty")
        version, *counters = found[0]
        self.version: int = version
        if version > len(schema.MIGRATIONS):
            raise StorageError(
                f"{database.name} has format {version}, and this Taskyard reads up to {len(schema.MIGRATIONS)}. "
                "Upgrade Taskyard.",
                code="newer_database",
            )
        self.last: dict[str, int] = dict(zip(COUNTERS, counters, strict=True))
        self.now = database.clock.wall()
        self.steady = database.clock.steady
        self.changed = False
        self.ended_runs: list[Run] = []  # whose keepers must hear of it after the commit
        self._events: list[Row] = []
        self._counts: dict[tuple[str, str], int] = {}

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        self.changed = True
        return self.rows(sql, parameters)

    def execute_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        if len(rows) == 1:
            self.execute(sql, rows[0])
        elif rows:
            self.changed = True
            self._database.run_many(sql, rows)

    def next_id(self, counter: str) -> int:
        # Drawn under the board's write lock, so no smaller id can commit after a reader has passed this one.
        self.changed = True
        self.last[counter] += 1
        return self.last[counter]

    def record(
        self, task_id: str | None, kind: str, payload: JsonObject | None = None, run_id: int | None = None
    ) -> None:
        text = None if payload is None else to_json(payload)
        self._events.append((self.next_id("event"), task_id, run_id, kind, self.now, text))

    def count(self, status: str, assignee: str | None, change: int) -> None:
        key = (status, assignee or "")
        self._counts[key] = self._counts.get(key, 0) + change

    def flush(self) -> None:
        if self.changed:
            self.execute_many(_SAVE_EVENT, self._events)
            self.execute_many(_SAVE_COUNT, [(*key, change) for key, change in self._counts.items() if change])
            self.execute(_SAVE_BOARD, tuple(self.last.values()))
