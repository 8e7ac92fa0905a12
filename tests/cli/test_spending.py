"""Budgets and quotas through the real command, with real workers."""

import re
import shlex

import pytest

from tests.lanes.harnesses import claude
from tests.support.script import Call, Say
from tests.support.yard import eventually, is_alive

pytestmark = pytest.mark.slow


def raise_as_told(yard, text):
    return yard(*shlex.split(re.search(r"`kanban (budget set [^`]+)`", text)[1])).stdout


def test_a_report_stops_its_worker_with_no_dispatcher(yard):
    script = """
        [ -e "$OUT/pid" ] && exit 0
        echo $$ > "$OUT/pid"
        until [ -e "$OUT/go" ]; do sleep 0.02; done
        kanban usage --report --input-tokens 2M --output-tokens 10
        sleep 600
    """
    yard.profile("w", script)
    made = yard.json("create", "t", "--assignee", "w", "--max-tokens", "1M", "--max-cost", "$1.50")
    assert "No cost has been reported by w" in made["warnings"][-1]
    yard("dispatch")
    pid = int(yard.written("pid"))
    (yard.out / "go").touch()
    eventually(lambda: not is_alive(pid))

    told = yard("run", expect=3).stdout
    assert "2,000,000 tokens in, 10 out, cost unknown" in yard("show", made["id"]).stdout
    assert "2,000,010\tunknown" in yard("runs", made["id"]).stdout
    assert f"kanban budget set {made['id']} --tokens" in yard("inbox").stdout
    assert "unknown of $1.50" in yard("budget", "list").stdout
    assert f"Released {made['id']}" in raise_as_told(yard, told)
    yard("run")
    assert yard("usage").stdout == "w\t2\tat least 2,000,000\tat least 10\tunknown\n"


def test_run_does_not_wait_for_midnight(yard):
    yard.profile("w", "kanban complete --summary done && kanban usage --report --input-tokens 9 --cost 0.75")
    yard("budget", "set", "--profile", "w", "--cost", "0.5")
    yard.settings(max_in_progress=1)
    yard.board.create("a", assignee="w"), yard.board.create("b", assignee="w")
    raise_as_told(yard, yard("run", expect=3).stdout)
    yard.profile("quiet", "true")
    yard.board.create("c", assignee="quiet")
    yard("run")
    assert yard("usage").stdout.endswith("at least $1.5000 (unknown for 1 run)\n")


def test_a_command_states_its_reset_and_its_fallback_finishes(yard):
    yard.profile("a", "kanban usage --report --resets 3h; exit 75", fallback="b")
    yard.profile("b", 'echo "by $KANBAN_PROFILE"')
    task = yard.board.create("t", assignee="a")
    yard("run")
    (pause,) = yard.board.pauses()
    assert pause.until_ms - pause.since_ms == pytest.approx(3 * 3_600_000, abs=60_000)
    assert (yard.board.runs(task.id)[1].summary, yard.board.get(task.id).assignee) == ("by b", "a")


def test_a_token_budget_stops_claude_code_in_mid_run_and_it_resumes(yard):
    with claude.harness(yard) as agent:
        yard("profile", "create", "agent", *agent.flags)
        task = yard.board.create("t", assignee="agent", max_tokens=2000, max_cost=5, max_retries=1)
        agent.script.add(agent.shell("echo marker-$((6 * 7))"), agent.shell("sleep 600"))

        told = yard("run", expect=3, timeout=150).stdout

        (stopped,) = yard.board.runs(task.id)
        assert (stopped.over_budget, stopped.input_tokens, len(agent.script.requests)) == (True, 2100, 2)
        assert not is_alive(stopped.worker_pid)
        assert "--tokens 4000" in told
        agent.script.add(Call("kanban_complete", {"summary": "Done."}), Say("Finished."))
        yard("budget", "set", task.id, "--tokens", "1M")
        yard("run", timeout=150)
        assert "marker-42" in "".join(agent.script.requests[2].results)
