import io
import json
import re

import apsw
import pytest

from taskyard import Actor, Forbidden, Refused, StaleRun
from taskyard.config import boardinfo
from taskyard.model.errors import BadFile
from taskyard.store import schema, whole
from tests.support.keeping import TABLES, as_file, contents, exported
from tests.support.kernel import sql, start

pytestmark = pytest.mark.slow


@pytest.fixture
def empty(open_board, tmp_path, clock):
    """A second board on the same store."""
    with open_board(tmp_path / "other", clock.clock) as board:
        yield board


def test_every_table_and_column_of_the_schema_is_covered():
    database = apsw.Connection(":memory:")
    database.execute(";".join(schema.MIGRATIONS)).fetchall()
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}
    assert tables - {"board", "task_counts"} == {kind.table for kind in whole.KINDS.values()} == set(TABLES)
    for kind in whole.KINDS.values():
        columns = database.execute("SELECT name, pk FROM pragma_table_info(?)", (kind.table,)).fetchall()
        assert {name for name, _ in columns} == set(kind.record._fields)
        assert {name for name, key in columns if key} == set(kind.record._fields[: kind.key_fields])


@pytest.mark.parametrize("into", ["empty", "new"])
def test_a_board_round_trips_whole(board, full, empty, tmp_path, into):
    hub = board.create("hub")
    for number in range(120):  # more than a page of tasks, and of one parent's links
        board.create(str(number), parents=[hub.id])
    before = contents(board)
    assert all(before[table] for table in TABLES)
    path = board.export(tmp_path / "board.jsonl").path
    assert path.stat().st_mode & 0o777 == 0o600
    assert "\x9b" not in path.read_text()
    copy = empty if into == "empty" else board.on("copy")
    assert copy.import_(path).counts["attachment"] == 2
    assert contents(copy) == before == contents(board)
    assert sql(copy, "SELECT * FROM board") == sql(board, "SELECT * FROM board")
    assert boardinfo.read(copy.dir.path) == boardinfo.read(board.dir.path)
    copy.complete(full.parent, summary="so it goes on")
    assert copy.get(full.child).status == "ready"


def test_an_export_is_one_snapshot(board, full, monkeypatch):
    before, pages = exported(board), whole.pages

    def pages_amid_writes(tx, kind):
        with type(board).open(home=board.home.path) as other:
            other.comment(other.create("late").id, "late")
        return pages(tx, kind)

    monkeypatch.setattr(whole, "pages", pages_amid_writes)
    assert exported(board) == before


def test_a_byte_order_mark_crlf_and_blank_lines_change_nothing(board, full, empty):
    text = as_file(exported(board)).getvalue()
    empty.import_(io.BytesIO(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n")))
    assert contents(empty) == contents(board)


def test_counts_and_counters_are_not_trusted(board, full, empty):
    lines = [line | {"open_parents": 7} if line["type"] == "task" else line for line in exported(board)]
    lines[0]["counters"] = {}
    empty.import_(as_file(lines))
    assert contents(empty) == contents(board)
    assert empty.create("next").seq == 4
    assert empty.cursor() == board.cursor() + 1


def test_running_tasks_are_requeued_and_their_workers_left_alone(board, empty, monkeypatch):
    board.home.profiles.create("w", {"command": "true"}, {}, lambda profile: None)
    task = board.create("running", assignee="w")
    claim, worker = start(board)
    monkeypatch.setattr("taskyard.host.rundir.RunDir.tell", lambda *_: pytest.fail("a keeper was signalled"))
    assert empty.import_(as_file(exported(board))).requeued == (task.id,)
    assert (empty.get(task.id).status, empty.active_runs()) == ("ready", [])
    assert [run.outcome for run in empty.runs(task.id)] == ["reclaimed"]
    assert empty.stats().by_status == {"ready": 1}
    with pytest.raises(StaleRun):
        empty.acting_as(claim.actor).comment(None, "from the old run")
    assert worker.get().status == "running"


def test_nothing_is_overwritten(board, full, tmp_path):
    path, before = board.export(tmp_path / "board.jsonl").path, contents(board)
    with pytest.raises(Refused, match="not empty"):
        board.import_(path)
    for write in (board.export, board.backup):
        with pytest.raises(Refused, match="exists"):
            write(tmp_path / "empty")
    assert (contents(board), (tmp_path / "empty").read_bytes()) == (before, b"")


def change(kind, **fields):
    def spoil(lines):
        at = next(at for at, line in enumerate(lines) if line["type"] == kind)
        lines[at] |= fields
        return at + 1

    return spoil


def add_after(kind, make):
    def spoil(lines):
        at = max(at for at, line in enumerate(lines) if line["type"] == kind)
        lines.insert(at + 1, make(lines[at]))
        return at + 2

    return spoil


SPOILED = {
    "Upgrade Taskyard": change("board", version=2),
    "not the first line": change("board", format="other"),
    "8 hex digits": change("task", id="../../etc"),
    "no folder, not '../x'": change("attachment", filename="../x"),
    "no folder, not '..'": change("attachment", filename=".."),
    "end of claim_lock": change("run", claim_lock="host:../../x"),
    "no earlier line has that task": change("attachment", task_id="../up"),
    "no earlier line has that run": change("event", run_id=99),
    "no line has that task": change("task", origin_id="t_00000000"),
    "Did you mean title": change("task", titel="x"),
    "has no title": change("task", title=None),
    "1,000 characters": change("task", title="x" * 1001),
    "100 MiB|104,857,600": change("attachment", size=2**30),
    "needs a title": change("schedule", task={}),
    "Unknown status": change("task", status="lost"),
    "whole number": change("comment", created_ms="yesterday"),
    "NUL": change("comment", body="a\0b"),
    "valid Unicode": change("comment", body="\ud800"),
    "JSON object": change("run", metadata=[1]),
    "absolute path": change("task", workspace_kind="dir", workspace_path="here"),
    "done_has_finished": change("task", completed_ms=None),
    "not the current_run_id": change("run", outcome=None, ended_ms=None),
    "repeats another line": add_after("comment", dict),
    "closes a cycle": add_after(
        "link", lambda link: link | {"parent_id": link["child_id"], "child_id": link["parent_id"]}
    ),
    "log's filename": add_after("pause", lambda _: {"type": "log", "filename": "../x", "size": 0}),
    "Unknown type": add_after("pause", lambda _: {"type": "surprise"}),
}


def test_a_bad_file_is_refused_with_its_line_and_cause_and_creates_nothing(board, full, empty):
    good, nothing = exported(board), contents(empty)
    for cause, spoil in SPOILED.items():
        lines = [dict(line) for line in good]
        number = spoil(lines)
        for target in (empty, empty.on("new")):
            with pytest.raises(BadFile, match=f"line {number}: .*({cause})"):
                target.import_(as_file(lines))
    assert contents(empty) == nothing
    assert [path.name for path in empty.home.boards.iterdir()] == ["default"]
    assert not list(empty.dir.attachments.iterdir())


def test_a_file_that_lost_any_line_or_its_end_is_refused(board, full, empty):
    lines = as_file(exported(board)).getvalue().splitlines(keepends=True)
    for at, line in enumerate(lines):
        for rest in (lines[at + 1 :], [], [line[:9]]):
            with pytest.raises(BadFile, match=r"line \d+"):
                empty.import_(io.BytesIO(b"".join(lines[:at] + rest)))
    with pytest.raises(BadFile, match="one board"):
        empty.import_(io.BytesIO(b"".join(lines * 2)))


def test_an_attachment_that_is_gone_or_is_a_link_is_left_out_with_a_warning(board, full, tmp_path):
    (secret := tmp_path / ".env").write_text("KEY=hush")
    gone, linked = (board.dir.attachments / full.done / each.filename for each in board.attachments(full.done))
    gone.unlink()
    linked.unlink()
    linked.symlink_to(secret)
    done = board.backup()
    assert (done.counts["attachment"], len(done.warnings)) == (0, 2)


@pytest.mark.parametrize("operation", ["export", "import_", "backup", "restore", "gc"])
def test_agents_may_do_none_of_it(board, tmp_path, operation):
    claim = board.claim(board.create("own").id)
    arguments = [] if operation == "gc" else [tmp_path / "file"]
    for actor, error in (
        (claim.actor, Forbidden),
        (Actor.client("planner"), Forbidden),
        (claim.actor._replace(claim_lock="old"), StaleRun),
    ):
        with pytest.raises(error):
            getattr(board.acting_as(actor), operation)(*arguments)


def test_a_pipe_copies_a_board_and_a_bad_file_is_named(yard):
    task = yard.json("create", "写报告")
    text = yard("export").stdout
    assert yard.json("import", "-", "--board", "copy", input=text)["counts"]["task"] == 1
    assert yard.json("show", task["id"], "--board", "copy") == yard.json("show", task["id"])
    (yard.root / "wide.jsonl").write_text(text, encoding="utf-16")
    error = json.loads(yard("import", "wide.jsonl", "--board", "new", "--json", expect=1).stderr)["error"]
    assert re.match(r"wide.jsonl, line 1: .*UTF-8", error["message"])
