"""The three ways to drive passes: once, until nothing can move, and until told to stop."""

import json
import logging
import os
import signal
import time
from collections.abc import Callable, Sequence

from taskyard.board.dispatching import DispatchBoard
from taskyard.config import files
from taskyard.dispatch.dispatcher import Dispatcher, Pass
from taskyard.host import doorbell
from taskyard.host.doorbell import Doorbell

log = logging.getLogger("taskyard.dispatch")

_START_REPORT_SECONDS = 5
_REDRAW_SECONDS = 0.25


def once(board: DispatchBoard, most: int | None) -> Pass | None:
    """Make one pass, and see its workers started. None if a server is dispatching: it is woken instead."""
    dispatcher = Dispatcher(board)
    if doorbell.is_listening(board.home.doorbells, "serve"):
        board.home.announce_change()
        return None
    with Doorbell(board.home.doorbells, "watch") as bell:
        total = Pass()

        def step(most: int | None) -> Pass:
            while not (report := dispatcher.step(most=most)).made:
                time.sleep(report.wait)
            total.started += report.started
            total.ended += report.ended
            total.held += report.held
            total.chores += report.chores
            return report

        report = step(most)
        if dispatcher.finish_background_work() or report.wait == 0:
            report = step(None if most is None else most - len(total.started))
        deadline = time.monotonic() + _START_REPORT_SECONDS
        while report.starting and time.monotonic() < deadline:
            bell.wait(0.1)
            report = step(0)
        return total


class Foreground:
    """Dispatches a board, or only what some of its tasks need. Beside a server, it leaves the passes to that."""

    def __init__(self, board: DispatchBoard, task_ids: Sequence[str]) -> None:
        self._board = board
        self._dispatcher = Dispatcher(board)
        self.targets = [board.get(task_id).id for task_id in task_ids]
        self._cursor = board.cursor()
        self.scope = board.needed_for(self.targets) if self.targets else None

    def run(self, timeout: float | None, show_progress: Callable[[], None]) -> bool:
        """Tells whether it got to where nothing more can move, before the timeout."""
        board = self._board
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        with Doorbell(board.home.doorbells, "run" if self.scope is None else "part") as bell:
            while True:
                self._follow_graph()
                served = doorbell.is_listening(board.home.doorbells, "serve")
                wait = _REDRAW_SECONDS if served else self._dispatcher.step(self.scope).wait
                # A worker may have added to the graph just before it ended.
                at_rest = not board.can_move(self.scope) and not self._follow_graph()
                show_progress()
                if at_rest:
                    return True
                if (left := deadline - time.monotonic()) <= 0:
                    return False
                bell.wait(min(wait, left, _REDRAW_SECONDS))

    def _follow_graph(self) -> bool:
        """Work the scope out again if the graph has changed, and tell whether it had."""
        if self.scope is None:
            return False
        newest = self._board.cursor()
        changed = self._board.events(
            self._cursor, kinds=("created", "linked", "unlinked"), limit=1, skip_gaps=True
        ).events
        self._cursor = newest
        if changed:
            self.scope = self._board.needed_for(self.targets)
        return bool(changed)


def serve(board: DispatchBoard) -> None:
    """Dispatch every board until TERM, HUP or INT. Workers go on. A second server stands by for the first."""
    home = board.home
    dispatcher = Dispatcher(board, all_boards=True)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup is honoured
            # Stopping at once is as safe as KILL, which every step of a pass must survive anyway.
            signal.signal(number, signal.default_int_handler)
    record = home.path / "serve.json"
    try:
        with files.lock(home.serve_lock, wait=False) as free:
            if not free:
                log.info("Another server dispatches %s. Standing by to take over.", home.path)
        with files.lock(home.serve_lock), Doorbell(home.doorbells, "serve") as bell:
            try:
                files.write_atomically(record, json.dumps({"pid": os.getpid(), "url": None}))
                log.info("Dispatching every board of %s. Ctrl-C stops this; workers go on.", home.path)
                while True:
                    bell.wait(dispatcher.step().wait)
            finally:
                record.unlink(missing_ok=True)
    except KeyboardInterrupt:
        log.info("Stopped. Workers go on, and the next dispatcher finds them.")
