"""Large graphs: how fast one is created, and whether depth or width makes a task cost more."""

import statistics
from collections.abc import Iterator

from bench import report
from bench.measuring import check, interleave
from bench.sides import Arena, Side

SMALL, LARGE = 1000, 10_000


def per_second(side: Side, count: int = LARGE) -> float:
    seconds, found = side.call("linked", count=count)
    _expect(side, found, {"ready": 1, "todo": count - 1})
    return count / seconds


def seconds_per_task(side: Side, shape: str, size: int) -> tuple[float, float]:
    """To create the graph, and to complete it."""
    (creating, created), (completing, completed) = side.call("shape", name=shape, size=size)
    free = 1 if shape == "chain" else size - 1
    _expect(side, created, {"ready": free, "todo": size - free})
    _expect(side, completed, {"done": size})
    return creating / size, completing / size


def _expect(side: Side, found: dict[str, int], wanted: dict[str, int]) -> None:
    check(found == wanted, f"{side.name}'s board holds {found}, not {wanted}.")


def apply(arena: Arena) -> Iterator[report.Result]:
    ours, theirs = interleave(lambda side: per_second(side()), [arena.ours, arena.theirs], rounds=3).values()
    yield report.more_per_second(f"Create {LARGE:,} linked tasks", ours, theirs, target=5)


def shapes(arena: Arena) -> Iterator[report.Result]:
    for shape in ("chain", "fan-in"):
        # The large graph takes many seconds, so it is run once, between two small ones.
        before, large, after = (seconds_per_task(arena.ours(), shape, size) for size in (SMALL, LARGE, SMALL))
        for index, work in enumerate(("Create", "Complete")):
            small = statistics.median([before[index], after[index]])
            yield report.growth(
                f"{work} a {shape}, per task, {LARGE:,} against {SMALL:,}", small, large[index], limit=1.5
            )
