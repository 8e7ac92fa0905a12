"""Verbs with which a person steps in."""

from argparse import Namespace

from taskyard.cli import inputs
from taskyard.cli.verbs import TASK, TASKS, Call, arg, verb
from taskyard.model import views
from taskyard.model.states import REQUESTABLE_BLOCKS

_PROFILE = arg("--profile", metavar="NAME", help="this profile on every board, in place of this board")


@verb(
    TASK,
    arg("text", metavar="TEXT", nargs="+", help="the answer; - reads standard input"),
    examples='kanban answer t_1a2b3c4d "Use the 2026 schema"',
)
def answer(call: Call, options: Namespace) -> None:
    """Answer a blocked task's question, and let it go on."""
    task = call.board.answer(options.task_id, inputs.text_or_stdin(" ".join(options.text), "answer") or "")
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


@verb(TASKS, arg("--reason", metavar="TEXT", help="add this as a comment"), examples="kanban unblock t_1a2b3c4d t_5e6f")
def unblock(call: Call, options: Namespace) -> int:
    """Let blocked or held tasks go on."""
    return call.each(options.task_ids, lambda each: call.board.unblock(each, reason=options.reason), "Unblocked")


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
