"""What may be deleted from a board's directory."""

import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from taskyard.board.session import Session
from taskyard.store import whole


def expired(board: Session) -> list[Path]:
    """The scratch workspaces that have had their days in the trash."""
    cutoff = time.time() - board.home.settings.trash_days * 86_400
    ours = (re.fullmatch(r"t_[0-9a-f]+\.(\d+)", name) for name in os.listdir(board.dir.trash))
    return unused(board, (board.dir.trash / found[0] for found in ours if found and int(found[1]) <= cutoff))


def unused(board: Session, paths: Iterable[Path]) -> list[Path]:
    """Someone may have pointed a task at a folder of the board, say to go on with work from the trash."""
    if not (candidates := sorted(paths)):
        return []
    with board._read() as tx:
        named = [Path(path).resolve() for path in whole.workspace_paths(tx)]
    inside = [path for path in named if path.is_relative_to(board.dir.path.resolve())]

    def in_use(path: Path) -> bool:
        real = path.parent.resolve() / path.name
        return any(real.is_relative_to(each) or each.is_relative_to(real) for each in inside)

    return [path for path in candidates if not in_use(path)]
