"""Sums over runs, for reports. No hot path may use them."""

from taskyard.store.budgets import FAMILY, SLOT_MS
from taskyard.store.database import Row, Tx

_KEYS = {
    "task": "runs.task_id",
    "profile": "runs.profile",
    "tenant": "tasks.tenant",
    "board": "runs.id * 0",
    "day": f"runs.started_ms / {SLOT_MS} * {SLOT_MS}",
}


def sums(
    tx: Tx, by: str, *, family: str | None, since_ms: int | None, profile: str | None, tenant: str | None
) -> list[Row]:
    """For each key: its runs, those with no tokens and with no cost reported, and the fields of a `Usage`."""
    filters = {
        f"runs.task_id IN ({FAMILY})": family,
        "runs.started_ms >= ?": since_ms,
        "runs.profile = ?": profile,
        "tasks.tenant = ?": tenant,
    }
    given = {condition: value for condition, value in filters.items() if value is not None}
    return tx.rows(
        f"""
        SELECT {_KEYS[by]}, count(*), count(*) - count(input_tokens), count(*) - count(cost_micro),
            coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0), coalesce(sum(cached_tokens), 0),
            sum(cost_micro)
        FROM runs JOIN tasks ON tasks.id = runs.task_id
        WHERE {" AND ".join(["claim_lock IS NOT NULL", *given])} GROUP BY 1 ORDER BY 1
        """,
        tuple(given.values()),
    )
