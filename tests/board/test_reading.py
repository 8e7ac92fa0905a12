import threading

import pytest

from taskyard import InvalidInput
from tests.support.kernel import add_profiles, start


def test_lists_are_filtered_sorted_and_paged(board):
    board.create("b", assignee="x", tenant="t")
    board.create("a", priority=2)
    board.complete(board.create("d", assignee="x").id)
    board.archive(board.create("c", tenant="t").id)

    def titles(**options):
        return "".join(task.title for task in board.list(**options))

    assert (titles(), titles(archived=True), titles(status="archived")) == ("abd", "abdc", "c")
    assert (titles(assignee="X"), titles(assignee="none"), titles(tenant="t")) == ("bd", "a", "b")
    assert (titles(sort="created-desc"), titles(limit=1, offset=1)) == ("dab", "b")
    with pytest.raises(InvalidInput, match="Did you mean ready"):
        board.list(status="redy")


def test_stats_leave_out_archived_tasks_and_zeros(board, clock):
    board.create("old", assignee="x")
    clock.advance(90)
    board.create("new")
    board.complete(board.create("done", assignee="y").id)
    board.archive(board.create("gone", assignee="z").id)
    assert board.stats()[:3] == ({"ready": 2, "done": 1}, {"x": {"ready": 1}, "y": {"done": 1}}, 90)


def test_a_cursor_passes_over_filtered_events_and_misses_none(board):
    for number in range(5):
        board.complete(board.create(str(number), assignee="x" if number % 2 else "y").id)
    seen, cursor = [], 0
    while (page := board.events(cursor, kinds=["completed"], assignee="y", limit=2)).events:
        seen, cursor = seen + page.events, page.cursor
    assert [board.get(event.task_id).title for event in seen] == ["0", "2", "4"]
    assert page.cursor == board.cursor()


def test_why_finds_the_root_of_a_wait(board):
    add_profiles(board, "w")
    root = board.create("root", assignee="w")
    leaf = board.create("leaf", parents=[board.create("middle", parents=[root.id]).id])
    assert (board.why(root.id).code, board.why(leaf.id).code) == ("no_dispatcher", "waiting_for_parents")
    _, worker = start(board)
    assert board.why(root.id).code == "running"
    worker.block(reason="Which one?")
    reason = board.why(leaf.id)
    assert (reason.code, reason.needs_person) == ("parent_needs_person", True)
    assert f"Which one? Reply with `kanban answer {root.id} TEXT`" in reason.message


def test_wait_returns_on_a_change_from_another_thread_or_at_the_timeout(board):
    task = board.create("task")
    board.claim(task.id)
    assert [each.settled for each in board.wait([task.id], timeout=0.05)] == [False]
    threading.Timer(0.05, board.complete, [task.id]).start()
    assert [each.task.status for each in board.wait([task.id], timeout=30)] == ["done"]
