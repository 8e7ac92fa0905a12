import json

import pytest

from taskyard import Actor, Forbidden, InvalidInput, LimitExceeded, NotFound, Refused
from taskyard.model.actors import secrets_of
from tests.support.kernel import add_profiles, dispatcher_of, exits, kinds, payload, set_settings, start


@pytest.fixture
def task(board):
    add_profiles(board, "w")
    return board.create("task", assignee="w")


def test_a_hand_off_is_kept_on_the_run(board, task):
    claim, worker = start(board)
    done = worker.complete(summary="First\nSecond", metadata={"tests": 14}, result="shipped")
    (run,) = board.runs(task.id)
    assert (done.status, done.result, done.current_run_id) == ("done", "shipped", None)
    assert (run.id, run.outcome, run.summary, run.metadata) == (
        claim.run.id,
        "completed",
        "First\nSecond",
        {"tests": 14},
    )
    assert payload(board, task, "completed") == {"result_len": 7, "summary": "First"}


def test_closing_by_hand_makes_a_run_of_no_duration_only_if_there_is_a_hand_off(board, task):
    bare, asked = board.create("bare"), board.create("asked")
    board.complete(task.id, summary="did it myself")
    board.complete(bare.id)
    board.block(asked.id, "which one?")
    (run,) = board.runs(task.id)
    assert (run.outcome, run.started_ms, run.summary) == ("completed", run.ended_ms, "did it myself")
    assert board.show(task.id).events[-1].run_id == run.id
    assert board.runs(bare.id) == []
    assert [(run.outcome, run.summary) for run in board.runs(asked.id)] == [("blocked", "which one?")]


def test_a_person_who_claimed_by_hand_ends_that_same_run(board, task):
    claim = board.claim(task.id)
    board.complete(task.id, summary="done")
    assert [(run.id, run.outcome, run.active) for run in board.runs(task.id)] == [(claim.run.id, "completed", False)]


@pytest.mark.parametrize(
    ("move", "outcomes"),
    [
        (lambda board, id: board.complete(id, summary="mine"), ["reclaimed", "completed"]),
        (lambda board, id: board.block(id, "stop"), ["reclaimed", "blocked"]),
        (lambda board, id: board.archive(id), ["reclaimed"]),
    ],
)
def test_a_person_who_moves_a_running_task_reclaims_its_run(board, task, move, outcomes):
    start(board)
    move(board, task.id)
    assert [run.outcome for run in board.runs(task.id)] == outcomes


def test_a_task_that_waits_for_parents_cannot_be_completed(board, task):
    child = board.create("child", parents=[task.id])
    with pytest.raises(Refused, match="it is todo"):
        board.complete(child.id)


def nested(levels):
    return json.loads('{"a":' * levels + "1" + "}" * levels)


def circular():
    value = {}
    value["a"] = value["b"] = value
    return value


@pytest.mark.parametrize(
    ("hand_off", "error", "named"),
    [
        ({"summary": "x" * (2**18 + 1)}, LimitExceeded, "256 KiB"),
        ({"metadata": [1]}, InvalidInput, "JSON object"),
        ({"metadata": {"a": "x" * 2**18}}, LimitExceeded, "256 KiB"),
        ({"metadata": nested(33)}, LimitExceeded, "32 levels"),
        ({"metadata": circular()}, LimitExceeded, "limit"),
        ({"metadata": {"a": float("nan")}}, InvalidInput, "not JSON"),
        ({"metadata": {"a": {1, 2}}}, InvalidInput, "not JSON"),
        ({"artifacts": ["missing.txt"]}, NotFound, "missing.txt does not exist"),
        ({"created_cards": ["t_deadbeef"]}, NotFound, "t_deadbeef"),
    ],
)
def test_a_bad_hand_off_is_refused_and_the_run_can_try_again(board, task, hand_off, error, named):
    _, worker = start(board)
    with pytest.raises(error, match=named):
        worker.complete(**{"summary": "ok", **hand_off})
    assert board.get(task.id).status == "running"
    made = worker.create("real")
    assert worker.complete(summary="ok", metadata=nested(32), created_cards=[made.id]).status == "done"


def test_a_runs_secrets_reach_no_row(board, task):
    claim, _ = start(board)
    key = 'a"xyzzy'
    secrets = secrets_of({"KANBAN_SECRETS": "KEY PIN", "KEY": key, "PIN": "12345678"})
    worker = board.acting_as(claim.actor._replace(secrets=secrets))
    worker.comment(None, f"a {key}")
    worker.heartbeat(note=key)
    made = worker.create(f"use {key}", body=key)
    worker.complete(summary=key, result=key, metadata={key: [f"x {key}", 12345678, 5]})
    assert board.runs(task.id)[0].metadata == {"[redacted:KEY]": ["x [redacted:KEY]", "[redacted:PIN]", 5]}
    assert "xyzzy" not in repr([board.show(task.id), board.show(made.id), worker.actor])


def test_an_answer_is_a_comment_and_a_release_in_one_step(board, task):
    with pytest.raises(Refused, match="it is ready"):
        board.answer(task.id, "nobody asked")
    assert board.show(task.id).comments == []
    board.block(task.id, "which?")
    assert board.answer(task.id, "the second").status == "ready"
    assert kinds(board, task)[-2:] == ["commented", "unblocked"]


def test_a_block_outlasts_the_finishing_of_its_parents(board, task):
    child = board.create("child", parents=[task.id], hold="needs approval")
    board.complete(task.id)
    dispatcher_of(board).do_chores()
    assert board.get(child.id).status == "blocked"
    assert board.unblock(child.id).status == "ready"


def ask(board, question):
    claim, worker = start(board)
    worker.block(reason=question)
    return exits(board, claim)


def test_different_questions_are_never_a_loop(board, task):
    planner = board.acting_as(Actor.client("planner"))
    for number in range(6):
        assert ask(board, f"question {number}").block_kind == "needs_input"
        planner.answer(task.id, "an answer")
    assert start(board)[1].complete(summary="finished").status == "done"


def test_the_same_question_three_times_is_held_for_a_person(board, task):
    planner = board.acting_as(Actor.client("planner"))
    for _ in range(2):
        ask(board, "the same")
        planner.unblock(task.id)
    held = ask(board, "the same")
    assert (held.block_kind, held.title, held.block_reason) == ("hold", "task", "the same")
    with pytest.raises(Forbidden):
        planner.unblock(task.id)
    assert board.unblock(task.id).status == "ready"


class TestFailures:
    def test_retries_back_off_from_one_second_until_the_breaker_trips(self, board, clock):
        add_profiles(board, "w")
        task = board.create("task", assignee="w", max_retries=3)
        for wait, outcome in ((1, "crashed"), (2, "timed_out")):
            assert exits(board, start(board)[0], outcome).status == "ready"
            clock.advance(wait - 0.25)
            assert (dispatcher_of(board).start_next(), dispatcher_of(board).next_timer()) == (None, 0.25)
            clock.advance(0.25)
        blocked = exits(board, start(board)[0], "spawn_failed", error="no such program")
        assert (blocked.status, blocked.block_reason) == ("blocked", "no such program")
        assert payload(board, task, "gave_up") == {
            "failures": 3,
            "effective_limit": 3,
            "limit_source": "task",
            "error": "no such program",
            "trigger_outcome": "spawn_failed",
        }
        clock.advance(10**6)
        assert dispatcher_of(board).start_next() is None
        assert board.unblock(task.id).consecutive_failures == 0

    def test_a_clock_set_back_prolongs_neither_a_back_off_nor_a_rate_limit(self, board, task, clock):
        for outcome in ("crashed", "rate_limited"):
            exits(board, start(board)[0], outcome)
            assert dispatcher_of(board).would_start() == []
            clock.wall -= 8 * 3600_000
        assert start(board)[0].task.id == task.id

    def test_a_rate_limit_pauses_the_profile_once_and_spends_no_retry(self, board, task, clock):
        add_profiles(board, "other")
        board.create("quota 429 rate limit", assignee="w")
        first, second = start(board)[0], start(board)[0]
        for claim in (first, second):
            assert exits(board, claim, "rate_limited", resets_ms=clock.wall + 60_000).consecutive_failures == 0
        other = board.create("other", assignee="other")
        assert [each.id for each in dispatcher_of(board).would_start()] == [other.id]
        assert (board.why(task.id).code, board.why(task.id).needs_person) == ("rate_limited", False)
        assert len(board.events(kinds=["paused"]).events) == 1
        clock.advance(61)
        assert len(dispatcher_of(board).would_start()) == 3

    def test_refused_credentials_pause_the_profile_until_a_person_resumes_it(self, board, task, clock):
        exits(board, start(board)[0], "respawn_guarded", error="The key was refused.")
        clock.advance(10**6)
        assert (board.why(task.id).code, board.can_move()) == ("profile_paused", False)
        assert board.resume("w")
        assert start(board)[0].task.id == task.id

    def test_every_ending_counts_toward_max_runs(self, board, task):
        set_settings(board, max_runs=3)
        for outcome in ("stale", "reclaimed", "stale"):
            exits(board, start(board)[0], outcome)
        assert dispatcher_of(board).would_start() == []
        held = dispatcher_of(board).start_next()
        assert (held.block_kind, payload(board, task, "gave_up")["limit_source"]) == ("hold", "max_runs")
        assert board.unblock(task.id).max_runs == 6
        assert start(board)[0].task.run_count == 4
