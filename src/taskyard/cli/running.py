"""Verbs that dispatch."""

import logging
import os
import signal
from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from taskyard.board import recurring
from taskyard.board.dispatching import DispatchBoard
from taskyard.board.recurring import Firing
from taskyard.cli import inputs
from taskyard.cli.console import Console, local_time
from taskyard.cli.following import NEEDS_A_PERSON, TIMED_OUT, standing_json, standing_line
from taskyard.cli.progress import Progress
from taskyard.cli.verbs import TIMEOUT, Call, arg, flag, verb
from taskyard.dispatch import loops
from taskyard.dispatch.dispatcher import Pass
from taskyard.model import values
from taskyard.model.errors import InvalidInput
from taskyard.model.records import JsonObject, Task

_INTERRUPTED = 130
_STUCK_SHOWN = 20


class _Notes(logging.Handler):
    def __init__(self, out: Console) -> None:
        super().__init__()
        self._out = out

    def emit(self, record: logging.LogRecord) -> None:
        warning = "warning: " if record.levelno >= logging.WARNING else ""
        try:
            self._out.note(f"{local_time(int(record.created * 1000))}  {warning}{record.getMessage()}")
        except OSError:
            return  # Dispatching matters more than whoever stopped reading.


@contextmanager
def _dispatching(call: Call, level: int) -> Iterator[DispatchBoard]:
    logger, handler = logging.getLogger("taskyard"), _Notes(call.out)
    logger.setLevel(level)
    logger.addHandler(handler)
    try:
        with DispatchBoard(call.slug) as board:
            board.permit("manage", "dispatch")
            yield board
    finally:
        logger.removeHandler(handler)


@verb(
    arg("task_ids", metavar="ID", nargs="*", help="only these tasks, what they wait for and what their workers create"),
    TIMEOUT,
    examples="kanban run\nkanban run t_1a2b3c4d --timeout 1h",
)
def run(call: Call, options: Namespace) -> int:
    """Run tasks, showing progress, until nothing more can move.

    Exits 0 if all is done, 3 if work is left that needs a person, and 124 at the timeout. Workers go on after
    Ctrl-C or the timeout. Beside `kanban serve`, it follows the server's work.
    """
    timeout = inputs.seconds(options.timeout, "--timeout")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's `&` would have it ignored.
    with _dispatching(call, logging.WARNING) as board:
        foreground = loops.Foreground(board, options.task_ids)
        with Progress(board, call.out, lambda: foreground.scope) as progress:
            try:
                code = 0 if foreground.run(timeout, progress.show) else TIMED_OUT
            except KeyboardInterrupt:
                code = _INTERRUPTED
        return _sum_up(call.out, board, foreground.scope, progress.done, code)


def _sum_up(out: Console, board: DispatchBoard, scope: Collection[str] | None, done: list[str], code: int) -> int:
    stuck = board.needs_person(scope)
    running = [board.get(run.task_id) for run in board.active_runs() if run.outcome is None]
    code = code or (NEEDS_A_PERSON if stuck else 0)
    if out.as_json:
        needs_person = [standing_json(board, each) for each in stuck]
        out.json(
            {"done": done, "running": [task.id for task in running], "needs_person": needs_person, "exit_code": code}
        )
        return code
    lines = {TIMED_OUT: ["The timeout passed."], _INTERRUPTED: ["Interrupted."]}.get(code, [])
    lines.append(f"{len(done):,} done." if done or code else "Nothing to run.")
    if stuck:
        lines += [
            f"{len(stuck):,} waiting for a person:",
            *(f"  {standing_line(each)}" for each in stuck[:_STUCK_SHOWN]),
        ]
        lines += [f"  and {len(stuck) - _STUCK_SHOWN:,} more"] if len(stuck) > _STUCK_SHOWN else []
    if running and code in (TIMED_OUT, _INTERRUPTED):
        lines += [
            "Still running in the background:",
            *(f"  {task.id}  {values.first_line(task.title, 70)}" for task in running),
        ]
        lines.append("`kanban run` follows them again, and starts what comes next. `kanban block ID` stops one.")
    out.line("\n".join(lines))
    return code


@verb(
    flag("--no-web", "run only the dispatcher"),
    flag("--no-dispatch", "start no workers"),
    examples="kanban serve --no-web\nnohup kanban serve --no-web >> ~/kanban.log 2>&1 &",
)
def serve(call: Call, options: Namespace) -> None:
    """Dispatch every board until stopped.

    Workers go on when it stops or is killed, and the next dispatcher finds them. A second server stands by.
    """
    with _dispatching(call, logging.INFO) as board:
        wanted = os.environ.get("KANBAN_DISPATCH_IN_GATEWAY") or board.home.settings.dispatch_in_gateway
        if options.no_dispatch or not values.boolean(wanted, "KANBAN_DISPATCH_IN_GATEWAY"):
            raise InvalidInput(
                "With --no-dispatch or dispatch_in_gateway: false, the server has nothing to do. Leave that out."
            )
        loops.serve(board)


@verb(
    flag("--dry-run", "say what would start, and change nothing"),
    arg("--max", metavar="N", help="start at most this many"),
    arg("--failure-limit", metavar="N", help="in place of the setting, for this pass"),
    examples="kanban dispatch --dry-run\nkanban dispatch --max 3 --json",
)
def dispatch(call: Call, options: Namespace) -> None:
    """Make one pass: record ended runs, start ready tasks, and return."""
    most = None if options.max is None else values.count(options.max, "--max")
    with _dispatching(call, logging.WARNING) as board:
        if options.failure_limit is not None:
            board.failure_limit = values.positive(options.failure_limit, "--failure-limit")
        if options.dry_run:
            made: Pass | None = Pass(chores=[board.chores()])
            started = board.would_start(most=most)
        else:
            made = loops.once(board, most)
            started = [claim.task for claim in made.started] if made else []
        report: JsonObject = _pass_json(board, made or Pass(), started) | {
            "dry_run": options.dry_run,
            "woke_server": made is None,
        }
        verb_ = "Would start" if options.dry_run else "Started"
        lines = [_firing_line(each) for chores in (made.chores if made else ()) for each in chores.firings]
        lines += [f"{verb_} {task.id} as {task.assignee}: {values.first_line(task.title, 70)}" for task in started]
        if options.dry_run and made:
            lines += [f"{task.id} has reached its scheduled time." for task in made.chores[0].due]
        lines += [f"{task.id}: {ending.outcome}, now {task.status}" for task, ending in (made.ended if made else ())]
        for key, why in (("skipped_unassigned", "no assignee"), ("skipped_nonspawnable", "no usable profile")):
            lines += [f"Skipped {len(report[key]):,} with {why}: {', '.join(report[key][:10])}"] if report[key] else []
        idle = "Nothing to start." if made else "`kanban serve` is dispatching, and was woken."
        call.out.result(report, "\n".join(lines) or idle)


def _firing_line(firing: Firing) -> str:
    if firing.problem:
        return f"Schedule {firing.schedule.id} cannot go on: {firing.problem}"
    if firing.unfinished:
        return f"Schedule {firing.schedule.id} skips a turn: {firing.unfinished.id} is still {firing.unfinished.status}"
    did = f"created {firing.created.id}" if firing.created else "would create"
    return f"Schedule {firing.schedule.id} {did}: {values.first_line(recurring.fields(firing.schedule)['title'], 70)}"


def _pass_json(board: DispatchBoard, made: Pass, started: Sequence[Task]) -> JsonObject:
    def ended(*outcomes: str) -> list[str]:
        return [task.id for task, ending in made.ended if ending.outcome in outcomes]

    skipped = board.skipped()
    return {
        "spawned": [
            {"task_id": task.id, "assignee": task.assignee, "workspace": board.workspace(task)} for task in started
        ],
        "completed": ended("completed"),
        "crashed": ended("crashed", "protocol_violation"),
        "spawn_failed": ended("spawn_failed"),
        "timed_out": ended("timed_out"),
        "stale": ended("stale"),
        "reclaimed": len(ended("reclaimed")) + sum(len(chores.expired) for chores in made.chores),
        "auto_blocked": [
            task.id for task in (*(task for task, _ in made.ended), *made.held) if task.status == "blocked"
        ],
        "promoted": sum(len(chores.due) for chores in made.chores),
        "schedules_due": [firing.as_json() for chores in made.chores for firing in chores.firings],
        "auto_assigned_default": [task.id for chores in made.chores for task in chores.unassigned],
        "skipped_unassigned": [task.id for task in skipped.unassigned],
        "skipped_nonspawnable": [task.id for task in skipped.nonspawnable],
        "skipped_per_profile_capped": [
            {"task_id": task.id, "assignee": task.assignee, "current": current}
            for task, current in skipped.profile_capped
        ],
    }
