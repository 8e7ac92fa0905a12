"""Installing Hermes and Claude Code, leaving the network, and describing where the figures come from."""

import compileall
import fcntl
import os
import platform
import re
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

import apsw
import psutil
import pytest

import taskyard
from bench.measuring import BenchError, check
from tests.support import agents

ROOT = Path(__file__).parents[1]
TOOLS = (ROOT / ".tools").resolve()  # It may be a link, and installed scripts keep the path of their Python.
HERMES_VERSION = "0.19.0"
HERMES_BIN = TOOLS / f"hermes-agent-{HERMES_VERSION}" / "bin"
ISOLATED = "--isolated"

_UNSHARE = ["unshare", "-rn"]
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def install() -> None:
    """Give Hermes an environment on our own interpreter, and both sides their bytecode."""
    compileall.compile_dir(Path(taskyard.__file__).parent, quiet=1)
    complete = HERMES_BIN.parent / ".complete"
    if complete.exists():
        return
    package = f"hermes-agent=={HERMES_VERSION}"
    print(f"Installing {package}...", file=sys.stderr)
    for words in (
        ["venv", "--clear", "--python", sys.executable, HERMES_BIN.parent],
        ["pip", "install", "--compile-bytecode", "--python", HERMES_BIN / "python", package],
    ):
        done = subprocess.run([Path(sys.executable).with_name("uv"), "--quiet", *words])
        check(done.returncode == 0, f"Could not install {package}; uv says why above.")
    complete.touch()


def install_claude() -> None:
    """The version that the tests pin."""
    try:
        agents.claude_program()
    except (pytest.skip.Exception, pytest.fail.Exception) as error:
        raise BenchError(str(error)) from None


def restart_isolated_if_possible() -> None:
    """Move the whole run into a network namespace, so that no sample pays for entering one."""
    if shutil.which("unshare") and subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode == 0:
        os.execvp("unshare", [*_UNSHARE, sys.executable, "-m", "bench", ISOLATED, *sys.argv[1:]])
    print("`unshare -rn` does not work here, so both sides can reach the network.", file=sys.stderr)


def bring_loopback_up() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def describe(*, isolated: bool) -> str:
    ask = "import importlib.metadata as m, sqlite3; print(m.version('hermes-agent'), sqlite3.sqlite_version)"
    hermes, sqlite = subprocess.check_output([HERMES_BIN / "python", "-I", "-c", ask], text=True).split()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if TOOLS.is_relative_to(mount.mountpoint)]
    filesystem = max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype
    return (
        f"- Taskyard {taskyard.__version__} (SQLite {apsw.sqlite_lib_version()}) and hermes-agent {hermes} "
        f"(SQLite {sqlite}), on Python {platform.python_version()}, both with full syncing.\n"
        f"- {_processor()}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, {filesystem}, "
        f"{platform.system()} {platform.release()}; load {os.getloadavg()[0]:.1f} at the start; "
        f"{'loopback only' if isolated else 'network not isolated'}.\n"
        "- Times and rates are medians of interleaved samples."
    )


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    return named[1] if named else platform.machine()
