import pytest

from taskyard import Refused, StaleRun
from taskyard.board.databases import create_board
from tests.support.kernel import add_profiles, dispatcher_of, exits, kinds, payload, set_settings, start


def titles(board, **options):
    return [task.title for task in dispatcher_of(board).would_start(**options)]


def refusal(board, task):
    with pytest.raises(Refused) as refused:
        board.claim(task.id)
    return refused.value.code


def test_higher_priority_goes_first_then_older_across_profiles(board):
    add_profiles(board, "a", "b")
    for title, assignee, priority in zip("461523", "aabbaa", (0, -1, 5, 0, 5, 1), strict=True):
        board.create(title, assignee=assignee, priority=priority)
    cursor = board.cursor()
    assert titles(board) == list("123456")
    assert board.cursor() == cursor
    assert [start(board)[0].task.title for _ in range(6)] == list("123456")


def test_the_cap_holds_for_every_entry_point_over_all_boards(board):
    add_profiles(board, "w")
    set_settings(board, max_in_progress=2)
    create_board(board.home.board_dir("second"))
    second = board.on("second")
    second.claim(second.create("elsewhere").id)
    first, waiting = board.create("first", assignee="w"), board.create("waiting", assignee="w")
    assert titles(board) == ["first"]
    claim, worker = start(board)
    assert (titles(board), refusal(board, waiting), board.why(waiting.id).code) == ([], "capped", "capped")
    worker.complete(first.id, summary="done, but still exiting")
    assert titles(board) == []
    exits(board, claim)
    assert titles(board) == ["waiting"]


def test_a_full_profile_does_not_hold_up_the_others(board):
    add_profiles(board, "narrow", max_in_progress=1)
    add_profiles(board, "wide")
    set_settings(board, max_in_progress_per_profile=2)
    narrow = [board.create(f"n{number}", assignee="narrow", priority=1) for number in range(12)]
    for number in range(3):
        board.create(f"w{number}", assignee="wide")
    assert titles(board) == ["n0", "w0", "w1"]
    start(board)
    assert refusal(board, narrow[1]) == "profile_capped"
    set_settings(board, max_in_progress_per_board=1)
    assert (titles(board), refusal(board, board.create("by hand"))) == ([], "board_capped")


def test_a_directory_takes_one_run_unless_both_tasks_share_it(board, tmp_path):
    add_profiles(board, "w")
    (tmp_path / "real").mkdir()
    (tmp_path / "alias").symlink_to("real")
    for title, name in zip("abcdef", ("real", "alias/", "real", "two", "two", "two"), strict=True):
        last = board.create(title, assignee="w", workspace=f"dir:{tmp_path}/{name}", shared=title in "cde")
    assert titles(board) == ["a", "d", "e"]
    for _ in range(3):
        start(board)
    assert (titles(board), refusal(board, last)) == ([], "workspace_busy")


def test_an_assignee_with_no_profile_is_noted_once_and_runs_when_it_gets_one(board):
    task = board.create("task", assignee="later")
    for _ in range(3):
        dispatcher_of(board).do_chores()
    assert (kinds(board, task), titles(board)) == (["created", "skipped_nonspawnable"], [])
    assert (board.why(task.id).code, board.can_move()) == ("no_profile", False)
    add_profiles(board, "later")
    assert titles(board) == ["task"]


def test_an_assignee_may_be_any_name_without_naming_a_path(board):
    task = board.create("task", assignee="../Some One")
    dispatcher_of(board).do_chores()
    assert (titles(board), board.why(task.id).code) == ([], "no_profile")


def test_the_default_assignee_gets_unassigned_tasks(board):
    add_profiles(board, "w")
    task = board.create("task")
    assert board.why(task.id).code == "unassigned"
    set_settings(board, default_assignee="w")
    assert board.can_move()
    dispatcher_of(board).do_chores()
    assert start(board)[0].task.assignee == "w"


def test_a_task_is_claimed_once(board):
    task = board.create("task")
    run = board.claim(task.id, ttl=60).run
    expected = {"lock": run.claim_lock, "expires": run.started_ms // 1000 + 60, "run_id": run.id}
    assert payload(board, task, "claimed") == expected | {"source_status": "ready"}
    assert refusal(board, task) == "illegal_move"


def test_a_lease_follows_heartbeats_and_ignores_the_date(board, clock):
    task = board.create("task")
    claim = board.claim(task.id, ttl=60)
    for _ in range(3):
        clock.advance(50)
        clock.wall += 8 * 3600_000
        dispatcher_of(board).do_chores()
        board.acting_as(claim.actor).heartbeat()
    clock.advance(61)
    dispatcher_of(board).do_chores()
    assert (board.get(task.id).status, board.get(task.id).consecutive_failures) == ("ready", 0)
    assert payload(board, task, "reclaimed")["stale_lock"] == claim.run.claim_lock
    with pytest.raises(StaleRun):
        board.acting_as(claim.actor).complete(summary="too late")


def test_a_restart_of_the_host_ends_a_lease(board, clock):
    task = board.create("task")
    board.claim(task.id, ttl=3600)
    clock.steady = 5
    dispatcher_of(board).do_chores()
    assert [run.outcome for run in board.runs(task.id)] == ["reclaimed"]
