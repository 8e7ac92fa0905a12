"""Keeping data: backups, exports and clearing out."""

from taskyard.board.session import Session


class Keeping(Session):
    pass
