"""Create, claim and complete in one process, through each side's Python API."""

from collections.abc import Iterator

from bench import report
from bench.measuring import interleave
from bench.sides import Arena, Side


def per_second(side: Side, count: int = 300) -> float:
    seconds, ids = side.call("cycles", count=count)
    side.check_done(ids, through=("claimed",))
    return len(ids) / seconds


def row(arena: Arena) -> Iterator[report.Result]:
    ours, theirs = interleave(lambda side: per_second(side()), [arena.ours, arena.theirs], rounds=7).values()
    yield report.more_per_second("Create, claim, complete in one process", ours, theirs, target=2)
