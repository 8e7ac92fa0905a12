"""Tasks, and the counts that are kept in step with them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from taskyard.model.records import Task
from taskyard.model.states import STATUSES, Status
from taskyard.store.database import Tx
from taskyard.store.table import Table, batches, marks

TASKS = Table("tasks", Task)

ORDERS = {
    "priority": "priority DESC, seq",
    "priority-desc": "priority, seq",
    "created": "seq",
    "created-desc": "seq DESC",
    "status": "status, seq",
    "assignee": "assignee NULLS LAST, seq",
    "title": "title, seq",
    "updated": "status_ms DESC, seq DESC",
}


def get(tx: Tx, task_id: str) -> Task | None:
    return TASKS.first(tx, "WHERE id = ?", (task_id,))


def get_many(tx: Tx, task_ids: Iterable[str]) -> list[Task]:
    return [task for ids in batches(task_ids) for task in TASKS.select(tx, f"WHERE id IN ({marks(len(ids))})", ids)]


def ids_starting(tx: Tx, prefix: str, limit: int) -> list[str]:
    rows = tx.rows("SELECT id FROM tasks WHERE id >= ? AND id < ? ORDER BY id LIMIT ?", (prefix, prefix + "g", limit))
    return [task_id for (task_id,) in rows]


def taken_ids(tx: Tx, task_ids: Iterable[str]) -> set[str]:
    sql = "SELECT id FROM tasks WHERE id IN ({})"
    return {task_id for ids in batches(task_ids) for (task_id,) in tx.rows(sql.format(marks(len(ids))), ids)}


def by_keys(tx: Tx, keys: Iterable[str]) -> dict[str | None, Task]:
    clause = "WHERE idempotency_key IN ({})"
    found = (TASKS.select(tx, clause.format(marks(len(batch))), batch) for batch in batches(keys))
    return {task.idempotency_key: task for batch in found for task in batch}


def insert(tx: Tx, new: Sequence[Task]) -> None:
    TASKS.insert(tx, new)
    for task in new:
        tx.count(task.status, task.assignee, +1)


def update(tx: Tx, task: Task, **changes: Any) -> Task:
    updated = TASKS.update(tx, task, changes)
    if (task.status, task.assignee) != (updated.status, updated.assignee):
        tx.count(task.status, task.assignee, -1)
        tx.count(updated.status, updated.assignee, +1)
    return updated


def counts(tx: Tx, statuses: Collection[Status] = STATUSES) -> list[tuple[Status, str | None, int]]:
    """How many tasks each assignee has in each status, as of the start of the transaction."""
    rows = tx.rows(
        f"SELECT status, assignee, tasks FROM task_counts WHERE status IN ({marks(len(statuses))}) AND tasks > 0 "
        "ORDER BY status, assignee",
        tuple(statuses),
    )
    return [(status, assignee or None, number) for status, assignee, number in rows]


def matching(
    tx: Tx,
    statuses: Collection[Status],
    *,
    assignee: str | None = None,
    tenant: str | None = None,
    order: str = "priority",
    limit: int | None = None,
    offset: int = 0,
) -> list[Task]:
    """An assignee of "" asks for the tasks that have none."""
    # With most statuses wanted, the status index would only force a sort. `|| ''` keeps the planner off it.
    column = "status || ''" if "done" in statuses and assignee is None else "status"
    conditions, parameters = [f"{column} IN ({marks(len(statuses))})"], list[object](statuses)
    if assignee == "":
        conditions.append("assignee IS NULL")
    for name, value in (("assignee", assignee), ("tenant", tenant)):
        if value:
            conditions.append(f"{name} = ?")
            parameters.append(value)
    clauses = f"WHERE {' AND '.join(conditions)} ORDER BY {ORDERS[order]} LIMIT ? OFFSET ?"
    return TASKS.select(tx, clauses, (*parameters, 2**62 if limit is None else limit, offset))


def queue(tx: Tx, status: Status, assignee: str, skip_directories: Collection[str] = ()) -> Iterator[Task]:
    """One assignee's waiting tasks in the order in which they start, read only as far as the caller goes."""
    skipped = f"AND coalesce(workspace_path, '') NOT IN ({marks(len(skip_directories))})" if skip_directories else ""
    clauses = f"WHERE status = ? AND assignee = ? {skipped} ORDER BY priority DESC, seq LIMIT ? OFFSET ?"
    offset, limit = 0, 2
    while True:
        page = TASKS.select(tx, clauses, (status, assignee, *skip_directories, limit, offset))
        yield from page
        if len(page) < limit:
            return
        offset, limit = offset + limit, limit * 4


def not_noted(tx: Tx, assignee: str) -> list[Task]:
    clauses = "WHERE status = 'ready' AND assignee = ? AND skip_noted = 0 ORDER BY status_ms, seq"
    return TASKS.select(tx, clauses, (assignee,))


def oldest_ready_ms(tx: Tx) -> int | None:
    """One look at each stretch of the index of ready tasks. An index of its own would slow every write."""
    moments = []
    for _, assignee, _ in counts(tx, ["ready"]):
        whose, parameters = ("assignee IS NULL", ()) if assignee is None else ("assignee = ?", (assignee,))
        sql = f"SELECT min(status_ms) FROM tasks WHERE status = 'ready' AND {whose} AND skip_noted = ?"
        moments += [tx.value(sql, (*parameters, noted)) for noted in (0, 1)]
    return min((moment for moment in moments if moment is not None), default=None)


def due(tx: Tx) -> list[Task]:
    return TASKS.select(tx, "WHERE scheduled_ms <= ? ORDER BY scheduled_ms, seq", (tx.now,))


def next_timer_ms(tx: Tx) -> int | None:
    """When the next back-off ends or the next scheduled task falls due."""
    (timers,) = tx.rows(
        "SELECT (SELECT min(retry_ms) FROM tasks WHERE retry_ms > ?),"
        " (SELECT min(scheduled_ms) FROM tasks WHERE scheduled_ms IS NOT NULL)",
        (tx.now,),
    )
    return min((timer for timer in timers if timer is not None), default=None)


def to_clean(tx: Tx) -> list[Task]:
    """Closed tasks whose scratch workspace is still in place, and no longer in use."""
    return TASKS.select(
        tx,
        "WHERE needs_cleanup = 1 AND NOT EXISTS (SELECT 1 FROM runs WHERE task_id = tasks.id AND active = 1) "
        "ORDER BY seq",
    )


def created_from(tx: Tx, task_id: str) -> list[Task]:
    return TASKS.select(tx, "WHERE origin_id = ? ORDER BY seq", (task_id,))
