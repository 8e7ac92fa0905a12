"""The kernel: the only code that changes a board, and the only place for validation and permissions."""

from taskyard.board.claims import Claim, Claiming
from taskyard.board.creating import Creating
from taskyard.board.explaining import Explaining
from taskyard.board.graph import Linking
from taskyard.board.lifecycle import Lifecycle
from taskyard.board.pausing import Pausing
from taskyard.board.reading import Reading

__all__ = ["Board", "Claim"]


class Board(Creating, Linking, Claiming, Lifecycle, Pausing, Reading, Explaining):
    """One board, as one actor sees it. Each method is one transaction.

    >>> with Board.open() as board:
    ...     task = board.create("Write the changelog", assignee="writer")
    """
