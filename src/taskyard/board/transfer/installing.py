"""Putting a staged board in place.

A board whose database works is refilled in one transaction, so other processes simply carry on. Only a damaged
database is exchanged for another. Files go in before rows, so a row never lacks its file.
"""

import filecmp
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from taskyard.board import servers
from taskyard.board.keeping import Transfer
from taskyard.board.session import Session
from taskyard.board.transfer import lines, staging, writing
from taskyard.board.transfer.staging import Staged
from taskyard.config import boardinfo, files
from taskyard.config.home import BoardDir
from taskyard.host.rundir import RunDir
from taskyard.model.errors import BadFile, Refused, StorageError
from taskyard.store import runs, whole
from taskyard.store.address import Address
from taskyard.store.database import Tx

_ATTEMPTS = 3


@contextmanager
def alone(board: Session) -> Iterator[None]:
    with files.lock(board.dir.path, wait=False) as held:
        if not held:
            raise Refused(f"A restore, import or gc is at work on board {board.slug}. Wait for it.", code="busy")
        yield


def require_empty(board: Session, tx: Tx) -> None:
    if not whole.is_empty(tx):
        raise Refused(
            f"Board {board.slug} is not empty, and an import overwrites nothing. Name a new board with --board.",
            code="not_empty",
        )


def import_(board: Session, staged: Staged) -> Transfer:
    staging.sync(staged.dir)
    if not _become_board(board, staged):
        with alone(board):
            for source, target in _moves(staged.dir, board.dir):
                # An equal file may be left from an import that was interrupted.
                if _in_the_way(source, target):
                    raise Refused(f"{target} is in the way. Name a new board with --board.", code="not_empty")
            info = boardinfo.read(board.dir.path)
            _move_files(staged.dir, board.dir, overwrite=False)
            with board._write("manage", "import a board") as tx:
                require_empty(board, tx)
                _refill(board, tx, staged)
            if unset := {key: value for key, value in staged.info.items() if getattr(info, key) is None}:
                boardinfo.write(board.dir.path, info._replace(**unset))
    return Transfer(board.slug, staged.counts, [], requeued=tuple(staged.requeued))


def restore(board: Session, staged: Staged) -> Transfer:
    staging.sync(staged.dir)
    _pass_old_ids(board, staged)
    if _become_board(board, staged):
        return Transfer(board.slug, staged.counts, [], requeued=tuple(staged.requeued))
    with alone(board):
        _refuse_live_keepers(board)
        for folder in (*BoardDir.FOLDERS, "replaced"):
            (board.dir.path / folder).mkdir(exist_ok=True)
        try:
            sound = whole.is_sound(board._databases.get(board.slug))
            kept = _replace_rows(board, staged) if sound else None
        except StorageError as error:
            if error.code != "damaged_database":
                raise
            sound = False
        if not sound:
            kept = (_replace_schema if board.dir.on_postgres else _replace_database)(board, staged)
        _replace_info(board, staged)
    board.home.announce_change()
    return Transfer(board.slug, staged.counts, [], requeued=tuple(staged.requeued), replaced=kept)


def _pass_old_ids(board: Session, staged: Staged) -> None:
    """Put every earlier event cursor behind `collected`, and keep new runs from adding to old logs.

    A lost database cannot tell how far it had got, but no board writes an event every microsecond.
    """
    logs = filter(None, (lines.LOG_NAME.fullmatch(path.name) for path in board.dir.logs.glob("*")))
    last_run = max((int(found[2]) for found in logs), default=0)
    with staged.database.transaction(write=True) as tx:
        whole.raise_counters(tx, {"run": last_run, "collected": max(tx.now * 1000, tx.last["event"] + 1)})


def _become_board(board: Session, staged: Staged) -> bool:
    """Tells whether there was no such board, so that the staged one took its name."""
    if board.dir.path.exists():
        return False
    staged.database.close()
    if staged.info:
        boardinfo.write(staged.dir.path, boardinfo.BoardInfo(**staged.info))
    files.sync_directory(staged.dir.path)
    try:
        staged.dir.path.rename(board.dir.path)
    except OSError as error:
        raise Refused(f"Cannot create board {board.slug}: {error.strerror}. Try again.") from None
    files.sync_directory(board.home.boards)
    board.home.announce_change()
    return True


def _refuse_live_keepers(board: Session) -> None:
    """This needs no database."""
    for run_dir in (RunDir(str(path)) for path in board.dir.runs.glob("*/")):
        if run_dir.keeper_lives() and "ended" not in (facts := run_dir.facts()):
            raise _live_worker(board, f"process {facts.get('pid', 'starting')}")


def _refuse_open_runs(board: Session, tx: Tx) -> None:
    for run in runs.active(tx):
        if run.outcome is None and "ended" not in board.dir.run_dir(run).facts():
            raise _live_worker(board, f"on {run.task_id}")


def _live_worker(board: Session, which: str) -> Refused:
    return Refused(
        f"Board {board.slug} has a live worker ({which}). Nothing was changed. Restore when it has ended; "
        "`kanban pause` keeps others from starting.",
        code="live_workers",
    )


def _replace_rows(board: Session, staged: Staged) -> Path | None:
    """The copy is made before the write lock is taken, and again if somebody wrote meanwhile."""
    kept = writing.unused(board.dir.path / "replaced", writing.stamp(), ".jsonl.gz")
    for _ in range(_ATTEMPTS):
        with board._read() as tx:
            _refuse_open_runs(board, tx)
            seen, empty = tx.last["event"], whole.is_empty(tx)
        if not empty:
            with writing.new_file(kept) as file:
                writing.write_backup(board, file)
        _move_files(staged.dir, board.dir, overwrite=False)  # Nearly all, so that the write lock is not held for it.
        with board._write("manage", "restore a board") as tx:
            if tx.last["event"] == seen:
                _refill(board, tx, staged)
                whole.raise_counters(tx, {"collected": seen + 1})
                return None if empty else kept
        kept.unlink(missing_ok=True)
    raise Refused(f"Board {board.slug} keeps changing. Nothing was restored; stop what writes to it.", code="busy")


def _refill(board: Session, tx: Tx, staged: Staged) -> None:
    with staged.database.transaction(write=False) as source:
        whole.replace(tx, source)
    _move_files(staged.dir, board.dir)


def _keep_files(board: Session) -> Path:
    """Link the board's files into `replaced/partial`, which a restore after a crash takes up again."""
    partial = board.dir.path / "replaced" / "partial"
    partial.mkdir(exist_ok=True)
    for source, target in _moves(board.dir, BoardDir(partial)):
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.link(source, target, follow_symlinks=False)
    return partial


def _date(partial: Path) -> Path:
    files.sync_directory(partial)
    kept = partial.rename(writing.unused(partial.parent, writing.stamp()))
    files.sync_directory(kept.parent)
    return kept


def _replace_schema(board: Session, staged: Staged) -> Path:
    """Fill a new schema on the same server and point the board at it. The old one stays, and so does its address."""
    old, partial = servers.read_address(board.dir), _keep_files(board)
    servers.write_address(BoardDir(partial), old)
    kept = _date(partial)
    servers.write_address(staged.dir, Address.of_board(old.url, f"{board.slug}_{os.urandom(4).hex()}"))
    with closing(servers.driver(staged.dir)) as database:
        database.create()
        _move_files(staged.dir, board.dir)
        with database.transaction(write=True) as tx:
            _refill(board, tx, staged)
    staged.dir.address.replace(board.dir.address)
    files.sync_directory(board.dir.path)
    return kept


def _replace_database(board: Session, staged: Staged) -> Path:
    """Until the last step the board has no database, and says so."""
    staged.database.close()
    partial = _keep_files(board)
    with files.lock(board.home.pass_lock):  # No dispatcher opens the database, or starts a worker, meanwhile.
        _refuse_live_keepers(board)
        for suffix in ("", "-wal", "-shm"):
            if os.path.lexists(old := Path(f"{board.dir.database}{suffix}")):
                old.rename(writing.unused(partial, old.name))
        kept = _date(partial)
        _move_files(staged.dir, board.dir)
        files.sync_directory(board.dir.path)  # The old write-ahead log must never meet the new database.
        staged.dir.database.rename(board.dir.database)
        files.sync_directory(board.dir.path)
    return kept


def _replace_info(board: Session, staged: Staged) -> None:
    try:
        old = boardinfo.read(board.dir.path)
    except BadFile:
        return  # It stays for its owner to mend.
    if (new := boardinfo.BoardInfo(**staged.info)) != old:
        boardinfo.write(board.dir.path, new)


def _moves(source: BoardDir, target: BoardDir) -> Iterator[tuple[Path, Path]]:
    for path in (*source.attachments.glob("*/*"), *source.logs.glob("*")):
        if path.is_file() and not (path.parent != source.logs and path.parent.is_symlink()):
            yield path, target.path / path.relative_to(source.path)


def _in_the_way(source: Path, target: Path) -> bool:
    return os.path.lexists(target) and not (target.is_file() and filecmp.cmp(source, target, shallow=False))


def _move_files(source: BoardDir, target: BoardDir, *, overwrite: bool = True) -> None:
    folders = set()
    for path, destination in _moves(source, target):
        if overwrite or not _in_the_way(path, destination):
            destination.parent.mkdir(exist_ok=True)
            path.replace(destination)
            folders.add(destination.parent)
    for folder in (*folders, target.attachments):
        files.sync_directory(folder)
