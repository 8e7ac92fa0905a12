"""What is particular to Hermes. `test_contract.py` has the rest."""

import json

import pytest

from tests.lanes.harnesses import hermes
from tests.support.script import Call, Fail, Say

pytestmark = pytest.mark.slow


@pytest.fixture
def script(yard):
    with hermes.harness(yard) as harness:
        yield harness.script


def only_run(yard, *flags, expect):
    yard("profile", "create", "agent", "--lane", "hermes", *flags)
    task = yard.board.create("Fix the greeting", assignee="agent", max_retries=1)
    yard("run", expect=expect, timeout=150)
    (run,) = yard.board.runs(task.id)
    return run


def add_settings(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def test_a_hermes_profile_with_another_model_has_our_board_and_not_its_own(yard, script):
    home = yard.root / "user/.hermes"
    url = json.loads((home / "config.yaml").read_text())["model"]["base_url"].removesuffix("/v1")
    hermes.configure(home / "profiles/work", url, model="work")
    add_settings(home / "profiles/work/config.yaml", toolsets=["kanban"])
    theirs = {path: path.read_bytes() for name in ("config.yaml", ".env") for path in home.rglob(name)}
    script.add(Call("kanban_heartbeat"), Fail(400, "invalid_request_error", "No such luck."))

    flags = "--command", "hermes -p work", "--model", "other", "--env", "HERMES_KANBAN_TASK=t_of_hermes"
    run = only_run(yard, *flags, expect=3)

    request = script.requests[0]
    assert (request.model, request.credential) == ("other", "dummy-key-of-work")
    assert "mcp__worker__kanban_complete" in request.tools
    assert [name for name in request.tools if name.startswith("kanban_")] == []
    assert {path: path.read_bytes() for path in theirs} == theirs
    assert (run.outcome, "HTTP 400: No such luck." in run.error) == ("crashed", True)
    assert run.usage[:2] == (1000, 20), "a turn that fails still counts what it used"
    assert "[INFO]" not in yard("log", run.task_id).stdout


@pytest.mark.parametrize("extra", ["acp", "mcp"])
def test_a_missing_extra_is_a_failed_start_that_says_how_to_install_it(yard, script, extra):
    (yard.out / "sitecustomize.py").write_text(f"import sys; sys.modules[{extra!r}] = None")  # Its import now fails.
    run = only_run(yard, "--env", f"PYTHONPATH={yard.out}", expect=3)
    assert (run.outcome, script.requests) == ("spawn_failed", [])
    assert f"its {extra} extra" in run.error
    assert "pip install 'hermes-agent[acp,mcp]'" in run.error


def test_it_works_beside_the_server_that_mcp_install_adds(yard, script):
    script.add(Call("kanban_complete", {"summary": "Done."}), Say("Finished."))
    server = {"command": str(yard.home / "bin/kanban"), "args": ["mcp"]}
    add_settings(yard.root / "user/.hermes/config.yaml", mcp_servers={"board": server})
    assert only_run(yard, expect=0).outcome == "completed"
    assert {"mcp__board__kanban_show", "mcp__worker__kanban_show"} <= set(script.requests[0].tools)
