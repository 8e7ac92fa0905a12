"""Diagnostics: what looks wrong now. They are worked out from the live tasks at each call, and never stored."""

from collections.abc import Iterator

from taskyard.board import deadlocks
from taskyard.board.diagnoses import SEVERITIES, Action, Diagnosis, Diagnostic, Severity
from taskyard.board.explaining import NO_DISPATCHER
from taskyard.board.reasons import Reasons, commands
from taskyard.config.home import BoardDir
from taskyard.model import values
from taskyard.model.records import Run, Task
from taskyard.model.states import FAILURES, QUEUED, UNFINISHED
from taskyard.store import runs, tasks, waiting
from taskyard.store.database import Tx

_FAILED = (*FAILURES, "protocol_violation")
_REPEATED = 2
_STOPPING_SECONDS = 30  # ample for a keeper to stop a tree: TERM, then KILL after 5 s
_DISPATCH = [Action("Run what is ready", "kanban run"), Action("Keep dispatching", "kanban serve")]


class Examination:
    def __init__(self, tx: Tx, reasons: Reasons, directory: BoardDir, *, dispatched: bool) -> None:
        self._tx = tx
        self._reasons = reasons
        self._settings = reasons.admission.settings
        self._dispatched = dispatched
        active = reasons.admission.here
        # A run whose processes are gone only waits for a dispatcher to record that.
        self._live = {
            run.task_id: run for run in active if not (run.lane and "ended" in directory.run_dir(run).facts())
        }
        self._unrecorded = [run for run in active if run.task_id not in self._live and run.outcome is None]

    def report(self, only: Task | None, least: Severity) -> list[Diagnosis]:
        subjects: list[Task | None] = [only] if only else [None, *self._suspects()]
        report = []
        for task in subjects:
            found = self._of_board() if task is None else self._of_task(task)
            if kept := [each for each in found if each.rank >= SEVERITIES.index(least)]:
                report.append(Diagnosis(task, sorted(kept, key=lambda each: -each.rank), self._tx.now))
        # The board's own trouble leads, since it is often the cause of the rest.
        return sorted(
            report, key=lambda each: (bool(each.task), -each.diagnostics[0].rank, each.diagnostics[0].since_ms)
        )

    def _suspects(self) -> list[Task]:
        tx = self._tx
        found = tasks.matching(tx, ["blocked"]) + waiting.retrying(tx) + tasks.get_many(tx, self._live)
        for _, name, _ in tasks.counts(tx, ["ready"]):
            if name is not None:
                found += waiting.ready_since(tx, name, tx.now - 1000 * self._settings.stranded_threshold_seconds)
        return sorted({task.id: task for task in found}.values())

    def _of_task(self, task: Task) -> Iterator[Diagnostic]:
        yield from deadlocks.of(self._tx, task, self._settings)
        age = self._age(task.status_ms)
        if task.status == "ready" and task.assignee and age >= self._settings.stranded_threshold_seconds:
            yield self._stranded(task, age)
        gave_up = task.status == "blocked" and task.block_kind == "gave_up"
        if gave_up or (task.status in UNFINISHED and task.consecutive_failures >= _REPEATED):
            yield self._failing(task, gave_up=gave_up)
        if task.status == "blocked" and age >= 3600 * self._settings.blocked_stale_hours:
            yield self._stuck(task, age)
        if run := self._live.get(task.id):
            yield from self._overlong(run) if run.ended_ms is None else self._lingering(run, run.ended_ms)

    def _age(self, since_ms: int) -> int:
        return (self._tx.now - since_ms) // 1000

    def _explained(self, task: Task) -> tuple[str, list[Action]]:
        reason = self._reasons.of(task)
        if not reason.needs_person and not self._dispatched:
            return NO_DISPATCHER, _DISPATCH
        remedies = commands(reason.code, task.id, profile=task.assignee)
        actions = [Action("Or" if position else "Answer it", each) for position, each in enumerate(remedies)]
        return reason.message, actions or [Action("See what is running", "kanban list --status running")]

    def _stranded(self, task: Task, age: int) -> Diagnostic:
        threshold = self._settings.stranded_threshold_seconds
        return Diagnostic(
            "stranded_in_ready",
            "critical" if age >= 6 * threshold else "error" if age >= 2 * threshold else "warning",
            f"Ready for {values.spell_duration(age)} with no worker",
            *self._explained(task),
            task.status_ms,
            {"age_seconds": age, "threshold_seconds": threshold, "assignee": task.assignee},
        )

    def _stuck(self, task: Task, age: int) -> Diagnostic:
        title = f"Blocked for {values.spell_duration(age)}"
        data = {"age_seconds": age, "block_kind": task.block_kind}
        return Diagnostic("stuck_in_blocked", "warning", title, *self._explained(task), task.status_ms, data)

    def _failing(self, task: Task, *, gave_up: bool) -> Diagnostic:
        count = task.consecutive_failures
        failed = [run for run in runs.of_task(self._tx, task.id) if run.outcome in _FAILED][-max(count, 1) :]
        error = failed[-1].error if failed else task.block_reason
        actions = [_log(task.id), Action("Compare the attempts", f"kanban runs {task.id}")]
        if gave_up:
            actions.append(Action("Try again", commands("gave_up", task.id)[0]))
        return Diagnostic(
            "repeated_failures",
            "error" if gave_up else "warning",
            (f"Failed {count} times in a row" if count > 1 else "Failed") + (", and the board gave up" * gave_up),
            f"The last error: {values.first_line(error) or 'none was recorded.'}",
            actions,
            failed[0].started_ms if failed else task.status_ms,
            {"consecutive_failures": count, "last_error": error},
            count,
            failed[-1].id if failed else None,
        )

    def _overlong(self, run: Run) -> Iterator[Diagnostic]:
        age, limit = self._age(run.started_ms), run.max_runtime_seconds or self._settings.max_runtime
        if 2 * age >= limit:
            stops = "It is stopped at" if run.lane else "It was claimed by hand, so nothing stops it at"
            yield Diagnostic(
                "overlong_run",
                "error" if age >= limit + _STOPPING_SECONDS else "warning",
                f"Running for {values.spell_duration(age)}",
                f"{stops} its limit of {values.spell_duration(limit)}. Check that it is getting somewhere.",
                [_log(run.task_id) if run.lane else Action("See its heartbeats", f"kanban show {run.task_id}")],
                run.started_ms,
                {"age_seconds": age, "limit_seconds": limit},
                run_id=run.id,
            )

    def _lingering(self, run: Run, ended_ms: int) -> Iterator[Diagnostic]:
        age = self._age(ended_ms)
        if age >= _STOPPING_SECONDS + (0 if run.outcome == "reclaimed" else self._settings.exit_grace_seconds):
            actions = [] if self._dispatched else [Action("Have it stopped and recorded", "kanban dispatch --max 0")]
            actions += [Action("Look at the process", f"ps -l -p {run.worker_pid}")] if run.worker_pid else []
            yield Diagnostic(
                "worker_not_exiting",
                "error",
                f"Its worker has not exited {values.spell_duration(age)} after its run ended",
                "Until its processes are gone it keeps its slot and workspace, and its task and children cannot start.",
                [*actions, _log(run.task_id)],
                ended_ms,
                {"age_seconds": age, "worker_pid": run.worker_pid},
                run_id=run.id,
            )

    def _of_board(self) -> Iterator[Diagnostic]:
        if self._dispatched:
            return
        tx = self._tx
        stopped = sum(queue.size for queue in self._reasons.stopped_queues())
        ready = sum(size for _, _, size in tasks.counts(tx, QUEUED)) - stopped
        if count := ready + len(tasks.due(tx)) + len(self._unrecorded):
            title = f"{count:,} {'task waits' if count == 1 else 'tasks wait'} for a dispatcher"
            yield Diagnostic("no_dispatcher", "error", title, NO_DISPATCHER, _DISPATCH, tx.now, {"tasks": count}, count)


def _log(task_id: str) -> Action:
    return Action("Read its log", f"kanban log {task_id}")
