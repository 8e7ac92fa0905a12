"""Hermes through its `kanban_db` module. Only `fill` goes beneath it, to use one transaction."""

import json
import time
from contextlib import closing
from sqlite3 import Connection

from hermes_cli import kanban_db

from bench import content
from bench.drivers import timing


def connect() -> closing[Connection]:
    return closing(kanban_db.connect())


def fill(board: Connection, count: int) -> dict[str, int]:
    board.execute("PRAGMA cache_size = -500000")  # This connection only: the whole transaction stays in memory.
    with kanban_db.write_txn(board):
        for entry in content.entries(count):
            at = entry.created_at
            times = {"started_at": at, "completed_at": at} if entry.status == "done" else {}
            columns = {name: value for name, value in entry._asdict().items() if name != "parents"}
            _insert(board, "tasks", **columns, **times, body=content.BODY, created_by="user")
            for parent in entry.parents:
                _insert(board, "task_links", parent_id=parent, child_id=entry.id)
            status = "todo" if entry.status == "todo" else "ready"
            created = {"assignee": entry.assignee, "status": status, "parents": entry.parents, "tenant": None}
            events = [("created", created, None), *(_work_on(board, entry) if entry.status == "done" else [])]
            board.executemany(
                "INSERT INTO task_events (task_id, kind, payload, run_id, created_at) VALUES (?, ?, ?, ?, ?)",
                [(entry.id, kind, payload and json.dumps(payload), run_id, at) for kind, payload, run_id in events],
            )
    (events,) = board.execute("SELECT count(*) FROM task_events").fetchone()
    return kanban_db.board_stats(board)["by_status"] | {"events": events}


def _work_on(board: Connection, entry: content.Entry) -> list[tuple[str, dict[str, object] | None, int | None]]:
    """Write a done task's run and comment, and give their events."""
    at = entry.created_at
    run_id = _insert(
        board,
        "task_runs",
        task_id=entry.id,
        profile=entry.assignee,
        status="done",
        outcome="completed",
        started_at=at,
        ended_at=at,
        summary=content.SUMMARY,
        metadata=content.METADATA_JSON,
    )
    _insert(board, "task_comments", task_id=entry.id, author="user", body=content.COMMENT, created_at=at)
    return [
        ("claimed", {"lock": "host:1000", "expires": at + 900, "run_id": run_id}, run_id),
        ("commented", {"author": "user", "len": len(content.COMMENT)}, None),
        *[("heartbeat", None, run_id)] * content.HEARTBEATS,
        ("completed", {"result_len": 0, "summary": content.SUMMARY}, run_id),
    ]


def _insert(board: Connection, table: str, **columns: object) -> int | None:
    sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    return board.execute(sql, tuple(columns.values())).lastrowid


def chain(board: Connection, length: int, assignee: str) -> list[str]:
    ids: list[str] = []
    for number in range(length):
        ids.append(kanban_db.create_task(board, title=f"Step {number}", assignee=assignee, parents=ids[-1:]))
    return ids


def ready(board: Connection, assignee: str) -> tuple[float, str]:
    return time.time(), kanban_db.create_task(board, title="Fix the export", body=content.BODY, assignee=assignee)


def linked(board: Connection, count: int) -> tuple[float, dict[str, int]]:
    ids: list[str] = []

    def create() -> None:
        for number in range(count):
            ids.append(kanban_db.create_task(board, **content.step(number), parents=ids[-1:]))

    return timing.once(create)[0], kanban_db.board_stats(board)["by_status"]


def cycles(board: Connection, count: int) -> tuple[float, list[str]]:
    def cycle() -> str:
        task_id = kanban_db.create_task(board, title="Fix the export", body=content.BODY, assignee="coder")
        kanban_db.claim_task(board, task_id)
        kanban_db.complete_task(board, task_id, summary=content.SUMMARY)
        return task_id

    return timing.repeat(cycle, count)


def histories(board: Connection, ids: list[str]) -> list[tuple[str | None, list[str | None], list[str]]]:
    return [
        (
            (task := kanban_db.get_task(board, task_id)) and task.status,
            [run.outcome for run in kanban_db.list_runs(board, task_id)],
            [event.kind for event in kanban_db.list_events(board, task_id)],
        )
        for task_id in ids
    ]
