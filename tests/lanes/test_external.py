"""Outside workers, as real processes."""

import json
import os
import sys

import pytest

from tests.support.yard import eventually

RACER = """
import os, sys, time
from taskyard import Board
from taskyard.model.errors import Refused

with Board.open() as board:
    open(f"{os.environ['OUT']}/{os.getpid()}", "w").close()
    while True:
        try:
            claim = board.claim_next("gpu", wait=0.05)
        except Refused:
            if not board.list(status="ready"):
                break
            continue
        print(claim.task.id, len(board.active_runs()), flush=True)
        board.acting_as(claim.actor).complete(summary="Done.")
"""


@pytest.fixture(autouse=True)
def _profile(yard):
    yard("profile", "create", "gpu", "--lane", "external", "--max-in-progress", "2")


def test_the_dispatcher_leaves_it_to_a_worker_which_acts_as_the_run(yard):
    task = yard.board.create("Train", body="Use 数据.", assignee="gpu")
    yard("dispatch")
    assert (yard.outcomes(task), yard.board.why(task.id).code) == ([], "external")

    claim = yard.json("claim", "--next", env={"KANBAN_PROFILE": "gpu"})
    yard("heartbeat", env=claim["env"])
    yard("complete", "--summary", "Trained.", env=claim["env"])

    assert (claim["id"], "Use 数据." in claim["context"], yard.outcomes(task)) == (task.id, True, ["completed"])
    assert os.path.isdir(claim["env"]["KANBAN_WORKSPACE"])
    refused = yard("claim", "--next", "--assignee", "gpu", "--wait", "0.1", "--json", expect=1)
    assert json.loads(refused.stderr)["error"]["code"] == "nothing_to_claim"


@pytest.mark.slow
def test_racing_workers_take_each_task_once_and_stay_under_the_cap(yard):
    yard.board.pause()
    ids = [yard.board.create(f"Task {number}", assignee="gpu").id for number in range(40)]
    racers = [yard.start("-c", RACER, program=[sys.executable]) for _ in range(5)]
    eventually(lambda: len(os.listdir(yard.out)) == len(racers))
    yard.board.resume()

    assert [racer.wait(timeout=90) for racer in racers] == [0] * 5, [racer.output() for racer in racers]
    taken = [line.split() for racer in racers for line in racer.output().splitlines()]
    assert sorted(task_id for task_id, _ in taken) == sorted(ids)
    assert max(int(running) for _, running in taken) <= 2
    assert sum(bool(racer.output()) for racer in racers) > 1


@pytest.mark.slow
def test_a_waiting_worker_gets_a_new_task_and_then_one_whose_worker_went_silent(yard):
    waiting = yard.start("claim", "--next", "--assignee", "gpu", "--wait", "1m", "--ttl", "1", "--json")
    eventually(lambda: os.listdir(yard.board.home.doorbells))
    task = yard.board.create("Train", assignee="gpu")
    assert waiting.wait(timeout=60) == 0

    assert yard.json("claim", "--next", "--assignee", "gpu", "--wait", "1m")["id"] == task.id
    assert yard.outcomes(task) == ["reclaimed", None]
    assert "no longer owns" in yard("heartbeat", env=json.loads(waiting.output())["env"], expect=1).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("claim", "either"),
        ("claim t_1 --next", "either"),
        ("claim t_1 --wait 5", "go with --next"),
        ("claim --next", "KANBAN_PROFILE"),
    ],
)
def test_bad_usage_names_its_cause(yard, words, cause):
    assert cause in yard(*words.split(), expect=2).stderr


def test_a_command_that_would_never_run_is_refused(yard):
    assert "starts nothing" in yard("profile", "edit", "gpu", "--command", "train", expect=None).stderr
    assert yard.board.home.profiles.get("gpu").command is None
