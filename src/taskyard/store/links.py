"""Links between tasks, and walks along them."""

from collections.abc import Iterable, Sequence

from taskyard.model.records import Task
from taskyard.store.database import Tx
from taskyard.store.table import batches, marks
from taskyard.store.tasks import TASKS

_CHILDREN = "id IN (SELECT child_id FROM links WHERE parent_id = ?)"
_PARENTS = "id IN (SELECT parent_id FROM links WHERE child_id = ?)"


def insert(tx: Tx, pairs: Sequence[tuple[str, str]]) -> None:
    tx.execute_many("INSERT INTO links (parent_id, child_id) VALUES (?, ?)", pairs)


def delete(tx: Tx, parent_id: str, child_id: str) -> None:
    tx.execute("DELETE FROM links WHERE parent_id = ? AND child_id = ?", (parent_id, child_id))


def exists(tx: Tx, parent_id: str, child_id: str) -> bool:
    return bool(tx.rows("SELECT 1 FROM links WHERE parent_id = ? AND child_id = ?", (parent_id, child_id)))


def parent_count(tx: Tx, task_id: str) -> int:
    return int(tx.value("SELECT count(*) FROM links WHERE child_id = ?", (task_id,)))


def parent_ids(tx: Tx, task_id: str) -> list[str]:
    return [found for (found,) in tx.rows(f"SELECT id FROM tasks WHERE {_PARENTS} ORDER BY seq", (task_id,))]


def child_ids(tx: Tx, task_id: str) -> list[str]:
    return [found for (found,) in tx.rows(f"SELECT id FROM tasks WHERE {_CHILDREN} ORDER BY seq", (task_id,))]


def unfinished_parents(tx: Tx, task_id: str) -> list[Task]:
    return TASKS.select(tx, f"WHERE {_PARENTS} AND completed_ms IS NULL ORDER BY seq", (task_id,))


def release_children(tx: Tx, parent_id: str) -> list[str]:
    """Count a finished parent off each child. Gives the children that waited for it alone, oldest first."""
    if not tx.rows("SELECT 1 FROM links WHERE parent_id = ? LIMIT 1", (parent_id,)):
        return []
    rows = tx.execute(
        f"UPDATE tasks SET open_parents = open_parents - 1 WHERE {_CHILDREN} RETURNING seq, id, open_parents",
        (parent_id,),
    )
    return [child_id for _, child_id, open_parents in sorted(rows) if not open_parents]


def leads_to(tx: Tx, start_id: str, goal_id: str) -> bool:
    """Whether `goal_id` is a descendant of `start_id`.

    The search grows from whichever end has seen less, so joining a long chain to a short one costs the short one.
    """
    seen, edges = ({start_id}, {goal_id}), [{start_id}, {goal_id}]
    steps = (
        "SELECT child_id FROM links WHERE parent_id IN ({})",
        "SELECT parent_id FROM links WHERE child_id IN ({})",
    )
    while edges[0] and edges[1]:
        side = int(len(seen[1]) < len(seen[0]))
        reached = {
            found for ids in batches(edges[side]) for (found,) in tx.rows(steps[side].format(marks(len(ids))), ids)
        }
        if not reached.isdisjoint(seen[1 - side]):
            return True
        edges[side] = reached - seen[side]
        seen[side].update(reached)
    return False


def awaited(tx: Tx, task_id: str) -> list[Task]:
    """The nearest unfinished ancestors that are not themselves only waiting for parents."""
    return TASKS.select(
        tx,
        """
        WHERE id IN (
            WITH RECURSIVE waits (id, passes_on) AS (
                SELECT id, 1 FROM tasks WHERE id = ?
                UNION
                SELECT parent.id, CASE WHEN parent.status = 'todo' AND parent.open_parents > 0 THEN 1 ELSE 0 END
                FROM waits JOIN links ON links.child_id = waits.id JOIN tasks parent ON parent.id = links.parent_id
                WHERE waits.passes_on = 1 AND parent.completed_ms IS NULL
            )
            SELECT id FROM waits WHERE passes_on = 0
        ) ORDER BY seq
        """,
        (task_id,),
    )


def stranded(tx: Tx) -> list[Task]:
    """Tasks that wait for a parent that was archived unfinished."""
    return TASKS.select(
        tx,
        """
        WHERE status = 'todo' AND id IN (
            SELECT links.child_id FROM tasks parent JOIN links ON links.parent_id = parent.id
            WHERE parent.status = 'archived' AND parent.completed_ms IS NULL
        ) ORDER BY seq
        """,
    )


def needed_for(tx: Tx, task_ids: Iterable[str]) -> set[str]:
    """These tasks, the unfinished ones that they wait for, and all that their workers have created."""
    found = edge = set(task_ids)
    sql = """
        SELECT tasks.id FROM links JOIN tasks ON tasks.id = links.parent_id
        WHERE links.child_id IN ({0}) AND tasks.completed_ms IS NULL
        UNION SELECT id FROM tasks WHERE origin_id IN ({0})
    """
    while edge:
        edge = {each for ids in batches(edge) for (each,) in tx.rows(sql.format(marks(len(ids))), ids * 2)} - found
        found |= edge
    return found
