"""Who is offered which tools, and who is refused."""

import pytest

from taskyard.board.databases import create_board
from tests.support.mcp_client import Agent

EVERYONES = {"show", "comment", "create", "link", "attach", "attachments"}
WORKING = {"complete", "block", "heartbeat", "request_review"}
REMEMBERING = {"remember"}
ROUTING = {"list", "unblock", "apply", "search", "inbox"}


@pytest.fixture
def calls(board, claim):
    """Arguments with which each tool would succeed for an actor that may use it."""
    parent, child = board.create("Parent"), board.create("Child")
    blocked = board.block(board.create("Blocked").id, "Which?")
    own = {"task_id": claim.task.id}
    return {
        "show": own,
        "list": {},
        "apply": {"name": "plan", "tasks": [{"key": "k", "title": "Planned"}]},
        "search": {"query": "parent"},
        "inbox": {},
        "complete": own | {"summary": "Done."},
        "block": own | {"reason": "Why?"},
        "heartbeat": own,
        "request_review": own | {"summary": "Ready."},
        "attach": own | {"filename": "a.txt", "content": "text"},
        "attachments": own,
        "remember": {"note": "A fact."},
        "comment": own | {"body": "A note."},
        "create": {"title": "More", "assignee": "coder"},
        "link": {"parent_id": parent.id, "child_id": child.id},
        "unblock": {"task_id": blocked.id},
    }


@pytest.mark.parametrize(
    ("who", "offered"),
    [
        ("worker", EVERYONES | WORKING | REMEMBERING),
        ("orchestrator", EVERYONES | WORKING | REMEMBERING | ROUTING),
        ("client", EVERYONES | ROUTING),
    ],
)
def test_an_actor_sees_the_tools_that_it_may_use_and_is_refused_the_rest(request, board, calls, who, offered):
    agent = request.getfixturevalue(who)
    before = board.cursor()

    assert set(agent.tools()) == {f"kanban_{verb}" for verb in offered}
    for hidden in calls.keys() - offered:
        assert agent.refusal(hidden, **calls[hidden])["code"] == "forbidden"
    assert board.cursor() == before
    for verb in sorted(offered - {"block", "request_review"}, key="complete".__eq__):
        agent(verb, **calls[verb])


@pytest.mark.parametrize("fault", ["replaced", "no run id", "wrong lock"])
def test_a_run_that_does_not_own_its_task_can_write_nothing(board, claim, orchestrator, calls, fault):
    actor = claim.actor
    if fault == "replaced":
        board.unblock(board.block(claim.task.id, "Start again.").id)
        board.claim(claim.task.id)
    else:
        actor = actor._replace(run_id=None) if fault == "no run id" else actor._replace(claim_lock="another")
    stale = Agent(board.acting_as(actor))
    writing = [name for name, tool in orchestrator.tools().items() if not tool.annotations.read_only_hint]
    assert len(writing) == 11
    before = board.cursor()

    for verb in (name.removeprefix("kanban_") for name in writing):
        error = stale.refusal(verb, **calls[verb])
        assert (verb, error["code"]) == (verb, "stale_run")
        assert "Stop" in error["message"]

    assert board.cursor() == before
    assert board.get(claim.task.id).status == "running"


@pytest.mark.parametrize(
    ("verb", "arguments", "other"), [("complete", "summary", "block"), ("block", "reason", "complete")]
)
def test_repeating_the_ending_call_is_harmless(board, worker, calls, verb, arguments, other):
    first = worker(verb, **{arguments: "First words."})
    before = board.cursor()

    assert worker(verb, **{arguments: "Second words."}) == first
    assert worker.refusal(other, **calls[other])["code"] == "stale_run"

    assert board.cursor() == before
    assert [run.summary for run in board.runs(first["task_id"])] == ["First words."]


@pytest.mark.parametrize("verb", sorted(WORKING))
def test_a_run_cannot_work_on_another_task(board, worker, calls, verb):
    other = board.claim(board.create("Another").id).task

    assert worker.refusal(verb, **calls[verb] | {"task_id": other.id})["code"] == "forbidden"


@pytest.mark.parametrize("who", ["client", "orchestrator"])
def test_no_agent_can_lift_a_hold(request, board, who):
    agent = request.getfixturevalue(who)
    held = agent("create", title="Deploy", assignee="coder", initial_status="blocked")["task_id"]

    error = agent.refusal("unblock", task_id=held)

    assert error["code"] == "forbidden"
    assert "hold" in error["message"]
    assert board.get(held).status == "blocked"


def test_a_run_cannot_name_another_board(board, orchestrator, calls):
    create_board(board.home.board_dir("other"))
    board.on("other").create("Private")

    for verb, arguments in calls.items():
        assert orchestrator.refusal(verb, board="other", **arguments)["code"] == "forbidden"
    assert orchestrator("show", board="default")["task"]["title"] == "Write it"


def test_a_client_may_name_another_board(board, client):
    create_board(board.home.board_dir("other"))
    board.on("other").create("Elsewhere")

    assert [task["title"] for task in client("list", board="other")["tasks"]] == ["Elsewhere"]
    assert client("list")["tasks"] == []


def test_a_mistyped_board_is_refused_and_not_created(board, client):
    error = client.refusal("create", title="Lost", assignee="coder", board="defualt")

    assert error["code"] == "not_found"
    assert "defualt" in error["message"]
    assert board.home.slugs() == ["default"]
