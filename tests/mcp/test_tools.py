"""What each tool takes, does and replies."""

import json

import pytest

TASK_KEYS = {
    *("id", "title", "assignee", "status", "tenant", "priority", "workspace_kind", "workspace_path", "created_by"),
    *("created_at", "started_at", "completed_at", "current_run_id", "model_override"),
}


def test_show_gives_the_runs_own_task_by_default(board, claim, worker):
    board.comment(claim.task.id, "Mind the gap.")

    shown = worker("show")

    assert shown.keys() >= {"task", "parents", "children", "comments", "events", "runs", "worker_context"}
    assert shown["task"].keys() >= TASK_KEYS | {"body", "result"}
    assert shown["task"]["body"] == "All of it."
    assert [run["id"] for run in shown["runs"]] == [claim.run.id]
    assert [comment["body"] for comment in shown["comments"]] == ["Mind the gap."]
    assert shown["worker_context"] == board.context(claim.task.id)


def test_list_gives_short_rows_page_by_page(board, client):
    parent = board.create("Parent", priority=1, body="Long. " * 1000)
    children = [board.create(f"Child {number}", parents=[parent.id]).id for number in range(2)]

    page = client("list", limit=2)

    assert page.keys() >= {"tasks", "count", "limit", "truncated", "next_limit", "promoted"}
    assert (page["count"], page["truncated"], page["next_limit"]) == (2, True, 4)
    row = page["tasks"][0]
    assert row.keys() >= TASK_KEYS | {"project_id", "parents", "children", "parent_count", "child_count"}
    assert (row["id"], sorted(row["children"]), row["child_count"]) == (parent.id, sorted(children), 2)
    assert len(json.dumps(row)) < 500
    rest = client("list", limit=2, offset=page["next_offset"])
    assert ([task["id"] for task in rest["tasks"]], rest["truncated"]) == (children[1:], False)


def test_list_filters(board, client):
    board.create("Mine", assignee="coder", tenant="north")
    board.archive(board.create("Old").id)
    board.block(board.create("Stuck").id, "Which?")

    def titles(**filters):
        return [task["title"] for task in client("list", **filters)["tasks"]]

    assert titles() == ["Mine", "Stuck"]
    assert titles(include_archived=True) == ["Mine", "Old", "Stuck"]
    assert titles(assignee="coder") == titles(tenant="north") == ["Mine"]
    assert client("list", status="blocked")["tasks"][0]["block_reason"] == "Which?"


def test_complete_stores_the_hand_off(board, claim, worker, tmp_path):
    report = board.dir.workspaces / claim.task.id / "report.md"
    report.parent.mkdir(parents=True)
    report.write_text("Findings")
    made = worker("create", title="Next", assignee="coder", parents=[claim.task.id])["task_id"]

    reply = worker(
        "complete",
        summary="完成",
        result="ok",
        metadata={"n": [1, None]},
        artifacts=["report.md"],
        created_cards=[made],
    )

    assert reply.items() >= {"ok": True, "task_id": claim.task.id, "run_id": claim.run.id}.items()
    done = board.show(claim.task.id)
    assert (done.task.result, done.runs[0].summary, done.runs[0].metadata) == ("ok", "完成", {"n": [1, None]})
    assert [file.filename for file in done.attachments] == ["report.md"]
    assert board.get(made).status == "ready"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"summary": " "}, "summary"),
        ({"summary": "Done.", "artifacts": ["missing.md"]}, "missing.md"),
        ({"summary": "Done.", "created_cards": ["t_00000000"]}, "t_00000000"),
    ],
)
def test_a_refused_completion_leaves_the_run_open(worker, arguments, named):
    assert named in worker.refusal("complete", **arguments)["message"]
    assert worker("complete", summary="Done.")["status"] == "done"


def test_block_asks_and_unblock_releases(board, claim, worker, client):
    own = {"ok": True, "task_id": claim.task.id}

    reply = worker("block", reason="Which colour?")

    assert reply.items() >= (own | {"run_id": claim.run.id, "status": "blocked", "block_kind": "needs_input"}).items()
    assert board.get(claim.task.id).block_reason == "Which colour?"
    assert client("unblock", task_id=claim.task.id) == own | {"status": "ready"}


def test_a_worker_waits_for_a_helper_as_its_guidance_says(board, claim, worker):
    helper = worker("create", title="Look it up", assignee="coder")["task_id"]

    link = worker("link", parent_id=helper, child_id=claim.task.id)
    waiting = worker("block", reason="I need the facts.", kind="dependency")

    assert link.items() >= {"ok": True, "parent_id": helper, "child_id": claim.task.id, "gated": True}.items()
    assert (waiting["status"], waiting["block_kind"]) == ("todo", "dependency")
    board.complete(helper, summary="The facts.")
    assert board.get(claim.task.id).status == "ready"


def test_heartbeat_and_comment(board, claim, worker):
    own = {"ok": True, "task_id": claim.task.id}

    assert worker("heartbeat", note="Half way") == own
    reply = worker("comment", body="A note.")

    shown = board.show(claim.task.id)
    assert [event.payload for event in shown.events if event.kind == "heartbeat"] == [{"note": "Half way"}]
    assert reply == own | {"comment_id": shown.comments[0].id}
    assert (shown.comments[0].author, shown.comments[0].body) == ("coder", "A note.")


def test_create_passes_each_parameter_on(board, claim, client, tmp_path):
    fields = {
        "title": "More",
        "assignee": "coder",
        "body": "In full.",
        "tenant": "north",
        "priority": 3,
        "workspace_path": str(tmp_path),
        "shared": True,
        "idempotency_key": "once",
        "max_runtime_seconds": 90,
        "max_retries": 4,
        "skills": ["sql"],
        "reviewer": "critic",
    }

    reply = client("create", parents=[claim.task.id], scheduled_at="2031-01-01T00:00:00Z", **fields)

    assert reply.items() >= {"ok": True, "status": "todo", "subscribed": False, "gated": True}.items()
    made = board.as_json(board.get(reply["task_id"]))
    assert made.items() >= (fields | {"workspace_kind": "dir", "scheduled_at": 1_924_992_000}).items()
    assert client("create", **fields)["task_id"] == reply["task_id"]
    assert client("create", title="Idea", assignee="coder", triage=True)["status"] == "triage"


def test_create_warns_of_an_assignee_with_no_profile(client):
    assert "nobdy" in " ".join(client("create", title="Lost", assignee="nobdy")["warnings"])


@pytest.mark.parametrize(
    ("verb", "arguments", "named"),
    [
        ("complete", {"summary": "Done.", "sumary": "x"}, "sumary"),
        ("complete", {"summary": "Done.", "sumary": None}, "sumary"),
        ("complete", {"summary": 5}, "summary"),
        ("complete", {"summary": "Done.", "metadata": "{}"}, "metadata"),
        ("complete", {"summary": "Done.", "artifacts": "a.md"}, "artifacts"),
        ("block", {}, "reason"),
        ("block", {"reason": None}, "reason"),
        ("block", {"reason": "Why?", "kind": "hold"}, "kind"),
        ("create", {"title": "x", "assignee": "coder", "priority": True}, "priority"),
        ("create", {"title": "x", "assignee": "coder", "triage": "no"}, "triage"),
        ("create", {"title": "x", "assignee": "coder", "parents": [1]}, "parents.0"),
        ("list", {"limit": 201}, "limit"),
        ("list", {"status": "finished"}, "status"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(board, orchestrator, verb, arguments, named):
    before = board.cursor()

    error = orchestrator.refusal(verb, **arguments)

    assert error["code"] == "invalid_input"
    assert error["message"].startswith(f"{named}: ")
    assert board.cursor() == before


def test_an_unknown_tool_is_refused_by_name(worker):
    assert "kanban_finish" in worker.refusal("finish")["message"]


def test_null_means_left_out(worker):
    assert worker("create", title="More", assignee="coder", parents=None, priority=None, body=None)["status"] == "ready"


def test_schemas_are_compact(orchestrator):
    tools = orchestrator.tools()

    for tool in tools.values():
        assert tool.description
        assert tool.input_schema.keys() <= {"type", "properties", "required", "additionalProperties"}
        for parameter in tool.input_schema["properties"].values():
            assert isinstance(parameter["type"], str)
            assert parameter.keys() <= {"type", "description", "enum", "items", "default", "minimum", "maximum"}
            assert parameter.get("default", "absent")
    assert tools["kanban_create"].input_schema["required"] == ["title", "assignee"]
    assert "title" in tools["kanban_create"].input_schema["properties"]
    assert len(json.dumps([tool.input_schema for tool in tools.values()])) < 400 * len(tools)


def test_schemas_fit_the_actor(worker, client):
    own, named = (agent.tools()["kanban_show"].input_schema for agent in (worker, client))

    assert (list(own["properties"]), own.get("required")) == (["task_id"], None)
    assert (sorted(named["properties"]), named["required"]) == (["board", "task_id"], ["task_id"])
    assert "your own task" not in json.dumps([tool.input_schema for tool in client.tools().values()])
