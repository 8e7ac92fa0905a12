"""The budgets for one local day: of the board, its tenants, and profiles over all of the home's boards."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from taskyard.board.allowances import Allowance
from taskyard.board.databases import Databases
from taskyard.config.home import DEFAULT_BOARD
from taskyard.model.errors import TaskyardError
from taskyard.model.records import Amounts, Budget, Scope
from taskyard.store import budgets
from taskyard.store.database import Tx

Found = TypeVar("Found")


def midnight_ms(moment_ms: int, days_later: int = 0) -> int:
    year, month, day = time.localtime(moment_ms // 1000)[:3]
    return int(time.mktime((year, month, day + days_later, 0, 0, 0, 0, 0, -1))) * 1000


def accounts(profile: str | None, tenant: str | None) -> list[tuple[Scope, str]]:
    """Those that a run counts toward."""
    named: list[tuple[Scope, str | None]] = [("profile", profile), ("tenant", tenant)]
    return [("board", ""), *((scope, name) for scope, name in named if name)]


class Day:
    """Profiles' budgets are kept on the default board, the one that cannot be removed."""

    def __init__(self, tx: Tx, databases: Databases, slug: str, moment_ms: int | None = None) -> None:
        self._tx, self._databases, self._slug = tx, databases, slug
        self._start_ms, self.end_ms = (midnight_ms(moment_ms or tx.now, days) for days in (0, 1))
        found = budgets.daily(tx)
        if slug != DEFAULT_BOARD:
            found = [budget for budget in found if budget.scope != "profile"]
            for kept in self._elsewhere(budgets.daily, {DEFAULT_BOARD}.intersection(databases.home.slugs())):
                found += [budget for budget in kept if budget.scope == "profile"]
        self.budgets = {(budget.scope, budget.name): budget for budget in found}
        self._known: dict[tuple[Scope, str], Allowance] = {}

    def _elsewhere(self, read: Callable[[Tx], Found], slugs: Iterable[str]) -> list[Found]:
        found = []
        for slug in set(slugs) - {self._slug}:
            # One damaged board must not stop the others.
            with suppress(TaskyardError), self._databases.get(slug).transaction(write=False) as tx:
                found.append(read(tx))
        return found

    def _everywhere(self, budget: Budget, read: Callable[[Tx], Found]) -> list[Found]:
        others = self._databases.home.slugs() if budget.scope == "profile" else ()
        return [read(self._tx), *self._elsewhere(read, others)]

    def allowance(self, budget: Budget) -> Allowance:
        if (account := (budget.scope, budget.name)) not in self._known:
            read = partial(
                budgets.used, scope=budget.scope, name=budget.name, from_ms=self._start_ms, until_ms=self.end_ms
            )
            used = Amounts.total(self._everywhere(budget, read))
            self._known[account] = Allowance(budget, used, self._slug, self.end_ms)
        return self._known[account]

    def all(self) -> list[Allowance]:
        return [self.allowance(budget) for budget in self.budgets.values()]

    def over(self, profile: str | None, tenant: str | None) -> list[Allowance]:
        return [self.allowance(self.budgets[each]) for each in accounts(profile, tenant) if each in self.budgets]

    def count_as_started(self, profile: str | None, tenant: str | None) -> None:
        """For a dry run, which writes no tally."""
        for each in self.over(profile, tenant):
            used = Amounts.total([each.used, Amounts(runs=1)])
            self._known[each.budget.scope, each.budget.name] = each._replace(used=used)

    def is_news(self, allowance: Allowance) -> bool:
        """Whether it is spent, and no board has said so."""
        alerted = partial(budgets.was_alerted, subject=allowance.subject)
        return bool(allowance.spent) and not any(self._everywhere(allowance.budget, alerted))
