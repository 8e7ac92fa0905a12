"""Opening and creating the databases of a home's boards."""

import os
from contextlib import suppress
from threading import Lock

from taskyard.config import files
from taskyard.config.home import DEFAULT_BOARD, BoardDir, Home
from taskyard.model.errors import NotFound
from taskyard.store.database import Clock, Database
from taskyard.store.sqlite import SqliteDatabase


class Databases:
    """One connection for each board, opened on first use."""

    def __init__(self, home: Home, clock: Clock | None = None) -> None:
        self.home = home
        self._clock = clock
        self._open: dict[str, tuple[Database, str, int]] = {}
        self._turn = Lock()

    def get(self, slug: str) -> Database:
        with self._turn:
            if slug in self._open:
                database, path, inode = self._open[slug]
                if _inode(path) == inode:
                    return database
                # Moved or replaced: a write through the old connection would be acknowledged and lost.
                self._open.pop(slug)[0].close()
            directory = self.home.board_dir(slug)
            if not directory.path.is_dir():
                if slug != DEFAULT_BOARD:
                    raise NotFound(f"There is no board {slug} in {self.home.path}. Check --board and KANBAN_BOARD.")
                create_board(directory)
            database = SqliteDatabase(directory.database)
            database.clock = self._clock or database.clock
            self._open[slug] = (database, str(directory.database), _inode(str(directory.database)))
            return database

    def close(self) -> None:
        with self._turn:
            while self._open:
                self._open.popitem()[1][0].close()


def _inode(path: str) -> int:
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return 0


def create_board(directory: BoardDir) -> bool:
    """Tells whether this call made it.

    The directory appears whole or not at all. So one that lacks its database is damaged, and is never refilled.
    """
    import shutil

    draft = BoardDir(files.hidden_sibling(directory.path))
    try:
        for folder in BoardDir.FOLDERS:
            (draft.path / folder).mkdir(parents=True)
        SqliteDatabase(draft.database, create=True).close()
        files.sync_directory(draft.path)
        with suppress(OSError):
            draft.path.rename(directory.path)
        files.sync_directory(directory.path.parent)
        return not draft.path.exists()
    finally:
        shutil.rmtree(draft.path, ignore_errors=True)
