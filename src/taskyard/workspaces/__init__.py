"""Making workspaces and putting scratch ones away. Nothing here touches a directory that the board did not make."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from taskyard.config.home import BoardDir
from taskyard.model.records import Task


def prepare(directory: BoardDir, task: Task) -> str:
    """A retry finds the workspace as the last run left it."""
    path = directory.workspace(task)
    os.makedirs(path, exist_ok=True)
    return path


def named_files(directory: BoardDir, task: Task, text: str) -> list[Path]:
    """The regular files of a scratch workspace whose paths occur in a text."""
    root = directory.workspaces / task.id
    return [] if not text or root.is_symlink() or not root.is_dir() else sorted(_named_under(root, "", text))


def _named_under(root: Path, prefix: str, text: str) -> Iterator[Path]:
    # Looking for the files in the text, not the other way round, also finds names with spaces or amid Chinese.
    for entry in os.scandir(root / prefix):
        relative = prefix + entry.name
        if relative not in text:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _named_under(root, f"{relative}/", text)
        elif entry.is_file(follow_symlinks=False) and re.search(
            rf"(?<![\w.-]){re.escape(relative)}(?!\.?[\w-])", text, re.ASCII
        ):
            yield Path(entry.path)


def put_in_trash(directory: BoardDir, task: Task) -> Path | None:
    """Gives where it went, or None if there was nothing to keep."""
    workspace = directory.workspaces / task.id
    if not os.path.lexists(workspace):
        return None
    if workspace.is_dir() and not workspace.is_symlink():
        workspace.chmod(0o700)
        if not os.listdir(workspace):
            workspace.rmdir()
            return None
    return workspace.rename(directory.trash / f"{task.id}.{int(time.time())}")
