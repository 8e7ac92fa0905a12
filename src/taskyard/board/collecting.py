"""Clearing out what a board no longer needs. Only names that the board gives are looked at, and no link is followed."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from taskyard.board import trash
from taskyard.board.keeping import Collected
from taskyard.board.session import Session
from taskyard.board.transfer import installing, lines, staging
from taskyard.config import files
from taskyard.store import attachments, events, runs, tasks

_DAY_MS = 86_400_000
_IN_FLIGHT_MS = _DAY_MS  # A file is written before its row.
_BATCH = 500


def collect(board: Session, event_days: int, log_days: int, dry_run: bool) -> Collected:
    with board._read() as tx:
        now = tx.now
    warnings: list[str] = []

    def clear(paths: Iterable[Path], delete: Callable[[Path], None]) -> list[Path]:
        cleared = []
        for path in trash.unused(board, paths):
            try:
                if not dry_run:
                    with suppress(FileNotFoundError):  # A dispatcher empties the trash too.
                        delete(path)
                cleared.append(path)
            except OSError as error:
                warnings.append(f"{path} stays: {error.strerror}.")
        return cleared

    with installing.alone(board):
        return Collected(
            _events(board, now - event_days * _DAY_MS, dry_run),
            clear(_old_logs(board, now - log_days * _DAY_MS), os.unlink),
            clear([*trash.expired(board), *_old_conversations(board, now - log_days * _DAY_MS)], files.delete_tree),
            clear(_stray_attachments(board, now - _IN_FLIGHT_MS), os.unlink)
            + clear(_abandoned_stagings(board, now - _IN_FLIGHT_MS), shutil.rmtree),
            warnings,
        )


def _events(board: Session, until_ms: int, dry_run: bool) -> int:
    count = cursor = 0
    while True:
        with board._read() as tx:
            ids = events.collectable(tx, cursor, until_ms, _BATCH)
        if not ids:
            return count
        count, cursor = count + len(ids), ids[-1]
        if not dry_run:
            started = time.monotonic()
            with board._write("manage", "collect events") as tx:
                events.collect(tx, ids)
            # SQLite's writers poll for the lock and do not queue, so it must be free for much of the time.
            time.sleep(min(time.monotonic() - started, 0.1))


def _untouched_since(entry: os.DirEntry[str], until_ms: int) -> bool:
    """By the inode's time: a file that was just linked or moved here keeps its old modification time."""
    try:
        return entry.stat(follow_symlinks=False).st_ctime * 1000 <= until_ms
    except FileNotFoundError:
        return False


def _old_logs(board: Session, until_ms: int) -> Iterator[Path]:
    for entry in os.scandir(board.dir.logs):
        if entry.is_file(follow_symlinks=False) and (found := lines.LOG_NAME.fullmatch(entry.name)):
            with board._read() as tx:
                task, run = tasks.get(tx, found[1]), runs.get(tx, int(found[2]))
            if task is None or run is None:  # from after the backup that was restored
                old = _untouched_since(entry, until_ms)
            else:
                old = task.status in ("done", "archived") and not run.active and (run.ended_ms or 0) <= until_ms
            if old:
                yield Path(entry.path)


def _old_conversations(board: Session, until_ms: int) -> Iterator[Path]:
    for path in board.dir.conversations.glob("t_*"):
        with board._read() as tx:
            task = tasks.get(tx, path.name)
        if task is not None and task.status in ("done", "archived") and task.status_ms <= until_ms:
            yield path


def _stray_attachments(board: Session, until_ms: int) -> Iterator[Path]:
    for folder in os.scandir(board.dir.attachments):
        if folder.is_dir(follow_symlinks=False) and lines.TASK_ID.fullmatch(folder.name):
            with board._read() as tx:
                known = {each.filename for each in attachments.of_task(tx, folder.name)}
            for entry in os.scandir(folder):
                stray = entry.name not in known and entry.is_file(follow_symlinks=False)
                if stray and _untouched_since(entry, until_ms):
                    yield Path(entry.path)


def _abandoned_stagings(board: Session, until_ms: int) -> Iterator[Path]:
    """Left by an import, backup or restore that was killed."""
    for entry in os.scandir(board.home.boards):
        ours = entry.name.startswith(staging.PREFIX) and entry.is_dir(follow_symlinks=False)
        if ours and _untouched_since(entry, until_ms):
            yield Path(entry.path)
