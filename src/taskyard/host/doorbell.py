"""Wake-ups between processes, through named pipes. A ring is a hint: a lost one costs time, never work."""

import errno
import os
import select
import time


def send(pipe: str, message: bytes) -> bool:
    """Write to a named pipe without waiting, and tell whether any process holds it open."""
    try:
        descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno in (errno.ENXIO, errno.ENOENT):
            return False
        raise
    try:
        if message:
            os.write(descriptor, message)
    except BlockingIOError:
        pass  # Full of messages that its reader has yet to see.
    except BrokenPipeError:
        return False
    finally:
        os.close(descriptor)
    return True


def listen(pipe: str) -> int:
    """Make a named pipe and hold it open. Holding both ends means that it never reads as closed."""
    os.mkfifo(pipe, 0o600)
    return os.open(pipe, os.O_RDWR | os.O_NONBLOCK)


def ring(directory: str) -> bool:
    """Wake every listener, and clear away the pipes of dead ones. Tells whether there may be any."""
    try:
        for name in (names := os.listdir(directory)):
            if not name.startswith(".") and not send(f"{directory}/{name}", b"!"):
                os.unlink(f"{directory}/{name}")
    except OSError:
        return True  # The caller's work is committed, and listeners also look for themselves.
    return bool(names)


class Ringer:
    """For a process that rings after every write. While nobody listens, one `stat` takes the place of a listing."""

    _SETTLED_NS = 50_000_000  # A directory's time moves in ticks, so a recent one could hide a further change.

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._empty_as_of: int | None = None

    def ring(self) -> None:
        try:
            changed = os.stat(self._directory).st_mtime_ns
        except OSError:
            return
        if changed != self._empty_as_of:
            settled = time.time_ns() - changed > self._SETTLED_NS
            self._empty_as_of = changed if not ring(self._directory) and settled else None


def is_listening(directory: str, *roles: str) -> bool:
    return any(name.partition("-")[0] in roles and send(f"{directory}/{name}", b"") for name in os.listdir(directory))


class Doorbell:
    """One listener. Open it before looking at the board, so that a change during the look is not missed."""

    def __init__(self, directory: str, role: str) -> None:
        name = f"{role}-{os.getpid()}-{os.urandom(4).hex()}"
        self._path = f"{directory}/{name}"
        # Under a hidden name until it is held open, or a ringer would take it for a dead listener's.
        self._descriptor = listen(f"{directory}/.{name}")
        os.rename(f"{directory}/.{name}", self._path)

    def wait(self, seconds: float) -> None:
        watcher = select.poll()
        watcher.register(self._descriptor, select.POLLIN)
        if watcher.poll(max(0.0, seconds) * 1000):
            os.read(self._descriptor, 1 << 16)

    def __enter__(self) -> "Doorbell":
        return self

    def __exit__(self, *_: object) -> None:
        if os.path.exists(self._path):
            os.unlink(self._path)
        os.close(self._descriptor)
