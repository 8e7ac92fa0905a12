"""The run budgets that make every loop end: one for a task's life, one shared with what agents create from it."""

from typing import TYPE_CHECKING

from taskyard.board import moves
from taskyard.model.records import Task
from taskyard.store import tasks
from taskyard.store.database import Tx

if TYPE_CHECKING:
    from taskyard.config.settings import Settings


def _family(tx: Tx, task: Task) -> Task:
    return (tasks.get(tx, task.family_id) if task.family_id else None) or task


def spent(tx: Tx, task: Task, settings: "Settings") -> tuple[str, int] | None:
    """The name and size of a budget that has no run left for this task."""
    if task.run_count >= (limit := task.max_runs or settings.max_runs):
        return "max_runs", limit
    family = _family(tx, task)
    if family.family_runs >= (limit := family.max_family_runs or settings.max_family_runs):
        return "max_family_runs", limit
    return None


def hold(tx: Tx, task: Task, budget: str, limit: int) -> Task:
    whose = "It has" if budget == "max_runs" else "It and the tasks that agents created with it have"
    reason = f"{whose} had all {limit} runs of {budget}. A person who releases it grants more."
    payload = {"failures": task.consecutive_failures, "effective_limit": limit, "limit_source": budget, "error": reason}
    return moves.hold_up(tx, task, "hold", reason, "gave_up", payload)


def spend(tx: Tx, task: Task) -> Task:
    family = _family(tx, task)
    family = tasks.update(tx, family, family_runs=family.family_runs + 1)
    return family if family.id == task.id else task


def renew(tx: Tx, task: Task, settings: "Settings") -> Task:
    """A person's release of a task gives each spent budget a new allowance."""
    while budget := spent(tx, task, settings):
        if budget[0] == "max_runs":
            task = tasks.update(tx, task, max_runs=task.run_count + settings.max_runs)
        else:
            family = _family(tx, task)
            family = tasks.update(tx, family, max_family_runs=family.family_runs + settings.max_family_runs)
            task = family if family.id == task.id else task
    return task
