"""Reading and collecting events. `Tx.record` writes them."""

from collections.abc import Collection, Sequence

from taskyard.model.records import Event
from taskyard.store.database import Tx
from taskyard.store.table import Table, marks

EVENTS = Table("events", Event)


def of_task(tx: Tx, task_id: str, last: int | None = None) -> list[Event]:
    return EVENTS.select(tx, "WHERE task_id = ? ORDER BY id DESC LIMIT ?", (task_id, last or 2**62))[::-1]


def after(
    tx: Tx,
    cursor: int,
    limit: int,
    *,
    task_id: str | None,
    kinds: Collection[str],
    assignee: str | None,
    tenant: str | None,
) -> list[Event]:
    conditions, parameters = ["id > ?"], list[object]([cursor])
    if kinds:
        conditions.append(f"kind IN ({marks(len(kinds))})")
        parameters += kinds
    of_its_task = "EXISTS (SELECT 1 FROM tasks WHERE tasks.id = events.task_id AND {} = ?)"
    for condition, value in (
        ("task_id = ?", task_id),
        (of_its_task.format("assignee"), assignee),
        (of_its_task.format("tenant"), tenant),
    ):
        if value is not None:
            conditions.append(condition)
            parameters.append(value)
    return EVENTS.select(tx, f"WHERE {' AND '.join(conditions)} ORDER BY id LIMIT ?", (*parameters, limit))


def collectable(tx: Tx, cursor: int, until_ms: int, limit: int) -> list[int]:
    """The next ids of old events whose tasks are done or archived."""
    sql = """
        SELECT id FROM events WHERE id > ? AND created_ms <= ?
        AND (SELECT status FROM tasks WHERE tasks.id = events.task_id) IN ('done', 'archived')
        ORDER BY id LIMIT ?
    """
    return [event_id for (event_id,) in tx.rows(sql, (cursor, until_ms, limit))]


def collect(tx: Tx, ids: Sequence[int]) -> None:
    tx.execute(f"DELETE FROM events WHERE id IN ({marks(len(ids))})", ids)
    tx.last["collected"] = max(tx.last["collected"], *ids)
