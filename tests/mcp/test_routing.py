PLAN = [
    {"key": "write", "title": "写报告", "assignee": "coder", "parents": ["find"]},
    {"key": "find", "title": "Find sources", "assignee": "coder"},
]


def test_a_plan_is_applied_once_and_its_tasks_can_be_found(board, client):
    first = client("apply", name="report", tasks=PLAN)
    again = client("apply", name="report", tasks=PLAN)
    assert (sorted(first["created"]), again["created"], again["task_ids"]) == (["find", "write"], [], first["task_ids"])
    assert board.links(first["task_ids"]["write"])[0] == [first["task_ids"]["find"]]
    assert [hit["id"] for hit in client("search", query="报告")["hits"]] == [first["task_ids"]["write"]]


def test_an_agents_plan_cannot_read_files_or_make_schedules(board, client):
    for field in ({"body_file": __file__}, {"schedule": "0 9 * * *"}):
        assert "may not" in client.refusal("apply", name="n", tasks=[{"key": "k", "title": "t", **field}])["message"]
    assert (board.list(), board.schedules()) == ([], [])


def test_the_inbox_has_the_question_and_show_says_why_a_task_waits(board, client):
    task = board.block(board.create("Paint").id, "Which colour?")
    assert "Which colour?" in str(client("inbox")["inbox"])
    assert client("show", task_id=task.id)["why"]["code"] == "blocked"
