"""Reading all that is written on tasks, for search."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from taskyard.model.records import Task
from taskyard.store.database import Tx
from taskyard.store.table import marks
from taskyard.store.tasks import TASKS

BATCH = 200


def all_tasks(tx: Tx) -> Iterator[list[Task]]:
    last = -1
    while batch := TASKS.select(tx, "WHERE seq > ? ORDER BY seq LIMIT ?", (last, BATCH)):
        yield batch
        last = batch[-1].seq


def changed_since(tx: Tx, cursor: int) -> list[str]:
    # `|| ''` keeps the planner from walking the whole index by task to spare itself a sort.
    sql = "SELECT DISTINCT task_id || '' FROM events WHERE id > ? AND kind <> 'heartbeat'"
    return sorted(task_id for (task_id,) in tx.rows(sql, (cursor,)) if task_id)


def landmark(tx: Tx, event_id: int, task_seq: int) -> str:
    """What an event and a task were. Another history gives the same numbers to other things."""
    event = tx.rows("SELECT task_id, kind, created_ms FROM events WHERE id = ?", (event_id,))
    return repr((event, tx.value("SELECT id FROM tasks WHERE seq = ?", (task_seq,))))


def notes(tx: Tx, task_ids: Collection[str]) -> dict[str, list[tuple[str, str]]]:
    """Each task's comments and hand-offs, newest first, as (field, text)."""
    found: dict[str, list[tuple[str, str]]] = defaultdict(list)
    among, ids = f"WHERE task_id IN ({marks(len(task_ids))}) ORDER BY task_id DESC, id DESC", tuple(task_ids)
    for task_id, *written in tx.rows(f"SELECT task_id, summary, error, metadata_json FROM runs {among}", ids):
        found[task_id] += [pair for pair in zip(("summary", "error", "metadata"), written, strict=True) if pair[1]]
    for task_id, body in tx.rows(f"SELECT task_id, body FROM comments {among}", ids):
        found[task_id].append(("comment", body))
    return found
