"""What a dispatcher's pass costs when there is much that it cannot start."""

from collections.abc import Iterator
from functools import partial

from bench import report
from bench.measuring import check, interleave
from bench.sides import Arena, Side

MANY = 10_000
_REASONS = ["parent_needs_person", "scheduled", "unassigned", "no_profile", "profile_paused", "profile_capped"]


def with_waiting(side: Side, count: int) -> Side:
    """Whatever the count, the board has the paused profile, the full one with its claim, and the held parent."""
    for name in ("paused", "full"):
        side.command("profile", "create", name, "--lane", "command", "--command", "true", "--max-in-progress", "1")
    found = side.call("add_waiting", count=count, paused="paused", full="full")
    check(found == _REASONS[:count], f"The tasks wait for {found}, not {_REASONS[:count]}.")
    return side


def seconds_per_pass(side: Side, *, after_write: bool, count: int = 100) -> float:
    return side.call("passes", count=count, after_write=after_write)


def row(arena: Arena) -> Iterator[report.Result]:
    # One of each kind tells the price of a kind from that of a task.
    none, few, many = boards = [with_waiting(arena.ours(), count) for count in (0, len(_REASONS), MANY)]
    for after_write, work in ((False, "An idle pass"), (True, "An idle pass after a write")):
        medians = interleave(partial(seconds_per_pass, after_write=after_write), boards, rounds=3)
        for other, name in ((none, "none"), (few, len(_REASONS))):
            yield report.growth(f"{work}, {MANY:,} waiting against {name}", medians[other], medians[many], limit=1.3)
