"""Live progress: a line for each thing that happens, and on a terminal a table of what is running."""

import time
from collections.abc import Callable, Container
from contextlib import ExitStack

from taskyard.board import Board
from taskyard.cli import events
from taskyard.cli.console import STYLES, Console, cell, local_time
from taskyard.model import values
from taskyard.model.records import Event
from taskyard.model.states import UNFINISHED

# The kinds worth a line, and the word for each.
_WORDS = {
    "claimed": "started",
    "completed": "done",
    "blocked": "blocked",
    "unblocked": "resumed",
    "created": "created",
    "dependency_wait": "waiting",
    "review_requested": "in review",
    "changes_requested": "rework",
    "crashed": "crashed",
    "spawn_failed": "no start",
    "timed_out": "timed out",
    "protocol_violation": "no report",
    "rate_limited": "throttled",
    "respawn_guarded": "refused",
    "stale": "stale",
    "reclaimed": "reclaimed",
    "gave_up": "gave up",
    "budget_spent": "budget",
    "permission_denied": "denied",
    "steered": "steered",
}
_REDRAW_SECONDS = 0.1
_RUNNING_SHOWN = 12


class Progress(ExitStack):
    def __init__(self, board: Board, out: Console, scope: Callable[[], Container[str] | None]) -> None:
        super().__init__()
        self.done: list[str] = []
        self._board = board
        self._out = out
        self._scope = scope
        self._cursor = board.cursor()
        self._next_redraw = 0.0
        self._live = None
        if out.is_terminal and not out.as_json:
            from rich.live import Live

            self._live = self.enter_context(Live(console=out.rich, auto_refresh=False, transient=True))

    def show(self) -> None:
        scope = self._scope()
        while (page := self._board.events(self._cursor, kinds=_WORDS.keys(), skip_gaps=True)).cursor != self._cursor:
            self._cursor = page.cursor
            for event in page.events:
                if event.task_id and (scope is None or event.task_id in scope):
                    self.done += [event.task_id] if event.kind == "completed" else []
                    self._tell(event)
        if self._live is not None and time.monotonic() >= self._next_redraw:
            self._next_redraw = time.monotonic() + _REDRAW_SECONDS
            self._redraw(scope)

    def _tell(self, event: Event) -> None:
        if self._out.as_json:
            return
        task = self._board.get(event.task_id)
        detail = "" if event.kind in ("created", "unblocked") else events.detail(event)
        if event.kind == "claimed":
            detail = self._board.get_run(event.run_id or 0).profile or ""  # a fallback's, it may be
        when, word = local_time(event.created_ms, "%H:%M:%S"), f"{_WORDS[event.kind]:<9}"
        title, detail = cell(values.first_line(task.title, 60)), f"  ({cell(detail)})" if detail else ""
        if self._live is None:
            self._out.line(f"{when}  {task.id}  {word}  {title}{detail}")
            self._out.out.flush()
            return
        from rich.text import Text

        line = Text.assemble(
            (f"{when}  {task.id}  ", "dim"), (word, STYLES.get(event.kind, "")), f"  {title}", (detail, "dim")
        )
        self._out.rich.print(line, no_wrap=True, overflow="ellipsis")

    def _redraw(self, scope: Container[str] | None) -> None:
        from rich.console import Group
        from rich.text import Text

        assert self._live is not None
        runs = [run for run in self._board.active_runs() if scope is None or run.task_id in scope]
        rows = [
            (
                run.task_id,
                "running" if run.outcome is None else "exiting",
                run.profile,
                values.spell_duration(time.time() - run.started_ms / 1000),
                values.first_line(self._board.get(run.task_id).title, 60),
            )
            for run in runs[:_RUNNING_SHOWN]
        ]
        counts = self._board.stats().by_status
        left = ", ".join(f"{counts[status]:,} {status}" for status in UNFINISHED if status in counts)
        footer = Text(f"{len(self.done):,} done so far. On the board: {left or 'nothing left'}.", "dim")
        table = [self._out.rich_table(("ID", "STATE", "PROFILE", "TIME", "TITLE"), rows)] if rows else []
        self._live.update(Group("", *table, footer), refresh=True)
