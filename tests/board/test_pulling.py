import pytest

from taskyard import lanes
from taskyard.model.errors import NotFound, Refused, StaleRun


@pytest.fixture(autouse=True)
def _outside_profiles(board):
    for name in ("gpu", "judge"):
        board.home.profiles.create(name, {"lane": "external"}, {}, lanes.check)


def refusal(board, assignee="gpu"):
    with pytest.raises(Refused) as refused:
        board.claim_next(assignee)
    assert refused.value.code == "nothing_to_claim"
    return str(refused.value)


def test_it_takes_its_own_tasks_and_reviews_by_priority_then_age(board):
    older = board.create("older", assignee="judge")
    reviewed = board.create("reviewed", assignee="gpu", priority=1)
    board.create("another's", assignee="gpu")
    newer = board.create("newer", assignee="judge")
    urgent = board.create("urgent", assignee="judge", priority=2)
    board.create("not yet", assignee="judge", priority=3, parents=[older.id])
    board.acting_as(board.claim_next("gpu").actor).request_review(summary="Look.", reviewer="judge")

    claims = [board.claim_next("judge") for _ in range(4)]

    assert [claim.task.id for claim in claims] == [urgent.id, reviewed.id, older.id, newer.id]
    assert [claim.run.reviewing for claim in claims] == [False, True, False, False]
    assert "No task of theirs is ready" in refusal(board, "judge")


def test_pauses_and_caps_hold_and_are_named(board):
    board.home.profiles.edit("gpu", {"max_in_progress": 1}, {}, lanes.check)
    _, second = (board.create(title, assignee="gpu") for title in "ab")
    for paused in (None, "gpu"):
        board.pause(paused)
        assert "is paused" in refusal(board)
        board.resume(paused)
    worker = board.acting_as(board.claim_next("gpu").actor)
    assert f"{second.id} cannot start. Profile gpu is at its max_in_progress of 1" in refusal(board)
    worker.complete(summary="Done.")
    assert board.claim_next("gpu").task.id == second.id


def test_a_lease_lasts_while_it_is_renewed_and_the_next_claim_notices_its_end(board, clock):
    task = board.create("Train", assignee="gpu")
    worker = board.acting_as(board.claim_next("gpu", ttl=60).actor)
    for _ in range(3):
        clock.advance(59)
        refusal(board)
        worker.heartbeat()
    clock.advance(61)

    assert board.claim_next("gpu").task.id == task.id
    assert [run.outcome for run in board.runs(task.id)] == ["reclaimed", None]
    with pytest.raises(StaleRun):
        worker.complete(summary="Too late.")


def test_a_lease_lost_on_another_board_frees_its_slot(board, clock):
    board.home.profiles.edit("gpu", {"max_in_progress": 1}, {}, lanes.check)
    board.create_board("other")
    board.on("other").create("There", assignee="gpu")
    task = board.create("Here", assignee="gpu")
    board.on("other").claim_next("gpu", ttl=60)
    assert "max_in_progress" in refusal(board)
    clock.advance(61)
    assert board.claim_next("gpu").task.id == task.id


@pytest.mark.parametrize("budget", ["max_runs", "max_family_runs"])
def test_a_worker_that_keeps_losing_its_lease_spends_the_runs_and_moves_on(board, clock, budget):
    board.home.config_file.write_text(f"{budget}: 3\n")
    doomed, following = (board.create(title, assignee="gpu") for title in "ab")
    taken = []
    for _ in range(4):
        taken.append(board.claim_next("gpu", ttl=60).task.id)
        clock.advance(61)
    assert taken == [doomed.id] * 3 + [following.id]
    held = board.get(doomed.id)
    assert (held.status, f"all 3 runs of {budget}" in held.block_reason) == ("blocked", True)


def test_a_misspelt_profile_is_an_error_and_not_an_empty_queue(board):
    with pytest.raises(NotFound, match="no profile gup"):
        board.claim_next("gup", wait=60)
