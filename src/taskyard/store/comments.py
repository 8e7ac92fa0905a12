"""Comments."""

from taskyard.model.records import Comment
from taskyard.store.database import Tx
from taskyard.store.table import Table

COMMENTS = Table("comments", Comment)


def of_task(tx: Tx, task_id: str, last: int | None = None) -> list[Comment]:
    return COMMENTS.select(tx, "WHERE task_id = ? ORDER BY id DESC LIMIT ?", (task_id, last or 2**62))[::-1]


def after(tx: Tx, task_id: str, comment_id: int) -> list[Comment]:
    return COMMENTS.select(tx, "WHERE task_id = ? AND id > ? ORDER BY id", (task_id, comment_id))


def count(tx: Tx, task_id: str) -> int:
    return int(tx.value("SELECT count(*) FROM comments WHERE task_id = ?", (task_id,)))


def latest_from_a_person(tx: Tx, task_id: str) -> Comment | None:
    return COMMENTS.first(tx, "WHERE task_id = ? AND by_person = 1 ORDER BY id DESC LIMIT 1", (task_id,))
