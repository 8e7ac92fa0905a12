"""One pass: reconcile runs with their keepers, then start what may start.

All state is in the database and the runs' directories, so start-up is an ordinary pass, and any process that
holds the home's pass lock can make the next one.
"""

import logging
import subprocess
import threading
import time
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from taskyard.board import Board, Claim, trash
from taskyard.board.dispatching import Chores, DispatchBoard
from taskyard.config import files
from taskyard.dispatch import environment, orphans, tidying, verdicts
from taskyard.dispatch.launch import launch
from taskyard.model.errors import TaskyardError
from taskyard.model.records import Ending, Run, Task

log = logging.getLogger("taskyard.dispatch")

_LOCK_RETRY_SECONDS = 0.02
_PROBE_PAUSE_SECONDS = 1
_TRASH_CHECK_SECONDS = 3600


@dataclass
class Pass:
    made: bool = True  # False if another process was making one
    started: list[Claim] = field(default_factory=list)
    ended: list[tuple[Task, Ending]] = field(default_factory=list)  # by their workers' exits
    held: list[Task] = field(default_factory=list)
    chores: list[Chores] = field(default_factory=list)
    starting: bool = False  # some keeper has yet to report its worker
    wait: float = 1.0  # seconds until the next pass is due, unless something rings


class Dispatcher:
    def __init__(self, board: DispatchBoard, *, all_boards: bool = False) -> None:
        """It starts tasks on this board, or on all. It reconciles all, since their runs count toward the caps."""
        board.permit("manage", "dispatch")
        board.home.settings  # noqa: B018  A broken file is refused now; later, the last good version stays in force.
        self._board = board
        self._all_boards = all_boards
        self._boards = {board.slug: board}
        self._idle_at: dict[str, int] = {}
        self._last_start: dict[str, float] = {}
        self._keepers: list[subprocess.Popen[bytes]] = []
        self._background: dict[str, threading.Thread] = {}
        self._probes: dict[str, threading.Thread] = {}
        self._next_trash_check = 0.0
        self._problems: dict[str, str] = {}
        environment.install_command(board.home)

    def step(self, scope: Container[str] | None = None, most: int | None = None) -> Pass:
        home = self._board.home
        self._keepers = [keeper for keeper in self._keepers if keeper.poll() is None]
        with files.lock(home.pass_lock, wait=False) as held:
            if not held:
                return Pass(made=False, wait=_LOCK_RETRY_SECONDS)
            report = Pass(wait=home.settings.dispatch_interval_seconds)
            self._follow_boards()
            busy: dict[str, int] = {}
            for board in self._boards.values():
                if self._is_out_of_reach(board):
                    continue
                with self._isolated(board):
                    if not self._is_idle(board):
                        busy[board.slug] = self._reconcile(board, report)
            self._start(dict(busy), report, scope, most)
            for slug in busy:
                with self._isolated(self._boards[slug], "timers"):
                    if (timer := self._boards[slug].next_timer()) is not None:
                        report.wait = min(report.wait, timer + 0.001)
        self._empty_trash()
        self._report("settings", home.settings_file.problem)
        self._report("profiles", " ".join(home.profiles.problems()))
        return report

    def finish_background_work(self) -> bool:
        """Wait for it, and tell whether there was any."""
        threads = [thread for thread in self._background.values() if thread.is_alive()]
        for thread in threads:
            thread.join()
        return bool(threads)

    def _follow_boards(self) -> None:
        """Take up the boards that have appeared, and let go of those that have gone."""
        for slug in self._board.close_removed_boards():
            self._idle_at.pop(slug, None)
        self._boards = {slug: self._boards.get(slug) or self._board.on(slug) for slug in self._board.home.slugs()}

    def _is_out_of_reach(self, board: DispatchBoard) -> bool:
        """Whether the board's server failed to answer. A thread then tries it again, so that no pass waits for it."""
        only_board = not self._all_boards and board.slug == self._board.slug
        if only_board or not board.dir.outage.exists():
            return False

        def probe() -> None:
            with self._isolated(board), Board.open(board.slug, board.home.path):
                board.dir.outage.unlink(missing_ok=True)
                board.home.announce_change()
            time.sleep(_PROBE_PAUSE_SECONDS)

        if board.slug not in self._probes or not self._probes[board.slug].is_alive():
            self._probes[board.slug] = threading.Thread(target=probe, name=f"probe {board.slug}", daemon=True)
            self._probes[board.slug].start()
        return True

    def _is_idle(self, board: DispatchBoard) -> bool:
        """Whether the board had nothing that could change by itself, and nobody has written to it since."""
        cursor = board.cursor()
        if self._idle_at.get(board.slug) == cursor:
            return True
        self._idle_at[board.slug] = cursor if board.is_at_rest() else -1
        return False

    def _reconcile(self, board: DispatchBoard, report: Pass) -> int:
        """Gives the number of runs that are still active."""
        active = [run for run in board.active_runs() if run.lane is None or self._tend(board, run, report)]
        tidying.remove_run_dirs(board, active)
        tidying.put_away_scratch(board, log.warning)
        report.chores.append(chores := board.do_chores())
        if chores.due:  # They may want a default assignee.
            report.wait = 0
        return len(active)

    def _tend(self, board: DispatchBoard, run: Run, report: Pass) -> bool:
        """Bring a run's row into line with its keeper. Tells whether the run is still active."""
        run_dir = board.dir.run_dir(run)
        alive = run_dir.keeper_lives()
        facts = run_dir.facts()  # Read second: a dead keeper's notes are final.
        pid = int(facts["pid"]) if "pid" in facts else None
        if "ended" in facts:
            ending = verdicts.ending(board, run, facts)
            self._settle(board, run, ending, report, pid=pid, reaped=facts.get("stop") == "grace")
            return False
        if alive:
            if pid is not None and run.worker_pid is None:
                board.record_spawn(run, pid)
            if run.outcome is not None:
                board.dismiss(run)
            report.starting |= pid is None
            return True
        if "started" in facts or run.worker_pid is not None:
            self._in_background(run_dir.path, partial(orphans.sweep, run_dir, run.claim_lock or "", facts))
            return True
        if "keeper" in facts or run.outcome is not None:
            self._settle(board, run, verdicts.keeper_failed(board, run), report)
            return False
        # A dispatcher died between the claim and the launch. No worker ever ran, so this is still that run.
        return self._launch(board, Claim(board.get(run.task_id), run), report)

    def _start(self, busy: dict[str, int], report: Pass, scope: Container[str] | None, most: int | None) -> None:
        """Each free slot goes to the board with the fewest runs, then to the one that has waited longest."""
        turns = {slug: runs for slug, runs in busy.items() if self._all_boards or slug == self._board.slug}
        while turns and (most is None or len(report.started) < most):
            slug = min(turns, key=lambda each: (turns[each], self._last_start.get(each, 0.0)))
            board, running = self._boards[slug], turns.pop(slug)
            with self._isolated(board, "start"):
                taken = board.start_next(scope)
                if isinstance(taken, Claim):
                    self._last_start[slug] = time.monotonic()
                    turns[slug] = running + self._launch(board, taken, report)
                elif taken is not None:
                    report.held.append(taken)
                    turns[slug] = running

    def _launch(self, board: DispatchBoard, claim: Claim, report: Pass) -> bool:
        try:
            self._keepers.append(launch(board, claim))
        except (TaskyardError, OSError) as error:
            self._settle(board, claim.run, Ending("spawn_failed", f"The worker could not start. {error}"), report)
            return False
        log.info("%s: %s run %s started as %s", board.slug, claim.task.id, claim.run.id, claim.run.profile)
        report.started.append(claim)
        report.starting = True
        return True

    def _settle(
        self,
        board: DispatchBoard,
        run: Run,
        ending: Ending,
        report: Pass,
        *,
        pid: int | None = None,
        reaped: bool = False,
    ) -> None:
        if task := board.settle(run, ending, pid=pid, reaped=reaped):
            report.ended.append((task, ending))
        log.info("%s: %s run %s ended: %s", board.slug, run.task_id, run.id, board.get_run(run.id).outcome)

    def _empty_trash(self) -> None:
        if time.monotonic() >= self._next_trash_check:
            self._next_trash_check = time.monotonic() + _TRASH_CHECK_SECONDS
            for board in self._boards.values():
                with self._isolated(board, "trash"):
                    if old := trash.expired(board):
                        self._in_background(str(board.dir.trash), partial(list, map(files.delete_tree, old)))

    def _in_background(self, name: str, work: Callable[[], object]) -> None:
        """Slow work that is safe to repeat, and so to abandon."""

        def run() -> None:
            try:
                work()
            except OSError as error:
                self._report(name, str(error))
            else:
                self._board.home.announce_change()

        self._background = {key: thread for key, thread in self._background.items() if thread.is_alive()}
        if name not in self._background:
            self._background[name] = threading.Thread(target=run, name=name, daemon=True)
            self._background[name].start()

    @contextmanager
    def _isolated(self, board: DispatchBoard, part: str = "reconcile") -> Iterator[None]:
        """One board's trouble is reported once, and the others carry on."""
        try:
            yield
        except (TaskyardError, OSError) as error:
            self._idle_at.pop(board.slug, None)
            self._report(f"{board.slug} {part}", f"Board {board.slug}: {error}")
        else:
            self._report(f"{board.slug} {part}", None)

    def _report(self, subject: str, problem: str | None) -> None:
        """Several parts of a pass can meet the same problem. It is told once, until the part that told it recovers."""
        if not problem:
            self._problems.pop(subject, None)
        elif problem not in list(self._problems.values()):
            self._problems[subject] = problem
            log.warning("%s", problem)
