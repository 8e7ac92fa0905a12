import pytest

from taskyard import Actor, Forbidden, InvalidInput, LimitExceeded, NotFound, Refused
from taskyard.board import creating
from tests.support.kernel import add_profiles, dispatcher_of, exits, kinds, payload, set_settings, start


def test_a_new_task_is_ready_and_has_its_event(board):
    task = board.create(
        "  Write it  ", assignee="Writer", tenant="acme", priority=-3, max_runtime="1h30m", skills="tdd"
    )
    assert board.get(task.id) == task
    assert (task.title, task.status, task.assignee, task.priority) == ("Write it", "ready", "writer", -3)
    assert (task.max_runtime_seconds, task.skills, task.created_by) == (5400, ["tdd"], "user")
    assert payload(board, task, "created") == {"assignee": "writer", "status": "ready", "parents": [], "tenant": "acme"}


def test_people_may_shorten_an_id_and_use_any_case(board):
    task = board.create("a")
    for spelling in (task.id.upper(), task.id[:6], task.id[2:], f" {task.id} "):
        assert board.get(spelling).id == task.id
    for wrong in ("t_", "%", "t_zzzz", task.id + "0"):
        with pytest.raises(NotFound):
            board.get(wrong)


def test_an_ambiguous_prefix_names_the_candidates(board, monkeypatch):
    ids = iter(["t_aa000001", "t_aa000002"])
    monkeypatch.setattr(creating, "fresh_ids", lambda tx, count: [next(ids)])
    board.create("a"), board.create("b")
    with pytest.raises(NotFound, match="t_aa000001, t_aa000002"):
        board.get("aa")


def test_a_drawn_id_that_is_taken_is_drawn_again(board, monkeypatch):
    first = board.create("a")
    draws = iter([bytes.fromhex(first.id[2:]), b"\0\0\0\1"])
    with monkeypatch.context() as patch:
        patch.setattr(creating.os, "urandom", lambda count: next(draws))
        assert board.create("b").id == "t_00000001"


def test_an_idempotency_key_names_one_task_for_ever(board):
    first = board.create("nightly", idempotency_key="k")
    board.archive(first.id)
    cursor = board.cursor()
    again = board.create("another title", idempotency_key="k")
    assert (again.id, again.status, board.cursor()) == (first.id, "archived", cursor)


@pytest.mark.parametrize(
    ("fields", "error", "named"),
    [
        ({"title": "  "}, Refused, "title is empty"),
        ({"title": "x" * 1001}, LimitExceeded, "1,000 characters"),
        ({"title": 7}, InvalidInput, "must be text"),
        ({"body": "é" * (2**19 + 1)}, LimitExceeded, "1 MiB"),
        ({"body": "a\0b"}, InvalidInput, "NUL"),
        ({"body": "\udc80"}, InvalidInput, "UTF-8"),
        ({"workspace": "dir:../x"}, InvalidInput, "relative"),
        ({"workspace": "cloud"}, InvalidInput, "cloud"),
        ({"shared": True}, InvalidInput, "dir:"),
        ({"priority": "high"}, InvalidInput, "priority"),
        ({"priority": 2**63}, InvalidInput, "priority"),
        ({"max_retries": 0}, InvalidInput, "max_retries"),
        ({"max_runtime": "soon"}, InvalidInput, "max_runtime"),
        ({"asignee": "a"}, InvalidInput, "asignee.*Did you mean assignee"),
        ({"parents": ["t_00000000"]}, NotFound, "t_00000000"),
        ({"parents": ["x"] * 10_001}, LimitExceeded, "10,000"),
        ({"hold": "why", "triage": True}, InvalidInput, "Choose one"),
    ],
)
def test_bad_input_is_refused_by_name_and_leaves_nothing(board, fields, error, named):
    with pytest.raises(error, match=named):
        board.create(**{"title": "ok", **fields})
    assert (board.list(archived=True), board.cursor()) == ([], 0)


def test_input_at_the_limits_is_kept_whole(board):
    task = board.create("题" * 1000, body="x" * 2**20)
    assert board.get(task.id) == task
    assert (len(task.title), len(task.body)) == (1000, 2**20)


def test_a_home_relative_workspace_is_made_absolute(board, monkeypatch):
    monkeypatch.setenv("HOME", "/somewhere")
    assert board.create("a", workspace="dir:~/vault/").workspace_path == "/somewhere/vault"


class TestTasksThatRunsCreate:
    @pytest.fixture(autouse=True)
    def _profile(self, board):
        add_profiles(board, "w")

    def test_they_inherit_the_tenant_and_record_their_author(self, board):
        origin = board.create("origin", assignee="w", tenant="acme")
        _, worker = start(board)
        made = worker.create("helper")
        assert (made.tenant, made.created_by, made.origin_id) == ("acme", "w", origin.id)
        for fields in ({"tenant": "other"}, {"created_by": "user"}, {"max_runs": 1000}):
            with pytest.raises(Forbidden):
                worker.create("x", **fields)

    def test_a_run_creates_at_most_fifty(self, board):
        board.create("origin", assignee="w")
        _, worker = start(board)
        for number in range(50):
            worker.create(str(number), idempotency_key=str(number))
        assert worker.create("a replay is free", idempotency_key="0").title == "0"
        with pytest.raises(LimitExceeded, match="50"):
            worker.create("one more")

    def test_the_line_ends_at_depth_five(self, board):
        board.create("root", assignee="w")
        for _ in range(5):
            claim, worker = start(board)
            worker.create("deeper", assignee="w")
            exits(board, claim, "completed")
        with pytest.raises(LimitExceeded, match="depth of 5"):
            start(board)[1].create("too deep")

    def test_they_may_name_only_permitted_directories(self, board, tmp_path):
        own, permitted = tmp_path / "own", tmp_path / "permitted"
        own.mkdir()
        (own / "escape").symlink_to(tmp_path)
        set_settings(board, permitted_dirs=[str(permitted)])
        board.create("origin", assignee="w", workspace=f"dir:{own}")
        _, worker = start(board)
        for allowed in (own, own / "sub", permitted / "a"):
            assert worker.create("x", workspace=f"dir:{allowed}").workspace_path == str(allowed)
        for refused in (tmp_path, own / "escape", own / "..", f"{permitted}-not"):
            with pytest.raises(Forbidden, match="permitted_dirs"):
                worker.create("x", workspace=f"dir:{refused}")

    def test_a_family_shares_its_runs_until_a_person_grants_more(self, board):
        set_settings(board, max_family_runs=2)
        board.create("root", assignee="w")
        claim, worker = start(board)
        first, second = worker.create("1", assignee="w"), worker.create("2", assignee="w")
        exits(board, claim, "completed")
        exits(board, start(board)[0], "completed")
        assert board.get(first.id).status == "done"
        held = dispatcher_of(board).start_next()
        assert (held.id, held.status, held.block_kind) == (second.id, "blocked", "hold")
        assert kinds(board, second)[-1] == "gave_up"
        with pytest.raises(Forbidden):
            board.acting_as(Actor.client("planner")).unblock(second.id)
        board.unblock(second.id)
        assert start(board)[0].task.id == second.id
