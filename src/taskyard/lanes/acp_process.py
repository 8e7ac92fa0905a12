"""The process of an ACP agent, which lives for one turn."""

import asyncio
import socket
import time
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress

from taskyard.host import processes
from taskyard.model import limits

LEAVING_SECONDS = 5.0  # to exit by itself once its input is closed


@asynccontextmanager
async def started(
    argv: Sequence[str], env: Mapping[str, str], hear_error: Callable[[str], None]
) -> AsyncIterator[tuple[Process, asyncio.StreamWriter, asyncio.StreamReader]]:
    """Give the process, its input and its output. Afterwards it has exited."""
    # Sockets, not pipes: a process that the agent leaves behind could hold a pipe open for ever.
    ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
    with ExitStack() as closing:
        streams = [await asyncio.open_connection(sock=each, limit=limits.MIB) for each in ours]
        for _, stream in streams:
            closing.callback(stream.close)
        (_, writer), (reader, _), (errors, _) = streams
        with theirs[0] as stdin, theirs[1] as stdout, theirs[2] as stderr:
            process = await asyncio.create_subprocess_exec(*argv, stdin=stdin, stdout=stdout, stderr=stderr, env=env)
        watching = asyncio.gather(_read_lines(errors, hear_error), _end_output_on_exit(process, ours[1:]))
        try:
            yield process, writer, reader
        finally:
            writer.close()
            await _see_off(process)
            await watching


async def _read_lines(stream: asyncio.StreamReader, hear: Callable[[str], None]) -> None:
    while not stream.at_eof():
        with suppress(ValueError):  # A line past the limit is dropped.
            if line := (await stream.readline()).decode(errors="replace").rstrip():
                hear(line)


async def _end_output_on_exit(process: Process, outputs: Sequence[socket.socket]) -> None:
    await process.wait()
    for output in outputs:
        with suppress(OSError):
            output.shutdown(socket.SHUT_RD)


async def _see_off(process: Process) -> None:
    try:
        await asyncio.wait_for(process.wait(), LEAVING_SECONDS)
    except TimeoutError:
        tree = {process.pid} | processes.descendants({process.pid})
        await asyncio.to_thread(processes.stop, lambda: set(filter(processes.is_running, tree)), time.sleep)
