"""Verbs for review on the same card."""

from argparse import Namespace

from taskyard.cli import inputs
from taskyard.cli.verbs import FRESH, OWN_TASK, TASKS, Call, arg, verb
from taskyard.cli.working import ARTIFACT, METADATA, SUMMARY, artifact_paths


@verb(
    OWN_TASK,
    SUMMARY,
    METADATA,
    arg("--reviewer", metavar="PROFILE", help="who reviews it; with nobody, it waits for a person"),
    ARTIFACT,
    examples='kanban request-review --summary "Added the limiter; 14 tests pass" --reviewer reviewer    # in a run',
)
def request_review(call: Call, options: Namespace) -> None:
    """Hand the work on a task to a reviewer."""
    task = call.board.request_review(
        options.task_id,
        summary=inputs.text_or_stdin(options.summary, "summary"),
        metadata=inputs.metadata(options.metadata),
        reviewer=options.reviewer,
        artifacts=artifact_paths(options),
    )
    call.report(task, f"Asked {task.assignee or 'a person'} to review {task.id}", call.board.warnings(task))


@verb(
    arg("words", metavar="[ID] REASON", nargs="+", help="the task, then what must change; - reads standard input"),
    FRESH,
    examples='kanban request-changes t_1a2b3c4d "An empty file crashes the parser"',
)
def request_changes(call: Call, options: Namespace) -> None:
    """Send a task in review back to its implementer."""
    task = call.board.request_changes(*inputs.task_and_text(call.board, options.words, "reason"), fresh=options.fresh)
    call.report(task, f"Sent {task.id} back to {task.assignee or 'nobody'} ({task.status})")


@verb(
    TASKS,
    arg("--reason", metavar="TEXT", help="for the implementer"),
    FRESH,
    examples="kanban reopen-review t_1a2b3c4d",
)
def reopen_review(call: Call, options: Namespace) -> int:
    """Take tasks out of review, and give them back to their implementers."""
    return call.each(
        options.task_ids,
        lambda each: call.board.reopen_review(each, reason=options.reason, fresh=options.fresh),
        "Reopened",
    )


@verb(
    TASKS, arg("--summary", metavar="TEXT", help="a note for whoever comes next"), examples="kanban approve t_1a2b3c4d"
)
def approve(call: Call, options: Namespace) -> int:
    """Release held tasks, or accept tasks that are in review."""
    return call.each(options.task_ids, lambda each: call.board.approve(each, summary=options.summary), "Approved")
