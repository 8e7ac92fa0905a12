"""A network with nothing in it but loopback, for programs that must reach only the test's own server.

A socket stays in the namespace where it was made. So a process in the new namespace makes the listener and passes it
out, and the server can be a thread of the test.
"""

import fcntl
import shutil
import socket
import struct
import subprocess
import sys
import warnings
from contextlib import contextmanager

_UNSHARE = ("unshare", "--map-root-user", "--net")
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1  # netdevice(7)


def namespaces_permitted():
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        return False
    return subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode == 0


@contextmanager
def loopback_only():
    """Give a listening socket, and the words that put a command in that socket's network."""
    if not namespaces_permitted():
        warnings.warn("Network namespaces are not permitted here, so agents run on the host's network.", stacklevel=1)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            yield listener, []
        return
    ours, theirs = socket.socketpair()
    with subprocess.Popen([*_UNSHARE, sys.executable, "-IS", __file__], stdin=theirs) as holder, ours:
        theirs.close()
        _, (descriptor,), _, _ = socket.recv_fds(ours, 1, 1)
        with socket.socket(fileno=descriptor) as listener:
            yield listener, [shutil.which("nsenter"), f"--target={holder.pid}", "-U", "-n", "--preserve-credentials"]


def _hold_the_namespace():
    with socket.socket(fileno=0) as test, socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            socket.send_fds(test, [b"."], [listener.fileno()])
        test.recv(1)  # Returns when the test closes its end, or dies.


if __name__ == "__main__":
    _hold_the_namespace()
