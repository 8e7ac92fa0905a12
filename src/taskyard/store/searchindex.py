"""The search index: an FTS5 file beside the board, whichever database holds that. It is only a cache."""

from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar

import apsw

from taskyard.model.errors import StorageError
from taskyard.model.records import Task
from taskyard.store.table import marks

Result = TypeVar("Result")
Phrase = tuple[Sequence[str], bool]  # tokens, and whether the last is a prefix

_FORMAT = 1  # Raise it when the tables or the folding of words change.
# Text arrives folded. The ascii tokenizer splits it at ASCII spaces and controls, and leaves all else alone.
_SCHEMA = f"""
    CREATE VIRTUAL TABLE words USING fts5 (title, rest, content = '', contentless_delete = 1, tokenize = 'ascii');
    CREATE TABLE tasks (seq INTEGER PRIMARY KEY, id TEXT, status TEXT, assignee TEXT, tenant TEXT);
    CREATE TABLE progress (cursor INTEGER, task_seq INTEGER, tasks INTEGER, landmark TEXT);
    PRAGMA user_version = {_FORMAT};
"""
_TITLE_WEIGHT = 10


class Progress(NamedTuple):
    """How far along which history the index is."""

    cursor: int
    task_seq: int
    tasks: int
    landmark: str


class Outdated(Exception):
    """The index cannot be brought up to date, and has to be made anew."""


class Index:
    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection
        if (found := connection.execute("PRAGMA user_version").get) == 0:
            connection.execute(_SCHEMA)
        elif found != _FORMAT:
            raise Outdated

    def progress(self) -> Progress | None:
        row = self._connection.execute("SELECT * FROM progress").fetchone()
        return None if row is None else Progress(*row)

    def reach(self, progress: Progress) -> None:
        if self._connection.execute("SELECT count(*) FROM tasks").get != progress.tasks:
            raise Outdated  # Tasks came or went without an event.
        self._connection.execute("DELETE FROM progress; INSERT INTO progress VALUES (?, ?, ?, ?)", progress)

    def put(self, entries: Sequence[tuple[Task, str, str]], *, fresh: bool) -> None:
        """Each entry is a task, its folded title and its other folded text."""
        many = self._connection.executemany
        if not fresh:
            many("DELETE FROM words WHERE rowid = ?", [(task.seq,) for task, _, _ in entries])
        many(
            "INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?, ?)",
            [(task.seq, task.id, task.status, task.assignee or "", task.tenant) for task, _, _ in entries],
        )
        many("INSERT INTO words (rowid, title, rest) VALUES (?, ?, ?)", [(task.seq, *text) for task, *text in entries])

    def best(
        self, phrases: Sequence[Phrase], statuses: Collection[str], assignee: str | None, tenant: str | None, limit: int
    ) -> list[str]:
        """The ids of the tasks that have every phrase. An assignee of "" asks for those that have none."""
        # Tokens hold no quotation mark, and within quotes nothing else is syntax.
        query = " AND ".join(f'"{" ".join(tokens)}"{"*" * prefix}' for tokens, prefix in phrases)
        rows = self._connection.execute(
            f"""
            SELECT id FROM words CROSS JOIN tasks ON seq = words.rowid
            WHERE words MATCH ? AND status IN ({marks(len(statuses))})
                AND assignee = coalesce(?, assignee) AND tenant IS coalesce(?, tenant)
            ORDER BY bm25(words, {_TITLE_WEIGHT}, 1), seq DESC LIMIT ?
            """,
            (query, *statuses, assignee, tenant, limit),
        )
        return [task_id for (task_id,) in rows]


def using(directory: Path, work: Callable[[Index], Result]) -> Result:
    """Do some work in one transaction, again on an empty index if this one is of no use. Hold the directory's lock."""
    path = directory / "index.db"

    def attempt() -> Result:
        with closing(apsw.Connection(str(path))) as connection:
            connection.execute("BEGIN")
            result = work(Index(connection))
            connection.execute("COMMIT")
            return result

    try:
        try:
            return attempt()
        except (Outdated, apsw.CorruptError, apsw.NotADBError, apsw.SQLError):
            path.unlink()
            return attempt()
    except Outdated:
        raise StorageError("The board's count of tasks is not that of its rows. Run `kanban doctor`.") from None
    except apsw.Error as error:
        raise StorageError(
            f"Cannot use the search index {path}: {error}. Check its permissions and its disk, then try again."
        ) from error
