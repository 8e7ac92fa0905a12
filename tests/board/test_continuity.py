"""Which conversation a run continues, and how comments reach a run."""

import pytest

from taskyard import Refused, StaleRun
from taskyard.board.attending import AttendantBoard
from taskyard.model.records import Usage
from tests.support.kernel import add_profiles, exits, start


@pytest.fixture
def task(board):
    add_profiles(board, "coder", "critic")
    return board.create("task", assignee="coder", max_retries=9)


def attendant_of(worker):
    attendant = object.__new__(AttendantBoard)
    vars(attendant).update(vars(worker))
    return attendant


def talk(board, session, verb=None, *arguments, outcome="crashed", **options):
    """One run that has this conversation. Gives the one that it was asked to continue."""
    claim, worker = start(board)
    attendant_of(worker).report(session, None)
    if verb:
        getattr(worker, verb)(None, *arguments, **options)
    exits(board, claim, outcome)
    return claim.run.session


def test_an_answer_continues_the_conversation_but_a_crash_or_fresh_does_not(board, task, clock):
    assert talk(board, "one", "block", "first?") is None
    board.answer(task.id, "yes")
    assert talk(board, "one") == "one"
    clock.advance(5)
    assert talk(board, "two", "block", "second?") is None
    board.answer(task.id, "yes", fresh=True)
    assert talk(board, "three", "block", "third?") is None
    board.unblock(task.id)
    assert talk(board, "three", "block", "fourth?") == "three"
    board.assign(task.id, "critic")
    board.unblock(task.id)
    assert talk(board, "four") is None


def test_implementer_and_reviewer_each_keep_their_own(board, task):
    talk(board, "coding", "request_review", reviewer="critic")
    assert talk(board, "reviewing", "request_changes", "wrong") is None
    assert talk(board, "coding", "request_review") == "coding"
    assert talk(board, "reviewing", "request_changes", "still wrong", fresh=True) == "reviewing"
    assert talk(board, "again") is None


def test_usage_can_be_reported_after_the_run_has_ended_but_not_after_its_worker_has_gone(board, task):
    claim, worker = start(board)
    worker.complete(summary="done")
    attendant_of(worker).report("one", Usage(3_000_000_000, 5))
    exits(board, claim)
    with pytest.raises(StaleRun):
        attendant_of(worker).report("one", Usage(1, 1))
    assert board.runs(task.id)[0].usage == Usage(3_000_000_000, 5, 0, None)


def test_a_run_gets_each_comment_by_another_once(board, task):
    board.comment(task.id, "in the context already")
    _, worker = start(board)
    worker.comment(None, "its own")
    board.comment(task.id, "new")
    assert [comment.body for comment in worker.unread_comments()] == ["new"]
    assert worker.unread_comments() == []


def test_steering_starts_a_worker_that_cannot_be_interrupted_again_with_the_message(board, task):
    with pytest.raises(Refused, match="it is ready"):
        board.steer(task.id, "too early")
    claim, _ = start(board)
    assert board.steer(task.id, "Use the other file").status == "ready"
    assert exits(board, claim).consecutive_failures == 0
    assert "Latest word from a person (user)\nUse the other file" in board.context(task.id)
