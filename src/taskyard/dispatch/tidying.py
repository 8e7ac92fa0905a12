"""Clearing up after runs: their directories, their scratch workspaces and the trash."""

import os
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from taskyard import workspaces
from taskyard.board.dispatching import DispatchBoard
from taskyard.host import rundir
from taskyard.model.records import Run


def remove_run_dirs(board: DispatchBoard, active: Collection[Run]) -> None:
    in_use = {board.dir.run_dir(run).path for run in active}
    for entry in os.scandir(board.dir.runs):
        if entry.path not in in_use:
            left = rundir.RunDir(entry.path)
            if "ended" not in left.facts() and left.keeper_lives():
                left.tell(rundir.STOP)  # The database no longer knows this run, as after a restore.
            else:
                shutil.rmtree(entry.path, ignore_errors=True)


def put_away_scratch(board: DispatchBoard, complain: Callable[[str], None]) -> None:
    """Keep the files that a hand-off names as attachments, and move the rest to the trash."""
    closed = board.to_clean()
    tip = None
    for task, hand_offs in closed:
        try:
            board.keep_files(task, workspaces.named_files(board.dir, task, hand_offs))
            trashed = workspaces.put_in_trash(board.dir, task)
        except OSError as error:
            complain(f"The workspace of {task.id} stays in place: {error}")
            continue
        if trashed and _first_time(board.home.path / ".scratch-tip-given"):
            message = (
                f"This task's scratch workspace moved to {trashed}, where it stays for "
                f"{board.home.settings.trash_days} days. Files declared as artifacts or named in the summary are kept "
                "as attachments. To keep everything, use --workspace dir:PATH."
            )
            tip = (task.id, message)
    if closed:
        board.record_cleanup([task for task, _ in closed], tip)


def _first_time(marker: Path) -> bool:
    first = not marker.exists()
    marker.touch()
    return first
