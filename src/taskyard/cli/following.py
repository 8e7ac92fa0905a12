"""Verbs that follow the board as it changes."""

import codecs
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence

from taskyard.board import Board
from taskyard.board.explaining import Standing
from taskyard.board.reading import Page
from taskyard.cli import events, inputs
from taskyard.cli.console import Console, local_time
from taskyard.cli.verbs import OWN_TASK, TASKS, TIMEOUT, Call, arg, flag, verb
from taskyard.host.doorbell import Doorbell
from taskyard.host.runlog import LogReader
from taskyard.lanes import transcript
from taskyard.model import limits, values, views
from taskyard.model.errors import NotFound
from taskyard.model.records import JsonObject, Run

NEEDS_A_PERSON, TIMED_OUT = 3, 124
_LOG_POLL_SECONDS = 0.1
_INTERVAL = arg("--interval", metavar="S", default="1", help="the longest wait between looks; a change shows at once")


@verb(
    OWN_TASK,
    arg("-f", "--follow", action="store_true", help="go on until the task is done or needs a person"),
    arg("--tail", metavar="BYTES", help="only this much of the end"),
    arg("--run", metavar="N", help="only this run's log"),
    flag("--raw", "an agent's output as it came, not as a transcript"),
    examples="kanban log t_1a2b3c4d\nkanban log -f t_1a2b3c4d\nkanban log t_1a2b3c4d --tail 2000",
)
def log(call: Call, options: Namespace) -> None:
    """Print the output of a task's workers."""
    board, out = call.board, call.out
    task = board.get(options.task_id)
    only = None if options.run is None else values.positive(options.run, "--run")
    tail = None if options.tail is None else values.count(options.tail, "--tail")

    def logged() -> list[Run]:
        return [run for run in board.runs(task.id) if run.lane and only in (None, run.id)]

    runs = logged()
    if not runs and (only or not options.follow):
        which = f"no run {only} with a log" if only else "no log: no worker has started on it"
        raise NotFound(f"{task.id} has {which}. See `kanban runs {task.id}`.", code="no_log")
    skipped, readers = _from_the_end(board, runs, tail)
    with Doorbell(board.home.doorbells, "watch") as bell:
        while True:
            settled = not options.follow or only is not None or board.standings([task.id])[0].settled
            runs = logged()
            for run in runs[skipped:]:
                if len(runs) > 1 and not out.as_json and not options.raw:
                    out.line(f"--- run {run.id} ---")
                reader = readers.get(run.id) or LogReader(board.dir.log(run))
                _print_log(out, run, _pieces(board, run, reader, bell if options.follow else None), raw=options.raw)
            skipped = len(runs)
            if settled:
                return
            bell.wait(1)


def _from_the_end(board: Board, runs: Sequence[Run], tail: int | None) -> tuple[int, dict[int, LogReader]]:
    """How many of the oldest logs lie wholly before the tail, and readers placed within it."""
    readers: dict[int, LogReader] = {}
    if tail is None:
        return 0, readers
    for run in reversed(runs):
        readers[run.id] = LogReader(board.dir.log(run), last_bytes=tail)
        if (tail := tail - readers[run.id].size) <= 0:
            break
    return len(runs) - len(readers), readers


def _pieces(board: Board, run: Run, reader: LogReader, bell: Doorbell | None) -> Iterator[bytes]:
    while True:
        growing = bell is not None and board.get_run(run.id).active and board.dir.run_dir(run).keeper_lives()
        yield from iter(reader.read, b"")
        if bell is None or not (growing or board.get_run(run.id).outcome is None):
            return
        bell.wait(_LOG_POLL_SECONDS)


def _print_log(out: Console, run: Run, pieces: Iterable[bytes], *, raw: bool) -> None:
    has_entries = run.lane != "command"

    def show(lines: Iterable[str]) -> None:
        for line in filter(None, lines):
            entry = transcript.decode(line)
            if entry is not None and raw:
                continue
            if entry is None and has_entries and not raw and line.startswith(("{", transcript.MARK)):
                continue  # An agent's own event, which the entries after it tell.
            if out.as_json:
                out.json({"run_id": run.id, **(entry or transcript.Entry("output", line))._asdict()}, one_line=True)
            else:
                out.write(transcript.render(entry) if entry else line)
        out.out.flush()

    pending = ""
    for text in codecs.iterdecode(pieces, "utf-8", "replace"):
        *whole, pending = (pending + text).split("\n")
        lines = [f"{line}\n" for line in whole]
        show(lines if has_entries or out.as_json else ["".join(lines)])
        # Only an event needs its whole line; other output, such as a progress bar, shows at once.
        if not pending.startswith(("{", transcript.MARK)) or len(pending) > 8 * limits.MIB:
            show([pending])
            pending = ""
    show([pending])


@verb(OWN_TASK, _INTERVAL, examples="kanban tail t_1a2b3c4d")
def tail(call: Call, options: Namespace) -> None:
    """Print a task's events, and follow them until it is done or archived."""
    board = call.board
    task_id = board.get(options.task_id).id
    _follow(
        call,
        options,
        0,
        lambda cursor: board.events(cursor, task_id=task_id),
        lambda: board.get(task_id).status in ("done", "archived"),
    )


@verb(
    arg("--assignee", metavar="PROFILE", help="only this profile's tasks"),
    arg("--tenant", metavar="NAME", help="only this tenant's tasks"),
    arg("--kinds", metavar="KIND,...", default="", help="only these kinds of event"),
    arg("--since", metavar="EVENT", help="start after this event id, not from now"),
    _INTERVAL,
    examples="kanban watch\nkanban watch --kinds completed,blocked,gave_up --json",
)
def watch(call: Call, options: Namespace) -> None:
    """Print the board's events as they happen.

    If `gc` or a restore took away events that it has yet to print, it says so and exits 1 with the code `resync`.
    """
    board = call.board
    kinds = options.kinds.replace(",", " ").split()
    start = board.cursor() if options.since is None else _event_id(options.since)

    def read(cursor: int) -> Page:
        return board.events(cursor, kinds=kinds, assignee=options.assignee, tenant=options.tenant)

    read(start)  # A bad filter is refused before the greeting.
    call.out.note(f"Watching board {board.slug}. Ctrl-C stops.")
    _follow(call, options, start, read, lambda: False)


def _event_id(text: str) -> int:
    """After a restore, ids are larger than any other number that a command takes."""
    return int(text) if text.isdecimal() and len(text) <= 18 else values.count(text, "--since")


def _follow(call: Call, options: Namespace, cursor: int, read: Callable[[int], Page], over: Callable[[], bool]) -> None:
    out = call.out
    interval = max(0.01, inputs.seconds(options.interval, "--interval") or 0)
    with Doorbell(call.board.home.doorbells, "watch") as bell:
        while True:
            last_look = over()
            found, cursor = read(cursor)
            for event in found:
                if out.as_json:
                    out.json(views.event(event), one_line=True)
                else:
                    when = local_time(event.created_ms, "%H:%M:%S")
                    out.line(f"{when}  {event.task_id or '-':<10}  {event.kind:<18}  {events.detail(event)}".rstrip())
            out.out.flush()
            if not found:
                if last_look:
                    return
                bell.wait(interval)


@verb(TASKS, TIMEOUT, examples="kanban wait t_1a2b3c4d --timeout 30m && echo done")
def wait(call: Call, options: Namespace) -> int:
    """Return when each task is done or needs a person.

    Exits 0 if all are done, 3 if one needs a person, and 124 at the timeout. It starts no work itself.
    """
    board = call.board
    timeout = inputs.seconds(options.timeout, "--timeout")
    if idle := [reason for each in options.task_ids if (reason := board.why(each)).code == "no_dispatcher"]:
        call.out.warn(idle[0].message)
    standings = board.wait(options.task_ids, timeout=timeout)
    call.out.result([standing_json(board, each) for each in standings], "\n".join(map(standing_line, standings)))
    if not all(each.settled for each in standings):
        return TIMED_OUT
    return 0 if all(each.task.finished for each in standings) else NEEDS_A_PERSON


def standing_json(board: Board, standing: Standing) -> JsonObject:
    return board.as_json(standing.task) | {"why": standing.reason._asdict()}


def standing_line(standing: Standing) -> str:
    return f"{standing.task.id}  {values.first_line(standing.task.title, 60)}: {standing.reason.message}"
