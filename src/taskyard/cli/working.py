"""Verbs for whoever does a task: a worker, or a person by hand."""

import os
from argparse import Namespace

from taskyard.board.claims import DEFAULT_LEASE_SECONDS
from taskyard.cli import inputs
from taskyard.cli.verbs import OWN_TASK, TASK, Call, arg, verb
from taskyard.model import values
from taskyard.model.actors import Actor
from taskyard.model.errors import InvalidInput

SUMMARY = arg("--summary", metavar="TEXT", help="the hand-off for later tasks; - reads standard input")
METADATA = arg("--metadata", metavar="JSON", help="a JSON object of facts for programs; - reads standard input")
ARTIFACT = arg("--artifact", metavar="FILE", action="append", default=[], help="keep this file; may be repeated")


def artifact_paths(options: Namespace) -> list[str]:
    """A relative path means the current directory, or if nothing is there, the task's workspace."""
    return [os.path.abspath(path) if os.path.exists(path) else path for path in options.artifact]


@verb(
    TASK,
    arg("--ttl", metavar="TIME", default=DEFAULT_LEASE_SECONDS, help="requeue it after this long without a heartbeat"),
    examples="kanban claim t_1a2b3c4d --ttl 2h",
)
def claim(call: Call, options: Namespace) -> None:
    """Take a ready task to do by hand.

    With --json, `env` has the variables that make a script act as this run.
    """
    from taskyard import workspaces
    from taskyard.dispatch.environment import identity

    taken = call.board.claim(options.task_id, ttl=options.ttl)
    text = f"Claimed {taken.task.id}\nWorkspace: {workspaces.prepare(call.board.dir, taken.task)}"
    call.report(taken.task, text, run_id=taken.run.id, claim_lock=taken.run.claim_lock, env=identity(call.board, taken))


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
    from taskyard.mcp.server import serve_stdio

    board = call.board
    board.cursor()  # An unusable board fails the start, where the agent reports it.
    serve_stdio(
        board if board.actor.kind == "run" else board.acting_as(Actor.client(values.label(options.name, "name")))
    )
