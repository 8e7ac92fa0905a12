"""Recurring schedules."""

from typing import Any

from taskyard.model.records import Schedule
from taskyard.store.database import Tx
from taskyard.store.table import Table

SCHEDULES = Table("schedules", Schedule)


def everything(tx: Tx) -> list[Schedule]:
    return SCHEDULES.select(tx, "ORDER BY created_ms, id")


def starting(tx: Tx, prefix: str) -> list[Schedule]:
    return SCHEDULES.select(tx, "WHERE id >= ? AND id < ? ORDER BY id LIMIT 4", (prefix, prefix + "g"))


def by_key(tx: Tx, key: str) -> Schedule | None:
    return SCHEDULES.first(tx, "WHERE idempotency_key = ?", (key,))


def due(tx: Tx) -> list[Schedule]:
    return SCHEDULES.select(tx, "WHERE paused = 0 AND next_due_ms <= ? ORDER BY next_due_ms, id", (tx.now,))


def next_due_ms(tx: Tx) -> int | None:
    moment: int | None = tx.value("SELECT min(next_due_ms) FROM schedules WHERE paused = 0")
    return moment


def update(tx: Tx, schedule: Schedule, **changes: Any) -> Schedule:
    return SCHEDULES.update(tx, schedule, changes)


def delete(tx: Tx, schedule_id: str) -> None:
    tx.execute("DELETE FROM schedules WHERE id = ?", (schedule_id,))
