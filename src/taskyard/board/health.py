"""Examining a board's storage. Nothing is changed or mended."""

import os
from typing import NamedTuple

from taskyard.board.session import Session
from taskyard.store import health, tasks
from taskyard.store.attachments import ATTACHMENTS

SQLITE_VERSION = health.SQLITE_VERSION


class Health(NamedTuple):
    tasks: int
    integrity_checked: bool
    disagreements: list[str]
    lost_files: list[str]  # of attachments: missing, or not of the recorded size


class ExaminedBoard(Session):
    def examine(self) -> Health:
        """Reads all of the board. Raises `StorageError` if it cannot be opened or is damaged."""
        self.permit("manage", "examine a board")
        checked = health.check_integrity(self._databases.get(self.slug))
        with self._read() as tx:
            total = sum(number for _, _, number in tasks.counts(tx))
            disagreements = health.disagreements(tx)
            sizes = {self.dir.attachment(each): each.size for each in ATTACHMENTS.select(tx, "ORDER BY id")}
        lost = [path for path, size in sizes.items() if not os.path.isfile(path) or os.path.getsize(path) != size]
        return Health(total, checked, disagreements, lost)
