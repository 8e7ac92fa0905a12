"""The frequent verbs as processes, on a small board and a large one."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from bench import content, report
from bench.measuring import check, interleave
from bench.sides import Arena, Side

SMALL, LARGE = 100, 100_000


class Commands:
    """A filled board. Each verb gives its seconds; `complete` finishes the tasks that `create` made."""

    def __init__(self, side: Side, tasks: int) -> None:
        side.fill(tasks)
        side.command("init")
        self.side, self._tasks = side, tasks
        self._open: list[str] = []
        self._completed: list[str] = []

    def create(self) -> float:
        words = ("create", "Fix the import", "--body", content.BODY, "--assignee", "coder")
        seconds, found = self._expect(r"t_[0-9a-f]{8}", *words)
        self._open.append(found)
        return seconds

    def show(self) -> float:
        return self._expect(re.escape(content.SUMMARY), "show", content.middle(self._tasks))[0]

    def complete(self) -> float:
        self._completed.append(self._open.pop())
        return self.side.command("complete", self._completed[-1], "--summary", content.SUMMARY).seconds

    def stats(self) -> float:
        done = content.census(self._tasks)["done"] + len(self._completed)
        return self._expect(rf"done\W+({done}|{done:,})\b", "stats")[0]

    def _expect(self, pattern: str, *words: str) -> tuple[float, str]:
        seconds, output = self.side.command(*words)
        found = re.search(pattern, output)
        check(found, f"{self.side.name}'s `{words[0]}` printed nothing like {pattern}:\n{output}")
        return seconds, found[0]

    def check_writes(self) -> None:
        self.side.check_done(self._completed)


def measure(boards: list[Commands], rounds: int) -> dict[str, dict[Commands, float]]:
    """For each verb, each board's median."""
    verbs = (Commands.create, Commands.show, Commands.complete, Commands.stats)
    medians = {verb.__name__: interleave(verb, boards, rounds) for verb in verbs}
    for board in set(boards):
        board.check_writes()
    return medians


def small(arena: Arena) -> Iterator[report.Result]:
    ours, theirs = Commands(arena.ours(), SMALL), Commands(arena.theirs(), SMALL)
    for verb, medians in measure([ours, theirs], rounds=15).items():
        yield report.faster(f"`{verb}`, {SMALL} tasks", medians[ours], medians[theirs], target=5)


def large(arena: Arena) -> Iterator[report.Result]:
    with ThreadPoolExecutor() as pool:
        ours, our_small, theirs = pool.map(
            Commands, [arena.ours(), arena.ours(), arena.theirs()], [LARGE, SMALL, LARGE]
        )
    # A sample of Hermes takes seconds here, so it gets five to our fifteen.
    verbs = measure([*[ours, our_small] * 3, theirs], rounds=5)
    for verb, medians in verbs.items():
        yield report.faster(f"`{verb}`, {LARGE:,} tasks", medians[ours], medians[theirs], target=30)
    for verb, medians in verbs.items():
        yield report.growth(f"`{verb}`, {LARGE:,} against {SMALL} tasks", medians[our_small], medians[ours], limit=1.3)
