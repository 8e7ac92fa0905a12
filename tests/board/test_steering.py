import io

import pytest

from taskyard import InvalidInput, LimitExceeded, NotFound, Refused
from tests.support.kernel import add_profiles, exits, kinds, payload, start


@pytest.fixture
def task(board):
    add_profiles(board, "w", "other")
    return board.create("task", body="old", assignee="w", max_retries=5)


def test_an_edit_records_only_what_changed(board, task):
    edited = board.edit(task.id, title="task", body="new", priority=3, max_runtime="2h", max_retries=None)
    assert (edited.body, edited.priority, edited.max_runtime_seconds, edited.max_retries) == ("new", 3, 7200, None)
    assert edited == board.get(task.id)
    assert payload(board, task, "edited") == {"fields": ["body", "max_runtime", "max_retries"]}
    assert payload(board, task, "reprioritized") == {"priority": 3}
    board.edit(task.id, body="new")
    assert len(kinds(board, task)) == 3


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({}, InvalidInput),
        ({"titel": "x"}, InvalidInput),
        ({"title": None}, InvalidInput),
        ({"workspace": "dir:/"}, InvalidInput),
        ({"body": "fine", "title": "x" * 1001}, LimitExceeded),
        ({"body": "fine", "summary": "too early"}, Refused),
    ],
)
def test_a_bad_edit_changes_nothing(board, task, changes, error):
    with pytest.raises(error):
        board.edit(task.id, **changes)
    assert board.get(task.id) == task


def test_a_finished_tasks_hand_off_can_be_corrected(board, task):
    child = board.create("child", parents=[task.id])
    board.complete(task.id)
    board.edit(task.id, result="short", summary="first", metadata={"a": 1})
    board.edit(task.id, summary="second")
    assert 'second\nMetadata: {"a":1}\nResult: short' in board.context(child.id)
    assert len(board.runs(task.id)) == 1


def test_a_time_can_be_set_and_taken_away(board, task):
    assert board.edit(task.id, scheduled_at="2099-01-01").status == "todo"
    assert board.edit(task.id, scheduled_at="2001-01-01").status == "ready"
    board.edit(task.id, scheduled_at="2099-01-01")
    assert board.promote(task.id).status == "ready"


def test_reclaim_and_reassign_stop_the_run_and_spend_no_retry(board, task):
    claim, _ = start(board)
    assert board.reclaim(task.id, reason="circles").status == "ready"
    assert payload(board, task, "reclaimed") == {"manual": True, "reason": "circles", "prev_lock": claim.run.claim_lock}
    assert exits(board, claim).consecutive_failures == 0
    claim, _ = start(board)
    for refused in (board.assign, board.reassign):
        with pytest.raises(Refused, match="--reclaim"):
            refused(task.id, "other")
    board.reassign(task.id, "other", reclaim=True)
    exits(board, claim)
    assert start(board)[0].run.profile == "other"


def test_promote_needs_force_to_pass_unfinished_parents(board, task):
    idea = board.create("idea", triage=True, parents=[task.id])
    assert board.promote(idea.id).status == "todo"
    with pytest.raises(Refused, match="--force"):
        board.promote(idea.id)
    cursor = board.cursor()
    assert (board.promote(idea.id, force=True, dry_run=True).status, board.cursor()) == ("ready", cursor)
    assert (board.promote(idea.id, force=True, reason="not needed").status, board.links(idea.id)) == ("ready", ([], []))
    assert payload(board, idea, "promoted_manual") == {"actor": "user", "reason": "not needed", "forced": True}


def test_cancel_stops_a_task_without_releasing_its_children(board, task):
    child = board.create("child", parents=[task.id])
    start(board)
    cancelled = board.cancel(task.id, reason="obsolete")
    assert (cancelled.status, cancelled.finished, board.runs(task.id)[0].outcome) == ("archived", False, "reclaimed")
    assert board.why(child.id).code == "parent_archived"
    with pytest.raises(Refused, match="it is done"):
        board.cancel(board.complete(board.create("finished").id).id)


def test_a_paused_board_starts_nothing_but_lets_running_work_end(board, task):
    _, worker = start(board)
    waiting = board.create("waiting", assignee="w")
    board.pause(reason="freeze")
    assert worker.complete(summary="s").status == "done"
    with pytest.raises(Refused, match="paused: freeze"):
        board.claim(waiting.id)
    assert (board.resume(), board.resume()) == (True, False)
    assert start(board)[0].task.id == waiting.id


class TestAttachments:
    def test_names_never_clash_or_leave_the_tasks_folder(self, board, task):
        names = ["a.txt", "a.txt", "../../a.txt", "C:\\Users\\报告.pdf", "line\nbreak"]
        added = [board.attach(task.id, io.BytesIO(str(n).encode()), name=name) for n, name in enumerate(names)]
        assert [each.filename for each in added] == ["a.txt", "a (1).txt", "a (2).txt", "报告.pdf", "line_break"]
        assert (added[0].content_type, added[3].content_type) == ("text/plain", "application/pdf")
        folder = board.dir.attachments / task.id
        assert [(folder / each.filename).read_text() for each in board.attachments(task.id)] == list("01234")
        for name in ("..", "/", "x" * 300, None):
            with pytest.raises(InvalidInput):
                board.attach(task.id, io.BytesIO(), name=name)

    def test_one_past_the_limit_is_refused_and_leaves_no_file(self, board, task, tmp_path):
        with (tmp_path / "huge").open("wb") as sparse:
            sparse.truncate(100 * 2**20 + 1)
        with pytest.raises(LimitExceeded, match="100 MiB"):
            board.attach(task.id, tmp_path / "huge")
        with pytest.raises(NotFound, match="not a regular file"):
            board.attach(task.id, "/dev/zero")
        with open("/dev/zero", "rb") as endless, pytest.raises(LimitExceeded):
            board.attach(task.id, endless, name="endless")
        assert list(board.dir.attachments.glob("*/*")) == []

    def test_a_refused_completion_keeps_none_of_its_artifacts(self, board, task):
        waiting = board.create("waits", parents=[task.id])
        with pytest.raises(Refused):
            board.complete(waiting.id, artifacts=[__file__])
        assert list(board.dir.attachments.glob("*/*")) == []

    def test_removing_one_removes_its_file(self, board, task):
        added = board.attach(task.id, __file__)
        assert board.dir.attachment(added) in board.context(board.create("child", parents=[task.id]).id)
        board.remove_attachment(added.id)
        assert (board.attachments(task.id), list(board.dir.attachments.glob("*/*"))) == ([], [])
        with pytest.raises(NotFound):
            board.remove_attachment(added.id)
