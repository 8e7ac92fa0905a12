"""The one reason why a task is not running now, and what would change that."""

import time
from typing import NamedTuple

from taskyard.board import budgets, claims, moves
from taskyard.board.admission import Admission
from taskyard.board.remedies import commands
from taskyard.model import values
from taskyard.model.records import Reason, Task
from taskyard.model.states import QUEUED, Status
from taskyard.store import links, tasks
from taskyard.store.database import Tx

__all__ = ["Queue", "Reasons", "commands"]


class Queue(NamedTuple):
    """The tasks that have one status and one assignee."""

    status: Status
    assignee: str | None
    size: int
    reason: Reason


class Reasons:
    def __init__(self, tx: Tx, admission: Admission) -> None:
        self._tx = tx
        self.admission = admission

    def stopped_tasks(self) -> list[Task]:
        """Those that need a person for a reason of their own."""
        return tasks.matching(self._tx, ("blocked", "triage")) + links.stranded(self._tx)

    def stopped_queues(self) -> list[Queue]:
        return [
            Queue(status, name, size, reason)
            for status, name, size in tasks.counts(self._tx, QUEUED)
            if (reason := self.admission.for_assignee(status, name)) and reason.needs_person
        ]

    def of(self, task: Task) -> Reason:
        if task.finished:
            return Reason("done", "It is done.")
        match task.status:
            case "archived":
                return Reason("archived", "It was archived unfinished. Create a new task to do the work.", True)
            case "triage":
                (promote,) = commands("triage", task.id)
                return Reason("triage", f"It is an idea in triage. Queue it with `{promote}`.", True)
            case "blocked":
                return self._blocked(task)
            case "running":
                return self._running(task)
            case "todo":
                return self._waiting(task)
        if obstacle := self.admission.for_dispatch(task) or self._last_look(task):
            return obstacle
        runner = self.admission.runner(task)
        instead = f" as {runner}, since {task.assignee} is rate limited" if runner != task.assignee else ""
        return Reason("starting", f"Nothing holds it back. It is about to start{instead}.")

    def _blocked(self, task: Task) -> Reason:
        reason = values.first_line(" ".join((task.block_reason or "")[:2000].split()), 600)
        reason += "" if reason.endswith(tuple(".?!…。？！")) else "."
        if task.block_kind == "hold":
            if spent := budgets.exhausted(self._tx, task):
                return spent.reason
            return Reason("held", f"It is held: {reason} Release it with `{commands('held', task.id)[0]}`.", True)
        if task.block_kind == "gave_up":
            unblock, log = commands("gave_up", task.id)
            then = f"Read `{log}`, then try again with `{unblock}`."
            return Reason("gave_up", f"The board gave up on it: {reason} {then}", True)
        return Reason("blocked", f"It is blocked: {reason} Reply with `{commands('blocked', task.id)[0]}`.", True)

    def _running(self, task: Task) -> Reason:
        run = moves.open_run(self._tx, task)
        assert run is not None
        since = f"for {values.spell_duration((self._tx.now - run.started_ms) / 1000)}"
        if (left := claims.lease_left(self._tx, run)) is None:
            return Reason("running", f"It has been running as {run.profile} {since}. See `kanban log -f {task.id}`.")
        return Reason(
            "running", f"It has been claimed by hand {since}. The claim ends in {values.spell_duration(left)}."
        )

    def _waiting(self, task: Task) -> Reason:
        awaited = links.awaited(self._tx, task.id) if task.open_parents else []
        for ancestor in awaited:
            if ancestor.status == "archived":
                child = task.id if links.exists(self._tx, ancestor.id, task.id) else "CHILD"
                free = f"Free it with `{commands('parent_archived', child, parent_id=ancestor.id)[0]}`."
                return Reason(
                    "parent_archived", f"It waits for {ancestor.id}, which was archived unfinished. {free}", True
                )
            if (reason := self.of(ancestor)).needs_person:
                message = f"It waits for {ancestor.id}, which needs a person. {reason.message}"
                if ancestor.status == "blocked" and links.exists(self._tx, ancestor.id, task.id):
                    message += f" If {ancestor.id} needs this task first: `kanban unlink {ancestor.id} {task.id}`."
                return Reason("parent_needs_person", message, True)
        if awaited:
            more = f" and {len(awaited) - 1:,} more" if len(awaited) > 1 else ""
            return Reason("waiting_for_parents", f"It waits for {awaited[0].id} ({awaited[0].status}){more} to finish.")
        when = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime((task.scheduled_ms or 0) / 1000))
        return Reason("scheduled", f"It is scheduled for {when}. Start it now with `kanban promote {task.id}`.")

    def _last_look(self, task: Task) -> Reason | None:
        """What the dispatcher would find as it took the task. It needs a person only once that has happened."""
        if found := budgets.exhausted(self._tx, task):
            return found.reason._replace(needs_person=False)
        if spent := budgets.spent(self._tx, task, self.admission.settings):
            return Reason("budget_spent", f"It has no runs left of {spent[0]} ({spent[1]}), and is about to be held.")
        return None
