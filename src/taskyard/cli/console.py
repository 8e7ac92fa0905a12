"""All output: tables on a terminal, plain text in a pipe, or JSON. No control sequence gets through."""

import json
import time
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

from taskyard.host.terminal import printable, printable_json
from taskyard.model import views
from taskyard.model.errors import TaskyardError

if TYPE_CHECKING:
    from rich.console import Console as RichConsole
    from rich.table import Table

_COLOURS = {
    "green": ("done", "completed"),
    "cyan": ("running", "claimed"),
    "blue": ("ready", "promoted", "unblocked"),
    "magenta": ("review", "review_requested", "changes_requested"),
    "yellow": ("blocked", "rate_limited", "respawn_guarded", "reclaimed", "stale", "paused"),
    "red": ("crashed", "timed_out", "spawn_failed", "protocol_violation", "gave_up"),
    "dim": ("todo", "triage", "archived"),
}
STYLES = {word: colour for colour, words in _COLOURS.items() for word in words}


class Console:
    def __init__(self, out: TextIO, err: TextIO) -> None:
        self.out = out
        self.err = err
        self.as_json = False
        self.is_terminal = out.isatty()

    @cached_property
    def rich(self) -> "RichConsole":
        from rich.console import Console as RichConsole

        return RichConsole(file=self.out, markup=False, highlight=False, emoji=False)

    def write(self, text: str) -> None:
        self.out.write(printable(text))

    def line(self, text: str = "") -> None:
        self.write(text + "\n")

    def json(self, value: object, *, one_line: bool = False) -> None:
        indent = 2 if self.is_terminal and not one_line else None
        self.out.write(printable_json(json.dumps(value, ensure_ascii=False, indent=indent)) + "\n")

    def result(self, value: object, text: str) -> None:
        if self.as_json:
            self.json(value)
        else:
            self.line(text)

    def note(self, text: str) -> None:
        """For the person, not for a program that reads the output."""
        self.out.flush()
        self.err.write(printable(text) + "\n")
        self.err.flush()

    def warn(self, *warnings: str) -> None:
        for warning in warnings:
            self.note(f"warning: {warning}")

    def error(self, error: TaskyardError) -> None:
        self.note(
            printable_json(json.dumps(views.error(error), ensure_ascii=False)) if self.as_json else f"kanban: {error}"
        )

    def table(self, headings: Sequence[str], rows: Sequence[Sequence[object]], empty: str = "") -> None:
        """In a pipe: one line for each row, with tabs between the cells and no headings."""
        if not rows:
            if empty:
                self.note(empty)
        elif self.is_terminal:
            self.rich.print(self.rich_table(headings, rows))
        else:
            self.out.writelines("\t".join(map(cell, row)) + "\n" for row in rows)

    def rich_table(self, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> "Table":
        """The last column gives way when the terminal is narrow, so that ids stay whole."""
        from rich.table import Table
        from rich.text import Text

        table = Table(box=None, pad_edge=False, header_style="bold")
        for position, heading in enumerate(headings, 1):
            table.add_column(
                heading,
                no_wrap=position < len(headings),
                overflow="fold" if position == len(headings) else "ellipsis",
                max_width=None if position == len(headings) else 36,
            )
        for row in rows:
            *fixed, last = map(cell, row)
            table.add_row(*(Text(text, STYLES.get(text, "")) for text in fixed), Text(last))
        return table


def cell(value: object) -> str:
    return "-" if value is None else " ".join(printable(str(value)).split())


def local_time(milliseconds: int | None, pattern: str = "%Y-%m-%d %H:%M:%S") -> str | None:
    return None if milliseconds is None else time.strftime(pattern, time.localtime(milliseconds / 1000))
