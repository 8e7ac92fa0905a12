"""Recording what a run has used, and stopping it when that spends a budget."""

from taskyard.board import budgets, daily, moves
from taskyard.board.allowances import METERED, Allowance
from taskyard.board.databases import Databases
from taskyard.model.records import Amounts, Run, Task, Usage
from taskyard.store import budgets as tallies
from taskyard.store import runs
from taskyard.store.database import Tx


class Meter:
    """A run counts toward the day on which it started."""

    def __init__(self, tx: Tx, databases: Databases, slug: str, task: Task, run: Run) -> None:
        self._tx, self._task, self._run = tx, task, run
        self._day = daily.Day(tx, databases, slug, run.started_ms)

    def _allowances(self) -> list[Allowance]:
        return budgets.over(self._tx, self._task) + self._day.over(self._run.profile, self._task.tenant)

    def cost_left_micro(self) -> int | None:
        priced = [(each.budget.max_cost_micro, each.used.cost or 0) for each in self._allowances()]
        return min((limit - used for limit, used in priced if limit), default=None)

    def record(self, usage: Usage) -> Run:
        """`usage` is all that the run has used so far, so a repeated report counts nothing twice."""
        tx, task, before = self._tx, self._task, self._run.usage or Usage()
        if usage.cost_micro is None:
            usage = usage._replace(cost_micro=before.cost_micro)
        cost = None if usage.cost_micro is None else usage.cost_micro - (before.cost_micro or 0)
        accounts = daily.accounts(self._run.profile, task.tenant)
        accounts += [("task", each.id) for each in budgets.lineage(tx, task)]
        tallies.add(tx, accounts, self._run.started_ms, Amounts(usage.tokens - before.tokens, cost))
        run = runs.update(tx, self._run, **usage._asdict())

        spent = [each for each in self._allowances() if each.spent in METERED]
        for each in spent:
            if each.until_ms is None or self._day.is_news(each):
                each.alert(tx, task.id, run.id)
        return self._stop(run, spent[0]) if spent and run.outcome is None else run

    def _stop(self, run: Run, spent: Allowance) -> Run:
        tx, task = self._tx, self._task
        run = moves.end_run(tx, run, "reclaimed", error=spent.words, over_budget=True)
        if spent.until_ms is None:
            budgets.hold_for(tx, task, spent, run.id)
        else:
            payload = {"reason": "budget_spent", "error": spent.words, "prev_lock": run.claim_lock}
            moves.move(tx, task, moves.waiting_status(task), "reclaimed", payload, run.id)
        return run


def interrupted_session(tx: Tx, task: Task, profile: str, lane: str) -> str | None:
    """The conversation of the task's last run, if a budget cut it short: nothing was wrong with it."""
    for run in runs.last_ended(tx, task.id, 1)[0] if task.run_count and not task.fresh else ():
        if run.over_budget and (run.profile, run.lane, run.reviewing) == (profile, lane, task.in_review):
            return run.session
    return None
