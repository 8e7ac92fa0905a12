"""Pauses of the board or of a profile."""

from taskyard.model.records import Pause
from taskyard.store.database import Tx
from taskyard.store.table import Table

PAUSES = Table("pauses", Pause)


def in_force(tx: Tx) -> list[Pause]:
    """A timed pause that began in the future is void: the clock was set back, and must not prolong it."""
    return PAUSES.select(
        tx, "WHERE until_ms IS NULL OR (until_ms > ? AND since_ms <= ?) ORDER BY profile", (tx.now,) * 2
    )


def put(tx: Tx, pause: Pause) -> None:
    delete(tx, pause.profile)
    PAUSES.insert(tx, [pause])


def delete(tx: Tx, profile: str) -> None:
    tx.execute("DELETE FROM pauses WHERE profile = ?", (profile,))
