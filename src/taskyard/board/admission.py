"""May this task start now? One answer serves `claim`, the dispatcher, its dry run and `why`."""

import heapq
import os
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING

from taskyard.board import quotas
from taskyard.board.databases import Databases
from taskyard.board.remedies import commands
from taskyard.config.home import DEFAULT_BOARD
from taskyard.config.profiles import Profile
from taskyard.model import values
from taskyard.model.errors import BadFile, TaskyardError
from taskyard.model.records import Reason, Run, Task
from taskyard.model.states import QUEUED, Status
from taskyard.store import budgets, links, runs, tasks
from taskyard.store.database import Tx

if TYPE_CHECKING:
    from taskyard.board.daily import Day

_ANY_TASK = "ID"


class Admission:
    """The rules for starting work, against what runs on all of the home's boards at this moment.

    To act on its answer, hold the home's claims lock from before it is made until the claim has committed.
    """

    def __init__(self, tx: Tx, databases: Databases, slug: str) -> None:
        self._tx = tx
        self._profiles = databases.home.profiles
        self.settings = databases.home.settings
        self.here = runs.active(tx)
        self._everywhere = list(self.here)
        paused, self._budgeted = budgets.pauses_and_whether_any(tx)
        self.pauses = {pause.profile: pause for pause in paused}
        for other in databases.home.slugs():
            if other != slug:
                self._look_at(databases, other)
        self.day: Day | None = None  # set only if there may be a daily budget
        if self._budgeted:
            from taskyard.board import daily

            self.day = daily.Day(tx, databases, slug)

    def _look_at(self, databases: Databases, slug: str) -> None:
        try:
            with databases.get(slug).transaction(write=False) as tx:
                self._everywhere += runs.active(tx)
                paused, budgeted = budgets.pauses_and_whether_any(tx)
                self._budgeted |= budgeted and slug == DEFAULT_BOARD
                for pause in paused:
                    if pause.profile and pause.outlasts(self.pauses.get(pause.profile, pause)):
                        self.pauses[pause.profile] = pause
        except TaskyardError:
            pass  # One damaged board must not stop the others.

    def for_claim(self, task: Task) -> Reason | None:
        """What stops anyone from taking this task, by hand too."""
        return self._pause(task.assignee) or self._for_run(task, task.assignee)

    def for_dispatch(self, task: Task) -> Reason | None:
        reason, runner = self.for_assignee(task.status, task.assignee, task.id), task.assignee
        if reason and reason.needs_person:
            return reason
        if reason and reason.code == "rate_limited":
            found = self._stand_in(runner, reason, task)
            reason, runner = (None, found) if isinstance(found, str) else (found, runner)
        return self._budget(None, task.tenant) or reason or self._back_off(task) or self._for_run(task, runner)

    def runner(self, task: Task) -> str | None:
        """Who would run a task that `for_dispatch` admits: its assignee, or a fallback."""
        limited = self._pause(task.assignee)
        stand_in = limited and self._stand_in(task.assignee, limited, task)
        return stand_in if isinstance(stand_in, str) else task.assignee

    def for_assignee(self, status: Status, name: str | None, task_id: str = _ANY_TASK) -> Reason | None:
        """What stops this assignee from starting any task that has this status. With no id, tenants count too."""
        reason = self._for_profile(status, name, task_id)
        if task_id != _ANY_TASK or (reason and reason.needs_person):
            return reason
        return self._every_tenant_spent(status, name) or reason

    def _for_run(self, task: Task, name: str | None) -> Reason | None:
        if task.in_review and name and name in quotas.authors(self._tx, task):
            return Reason("self_review", f"{name} did this work as a fallback, so its review goes to a person.")
        return self._budget(name, task.tenant) or self._workers(task) or self._caps(name)

    def _stand_in(self, name: str | None, limited: Reason, task: Task | None = None) -> str | Reason:
        """The first of a profile's fallbacks that is not rate limited too, or else why its tasks wait."""
        for other in quotas.fallbacks(self._profiles, name or ""):
            obstacle = self.for_assignee("ready", other, task.id if task else "")
            if obstacle and obstacle.code == "rate_limited":
                continue
            if task and task.in_review and other in quotas.authors(self._tx, task):
                obstacle = Reason("self_review", "It did the work that is to be reviewed.")
            if obstacle is None:
                return other
            return limited._replace(
                message=f"{limited.message} Its fallback {other} cannot stand in. {obstacle.message}"
            )
        return limited

    def _budget(self, name: str | None, tenant: str | None) -> Reason | None:
        return next((each.reason for each in self.day.over(name, tenant) if each.spent), None) if self.day else None

    def _spent_tenants(self) -> list[str]:
        found = self.day.budgets.values() if self.day else ()
        return [each.name for each in found if each.scope == "tenant" and self._budget(None, each.name)]

    def _every_tenant_spent(self, status: Status, name: str | None) -> Reason | None:
        spent = self._spent_tenants()
        if not (name and spent) or budgets.first_tenant(self._tx, status, name, besides=spent) is not None:
            return None
        return self._budget(None, budgets.first_tenant(self._tx, status, name))

    def _for_profile(self, status: Status, name: str | None, task_id: str) -> Reason | None:
        settings = self.settings
        if status == "review" and (name is None or not settings.review_dispatch):
            approve, reject = f"`kanban approve {task_id}`", f"`kanban request-changes {task_id} REASON`"
            return Reason("needs_review", f"It waits for a person's review: {approve}, or {reject}.", True)
        if (name := name or settings.default_assignee) is None:
            return Reason("unassigned", f"It has no assignee. Give it one: `kanban assign {task_id} PROFILE`.", True)
        try:
            profile = self._profiles.find(name)
        except BadFile as error:
            return Reason("broken_profile", f"Its profile cannot be read: {error}", True)
        if profile is None:
            create, assign = commands("no_profile", task_id, profile=name)[::-1]
            return Reason("no_profile", f"Its assignee {name} has no profile. Use `{create}`, or `{assign}`.", True)
        if settings.dispatch_profiles is not None and name not in settings.dispatch_profiles:
            return Reason("not_dispatched", f"The setting dispatch_profiles does not list {name}. Add it there.", True)
        paused = self._pause(name)
        reason = paused if paused and paused.needs_person else self._budget(name, None) or paused
        if profile.lane == "external":
            pull = f"`kanban claim --next --assignee {name}`"
            return reason or Reason("external", f"It waits for its outside worker to run {pull}.")
        return reason

    def startable(self, scope: Container[str] | None = None) -> Iterator[Task]:
        """The tasks to start, in order. Each is counted as started before the next is chosen."""
        if self._caps(None):
            return
        queues = [self._queue(status, name) for status, name, _ in tasks.counts(self._tx, QUEUED) if name is not None]
        for task in heapq.merge(*queues, key=lambda task: (-task.priority, task.seq)):
            if (scope is None or task.id in scope) and not self.for_dispatch(task):
                yield task
                runner = self.runner(task)
                if self.day:
                    self.day.count_as_started(runner, task.tenant)
                slot = Run(0, task.id, runner, 0, directory=task.workspace_path, shared=task.shared)
                self.here.append(slot)
                self._everywhere.append(slot)
                if self._caps(None):
                    return

    def _queue(self, status: Status, name: str) -> Iterator[Task]:
        # These short cuts only spare `for_dispatch` a long queue of tasks that it would refuse.
        taken = [run.directory for run in self._everywhere if run.directory and not run.shared]
        runner: str | Reason = self.for_assignee(status, name) or name
        if isinstance(runner, Reason) and runner.code == "rate_limited":
            runner = self._stand_in(name, runner)
        if isinstance(runner, Reason):
            return
        spent = set(self._spent_tenants())
        for task in tasks.queue(self._tx, status, name, taken):
            if self._caps(runner) or self._budget(runner, None):
                return
            if task.tenant not in spent:
                yield task

    def running_for(self, name: str) -> int:
        return sum(run.profile == name for run in self._everywhere)

    def _pause(self, name: str | None) -> Reason | None:
        if board := self.pauses.get(""):
            return Reason("board_paused", f"The board is paused: {board.reason}. Go on with `kanban resume`.", True)
        if name is None or (pause := self.pauses.get(name)) is None:
            return None
        resume = f"`kanban resume --profile {name}`"
        if pause.until_ms is None:
            return Reason("profile_paused", f"Profile {name} is paused: {pause.reason}. Go on with {resume}.", True)
        left = values.spell_duration((pause.until_ms - self._tx.now) / 1000)
        return Reason("rate_limited", f"Profile {name} met a rate limit. It goes on in {left}, or now with {resume}.")

    def _back_off(self, task: Task) -> Reason | None:
        # A clock that was set back must not prolong the wait.
        if task.retry_ms is None or not task.status_ms <= self._tx.now < task.retry_ms:
            return None
        left = values.spell_duration(max(1, (task.retry_ms - self._tx.now) / 1000))
        return Reason("backing_off", f"Its last run failed. It is tried again in {left}.")

    def _workers(self, task: Task) -> Reason | None:
        for run in self.here:
            if run.task_id == task.id:
                return Reason("worker_exiting", f"The worker of run {run.id} is still exiting. It starts after that.")
            # Any process in a worker's tree can end its run, while the worker itself may still be writing.
            if run.outcome is not None and links.exists(self._tx, run.task_id, task.id):
                return Reason("worker_exiting", f"The worker of its parent {run.task_id} is still exiting.")
        if task.workspace_path:
            directory = os.path.realpath(task.workspace_path)
            for run in self._everywhere:
                if run.directory and not (run.shared and task.shared) and os.path.realpath(run.directory) == directory:
                    return Reason("workspace_busy", f"{run.task_id} is using {run.directory}. It starts after that.")
        return None

    def _caps(self, name: str | None) -> Reason | None:
        settings = self.settings
        if len(self._everywhere) >= settings.max_in_progress:
            return _full("capped", "The home", settings.max_in_progress, "`kanban config set max_in_progress N`")
        if (cap := settings.max_in_progress_per_board) and len(self.here) >= cap:
            return _full("board_capped", "The board", cap, "`kanban config set max_in_progress_per_board N`")
        if name is not None:
            profile = self._profiles.find(name) or Profile(name)
            if (cap := profile.max_in_progress or settings.max_in_progress_per_profile) and self.running_for(
                name
            ) >= cap:
                return _full(
                    "profile_capped", f"Profile {name}", cap, f"`kanban profile edit {name} --max-in-progress N`"
                )
        return None


def _full(code: str, who: str, cap: int, raise_it: str) -> Reason:
    return Reason(code, f"{who} is at its max_in_progress of {cap}. It starts when a run ends, or after {raise_it}.")
