"""The two programs behind one interface. Each instance has a fresh HOME and a clean environment."""

import json
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from bench import content
from bench.machine import HERMES_BIN, ROOT
from bench.measuring import check, wait_until

WORKER = "instant"  # the profile of workers that do nothing

_HERMES_WORKER = """\
import os
task, run = os.environ["HERMES_KANBAN_TASK"], int(os.environ["HERMES_KANBAN_RUN_ID"])
open(os.path.join({marks!r}, task), "w").close()
from hermes_cli import kanban_db
board = kanban_db.connect()
kanban_db.complete_task(board, task, summary="Done.", expected_run_id=run)
board.close()
os._exit(0)
"""


class Timed(NamedTuple):
    seconds: float
    output: str


class Side(ABC):
    name: str
    python: Path
    kanban: tuple[str | Path, ...]

    def __init__(self, folder: Path) -> None:
        self.home = Path(tempfile.mkdtemp(prefix=f"{self.name}-", dir=folder))
        self.marks = self.home / "marks"  # Each instant worker first makes a file here, named after its task.
        self.marks.mkdir()
        self.env = {"HOME": str(self.home), "PATH": os.defpath, "LANG": "C.UTF-8", "DO_NOT_TRACK": "1"}

    @abstractmethod
    def add_instant_worker(self) -> None:
        """Make the profile `WORKER`, which finishes its task in this side's cheapest way."""

    @abstractmethod
    def fastest_dispatcher(self) -> AbstractContextManager[psutil.Process]: ...

    @abstractmethod
    def usual_dispatcher(self) -> AbstractContextManager[psutil.Process]:
        """The dispatcher as its manual says to run it, with a configuration file. Waits until it is up."""

    def dispatchable_at(self, task_id: str, ready_at: float) -> float:
        """The moment from which the start of a running task's worker is counted."""
        return ready_at

    def command(self, *words: str) -> Timed:
        """Time a verb as a process. Hermes exits 0 on errors, so the caller must check the effect."""
        return self._run([*self.kanban, *words], self.env)

    def call(self, function: str, **arguments: object) -> Any:
        """Run a function of this side's driver in a new process."""
        words = [self.python, "-m", "bench.drivers", self.name.lower(), function, json.dumps(arguments)]
        return json.loads(self._run(words, self.env | {"PYTHONPATH": str(ROOT)}).output)

    def fill(self, tasks: int) -> None:
        found, wanted = self.call("fill", count=tasks), content.census(tasks)
        check(found == wanted, f"{self.name}'s board holds {found}, not {wanted}.")

    def check_done(self, ids: list[str], *, through: tuple[str, ...] = ()) -> None:
        """Each task must be done, in exactly one run, with an event of each kind in `through`."""
        check(len(set(ids)) == len(ids), f"{self.name} gave the same task twice.")
        for task_id, (status, outcomes, events) in zip(ids, self.call("histories", ids=ids), strict=True):
            check(
                status == "done" and outcomes == ["completed"] and set(through) <= set(events),
                f"{self.name} left {task_id} {status}, with runs {outcomes} and events {events}.",
            )

    def output(self) -> str:
        """What the background process has printed."""
        return (self.home / "output").read_text(errors="replace")

    def _run(self, words: list[str | Path], env: dict[str, str]) -> Timed:
        started = time.perf_counter()
        # No timeout: with one, `subprocess` polls for the exit, and its sleeps would be timed too.
        done = subprocess.run(words, env=env, cwd=self.home, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        said = done.stderr or done.stdout
        check(done.returncode == 0, f"`{shlex.join(map(str, words)):.300}` exited {done.returncode}:\n{said}")
        return Timed(seconds, done.stdout)

    @contextmanager
    def _background(self, *words: str | Path, ready: tuple[Path, str] | None = None) -> Iterator[psutil.Process]:
        """Run a server for the length of the block. `ready` is a file, and the text in it to wait for."""
        with (self.home / "output").open("wb") as output:
            server = psutil.Popen(
                words, env=self.env, cwd=self.home, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

        def is_up() -> bool:
            check(server.poll() is None, f"{self.name}'s dispatcher exited:\n{self.output()}")
            return ready is None or (ready[0].exists() and ready[1] in ready[0].read_text(errors="replace"))

        try:
            wait_until(is_up, lambda: f"{self.name}'s dispatcher did not start:\n{self.output()}")
            yield server
            is_up()
        finally:
            _stop(server)


class Taskyard(Side):
    name = "Taskyard"
    python = Path(sys.executable)
    kanban = (python.with_name("kanban"),)

    def __init__(self, folder: Path, stock: Path | None = None) -> None:
        super().__init__(folder)
        self._stock = stock or folder

    def fill(self, tasks: int) -> None:
        """A board of each size is made once. Later ones are copies of it as it was then."""
        root, kept = self.home / ".kanban", self._stock / f"filled-{tasks}"
        if kept.exists():
            shutil.copytree(kept, root)
        else:
            super().fill(tasks)
            shutil.copytree(root, kept)
        os.sync()  # Or the copy would be written out during the samples.

    def add_instant_worker(self) -> None:
        mark = f': > {shlex.quote(str(self.marks))}/"$KANBAN_TASK"'
        self.command("profile", "create", WORKER, "--lane", "command", "--command", mark, "--finish", "exit-code")

    def fastest_dispatcher(self) -> AbstractContextManager[psutil.Process]:
        return self._background(*self.kanban, "serve", "--no-web", ready=(self.home / "output", "Dispatching"))

    def usual_dispatcher(self) -> AbstractContextManager[psutil.Process]:
        self.command("config", "set", "failure_limit", "3")
        return self.fastest_dispatcher()


class Hermes(Side):
    name = "Hermes"
    python = HERMES_BIN / "python"
    kanban = (HERMES_BIN / "hermes", "kanban")

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        # Its only telemetry, in the computer-use driver, is off by default. These two stop it fetching programs.
        self.env |= {"HERMES_DISABLE_LAZY_INSTALLS": "1", "TIRITH_ENABLED": "false"}
        self._root = self.home / ".hermes"

    def add_profile(self, name: str) -> Path:
        (folder := self._root / "profiles" / name).mkdir(parents=True)
        return folder

    def add_instant_worker(self) -> None:
        self.add_profile(WORKER)
        worker = self.home / "worker"
        worker.write_text(f"#!{self.python}\n{_HERMES_WORKER.format(marks=str(self.marks))}")
        worker.chmod(0o755)
        self.env["HERMES_BIN"] = str(worker)

    def dispatchable_at(self, task_id: str, ready_at: float) -> float:
        """The tick that took the task. It makes the workspace, which stays empty, between the claim and the spawn."""
        return (self._root / "kanban" / "workspaces" / task_id).stat().st_mtime

    def fastest_dispatcher(self) -> AbstractContextManager[psutil.Process]:
        return self.daemon(tick_seconds=0.05)

    @contextmanager
    def daemon(self, tick_seconds: float) -> Iterator[psutil.Process]:
        # Hermes drops its file locks after a commit, so its daemon can delete the write-ahead log under a worker
        # and lose the completion. An idle connection keeps the log in place, and spares Hermes some checkpoints.
        with closing(sqlite3.connect(self._root / "kanban.db")) as idle:
            idle.execute("SELECT count(*) FROM tasks").fetchall()
            with self._background(*self.kanban, "daemon", "--force", "--interval", str(tick_seconds)) as daemon:
                yield daemon

    def usual_dispatcher(self) -> AbstractContextManager[psutil.Process]:
        (self._root / "config.yaml").write_text("kanban:\n  failure_limit: 3\n")
        ready = (self._root / "logs" / "gateway.log", "kanban dispatcher: embedded in gateway")
        return self._background(self.kanban[0], "gateway", "run", ready=ready)


class Arena(NamedTuple):
    """Where a row gets its sides. The folder goes when the row ends; the stock of filled boards lasts the run."""

    folder: Path
    stock: Path

    def ours(self) -> Side:
        return Taskyard(self.folder, self.stock)

    def theirs(self) -> Hermes:
        return Hermes(self.folder)


def _stop(server: psutil.Popen) -> None:
    """End a server, and let its workers finish so that they do not run into the next sample."""
    if server.poll() is not None:
        return
    family = [server, *server.children(recursive=True)]
    server.terminate()
    deadline = time.monotonic() + 10
    for process in family:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    process.kill()
                time.sleep(0.01)
    server.wait()
