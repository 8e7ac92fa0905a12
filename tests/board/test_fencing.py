"""Who may do what, and above all that a run which no longer owns its task can write nothing."""

import inspect

import pytest

from taskyard import Actor, Board, Forbidden, Refused, StaleRun
from tests.support.kernel import add_profiles, exits, start

WRITES = {
    "create": lambda board, own, other: board.create("new"),
    "comment": lambda board, own, other: board.comment(own, "text"),
    "link": lambda board, own, other: board.link(own, other),
    "heartbeat": lambda board, own, other: board.heartbeat(own),
    "complete": lambda board, own, other: board.complete(own, summary="done"),
    "block": lambda board, own, other: board.block(own, "why"),
    "unblock": lambda board, own, other: board.unblock(other),
    "answer": lambda board, own, other: board.answer(other, "text"),
    "unlink": lambda board, own, other: board.unlink(own, other),
    "assign": lambda board, own, other: board.assign(other, "w"),
    "claim": lambda board, own, other: board.claim(other),
    "claim_next": lambda board, own, other: board.claim_next("outside"),
    "archive": lambda board, own, other: board.archive(other),
    "request_review": lambda board, own, other: board.request_review(own, summary="ready"),
    "request_changes": lambda board, own, other: board.request_changes(own, "wrong"),
    "reopen_review": lambda board, own, other: board.reopen_review(other),
    "approve": lambda board, own, other: board.approve(other),
    "edit": lambda board, own, other: board.edit(own, max_runs=99),
    "reclaim": lambda board, own, other: board.reclaim(own),
    "reassign": lambda board, own, other: board.reassign(other, "w"),
    "promote": lambda board, own, other: board.promote(other),
    "cancel": lambda board, own, other: board.cancel(other),
    "attach": lambda board, own, other: board.attach(own, __file__),
    "remove_attachment": lambda board, own, other: board.remove_attachment(1),
    "apply": lambda board, own, other: board.apply({"tasks": [{"key": "k", "title": "planned"}]}),
    "swarm": lambda board, own, other: board.swarm("goal", ["w:part"], verifier="w", synthesizer="w"),
    "create_schedule": lambda board, own, other: board.create_schedule("daily", "0 9 * * *"),
    "pause_schedule": lambda board, own, other: board.pause_schedule("s_0"),
    "resume_schedule": lambda board, own, other: board.resume_schedule("s_0"),
    "remove_schedule": lambda board, own, other: board.remove_schedule("s_0"),
    "steer": lambda board, own, other: board.steer(own, "text"),
    "pause": lambda board, own, other: board.pause(),
    "report_usage": lambda board, own, other: board.report_usage(own, input_tokens=1),
    "set_budget": lambda board, own, other: board.set_budget(own, tokens=1),
    "unset_budget": lambda board, own, other: board.unset_budget(own),
    "resume": lambda board, own, other: board.resume(),
}
A_RUN_MAY = {
    "create",
    "comment",
    "link",
    "heartbeat",
    "complete",
    "block",
    "request_review",
    "attach",
    "apply",
    "swarm",
    "report_usage",
}
A_CLIENT_MAY = {"create", "comment", "link", "unblock", "answer", "attach", "apply", "swarm"}


@pytest.fixture
def ids(board):
    add_profiles(board, "w")
    own, other = board.create("own", assignee="w"), board.create("other")
    board.block(other.id, "a question")
    return own.id, other.id


def test_the_table_has_every_method_that_writes():
    def writes(function, seen=()):
        names = set(inspect.unwrap(function).__code__.co_names) - set(seen)
        called = [getattr(Board, name) for name in names if inspect.isfunction(getattr(Board, name, None))]
        return "_write" in names or any(writes(each, {*seen, *names}) for each in called)

    methods = inspect.getmembers(Board, inspect.isfunction)
    assert {name for name, method in methods if not name.startswith("_") and writes(method)} == {
        *WRITES,
        "unread_comments",
    }


@pytest.mark.parametrize("caller", ["replaced", "no run id", "no lock", "another's lock"])
def test_a_run_that_does_not_own_its_task_can_write_nothing(board, ids, caller):
    first, _ = start(board)
    exits(board, first, "reclaimed")
    second, _ = start(board)
    actor = {
        "replaced": first.actor,
        "no run id": second.actor._replace(run_id=None),
        "no lock": second.actor._replace(claim_lock=None),
        "another's lock": second.actor._replace(claim_lock=first.run.claim_lock),
    }[caller]
    before = board.cursor(), board.show(ids[0]), board.show(ids[1])
    for write in (*WRITES.values(), lambda board, *_: board.unread_comments()):
        with pytest.raises(StaleRun, match="Stop"):
            write(board.acting_as(actor), *ids)
    assert (board.cursor(), board.show(ids[0]), board.show(ids[1])) == before


@pytest.mark.parametrize("operation", WRITES)
@pytest.mark.parametrize("kind", ["run", "client"])
def test_an_agent_may_do_only_its_own_part(board, ids, operation, kind):
    claim, _ = start(board)
    actor, allowed = (claim.actor, A_RUN_MAY) if kind == "run" else (Actor.client("planner"), A_CLIENT_MAY)
    cursor = board.cursor()
    if operation in allowed:
        WRITES[operation](board.acting_as(actor), *ids)
    else:
        # A run may request changes, but only as a reviewer.
        with pytest.raises(Refused if (kind, operation) == ("run", "request_changes") else Forbidden):
            WRITES[operation](board.acting_as(actor), *ids)
    changed = board.cursor() > cursor or board.get_run(claim.run.id).usage is not None  # A report has no event.
    assert changed == (operation in allowed)


@pytest.mark.parametrize("operation", ["heartbeat", "complete", "block", "request_review", "request_changes", "attach"])
def test_a_run_ends_only_its_own_task(board, ids, operation):
    _, worker = start(board)
    with pytest.raises(Forbidden, match="Comment on"):
        WRITES[operation](worker, board.create("ready").id, None)


@pytest.mark.parametrize(
    ("ending", "another"), [("complete", "block"), ("block", "complete"), ("request_review", "block")]
)
def test_repeating_the_call_that_ended_a_run_is_harmless(board, ids, ending, another):
    _, worker = start(board)
    ended = WRITES[ending](worker, *ids)
    cursor = board.cursor()
    assert WRITES[ending](worker, None, None) == ended
    for refused in (lambda: WRITES[another](worker, *ids), lambda: WRITES[ending](worker, ids[1], None)):
        with pytest.raises(StaleRun):
            refused()
    assert board.cursor() == cursor


def test_a_late_repeat_does_not_touch_the_next_run(board, ids):
    first, worker = start(board)
    worker.block(reason="why")
    exits(board, first)
    board.unblock(ids[0])
    start(board)
    with pytest.raises(StaleRun):
        worker.block(reason="why")
    assert board.get(ids[0]).status == "running"


def test_only_an_orchestrators_run_may_list_and_unblock(board, ids):
    with pytest.raises(Forbidden, match="orchestrator"):
        start(board)[1].list()
    add_profiles(board, "boss", orchestrator=True)
    held = board.create("held", hold="for a person")
    board.create("route", assignee="boss")
    _, boss = start(board)
    assert len(boss.list()) == 4
    assert boss.unblock(ids[1]).status == "ready"
    with pytest.raises(Forbidden, match="hold"):
        boss.unblock(held.id)


def test_in_a_runs_environment_python_is_that_run(board, ids, monkeypatch, tmp_path):
    claim, _ = start(board)
    monkeypatch.setenv("KANBAN_TASK", claim.task.id)
    with Board.open(actor=Actor("person", "another")) as worker, pytest.raises(StaleRun):
        worker.comment(None, "no run id")
    monkeypatch.setenv("KANBAN_RUN_ID", str(claim.run.id))
    monkeypatch.setenv("KANBAN_CLAIM_LOCK", claim.run.claim_lock)
    with pytest.raises(Forbidden, match="own board"):
        Board.open("another")
    with Board.open(home=tmp_path / "elsewhere") as unrelated:
        assert unrelated.actor.kind == "person"
    with Board.open() as worker:
        with pytest.raises(Forbidden):
            worker.acting_as(Actor("person", "another"))
        assert worker.complete(summary="done").id == claim.task.id
