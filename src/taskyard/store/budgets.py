"""Daily budgets, the tallies that all budgets are held against, and the alerts that were given."""

from collections.abc import Iterable
from itertools import starmap
from typing import NamedTuple

from taskyard.model.records import Amounts, Budget, Pause, Scope, Task
from taskyard.store.database import Tx
from taskyard.store.tasks import TASKS

# Every time zone's midnight falls on a quarter of an hour, so a tally means the same to processes in any zone.
SLOT_MS = 900_000
# A task, and all that agents created from it.
FAMILY = """
    WITH RECURSIVE family (id) AS (
        SELECT id FROM tasks WHERE id = ? UNION SELECT tasks.id FROM tasks JOIN family ON tasks.origin_id = family.id
    ) SELECT id FROM family
"""
_ADD = """
    INSERT INTO tallies (scope, name, slot_ms, tokens, cost_micro, runs) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (scope, name, slot_ms) DO UPDATE SET tokens = tallies.tokens + excluded.tokens,
        cost_micro = CASE WHEN excluded.cost_micro IS NULL THEN tallies.cost_micro
            ELSE coalesce(tallies.cost_micro, 0) + excluded.cost_micro END,
        runs = tallies.runs + excluded.runs
"""
_MISCOUNTED = """
    WITH RECURSIVE used (task_id, profile, tokens, cost) AS (
        SELECT task_id, profile, input_tokens + coalesce(output_tokens, 0), coalesce(cost_micro, 0)
        FROM runs WHERE input_tokens IS NOT NULL
    ), lineage (task_id, owner_id) AS (
        SELECT task_id, task_id FROM used
        UNION SELECT lineage.task_id, origin_id FROM lineage JOIN tasks ON id = owner_id WHERE origin_id IS NOT NULL
    )
    SELECT scope, name FROM (
        SELECT scope, name, -tokens AS tokens, -coalesce(cost_micro, 0) AS cost FROM tallies
        UNION ALL SELECT 'board', '', tokens, cost FROM used
        UNION ALL SELECT 'profile', profile, tokens, cost FROM used WHERE profile IS NOT NULL
        UNION ALL SELECT 'tenant', tenant, tokens, cost FROM used JOIN tasks ON id = task_id WHERE tenant IS NOT NULL
        UNION ALL SELECT 'task', owner_id, tokens, cost FROM used JOIN lineage ON lineage.task_id = used.task_id
    ) AS sums GROUP BY scope, name HAVING sum(tokens) <> 0 OR sum(cost) <> 0 ORDER BY scope, name
"""


class Tally(NamedTuple):
    scope: Scope
    name: str
    slot_ms: int  # the quarter of an hour in which the runs started; 0 for a task, which has one tally
    tokens: int
    cost_micro: int | None
    runs: int  # 0 for a task, which counts them in `family_runs`


class Alert(NamedTuple):
    subject: str


def daily(tx: Tx) -> list[Budget]:
    return list(starmap(Budget, tx.rows(f"SELECT {', '.join(Budget._fields)} FROM budgets ORDER BY scope, name")))


def put(tx: Tx, budget: Budget) -> None:
    """One with no limit is removed."""
    tx.execute("DELETE FROM budgets WHERE scope = ? AND name = ?", budget[:2])
    if any(budget.limits):
        tx.execute(f"INSERT INTO budgets ({', '.join(Budget._fields)}) VALUES (?, ?, ?, ?, ?)", budget)


def pauses_and_whether_any(tx: Tx) -> tuple[list[Pause], bool]:
    """The pauses in force, and whether there is a daily budget. One statement, since every claim asks."""
    rows = tx.rows(
        "SELECT profile, reason, since_ms, until_ms, EXISTS (SELECT 1 FROM budgets) FROM board "
        "LEFT JOIN pauses ON until_ms IS NULL OR (until_ms > ? AND since_ms <= ?)",
        (tx.now, tx.now),
    )
    return sorted(Pause(*row[:4]) for row in rows if row[0] is not None), bool(rows[0][4])


def add(tx: Tx, accounts: Iterable[tuple[Scope, str]], moment_ms: int, more: Amounts) -> None:
    slot = moment_ms - moment_ms % SLOT_MS
    rows = [
        (scope, name, 0 if scope == "task" else slot, more.tokens or 0, more.cost, more.runs or 0)
        for scope, name in accounts
    ]
    tx.execute_many(_ADD, rows)


def used(tx: Tx, scope: Scope, name: str, from_ms: int = 0, until_ms: int = 2**62) -> Amounts:
    ((tokens, cost, runs),) = tx.rows(
        "SELECT sum(tokens), sum(cost_micro), sum(runs) FROM tallies "
        "WHERE scope = ? AND name = ? AND slot_ms >= ? AND slot_ms < ?",
        (scope, name, from_ms, until_ms),
    )
    return Amounts(tokens or 0, cost, runs or 0)


def was_alerted(tx: Tx, subject: str) -> bool:
    return bool(tx.rows("SELECT 1 FROM budget_alerts WHERE subject = ?", (subject,)))


def note_alert(tx: Tx, subject: str) -> None:
    tx.execute("INSERT INTO budget_alerts (subject) VALUES (?)", (subject,))


def budgeted_tasks(tx: Tx) -> list[Task]:
    clauses = "WHERE coalesce(max_tokens, max_cost_micro, run_budget) IS NOT NULL AND status <> 'archived' ORDER BY seq"
    return TASKS.select(tx, clauses)


def held_in_family(tx: Tx, task_id: str) -> list[Task]:
    return TASKS.select(tx, f"WHERE id IN ({FAMILY}) AND status = 'blocked' ORDER BY seq", (task_id,))


def last_block(tx: Tx, task_id: str) -> str | None:
    """The payload of the event that last blocked a task."""
    sql = (
        "SELECT payload_json FROM events WHERE task_id = ? AND kind IN ('blocked', 'gave_up') ORDER BY id DESC LIMIT 1"
    )
    payload: str | None = tx.value(sql, (task_id,))
    return payload


def first_tenant(tx: Tx, status: str, assignee: str, *, besides: Iterable[str] = ()) -> str | None:
    """That of the first task in a queue, "" if it has none, or None if there is no such task."""
    skipped = list(besides)
    others = "".join(" AND coalesce(tenant, '') <> ?" for _ in skipped)
    tenant: str | None = tx.value(
        f"SELECT coalesce(tenant, '') FROM tasks WHERE status = ? AND assignee = ?{others} "
        "ORDER BY priority DESC, seq LIMIT 1",
        (status, assignee, *skipped),
    )
    return tenant


def disagreements(tx: Tx) -> list[str]:
    return [
        f"the tally of {scope} {name or 'usage'} is not the sum of its runs" for scope, name in tx.rows(_MISCOUNTED)
    ]
