"""What a dispatcher with nothing to do costs. Hermes's lives in its gateway."""

import time
from collections.abc import Iterator

import psutil

from bench import report
from bench.sides import Arena

_SETTLE_SECONDS = 3
_WATCH_SECONDS = 15


def resident_bytes(server: psutil.Process) -> int:
    return sum(process.memory_info().rss for process in (server, *server.children(recursive=True)))


def cpu_seconds(server: psutil.Process) -> float:
    """User and system time, with that of its children, living or reaped."""
    return sum(sum(process.cpu_times()[:4]) for process in (server, *server.children(recursive=True)))


def row(arena: Arena) -> Iterator[report.Result]:
    our_side, their_side = arena.ours(), arena.theirs()
    for side in (our_side, their_side):
        side.add_instant_worker()
        side.command("init")
    with our_side.usual_dispatcher() as ours, their_side.usual_dispatcher() as theirs:
        time.sleep(_SETTLE_SECONDS)
        started, before = time.monotonic(), {server: cpu_seconds(server) for server in (ours, theirs)}
        time.sleep(_WATCH_SECONDS)
        shares = [(cpu_seconds(server) - spent) / (time.monotonic() - started) for server, spent in before.items()]
        memory = [resident_bytes(server) for server in (ours, theirs)]
    yield report.smaller("Idle dispatcher, resident memory", *memory, target=2)
    yield report.share("Idle dispatcher, share of a core", *shares, limit=0.01)
