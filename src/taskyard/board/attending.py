"""What an agent's attendant records about its own run."""

from taskyard.board import Board
from taskyard.model import values
from taskyard.model.records import Comment, Usage
from taskyard.store import comments, runs


class AttendantBoard(Board):
    _outlives_its_run = True

    def report(self, session: str | None, usage: Usage | None) -> None:
        """Record the run's conversation, and all that the run has used so far. A spent budget stops the run."""
        with self._write("work", "report usage") as tx:
            run = runs.update(tx, self._own_run(tx), session=session)
            if usage is not None:
                self._meter(tx, run).record(usage)

    def cost_left(self) -> float | None:
        """The dollars that this run may still spend, if any budget limits them."""
        with self._read() as tx:
            left = self._meter(tx, self._own_run(tx)).cost_left_micro()
        return None if left is None else max(left, 1) / 1_000_000  # An agent may read zero as no limit.

    def report_denial(self, request: str) -> None:
        with self._write("work", "report a denial") as tx:
            run = self._own_run(tx)
            request = values.first_line(self.actor.scrub(request))
            tx.record(run.task_id, "permission_denied", {"reason": request}, run.id)
            self._add_comment(
                tx, self._find(tx, None), f"The profile's access did not allow this, so it was refused: {request}"
            )

    def latest_word(self) -> Comment | None:
        with self._read() as tx:
            return comments.latest_from_a_person(tx, self._find(tx, None).id)
