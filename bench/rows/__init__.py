"""The rows, in the table's order. Each is a function from an `Arena` to its results."""

from collections.abc import Callable, Iterable

from bench.report import Result
from bench.rows import commands, cycles, hop, idle
from bench.sides import Arena

ROWS: dict[str, Callable[[Arena], Iterable[Result]]] = {
    "commands": commands.small,
    "large": commands.large,
    "hop": hop.row,
    "cycles": cycles.row,
    "idle": idle.row,
}
