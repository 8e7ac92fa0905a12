"""Opening and creating the databases of a home's boards."""

import os
import time
from contextlib import suppress
from threading import Lock, get_ident
from typing import TYPE_CHECKING, NamedTuple

from taskyard.config import files
from taskyard.config.home import DEFAULT_BOARD, BoardDir, Home
from taskyard.model.errors import NotFound, StorageError
from taskyard.store.database import Clock, Database
from taskyard.store.sqlite import SqliteDatabase

if TYPE_CHECKING:
    from taskyard.config.boardinfo import BoardInfo
    from taskyard.store.address import Address

_OUTAGE_SECONDS = 60


class _Open(NamedTuple):
    database: Database
    path: str  # of the SQLite file, or of the file with the server's address
    remote: bool
    stamp: tuple[int, int]

    def is_current(self) -> bool:
        return _stamp(self.path, self.remote) == self.stamp


class Databases:
    """One connection for each board, opened on first use."""

    def __init__(self, home: Home, clock: Clock | None = None) -> None:
        self.home = home
        self._clock = clock
        self._open: dict[str, _Open] = {}
        self._turn = Lock()

    def get(self, slug: str) -> Database:
        with self._turn:
            if (known := self._open.get(slug)) is not None:
                if known.is_current():
                    if known.remote:
                        self._spare_other_boards(self.home.board_dir(slug))
                    return known.database
                # Moved or replaced: a write through the old connection would be acknowledged and lost.
                self._open.pop(slug).database.close()
            directory = existing(self.home, slug)
            remote = directory.on_postgres
            path = str(directory.address if remote else directory.database)
            stamp = _stamp(path, remote)
            database = self._connect(directory) if remote else SqliteDatabase(directory.database)
            database.clock = self._clock or database.clock
            self._open[slug] = _Open(database, path, remote, stamp)
            return database

    def _connect(self, directory: BoardDir) -> Database:
        self._spare_other_boards(directory)
        from taskyard.board import servers

        database = servers.driver(directory)
        try:
            database.migrate()
        except BaseException:
            database.close()
            raise
        return database

    def _spare_other_boards(self, directory: BoardDir) -> None:
        """While a transaction on another board is open, do not wait for a server that has just failed to answer."""
        if any(each.database.holder == get_ident() for each in self._open.values()):
            with suppress(FileNotFoundError):
                if abs(time.time() - directory.outage.stat().st_mtime) < _OUTAGE_SECONDS:
                    raise StorageError(
                        f"The server of board {directory.path.name} did not answer a moment ago. Try again.",
                        code="unreachable",
                    )

    def close_stale(self) -> list[str]:
        """Let go of the boards that were removed or replaced, and name them."""
        with self._turn:
            stale = [slug for slug, each in self._open.items() if not each.is_current()]
            for slug in stale:
                self._open.pop(slug).database.close()
            return stale

    def close(self) -> None:
        with self._turn:
            while self._open:
                self._open.popitem()[1].database.close()


def _stamp(path: str, remote: bool) -> tuple[int, int]:
    """An open SQLite file keeps its inode to itself. An address is not held open, and may be edited in place."""
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return 0, 0
    return found.st_ino, found.st_ctime_ns if remote else 0


def existing(home: Home, slug: str) -> BoardDir:
    """A board's directory. Only the default board is made on first use."""
    directory = home.board_dir(slug)
    if not directory.path.is_dir():
        if directory.path.name != DEFAULT_BOARD:
            raise NotFound(
                f"There is no board {slug} in {home.path}. Check --board and KANBAN_BOARD against `kanban boards list`."
            )
        create_board(directory)
    return directory


def create_board(directory: BoardDir, address: "Address | None" = None, info: "BoardInfo | None" = None) -> bool:
    """Tells whether this call made it.

    The directory appears whole or not at all. So one that lacks its database is damaged, and is never refilled.
    """
    import shutil

    from taskyard.board import servers

    draft = BoardDir(files.hidden_sibling(directory.path))
    try:
        for folder in BoardDir.FOLDERS:
            (draft.path / folder).mkdir(parents=True)
        if info is not None:
            from taskyard.config import boardinfo

            boardinfo.write(draft.path, info)
        if address is None:
            SqliteDatabase(draft.database, create=True).close()
        else:
            servers.write_address(draft, address)
            servers.driver(draft).create()
        files.sync_directory(draft.path)
        with suppress(OSError):
            draft.path.rename(directory.path)
        files.sync_directory(directory.path.parent)
        if draft.on_postgres:  # Still here, so another process took the name first.
            servers.driver(draft).drop()
        return not draft.path.exists()
    finally:
        shutil.rmtree(draft.path, ignore_errors=True)
