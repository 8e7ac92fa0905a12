"""The verb that shows the board at work."""

import os
import shlex
import shutil
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from taskyard.cli.console import Console
from taskyard.cli.verbs import Call, arg, verb
from taskyard.model.errors import InvalidInput, TaskyardError

if TYPE_CHECKING:
    from taskyard.demo.staging import Demo

_STAGED = "Staged: Markers crashes once, and Languages asks a question the demo answers."
_NEXT = ("kanban init", 'kanban create "Fix one TODO" --assignee claude --workspace "dir:$PWD"', "kanban run")


@verb(
    arg("repo", metavar="REPO", nargs="?", help="a git repository; by default the one you are in, else a sample"),
    examples="kanban demo\nkanban demo ~/src/project --json",
)
def demo(call: Call, options: Namespace) -> None:
    """Watch ordinary programs analyse a git repository. Needs no key.

    It uses a new temporary home, which it leaves for you to look at, and a clone: the repository is only read.
    One crash and one question are staged. Ctrl-C stops the workers too.
    """
    from taskyard.cli.progress import Progress
    from taskyard.demo import cloning, staging

    if call.slug is not None:
        raise InvalidInput("The demo makes a board of its own. Leave --board out.", code="usage")
    out, started = call.out, time.monotonic()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's `&` would have it ignored.
    original = cloning.find(options.repo)
    home = staging.make_home(original)
    with staging.Demo(home, original.path.name if original else "a sample repository") as board:
        if not out.as_json:
            subject = f"a clone of {original.path}" if original else "a sample repository"
            out.line(f"Four programs analyse {subject}; a fifth writes the report.\n{_STAGED}\n")
            out.out.flush()
        try:
            with _signals_deferred() as check_signals, Progress(board, out, lambda: None) as progress:

                def show() -> None:
                    progress.show()
                    check_signals()

                board.play(show)
        except KeyboardInterrupt:
            out.note(f"Interrupted, and the workers were stopped. To look around:\n  {_command(board, 'list')}")
            raise
        _require_finished(board)
        _sum_up(out, board, str(original.path) if original else None, time.monotonic() - started)


@contextmanager
def _signals_deferred() -> Iterator[Callable[[], None]]:
    """Gives a check that raises once a signal has come. Between passes, no worker is half started."""
    caught: list[int] = []

    def check() -> None:
        if caught:
            raise KeyboardInterrupt

    before = {
        number: signal.signal(number, lambda got, _: caught.append(got))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield check
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _require_finished(board: "Demo") -> None:
    if not board.get(board.report).finished:
        stuck = board.list(status="blocked")
        causes = [f"  {task.id}  {task.title}: {task.block_reason}" for task in stuck]
        look = _command(board, f"show {stuck[0].id}" if stuck else "list")
        raise TaskyardError("\n".join(["The demo did not finish.", *causes, f"See: {look}"]), code="demo_unfinished")


def _sum_up(out: Console, board: "Demo", repository: str | None, seconds: float) -> None:
    report = board.dir.attachment(board.attachments(board.report)[0])
    bounds = (board.runs(board.report)[-1].metadata or {})["bounds"]
    asked, crashed = board.analyses["languages"], board.analyses["markers"]
    tasks = board.list()
    lines = [
        "",
        f"{len(tasks)} tasks done in {seconds:.1f} s. Read the report, or look around the board:",
        f"  {report}",
        f"  {_command(board, f'show {asked}')}",
        *(["Not all of the repository was counted. The report says what was left out."] if bounds else []),
        "",
        "Next, give a task to a real agent:",
        *(f"  {command}" for command in _NEXT),
    ]
    if not shutil.which("kanban") and os.path.basename(sys.argv[0]) == "kanban":
        lines.append(f"`kanban` is not on your PATH. First: alias kanban={shlex.quote(os.path.abspath(sys.argv[0]))}")
    facts = {
        "home": str(board.home.path),
        "repository": repository,
        "report": report,
        "seconds": round(seconds, 2),
        "bounds": bounds,
        "staged": {"crash": crashed, "question": asked},
        "tasks": [board.as_json(task) for task in tasks],
        "next": _NEXT,
    }
    out.result(facts, "\n".join(lines))


def _command(board: "Demo", words: str) -> str:
    return f"KANBAN_HOME={shlex.quote(str(board.home.path))} kanban {words}"
