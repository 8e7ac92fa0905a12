"""Verbs with which a person steps in."""

from argparse import Namespace
from typing import Any

from taskyard.board.steering import Changes
from taskyard.cli import inputs
from taskyard.cli.verbs import FRESH, TASK, TASKS, Call, arg, flag, verb
from taskyard.model import views
from taskyard.model.errors import NotFound, Refused
from taskyard.model.states import REQUESTABLE_BLOCKS

_REASON = arg("--reason", metavar="TEXT", help="for the record")
_PROFILE = arg("--profile", metavar="NAME", help="this profile on every board, in place of this board")


@verb(
    TASK,
    arg("text", metavar="TEXT", nargs="+", help="the answer; - reads standard input"),
    FRESH,
    examples='kanban answer t_1a2b3c4d "Use the 2026 schema"',
)
def answer(call: Call, options: Namespace) -> None:
    """Answer a blocked task's question, and let it go on."""
    task = call.board.answer(
        options.task_id, inputs.text_or_stdin(" ".join(options.text), "answer") or "", fresh=options.fresh
    )
    call.report(task, f"Answered {task.id} ({task.status})")


@verb(
    arg("words", metavar="[ID] TEXT", nargs="+", help="the task, then the comment; - reads standard input"),
    arg("--author", metavar="NAME", help="who to record as its author"),
    examples='kanban comment t_1a2b3c4d "The fixtures are in tests/data"',
)
def comment(call: Call, options: Namespace) -> None:
    """Add a note for a task's next worker."""
    task_id, text = inputs.task_and_text(call.board, options.words, "comment")
    added = call.board.comment(task_id, text or "", author=options.author)
    call.out.result(views.comment(added) | {"task_id": added.task_id}, f"Commented on {added.task_id}")


@verb(
    arg("words", metavar="[ID] REASON", nargs="*", help="the task, then the question or reason"),
    arg("--ids", metavar="ID", nargs="+", default=[], help="more tasks to block for the same reason"),
    arg("--kind", choices=REQUESTABLE_BLOCKS, help="dependency waits for parents; only a person lifts a hold"),
    examples="""
        kanban block t_1a2b3c4d "Wait for the new API key"
        kanban block "Which database should this use?"    # in a run
    """,
)
def block(call: Call, options: Namespace) -> int:
    """Stop a task, and its worker, until someone unblocks it."""
    task_id, reason = inputs.task_and_text(call.board, options.words, "reason")
    return call.each([task_id, *options.ids], lambda each: call.board.block(each, reason, kind=options.kind), "Blocked")


@verb(
    TASKS,
    arg("--reason", metavar="TEXT", help="add this as a comment"),
    FRESH,
    examples="kanban unblock t_1a2b3c4d t_5e6f",
)
def unblock(call: Call, options: Namespace) -> int:
    """Let blocked or held tasks go on."""
    return call.each(
        options.task_ids, lambda each: call.board.unblock(each, reason=options.reason, fresh=options.fresh), "Unblocked"
    )


@verb(TASKS, examples="kanban archive t_1a2b3c4d t_5e6f7a8b")
def archive(call: Call, options: Namespace) -> int:
    """Put tasks away, stopping their workers.

    The children of an unfinished task go on waiting for it until they are unlinked.
    """
    return call.each(options.task_ids, call.board.archive, "Archived")


@verb(
    _PROFILE,
    arg("--reason", metavar="TEXT", help="shown by `kanban why`"),
    examples='kanban pause --reason "release freeze"\nkanban pause --profile claude',
)
def pause(call: Call, options: Namespace) -> None:
    """Stop starting work on the board, or for a profile. Running work goes on."""
    made = call.board.pause(options.profile, reason=options.reason)
    value = {"paused": True, "board": call.board.slug, "profile": made.profile or None, "reason": made.reason}
    call.out.result(value, f"Paused {_subject(call, options)}")


@verb(_PROFILE, examples="kanban resume\nkanban resume --profile claude")
def resume(call: Call, options: Namespace) -> None:
    """Go on after a pause, a rate limit or refused credentials."""
    lifted = call.board.resume(options.profile)
    text = f"Resumed {_subject(call, options)}" if lifted else f"Nothing to do: {_subject(call, options)} is not paused"
    call.out.result({"resumed": lifted, "board": call.board.slug, "profile": options.profile}, text)


def _subject(call: Call, options: Namespace) -> str:
    return f"profile {options.profile}" if options.profile else f"board {call.board.slug}"


_EDITS = (
    arg("--title", metavar="TEXT"),
    arg("--body", metavar="TEXT", help="- reads standard input"),
    arg("--priority", metavar="N"),
    arg("--max-runtime", metavar="TIME", help="this and the next six take `none` for the default"),
    arg("--max-retries", metavar="N"),
    arg("--max-runs", metavar="N"),
    arg("--max-review-rounds", metavar="N"),
    arg("--reviewer", metavar="PROFILE"),
    arg("--model", metavar="MODEL"),
    arg("--scheduled-at", metavar="TIME"),
    arg("--result", metavar="TEXT", help="this and the next two correct a finished task's hand-off"),
    arg("--summary", metavar="TEXT"),
    arg("--metadata", metavar="JSON"),
)
_TEXTS = ("title", "body", "result", "summary")


@verb(
    TASK,
    *_EDITS,
    arg("--body-file", metavar="FILE", help="read the body from a file"),
    examples='kanban edit t_1a2b3c4d --title "Fix the export" --priority 5\nkanban edit t_1a2b3c4d --max-runtime none',
)
def edit(call: Call, options: Namespace) -> None:
    """Change a task's text, priority or limits."""
    options.body = inputs.body(options)
    given = {name: value for name in Changes.__annotations__ if (value := getattr(options, name)) is not None}
    changes: dict[str, Any] = {
        name: None if value == "none" and name not in _TEXTS else value for name, value in given.items()
    }
    if changes.get("metadata"):
        changes["metadata"] = inputs.metadata(options.metadata)
    task = call.board.edit(options.task_id, **changes)
    call.report(task, f"Edited {task.id}")


@verb(
    TASK,
    arg("reason", metavar="REASON", nargs="*", help="for the record"),
    arg("--ids", metavar="ID", nargs="+", default=[], help="more tasks"),
    flag("--force", "unlink its unfinished parents"),
    flag("--dry-run", "say what would happen, and change nothing"),
    examples='kanban promote t_1a2b3c4d\nkanban promote t_1a2b3c4d "The parent is not needed" --force',
)
def promote(call: Call, options: Namespace) -> int:
    """Queue tasks now, from triage, a block or their scheduled time."""
    reason = " ".join(options.reason) or None
    results = []
    for task_id in (options.task_id, *options.ids):
        result = {"task_id": task_id, "promoted": False, "dry_run": options.dry_run, "forced": options.force}
        try:
            task = call.board.promote(task_id, reason=reason, force=options.force, dry_run=options.dry_run)
        except (Refused, NotFound) as error:
            call.out.error(error)
            results.append(result | {"reason": reason, "error": str(error)})
            continue
        results.append(result | {"task_id": task.id, "promoted": True, "reason": reason, "error": None})
        if not call.out.as_json:
            call.out.line(f"{'Would promote' if options.dry_run else 'Promoted'} {task.id} ({task.status})")
    if call.out.as_json:
        call.out.json(results if options.ids else results[0])
    return int(any(result["error"] for result in results))


@verb(
    TASK,
    arg("profile", metavar="PROFILE", help="a profile, or none"),
    flag("--reclaim", "if it is running, stop its worker first"),
    _REASON,
    examples="kanban reassign t_1a2b3c4d claude --reclaim",
)
def reassign(call: Call, options: Namespace) -> None:
    """Give a task to another profile, even while it runs."""
    task = call.board.reassign(options.task_id, options.profile, reclaim=options.reclaim, reason=options.reason)
    call.report(task, f"Reassigned {task.id} to {task.assignee or 'nobody'} ({task.status})", call.board.warnings(task))


@verb(TASKS, _REASON, examples='kanban reclaim t_1a2b3c4d --reason "It is going in circles"')
def reclaim(call: Call, options: Namespace) -> int:
    """Stop the workers of tasks, and queue the tasks again."""
    return call.each(options.task_ids, lambda each: call.board.reclaim(each, reason=options.reason), "Reclaimed")


@verb(TASKS, _REASON, examples="kanban cancel t_1a2b3c4d")
def cancel(call: Call, options: Namespace) -> int:
    """Stop tasks and archive them unfinished.

    Their children go on waiting for them until they are unlinked.
    """
    return call.each(options.task_ids, lambda each: call.board.cancel(each, reason=options.reason), "Cancelled")


@verb(
    TASK,
    arg("text", metavar="TEXT", nargs="+", help="the message; - reads standard input"),
    FRESH,
    examples='kanban steer t_1a2b3c4d "Stop: the bug is in the parser, not the export"',
)
def steer(call: Call, options: Namespace) -> None:
    """Interrupt a running task with a message.

    An agent goes on with the message at once. Any other worker is started again, and finds it in its context.
    """
    text = inputs.text_or_stdin(" ".join(options.text), "message") or ""
    task = call.board.steer(options.task_id, text, fresh=options.fresh)
    call.report(task, f"Steered {task.id}" + ("" if task.status == "running" else "; it starts again with the message"))
