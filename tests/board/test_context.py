import random

import pytest

from taskyard.model.limits import CONTEXT_BYTES
from tests.support.kernel import add_profiles, exits, start


def test_a_small_history_is_given_whole_and_in_order(board):
    add_profiles(board, "w")
    parent = board.create("Research")
    task = board.create("Write", body='100% "quoted" $(text)', assignee="w", parents=[parent.id], tenant="acme")
    board.complete(parent.id, summary="Found three sources", metadata={"urls": ["a"]}, result="short line")
    claim, worker = start(board)
    worker.comment(None, "an agent's note")
    exits(board, claim, error="It ran out of memory")
    board.comment(task.id, "Use the second source")
    context = board.context(task.id)
    expected = ["Write", "acme", '100% "quoted" $(text)', "Use the second source", "Found three", '{"urls":["a"]}']
    expected += ["short line", "crashed", "It ran out of memory", "an agent's note"]
    assert [context.index(text) for text in expected] == sorted(context.index(text) for text in expected)
    assert "left out" not in context
    assert "Cut here" not in context


def test_a_persons_word_survives_a_flood_of_later_comments(board):
    add_profiles(board, "w")
    task = board.create("Task", body="THE GOAL " + "x" * 900_000, assignee="w")
    board.comment(task.id, "THE WORD")
    _, worker = start(board)
    for number in range(80):
        worker.comment(None, f"note {number} " + "y" * 5000)
    context = board.context(task.id)
    assert CONTEXT_BYTES * 0.9 < len(context.encode()) <= CONTEXT_BYTES
    for kept in ("THE GOAL", "THE WORD", "note 79", f"Read all of it with `kanban show {task.id}`", "31 more left out"):
        assert kept in context


def test_a_long_hand_off_does_not_crowd_out_short_ones(board):
    parents = [board.create(f"p{number}") for number in range(5)]
    task = board.create("Task", parents=[parent.id for parent in parents])
    for number, parent in enumerate(parents):
        board.complete(parent.id, summary="z" * 200_000 if number == 0 else f"short {number} END")
    context = board.context(task.id)
    assert all(f"short {number} END" in context for number in range(1, 5))
    assert f"kanban show {parents[0].id}" in context


@pytest.mark.parametrize("seed", range(8))
def test_the_limit_holds_for_any_mix_of_sizes(board, seed):
    draw = random.Random(seed)

    def text():
        return draw.choice("x汉😀") * draw.choice([1, 90, 3000, 60_000])

    parents = [board.create(text()[:1000]) for _ in range(draw.choice([0, 3, 130]))]
    task = board.create("😀" * 1000, body=text(), parents=[parent.id for parent in parents], skills=[text()[:200]])
    for parent in parents:
        board.complete(parent.id, summary=text(), metadata={"a": text()})
    for _ in range(draw.choice([0, 2, 14])):
        board.block(task.id, text())
        board.answer(task.id, text())
    assert len(board.context(task.id).encode()) <= CONTEXT_BYTES
