"""A board's tables taken whole, for exports and restores."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import starmap
from typing import Any, NamedTuple

import apsw

from taskyard.model.errors import InvalidInput
from taskyard.model.records import Attachment, Budget, Comment, Event, Pause, Run, Schedule, Task
from taskyard.store.budgets import Alert, Tally
from taskyard.store.database import Database, Tx
from taskyard.store.sqlite import SqliteDatabase
from taskyard.store.table import marks

_PAGE = 100  # A task can take a mebibyte.


class Link(NamedTuple):
    parent_id: str
    child_id: str


class Kind(NamedTuple):
    table: str
    record: Any
    key_fields: int = 1  # how many of its first fields are its primary key


# A row refers only to kinds above its own. `board` holds the counters, and `task_counts` is derived.
KINDS = {
    "task": Kind("tasks", Task),
    "link": Kind("links", Link, 2),
    "run": Kind("runs", Run),
    "comment": Kind("comments", Comment),
    "event": Kind("events", Event),
    "schedule": Kind("schedules", Schedule),
    "pause": Kind("pauses", Pause),
    "budget": Kind("budgets", Budget, 2),
    "tally": Kind("tallies", Tally, 3),
    "alert": Kind("budget_alerts", Alert),
    "attachment": Kind("attachments", Attachment),
}


def pages(tx: Tx, kind: Kind) -> Iterator[list[Any]]:
    key = ", ".join(kind.record._fields[: kind.key_fields])
    select = f"SELECT {', '.join(kind.record._fields)} FROM {kind.table}"
    order = f"ORDER BY {key} LIMIT {_PAGE}"
    rows = tx.rows(f"{select} {order}")
    while rows:
        yield list(starmap(kind.record, rows))
        rows = tx.rows(f"{select} WHERE ({key}) > ({marks(kind.key_fields)}) {order}", rows[-1][: kind.key_fields])


@cache
def _insert(kind: Kind) -> str:
    return f"INSERT INTO {kind.table} ({', '.join(kind.record._fields)}) VALUES ({marks(len(kind.record._fields))})"


def insert(tx: Tx, kind: Kind, records: Sequence[Any]) -> None:
    tx.execute_many(_insert(kind), records)
    if kind.record is Task:
        for task in records:
            tx.count(task.status, task.assignee, +1)


def stage(tx: Tx, kind: Kind, record: Any) -> None:
    """Add one unproven row to an SQLite board, whose schema has the last word on it."""
    try:
        insert(tx, kind, [record])
    except apsw.ConstraintError as error:
        raise InvalidInput(f"It repeats another line or breaks a rule of the board ({error}).") from None


def is_empty(tx: Tx) -> bool:
    return not any(tx.rows(f"SELECT 1 FROM {kind.table} LIMIT 1") for kind in KINDS.values())


def replace(tx: Tx, source: Tx) -> None:
    """Make one board's rows those of another. Counters never go back."""
    for table in ("task_counts", *(kind.table for kind in reversed(KINDS.values()))):
        tx.execute(f"DELETE FROM {table}")
    for kind in KINDS.values():
        for page in pages(source, kind):
            insert(tx, kind, page)
    for name, last in source.last.items():
        tx.last[name] = max(tx.last[name], last)


def raise_counters(tx: Tx, at_least: dict[str, int]) -> None:
    """Also past every id in use."""
    tx.changed = True
    for name in tx.last:
        kind = KINDS.get(name)
        in_use = kind and tx.value(f"SELECT max({kind.record._fields[0]}) FROM {kind.table}")
        tx.last[name] = max(tx.last[name], at_least.get(name, 0), in_use or 0)
    tx.last["event"] = max(tx.last["event"], tx.last["collected"])


def open_parent_counts(tx: Tx) -> list[tuple[str, int]]:
    return tx.rows(
        "SELECT child_id, count(*) FROM links JOIN tasks ON tasks.id = links.parent_id "
        "WHERE completed_ms IS NULL GROUP BY child_id ORDER BY child_id"
    )


def free_to_start(tx: Tx) -> list[str]:
    sql = "SELECT id FROM tasks WHERE status = 'todo' AND open_parents = 0 AND scheduled_ms IS NULL ORDER BY seq"
    return [task_id for (task_id,) in tx.rows(sql)]


def workspace_paths(tx: Tx) -> list[str]:
    return [path for (path,) in tx.rows("SELECT DISTINCT workspace_path FROM tasks WHERE workspace_path IS NOT NULL")]


def prepare_for_bulk(database: SqliteDatabase) -> None:
    """Indexes fill in no order, and would otherwise be written out many times over."""
    database.run("PRAGMA cache_size = -32768")


def is_sound(database: Database) -> bool:
    """Reads all of an SQLite file. A server looks after its own."""
    with database.transaction(write=False) as tx:
        return not isinstance(database, SqliteDatabase) or tx.value("PRAGMA integrity_check(1)") == "ok"
