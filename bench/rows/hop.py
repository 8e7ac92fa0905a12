"""From the start of one instant worker to the start of its child's."""

from collections.abc import Iterator

from bench import report
from bench.measuring import interleave, wait_until
from bench.sides import WORKER, Arena, Side


def seconds_per_hop(side: Side, hops: int = 20) -> float:
    """The mean over one chain. The workers' marks are the clock, so nothing polls either side's database."""
    side.add_instant_worker()
    ids = side.call("chain", length=hops + 2, assignee=WORKER)
    first, last = side.marks / ids[1], side.marks / ids[-1]  # The hop before `first` warms the dispatcher up.
    with side.fastest_dispatcher():
        wait_until(last.exists, lambda: f"{side.name} did not reach the end of its chain:\n{side.output()}")
    side.check_done(ids[:-1], through=("claimed",))
    return (last.stat().st_mtime - first.stat().st_mtime) / hops


def row(arena: Arena) -> Iterator[report.Result]:
    ours, theirs = interleave(lambda side: seconds_per_hop(side()), [arena.ours, arena.theirs], rounds=5).values()
    yield report.faster("A hop in a chain of instant workers", ours, theirs, target=2)
