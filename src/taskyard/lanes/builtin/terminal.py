"""The `terminal` toolset."""

import os
import subprocess
import threading
import time
from typing import IO, Annotated

import anyio
import anyio.to_thread
from pydantic import Field

from taskyard.host import processes
from taskyard.lanes.builtin.tools import LONGEST_SECONDS, RESULT_CHARACTERS, Failed

_MARK = "KANBAN_COMMAND"  # Finds a command's processes even after they have lost their parent.
# Of each end. It is more than the model is shown, so that secrets are masked before the cut that counts.
_KEPT_BYTES = 8 * RESULT_CHARACTERS


async def run_command(command: str, timeout_seconds: Annotated[int, Field(ge=1, le=LONGEST_SECONDS)] = 120) -> str:
    """Run a command with /bin/sh in the workspace, without input. Nothing carries over to the next command."""
    mark, output = os.urandom(8).hex(), bytearray()
    shell = subprocess.Popen(
        ["/bin/sh", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, _MARK: mark},
        start_new_session=True,  # or `kill 0` would end the agent
    )
    reader = threading.Thread(target=_drain, args=(shell.stdout, output), daemon=True)
    reader.start()
    try:
        with anyio.move_on_after(timeout_seconds) as limit:
            while shell.poll() is None:
                await anyio.sleep(0.02)
    finally:
        if shell.poll() is None:
            _stop(shell, mark)
    await anyio.to_thread.run_sync(reader.join, 0.5)  # A process left in the background holds the pipe open.
    text = bytes(output).decode(errors="replace")
    if limit.cancelled_caught:
        raise Failed(f"{text}\n[Stopped after {timeout_seconds} s]".lstrip())
    if shell.returncode:
        raise Failed(f"{text}\n[Exit code {shell.returncode}]".lstrip())
    return text


def _drain(pipe: IO[bytes], output: bytearray) -> None:
    with pipe:
        while chunk := os.read(pipe.fileno(), 1 << 16):
            output += chunk
            del output[_KEPT_BYTES:-_KEPT_BYTES]


def _stop(shell: subprocess.Popen[bytes], mark: str) -> None:
    tree = {shell.pid} | processes.descendants({shell.pid})
    processes.stop(lambda: set(filter(processes.is_running, tree)) | processes.carrying(_MARK, mark), time.sleep)
    shell.wait()
