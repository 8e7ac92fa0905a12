"""Taskyard through its Python API. Only `fill` goes beneath it, to use one transaction."""

from bench import content
from bench.drivers import timing
from taskyard import Board, Task
from taskyard.board import claims, creating, drafts, moves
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
    return {status: number for status, number in board.stats().by_status.items() if number} | {"events": board.cursor()}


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
