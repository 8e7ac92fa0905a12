"""Taskyard through its Python API. Only `fill` goes beneath it, to use one transaction."""

import statistics
import time

from bench import content
from bench.drivers import timing
from bench.measuring import check
from taskyard import Board, Task
from taskyard.board import claims, creating, drafts, moves
from taskyard.board.dispatching import DispatchBoard
from taskyard.dispatch.dispatcher import Dispatcher
from taskyard.store import tasks
from taskyard.store.database import Tx

connect = Board.open


def fill(board: Board, count: int) -> dict[str, int]:
    with board._write("manage", "fill the board") as tx:
        for entry in content.entries(count):
            tx.now = entry.created_at * 1000
            fields = {"title": entry.title, "body": content.BODY, "assignee": entry.assignee}
            draft = drafts.draft(fields | {"priority": entry.priority})
            parents = [tasks.get(tx, parent) for parent in entry.parents]
            task = creating.build(tx, entry.id, draft, parents, {"created_by": "user"})
            creating.store(tx, [(task, parents)])
            if entry.status == "done":
                _work_on(board, tx, task)
    return _statuses(board) | {"events": board.cursor()}


def _statuses(board: Board) -> dict[str, int]:
    return {status: number for status, number in board.stats().by_status.items() if number}


def _work_on(board: Board, tx: Tx, task: Task) -> None:
    task, run = claims.start_run(tx, task)
    board._add_comment(tx, task, content.COMMENT)
    for _ in range(content.HEARTBEATS):
        tx.record(task.id, "heartbeat", None, run.id)
    moves.end_run(tx, run, "completed", summary=content.SUMMARY, metadata_json=content.METADATA_JSON)
    tasks.update(tx, moves.finish(tx, task, run.id, content.SUMMARY, None), needs_cleanup=False)


def chain(board: Board, length: int, assignee: str) -> list[str]:
    ids: list[str] = []
    for number in range(length):
        ids.append(board.create(f"Step {number}", assignee=assignee, parents=ids[-1:]).id)
    return ids


def independent(board: Board, count: int, assignee: str) -> list[str]:
    return [board.create(f"Step {number}", assignee=assignee).id for number in range(count)]


def ready(board: Board, assignee: str) -> tuple[float, str]:
    """The time just before a ready task is created, and its id."""
    return time.time(), board.create("Fix the export", body=content.BODY, assignee=assignee).id


def linked(board: Board, count: int) -> tuple[float, dict[str, int]]:
    """The seconds that creating a chain takes, and the number of tasks in each status."""
    return _apply(board, "chain", count)[0], _statuses(board)


def shape(board: Board, name: str, size: int) -> list[tuple[float, dict[str, int]]]:
    """As `linked`, for creating a graph and then for completing it."""
    seconds, ids = _apply(board, name, size)
    created = seconds, _statuses(board)
    seconds, _ = timing.once(lambda: [board.complete(task_id, summary=content.SUMMARY).id for task_id in ids])
    return [created, (seconds, _statuses(board))]


def _apply(board: Board, name: str, size: int) -> tuple[float, list[str]]:
    keys = [f"step-{number}" for number in range(size)]
    parents = [[], *([key] for key in keys[:-1])] if name == "chain" else [*([] for _ in keys[:-1]), keys[:-1]]
    plan = [content.step(number) | {"key": key, "parents": parents[number]} for number, key in enumerate(keys)]
    board.apply({"tasks": plan[:1]}, dry_run=True)  # The first plan imports the modules for plans.
    seconds, applied = timing.once(lambda: board.apply({"tasks": plan}))
    return seconds, [applied.tasks[key].id for key in keys]


def add_waiting(board: Board, count: int, paused: str, full: str) -> list[str]:
    """Tasks that a dispatcher cannot start, of six kinds in turn. Gives the reason why each kind waits."""
    board.pause(paused)
    board.claim(board.create("Take the profile's only slot", assignee=full).id)
    held = board.create("Decide on the format", hold="Not yet").id
    kinds = [
        {"assignee": full, "parents": [held]},
        {"assignee": full, "scheduled_at": "2100-01-01T00:00:00Z"},
        {},
        {"assignee": "nobody"},
        {"assignee": paused},
        {"assignee": full},
    ]
    plan = [{"title": f"Step {number}", "body": content.BODY} | kinds[number % len(kinds)] for number in range(count)]
    made = list(board.apply({"tasks": plan}).tasks.values()) if plan else []
    return [board.why(task.id).code for task in made[: len(kinds)]]


def passes(board: Board, count: int, after_write: bool) -> float:
    """The median seconds of a dispatcher's pass that finds nothing to do."""
    unrelated = board.create("Keep notes", hold="Not yet").id
    with DispatchBoard.open() as own:
        dispatcher = Dispatcher(own, all_boards=True)
        dispatcher.step()  # The first pass notes each task that has no profile, once.
        samples = []
        for _ in range(count):
            if after_write:
                board.comment(unrelated, content.COMMENT)
            before = board.cursor()
            seconds, made = timing.once(dispatcher.step)
            check(made.made and board.cursor() == before, f"The pass was not an idle one: {made}")
            samples.append(seconds)
    return statistics.median(samples)


def cycles(board: Board, count: int) -> tuple[float, list[str]]:
    def cycle() -> str:
        task_id = board.create("Fix the export", body=content.BODY, assignee="coder").id
        board.claim(task_id)
        board.complete(task_id, summary=content.SUMMARY)
        return task_id

    return timing.repeat(cycle, count)


def histories(board: Board, ids: list[str]) -> list[tuple[str, list[str | None], list[str]]]:
    """Each task's status, the outcomes of its runs and the kinds of its events."""
    return [
        (each.task.status, [run.outcome for run in each.runs], [event.kind for event in each.events])
        for each in map(board.show, ids)
    ]
