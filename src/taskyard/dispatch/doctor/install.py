"""Checks of the program itself."""

import os
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from taskyard import __version__, lanes
from taskyard.board.dispatching import DispatchBoard
from taskyard.board.health import SQLITE_VERSION
from taskyard.config.home import DEFAULT_BOARD, Home
from taskyard.dispatch import environment, loops
from taskyard.dispatch.doctor.findings import Finding

REINSTALL = "Install Taskyard again, in a fresh virtual environment."
_SAFE_SQLITE = (3, 51, 3)
_PATIENCE_SECONDS = 30


def versions() -> Iterator[Finding]:
    yield Finding("python", "ok", f"Taskyard {__version__} on Python {platform.python_version()}, {sys.executable}")
    if tuple(map(int, SQLITE_VERSION.split("."))) >= _SAFE_SQLITE:
        yield Finding("sqlite", "ok", f"SQLite {SQLITE_VERSION}")
    else:
        message = f"SQLite {SQLITE_VERSION} can corrupt a database that has several writers."
        yield Finding("sqlite", "problem", message, "Upgrade the apsw package.")


def keeper() -> Iterator[Finding]:
    """Run one task from start to finish, in a home of its own."""
    with (
        tempfile.TemporaryDirectory(prefix="kanban-doctor-", ignore_cleanup_errors=True) as scratch,
        DispatchBoard(DEFAULT_BOARD, scratch) as board,
    ):
        board.home.profiles.create("trial", {"command": "true", "finish": "exit-code"}, {}, lanes.check)
        task = board.create("Trial", assignee="trial", max_retries=1)
        loops.Foreground(board, []).run(_PATIENCE_SECONDS, lambda: None)
        task = board.get(task.id)
    if task.status == "done":
        yield Finding("keeper", "ok", "A trial task ran to its end in a temporary home.")
    else:
        cause = task.block_reason or f"It was still {task.status} after {_PATIENCE_SECONDS} s."
        yield Finding("keeper", "problem", f"A trial task did not finish. {cause}", REINSTALL)


def worker_command(home: Home) -> Iterator[Finding]:
    path = environment.command_path(home)
    rewrite = "Start `kanban serve` or `kanban run` afresh, which writes it again."
    if not path.exists():
        yield Finding("command", "ok", f"{path} will be written when a dispatcher starts.")
        return
    if not os.access(path, os.X_OK):
        next_step = f"Run `chmod 700 {shlex.quote(str(path))}`, and see that its disk is not mounted noexec."
        yield Finding("command", "problem", f"Workers cannot run {path}.", next_step)
        return
    try:
        done = subprocess.run(
            [path, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        yield Finding("command", "problem", f"{path} gave no answer in {_PATIENCE_SECONDS} s.", rewrite)
        return
    if done.returncode:
        said = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        yield Finding("command", "problem", f"{path}, which workers call, fails: {said}", rewrite)
    elif done.stdout.strip() != f"kanban {__version__}":
        yield Finding("command", "warning", f"{path} is not this version: {done.stdout.strip()[:80]}", rewrite)
    else:
        yield Finding("command", "ok", f"{path} works.")
