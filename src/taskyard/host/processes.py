"""Finding and stopping process trees. The only module with Linux-only calls; elsewhere it uses psutil."""

import os
import signal
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LINUX = sys.platform == "linux"
KILL_AFTER_SECONDS = 5.0
_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Become the parent of every descendant that loses its own, so that none can leave the tree."""
    if LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)


def birth(pid: int) -> str:
    """Tells this process from any other that had or will have its id. Empty if that cannot be known."""
    if not LINUX or not (fields := _stat(pid)):
        return ""
    return f"{_read('/proc/sys/kernel/random/boot_id').decode().strip()}/{fields[19].decode()}"


def descendants(roots: set[int]) -> set[int]:
    children: dict[int, list[int]] = {}
    for pid, parent in _parents().items():
        children.setdefault(parent, []).append(pid)
    found: set[int] = set()
    pending = list(roots)
    while pending:
        new = set(children.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def carrying(name: str, value: str) -> set[int]:
    """The live processes that were started with this variable."""
    return {pid for pid in _parents() if _variable(pid, name) == value}


def inherited(name: str) -> set[str]:
    """The values that this variable has in this process's ancestors, even if one of them did not pass it on."""
    parents, line, pid = _parents(), set(), os.getppid()
    while pid and pid not in line:
        line.add(pid)
        pid = parents.get(pid, 0)
    return {value for pid in line if (value := _variable(pid, name)) is not None}


def _variable(pid: int, name: str) -> str | None:
    if LINUX:
        prefix = os.fsencode(f"{name}=")
        found = [each for each in _read(f"/proc/{pid}/environ").split(b"\0") if each.startswith(prefix)]
        return os.fsdecode(found[0][len(prefix) :]) if found else None
    import psutil

    try:
        return psutil.Process(pid).environ().get(name)
    except psutil.Error:
        return None


def is_running(pid: int) -> bool:
    """False for a zombie too."""
    if LINUX:
        return _stat(pid)[:1] not in ([], [b"Z"])
    import psutil

    return any(each.pid == pid and each.info["status"] != "zombie" for each in psutil.process_iter(["status"]))


def stop(find: "Callable[[], set[int]]", pause: "Callable[[float], object]") -> bool:
    """TERM, then KILL, until `find` finds nothing. Tells whether KILL was needed.

    Processes that appear after the TERM are left until the KILL: they may be the tidying that it set off.
    """
    pids = find()
    _signal(pids, signal.SIGTERM)
    _signal(pids, signal.SIGCONT)
    deadline = time.monotonic() + KILL_AFTER_SECONDS
    killed = False
    while pids:
        if time.monotonic() >= deadline:
            killed = True
            _signal(pids, signal.SIGKILL)
        pause(0.05)
        pids = find()
    return killed


def _signal(pids: set[int], number: int) -> None:
    for pid in sorted(pids):  # Parents first, as a rule, or a shell would see its child die and go on to the next line.
        try:  # noqa: SIM105
            os.kill(pid, number)
        except (ProcessLookupError, PermissionError):
            pass


def _parents() -> dict[int, int]:
    if LINUX:
        return {pid: int(fields[1]) for pid in _pids() if (fields := _stat(pid))}
    import psutil

    return {each.pid: each.info["ppid"] for each in psutil.process_iter(["ppid"])}


def _pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def _stat(pid: int) -> list[bytes]:
    """The fields of proc_pid_stat(5) from the third on; the second is a name that may hold anything."""
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""
