"""What the attendant does for every agent, tried with the real Claude Code."""

import shutil

import pytest

from tests.lanes.harnesses import claude
from tests.support.script import Call, Fail, Say
from tests.support.yard import eventually

pytestmark = pytest.mark.slow

DONE = Call("kanban_complete", {"summary": "Done."})
FINISH = (DONE, Say("Finished."))
MARK = Call("Bash", {"command": "echo marker-$((6 * 7))"})


@pytest.fixture
def script(yard):
    with claude.harness(yard) as agent:
        yard("profile", "create", "agent", *agent.flags)
        yield agent.script


@pytest.fixture
def task(yard, script):
    return yard.board.create("Fix the greeting", assignee="agent", workspace=f"dir:{yard.out}")


def test_it_is_reminded_twice_and_then_blocked_with_its_last_words(yard, script, task):
    script.add(Say("One."), Say("Two."), Say("I really think that it is fine."))
    assert "I really think that it is fine." in yard("run", expect=3).stdout
    assert (yard.outcomes(task), len(script.requests)) == (["protocol_violation"], 3)
    assert yard.board.runs(task.id)[0].usage.output_tokens == sum(each.output_tokens for each in script.served)


def test_after_a_crash_it_starts_afresh_with_the_attempt_in_its_context(yard, script, task):
    script.add(MARK, Fail(500, "api_error", "Internal server error"), *FINISH)
    yard("run")
    assert yard.outcomes(task) == ["crashed", "completed"]
    assert (script.requests[2].results, "Internal server error" in script.requests[2].prompt) == ([], True)


def test_a_conversation_that_is_gone_is_replaced_within_the_same_run(yard, script, task):
    script.add(MARK, Call("kanban_block", {"reason": "Which?"}), Say("Waiting."), *FINISH)
    yard("run", expect=3)
    shutil.rmtree(yard.root / "user/.claude/projects")
    yard("answer", task.id, "The second.")
    yard("run")
    assert yard.outcomes(task) == ["blocked", "completed"]
    assert (script.requests[3].results, "The second." in script.requests[3].prompt) == ([], True)


def test_cost_is_not_counted_again_after_a_resume(yard, script, task):
    script.add(Call("kanban_block", {"reason": "Which?"}), Say("Waiting."), *FINISH)
    yard("run", expect=3)
    yard("answer", task.id, "The second.")
    yard("run")
    first, second = (run.usage for run in yard.board.runs(task.id))
    assert second.cost_micro / first.cost_micro == pytest.approx(second.tokens / first.tokens, rel=0.05)


def test_a_comment_reaches_it_with_its_next_tool_call_even_if_that_is_the_last(yard, script, task):
    def waits_for(name):
        return Call("Bash", {"command": f"touch at-{name}; until [ -e {name} ]; do sleep 0.02; done"})

    script.add(waits_for("one"), Call("kanban_heartbeat"), waits_for("two"), DONE, *FINISH)
    running = yard.start("run")
    for name in ("one", "two"):
        eventually((yard.out / f"at-{name}").exists, timeout=60)
        yard.board.comment(task.id, f"Note {name}.")
        (yard.out / name).touch()
    assert running.wait(timeout=60) == 0
    _, heartbeat, _, refused, accepted = script.requests[-1].results
    assert ("Note one." in heartbeat, "Note two." in refused, "Note one." in refused) == (True, True, False)
    assert '"status": "done"' in accepted


def test_what_its_access_refuses_shows_on_the_card(yard, script, task):
    yard("profile", "edit", "agent", "--access", "read-only")
    script.add(Call("Bash", {"command": "touch forbidden"}), *FINISH)
    yard("run")
    assert "touch forbidden" in yard.events(task, "permission_denied")[0].payload["reason"]
    assert "touch forbidden" in yard.board.show(task.id).comments[0].body
    assert not (yard.out / "forbidden").exists()
