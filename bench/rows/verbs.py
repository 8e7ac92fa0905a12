"""Every verb as a process, on a large board against a small one."""

import re
import shlex
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator

from bench import content, report, tours
from bench.measuring import check
from bench.rows.commands import LARGE, SMALL
from bench.sides import Arena, Side
from bench.tours import Step
from taskyard.cli.verbs import MODULES

# Each tour, with its rounds and its target. `HOME` is last, since it leaves a second board.
TOURS = [(tours.ONE_TASK, 5, 1.3), (tours.WHOLE_BOARD, 3, None), (tours.SURVEYS, 1, None), (tours.HOME, 1, None)]


class Toured:
    """A filled board, and what the steps taken on it have caught."""

    def __init__(self, side: Side, tasks: int) -> None:
        side.fill(tasks)
        side.command(
            "profile", "create", "echo", "--lane", "command", "--command", "echo Hello", "--finish", "exit-code"
        )
        (side.home / "plan.yaml").write_text(tours.PLAN)
        self._side = side
        self._names = {"done": content.middle(tasks), "stranded": content.task_id(content.GROUP - 2)}

    def take(self, step: Step, number: int) -> float:
        names = self._names | {"round": number}
        words = shlex.split(f"{step.verb} {step.arguments}".format_map(names))
        seconds, output = self._side.command(*words)
        found = re.search(pattern := step.prints.format_map(names), output)
        check(found, f"`{shlex.join(words)}` printed nothing like {pattern}:\n{output:.2000}")
        self._names |= found.groupdict()
        return seconds


def measure(tour: list[Step], boards: list[Toured], rounds: int) -> dict[Step, list[float]]:
    """For each timed step, each board's median. The boards take turns at every step, in an order that flips."""
    samples = defaultdict(list)
    for number in range(rounds):
        for step in tour:
            for board in reversed(boards) if number % 2 else boards:
                samples[step, board].append(board.take(step, number))
    return {step: [statistics.median(samples[step, board]) for board in boards] for step in tour if step.timed}


def check_coverage(verbs: Iterable[str] = MODULES) -> None:
    steps = [*(step for tour, _, _ in TOURS for step in tour), *tours.DATA]
    placed = {step.verb for step in steps if step.timed} | tours.NOT_TIMED.keys()
    check(not (new := set(verbs) - placed), f"In bench/tours.py, time {sorted(new)}, or say in NOT_TIMED why not.")
    check(not (gone := placed - set(verbs)), f"bench/tours.py names {sorted(gone)}, which are not verbs.")


def row(arena: Arena) -> Iterator[report.Result]:
    check_coverage()
    boards = [Toured(arena.ours(), size) for size in (SMALL, LARGE)]
    for tour, rounds, limit in TOURS:
        yield from _compare(tour, boards, rounds, limit)
    for step, (seconds,) in measure(tours.DATA, [Toured(arena.ours(), SMALL)], rounds=1).items():
        yield report.took(f"`{step.verb}`, {SMALL} tasks", seconds)


def data(arena: Arena) -> Iterator[report.Result]:
    return _compare(tours.DATA, [Toured(arena.ours(), size) for size in (SMALL, LARGE)], rounds=1, limit=None)


def _compare(tour: list[Step], boards: list[Toured], rounds: int, limit: float | None) -> Iterator[report.Result]:
    for step, medians in measure(tour, boards, rounds).items():
        label = step.label or f"`{step.verb}`"
        yield report.growth(f"{label}, {LARGE:,} against {SMALL} tasks", *medians, limit=limit)
