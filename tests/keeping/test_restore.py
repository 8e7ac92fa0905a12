import gzip
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from taskyard import Board, Refused, StorageError
from taskyard.board.transfer import installing
from taskyard.config import boardinfo
from taskyard.model.errors import BadFile
from tests.support.keeping import contents, fill
from tests.support.kernel import sql
from tests.support.yard import eventually

pytestmark = pytest.mark.slow

DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "header": lambda path: path.write_bytes(b"garbled header!!" + path.read_bytes()[16:]),
    "last pages": lambda path: path.write_bytes(path.read_bytes()[:-8192] + b"\xff" * 8192),
    "a row's text": lambda path: path.write_bytes(path.read_bytes().replace(b'{"assignee"', b'\xff"assignee"')),
    "missing": Path.unlink,
}


def titles(yard, *words):
    return [task["title"] for task in yard.json("list", *words)]


def python(yard, source, **options):
    return subprocess.Popen([sys.executable, "-c", textwrap.dedent(source)], env=yard.env, text=True, **options)


def test_a_restore_puts_back_the_backup_and_keeps_what_it_replaces(board, full):
    then, backup = contents(board), board.backup().path
    assert (backup.parent.name, backup.stat().st_mode & 0o777) == ("backups", 0o600)
    board.comment(board.create("later").id, "later")
    (board.dir.attachments / full.done / "empty").write_bytes(b"changed")
    sql(board, "UPDATE attachments SET size = 7 WHERE size = 0")
    Path(board.dir.log(full.run)).unlink()
    boardinfo.write(board.dir.path, boardinfo.BoardInfo(icon="x"))
    now = contents(board)
    kept = board.restore(backup).replaced
    assert contents(board) == then
    assert Path(board.dir.log(full.run)).read_bytes() == b"not UTF-8: \xff\n"
    assert boardinfo.read(board.dir.path)[:3] == ("Kept", None, None)
    assert list(kept.parent.iterdir()) == [kept]
    board.restore(kept)
    assert contents(board) == now


def test_no_cursor_from_before_a_restore_goes_on_as_if_nothing_had_happened(board, full):
    backup = board.backup().path
    cursors = [1, board.cursor()]
    for _ in range(2):
        board.create("later")
        cursors.append(board.cursor())
        board.restore(backup)
        fresh = board.cursor()
        created = [board.create(str(number)).id for number in range(5)]
        assert [event.task_id for event in board.events(fresh).events] == created
        for cursor in cursors:
            with pytest.raises(Refused, match="Resync"):
                board.events(cursor)


def test_search_follows_a_restore_and_sees_what_gc_passed(board, full):
    backup = board.backup().path
    board.create("zebra")
    assert len(board.search("zebra")) == 1
    board.restore(backup)
    assert (len(board.search("zebra")), len(board.search("child"))) == (0, 1)
    board.complete(board.create("giraffe").id, summary="done")
    board.gc(event_retention_days=0)
    assert len(board.search("giraffe")) == 1


def test_a_bad_backup_touches_nothing(board, full, tmp_path):
    data, before = board.backup().path.read_bytes(), contents(board)
    for spoiled in (data[:-4], data[: len(data) // 2], data[:-8] + bytes(4) + data[-4:], data[:300] + data[310:], b""):
        (tmp_path / "bad.gz").write_bytes(spoiled)
        with pytest.raises(BadFile, match=r"bad\.gz, line"):
            board.restore(tmp_path / "bad.gz")
    assert contents(board) == before
    assert not (board.dir.path / "replaced").exists()


def test_a_backup_that_would_not_restore_is_not_kept(board, full):
    sql(board, "INSERT INTO links (parent_id, child_id) VALUES (?, ?)", (full.child, full.parent))
    with pytest.raises(StorageError, match=r"would not restore.*cycle"):
        board.backup()
    assert not list((board.home.path / "backups").iterdir())


def test_a_restore_waits_for_claims_and_for_another_restore_and_minds_the_name(board, full):
    backup = board.backup().path
    with installing.alone(board), pytest.raises(Refused, match="at work"):
        board.restore(backup)
    with pytest.raises(Refused, match="backup of board default"):
        board.on("other").restore(backup)
    board.on("other").restore(backup, from_any_board=True)
    assert contents(board.on("other")) == contents(board)
    board.claim(full.parent)
    with pytest.raises(Refused, match=f"live worker .on {full.parent}"):
        board.restore(backup)
    assert not list((board.dir.path / "replaced").iterdir())


def test_a_write_during_a_restore_is_in_the_copy_that_it_keeps(board, full, monkeypatch):
    backup, write, late = board.backup().path, installing.writing.write_backup, []

    def write_then_change(*arguments):
        write(*arguments)
        late.append(late or board.create("late"))

    with monkeypatch.context() as patch:
        patch.setattr(installing.writing, "write_backup", write_then_change)
        kept = board.restore(backup).replaced
    assert late[0].id.encode() in gzip.decompress(kept.read_bytes())
    assert list(kept.parent.iterdir()) == [kept]


def test_no_secret_and_no_live_database_is_read(yard):
    yard.profile("w", "echo $KEY", env={"KEY": "hush-hush-1234"})
    yard("create", "work", "--assignee", "w")
    yard("run")
    done = yard.json("backup", yard.out)
    assert done["counts"]["log"] == 1
    assert b"hush-hush" not in gzip.decompress(Path(done["path"]).read_bytes())
    assert "is a board's database" in yard("restore", yard.board.dir.database, expect=1).stderr


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_board_comes_back_and_its_remains_are_kept(yard, damage):
    with Board.open(home=yard.home) as board:
        board.home.profiles.create("w", {"command": "true"}, {}, lambda profile: None)
        fill(board, yard.root)
        then, backup, path = contents(board), board.backup().path, board.dir.database
        board.create("later")
        cursor = board.cursor()
    DAMAGE[damage](path)
    remains = path.exists() and path.read_bytes()
    if damage in ("emptied", "missing"):
        path.with_name("kanban.db-wal").write_bytes(b"the last writes")
    if damage != "last pages":  # Those hold indexes, which a backup may not need.
        assert "damaged" in yard("backup", expect=1).stderr
    kept = Path(yard.json("restore", backup)["replaced"])
    assert ((kept / "kanban.db").exists() and (kept / "kanban.db").read_bytes()) == remains
    if damage in ("emptied", "missing"):
        assert (kept / "kanban.db-wal").read_bytes() == b"the last writes"
    assert len(list(kept.glob("attachments/*/*"))) == 2
    assert contents(yard.board) == then
    assert sql(yard.board, "PRAGMA integrity_check") == [("ok",)]
    yard.board.create("one")
    assert "resync" in yard("watch", "--since", cursor, "--json", expect=1).stderr


@pytest.mark.parametrize("damage", ["DROP SCHEMA {} CASCADE", "DROP TABLE {}.comments"])
def test_a_damaged_schema_is_left_on_the_server_and_a_new_one_takes_over(yard, postgres, damage):
    postgres.add_board(yard.home)
    yard.profile("w", "true")
    fill(board := yard.board, yard.root)
    then, backup, (schema,) = contents(board), board.backup().path, postgres.schemas()
    assert b"postgres" not in gzip.decompress(backup.read_bytes()).replace(str(yard.root).encode(), b"")
    postgres.sql(damage.format(schema))
    kept = Path(yard.json("restore", backup)["replaced"])
    assert contents(board) == then
    assert schema in (kept / "database.json").read_text()
    assert (schema in postgres.schemas()) == ("TABLE" in damage)
    assert not board.dir.database.exists()


@pytest.mark.parametrize("damaged", [False, True])
def test_a_restore_killed_at_any_step_loses_nothing_and_can_be_repeated(yard, damaged):
    yard("create", "backed up")
    backup, path = yard.json("backup")["path"], yard.home / "boards/default/kanban.db"
    source = """
        import os, signal, sys, itertools
        from taskyard import Board
        from taskyard.store import whole
        steps = itertools.count()
        def dying(step):
            def call(*arguments):
                result = step(*arguments)
                if next(steps) == {}:
                    os.kill(os.getpid(), signal.SIGKILL)
                return result
            return call
        os.rename, whole.replace = dying(os.rename), dying(whole.replace)
        Board().restore({!r})
    """
    for step in range(20):
        yard("create", "later")
        if damaged:
            path.write_bytes(b"")
            path.with_name("kanban.db-wal").write_text(f"log {step}")
        if (code := python(yard, source.format(step, backup)).wait()) == 0:
            break
        assert code == -signal.SIGKILL
        if not damaged:
            assert titles(yard) == ["backed up", "later"]
        yard("restore", backup)
        assert titles(yard) == ["backed up"]
        if damaged:
            (log,) = [each for each in path.parent.glob("replaced/*/*-wal") if each.read_text() == f"log {step}"]
            assert log.with_name("kanban.db").exists()
    assert step == (4 if damaged else 2)


def test_five_restores_at_once_beside_serve_keep_one_copy_of_the_damage(yard):
    yard.profile("w", "echo ok")
    yard("create", "backed up")
    backup, path = yard.json("backup")["path"], yard.board.dir.database
    yard("restore", backup, "--board", "healthy")
    serve = yard.serve()
    yard.board.close()
    path.unlink()
    eventually(lambda: "damaged" in serve.output())
    yard("wait", yard.json("create", "goes on", "--assignee", "w", "--board", "healthy")["id"], "--board", "healthy")
    assert serve.output().count("is damaged") == 1
    assert not (path.parent / "replaced").exists()
    restores = [yard.start("restore", backup) for _ in range(5)]
    assert 0 in [each.wait() for each in restores]
    assert all("Restored" in each.output() or "at work" in each.output() for each in restores)
    assert len(list(path.parent.glob("replaced/*/"))) == 1
    for _ in range(2):  # `serve` follows a new file, and then new rows in the same file.
        yard.until(yard.board.create("after", assignee="w"), "done")
        eventually(lambda: not yard.board.active_runs())
        assert titles(yard) == ["backed up", "after"]
        yard("restore", backup)
    assert sql(yard.board, "PRAGMA integrity_check") == [("ok",)]


def test_a_live_worker_holds_off_a_restore_even_of_a_damaged_board(yard):
    yard.profile("w", "echo $$ > $OUT/pid; exec sleep 60")
    yard("create", "long", "--assignee", "w")
    yard("dispatch")
    pid, backup = yard.written("pid"), yard.json("backup")["path"]
    assert pid in yard("restore", backup, expect=1).stderr
    yard.board.close()
    yard.board.dir.database.write_bytes(b"")
    assert "live worker" in yard("restore", backup, expect=1).stderr


def test_eight_writers_lose_nothing_while_backups_and_integrity_checks_repeat(yard):
    board = yard.board
    source = """
        import os
        from taskyard import Board
        while not os.path.exists(os.environ["OUT"] + "/stop"):
            with Board.open() as board:
                for number in range(3):
                    print(board.create("acknowledged").id, flush=True)
                if os.path.exists(os.environ["OUT"] + f"/{os.getpid()}"):  # Locks are lost within one process.
                    os.unlink(os.environ["OUT"] + f"/{os.getpid()}")
                    board.backup(os.environ["OUT"] + f"/{os.getpid()}.gz")
                    print(board.create("after its own backup").id, flush=True)
    """
    with (yard.root / "ids").open("a") as ids:
        writers = [python(yard, source, stdout=ids) for _ in range(8)]
    try:
        for number, writer in enumerate(writers):
            (yard.out / str(writer.pid)).touch()
            acknowledged = eventually(lambda: (yard.root / "ids").read_text().split("\n")[:-1])
            if number % 3 == 0:
                (copy := board.on(f"copy{number}")).import_(board.backup().path)
                assert set(acknowledged) <= {task.id for task in copy.list()}
            assert sql(board, "PRAGMA integrity_check") == [("ok",)]
        eventually(lambda: len(list(yard.out.glob("[0-9]*.gz"))) == 8, 90)
    finally:
        (yard.out / "stop").touch()
        codes = [writer.wait() for writer in writers]
    assert codes == [0] * 8
    assert sorted(task.id for task in board.list()) == sorted((yard.root / "ids").read_text().split())
    assert sql(board, "PRAGMA integrity_check") == [("ok",)]
