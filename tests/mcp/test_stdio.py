"""`kanban mcp` as a process, with the official client on its standard input and output."""

import anyio
import pytest
from mcp import Client, StdioServerParameters

from taskyard.dispatch import environment
from tests.support.mcp_client import reply_of
from tests.support.yard import KANBAN

pytestmark = pytest.mark.slow


def converse(yard, *calls, words=(), env=None, mode="auto"):
    """Give the names of the tools on offer, and the reply to each call."""

    async def talk():
        server = StdioServerParameters(command=KANBAN, args=["mcp", *words], env=yard.env | (env or {}))
        async with Client(server, mode=mode) as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            return names, [reply_of(await client.call_tool(*call)) for call in calls]

    return anyio.run(talk)


@pytest.fixture
def run_env(yard):
    return environment.identity(yard.board, yard.board.claim(yard.board.create("Write it", assignee="coder").id))


def test_a_client_writes_under_its_own_name(yard):
    task = yard.board.create("Discuss")

    names, (created, _) = converse(
        yard,
        ("kanban_create", {"title": "计划 🚀", "assignee": "coder"}),
        ("kanban_comment", {"task_id": task.id, "body": "My view."}),
        words=("--as", "planner"),
        env={"LANG": "C", "LC_ALL": "C"},
        mode="legacy",
    )

    assert "kanban_list" in names
    assert "kanban_complete" not in names
    made = yard.board.get(created["task_id"])
    assert (made.title, made.created_by) == ("计划 🚀", "planner")
    (comment,) = yard.board.show(task.id).comments
    assert (comment.author, comment.by_person) == ("planner", False)


def test_in_a_run_it_is_that_run_whatever_name_it_is_given(yard, run_env):
    names, (_, completed) = converse(
        yard,
        ("kanban_comment", {"body": "Nearly there."}),
        ("kanban_complete", {"summary": "Done."}),
        words=("--as", "planner"),
        env=run_env,
    )

    assert "kanban_list" not in names
    assert (completed["task_id"], completed["status"]) == (run_env["KANBAN_TASK"], "done")
    assert yard.board.show(completed["task_id"]).comments[0].author == "coder"


def test_a_blank_run_id_gives_no_right_to_write(yard, run_env):
    before = yard.board.cursor()

    names, replies = converse(
        yard,
        ("kanban_complete", {"summary": "Done."}),
        ("kanban_create", {"title": "More", "assignee": "coder"}),
        env=run_env | {"KANBAN_RUN_ID": ""},
    )

    assert "kanban_unblock" not in names
    assert [reply["error"]["code"] for reply in replies] == ["stale_run", "stale_run"]
    assert yard.board.cursor() == before
