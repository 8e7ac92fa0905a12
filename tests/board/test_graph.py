import pytest

from taskyard import NotFound, Refused
from tests.support.kernel import add_profiles, dispatcher_of, exits, kinds, payload, start


def test_a_child_is_promoted_in_the_transaction_that_finishes_its_last_parent(board):
    a, b = board.create("a"), board.create("b")
    child = board.create("child", parents=[a.id, b.id, a.id[:7]])
    board.complete(a.id)
    assert board.get(child.id).status == "todo"
    cursor = board.cursor()
    board.complete(b.id)
    happened = [(event.task_id, event.kind) for event in board.events(cursor).events]
    assert happened == [(b.id, "completed"), (child.id, "promoted")]


def test_a_parent_archived_after_it_was_done_still_counts_as_finished(board):
    parent = board.create("parent")
    board.complete(parent.id)
    board.archive(parent.id)
    assert board.create("child", parents=[parent.id]).status == "ready"


def test_a_parent_archived_unfinished_holds_its_child_until_they_are_unlinked(board):
    parent = board.create("parent")
    child = board.create("child", parents=[parent.id])
    board.archive(parent.id)
    reason = board.why(child.id)
    assert (board.get(child.id).status, reason.code, reason.needs_person) == ("todo", "parent_archived", True)
    assert f"kanban unlink {parent.id} {child.id}" in reason.message
    assert [each.task.id for each in board.needs_person()] == [child.id]
    assert board.unlink(parent.id, child.id).child.status == "ready"
    with pytest.raises(NotFound):
        board.unlink(parent.id, child.id)


def test_a_link_demotes_a_ready_child_and_says_so(board):
    parent, child = board.create("parent"), board.create("child")
    link = board.link(parent.id, child.id)
    assert (link.gated, link.child.status) == (True, "todo")
    board.link(parent.id, child.id)
    assert kinds(board, child) == ["created", "linked", "dependency_wait"]
    board.complete(parent.id)
    assert board.get(child.id).status == "ready"


def test_cycles_are_refused_however_long(board):
    chain = [board.create("0")]
    for number in range(30):
        chain.append(board.create(str(number), parents=[chain[-1].id]))
    for parent, child in ((chain[0], chain[0]), (chain[1], chain[0]), (chain[-1], chain[0]), (chain[20], chain[7])):
        with pytest.raises(Refused) as refusal:
            board.link(parent.id, child.id)
        assert refusal.value.code == "cycle"
    assert board.link(chain[0].id, chain[-1].id).gated


def test_only_its_own_worker_may_give_a_running_task_a_parent(board):
    add_profiles(board, "w")
    task = board.create("task", assignee="w")
    claim, worker = start(board)
    helper = worker.create("helper")
    with pytest.raises(Refused, match="running"):
        board.link(helper.id, task.id)

    worker.link(helper.id, task.id)
    with pytest.raises(Refused, match="dependency"):
        worker.complete(summary="too early")
    assert worker.block(reason="needs the helper", kind="dependency").status == "todo"
    exits(board, claim)
    board.complete(helper.id, summary="helped")
    assert start(board)[0].task.id == task.id
    assert "helped" in board.context(task.id)


def test_a_worker_that_exits_0_with_a_new_parent_is_not_done(board):
    add_profiles(board, "w")
    task = board.create("task", assignee="w")
    claim, worker = start(board)
    worker.link(worker.create("helper").id, task.id)
    assert exits(board, claim, "completed").status == "todo"


def test_a_dependency_block_with_no_unfinished_parent_is_a_question(board):
    add_profiles(board, "w")
    board.create("task", assignee="w")
    blocked = start(board)[1].block(reason="needs the API", kind="dependency")
    assert (blocked.status, blocked.block_kind) == ("blocked", "needs_input")


@pytest.mark.parametrize("order", ["create, then block", "block, then create", "block, then link"])
def test_a_helper_that_waits_for_the_task_that_needs_it_is_reported_at_once(board, order):
    add_profiles(board, "w")
    task = board.create("task", assignee="w")
    _, worker = start(board)
    if order == "create, then block":
        helper = worker.create("helper", assignee="w", parents=[task.id])
    blocked = worker.block(reason="needs help")
    if order == "block, then create":
        helper = board.create("helper", assignee="w", parents=[task.id])
    elif order == "block, then link":
        helper = board.link(task.id, board.create("helper", assignee="w").id).child
    way_out = f"kanban unlink {task.id} {helper.id}"
    assert way_out in payload(board, helper, "dependency_wait")["reason"]
    assert way_out in "".join(board.warnings(blocked if order == "create, then block" else helper))
    assert way_out in board.why(helper.id).message


def test_a_child_does_not_start_while_its_parents_worker_lives(board):
    add_profiles(board, "w")
    parent = board.create("parent", assignee="w")
    child = board.create("child", assignee="w", parents=[parent.id])
    claim, worker = start(board)
    worker.complete(summary="done")
    assert (board.get(child.id).status, board.why(child.id).code) == ("ready", "worker_exiting")
    assert dispatcher_of(board).start_next() is None
    exits(board, claim)
    assert start(board)[0].task.id == child.id
