"""Keeping data: backups, exports and clearing out. All of it is for people alone."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from taskyard.board.session import Session
from taskyard.model import values
from taskyard.model.errors import BadFile, NotFound, Refused, StorageError
from taskyard.store.database import Clock

if TYPE_CHECKING:
    from taskyard.board.transfer.staging import Staged

FileName = str | os.PathLike[str]


class Transfer(NamedTuple):
    """What went into a file, or came out of one."""

    board: str
    counts: dict[str, int]  # by type of line
    warnings: list[str]
    path: Path | None = None  # the file that was written
    requeued: tuple[str, ...] = ()  # tasks that the file has as running
    replaced: Path | None = None  # where a restore kept the board as it was


class Collected(NamedTuple):
    events: int
    logs: list[Path]
    trash: list[Path]
    strays: list[Path]  # attachment files with no row, and what an interrupted import left
    warnings: list[str]


class Keeping(Session):
    def export(self, to: FileName | IO[bytes]) -> Transfer:
        """Write one snapshot of the board, with its attachments, as JSON Lines to a new file or a binary stream."""
        import shutil
        import tempfile

        from taskyard.board.transfer import writing

        self._require_person("export a board")
        if isinstance(to, str | os.PathLike):
            with writing.new_file(path := Path(to).absolute()) as file:
                return writing.write(self, file, logs=False)._replace(path=path)
        with tempfile.TemporaryFile(dir=self.home.path) as spool:  # A slow reader must not hold the snapshot open.
            written = writing.write(self, spool, logs=False)
            spool.seek(0)
            shutil.copyfileobj(spool, to)
        return written

    def import_(self, source: FileName | IO[bytes]) -> Transfer:
        """Load an export or a backup into this board, whole or not at all. The board must be empty or not exist."""
        from taskyard.board.transfer import installing

        self._require_person("import a board")
        if self.dir.path.exists():
            with self._read() as tx:
                installing.require_empty(self, tx)
        with self._staged(source, limited=True) as staged:
            return installing.import_(self, staged)

    def backup(self, to: FileName | None = None) -> Transfer:
        """Write a compressed export, logs included, and prove that it loads. Others may write meanwhile.

        `to` is a new file or a directory; by default the home's `backups`.
        """
        from taskyard.board.transfer import writing

        self._require_person("back up a board")
        path = self.home.path / "backups" if to is None else Path(to).absolute()
        if to is None:
            path.mkdir(mode=0o700, exist_ok=True)
        if path.is_dir():
            path = writing.unused(path, f"{self.slug}-{writing.stamp()}", ".jsonl.gz")
        with writing.new_file(path) as file:
            written = writing.write_backup(self, file)
            file.seek(0)
            try:
                with self._staged(file, limited=False):
                    return written._replace(path=path)
            except BadFile as error:
                raise StorageError(
                    f"The backup would not restore, so it was not kept. {error} `kanban export` still saves the data."
                ) from None

    def restore(self, source: FileName | IO[bytes], *, from_any_board: bool = False) -> Transfer:
        """Make this board what a backup holds, even if it is damaged or missing, and keep what that replaces."""
        from taskyard.board.transfer import installing

        self._require_person("restore a board")
        with self._staged(source, limited=False) as staged:
            if staged.slug != self.slug and not from_any_board:
                raise Refused(
                    f"This is a backup of board {staged.slug}, not of {self.slug}. Name the board with --board.",
                    code="other_board",
                )
            return installing.restore(self, staged)

    def gc(
        self,
        *,
        event_retention_days: int | str = 30,
        log_retention_days: int | str = 30,
        dry_run: bool = False,
    ) -> Collected:
        """Delete old events and logs of done or archived tasks, old trash, and attachment files with no row."""
        from taskyard.board.collecting import collect

        self._require_person("clear out a board")
        event_days = values.count(event_retention_days, "event-retention-days")
        return collect(self, event_days, values.count(log_retention_days, "log-retention-days"), dry_run)

    def _require_person(self, doing: str) -> None:
        if self.actor.kind == "run":
            with self._read() as tx:
                self._own_run(tx)
        self.permit("manage", doing)

    @contextmanager
    def _staged(self, source: FileName | IO[bytes], *, limited: bool) -> Iterator["Staged"]:
        from taskyard.board.transfer.staging import staged

        with ExitStack() as stack:
            if isinstance(source, str | os.PathLike):
                name, file = os.fspath(source), stack.enter_context(self._open_copy(Path(source)))
            else:
                name, file = "Input", source
            yield stack.enter_context(staged(self.home, self._databases._clock or Clock(), file, name, limited=limited))

    def _open_copy(self, path: Path) -> IO[bytes]:
        from glob import glob  # Unlike `Path.glob`, it passes over a folder that another process is removing.

        # Closing a database that was opened as a plain file would drop this process's locks on it.
        for database in glob("*/kanban.db*", root_dir=self.home.boards):
            with suppress(OSError):  # Write-ahead logs come and go.
                if path.samefile(self.home.boards / database):
                    raise BadFile(f"{path} is a board's database. Give a file from `kanban backup` or `kanban export`.")
        try:
            return path.open("rb")
        except OSError as error:
            raise NotFound(f"Cannot read {path}: {error.strerror}. Check the path.") from None
