"""The steps of review on the same card. While a task is in review, its assignee is the reviewer."""

from typing import TYPE_CHECKING

from taskyard.board import moves
from taskyard.model import values
from taskyard.model.records import JsonObject, Task
from taskyard.store import tasks
from taskyard.store.database import Tx

if TYPE_CHECKING:
    from taskyard.config.settings import Settings


def is_due(task: Task) -> bool:
    """Whether the implementer's work must be reviewed. It cannot pass over its reviewer, or a rejection."""
    return not task.in_review and (task.reviewer is not None or task.review_rounds > 0)


def submit(
    tx: Tx, task: Task, run_id: int | None, summary: str | None, reviewer: str | None, **details: object
) -> Task:
    """With no reviewer but the implementer itself, the task is left with no assignee, for a person."""
    implementer = task.assignee
    reviewer = None if reviewer == implementer else reviewer
    payload = {"summary": values.first_line(summary) or None, "implementer": implementer, "reviewer": reviewer}
    return moves.move(
        tx,
        task,
        "review",
        "review_requested",
        payload | details,
        run_id,
        in_review=True,
        implementer=implementer,
        assignee=reviewer,
        reviewer=reviewer or task.reviewer,
        consecutive_failures=0,
    )


def send_back(tx: Tx, task: Task, event: str, reason: str | None, run_id: int | None, limit: int | None) -> Task:
    """Return a task to its implementer, or hold it if that would be more reworks than the limit."""
    back = {
        "in_review": False,
        "assignee": task.implementer,
        "review_rounds": task.review_rounds + 1,
        "consecutive_failures": 0,
        "skip_noted": False,
    }
    spent = limit is not None and task.review_rounds >= limit
    status = "blocked" if spent else moves.waiting_status(task._replace(in_review=False))
    payload: JsonObject = {
        "reason": reason,
        "implementer": task.implementer,
        "reviewer": task.assignee,
        "status": status,
    }
    if not spent:
        return moves.move(tx, task, status, event, payload, run_id, **back)
    tx.record(task.id, event, payload, run_id)
    error = (
        f"{task.assignee} still asks for changes after all {limit} reworks of max_review_rounds: "
        f"{values.first_line(reason)}"
    )
    verdict = {"failures": back["review_rounds"], "effective_limit": limit, "limit_source": "max_review_rounds"}
    return moves.hold_up(tx, task, "hold", error, "gave_up", verdict | {"error": error}, run_id, **back)


def rounds_allowed(task: Task, settings: "Settings") -> int:
    return settings.max_review_rounds if task.max_review_rounds is None else task.max_review_rounds


def renew(tx: Tx, task: Task, settings: "Settings") -> Task:
    """A person's release grants as many reworks again, starting with the one that was held."""
    if task.review_rounds <= rounds_allowed(task, settings):
        return task
    return tasks.update(tx, task, max_review_rounds=task.review_rounds - 1 + max(1, settings.max_review_rounds))
