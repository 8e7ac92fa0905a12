"""A budget beside what has been used of it, and the words for one that is spent."""

import shlex
from typing import NamedTuple

from taskyard.config.home import DEFAULT_BOARD
from taskyard.model import amounts, views
from taskyard.model.records import Amounts, Budget, JsonObject, Reason
from taskyard.store import budgets
from taskyard.store.database import Tx

METERED = ("tokens", "cost")  # These grow during a run. A run that has started is never one too many.


class Allowance(NamedTuple):
    budget: Budget
    used: Amounts
    board: str = DEFAULT_BOARD  # of a tenant's or a board's budget
    until_ms: int | None = None  # the end of a daily budget's day

    @property
    def spent(self) -> str | None:
        """The first unit of which nothing is left."""
        return next(iter(self._spent_units()), None)

    def _spent_units(self) -> dict[str, tuple[int, int]]:
        figures = zip(Amounts._fields, self.budget.limits, self.used, strict=True)
        return {unit: (limit, used) for unit, limit, used in figures if limit and used and used >= limit}

    @property
    def whose(self) -> str:
        return f"{self.budget.scope} {self.budget.name or self.board}"

    @property
    def raise_command(self) -> str:
        """It doubles each limit that is spent, or what was used if that would not be enough."""
        scope, name = self.budget[:2]
        words = ["kanban", "budget", "set"]
        if scope != "board":
            words += [name] if scope == "task" else [f"--{scope}={name}"] if name[0] == "-" else [f"--{scope}", name]
        if scope == "board" or (scope == "tenant" and self.board != DEFAULT_BOARD):
            words += ["--board", self.board]
        for unit, (limit, used) in self._spent_units().items():
            more = 2 * (limit if used < 2 * limit else used)
            words += [f"--{unit}", amounts.plain_dollars(more) if unit == "cost" else str(more)]
        return shlex.join(words)

    @property
    def words(self) -> str:
        unit, (limit, used) = next(iter(self._spent_units().items()))
        figures = f"{amounts.spell(unit, used)} used of {amounts.spell(unit, limit)}"
        if self.until_ms is None:
            return f"The budget of {self.whose} is spent: {figures}. Raise it with `{self.raise_command}`."
        return (
            f"The daily budget of {self.whose} is spent: {figures}. "
            f"Work goes on at midnight, or now with `{self.raise_command}`."
        )

    @property
    def reason(self) -> Reason:
        # Midnight can be a day away, which is too long for `run` and `wait` to sit out.
        return Reason("budget_spent", self.words, True)

    @property
    def subject(self) -> str:
        """What an alert is about. A new day or a new limit is a new subject."""
        return ":".join(map(str, (*self.budget, self.until_ms)))

    def as_json(self) -> JsonObject:
        return {
            "scope": self.budget.scope,
            "name": self.budget.name or self.board,
            "limits": views.amounts(self.budget.limits),
            "used": views.amounts(self.used),
            "spent": self.spent,
            "resets_at": views.seconds(self.until_ms),
            "command": self.raise_command if self.spent else None,
        }

    def alert(self, tx: Tx, task_id: str | None = None, run_id: int | None = None) -> None:
        if not budgets.was_alerted(tx, self.subject):
            budgets.note_alert(tx, self.subject)
            tx.record(task_id, "budget_spent", {"reason": self.words, **self.as_json()}, run_id)
