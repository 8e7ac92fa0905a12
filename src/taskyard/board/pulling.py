"""Claims by workers that the board does not start."""

from taskyard.board.claims import Claiming


class Pulling(Claiming):
    pass
