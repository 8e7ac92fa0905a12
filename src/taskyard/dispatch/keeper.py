"""The keeper: a small detached process that tends one run, and outlives any dispatcher.

It starts the worker, writes its log, holds its time limits on the monotonic clock, stops its whole tree, and
notes how it ended. It never opens the database.
"""

import marshal
import os
import select
import signal
import sys
import time

from taskyard.host import doorbell, processes, rundir
from taskyard.host.runlog import LogWriter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class Job(TypedDict):
        """Paths and the like are bytes, so that they arrive whatever the two sides' locales."""

        argv: list[bytes]
        env: dict[bytes, bytes]
        workspace: bytes
        run_dir: bytes
        log: bytes
        doorbells: bytes
        secrets: list[tuple[bytes, bytes]]
        max_runtime: int
        stale_after: int
        stale_silence: int
        exit_grace: int


_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Keeper:
    def __init__(self, job: "Job", control: int) -> None:
        self.job = job
        self.control = control
        self.dir = rundir.RunDir(os.fsdecode(job["run_dir"]))
        self.log = LogWriter(os.fsdecode(job["log"]), job["secrets"])
        self.output, self.worker_output = os.pipe()
        self.watcher = select.poll()
        self.started = self.last_sign = time.monotonic()
        self.pid = 0
        self.exit_code: int | None = None
        self.grace_ends: float | None = None
        self.asked_to_stop = False

    def tend(self) -> None:
        self.listen()
        # Noted before the worker exists: a run with this note is never started again.
        self.dir.note(started=1)
        try:
            self.spawn()
        except OSError as error:
            self.dir.note(error=f"{error.strerror}: {os.fsdecode(error.filename or self.job['argv'][0])}", ended=1)
        else:
            self.dir.note(pid=self.pid, birth=processes.birth(self.pid))
            self.ring()
            stop = self.watch()
            now = time.monotonic()
            killed = processes.stop(self.tree, self.pump)
            self.drain()
            elapsed, silent = round(now - self.started), round(now - self.last_sign)
            self.dir.note(exit=self.exit_code, stop=stop, killed=int(killed), elapsed=elapsed, silent=silent, ended=1)
        self.ring()

    def listen(self) -> None:
        """Signals arrive on the control pipe as their numbers, beside the orders."""
        os.set_inheritable(self.control, False)
        signal.set_wakeup_fd(self.control, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, *_STOP_SIGNALS):
            signal.signal(number, lambda *_: None)
        self.watcher.register(self.control, select.POLLIN)
        self.watcher.register(self.output, select.POLLIN)
        processes.adopt_orphans()

    def spawn(self) -> None:
        os.chdir(self.job["workspace"])
        self.pid = os.posix_spawn(
            self.job["argv"][0],
            self.job["argv"],
            self.job["env"],
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, self.dir.prompt, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_DUP2, self.worker_output, 1),
                (os.POSIX_SPAWN_DUP2, self.worker_output, 2),
            ],
            setsid=True,
            setsigmask=(),
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT),
        )
        os.chdir("/")

    def watch(self) -> str:
        """Wait until the worker exits or must be stopped, and say which."""
        while True:
            self.reap()
            if self.asked_to_stop:
                return "asked"
            if self.exit_code is not None:
                # A shutdown signals the worker and its keeper together; that is not the worker's fault.
                self.pump(0)
                return "asked" if self.asked_to_stop and self.exit_code else "exited"
            deadline, reason = min(self.deadlines())
            if (left := deadline - time.monotonic()) <= 0:
                return reason
            self.pump(min(left, 3600))

    def deadlines(self) -> list[tuple[float, str]]:
        if self.grace_ends is not None:
            return [(self.grace_ends, "grace")]
        job = self.job
        deadlines = [(self.started + job["max_runtime"], "timeout")]
        if job["stale_after"]:
            deadlines.append((max(self.started + job["stale_after"], self.last_sign + job["stale_silence"]), "stale"))
        return deadlines

    def pump(self, seconds: float) -> None:
        """Take in what output and orders arrive within this time."""
        for descriptor, _ in self.watcher.poll(seconds * 1000):
            data = os.read(descriptor, 1 << 16)
            if descriptor == self.output:
                self.log.write(data)
                self.last_sign = time.monotonic()
                continue
            if rundir.BEAT in data:
                self.last_sign = time.monotonic()
            if rundir.GRACE in data and self.grace_ends is None:
                self.grace_ends = time.monotonic() + self.job["exit_grace"]
            if rundir.STOP in data or any(number in data for number in _STOP_SIGNALS):
                self.asked_to_stop = True

    def reap(self) -> bool:
        """Collect the children that have exited, and tell whether any are left."""
        try:
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                if reaped[0] == self.pid:
                    self.exit_code = os.waitstatus_to_exitcode(reaped[1])
        except ChildProcessError:
            return False
        return True

    def tree(self) -> set[int]:
        pids = processes.descendants({os.getpid()}) if self.reap() else set()
        if not processes.LINUX:  # No adopted orphans there, so look for the run's mark too.
            pids |= processes.carrying("KANBAN_CLAIM_LOCK", os.fsdecode(self.job["env"][b"KANBAN_CLAIM_LOCK"]))
        return pids

    def drain(self) -> None:
        """Read what the pipe holds now. A process outside the tree may have been handed its other end."""
        os.set_blocking(self.output, False)
        try:  # noqa: SIM105
            self.log.write(os.read(self.output, 1 << 20))
        except BlockingIOError:
            pass
        self.log.close()

    def ring(self) -> None:
        doorbell.ring(os.fsdecode(self.job["doorbells"]))


def main() -> None:
    try:
        job = marshal.loads(sys.stdin.buffer.read())
    except (EOFError, ValueError):
        return  # The dispatcher died while handing the job over. The next one starts this run.
    Keeper(job, control=int(sys.argv[1])).tend()
