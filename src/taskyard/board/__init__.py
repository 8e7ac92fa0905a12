"""The kernel: the only code that changes a board, and the only place for validation and permissions."""

from taskyard.board.boards import Boards
from taskyard.board.claims import Claim
from taskyard.board.finding import Finding
from taskyard.board.graph import Linking
from taskyard.board.keeping import Keeping
from taskyard.board.pausing import Pausing
from taskyard.board.planning import Planning
from taskyard.board.pulling import Pulling
from taskyard.board.reading import Reading
from taskyard.board.reviewing import Reviewing
from taskyard.board.scheduling import Scheduling
from taskyard.board.spending import Spending
from taskyard.board.steering import Steering

__all__ = ["Board", "Claim"]


class Board(
    Planning, Scheduling, Linking, Pulling, Spending, Reviewing, Steering, Pausing, Reading, Finding, Keeping, Boards
):
    """One board, as one actor sees it. Each method is one transaction.

    >>> with Board.open() as board:
    ...     task = board.create("Write the changelog", assignee="writer")
    """
