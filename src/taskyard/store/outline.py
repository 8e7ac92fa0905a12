"""Parts of the graph, without the tasks' long text."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from taskyard.model.states import Status
from taskyard.store.database import Tx
from taskyard.store.table import batches, marks


class Node(NamedTuple):
    seq: int
    id: str
    title: str
    status: Status
    assignee: str | None
    completed_ms: int | None


_SELECT = f"SELECT {', '.join(Node._fields)} FROM tasks"


def with_status(tx: Tx, statuses: Collection[Status]) -> list[Node]:
    return [Node(*row) for row in tx.rows(f"{_SELECT} WHERE status IN ({marks(len(statuses))})", tuple(statuses))]


def nodes(tx: Tx, task_ids: Iterable[str]) -> list[Node]:
    return [
        Node(*row) for ids in batches(task_ids) for row in tx.rows(f"{_SELECT} WHERE id IN ({marks(len(ids))})", ids)
    ]


def reached(tx: Tx, task_id: str, *, upward: bool) -> list[Node]:
    """A task with its ancestors, or with its descendants."""
    near, far = ("child_id", "parent_id") if upward else ("parent_id", "child_id")
    walk = f"""
        WITH RECURSIVE walk (id) AS (
            SELECT id FROM tasks WHERE id = ? UNION SELECT links.{far} FROM walk JOIN links ON links.{near} = walk.id
        )
        SELECT id FROM walk
    """
    return [Node(*row) for row in tx.rows(f"{_SELECT} WHERE id IN ({walk})", (task_id,))]


def links_into(tx: Tx, task_ids: Iterable[str]) -> list[tuple[str, str]]:
    sql = "SELECT parent_id, child_id FROM links WHERE child_id IN ({})"
    return [(parent, child) for ids in batches(task_ids) for parent, child in tx.rows(sql.format(marks(len(ids))), ids)]
