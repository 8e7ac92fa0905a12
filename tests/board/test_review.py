import pytest

from taskyard import Actor, Forbidden, InvalidInput, Refused
from tests.support.kernel import add_profiles, dispatcher_of, exits, kinds, payload, set_settings, start


@pytest.fixture
def task(board):
    add_profiles(board, "coder", "critic", "friend")
    return board.create("Quota 429 rate limit", assignee="coder")


def turn(board, verb, *arguments, **options):
    claim, worker = start(board)
    getattr(worker, verb)(None, *arguments, **options)
    return exits(board, claim)


def test_a_reviewer_approves_and_the_child_reads_both_hand_offs(board, task):
    child = board.create("child", parents=[task.id])
    asked = turn(board, "request_review", summary="THE WORK", metadata={"files": 2}, reviewer="Critic")
    assert (asked.status, asked.assignee, board.get(child.id).status) == ("review", "critic", "todo")
    assert payload(board, task, "review_requested") == {
        "summary": "THE WORK",
        "implementer": "coder",
        "reviewer": "critic",
    }
    assert '## Work to review, from coder\nTHE WORK\nMetadata: {"files":2}' in board.context(task.id)
    done = turn(board, "complete", summary="THE VERDICT")
    assert (done.status, done.assignee) == ("done", "coder")
    runs = [(run.profile, run.outcome) for run in board.runs(task.id)]
    assert runs == [("coder", "review_requested"), ("critic", "completed")]
    assert 'THE WORK\nMetadata: {"files":2}\nTHE VERDICT' in board.context(child.id)


@pytest.mark.parametrize("settings", [{}, {"default_reviewer": "coder"}, {"default_assignee": "coder"}])
@pytest.mark.parametrize("reviewer", [None, "coder"])
def test_with_no_other_reviewer_it_waits_for_a_person(board, task, reviewer, settings):
    set_settings(board, **settings)
    turn(board, "request_review", summary="s", reviewer=reviewer)
    dispatcher_of(board).do_chores()
    assert (dispatcher_of(board).start_next(), board.can_move()) == (None, False)
    assert f"kanban approve {task.id}" in board.why(task.id).message
    with pytest.raises(Refused, match="cannot review"):
        board.assign(task.id, "coder")
    assert board.approve(task.id).status == "done"
    assert [(run.profile, run.summary) for run in board.runs(task.id)][1] == (None, "Approved by user.")


def test_review_dispatch_false_leaves_it_to_a_person_even_with_a_reviewer(board, task):
    set_settings(board, review_dispatch=False, default_reviewer="critic")
    assert turn(board, "request_review", summary="s").assignee == "critic"
    assert (dispatcher_of(board).start_next(), board.why(task.id).code) == (None, "needs_review")
    reopened = board.reopen_review(task.id)
    assert (reopened.status, reopened.assignee, kinds(board, task)[-1]) == ("ready", "coder", "review_reopened")


def test_a_reviewer_who_never_agrees_is_stopped_at_the_limit_with_one_alert(board, task):
    for number in range(4):
        turn(board, "request_review", summary="s", reviewer="critic")
        sent = turn(board, "request_changes", f"correction {number}")
        assert (sent.status, sent.assignee) == ("ready" if number < 3 else "blocked", "coder")
        assert f"do these first\ncorrection {number}" in board.context(task.id)
    assert (kinds(board, task).count("gave_up"), sent.consecutive_failures) == (1, 0)
    assert "correction 3" in board.why(task.id).message
    with pytest.raises(Forbidden):
        board.acting_as(Actor.client("planner")).unblock(task.id)

    board.approve(task.id)
    statuses = []
    for _ in range(3):
        turn(board, "request_review", summary="s")
        statuses.append(turn(board, "request_changes", "again").status)
    assert statuses == ["ready", "ready", "blocked"]


def test_an_implementer_cannot_pass_over_its_reviewer_or_a_rejection(board, task):
    board.edit(task.id, reviewer="critic")
    assert turn(board, "request_review", summary="s", reviewer="friend").assignee == "critic"
    turn(board, "request_changes", "wrong")
    assert turn(board, "complete", summary="fixed", result="shipped").status == "review"
    board.request_changes(task.id, "still wrong")
    assert exits(board, start(board)[0], "completed", summary="by exit code").status == "review"
    assert turn(board, "complete", summary="fine").result == "shipped"


def test_a_reviewer_that_crashes_or_asks_comes_back_to_the_review(board, task, clock):
    exits(board, start(board)[0], "rate_limited")
    clock.advance(400)
    turn(board, "request_review", summary="s", reviewer="critic")
    assert exits(board, start(board)[0], "crashed").status == "review"
    clock.advance(2)
    turn(board, "block", "Is the old format still needed?")
    answered = board.answer(task.id, "No")
    assert (answered.status, answered.assignee) == ("review", "critic")
    with pytest.raises(Refused, match="is in review"):
        start(board)[1].request_review(summary="pass it on", reviewer="coder")


def test_a_persons_verdict_stops_the_reviewer(board, task):
    turn(board, "request_review", summary="s", reviewer="critic")
    start(board)
    with pytest.raises(InvalidInput, match="reason is empty"):
        board.request_changes(task.id, " ")
    assert board.request_changes(task.id, "mine").assignee == "coder"
    assert [run.outcome for run in board.runs(task.id)] == ["review_requested", "reclaimed", "changes_requested"]


def test_approve_releases_a_hold_but_answers_no_question(board, task):
    held = board.create("held", hold="costs money")
    assert board.approve(held.id, summary="up to $5").status == "ready"
    assert board.show(held.id).comments[0].body == "up to $5"
    board.block(task.id, "which?")
    with pytest.raises(Refused, match="neither held nor in review"):
        board.approve(task.id)
