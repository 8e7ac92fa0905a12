"""`kanban_remember`: notes that outlast a task, for one profile and tenant."""

import subprocess
import sys

import pytest

from taskyard.config.memory import MOST_BYTES, Memory
from tests.support.mcp_client import Agent


@pytest.fixture
def file(board, claim):
    return Memory(board.home.profiles.directory("coder"), None).prepare()


def test_a_note_is_added_once_replaced_and_forgotten(worker, file):
    file.write_bytes(b"\xef\xbb\xbf# By hand\r\n\r\n- Tabs")
    worker("remember", note="Tests run with\n  make check")
    worker("remember", note="- Tests run with make check")
    worker("remember", note="Tabs in Makefiles, 制表符")
    assert file.read_text() == "# By hand\n\n- Tabs\n- Tests run with make check\n- Tabs in Makefiles, 制表符\n"

    assert worker.refusal("remember", forget="Tab")["message"].startswith("2 notes contain")
    assert worker.refusal("remember", note="Lost", forget="spaces")["code"] == "not_found"
    assert worker.refusal("remember", note=" ")["code"] == "invalid_input"
    worker("remember", forget="Tabs")
    left = worker("remember", note="Tests run with just", forget="make check")["bytes_left"]

    assert file.read_text() == "# By hand\n\n- Tabs in Makefiles, 制表符\n- Tests run with just\n"
    assert left == MOST_BYTES - file.stat().st_size


def test_a_full_memory_refuses_more_shows_its_notes_and_can_shrink(worker, file):
    file.write_text(text := "".join(f"- fact {number}: {'x' * 1000}\n" for number in range(10)))

    error = worker.refusal("remember", note="One more")

    assert error["code"] == "limit_exceeded"
    assert "fact 3" in error["message"]
    assert file.read_text() == text
    assert worker("remember", forget="fact 0")["bytes_left"] == 0
    assert worker("remember", forget="fact 1", note="Short")["bytes_left"] > 0


def test_secrets_are_masked(board, claim, file):
    secret = "line one\nline two"
    Agent(board.acting_as(claim.actor._replace(secrets=((secret, "[redacted:KEY]"),))))(
        "remember", note=f"Use {secret}"
    )

    assert file.read_text() == "- Use [redacted:KEY]\n"


def test_an_ended_run_writes_nothing(worker, file):
    worker("complete", summary="Done.")

    assert worker.refusal("remember", note="Too late")["code"] == "stale_run"
    assert not file.exists()


def test_every_tenant_has_a_file_of_its_own(tmp_path):
    tenants = [None, "no-tenant", "acme", "Acme", "ACME", "a/b", "a-b", "a b", "..", "../../x", "é", "e\u0301"]
    tenants += ["客" * 200, "客" * 199, "a" * 200, Memory(tmp_path, "Acme").path.stem.removeprefix("tenant-")]
    for tenant in tenants:
        with (memory := Memory(tmp_path, tenant)).locked():
            memory.change(ascii(tenant), None)

    assert len({path.name.casefold() for path in (tmp_path / "memory").iterdir()}) == len(tenants)
    assert [Memory(tmp_path, tenant).shown() for tenant in tenants] == [f"- {tenant!a}" for tenant in tenants]


def test_concurrent_runs_lose_no_note(yard):
    yard.profile("coder", "true")
    source = """
import sys
from taskyard import Board
from taskyard.board.remembering import remember
board = Board.open()
print(flush=True)
sys.stdin.read()
for number in range(25):
    remember(board, f"{board.actor.task_id} {number}")
"""
    tasks = [yard.board.create("Task", assignee="coder", tenant="acme") for _ in range(3)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    runs = [
        subprocess.Popen([sys.executable, "-c", source], env=yard.env | yard.json("claim", task.id)["env"], **pipes)
        for task in tasks
    ]
    for run in runs:
        run.stdout.readline()
    for run in runs:
        run.stdin.close()

    assert [run.wait() for run in runs] == [0, 0, 0]
    notes = (yard.home / "profiles/coder/memory/tenant-acme.md").read_text().splitlines()
    assert sorted(notes) == sorted(f"- {task.id} {number}" for task in tasks for number in range(25))
