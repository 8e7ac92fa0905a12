"""Finding what earlier plans created, by the shape of its idempotency keys."""

from collections.abc import Iterable, Iterator

from taskyard.store.database import Row, Tx
from taskyard.store.table import batches, marks


def tasks_under(tx: Tx, stems: Iterable[str]) -> Iterator[Row]:
    """Key, title, tenant and directory of each task whose idempotency key is a stem, a colon, and more."""
    return _under(tx, "tasks", "title, tenant, workspace_path", stems)


def schedules_under(tx: Tx, stems: Iterable[str]) -> Iterator[Row]:
    """Key and `task_json` of each such schedule."""
    return _under(tx, "schedules", "task_json", stems)


def _under(tx: Tx, table: str, columns: str, stems: Iterable[str]) -> Iterator[Row]:
    for batch in batches(stems, 250):
        # CROSS JOIN keeps SQLite to this order: one look into the index for each stem.
        yield from tx.rows(
            f"SELECT idempotency_key, {columns} FROM (VALUES {', '.join(['(?, ?)'] * len(batch))}) AS wanted "
            f"CROSS JOIN {table} WHERE idempotency_key > wanted.column1 AND idempotency_key < wanted.column2",
            [bound for stem in batch for bound in (f"{stem}:", f"{stem};")],
        )


def keys_under(tx: Tx, stem: str) -> list[str]:
    select = "SELECT idempotency_key FROM {} WHERE idempotency_key > ? AND idempotency_key < ?"
    sql = f"{select.format('tasks')} UNION ALL {select.format('schedules')}"
    return [key for (key,) in tx.rows(sql, (f"{stem}:", f"{stem};") * 2)]


def parents_of(tx: Tx, task_ids: Iterable[str]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for ids in batches(task_ids):
        for child, parent in tx.rows(
            f"SELECT child_id, parent_id FROM links WHERE child_id IN ({marks(len(ids))})", ids
        ):
            found.setdefault(child, set()).add(parent)
    return found
