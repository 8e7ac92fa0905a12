"""Verbs for whoever does a task: a worker, or a person by hand."""

import os
from argparse import Namespace

from taskyard.board import Board, Claim
from taskyard.board.claims import DEFAULT_LEASE_SECONDS
from taskyard.cli import inputs
from taskyard.cli.verbs import OWN_TASK, Call, arg, flag, verb
from taskyard.model import values
from taskyard.model.actors import Actor
from taskyard.model.errors import Forbidden, InvalidInput

SUMMARY = arg("--summary", metavar="TEXT", help="the hand-off for later tasks; - reads standard input")
METADATA = arg("--metadata", metavar="JSON", help="a JSON object of facts for programs; - reads standard input")
ARTIFACT = arg("--artifact", metavar="FILE", action="append", default=[], help="keep this file; may be repeated")


def artifact_paths(options: Namespace) -> list[str]:
    """A relative path means the current directory, or if nothing is there, the task's workspace."""
    return [os.path.abspath(path) if os.path.exists(path) else path for path in options.artifact]


@verb(
    arg("task_id", metavar="ID", nargs="?", help="a task's id, or a unique start of it"),
    flag("--next", "take the task or review that is next in line for a profile"),
    arg("--assignee", metavar="PROFILE", help="with --next: the profile; by default $KANBAN_PROFILE"),
    arg("--wait", metavar="TIME", help="with --next: wait this long for a task, such as 90 or 30m"),
    arg("--ttl", metavar="TIME", default=DEFAULT_LEASE_SECONDS, help="requeue it after this long without a heartbeat"),
    examples="kanban claim t_1a2b3c4d --ttl 2h\nkanban claim --next --assignee gpu --ttl 2m --wait 1h --json",
)
def claim(call: Call, options: Namespace) -> None:
    """Take a ready task, to do by hand or as an outside worker.

    With --json, `env` has the variables that make a script act as this run, and `context` is the worker context.
    If --next finds nothing, it exits 1 with the code `nothing_to_claim`.
    """
    from taskyard import workspaces
    from taskyard.dispatch.environment import identity

    board = call.board
    task, run = taken = _take(board, options)
    text = f"Claimed {task.id}\nWorkspace: {workspaces.prepare(board.dir, task)}"
    context = board.context(task.id)
    call.report(task, text, run_id=run.id, claim_lock=run.claim_lock, env=identity(board, taken), context=context)


def _take(board: Board, options: Namespace) -> Claim:
    if options.next == (options.task_id is not None):
        raise InvalidInput("Give either the id of a task to claim, or --next.", code="usage")
    if not options.next:
        if options.assignee is not None or options.wait is not None:
            raise InvalidInput("--assignee and --wait go with --next, not with a task's id.", code="usage")
        return board.claim(options.task_id, ttl=options.ttl)
    if not (assignee := os.environ.get("KANBAN_PROFILE") if options.assignee is None else options.assignee):
        raise InvalidInput("Say whose task to take, with --assignee PROFILE or $KANBAN_PROFILE.", code="usage")
    return board.claim_next(assignee, ttl=options.ttl, wait=inputs.seconds(options.wait, "--wait") or 0)


@verb(
    OWN_TASK, arg("--note", metavar="TEXT", help="a few words on progress"), examples='kanban heartbeat --note "4 of 8"'
)
def heartbeat(call: Call, options: Namespace) -> None:
    """Show that a run is alive."""
    task = call.board.heartbeat(options.task_id, note=options.note)
    call.report(task, f"Heartbeat recorded for {task.id}")


@verb(
    arg("task_ids", metavar="ID", nargs="*", help="one or more tasks; in a run, its own task by default"),
    SUMMARY,
    METADATA,
    arg("--result", metavar="TEXT", help="one short line, kept on the task"),
    ARTIFACT,
    examples="""
        kanban complete --summary "Added the limiter; 14 tests pass" --metadata '{"tests": 14}'    # in a run
        kanban complete t_1a2b3c4d t_5e6f7a8b --result "No longer needed"
    """,
)
def complete(call: Call, options: Namespace) -> int:
    """Finish tasks, and release those that wait for them."""
    if len(options.task_ids) > 1 and (options.summary or options.metadata or options.artifact):
        raise InvalidInput("--summary, --metadata and --artifact describe one task's work. Complete one at a time.")
    if not options.task_ids and call.board.actor.kind != "run":
        raise InvalidInput("Name the task to complete. `kanban list` shows them.", code="usage")
    summary, metadata = inputs.text_or_stdin(options.summary, "summary"), inputs.metadata(options.metadata)
    return call.each(
        options.task_ids or [None],
        lambda each: call.board.complete(
            each, summary=summary, metadata=metadata, result=options.result, artifacts=artifact_paths(options)
        ),
        "Completed",
    )


@verb(
    arg("--as", dest="name", metavar="NAME", default="agent", help="the agent's lasting name on the board"),
    examples="claude mcp add board -- kanban mcp --as planner",
)
def mcp(call: Call, options: Namespace) -> None:
    """Serve the board's tools to an agent, over standard input and output.

    In a run they are the worker's tools. Outside one, the agent may read, create, link, comment and unblock.
    """
    from taskyard.host import processes
    from taskyard.mcp.server import serve_stdio

    board = call.board
    board.cursor()  # An unusable board fails the start, where the agent reports it.
    if board.actor.kind != "run":
        # A worker's agent may also load the user's own server, without the run's variables and so without its limits.
        if any(each.startswith(f"{board.home.boards}/") for each in processes.inherited("KANBAN_WORKSPACES_ROOT")):
            raise Forbidden("This agent is a worker, so it gets only its run's tools. Nothing needs to be done.")
        board = board.acting_as(Actor.client(values.label(options.name, "name")))
    serve_stdio(board)
