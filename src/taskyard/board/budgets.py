"""A task's budgets. Those that a person sets cover it and all that agents create from it.

Two limits on runs always apply, so that every loop ends: one for a task's life, one for its family.
"""

import json
from typing import TYPE_CHECKING

from taskyard.board import moves
from taskyard.model import limits
from taskyard.model.errors import Refused
from taskyard.model.records import Amounts, Task
from taskyard.store import tasks
from taskyard.store.database import Tx

# `complete` and `claim` import this module, and most of their calls meet no budget. So the rest loads where used.
if TYPE_CHECKING:
    from taskyard.board.allowances import Allowance
    from taskyard.config.settings import Settings


def lineage(tx: Tx, task: Task) -> list[Task]:
    """The task, the one whose run created it, and so on."""
    line = [task]
    while len(line) <= limits.CREATION_DEPTH and (origin_id := line[-1].origin_id):
        if (origin := tasks.get(tx, origin_id)) is None:
            break
        line.append(origin)
    return line


def allowance(tx: Tx, owner: Task) -> "Allowance":
    from taskyard.board.allowances import Allowance
    from taskyard.store import budgets

    return Allowance(owner.budget, budgets.used(tx, "task", owner.id)._replace(runs=owner.family_runs))


def over(tx: Tx, task: Task) -> "list[Allowance]":
    """The budgets that a person set on this task or on those that it comes from."""
    return [allowance(tx, owner) for owner in lineage(tx, task) if any(owner.budget.limits)]


def exhausted(tx: Tx, task: Task) -> "Allowance | None":
    return next((each for each in over(tx, task) if each.spent), None)


def spent(tx: Tx, task: Task, settings: "Settings") -> tuple[str, int] | None:
    """The name and size of a budget that has no run left for this task."""
    if (found := exhausted(tx, task)) and (unit := found.spent):
        return unit, getattr(found.budget.limits, unit)
    if task.run_count >= (limit := task.max_runs or settings.max_runs):
        return "max_runs", limit
    family = lineage(tx, task)[-1]
    if not family.run_budget and family.family_runs >= (limit := family.max_family_runs or settings.max_family_runs):
        return "max_family_runs", limit
    return None


def hold(tx: Tx, task: Task, budget: str, limit: int) -> Task:
    if found := exhausted(tx, task):
        return hold_for(tx, task, found)
    whose = "It has" if budget == "max_runs" else "It and the tasks that agents created with it have"
    reason = f"{whose} had all {limit} runs of {budget}. A person who releases it grants more."
    payload = {"failures": task.consecutive_failures, "effective_limit": limit, "limit_source": budget, "error": reason}
    return moves.hold_up(tx, task, "hold", reason, "gave_up", payload)


def hold_for(tx: Tx, task: Task, found: "Allowance", run_id: int | None = None) -> Task:
    found.alert(tx, task.id, run_id)
    payload = {"reason": found.words, "kind": "hold", "budget": found.budget.name}
    return moves.hold_up(tx, task, "hold", found.words, "blocked", payload, run_id)


def is_held_for_one(tx: Tx, task: Task) -> bool:
    from taskyard.store import budgets

    return task.block_kind == "hold" and "budget" in json.loads(budgets.last_block(tx, task.id) or "{}")


def spend(tx: Tx, task: Task, profile: str | None = None) -> Task:
    """Count a run that is about to start, as `profile` if that is not the task's assignee."""
    from taskyard.board import daily
    from taskyard.store import budgets

    budgets.add(tx, daily.accounts(profile or task.assignee, task.tenant), tx.now, Amounts(runs=1))
    task, *_ = (tasks.update(tx, each, family_runs=each.family_runs + 1) for each in lineage(tx, task))
    return task


def renew(tx: Tx, task: Task, settings: "Settings") -> Task:
    """A person's release of a task renews the standing limits on runs, but never a budget that was set."""
    if found := exhausted(tx, task):
        raise Refused(f"{task.id} stays held. {found.words}", code="budget_spent")
    while budget := spent(tx, task, settings):
        if budget[0] == "max_runs":
            task = tasks.update(tx, task, max_runs=task.run_count + settings.max_runs)
        else:
            family = lineage(tx, task)[-1]
            family = tasks.update(tx, family, max_family_runs=family.family_runs + settings.max_family_runs)
            task = family if family.id == task.id else task
    return task
