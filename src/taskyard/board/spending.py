"""Usage, and the budgets that limit it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from taskyard.board import budgets, moves
from taskyard.board.claims import Claiming
from taskyard.config.home import DEFAULT_BOARD
from taskyard.model import values
from taskyard.model.errors import InvalidInput, NotFound, StorageError
from taskyard.model.records import Budget, Run, Scope, Task, Usage
from taskyard.store import runs as stored_runs
from taskyard.store.database import Tx

if TYPE_CHECKING:
    from taskyard.board.accounting import Report
    from taskyard.board.allowances import Allowance
    from taskyard.board.metering import Meter


class BudgetChange(NamedTuple):
    allowance: "Allowance"
    released: list[Task]
    warnings: list[str]


class Spending(Claiming):
    _outlives_its_run = False

    def usage(
        self,
        task_id: str | None = None,
        *,
        by: str | None = None,
        since: object = None,
        profile: str | None = None,
        tenant: str | None = None,
    ) -> "Report":
        """Tokens and cost by task, profile, tenant, board or day. With an id, of that task and all that it created.

        `since` is `today`, a time, or a duration such as `7d`. By board, it covers all of the home's boards.
        """
        from taskyard.board import accounting
        from taskyard.store import usage

        by = values.one_of(by or ("profile" if task_id is None else "task"), "grouping", accounting.GROUPINGS)
        with self._read() as tx:
            filters: dict[str, Any] = {
                "family": None if task_id is None else self._find(tx, task_id).id,
                "since_ms": None if since is None else accounting.since_ms(since, tx.now),
                "profile": values.assignee(profile, "profile"),
                "tenant": values.optional_label(tenant, "tenant"),
            }
        report = accounting.Report(by, [], [])
        everywhere = by == "board" and task_id is None and self.actor.kind != "run"
        for slug in self.home.slugs() if everywhere else [self.slug]:
            try:
                with self.on(slug)._read() as tx:
                    report.lines.extend(accounting.lines(by, slug, usage.sums(tx, by, **filters)))
            except StorageError as error:
                if slug == self.slug:
                    raise
                report.warnings.append(f"Board {slug} is left out. {error}")
        return report

    def report_usage(
        self,
        task_id: str | None = None,
        *,
        input_tokens: int | str | None = None,
        output_tokens: int | str | None = None,
        cached_tokens: int | str | None = None,
        cost: float | str | None = None,
        resets: object = None,
    ) -> Run:
        """Record all that a run has used so far. If that spends a budget, the run that this gives has ended.

        A figure that is left out stays as it was. `resets`, a time or a duration, is when the rate limit ends if
        the worker then exits with 75.
        """
        from taskyard.board import accounting
        from taskyard.model import amounts

        given = {"input_tokens": input_tokens, "output_tokens": output_tokens, "cached_tokens": cached_tokens}
        figures = {name: amounts.tokens(value, name, 0) for name, value in given.items() if value is not None}
        if cost is not None:
            figures["cost_micro"] = amounts.micro(amounts.dollars(cost, "cost", 0))
        if not figures and resets is None:
            raise InvalidInput("There is nothing to report. Give input or output tokens, a cost, or a reset time.")
        reporter = self._twin()
        reporter._outlives_its_run = True
        with reporter._write("work", "report usage") as tx:
            task = self._find_own(tx, task_id)
            if self.actor.kind != "run":
                moves.require(task, "report usage for", "running")
            run = reporter._own_run(tx) if self.actor.kind == "run" else moves.open_run(tx, task)
            assert run is not None
            if resets is not None:
                run = stored_runs.update(tx, run, resets_ms=accounting.moment(resets, "resets", tx.now, +1))
            return self._meter(tx, run).record((run.usage or Usage())._replace(**figures)) if figures else run

    def budgets(self) -> "list[Allowance]":
        """The daily budgets that hold for this board, then those of its tasks, each with what is used of it."""
        from taskyard.board.daily import Day
        from taskyard.store.budgets import budgeted_tasks

        with self._read() as tx:
            of_tasks = [budgets.allowance(tx, task) for task in budgeted_tasks(tx)]
            return Day(tx, self._databases, self.slug).all() + of_tasks

    def set_budget(
        self,
        task_id: str | None = None,
        *,
        profile: str | None = None,
        tenant: str | None = None,
        tokens: int | str | None = None,
        cost: float | str | None = None,
        runs: int | str | None = None,
    ) -> BudgetChange:
        """Limit a task with all that it creates; or each day of a profile, a tenant or, with no name, the board.

        Limits that are left out stay as they were. Tasks that the budget held go on if it is now enough.
        """
        from taskyard.board import budgeting

        scope, name = budgeting.account(task_id, profile, tenant)
        if scope == "profile":
            self.home.profiles.get(name)
        return self._change_budget(scope, name, budgeting.checked(tokens, cost, runs))

    def unset_budget(
        self,
        task_id: str | None = None,
        *,
        profile: str | None = None,
        tenant: str | None = None,
        units: Iterable[str] = (),
    ) -> BudgetChange:
        """Remove a budget, or only its limits in these units: `tokens`, `cost`, `runs`."""
        from taskyard.board.budgeting import FIELDS, account

        fields = [FIELDS[values.one_of(unit, "unit", FIELDS)] for unit in values.sequence(units, "units", 3) or FIELDS]
        return self._change_budget(*account(task_id, profile, tenant), dict.fromkeys(fields))

    def budget_warnings(self, task: Task) -> list[str]:
        if not (task.max_cost_micro and task.assignee):
            return []
        from taskyard.board import budgeting

        with self._read() as tx:
            return budgeting.unpriced(tx, self.home.profiles, [task.assignee])

    def _change_budget(self, scope: Scope, name: str, changes: dict[str, Any]) -> BudgetChange:
        from taskyard.board import budgeting
        from taskyard.board.daily import Day
        from taskyard.store.budgets import daily, put

        keeper = self.on(DEFAULT_BOARD) if scope == "profile" else self
        with keeper._write("manage", "change budgets") as tx:
            task = self._find(tx, name) if scope == "task" else None
            old = task.budget if task else next((b for b in daily(tx) if b[:2] == (scope, name)), Budget(scope, name))
            new = old._replace(**changes)
            if not any(old.limits + new.limits):
                raise NotFound(f"There is no budget for {scope} {name or self.slug}. See `kanban budget list`.")
            if task:
                task, released = budgeting.put_on_task(tx, task, new)
                allowance, workers = budgets.allowance(tx, task), [task.assignee or ""]
            else:
                put(tx, new)
                allowance, released = Day(tx, self._databases, keeper.slug).allowance(new), []
                workers = [name] if scope == "profile" else self.home.profiles.names()
            warnings = budgeting.unpriced(tx, self.home.profiles, workers) if changes.get("max_cost_micro") else []
            return BudgetChange(allowance, released, warnings + ([allowance.words] if allowance.spent else []))

    def _own_run(self, tx: Tx) -> Run:
        """A worker's last figures come after the call that ends its run, so it may report until it has exited."""
        run = stored_runs.get(tx, self.actor.run_id or 0) if self._outlives_its_run else None
        if run and run.active and (run.task_id, run.claim_lock) == (self.actor.task_id, self.actor.claim_lock):
            return run
        return super()._own_run(tx)

    def _meter(self, tx: Tx, run: Run) -> "Meter":
        from taskyard.board.metering import Meter

        return Meter(tx, self._databases, self.slug, self._find(tx, run.task_id), run)
