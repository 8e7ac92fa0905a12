"""Claims by workers that the board does not start."""

import time

from taskyard.board.claims import DEFAULT_LEASE_SECONDS, Claim, Claiming
from taskyard.host import doorbell
from taskyard.model import values
from taskyard.model.errors import Refused


class Pulling(Claiming):
    def claim_next(self, assignee: str, *, ttl: int | str = DEFAULT_LEASE_SECONDS, wait: float = 0) -> Claim:
        """Take the task or review that a dispatcher would start next for this profile, under the same limits.

        Without a heartbeat for `ttl`, it goes back to the queue. With nothing to take within `wait` seconds, this
        raises `Refused` with the code `nothing_to_claim`.
        """
        from taskyard.board.pulled import PulledBoard  # The frequent verbs need nothing of the dispatcher's.

        lease, deadline = values.positive_duration(ttl, "ttl"), time.monotonic() + wait
        with self._write("manage", "claim tasks"):  # An agent is refused even when there is nothing to take.
            board = PulledBoard.of(self, self.home.profiles.get(assignee).name)
        with doorbell.Doorbell(self.home.doorbells, "watch") as bell:
            while (claim := board.take(lease)) is None:
                if (left := deadline - time.monotonic()) <= 0:
                    raise Refused(f"Nothing to claim for {board.assignee}. {board.why_idle()}", code="nothing_to_claim")
                bell.wait(min(1, left))  # Nothing rings when a lease, a pause or a back-off runs out.
        return claim
