"""Search, the inbox, diagnostics, assignees and the graph, through the command."""

import shlex

import pytest

from taskyard.board import remedies
from taskyard.cli import parsing
from tests.support.yard import eventually


def test_the_inbox_gives_a_command_that_empties_it(yard):
    yard.profile("w", "true")
    task = yard.board.block(yard.board.create("t", assignee="w").id, "Which\n\x1b[2Jcolour?")
    assert yard("inbox").stdout == f"{task.id}\tblocked\tt\tWhich colour?\tkanban answer {task.id} TEXT\n"
    yard(*shlex.split(yard.json("inbox")[0]["command"])[1:])
    assert yard.json("inbox") == []


@pytest.mark.parametrize("code", remedies._COMMANDS)
def test_each_suggested_command_is_one(code):
    for command in remedies.commands(code, "t_1a2b3c4d", profile="w"):
        verb, _ = parsing.parse(shlex.split(command)[1:])
        assert verb.run.__name__ not in ("archive", "cancel")


def test_search_graph_and_assignees(yard):
    yard.profile("idle", "true")
    parent = yard.board.create("迁移数据库", body="Mind the time zone.", assignee="ghost")
    child = yard.board.create("zone time", parents=[parent.id])
    assert yard("search", '"time zone"', "数据").stdout == (
        f"{parent.id}\tready\tghost\t迁移数据库\ttitle,body\t迁移数据库\n"
    )
    assert [hit["id"] for hit in yard.json("search", "time", "--status", "todo,done")] == [child.id]
    assert "No task matches" in yard("search", "absent").stderr
    assert yard.json("graph")["edges"] == [{"parent": parent.id, "child": child.id}]
    assert f"{parent.id} --> {child.id}" in yard("graph", child.id[:7], "--format", "mermaid").stdout
    assert yard.json("assignees") == [
        {"name": "ghost", "on_disk": False, "counts": {"ready": 1}},
        {"name": "idle", "on_disk": True, "counts": {}},
    ]


def test_a_real_worker_is_overlong_until_it_exits(yard):
    yard.profile("w", 'while [ ! -e "$OUT/go" ]; do sleep 0.05; done')
    task = yard.board.create("t", assignee="w")
    yard("dispatch")
    with yard.board._write("manage", "age the run") as tx:
        tx.execute("UPDATE runs SET started_ms = started_ms - 5 * 3600 * 1000")
    (entry,) = yard.json("diag", "--task", task.id)
    (found,) = entry["diagnostics"]
    assert (entry["task_id"], found["kind"]) == (task.id, "overlong_run")
    assert " ".join(found) == "kind severity title detail actions first_seen_at last_seen_at count run_id data"
    assert " ".join(found["actions"][0]) == "kind label payload suggested"
    (yard.out / "go").touch()
    eventually(lambda: not yard.board.diagnostics(task.id))
    assert yard("diagnostics").stdout.startswith("-\terror\tno_dispatcher\t1 task waits")
