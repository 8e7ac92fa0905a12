"""The operations that only a dispatcher calls."""

import os
from collections.abc import Collection, Container
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from taskyard.board import Board, budgets, claims, continuity, editing, endings, metering, moves, quotas, recurring
from taskyard.board.allowances import Allowance
from taskyard.board.attaching import Copied
from taskyard.board.claims import Claim
from taskyard.board.daily import Day
from taskyard.board.recurring import Firing
from taskyard.config import files
from taskyard.config.settings import Settings
from taskyard.model import limits
from taskyard.model.records import Ending, Run, Task
from taskyard.model.states import QUEUED
from taskyard.store import attachments, fallbacks, pauses, runs, schedules, tasks
from taskyard.store.database import Tx


class Chores(NamedTuple):
    """What a pass has to do besides starting and settling runs."""

    due: list[Task]
    unassigned: list[Task]
    unspawnable: list[Task]
    expired: list[Run]
    firings: list[Firing]
    spent: list[Allowance]  # daily budgets that have had no alert
    self_reviews: list[Task]  # Their reviewer did the work, as a fallback.


class Skipped(NamedTuple):
    unassigned: list[Task]
    nonspawnable: list[Task]
    profile_capped: list[tuple[Task, int]]


class DispatchBoard(Board):
    failure_limit: int | None = None  # stands in for the setting

    def is_at_rest(self) -> bool:
        """Whether only a write could give a dispatcher something to do here."""
        with self._read() as tx:
            timer = tasks.next_timer_ms(tx) or schedules.next_due_ms(tx)
            return not (runs.active(tx) or tasks.counts(tx, QUEUED) or timer or tasks.to_clean(tx))

    def chores(self) -> Chores:
        with self._read() as tx:
            return self._chores(tx)

    def do_chores(self) -> Chores:
        if not any(chores := self.chores()):
            return chores
        firings = []
        if chores.firings:  # First and apart, so that the other chores see the new tasks.
            with self._write("manage", "dispatch") as tx:
                firings = [recurring.fire(tx, firing) for firing in recurring.due(tx)]
        with self._write("manage", "dispatch") as tx:
            chores = self._chores(tx)
            for task in chores.due:
                moves.promote_if_free(tx, tasks.update(tx, task, scheduled_ms=None))
            for task in chores.unassigned:
                editing.assign(tx, task, self.home.settings.default_assignee, source="default_assignee")
            for task in chores.unspawnable:
                tx.record(task.id, "skipped_nonspawnable", {"assignee": task.assignee})
                tasks.update(tx, task, skip_noted=True)
            for run in chores.expired:
                ending = Ending("reclaimed", "The claim expired.", details={"stale_lock": run.claim_lock})
                endings.apply(tx, self._find(tx, run.task_id), run, ending, self.home.settings)
            for task in chores.self_reviews:
                editing.assign(tx, task, None, reason=f"{task.assignee} did the work, so a person reviews it.")
            for allowance in chores.spent:
                allowance.alert(tx)
            return chores._replace(firings=firings)

    def _chores(self, tx: Tx) -> Chores:
        names = [name for _, name, _ in tasks.counts(tx, ["ready"])]
        assignable = None in names and self.home.settings.default_assignee is not None
        missing = [name for name in names if name is not None and not self.home.profiles.exists(name)]
        day = Day(tx, self._databases, self.slug)
        return Chores(
            tasks.due(tx),
            tasks.matching(tx, ["ready"], assignee="") if assignable else [],
            [task for name in missing for task in tasks.not_noted(tx, name)],
            [run for run in runs.active(tx) if (left := claims.lease_left(tx, run)) is not None and left <= 0],
            recurring.due(tx),
            list(filter(day.is_news, day.all())),
            fallbacks.self_reviews(tx),
        )

    def would_start(self, scope: Container[str] | None = None, most: int | None = None) -> list[Task]:
        """Each has as its assignee the profile that would run it."""
        with self._read() as tx:
            admission = self._admission(tx)
            admitted = (
                task._replace(assignee=admission.runner(task))
                for task in admission.startable(scope)
                if not budgets.spent(tx, task, admission.settings)
            )
            return list(islice(admitted, most))

    def start_next(self, scope: Container[str] | None = None) -> Claim | Task | None:
        """Claim the next task for a keeper. In the claim, its assignee is the profile that runs it.

        One that has spent its budget is held instead, and given bare.
        """
        with self._read() as tx:  # Most looks find nothing, and those should not make writers wait.
            if not tasks.counts(tx, QUEUED) or next(self._admission(tx).startable(scope), None) is None:
                return None
        with files.lock(self.home.claims_lock), self._write("manage", "dispatch") as tx:
            admission = self._admission(tx)
            if (task := next(admission.startable(scope), None)) is None:
                return None
            if spent := budgets.spent(tx, task, admission.settings):
                return budgets.hold(tx, task, *spent)
            own, profile = (self.home.profiles.get(name or "") for name in (task.assignee, admission.runner(task)))
            # A model's name means nothing to another lane's agent.
            model = task.model if profile.lane == own.lane and not task.in_review else None
            started, run = claims.start_run(
                tx,
                budgets.spend(tx, task, profile.name),
                profile=profile.name,
                lane=profile.lane,
                model=model or profile.model,
                session=continuity.session_to_resume(tx, task, profile.name, profile.lane)
                or metering.interrupted_session(tx, task, profile.name, profile.lane),
                max_runtime_seconds=task.max_runtime_seconds or admission.settings.max_runtime,
            )
            return Claim(started._replace(assignee=profile.name), run)

    def record_spawn(self, run: Run, pid: int) -> None:
        with self._write("manage", "dispatch") as tx:
            self._spawned(tx, run, pid)

    def dismiss(self, run: Run) -> None:
        self._dismiss(run)

    def settle(self, run: Run, ending: Ending, *, pid: int | None = None, reaped: bool = False) -> Task | None:
        """Record that a run's processes are gone. Gives the task if that is what ended the run."""
        limited = ending.outcome == "rate_limited"
        sharing = quotas.sharing_with(self.home.profiles, run.profile or "") if limited else []
        with self._write("manage", "dispatch") as tx:
            run, task = self._spawned(tx, run, pid), None
            if run.outcome is None:
                task = endings.apply(tx, self._find(tx, run.task_id), run, ending, self._settings(), sharing)
            elif reaped and run.active:
                tx.record(run.task_id, "terminal_worker_reaped", {"pid": run.worker_pid}, run.id)
            runs.update(tx, run, active=False, exit_code=ending.exit_code)
            return task

    def _spawned(self, tx: Tx, run: Run, pid: int | None) -> Run:
        """The run as it is now, with its one `spawned` event."""
        run = runs.get(tx, run.id) or run
        if pid is None or run.worker_pid is not None:
            return run
        tx.record(run.task_id, "spawned", {"pid": pid}, run.id)
        return runs.update(tx, run, worker_pid=pid)

    def _settings(self) -> Settings:
        settings = self.home.settings
        return settings._replace(failure_limit=self.failure_limit or settings.failure_limit)

    def to_clean(self) -> list[tuple[Task, str]]:
        """Closed tasks whose scratch workspace can go, each with the hand-offs that may name files in it."""
        with self._read() as tx:
            return [(task, self._hand_offs(tx, task)) for task in tasks.to_clean(tx)]

    def _hand_offs(self, tx: Tx, task: Task) -> str:
        said = [run.summary for run in runs.of_task(tx, task.id) if run.outcome in ("completed", "review_requested")]
        return "\n".join(filter(None, [*said, task.result])) if task.finished else ""

    def keep_files(self, task: Task, sources: Collection[Path]) -> None:
        """Attach files of a workspace that nothing writes to any more. Linking them takes no time at any size."""
        with self._read() as tx:
            kept = {(each.filename, each.size) for each in attachments.of_task(tx, task.id)}
        linked = []
        for source in sources:
            size = source.stat().st_size
            if (
                (source.name, size) not in kept
                and size <= limits.ATTACHMENT_BYTES
                and len(os.fsencode(source.name)) < 240
            ):
                # The link may be there already, from a dispatcher that died before it could record it.
                names = self._free_names(task, source.name)
                target = next(path for path in names if not path.exists() or path.samefile(source))
                if not target.exists():
                    os.link(source, target)
                linked += [] if (target.name, size) in kept else [Copied(target, size)]
        if linked:
            self._sync(task)
            with self._write("manage", "dispatch") as tx:
                self._record_attachments(tx, task, linked, task.assignee)

    def record_cleanup(self, cleaned: Collection[Task], tip: tuple[str, str] | None = None) -> None:
        """`tip` is a task's id and a message for it."""
        with self._write("manage", "dispatch") as tx:
            for task in cleaned:
                tasks.update(tx, task, needs_cleanup=False)
            if tip is not None:
                tx.record(tip[0], "tip_scratch_workspace", {"message": tip[1]})

    def next_timer(self) -> float | None:
        """Seconds until time alone changes what a pass would do."""
        with self._read() as tx:
            day = Day(tx, self._databases, self.slug)
            moments = [
                day.end_ms if day.budgets else None,
                tasks.next_timer_ms(tx),
                schedules.next_due_ms(tx),
                *(pause.until_ms for pause in pauses.in_force(tx)),
            ]
            waits = [(moment - tx.now) / 1000 for moment in moments if moment is not None]
            waits += [left for run in runs.active(tx) if (left := claims.lease_left(tx, run)) is not None]
            return min(waits, default=None)

    def skipped(self) -> Skipped:
        """The ready tasks that wait for an assignee, a profile or a profile's slot."""
        found = Skipped([], [], [])
        with self._read() as tx:
            admission = self._admission(tx)
            for task in tasks.matching(tx, ["ready"]):
                code = getattr(admission.for_dispatch(task), "code", None)
                if code == "unassigned":
                    found.unassigned.append(task)
                elif code in ("no_profile", "broken_profile", "not_dispatched"):
                    found.nonspawnable.append(task)
                elif code == "profile_capped":
                    found.profile_capped.append((task, admission.running_for(task.assignee or "")))
        return found
