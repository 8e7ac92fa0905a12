"""A person's say over tasks: editing, reassigning, taking back, promoting and cancelling."""

from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from taskyard.board import drafts, editing, graph, moves
from taskyard.board.lifecycle import Lifecycle
from taskyard.host import doorbell
from taskyard.model import values
from taskyard.model.errors import InvalidInput, Refused
from taskyard.model.records import JsonObject, Run, Task
from taskyard.model.states import QUEUED, UNFINISHED
from taskyard.store import links, runs, tasks
from taskyard.store.database import Tx

if TYPE_CHECKING:
    from datetime import datetime


class Changes(TypedDict, total=False):
    """None takes a field away, or puts a limit back to its default."""

    title: str
    body: str | None
    priority: int
    max_runtime: int | str | None
    max_retries: int | None
    max_runs: int | None
    max_review_rounds: int | None
    reviewer: str | None
    model: str | None
    scheduled_at: "datetime | float | str | None"
    result: str | None  # these three only on a finished task
    summary: str | None
    metadata: JsonObject | None


_NEVER_NONE = ("title", "priority")
_HAND_OFF = ("result", "summary", "metadata")


class Steering(Lifecycle):
    def edit(self, task_id: str, **changes: Unpack[Changes]) -> Task:
        """Change a task. A run that has started keeps its context and its time limit."""
        checked = {name: self._checked(name, value) for name, value in changes.items()}
        if not checked:
            raise InvalidInput(f"Name something to change: {', '.join(Changes.__annotations__)}.")
        with self._write("manage", "edit tasks") as tx:
            task = self._find(tx, task_id)
            if checked.keys() & set(_HAND_OFF) and not task.finished:
                raise Refused(f"{task.id} has not finished, so it has no hand-off to edit. Comment on it instead.")
            if "reviewer" in checked and task.in_review:
                raise Refused(f"{task.id} is in review. Change its reviewer with `kanban reassign {task.id} PROFILE`.")
            if "scheduled_at" in checked:
                moves.require(task, "schedule", "triage", "todo", "blocked", *QUEUED)
            return _edit(tx, task, checked)

    def _checked(self, name: str, value: object) -> tuple[str, Any]:
        """The column, and what to put in it."""
        column, check = {
            **drafts.FIELDS,
            "max_review_rounds": ("max_review_rounds", values.count),
            "result": ("result", values.optional_text),
            "summary": ("summary", values.optional_text),
            "metadata": ("metadata_json", lambda value, what: values.metadata(value)),
        }[values.one_of(name, "field", Changes.__annotations__)]
        return column, None if value is None and name not in _NEVER_NONE else check(value, name)

    def reclaim(self, task_id: str, *, reason: str | None = None) -> Task:
        """Stop a task's worker and queue it again. This spends no retry."""
        reason = self._note(reason, "reason")
        with self._write("manage", "reclaim tasks") as tx:
            task = self._find(tx, task_id)
            moves.require(task, "reclaim", "running")
            return self._take_back(tx, task, reason)

    def reassign(self, task_id: str, assignee: str | None, *, reclaim: bool = False, reason: str | None = None) -> Task:
        """As `assign`, but with `reclaim` it first stops the task's worker."""
        reason = self._note(reason, "reason")
        with self._write("manage", "assign tasks") as tx:
            task = self._find(tx, task_id)
            if task.status == "running" and reclaim:
                task = self._take_back(tx, task, reason)
            return editing.assign(tx, task, values.assignee(assignee), **({"reason": reason} if reason else {}))

    def steer(self, task_id: str, text: str, *, fresh: bool = False) -> Task:
        """Interrupt a running task with a message.

        An agent goes on in the same conversation and run. Any other worker, or one with `fresh`, is started again.
        """
        with self._write("manage", "steer tasks") as tx:
            task = self._find(tx, task_id)
            moves.require(task, "steer", "running")
            run = moves.open_run(tx, task)
            assert run is not None
            comment = self._add_comment(tx, task, text)
            tx.record(task.id, "steered", {"reason": values.first_line(comment.body), "fresh": fresh}, run.id)
            steering = self.dir.run_dir(run).steering
            if run.lane is not None and (fresh or not doorbell.send(steering, b"")):
                return self._take_back(tx, task, "to start again with a message")
        doorbell.send(steering, b"!")
        return task

    def _take_back(self, tx: Tx, task: Task, reason: str | None) -> Task:
        run = moves.open_run(tx, task)
        assert run is not None
        moves.end_run(tx, run, "reclaimed", error=f"{self.actor.name} took it back" + (f": {reason}" if reason else ""))
        payload = {"manual": True, "reason": reason, "prev_lock": run.claim_lock}
        return moves.move(tx, task, moves.waiting_status(task), "reclaimed", payload, run.id, consecutive_failures=0)

    def promote(self, task_id: str, *, reason: str | None = None, force: bool = False, dry_run: bool = False) -> Task:
        """Queue a task now, from triage, a block or its scheduled time. `force` unlinks its unfinished parents."""
        reason = self._note(reason, "reason")
        with self._write("manage", "promote tasks") as tx:
            task = self._find(tx, task_id)
            moves.require(task, "promote", "triage", "todo", "blocked")
            status = moves.waiting_status(
                task._replace(scheduled_ms=None, open_parents=0 if force else task.open_parents)
            )
            if status == task.status:
                raise Refused(
                    f"{task.id} waits for unfinished parents; see `kanban why {task.id}`. --force unlinks them.",
                    code="unfinished_parents",
                )
            if dry_run:
                return task._replace(status=status)
            for parent in links.unfinished_parents(tx, task.id) if force else ():
                task = graph.cut(tx, parent, task)
            payload = {"actor": self.actor.name, "reason": reason, "forced": force}
            task = self._lift_hold(tx, task) if task.status == "blocked" else task
            return moves.move(tx, task, status, "promoted_manual", payload, scheduled_ms=None, consecutive_failures=0)

    def cancel(self, task_id: str, *, reason: str | None = None) -> Task:
        """Stop a task and archive it unfinished. Its children go on waiting until they are unlinked."""
        reason = self._note(reason, "reason")
        with self._write("manage", "cancel tasks") as tx:
            task = self._find(tx, task_id)
            moves.require(task, "cancel", *UNFINISHED)
            return self._put_away(tx, task, {"cancelled": True, "reason": reason})


def _edit(tx: Tx, task: Task, checked: dict[str, tuple[str, Any]]) -> Task:
    on_run = {name: checked.pop(name) for name in ("summary", "metadata") if name in checked}
    if on_run:
        by_hand = Run(0, task.id, task.assignee, tx.now, tx.now, "completed")
        run = runs.latest(tx, task.id, "completed") or runs.insert(tx, by_hand._replace(id=tx.next_id("run")))
        runs.update(tx, run, **dict(on_run.values()))

    changed = {name: (column, value) for name, (column, value) in checked.items() if getattr(task, column) != value}
    columns = dict(changed.values())
    if fields := [name for name in (*changed, *on_run) if name != "priority"]:
        tx.record(task.id, "edited", {"fields": fields})
    if "priority" in changed:
        tx.record(task.id, "reprioritized", {"priority": columns["priority"]})

    if (when := columns.get("scheduled_ms")) is not None and when <= tx.now:
        columns["scheduled_ms"] = None
    elif when is not None and task.status in QUEUED:
        return moves.move(tx, task, "todo", "status", {"status": "todo"}, **columns)
    return moves.promote_if_free(tx, tasks.update(tx, task, **columns))
