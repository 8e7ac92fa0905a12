"""A board with some of everything, and ways to compare and spoil its export."""

import io
import json
from pathlib import Path
from types import SimpleNamespace

from taskyard.config import boardinfo
from taskyard.model.records import Schedule, Usage
from taskyard.store import runs
from taskyard.store.schedules import SCHEDULES
from tests.support.kernel import sql

TABLES = ("tasks", "links", "runs", "comments", "events", "attachments", "schedules", "pauses")
TABLES += ("budgets", "tallies", "budget_alerts")
BYTES = bytes(range(256)) * 4000  # more than one line's worth


def fill(board, folder):
    (folder / "报告 1.bin").write_bytes(BYTES)
    (folder / "empty").write_bytes(b"")
    done = board.create("写报告 \u2028 \x9b31m", body="one\r\ntwo\n", skills=["a"], tenant="t", idempotency_key="k")
    run = board.claim(done.id).run
    board.set_budget(tenant="t", tokens="3B")
    Path(board.dir.log(run)).write_bytes(b"not UTF-8: \xff\n")
    artifacts = [str(folder / "报告 1.bin"), str(folder / "empty")]
    board.complete(done.id, summary="made", metadata={"n": [1, 2.5, None]}, artifacts=artifacts)
    with board._write("manage", "report") as tx:
        board._meter(tx, runs.get(tx, run.id)).record(Usage(3_000_000_000))
    parent = board.create("parent", workspace=f"dir:{folder}", priority=-3)
    child = board.create("child", parents=[done.id, parent.id])
    board.comment(child.id, "a comment")
    board.pause("w")
    schedule = Schedule("s_00000001", "0 9 * * *", "UTC", "user", 1, True, None, done.id, None, '{"title":"daily"}')
    with board._write("manage", "schedule") as tx:
        SCHEDULES.insert(tx, [schedule])
    boardinfo.write(board.dir.path, boardinfo.BoardInfo(name="Kept", default_workdir="/srv", created_at=1_700_000_000))
    return SimpleNamespace(done=done.id, parent=parent.id, child=child.id, run=run)


def contents(board):
    """Read with plain SQL, so that it does not share the export's blind spots."""
    rows = {table: sorted(sql(board, f"SELECT * FROM {table}"), key=repr) for table in TABLES}
    rows["counts"] = sorted(sql(board, "SELECT * FROM task_counts WHERE tasks > 0"))
    names = sql(board, "SELECT task_id, filename FROM attachments")
    return rows | {name: board.dir.attachments.joinpath(*name).read_bytes() for name in names}


def exported(board):
    board.export(file := io.BytesIO())
    return [json.loads(line) for line in file.getvalue().splitlines()]


def as_file(lines):
    """With the closing count put right."""
    lines = [line | {"lines": len(lines)} if line["type"] == "end" else line for line in lines]
    return io.BytesIO("".join(json.dumps(line) + "\n" for line in lines).encode())
