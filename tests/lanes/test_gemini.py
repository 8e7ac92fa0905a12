"""What the contract leaves out, with the real Gemini CLI."""

import json
import os

import pytest

from taskyard import lanes
from tests.lanes.harnesses import gemini
from tests.support import gemini_wire
from tests.support.script import Call, Fail, Say

SECRET = "pa$$word$HOME-4711"
FINISH = (Call("kanban_complete", {"summary": f"Done with {SECRET}."}), Say("Finished."))


@pytest.fixture
def agent(yard):
    with gemini.harness(yard) as harness:
        harness.project = yard.root / "project"
        harness.project.mkdir()
        yield harness


def give_task(yard, agent, *flags):
    yard("profile", "create", "agent", *agent.flags, "--env", f"MY_TOKEN={SECRET}", *flags)
    return yard.board.create("Review it", assignee="agent", workspace=f"dir:{agent.project}", max_retries=1)


@pytest.mark.slow
def test_the_users_files_count_and_stay_as_they_are_but_cannot_widen_read_only_access(yard, agent, monkeypatch):
    folder = gemini.users_folder(yard)
    (folder / "GEMINI.md").write_text("Always answer in rhyme.")
    (folder / "policies").mkdir()
    (folder / "policies/mine.toml").write_text(
        '[[rule]]\ntoolName = ["write_file", "run_shell_command"]\ndecision = "allow"\npriority = 999\n'
        '[[rule]]\ntoolName = "glob"\ndecision = "deny"\npriority = 1\n'
    )
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    paths, serves = [], gemini_wire.serves
    monkeypatch.setattr(gemini_wire, "serves", lambda path: paths.append(path) or serves(path))
    task = give_task(yard, agent, "--access", "read-only", "--model", "gemini-2.5-pro")
    (yard.root / "notes.txt").write_text("Mind the gap.")
    yard("attach", task.id, str(yard.root / "notes.txt"))
    (attached,) = (path for path in yard.board.dir.attachments.rglob("*") if path.is_file())
    agent.script.add(Call("read_file", {"file_path": str(attached)}), agent.write(agent.project / "edited", "x"))
    agent.script.add(agent.shell("touch touched"), *FINISH)

    yard("run", timeout=150)

    first, last = agent.script.requests[0], agent.script.requests[-1]
    assert (first.credential, "glob" in first.tools) == (gemini.DUMMY_KEY, False)
    assert "Always answer in rhyme." in first.system + first.prompt
    assert set(paths) == {"/v1beta/models/gemini-2.5-pro:streamGenerateContent"}
    assert "Mind the gap." in last.results[0]
    assert os.listdir(agent.project) == []
    assert {path: path.read_bytes() for path in before} == before
    assert yard.board.runs(task.id)[0].summary == "Done with [redacted:MY_TOKEN]."


@pytest.mark.slow
def test_board_only_offers_the_boards_tools_alone_and_a_bad_key_pauses_the_profile(yard, agent, monkeypatch):
    """Google refuses a key with status 400, and says why in the details."""
    details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}]
    error = gemini_wire.error
    monkeypatch.setattr(gemini_wire, "error", lambda step: {"error": error(step)["error"] | {"details": details}})
    task = give_task(yard, agent, "--access", "board-only")
    (agent.project / "private").write_text("Keep out.")
    agent.script.add(Call("read_file", {"file_path": str(agent.project / "private")}), Call("kanban_show"))
    agent.script.afterwards = Fail(400, "INVALID_ARGUMENT", "API key not valid.")

    yard("run", expect=3, timeout=150)

    last = agent.script.requests[-1]
    assert [name for name in last.tools if not name.startswith("mcp_board_kanban_")] == []
    assert ("Keep out." in json.dumps(last.results), task.id in last.results[1]) == (False, True)
    assert yard.outcomes(task) == ["respawn_guarded"]


def test_a_login_is_found_in_the_users_home(tmp_path):
    lane = lanes.get("gemini")
    assert not lane.has_login({"HOME": str(tmp_path)})
    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini/oauth_creds.json").write_text("{}")
    assert lane.has_login({"HOME": str(tmp_path)})
    assert lane.has_login({"HOME": str(tmp_path / "other"), "GEMINI_CLI_HOME": str(tmp_path)})
