"""Verbs that read the board once."""

import os
import time
from argparse import Namespace
from collections.abc import Iterator

from taskyard.board import Board
from taskyard.board.reading import SORTS, Details
from taskyard.cli import events
from taskyard.cli.console import cell, local_time
from taskyard.cli.verbs import OWN_TASK, Call, arg, flag, verb
from taskyard.model import amounts, limits, values, views
from taskyard.model.records import Run
from taskyard.model.states import STATUSES

_ROWS_ON_A_TERMINAL = 200
_EVENTS_SHOWN = 20


@verb(
    arg("--status", metavar="STATUS", action="append", help=f"{', '.join(STATUSES)}; may be repeated"),
    arg("--assignee", metavar="PROFILE", help="a profile, or none"),
    flag("--mine", "assigned to $KANBAN_PROFILE"),
    arg("--tenant", metavar="NAME", help="only this tenant's"),
    flag("--archived", "include archived tasks"),
    arg("--sort", metavar="ORDER", default="priority", help=f"{', '.join(SORTS)}"),
    arg("--limit", metavar="N", help=f"at most this many (default: all, or {_ROWS_ON_A_TERMINAL} on a terminal)"),
    arg("--offset", metavar="N", default=0, help="skip this many first"),
    examples="kanban list\nkanban list --status blocked\nkanban list --sort updated --limit 10 --json",
)
def list_(call: Call, options: Namespace) -> None:
    """List tasks, higher priority first and then older."""
    board, out = call.board, call.out
    paged = options.limit is None and out.is_terminal and not out.as_json
    tasks = board.list(
        status=[status for given in options.status or () for status in given.split(",")],
        assignee=os.environ.get("KANBAN_PROFILE") or board.actor.name if options.mine else options.assignee,
        tenant=options.tenant,
        archived=options.archived,
        sort=options.sort,
        limit=_ROWS_ON_A_TERMINAL + 1 if paged else options.limit,
        offset=options.offset,
    )
    if out.as_json:
        return out.json([board.as_json(task) for task in tasks])
    shown = tasks[:_ROWS_ON_A_TERMINAL] if paged else tasks
    rows = [(task.id, task.status, task.assignee, task.priority, task.title) for task in shown]
    out.table(("ID", "STATUS", "ASSIGNEE", "PRI", "TITLE"), rows, "No such tasks. `kanban create` adds one.")
    if len(shown) < len(tasks):
        out.note(f"There are more. Go on with --offset {int(options.offset) + len(shown)}, or set --limit.")
    return None


@verb(OWN_TASK, examples="kanban show t_1a2b3c4d\nkanban show 1a2b --json")
def show(call: Call, options: Namespace) -> None:
    """Show a task with its hand-offs, comments and history."""
    details = call.board.show(options.task_id)
    if call.out.as_json:
        call.out.json(call.board.details_json(details))
    else:
        call.out.line("\n".join(_description(call.board, details)))


def _description(board: Board, details: Details) -> Iterator[str]:
    task = details.task
    workspace = board.as_json(task)["workspace_path"]
    facts = {
        "status": task.status + (f" ({task.block_kind})" if task.status == "blocked" else ""),
        "assignee": task.assignee or "-",
        "implementer": task.implementer if task.in_review else None,
        "priority": task.priority,
        "tenant": task.tenant,
        "workspace": f"{task.workspace_kind} {workspace or ''}",
        "skills": ", ".join(task.skills),
        "budget": ", ".join(amounts.spell(*each) for each in task.budget.limits._asdict().items() if each[1]),
        "created": f"{local_time(task.created_ms)} by {task.created_by}",
        "scheduled": local_time(task.scheduled_ms),
        "completed": local_time(task.completed_ms),
        "parents": ", ".join(details.parents),
        "children": ", ".join(details.children),
    }
    yield f"{task.id}  {cell(task.title)}"
    yield from (f"  {name + ':':<13}{cell(value)}" for name, value in facts.items() if value)
    sections: dict[str, list[str | None]] = {
        "Blocked": [task.block_reason] if task.status == "blocked" else [],
        "Body": [task.body],
        "Result": [task.result],
        "Files": [f"{board.dir.attachment(each)} ({limits.size(each.size)})" for each in details.attachments],
        "Comments": [
            f"{each.author}, {local_time(each.created_ms)}:\n{_indented(each.body)}" for each in details.comments
        ],
        "Runs": [_run_in_full(run) for run in details.runs],
        "Events" + (f" (the last {_EVENTS_SHOWN})" if len(details.events) > _EVENTS_SHOWN else ""): [
            f"{local_time(event.created_ms)}  {event.kind}  {events.detail(event)}".rstrip()
            for event in details.events[-_EVENTS_SHOWN:]
        ],
    }
    for title, entries in sections.items():
        if any(entries):
            yield f"\n{title}:"
            yield from (_indented(entry) for entry in entries if entry)


def _indented(text: str) -> str:
    return "  " + text.rstrip().replace("\n", "\n  ")


def _elapsed(run: Run) -> str:
    return values.spell_duration(((run.ended_ms or time.time() * 1000) - run.started_ms) / 1000)


def _run_in_full(run: Run) -> str:
    texts = (
        run.usage and run.usage.spelled(),
        run.error,
        run.summary,
        run.metadata_json and f"metadata: {run.metadata_json}",
    )
    who = f"{run.profile} for {run.fallback_for}" if run.fallback_for else run.profile or "by hand"
    heading = f"run {run.id}: {run.outcome or 'running'}, {who}, {_elapsed(run)}"
    return "\n".join([heading, *(_indented(text) for text in texts if text)])


@verb(OWN_TASK, examples="kanban why t_1a2b3c4d")
def why(call: Call, options: Namespace) -> None:
    """Say why a task is not running, and what would change that."""
    task = call.board.get(options.task_id)
    reason = call.board.why(task.id)
    call.out.result({"task_id": task.id, "status": task.status, **reason._asdict()}, f"{task.id}: {reason.message}")


@verb(OWN_TASK, examples="kanban runs t_1a2b3c4d")
def runs(call: Call, options: Namespace) -> None:
    """List the attempts at a task."""
    found = call.board.runs(options.task_id)
    if call.out.as_json:
        return call.out.json([views.run(run) for run in found])
    rows = [
        (
            run.id,
            run.outcome or "running",
            run.profile,
            _elapsed(run),
            local_time(run.started_ms),
            *_used(run),
            _note(run),
        )
        for run in found
    ]
    headings = ("RUN", "OUTCOME", "PROFILE", "ELAPSED", "STARTED", "TOKENS", "COST", "NOTE")
    return call.out.table(headings, rows, "It has had no runs.")


def _used(run: Run) -> tuple[str | None, str | None]:
    return (f"{run.usage.tokens:,}", run.usage.spelled_cost()) if run.usage else (None, None)


def _note(run: Run) -> str | None:
    return values.first_line(run.summary or run.error, 200) or None


@verb(OWN_TASK, examples="kanban context t_1a2b3c4d")
def context(call: Call, options: Namespace) -> None:
    """Print what a worker on a task reads first."""
    task = call.board.get(options.task_id)
    text = call.board.context(task.id)
    call.out.result({"task_id": task.id, "worker_context": text}, text.rstrip())


@verb(examples="kanban stats\nkanban stats --json")
def stats(call: Call, options: Namespace) -> None:
    """Count tasks by status and assignee."""
    counted, out = call.board.stats(), call.out
    if out.as_json:
        return out.json(counted._asdict())
    rows = [
        (
            status,
            total,
            ", ".join(f"{name} {own[status]}" for name, own in counted.by_assignee.items() if status in own),
        )
        for status, total in counted.by_status.items()
    ]
    out.table(("STATUS", "TASKS", "BY ASSIGNEE"), rows, "The board has no tasks. `kanban create` adds one.")
    if counted.oldest_ready_age_seconds is not None:
        out.line(f"The oldest ready task has waited {values.spell_duration(counted.oldest_ready_age_seconds)}.")
    return None
