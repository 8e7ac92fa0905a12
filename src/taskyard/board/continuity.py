"""When a run continues an earlier run's conversation."""

from taskyard.model.records import Run, Task, Usage
from taskyard.model.states import Outcome
from taskyard.store import runs
from taskyard.store.database import Tx

# After these the conversation is sound, and waits for something. After a crash or a stop it may be the cause.
_RESUMABLE: tuple[Outcome, ...] = (
    "blocked",
    "review_requested",
    "changes_requested",
    "protocol_violation",
    "rate_limited",
)


def session_to_resume(tx: Tx, task: Task, profile: str | None, lane: str) -> str | None:
    """That of this profile's last run in the same role. A reviewer never gets the implementer's."""
    if task.fresh:
        return None
    own = [
        run
        for run in runs.of_task(tx, task.id)
        if (run.profile, run.lane, run.reviewing) == (profile, lane, task.in_review)
    ]
    return own[-1].session if own and own[-1].outcome in _RESUMABLE else None


def used_before(history: list[Run], run: Run) -> Usage:
    """What earlier runs used in the conversation that this one continues."""
    return Usage.total(
        earlier.usage
        for earlier in history
        if earlier.id < run.id and run.session and earlier.session == run.session and earlier.usage
    )
