"""The steps that transitions are made of. A status changes only in `move`, and a run ends only in `end_run`."""

from typing import Any

from taskyard.model import values
from taskyard.model.actors import Actor
from taskyard.model.errors import Refused
from taskyard.model.records import JsonObject, Run, Task
from taskyard.model.states import LEGAL_MOVES, BlockKind, Outcome, Status
from taskyard.store import links, runs, tasks
from taskyard.store.database import Tx


def require(task: Task, doing: str, *statuses: Status) -> None:
    if task.status not in statuses:
        raise Refused(
            f"Cannot {doing} {task.id}: it is {task.status}. `kanban why {task.id}` says what can happen next.",
            code="illegal_move",
        )


def require_finished_parents(task: Task) -> None:
    """For a worker that has given its own task a parent."""
    if task.open_parents:
        raise Refused(f"{task.id} has unfinished parents. Block it with kind dependency; it resumes after them.")


def move(
    tx: Tx,
    task: Task,
    to: Status,
    event: str,
    payload: JsonObject | None = None,
    run_id: int | None = None,
    **changes: Any,
) -> Task:
    if to not in LEGAL_MOVES[task.status]:
        raise Refused(f"{task.id} cannot go from {task.status} to {to}.", code="illegal_move")
    tx.record(task.id, event, payload, run_id)
    changes = {"current_run_id": None, "retry_ms": None, **changes}
    return tasks.update(tx, task, status=to, status_ms=tx.now, **changes)


def waiting_status(task: Task) -> Status:
    """Where a task belongs when nothing holds it and nobody works on it."""
    if task.open_parents or task.scheduled_ms is not None:
        return "todo"
    return "review" if task.in_review else "ready"


def promote_if_free(tx: Tx, task: Task) -> Task:
    if task.status == "todo" and (status := waiting_status(task)) != "todo":
        return move(tx, task, status, "promoted")
    return task


def hold_up(
    tx: Tx,
    task: Task,
    kind: BlockKind,
    reason: str,
    event: str,
    payload: JsonObject,
    run_id: int | None = None,
    **changes: Any,
) -> Task:
    return move(tx, task, "blocked", event, payload, run_id, block_kind=kind, block_reason=reason, **changes)


def open_run(tx: Tx, task: Task) -> Run | None:
    return None if task.current_run_id is None else runs.get(tx, task.current_run_id)


def end_run(tx: Tx, run: Run, outcome: Outcome, **fields: Any) -> Run:
    """A run with a keeper stays active, and so keeps its task and workspace, until its processes are gone."""
    ended = runs.update(tx, run, ended_ms=tx.now, outcome=outcome, active=run.lane is not None, **fields)
    tx.ended_runs.append(ended)
    return ended


def hand_off(
    tx: Tx, task: Task, actor: Actor, outcome: Outcome, summary: str | None, metadata_json: str | None = None
) -> int | None:
    """Put a hand-off on a run, and give the run's id.

    That is the open run if the actor is its worker. A worker whose task someone else moves is reclaimed, and
    the hand-off gets a run of no duration, so that the history shows who did what.
    """
    if run := open_run(tx, task):
        if run.id == actor.run_id or run.lane is None:
            return end_run(tx, run, outcome, summary=summary, metadata_json=metadata_json).id
        end_run(tx, run, "reclaimed", error=f"{actor.name} moved the task")
        tx.record(task.id, "reclaimed", {"manual": True, "reason": outcome, "prev_lock": run.claim_lock}, run.id)
    if summary is None and metadata_json is None:
        return None
    profile = None if task.in_review else task.assignee  # A person's verdict is not the reviewer's.
    by_hand = Run(
        tx.next_id("run"), task.id, profile, tx.now, tx.now, outcome, summary=summary, metadata_json=metadata_json
    )
    return runs.insert(tx, by_hand).id


def close(
    tx: Tx, task: Task, to: Status, event: str, payload: JsonObject | None, run_id: int | None, **changes: Any
) -> Task:
    """Move to `done` or `archived`, and leave a scratch workspace for the dispatcher to put in the trash."""
    has_scratch = task.workspace_kind == "scratch" and task.started_ms is not None and not task.finished
    return move(
        tx,
        task,
        to,
        event,
        payload,
        run_id,
        needs_cleanup=task.needs_cleanup or has_scratch,
        scheduled_ms=None,
        **changes,
    )


def finish(tx: Tx, task: Task, run_id: int | None, summary: str | None, result: str | None, **details: object) -> Task:
    """Make a task done, and promote the children that waited for it alone."""
    payload = {"result_len": len(result or ""), "summary": values.first_line(summary) or None, **details}
    done = close(
        tx,
        task,
        "done",
        "completed",
        payload,
        run_id,
        completed_ms=tx.now,
        result=result or task.result,
        consecutive_failures=0,
        block_recurrences=0,
        in_review=False,
        assignee=task.implementer if task.in_review else task.assignee,
    )
    for child in sorted(tasks.get_many(tx, links.release_children(tx, task.id))):
        promote_if_free(tx, child)
    return done
