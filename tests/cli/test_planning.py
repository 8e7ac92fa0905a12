"""`apply`, `swarm` and `schedules` at the command line."""

import json

import pytest

from taskyard import Board
from tests.store.test_cost import steps
from tests.support.kernel import dispatcher_of

PLAN = "tasks:\n- {key: a, title: A, assignee: ghost}\n- {key: b, title: B, assignee: ghost, parents: [a]}\n"


def test_apply_from_standard_input(yard):
    dry = yard.json("apply", "-", "--dry-run", input=PLAN)
    assert (dry["created"], dry["tasks"]["a"]["id"], yard.board.list()) == (["a", "b"], None, [])
    done = yard("apply", "-", input=PLAN)
    a, b = yard.board.list()
    assert done.stdout == f"{a.id}\tnew\tready\ta\tA\n{b.id}\tnew\ttodo\tb\tB\n"
    assert done.stderr.count("ghost has no profile") == 1
    again = yard.json("apply", "-", input=PLAN.replace("B,", "B, priority: 1,"))["tasks"]["b"]
    assert (again["id"], again["new"], again["differs"]) == (b.id, False, ["priority"])
    error = json.loads(yard("apply", "-", "--json", input=PLAN + "- {titel: C}", expect=1).stderr)["error"]
    assert "line 4, task 3: Unknown task field 'titel'" in error["message"]


def test_racing_applies_create_each_task_once(yard):
    (yard.root / "plan.yaml").write_text(PLAN)
    assert [racer.wait() for racer in [yard.start("apply", "plan.yaml") for _ in range(4)]] == [0] * 4
    assert len(yard.board.list()) == 2


def test_a_swarm_runs_to_its_end(yard):
    yard.profile("scout", 'echo "found by $KANBAN_TASK"')
    yard.profile("relay", 'grep "^found by"')
    (skill := yard.home / "skills/search").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: search\ndescription: Look things up.\n---\nLook twice.\n")
    words = ("swarm", "Goal", "--verifier", "relay", "--synthesizer", "relay")
    assert "at least one worker" in yard(*words, expect=2).stderr
    made = yard.json(*words, "--worker", "scout:One", "--worker", "scout:Two:search")
    assert made.keys() >= {"root_id", "worker_ids", "verifier_id", "synthesizer_id"}
    yard("run")
    summary = yard.board.runs(made["synthesizer_id"])[0].summary
    assert summary.splitlines() == [f"found by {each}" for each in made["worker_ids"]]


def test_a_schedule_from_start_to_finish(yard):
    assert "--schedule" in yard("create", "x", "--timezone", "UTC", expect=2).stderr
    made = yard.json("create", "Brief", "--schedule", "0 9 * * 1-5", "--timezone", "Asia/Tokyo")
    assert "kanban serve" in made["warnings"][0]
    assert "09:00:00 JST\t-\tBrief" in yard("schedules", "ls").stdout
    assert yard("schedules", "pause", "s_zz", made["id"], expect=1).stdout == f"Paused {made['id']}\n"
    assert yard.json("schedules", "list")[0]["paused"] is True
    assert yard.json("schedules", "resume", made["id"])[0]["next_due_at"] >= made["next_due_at"]
    yard("schedules", "rm", made["id"])
    assert yard.json("schedules", "list") == []


def an_idle_pass(board):
    dispatcher = dispatcher_of(board)
    dispatcher.is_at_rest(), dispatcher.do_chores(), dispatcher.next_timer()


@pytest.mark.parametrize("operation", [an_idle_pass, lambda board: board.apply({"tasks": [{"title": "new"}]})])
def test_cost_does_not_grow_with_schedules_or_earlier_plans(tmp_path, operation):
    costs = []
    for count in (5, 300):
        with Board.open(home=tmp_path / str(count)) as board:
            board.apply({"tasks": [{"title": n, "schedule": "@yearly", "timezone": "UTC"} for n in range(count)]})
            board.apply({"tasks": [{"title": f"held {n}", "hold": "h"} for n in range(count)]})
            costs.append(steps(board, operation))
    assert costs[1] < costs[0] * 1.2
