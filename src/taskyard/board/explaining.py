"""Why a task waits, whether anything can still move, and waiting for that to change."""

import os
import time
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from taskyard.board import graph
from taskyard.board.session import Session
from taskyard.host import doorbell
from taskyard.model.errors import TaskyardError
from taskyard.model.records import Reason, Task
from taskyard.model.states import QUEUED, UNFINISHED
from taskyard.store import links, runs, schedules, tasks
from taskyard.store.database import Tx

if TYPE_CHECKING:
    from taskyard.board.reasons import Reasons

NO_DISPATCHER = "Nothing is dispatching. Start work with `kanban run`, or keep `kanban serve` running."


class Standing(NamedTuple):
    task: Task
    reason: Reason

    @property
    def settled(self) -> bool:
        return self.task.finished or self.reason.needs_person


class Explaining(Session):
    def why(self, task_id: str | None = None) -> Reason:
        """The one reason why a task is not running now, and what would change that."""
        with self._read() as tx:
            reason = self._reasons(tx).of(self._find(tx, task_id))
        if reason.code in ("starting", "backing_off") and not self._is_dispatched():
            return Reason("no_dispatcher", NO_DISPATCHER)
        return reason

    def creation_warnings(self, task: Task) -> list[str]:
        found = self.warnings(task)
        if task.workspace_path and not os.path.isdir(task.workspace_path):
            found.append(f"{task.workspace_path} does not exist yet. It is made when the task starts.")
        if self.actor.kind != "run" and task.status in ("ready", "todo"):
            found += [] if doorbell.is_listening(self.home.doorbells, "serve", "run") else [NO_DISPATCHER]
        return found

    def warnings(self, task: Task) -> list[str]:
        """What the author of this task, or of its block, should know at once."""
        found = []
        if task.status in UNFINISHED and task.assignee and not self.home.profiles.exists(task.assignee):
            names = ", ".join(self.home.profiles.names()[:20]) or "none yet; see `kanban profile create --help`"
            found.append(f"{task.assignee} has no profile, so {task.id} will not start. Profiles: {names}.")
        elif task.status in UNFINISHED and task.assignee and task.skills:
            from taskyard.config import skills

            for name in task.skills:
                try:
                    skills.find(self.home, name, (task.assignee, task.implementer))
                except TaskyardError as error:
                    found.append(f"{task.id} will fail to start. {error}")
        with self._read() as tx:
            if task.status == "blocked":
                found += [graph.describe_wait(helper, task) for helper in graph.waiting_helpers(tx, task)]
            for parent in links.unfinished_parents(tx, task.id) if task.open_parents else ():
                if parent.status == "blocked":
                    found.append(graph.describe_wait(task, parent))
                elif parent.status == "archived":
                    found.append(
                        f"{task.id} waits for {parent.id}, which was archived unfinished and never will finish."
                    )
        return found

    def standings(self, task_ids: Iterable[str]) -> list[Standing]:
        with self._read() as tx:
            reasons = self._reasons(tx)
            return [Standing(task, reasons.of(task)) for task in (self._find(tx, each) for each in task_ids)]

    def wait(self, task_ids: Iterable[str], *, timeout: float | None = None) -> list[Standing]:
        """Return when each task is done or needs a person, or after `timeout` seconds. This dispatches nothing."""
        ids = [task_ids] if isinstance(task_ids, str) else list(task_ids)
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        with doorbell.Doorbell(self.home.doorbells, "watch") as bell:
            while True:
                started = time.monotonic()
                standings = self.standings(ids)
                if all(each.settled for each in standings) or started >= deadline:
                    return standings
                # A look at a large graph is costly, so looks take at most a fifth of the time.
                time.sleep(max(0, min(4 * (time.monotonic() - started), deadline - time.monotonic())))
                bell.wait(min(1, deadline - time.monotonic()))

    def needed_for(self, task_ids: Iterable[str]) -> set[str]:
        """These tasks, the unfinished ones that they wait for, and all that their workers have created."""
        with self._read() as tx:
            return links.needed_for(tx, [self._find(tx, each).id for each in task_ids])

    def can_move(self, scope: Collection[str] | None = None) -> bool:
        """Whether work is running, or will start with no help from a person.

        A task scheduled for later counts only within a scope, since there someone asked for it.
        """
        with self._read() as tx:
            if any(scope is None or run.task_id in scope for run in runs.active(tx)):
                return True
            if scope is not None:
                reasons = self._reasons(tx)
                return any(
                    not reasons.of(task).needs_person
                    for task in tasks.get_many(tx, scope)
                    if task.status in UNFINISHED and not task.open_parents
                )
            admission = self._admission(tx)
            obstacles = (admission.for_assignee(status, name) for status, name, _ in tasks.counts(tx, QUEUED))
            return any(reason is None or not reason.needs_person for reason in obstacles) or bool(
                tasks.due(tx) or schedules.due(tx)
            )

    def needs_person(self, scope: Collection[str] | None = None) -> list[Standing]:
        """The tasks at which work has stopped, without those that only wait behind them."""
        self.permit("route", "list tasks unless its profile is an orchestrator")
        with self._read() as tx:
            reasons = self._reasons(tx)
            if scope is None:
                stopped = reasons.stopped_tasks()
                for queue in reasons.stopped_queues():
                    stopped += tasks.matching(tx, [queue.status], assignee=queue.assignee or "")
            else:
                stranded = {task.id for task in links.stranded(tx)}
                stopped = [task for task in tasks.get_many(tx, scope) if task.status != "todo" or task.id in stranded]
            standings = [Standing(task, reasons.of(task)) for task in sorted(stopped)]
            return [each for each in standings if each.reason.needs_person]

    def _is_dispatched(self) -> bool:
        return doorbell.is_listening(self.home.doorbells, "serve", "run", "part")

    def _reasons(self, tx: Tx) -> "Reasons":
        from taskyard.board.reasons import Reasons

        return Reasons(tx, self._admission(tx))
