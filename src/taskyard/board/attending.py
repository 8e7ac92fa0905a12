"""What an agent's attendant records about its own run."""

from taskyard.board import Board
from taskyard.model import values
from taskyard.model.records import Comment, Run, Usage
from taskyard.store import comments, runs
from taskyard.store.database import Tx


class AttendantBoard(Board):
    def _own_run(self, tx: Tx) -> Run:
        """An agent reports its last figures after the call that ends its run, so these last until it has exited."""
        run = runs.get(tx, self.actor.run_id or 0)
        return run if run and run.active and run.claim_lock == self.actor.claim_lock else super()._own_run(tx)

    def report(self, session: str | None, usage: Usage | None) -> None:
        """Record the run's conversation, and all that the run has used so far."""
        with self._write("work", "report usage") as tx:
            runs.update(tx, self._own_run(tx), session=session, **(usage._asdict() if usage else {}))

    def cost_left(self) -> float | None:
        """The dollars that this run may still spend, if any budget limits them."""
        return None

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
