from pathlib import Path

from tests.support.mcp_client import Agent


def test_only_a_reviewer_is_offered_the_verdict_and_only_an_implementer_the_request(board, claim, worker):
    assert "kanban_request_changes" not in worker.tools()
    assert worker.refusal("request_changes", reason="Mine is wrong.")["code"] == "illegal_move"
    asked = worker("request_review", summary="Ready.", reviewer="critic")
    assert (asked["status"], asked["reviewer"]) == ("review", "critic")

    reviewer = Agent(board.acting_as(board.claim(claim.task.id).actor))
    assert {"kanban_request_changes", "kanban_request_review"} & set(reviewer.tools()) == {"kanban_request_changes"}
    assert reviewer("request_changes", reason="No test.")["status"] == "ready"
    assert board.get(claim.task.id).assignee == "coder"


def test_text_and_bytes_are_attached_as_given(worker):
    worker("attach", filename="notes.md", content="汉字\n")
    worker("attach", filename="raw.bin", content_base64="/wA=\n")
    for bad in ({}, {"content": "a", "content_base64": "YQ=="}, {"content_base64": "not base64!"}):
        assert worker.refusal("attach", filename="bad", **bad)["code"] == "invalid_input"
    listed = worker("attachments")["attachments"]
    assert [Path(each["stored_path"]).read_bytes() for each in listed] == ["汉字\n".encode(), b"\xff\0"]
