"""The home's boards."""

from taskyard.board.session import Session


class Boards(Session):
    pass
