import pytest

from taskyard import Board
from taskyard.board import creating, drafts, moves
from taskyard.host.doorbell import Doorbell
from tests.store.test_cost import steps
from tests.support.kernel import add_profiles, exits, set_settings, start


@pytest.fixture(autouse=True)
def _profiles(board):
    add_profiles(board, "w", "r")


def found(board, task):
    """What is reported of a task, which must be the same alone and in the whole board's report."""
    alone = board.diagnostics(task.id)
    assert alone == [each for each in board.diagnostics() if each.task and each.task.id == task.id]
    return {each.kind: each.severity for entry in alone for each in entry.diagnostics}


@pytest.mark.parametrize(
    ("age", "severity"),
    [(1799, None), (1800, "warning"), (3599, "warning"), (3600, "error"), (10799, "error"), (10800, "critical")],
)
def test_stranded_in_ready(board, clock, age, severity):
    task = board.create("t", assignee="typo")
    clock.advance(age)
    assert found(board, task).get("stranded_in_ready") == severity
    assert bool(board.diagnostics(severity="error")) == (age >= 3600)


def test_a_helper_that_waits_for_the_task_that_needs_it(board):
    task = board.create("t", assignee="w")
    board.create("planned", parents=[task.id])
    _, worker = start(board)
    helper = worker.create("help", parents=[task.id])
    assert found(board, task) == {}
    worker.block(None, "I need it")
    assert found(board, task) == {"helper_dependency_deadlock": "error"}
    (action,) = board.diagnostics(task.id)[0].diagnostics[0].actions
    assert action.command == f"kanban unlink {task.id} {helper.id}"
    board.unlink(task.id, helper.id)
    assert found(board, task) == {}
    board.link(task.id, board.create("linked by a person").id)
    assert found(board, task) == {"helper_dependency_deadlock": "warning"}


def test_work_planned_behind_a_hold_is_no_deadlock(board):
    held = board.create("gate", hold="sign off")
    board.create("next", parents=[held.id])
    assert board.diagnostics() == []


@pytest.mark.parametrize(
    ("reason", "child", "severity"),
    [
        ("review-required: done", {}, "error"),
        ("请审查", {"assignee": "r"}, "warning"),
        ("look", {"skills": ["sdlc-review"]}, "warning"),
        ("Is a review-required: here?", {"assignee": "w"}, None),
    ],
)
def test_a_task_blocked_for_the_review_that_waits_for_it(board, reason, child, severity):
    set_settings(board, default_reviewer="r")
    task = board.create("t", assignee="w")
    board.create("child", parents=[task.id], **child)
    start(board)[1].block(None, reason)
    assert found(board, task) == ({"review_dependency_deadlock": severity} if severity else {})


def test_failures_and_then_a_long_block(board, clock):
    task = board.create("t", assignee="w", max_retries=3)
    for expected in ({}, {"repeated_failures": "warning"}, {"repeated_failures": "error"}):
        clock.advance(60)
        exits(board, start(board)[0])
        assert found(board, task) == expected
    clock.advance(24 * 3600 - 1)
    assert "stuck_in_blocked" not in found(board, task)
    clock.advance(1)
    assert found(board, task) == {"repeated_failures": "error", "stuck_in_blocked": "warning"}
    board.unblock(task.id)
    assert found(board, task) == {}


def test_an_overlong_run_and_a_worker_that_stays(board, clock):
    task = board.create("t", assignee="w", max_runtime=1000)
    claim, worker = start(board)
    for seconds, expected in ((499, {}), (1, {"overlong_run": "warning"}), (530, {"overlong_run": "error"})):
        clock.advance(seconds)
        assert found(board, task) == expected
    worker.complete(summary="s")
    clock.advance(120)
    assert found(board, task) == {}
    clock.advance(30)
    assert found(board, task) == {"worker_not_exiting": "error"}
    exits(board, claim)
    assert found(board, task) == {}


def test_no_dispatcher_matters_only_for_work_that_could_start(board):
    board.create("nobody's")
    assert board.diagnostics() == []
    board.create("t", assignee="w")
    (entry,) = (each.as_json() for each in board.diagnostics())
    assert (entry["task_id"], [each["kind"] for each in entry["diagnostics"]]) == (None, ["no_dispatcher"])
    with Doorbell(board.home.doorbells, "serve"):
        assert board.diagnostics() == []


def test_cost_follows_what_is_wrong(tmp_path):
    def cost(count):
        with Board.open(home=tmp_path / str(count)) as board:
            with board._write("manage", "fill") as tx:
                for task_id in creating.fresh_ids(tx, 2 * count):
                    draft = drafts.draft({"title": "t", "assignee": "w"})
                    creating.store(tx, [(task := creating.build(tx, task_id, draft, [], {"created_by": "user"}), [])])
                    if task.seq % 2:
                        moves.finish(tx, task, None, None, None)
            blocked = board.block(board.create("b").id, "q")
            board.create("helper", parents=[blocked.id])
            return steps(board, Board.diagnostics)

    assert cost(400) < 1.2 * cost(20)
