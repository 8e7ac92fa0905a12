"""Setting and removing budgets."""

from collections.abc import Iterable
from contextlib import suppress

from taskyard.board import budgets, moves
from taskyard.config.profiles import Profiles
from taskyard.model import amounts, values
from taskyard.model.errors import BadFile, InvalidInput
from taskyard.model.records import Budget, Scope, Task
from taskyard.store import budgets as stored
from taskyard.store import tasks
from taskyard.store.database import Tx

FIELDS = {"tokens": "max_tokens", "cost": "max_cost_micro", "runs": "max_runs"}
_LANES_THAT_REPORT_COST = ("claude", "opencode")


def account(task_id: str | None, profile: str | None, tenant: str | None) -> tuple[Scope, str]:
    if sum(each is not None for each in (task_id, profile, tenant)) > 1:
        raise InvalidInput("A budget is for one task, profile or tenant. Name one, or none for the whole board.")
    if profile is not None:
        return "profile", values.slug(profile, "profile name")
    if tenant is not None:
        return "tenant", values.label(tenant, "tenant")
    return ("board", "") if task_id is None else ("task", task_id)


def checked(tokens: object, cost: object, runs: object) -> dict[str, int | None]:
    found = {
        "max_tokens": None if tokens is None else amounts.tokens(tokens, "tokens"),
        "max_cost_micro": None if cost is None else amounts.micro(amounts.dollars(cost, "cost")),
        "max_runs": None if runs is None else values.positive(runs, "runs"),
    }
    if not any(found.values()):
        raise InvalidInput("Give the budget a limit: tokens, cost or runs.")
    return {field: limit for field, limit in found.items() if limit}


def put_on_task(tx: Tx, task: Task, budget: Budget) -> tuple[Task, list[Task]]:
    """Gives the task, and those that its new budget released."""
    task = tasks.update(
        tx, task, max_tokens=budget.max_tokens, max_cost_micro=budget.max_cost_micro, run_budget=budget.max_runs
    )
    tx.record(task.id, "edited", {"fields": ["budget"]})
    return task, [
        moves.move(tx, held, moves.waiting_status(held), "unblocked", {"reason": "The budget was raised."})
        for held in stored.held_in_family(tx, task.id)
        if budgets.is_held_for_one(tx, held) and not budgets.exhausted(tx, held)
    ]


def unpriced(tx: Tx, profiles: Profiles, names: Iterable[str]) -> list[str]:
    """A warning about those of these profiles that a budget in money would never stop."""
    found = []
    for name in names:
        with suppress(BadFile):
            profile = profiles.find(name)
            if profile and profile.lane not in _LANES_THAT_REPORT_COST and not stored.used(tx, "profile", name).cost:
                found.append(f"{name} ({profile.lane} lane)")
    if not found:
        return []
    return [
        f"No cost has been reported by {', '.join(found)}, and a budget in money counts only reported cost. "
        "Set one in tokens or runs too."
    ]
