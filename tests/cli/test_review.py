"""Review and a person's verbs, with real workers."""

from pathlib import Path

import pytest

from tests.support.yard import eventually, is_alive

pytestmark = pytest.mark.slow


def test_a_reviewer_sees_the_implementers_workspace_and_its_correction_reaches_the_rework(yard):
    coder = """
        grep -q 'needs a title' && echo '# Title' > page.md || echo draft > page.md
        kanban request-review --summary 'Wrote page.md' --reviewer critic
    """
    critic = """
        grep -q 'You are the reviewer of this task' || exit 9
        grep -q Title page.md && kanban complete --summary fine || kanban request-changes It needs a title
    """
    yard.profile("critic", critic, finish="tool")
    task = yard.board.create("page", assignee=yard.profile("coder", coder, finish="tool"), max_retries=1)
    yard("run")
    assert yard.outcomes(task) == ["review_requested", "changes_requested", "review_requested", "completed"]
    assert Path(yard.json("attachments", task.id)[0]["stored_path"]).read_text() == "# Title\n"


def test_a_worker_that_always_asks_for_review_runs_once_then_waits_for_a_person(yard):
    task = yard.board.create("task", assignee=yard.profile("w", "kanban request-review --summary s", finish="tool"))
    assert f"kanban approve {task.id}" in yard("run", expect=3).stdout
    assert yard.outcomes(task) == ["review_requested"]
    yard("request-changes", task.id, "Try", "again")
    yard("run", expect=3)
    yard("reopen-review", task.id, "--reason", "Once more")
    yard("run", expect=3)
    assert yard("approve", task.id).stdout == f"Approved {task.id}\n"
    yard("wait", task.id)


def test_reassigning_and_cancelling_stop_real_workers(yard):
    for name in ("a", "b"):
        yard.profile(name, 'echo $$ > "$OUT/$KANBAN_PROFILE"; sleep 600')
    task = yard.board.create("task", assignee="a")
    yard.serve()
    first = int(yard.written("a"))
    yard("reassign", task.id, "b", "--reclaim")
    second = int(yard.written("b"))
    assert not is_alive(first)
    yard("cancel", task.id)
    eventually(lambda: not is_alive(second))


def test_edit_promote_and_attach(yard):
    task = yard.json("create", "idea", "--triage", "--max-retries", "4")["id"]
    edited = yard.json("edit", task, "--title", "none", "--body", "-", "--max-retries", "none", input="piped")
    assert (edited["title"], edited["body"], edited["max_retries"]) == ("none", "piped", None)
    promoted = {"task_id": task, "promoted": True, "dry_run": False, "forced": False, "reason": "go on", "error": None}
    assert yard.json("promote", task, "go", "on") == promoted
    assert [each["promoted"] for each in yard.json("promote", task, "--ids", "t_00000000", expect=1)] == [False] * 2
    added = yard.json("attach", task, "-", "--name", "raw.bin", input=b"\xff\0")
    assert Path(added["stored_path"]).read_bytes() == b"\xff\0"
    yard("attach-rm", added["id"])
    assert yard.json("attachments", task) == []
