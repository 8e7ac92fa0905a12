import os
import time
from pathlib import Path

import pytest

from taskyard import Refused
from tests.support.keeping import contents
from tests.support.kernel import kinds
from tests.support.yard import eventually

DAY = 86_400


def test_only_old_events_and_logs_of_closed_tasks_go(board, full, clock):
    unfinished = Path(board.dir.log(board.claim(full.parent).run))
    board.block(full.parent, "a question")
    log = Path(board.dir.log(full.run))
    for path in (unfinished, part := Path(f"{log}.3"), notes := board.dir.logs / "notes.txt"):
        path.touch()
    clock.advance(29 * DAY)
    assert board.gc() == (0, [], [], [], [])
    board.comment(full.done, "recent")
    clock.advance(2 * DAY)
    before, old = contents(board), len(kinds(board, board.get(full.done))) - 1
    assert board.gc(event_retention_days=60, log_retention_days=60) == (0, [], [], [], [])
    assert board.gc(dry_run=True) == (old, [log, part], [], [], [])
    assert (contents(board), log.exists(), board.events(1).events[0].id) == (before, True, 2)
    assert board.gc() == (old, [log, part], [], [], [])
    assert kinds(board, board.get(full.done)) == ["commented"]
    assert len(contents(board)["events"]) == len(before["events"]) - old
    assert contents(board) | {"events": []} == before | {"events": []}
    assert set(board.dir.logs.iterdir()) == {unfinished, notes}


def test_a_cursor_that_may_have_missed_events_must_resync_but_a_read_from_the_start_need_not(board):
    kept = [board.create(str(number)).id for number in range(5)]
    behind = board.cursor()
    board.archive(board.create("closed").id)
    level = board.cursor()
    kept.append(board.create("newer").id)
    board.gc(event_retention_days=0)
    for cursor in (behind, level - 1, board.cursor() + 1):
        with pytest.raises(Refused) as refusal:
            board.events(cursor)
        assert refusal.value.code == "resync"
    assert [event.task_id for event in board.events(level).events] == kept[-1:]
    seen, cursor = [], 0
    while (page := board.events(cursor, limit=2)).events:
        seen, cursor = seen + [event.task_id for event in page.events], page.cursor
    assert (seen, cursor) == (kept, board.cursor())


def test_a_stray_file_goes_only_when_it_cannot_be_in_flight_and_no_link_is_followed(board, full, clock, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (precious := outside / "precious").write_text("mine")
    (board.dir.attachments / "t_00000000").symlink_to(outside)
    (board.dir.logs / f"{full.done}.9.log").symlink_to(precious)
    os.utime(precious, (0, 0))
    os.link(precious, stray := board.dir.attachments / full.done / "stray")
    (staging := board.home.boards / ".staging.dead").mkdir()
    (in_use := board.dir.attachments / "t_11111111").mkdir()
    (in_use / "work").touch()
    board.create("works there", workspace=f"dir:{in_use}")
    clock.wall = int(time.time() * 1000)
    assert board.gc().strays == []
    clock.advance(2 * DAY)
    assert board.gc(log_retention_days=0).strays == [stray, staging]
    assert (precious.read_text(), (in_use / "work").exists(), stray.exists()) == ("mine", True, False)
    assert len(list((board.dir.attachments / full.done).iterdir())) == 2


def test_an_undeclared_report_survives_gc_for_the_stated_time_and_a_dir_workspace_for_ever(yard):
    yard.profile("w", "echo findings > report.md; ln -s $OUT out; echo finished")
    (yard.out / "precious").touch()
    task = yard.json("create", "scratch", "--assignee", "w")
    yard("create", "in place", "--assignee", "w", "--workspace", f"dir:{yard.root / 'project'}")
    yard("run")
    everything = ("gc", "--event-retention-days", "0", "--log-retention-days", "0")
    assert len(yard.json(*everything)["logs"]) == 2
    (report,) = yard.board.dir.trash.glob(f"{task['id']}.*/report.md")
    assert report.read_text() == "findings\n"
    assert yard("tail", task["id"]).stdout == ""
    old = report.parent.rename(report.parent.with_suffix(f".{int(time.time()) - 8 * DAY}"))
    assert str(old) in yard("gc", "--dry-run").stdout
    assert yard.json("gc")["trash"] == [str(old)]
    assert not old.exists()
    assert (yard.out / "precious").exists()
    assert (yard.root / "project/report.md").exists()


def test_watch_says_so_when_a_restore_passes_it_and_goes_on_from_the_new_cursor(yard):
    yard("create", "first")
    backup = yard.json("backup")["path"]
    watch = yard.start("watch")
    eventually(lambda: "Watching" in watch.output())
    yard("restore", backup)
    assert watch.wait(30) == 1
    assert f"Resync: read the board again, then follow from {yard.board.cursor()}" in watch.output()
    again = yard.start("watch", "--since", yard.board.cursor())
    task = yard.board.create("second")
    eventually(lambda: task.id in again.output())


def test_a_stored_conversation_goes_with_the_logs_of_its_closed_task(board, clock):
    closed, open_ = board.complete(board.create("closed").id), board.create("open")
    for task in (closed, open_):
        (board.dir.conversations / task.id).mkdir(parents=True)
    assert board.gc().trash == []
    clock.advance(31 * 86_400)
    board.gc()
    assert [path.name for path in board.dir.conversations.iterdir()] == [open_.id]
