"""Where git keeps the repository of the workspace, which is the current directory of a turn."""

import shutil
import subprocess
from pathlib import Path


def git_directories() -> list[Path]:
    """The shared directory, then a linked worktree's own. Empty outside a repository."""
    if not shutil.which("git"):
        return []
    found = subprocess.run(["git", "rev-parse", "--git-common-dir", "--git-dir"], capture_output=True, text=True)
    return list(dict.fromkeys(Path(line).resolve() for line in found.stdout.splitlines()))
