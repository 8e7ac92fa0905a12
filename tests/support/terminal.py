"""A program on a real pseudo-terminal, to type at."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from contextlib import suppress

_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Terminal:
    def __init__(self, argv, env, cwd):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, 160))
        self.process = subprocess.Popen(
            argv,
            env=env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
            cwd=cwd,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, struct.pack("i", 0)),  # so that Ctrl-C is a signal
        )
        os.close(theirs)
        self._output, self._seen = b"", 0

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def expect(self, wanted, timeout=30):
        """Wait for this text, and give all that was new up to its end."""
        deadline = time.monotonic() + timeout
        while wanted not in (new := _SEQUENCE.sub("", self._output.decode(errors="ignore"))[self._seen :]):
            assert time.monotonic() < deadline, f"no {wanted!r} in {new!r}"
            if select.select([self._ours], [], [], 0.1)[0]:
                with suppress(OSError):  # Linux reports the end of a terminal's output as an error.
                    self._output += os.read(self._ours, 1 << 16)
        end = new.index(wanted) + len(wanted)
        self._seen += end
        return new[:end]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)
