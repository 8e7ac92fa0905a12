"""Attachments' rows. Their bytes are files in the board's directory."""

from taskyard.model.records import Attachment
from taskyard.store.database import Tx
from taskyard.store.table import Table

ATTACHMENTS = Table("attachments", Attachment)


def get(tx: Tx, attachment_id: int) -> Attachment | None:
    return ATTACHMENTS.first(tx, "WHERE id = ?", (attachment_id,))


def of_task(tx: Tx, task_id: str) -> list[Attachment]:
    return ATTACHMENTS.select(tx, "WHERE task_id = ? ORDER BY id", (task_id,))


def delete(tx: Tx, attachment_id: int) -> None:
    tx.execute("DELETE FROM attachments WHERE id = ?", (attachment_id,))
