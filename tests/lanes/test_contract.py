"""What every agent lane must do, tried with each real program. Only the model is a stand-in."""

import json
import os
from importlib import import_module

import pytest

from taskyard import lanes
from taskyard.model.records import Usage
from tests.support.script import Call, Say
from tests.support.yard import eventually

pytestmark = pytest.mark.slow

AGENTS = ["claude", "codex", "opencode", "gemini", "hermes", "acp", "builtin"]
SECRET = "xyzzy-plugh-4711"
FINISH = (Call("kanban_complete", {"summary": f"Done with {SECRET}."}), Say("Finished."))


@pytest.fixture(params=AGENTS)
def agent(request, yard):
    with import_module(f"tests.lanes.harnesses.{request.param}").harness(yard) as harness:
        yard("profile", "create", "agent", *harness.flags, "--env", f"MY_TOKEN={SECRET}")
        harness.lane = lanes.get(yard.board.home.profiles.get("agent").lane)
        harness.project = yard.root / "my 项目"
        harness.project.mkdir()
        harness.task = yard.board.create(
            "Fix the greeting", body="Say 你好.", assignee="agent", workspace=f"dir:{harness.project}", max_retries=1
        )
        yield harness


def run(yard, agent, expect=0):
    done = yard("run", expect=None, timeout=150)
    assert done.returncode == expect, done.stdout + yard("log", agent.task.id).stdout[-3000:]
    return done.stdout


def assert_usage_is_what_was_served(yard, agent, served_by_run):
    for ran, served in zip(yard.board.runs(agent.task.id), served_by_run, strict=True):
        assert ran.usage[:2] == Usage.total(Usage(each.input_tokens, each.output_tokens) for each in served)[:2]
        assert bool(ran.cost_micro) if agent.reports_cost else ran.cost_micro is None


def test_it_finishes_a_job_across_a_question_and_a_forgotten_ending(yard, agent):
    """One story, because an agent's start-up is what these tests cost."""
    script, project = agent.script, agent.project
    script.add(agent.write(project / "greeting.txt", "hello\n"), agent.shell("echo marker-$((6 * 7)) | tee shell.txt"))
    script.add(Call("kanban_block", {"reason": "English or French?"}), Say("Waiting."))

    assert "English or French?" in run(yard, agent, expect=3)

    first, first_run = script.requests[0], list(script.served)
    assert "Fix the greeting" in first.prompt
    assert "Say 你好." in first.prompt
    assert "You are a worker on a task board" in first.system + first.prompt
    assert {path.name: path.read_text() for path in project.iterdir()} == {
        "greeting.txt": "hello\n",
        "shell.txt": "marker-42\n",
    }

    script.add(Say("I think that it is fine."), *FINISH)
    yard("answer", agent.task.id, "French, please.")
    run(yard, agent)

    resumed, reminded = script.requests[4:6]
    assert "French, please." in resumed.prompt
    assert "marker-42" in "".join(resumed.results), "it continues its own conversation"
    assert "your run is still open" in reminded.prompt
    assert yard.outcomes(agent.task) == ["blocked", "completed"]
    assert yard.board.runs(agent.task.id)[1].summary == "Done with [redacted:MY_TOKEN]."
    assert_usage_is_what_was_served(yard, agent, [first_run, script.served[4:]])

    entries = [json.loads(line) for line in yard("log", agent.task.id, "--json").stdout.splitlines()]
    calls = [entry["tool"] for entry in entries if entry["kind"] == "tool_call"]
    assert (len(calls), calls[2:]) == (4, ["kanban_block", "kanban_complete"])
    assert [entry["text"].strip() for entry in entries if entry["kind"] == "text"] == [
        "Waiting.",
        "I think that it is fine.",
        "Finished.",
    ]
    assert any("marker-42" in entry["text"] for entry in entries if entry["kind"] == "tool_result")
    assert SECRET not in yard("log", agent.task.id, "--raw").stdout + str(entries)
    assert sorted(os.listdir(project)) == ["greeting.txt", "shell.txt"]


def test_steering_interrupts_it_and_it_goes_on_with_the_message(yard, agent):
    agent.script.add(agent.shell("echo $$ > started; sleep 9; touch too-late"), *FINISH)
    running = yard.start("run")
    eventually(lambda: (agent.project / "started").exists(), timeout=90)

    yard("steer", agent.task.id, "Stop waiting, and finish.")

    assert running.wait(timeout=120) == 0, running.output()
    assert "Stop waiting, and finish." in agent.script.requests[1].prompt
    assert "Fix the greeting" in agent.script.requests[1].prompt
    assert (yard.outcomes(agent.task), os.listdir(agent.project)) == (["completed"], ["started"])


def test_a_401_pauses_the_profile_with_one_alert(yard, agent):
    agent.script.afterwards = agent.unauthorized
    run(yard, agent, expect=3)
    assert (yard.outcomes(agent.task), yard.board.get(agent.task.id).status) == (["respawn_guarded"], "ready")
    assert [event.payload["until"] for event in yard.board.events(kinds=["paused"]).events] == [None]


def test_a_429_pauses_the_profile_for_a_time_and_spends_no_retry(yard, agent):
    agent.script.afterwards = agent.throttled
    yard.start("run")
    assert eventually(lambda: list(filter(None, yard.outcomes(agent.task))), timeout=150) == ["rate_limited"]
    (pause,) = yard.board.pauses()
    assert (pause.until_ms > pause.since_ms, yard.board.get(agent.task.id).status) == (True, "ready")


def test_read_only_access_holds_where_the_lane_says_so(yard, agent):
    yard("profile", "edit", "agent", "--access", "read-only")
    if "read-only" not in agent.lane.enforces:
        assert "not enforced" in yard("profile", "list").stdout
        return
    agent.script.add(agent.write(agent.project / "edited", "x"), agent.shell("echo x > redirected"), *FINISH)
    run(yard, agent)
    assert (os.listdir(agent.project), len(agent.script.served)) == ([], 4)


@pytest.mark.parametrize("agent", [name for name in AGENTS if name != "builtin"], indirect=True)
def test_without_the_boards_tools_it_is_a_failed_start_with_the_cause(yard, agent):
    agent.script.afterwards = Say("I have no such tools.")
    yard.board.pause()
    yard.serve()
    (yard.home / "bin/kanban").write_text("#!/bin/sh\necho 'No module named mcp' >&2; exit 1\n")
    yard.board.resume()
    yard("wait", agent.task.id, expect=3, timeout=150)
    assert yard.outcomes(agent.task) == ["spawn_failed"]
    assert "No module named mcp" in yard.board.get(agent.task.id).block_reason
