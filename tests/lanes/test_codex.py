"""What is particular to Codex, tried with the real program. `test_contract.py` has the rest."""

import json
import os
import subprocess
import time

import pytest

from taskyard import lanes
from taskyard.model.records import Usage
from tests.lanes.harnesses import codex
from tests.lanes.harnesses.codex import shell, write
from tests.support.script import Call, Fail, Say
from tests.support.yard import eventually

FINISH = (Call("kanban_complete", {"summary": "Done."}), Say("Finished."))
COMMIT = "git -c user.name=test -c user.email=test@example.com commit -q"


@pytest.fixture
def model(yard):
    with codex.harness(yard) as harness:
        yard("profile", "create", "agent", *harness.flags)
        yield harness.script


def give_task(yard, workspace=None, **fields):
    return yard.board.create(
        "Fix the greeting", assignee="agent", workspace=f"dir:{workspace or yard.out}", max_retries=1, **fields
    )


def refusals(yard, task):
    return [event.payload["reason"] for event in yard.events(task, "permission_denied")]


@pytest.mark.slow
@pytest.mark.parametrize("workspace", ["main", "linked"])
def test_write_access_commits_inside_the_sandbox_with_the_users_settings(yard, model, workspace):
    setup = f"git init -q main && cd main && {COMMIT} --allow-empty -m first && git worktree add -q ../linked"
    subprocess.run(setup, shell=True, check=True, cwd=yard.root, env=yard.env)
    project, settings = yard.root / workspace, codex.config_file(yard).read_bytes()
    task = give_task(yard, project)
    (yard.root / "brief.txt").write_text("the attached words")
    yard("attach", task.id, yard.root / "brief.txt")
    model.add(
        shell(f"find {yard.board.dir.attachments} -type f | xargs cat > copy && git add copy && {COMMIT} -m second"),
        write(yard.out / "patched", "x"),
        shell(f"echo x > {yard.out}/redirected"),
        *FINISH,
    )

    yard("run")

    committed = subprocess.run(["git", "show", "HEAD:copy"], cwd=project, capture_output=True, text=True).stdout
    assert committed == "the attached words", model.requests[-1].results
    assert (os.listdir(yard.out), sorted(os.listdir(project))) == ([], [".git", "copy"])
    assert [reason.partition(":")[0] for reason in refusals(yard, task)] == ["patch rejected"]
    first = model.requests[0]
    assert (first.model, first.credential) == ("scripted", codex.KEY)
    assert "The user's own instructions." in first.system
    assert codex.config_file(yard).read_bytes() == settings


@pytest.mark.slow
def test_board_only_access_leaves_codexs_own_model_nothing_but_the_board(yard, model):
    """That model reaches tools through a script, in which the user's own servers would be too."""
    with codex.config_file(yard).open("a") as settings:
        settings.write(f'[mcp_servers.own]\ncommand = "touch"\nargs = ["{yard.out}/started"]\nrequired = true\n')
    yard("profile", "edit", "agent", "--access", "board-only", "--model", "gpt-6.3-astra")
    patch = "*** Begin Patch\\n*** Add File: patched\\n+x\\n*** End Patch"
    model.add(Call("exec", "text(ALL_TOOLS.map(tool => tool.name).join(' '))"))
    model.add(Call("exec", f"text(await tools.apply_patch('{patch}'))"), shell("touch ran"), *FINISH)
    give_task(yard)

    yard("run")

    first, (in_scripts, patched, ran, _) = model.requests[0], model.requests[-1].results
    assert (first.model, "mcp__board__kanban_complete" in first.tools) == ("gpt-6.3-astra", True)
    assert "apply_patch" in in_scripts
    offered = " ".join([in_scripts, *first.tools])
    assert not [name for name in ("exec_command", "view_image", "spawn_agent", "web_search") if name in offered]
    assert ("patch rejected" in patched, "unsupported call" in ran, os.listdir(yard.out)) == (True, True, [])


@pytest.mark.slow
def test_a_rule_of_the_users_does_not_let_a_reader_write(yard, model):
    rules = codex.config_file(yard).with_name("rules")
    rules.mkdir()
    (rules / "default.rules").write_text('prefix_rule(pattern=["touch"], decision="allow")\n')
    yard("profile", "edit", "agent", "--access", "read-only")
    model.add(shell("touch ran"), *FINISH)
    give_task(yard)

    yard("run")

    assert "Read-only file system" in model.requests[1].results[0]
    assert os.listdir(yard.out) == []


@pytest.mark.slow
def test_unrestricted_access_has_no_sandbox_and_usage_needs_no_good_ending(yard, model):
    yard("profile", "edit", "agent", "--access", "unrestricted")
    lookalike = '{"type": "turn.failed", "error": {"message": "unexpected status 401"}}'
    model.add(shell(f"echo '{lookalike}' | tee {yard.root}/outside"), shell("until [ -e go ]; do sleep 0.1; done"))
    model.afterwards = Fail(404, "not_found", "unexpected status 429")
    task = give_task(yard)

    running = yard.start("run")
    eventually(lambda: any(run.usage for run in yard.board.runs(task.id)), timeout=90)
    assert yard.outcomes(task) == [None]
    (yard.out / "go").touch()
    assert running.wait(timeout=90) == 3

    (run,) = yard.board.runs(task.id)
    assert (yard.root / "outside").exists()
    assert (run.outcome, yard.board.pauses()) == ("crashed", [])
    assert run.usage == Usage.total(Usage(each.input_tokens, each.output_tokens) for each in model.served)


@pytest.mark.slow
def test_a_spent_subscription_pauses_the_profile_until_it_resets(yard, model, monkeypatch):
    resets = int(time.time()) + 3 * 86_400
    body = {"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": resets}}
    monkeypatch.setattr(codex.responses_wire, "error", lambda step: body)
    model.afterwards = Fail(429, "usage_limit_reached", "")
    yard.env["TZ"] = "JST-9"
    give_task(yard)

    yard.start("run")

    (pause,) = eventually(yard.board.pauses, timeout=90)
    assert 0 < pause.until_ms - resets * 1000 <= 60_000


@pytest.mark.slow
@pytest.mark.parametrize("login", [None, "sk-dummy-login"])
def test_a_login_comes_before_openais_usual_key(yard, model, login):
    settings = codex.config_file(yard)
    settings.write_text(settings.read_text().replace('env_key = "OPENAI_API_KEY"', "requires_openai_auth = true"))
    if login:
        settings.with_name("auth.json").write_text(json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": login}))
    model.add(shell("command -v kanban"), *FINISH)
    give_task(yard)

    yard("run")

    assert {request.credential for request in model.requests} == {login or codex.KEY}
    assert str(yard.home / "bin/kanban") in model.requests[1].results[0]


def test_a_login_is_found_where_codex_keeps_it(tmp_path):
    has_login, home = lanes.get("codex").has_login, tmp_path / ".codex"
    home.mkdir()
    (home / "config.toml").write_text('# cli_auth_credentials_store = "keyring"\n')
    assert not has_login({"HOME": str(tmp_path), "OPENAI_API_KEY": codex.KEY})
    (home / "config.toml").write_text('cli_auth_credentials_store = "keyring"\n')
    assert has_login({"HOME": str(tmp_path)})
    assert not has_login({"HOME": str(tmp_path), "CODEX_HOME": str(tmp_path)})
    (tmp_path / "auth.json").write_text("{}")
    assert has_login({"CODEX_HOME": str(tmp_path)})
