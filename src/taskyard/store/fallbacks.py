"""Work that a profile did in another's place."""

from taskyard.model.records import Task
from taskyard.store.database import Tx
from taskyard.store.tasks import TASKS


def self_reviews(tx: Tx) -> list[Task]:
    """The tasks that wait for a review by a profile that worked on them as a fallback."""
    return TASKS.select(
        tx,
        """
        WHERE status = 'review' AND assignee > '' AND EXISTS (
            SELECT 1 FROM runs
            WHERE task_id = tasks.id AND profile = tasks.assignee AND fallback_for IS NOT NULL AND reviewing = 0
        ) ORDER BY assignee, priority DESC, seq
        """,
    )
