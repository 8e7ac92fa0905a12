"""Checks that read a whole board. No hot path may use them."""

import apsw

from taskyard.store import budgets
from taskyard.store.database import Database, Tx
from taskyard.store.sqlite import SqliteDatabase

SQLITE_VERSION = apsw.sqlite_lib_version()

_MISCOUNTED = """
    SELECT status, assignee, sum(kept), sum(found) FROM (
        SELECT status, assignee, tasks AS kept, 0 AS found FROM task_counts
        UNION ALL
        SELECT status, coalesce(assignee, ''), 0, count(*) FROM tasks GROUP BY status, assignee
    ) AS tallies GROUP BY status, assignee HAVING sum(kept) <> sum(found) ORDER BY status, assignee
"""
_MISCOUNTED_PARENTS = """
    SELECT tasks.id, tasks.open_parents, coalesce(waits.parents, 0) FROM tasks LEFT JOIN (
        SELECT links.child_id, count(*) AS parents FROM links JOIN tasks parent ON parent.id = links.parent_id
        WHERE parent.completed_ms IS NULL GROUP BY links.child_id
    ) AS waits ON waits.child_id = tasks.id
    WHERE tasks.open_parents <> coalesce(waits.parents, 0) ORDER BY tasks.seq
"""
_WRONG_RUN = """
    SELECT tasks.id FROM tasks LEFT JOIN runs ON runs.task_id = tasks.id AND runs.ended_ms IS NULL
    WHERE coalesce(tasks.current_run_id, 0) <> coalesce(runs.id, 0) ORDER BY tasks.seq
"""


def check_integrity(database: Database) -> bool:
    """Raises `StorageError` for damage. False if there is no file to check, as on a server."""
    if not isinstance(database, SqliteDatabase):
        return False
    with database.transaction(write=False) as tx:
        # Raised as SQLite's own error, so that the driver also keeps its log out of the damaged file.
        if (verdict := tx.value("PRAGMA integrity_check(1)")) != "ok":
            raise apsw.CorruptError(" ".join(verdict.split()))
        if orphan := tx.value("PRAGMA foreign_key_check"):
            raise apsw.CorruptError(f"a row of {orphan} belongs to no task")
    return True


def disagreements(tx: Tx) -> list[str]:
    """Where what is kept in step with the rows differs from a recount."""
    found = [
        f"task_counts has {kept} {status} for {assignee or 'nobody'}, and there are {counted}"
        for status, assignee, kept, counted in tx.rows(_MISCOUNTED)
    ]
    found += [
        f"open_parents of {task_id} is {kept}, and it has {counted}"
        for task_id, kept, counted in tx.rows(_MISCOUNTED_PARENTS)
    ]
    found += [f"current_run_id of {task_id} is not its open run" for (task_id,) in tx.rows(_WRONG_RUN)]
    for counter in ("task", "run", "comment", "attachment", "event"):
        highest = tx.value(f"SELECT max({'seq' if counter == 'task' else 'id'}) FROM {counter}s") or 0
        if highest > tx.last[counter]:
            found.append(f"last_{counter} is {tx.last[counter]}, and {highest} is in use")
    return found + budgets.disagreements(tx)
