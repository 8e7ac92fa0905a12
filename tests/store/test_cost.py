"""Hot operations cost the same on a large board. Cost is SQLite's count of steps, which machine load cannot move."""

import pytest

from taskyard import Board
from taskyard.board import creating, drafts, moves
from taskyard.board.claims import start_run
from tests.support.kernel import add_profiles, dispatcher_of, exits, start


def fill(board, count):
    """History, and tasks that wait in each way that a task can."""
    with board._write("manage", "fill") as tx:

        def add(parents=(), **fields):
            draft = drafts.draft({"title": "t", **fields})
            task = creating.build(tx, *creating.fresh_ids(tx, 1), draft, parents, {"created_by": "user"})
            creating.store(tx, [(task, parents)])
            return task

        held = add(hold="waits")
        for _ in range(count):
            task, run = start_run(tx, add(assignee="w", workspace=f"dir:{board.home.path}"))
            moves.finish(tx, task, moves.end_run(tx, run, "completed").id, "summary", None)
            add([held], assignee="w"), add(assignee="ghost"), add(), add(hold="h"), add(assignee="w", priority=-1)
            add(assignee="w", scheduled_at="2099-01-01")
    dispatcher_of(board).do_chores()


def steps(board, operation):
    connection, counted = board._databases.get(board.slug)._connection, []
    connection.set_progress_handler(lambda: bool(counted.append(1)), 1)
    operation(board)
    connection.set_progress_handler(None)
    return len(counted)


def by_hand(board):
    parent = board.create("a", idempotency_key="k")
    child = board.create("b", parents=[parent.id[:9]])
    board.link(child.id, board.create("c").id)
    board.claim(parent.id), board.heartbeat(parent.id), board.comment(parent.id, "c")
    board.complete(parent.id, summary="s")
    board.block(child.id, "q"), board.answer(child.id, "a"), board.assign(child.id, "w")
    board.show(parent.id), board.context(child.id), board.why(child.id), board.warnings(child), board.archive(child.id)


def a_pass(board):
    dispatcher = dispatcher_of(board)
    dispatcher.is_at_rest(), dispatcher.do_chores(), dispatcher.to_clean(), dispatcher.next_timer(), board.can_move()
    exits(board, start(board)[0])


@pytest.fixture(scope="module")
def boards(tmp_path_factory):
    pair = []
    for count in (25, 400):
        pair.append(board := Board.open(home=tmp_path_factory.mktemp("home")))
        add_profiles(board, "w")
        fill(board, count)
    yield pair
    for board in pair:
        board.close()


@pytest.mark.parametrize(
    "operation",
    [by_hand, a_pass, Board.stats, lambda board: board.list(limit=10), lambda board: board.events(board.cursor() - 5)],
    ids=["by hand", "a pass", "stats", "a page", "events"],
)
def test_cost_does_not_grow_with_the_board(boards, operation):
    small, large = (steps(board, operation) for board in boards)
    assert large < small * 1.2
