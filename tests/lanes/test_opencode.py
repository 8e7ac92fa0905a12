"""What is particular to OpenCode. `test_contract.py` has the rest. Each start takes seconds, so there are few."""

import json
import os
import shlex
import subprocess
import time

import pytest

from taskyard import lanes
from tests.lanes.harnesses import opencode
from tests.support import agents
from tests.support.script import Call, Say
from tests.support.yard import eventually

FINISH = (Call("kanban_complete", {"summary": "Done."}), Say("Finished."))
COMMIT = "git -c user.name=test -c user.email=test@example.com commit -q"


@pytest.fixture
def agent(yard):
    with opencode.harness(yard) as harness:
        yard("profile", "create", "agent", *harness.flags)
        yield harness


def give_task(yard, workspace):
    """Also gives the path of its attachment."""
    task = yard.board.create("Fix the greeting", assignee="agent", workspace=f"dir:{workspace}", max_retries=1)
    (yard.root / "brief.txt").write_text("the attached words")
    yard("attach", task.id, yard.root / "brief.txt")
    (attached,) = [path for path in yard.board.dir.attachments.rglob("*") if path.is_file()]
    return task, attached


def add_settings(yard, **settings):
    file = opencode.config_file(yard)
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))
    return file.read_bytes()


def read(path):
    return Call("read", {"filePath": str(path)})


def refused_tools(yard, task):
    return [event.payload["reason"].split()[0] for event in yard.events(task, "permission_denied")]


@pytest.mark.slow
def test_write_access_keeps_the_users_settings_and_goes_on_after_a_refusal(yard, agent):
    setup = f"git init -q main && cd main && {COMMIT} --allow-empty -m first && git worktree add -q ../linked"
    subprocess.run(setup, shell=True, check=True, cwd=yard.root, env=yard.env)
    project = yard.root / "linked"
    settings = add_settings(yard, permission={"bash": {"git push*": "deny"}})
    (yard.root / "own.md").write_text("The user's own instructions.")
    yard.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"instructions": [str(yard.root / "own.md")]})
    yard("profile", "edit", "agent", "--model", "local/unpriced")
    task, attached = give_task(yard, project)
    agent.script.add(read(attached), agent.write(yard.out / "outside", "x"), agent.shell("git push"))
    agent.script.add(agent.shell(f"echo hello > new && git add new && {COMMIT} -m second"), *FINISH)

    yard("run", timeout=150)

    first, last = agent.script.requests[0], agent.script.requests[-1]
    assert (first.model, first.credential) == ("unpriced", opencode.KEY)
    assert "The user's own instructions." in first.system
    assert "the attached words" in last.results[0]
    assert (refused_tools(yard, task), os.listdir(yard.out)) == (["write", "bash"], [])
    assert "your run is still open" not in last.prompt
    assert subprocess.check_output(["git", "show", "HEAD:new"], cwd=project) == b"hello\n"
    assert (sorted(os.listdir(project)), (yard.root / "main/.git/opencode").exists()) == ([".git", "new"], False)
    assert opencode.config_file(yard).read_bytes() == settings
    (run,) = yard.board.runs(task.id)
    assert (run.input_tokens, run.cost_micro) == (sum(each.input_tokens for each in agent.script.served), None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("access", "tools"), [("read-only", {"read", "glob", "grep", "skill", "webfetch"}), ("board-only", set())]
)
def test_limited_access_holds_against_settings_that_allow_everything(yard, agent, access, tools):
    add_settings(yard, permission={"*": "allow", "edit": "allow", "bash": "allow", "read": "allow"})
    yard("profile", "edit", "agent", "--access", access)
    task, attached = give_task(yard, yard.out)
    agent.script.add(read(attached), agent.shell("touch ran"), *FINISH)

    yard("run", timeout=150)

    last = agent.script.requests[-1]
    assert {name for name in last.tools if not name.startswith("board_")} == tools
    assert ("the attached words" in last.results[0], os.listdir(yard.out)) == ("read" in tools, [])
    assert refused_tools(yard, task) == [name for name in ("read", "bash") if name not in tools]


@pytest.mark.slow
def test_unrestricted_access_reaches_outside_the_workspace(yard, agent):
    yard("profile", "edit", "agent", "--access", "unrestricted")
    task, _ = give_task(yard, yard.out)
    agent.script.add(agent.write(yard.root / "outside", "x"), *FINISH)

    yard("run", timeout=150)

    assert ((yard.root / "outside").read_text(), refused_tools(yard, task)) == ("x", [])


def api_error(status, **data):
    return {"name": "APIError", "data": {"message": "401 Unauthorized, 429", "statusCode": status, **data}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("error", "outcome", "seconds"),
    [
        (api_error(500), "crashed", None),
        (api_error(402), "respawn_guarded", None),
        (api_error(429, responseBody='{"error": {"code": "insufficient_quota"}}'), "respawn_guarded", None),
        (api_error(429, responseHeaders={"retry-after": "7200"}), "rate_limited", 7200),
    ],
)
def test_only_the_fields_of_an_error_event_decide_how_a_run_ended(yard, error, outcome, seconds):
    """A script plays the program here, since the real one would wait out each of its retries."""
    event = json.dumps({"type": "error", "sessionID": "ses_1", "error": error})
    agents.put_on_path(yard, "opencode", f"printf '%s\\n' {shlex.quote(event)}; exit 1")
    yard.profile("agent", "opencode", lane="opencode", finish="tool")
    task = yard.board.create("Fix the greeting", assignee="agent", max_retries=1)

    yard.start("run")

    assert eventually(lambda: list(filter(None, yard.outcomes(task))), timeout=90) == [outcome]
    if seconds:
        assert yard.board.pauses()[0].until_ms / 1000 == pytest.approx(time.time() + seconds, abs=60)


def test_a_login_is_found_where_opencode_keeps_it(tmp_path):
    has_login, logins = lanes.get("opencode").has_login, tmp_path / ".local/share/opencode/auth.json"
    assert not has_login({"HOME": str(tmp_path)})
    logins.parent.mkdir(parents=True)
    logins.write_text("{}")
    assert not has_login({"HOME": str(tmp_path)})
    logins.write_text(json.dumps({"local": {"type": "api", "key": opencode.KEY}}))
    assert has_login({"HOME": str(tmp_path)})
    assert not has_login({"HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)})
