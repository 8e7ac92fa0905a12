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


def from_the_system(program, package):
    """The path of a program that only a system package has. A test installs one only in CI."""
    if not shutil.which(program, path=os.defpath) and os.environ.get("CI") == "true" and os.geteuid() == 0:
        TOOLS.mkdir(exist_ok=True)
        with files.lock(TOOLS):
            for words in (["update"], ["install", "--yes", "--no-install-recommends", package]):
                subprocess.run(["apt-get", *words], stdin=subprocess.DEVNULL, capture_output=True)
    return shutil.which(program, path=os.defpath) or unavailable(f"Install {package} with your package manager.")


def from_npm(name, package, version, script=None):
    """npm's versions differ on whether a package's install script may run, so one that is needed is run by name."""

    def commands(folder):
        flags = ["--prefix", folder, "--ignore-scripts", "--include=optional", "--no-audit", "--no-fund"]
        yield ["npm", "install", *flags, f"{package}@{version}"]
        if script:
            yield ["node", folder / "node_modules" / package / script]

    return installed(f"{name}-{version}", commands, needs="npm")
