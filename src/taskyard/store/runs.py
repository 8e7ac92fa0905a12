"""Runs: one row for each attempt at a task."""

from typing import Any

from taskyard.model.records import Run
from taskyard.store.database import Tx
from taskyard.store.table import Table

RUNS = Table("runs", Run)


def get(tx: Tx, run_id: int) -> Run | None:
    return RUNS.first(tx, "WHERE id = ?", (run_id,))


def insert(tx: Tx, run: Run) -> Run:
    RUNS.insert(tx, [run])
    return run


def update(tx: Tx, run: Run, **changes: Any) -> Run:
    return RUNS.update(tx, run, changes)


def of_task(tx: Tx, task_id: str) -> list[Run]:
    return RUNS.select(tx, "WHERE task_id = ? ORDER BY id", (task_id,))


def active(tx: Tx) -> list[Run]:
    # Ordered as its index is; by id, the planner would walk all of history.
    return RUNS.select(tx, "WHERE active = 1 ORDER BY task_id")


def latest(tx: Tx, task_id: str, outcome: str) -> Run | None:
    return RUNS.first(tx, "WHERE task_id = ? AND outcome = ? ORDER BY id DESC LIMIT 1", (task_id, outcome))


def last_ended(tx: Tx, task_id: str, limit: int) -> tuple[list[Run], int]:
    """The newest ended runs first, and how many there are in all."""
    clause = "WHERE task_id = ? AND ended_ms IS NOT NULL"
    newest = RUNS.select(tx, f"{clause} ORDER BY id DESC LIMIT ?", (task_id, limit))
    return newest, len(newest) if len(newest) < limit else tx.value(f"SELECT count(*) FROM runs {clause}", (task_id,))
