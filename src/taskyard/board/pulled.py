"""The part of a dispatcher's pass that an outside worker makes for itself, since no dispatcher may be running."""

from contextlib import suppress
from typing import Self

from taskyard.board import budgets, claims
from taskyard.board.admission import Admission
from taskyard.board.claims import Claim
from taskyard.board.dispatching import DispatchBoard
from taskyard.board.session import Session
from taskyard.config import files
from taskyard.model.errors import TaskyardError
from taskyard.model.records import Reason, Task
from taskyard.model.states import QUEUED, Status
from taskyard.store import runs, tasks
from taskyard.store.database import Tx


class _OwnQueue(Admission):
    """The dispatcher's rules, for the tasks of one profile whose worker has come to ask."""

    assignee: str

    def for_assignee(self, status: Status, name: str | None, task_id: str = "ID") -> Reason | None:
        if name != self.assignee:
            return Reason("not_dispatched", f"It is not assigned to {self.assignee}.")
        reason = super().for_assignee(status, name, task_id)
        return None if reason and reason.code == "external" else reason


class PulledBoard(DispatchBoard):
    assignee: str

    @classmethod
    def of(cls, board: Session, assignee: str) -> Self:
        """The same board and connection."""
        pulled = object.__new__(cls)
        vars(pulled).update(vars(board), assignee=assignee)
        return pulled

    def take(self, lease: int) -> Claim | None:
        """Claim the next task. Those before it that have spent their runs are held."""
        self._catch_up()
        while self._next_in_line():  # Most looks find nothing, and those should not make writers wait.
            with files.lock(self.home.claims_lock), self._write("manage", "claim tasks") as tx:
                if (task := next(self._own_queue(tx).startable(), None)) is None:
                    return None
                if (spent := budgets.spent(tx, task, self.home.settings)) is None:
                    return claims.start_run(tx, budgets.spend(tx, task), lease_seconds=lease, lease_renewed=tx.steady())
                budgets.hold(tx, task, *spent)
        return None

    def why_idle(self) -> str:
        with self._read() as tx:
            queue = self._own_queue(tx)
            for status in QUEUED:
                if (task := next(tasks.queue(tx, status, self.assignee), None)) and (why := queue.for_dispatch(task)):
                    return f"{task.id} cannot start. {why.message}"
        return "No task of theirs is ready. Ask again, or wait for one with --wait."

    def _catch_up(self) -> None:
        """Lost leases and exited workers on any board still count toward the caps."""
        self.do_chores()
        for board in map(self.on, self.home.slugs()):
            with suppress(TaskyardError):  # One damaged board must not stop the others.
                with board._read() as tx:
                    active = runs.active(tx)
                board._release_exited(active)
                if active and board.slug != self.slug and board.chores().expired:
                    board.do_chores()

    def _next_in_line(self) -> Task | None:
        with self._read() as tx:
            return next(self._own_queue(tx).startable(), None)

    def _own_queue(self, tx: Tx) -> Admission:
        queue = _OwnQueue(tx, self._databases, self.slug)
        queue.assignee = self.assignee
        return queue
