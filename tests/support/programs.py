"""Outside programs that tests need, installed once into `.tools/`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from taskyard.config import files

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"


def unavailable(reason):
    """Skip, saying how to get the program. In CI nothing may be skipped."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def installed(name, commands, *, needs):
    """Run `commands(folder)` once, and give the folder. `name` should carry the version."""
    folder = TOOLS / name
    folder.mkdir(parents=True, exist_ok=True)
    with files.lock(folder):
        if not (folder / ".complete").exists():
            if not shutil.which(needs):
                unavailable(f"Installing {name} needs `{needs}` on PATH.")
            for command in commands(folder):
                done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
                if done.returncode:
                    unavailable(f"Install {name} with `{' '.join(map(str, command))}`, which failed:\n{done.stderr}")
            (folder / ".complete").touch()
    return folder
