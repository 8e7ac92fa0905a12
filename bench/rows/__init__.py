"""The rows, in the table's order. Each is a function from an `Arena` to its results."""

from collections.abc import Callable, Iterable

from bench.report import Result
from bench.rows import commands, cycles, graphs, hop, idle, keepers, passes, start, verbs
from bench.sides import Arena

ROWS: dict[str, Callable[[Arena], Iterable[Result]]] = {
    "commands": commands.small,
    "large": commands.large,
    "hop": hop.row,
    "cycles": cycles.row,
    "apply": graphs.apply,
    "shapes": graphs.shapes,
    "idle": idle.row,
    "pass": passes.row,
    "start": start.row,
    "keepers": keepers.row,
    "verbs": verbs.row,
    "data": verbs.data,
}
ONLY_WHEN_NAMED = ("data",)  # It takes minutes.
WITH_CLAUDE = ("start", "keepers")
