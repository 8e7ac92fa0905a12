"""Tasks that wait, looked up by how long and for what. No query here reads finished work."""

from taskyard.model.records import Task
from taskyard.model.states import Status
from taskyard.store.database import Tx
from taskyard.store.tasks import TASKS


def longest(tx: Tx, status: Status, assignee: str | None, limit: int) -> list[Task]:
    whose, parameters = ("assignee IS NULL", ()) if assignee is None else ("assignee = ?", (assignee,))
    return TASKS.select(
        tx, f"WHERE status = ? AND {whose} ORDER BY status_ms, seq LIMIT ?", (status, *parameters, limit)
    )


def ready_since(tx: Tx, assignee: str, latest_ms: int) -> list[Task]:
    # Naming both values of skip_noted lets the index of ready tasks be entered at the right time.
    clauses = "WHERE status = 'ready' AND assignee = ? AND skip_noted IN (0, 1) AND status_ms <= ?"
    return sorted(TASKS.select(tx, clauses, (assignee, latest_ms)))


def retrying(tx: Tx) -> list[Task]:
    return TASKS.select(tx, "WHERE retry_ms IS NOT NULL ORDER BY retry_ms")


def children(tx: Tx, parent_id: str) -> list[Task]:
    # `|| ''` keeps the planner from starting at every waiting task.
    clauses = "WHERE id IN (SELECT child_id FROM links WHERE parent_id = ?) AND status || '' = 'todo' ORDER BY seq"
    return TASKS.select(tx, clauses, (parent_id,))


def linked_since_its_block(tx: Tx, parent_id: str) -> set[str]:
    """The children that were created under a task, or linked to it, after it was last blocked."""
    block = tx.value(
        "SELECT id FROM events WHERE task_id = ? AND kind = 'blocked' ORDER BY id DESC LIMIT 1", (parent_id,)
    )
    if block is None:
        return set()
    rows = tx.rows(
        """
        SELECT child_id FROM links WHERE parent_id = ? AND EXISTS (
            SELECT 1 FROM events WHERE task_id = links.child_id AND id > ?
                AND (kind = 'created' OR (kind = 'linked' AND payload_json LIKE ?))
        )
        """,
        (parent_id, block, f"%{parent_id}%"),
    )
    return {child_id for (child_id,) in rows}
