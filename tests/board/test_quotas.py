"""Rate limits: who waits together, and who stands in."""

import pytest

from taskyard import Refused
from tests.support.kernel import add_profiles, dispatcher_of, exits, kinds, payload, set_settings, start


def throttle(board, name, **fields):
    task = board.create("quota", assignee=name, priority=9, **fields)
    exits(board, start(board)[0], "rate_limited")
    return task


def runners(board):
    return [task.assignee for task in dispatcher_of(board).would_start()]


def test_ten_tasks_on_one_quota_wait_for_its_reset_and_spend_no_retry(board, clock):
    add_profiles(board, "a", "b", quota="team")
    tasks = [board.create("t", assignee="ab"[n % 2], max_retries=1) for n in range(10)]
    for _ in range(3):
        claim, worker = start(board)
        worker.report_usage(resets="2h")
        assert exits(board, claim, "rate_limited").consecutive_failures == 0
        assert {board.why(task.id).code for task in tasks} == {"rate_limited"}
        assert (runners(board), dispatcher_of(board).next_timer()) == ([], 7200)
        clock.advance(7200)
    assert len(runners(board)) == 8
    assert len(board.events(0, kinds=["paused"]).events) == 3


def test_an_empty_balance_holds_one_profile_with_one_alert(board, clock):
    add_profiles(board, "a", "b", quota="team", fallback="b")
    for _ in range(10):
        board.create("t", assignee="a")
    for claim in [start(board)[0] for _ in range(3)]:
        exits(board, claim, "respawn_guarded")
    clock.advance(86_400)
    assert (runners(board), [pause.profile for pause in board.pauses()]) == ([], ["a"])
    assert len(board.events(0, kinds=["paused"]).events) == 1


def test_an_old_rate_limit_does_not_keep_a_reviewer_away(board, clock):
    add_profiles(board, "a", "r")
    throttle(board, "a", reviewer="r")
    clock.advance(86_400)
    claim, worker = start(board)
    worker.complete(summary="quota, rate limit, 429")
    exits(board, claim)
    assert start(board)[0].run.profile == "r"


def test_profiles_on_one_login_share_a_quota_by_default(board):
    agent = {"lane": "claude", "command": None}
    add_profiles(board, "one", "two", **agent)
    add_profiles(board, "harmless", **agent, pass_env=["EDITOR"])
    add_profiles(board, "keyed", **agent, pass_env=["ANTHROPIC_API_KEY"])
    add_profiles(board, "hosted", **agent, base_url="http://127.0.0.1:1")
    add_profiles(board, "named", **agent, quota="own")
    add_profiles(board, "codex", lane="codex", command=None)
    board.home.profiles.create("dotenv", agent, {"X": "y"}, lambda profile: None)
    add_profiles(board, "script", "script2")
    throttle(board, "one"), throttle(board, "script")
    assert {pause.profile for pause in board.pauses()} == {"one", "two", "harmless", "script"}


def test_a_fallback_runs_the_task_and_its_assignee_gets_it_back(board, clock):
    add_profiles(board, "a", lane="claude", fallback="b")
    add_profiles(board, "b", model="own", max_in_progress=1)
    task = throttle(board, "a", model="opus")
    second = board.create("second", assignee="a")
    assert runners(board) == ["b"]
    assert "as b" in board.standings([task.id])[0].reason.message

    claim, worker = start(board)
    assert (claim.run.profile, claim.run.model, board.get(task.id).assignee) == ("b", "own", "a")
    assert payload(board, task, "fallback")["to"] == "b"
    assert (runners(board), board.why(second.id).code) == ([], "profile_capped")
    worker.block(reason="Which?")
    exits(board, claim)
    board.answer(task.id, "This.")
    clock.advance(86_400)
    run = start(board)[0].run
    assert (run.profile, run.model, kinds(board, task).count("fallback")) == ("a", "opus", 1)


@pytest.mark.parametrize("obstacle", ["is paused", "dispatch_profiles", "daily budget", "no profile"])
def test_what_stops_the_fallback_holds(board, obstacle):
    add_profiles(board, "a", fallback="b")
    add_profiles(board, "b")
    board.create("earlier", assignee="b")
    start(board)
    task = throttle(board, "a")
    {
        "is paused": lambda: board.pause("b"),
        "dispatch_profiles": lambda: set_settings(board, dispatch_profiles="a"),
        "daily budget": lambda: board.set_budget(profile="b", runs=1),
        "no profile": lambda: board.home.profiles.remove("b"),
    }[obstacle]()
    reason = board.why(task.id)
    assert (dispatcher_of(board).start_next(), reason.code, reason.needs_person) == (None, "rate_limited", False)
    assert obstacle in reason.message


def test_an_outside_worker_is_not_its_own_fallback(board):
    add_profiles(board, "a", fallback="b")
    add_profiles(board, "b")
    throttle(board, "a")
    with pytest.raises(Refused, match="rate limit"):
        board.claim_next("a")


def test_fallbacks_are_followed_but_not_round_a_cycle(board):
    for name, fallback in ("ab", "bc", "ca"):
        add_profiles(board, name, fallback=fallback)
    task = throttle(board, "a")
    for name in "bc":
        assert runners(board) == [name]
        exits(board, start(board)[0], "rate_limited")
    assert (runners(board), board.why(task.id).code) == ([], "rate_limited")


def test_a_review_never_reaches_the_fallback_that_did_the_work(board):
    add_profiles(board, "a", "r", fallback="b")
    add_profiles(board, "b")
    task = throttle(board, "a", reviewer="b")
    claim, worker = start(board)
    worker.complete(summary="done")
    exits(board, claim)
    assert runners(board) == []
    with pytest.raises(Refused, match="did this work"):
        board.claim(task.id)
    dispatcher_of(board).do_chores()
    assert (board.why(task.id).code, board.can_move()) == ("needs_review", False)

    board.assign(task.id, "r")
    exits(board, start(board)[0], "rate_limited")
    assert runners(board) == []
    assert "It did the work" in board.why(task.id).message


def test_the_hint_for_a_missing_profile_is_quoted_and_names_a_lane(board):
    task = board.create("t", assignee="a; b")
    assert "`kanban profile create 'a; b' --lane LANE`" in board.why(task.id).message
