"""What is particular to PostgreSQL. The kernel's own tests run on both stores."""

import json
import sys
import threading
import time

import psycopg
import pytest

from taskyard import Board, InvalidInput, Refused, StorageError
from taskyard.store import postgres as driver
from taskyard.store import schema
from taskyard.store.address import Address
from tests.support.kernel import in_processes, sql
from tests.support.yard import eventually

slow = pytest.mark.slow


@pytest.fixture
def remote(postgres, yard):
    """The board `pg`, which is the current one."""
    yard.board.create_board("pg", database=postgres.url)
    yard.board.switch_board("pg")
    return yard.board.on("pg")


def test_values_come_back_alike_from_both_stores(board):
    for title in ("b", "B", "_", "é", "a", "中"):
        board.create(title, priority=2**31 - 1)
    assert [title for (title,) in sql(board, "SELECT title FROM tasks ORDER BY title")] == list("B_abé中")
    query = "SELECT sum(priority), avg(depth + 0.5), count(*) > 1, '?%', ? + ?, ? FROM tasks WHERE shared = ?"
    (row,) = sql(board, query, (30_000, 30_000, True, False))
    assert repr(row) == repr((6 * (2**31 - 1), 0.5, 1, "?%", 60_000, 1))


def test_a_read_is_one_snapshot(board):
    with Board.open(home=board.home.path) as writer, board._read() as tx:
        writer.create("after the snapshot")
        assert tx.value("SELECT count(*) FROM tasks") == 0
    assert len(board.list()) == 1


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("postgres://u:hush@db:5432/kanban?sslmode=require", "postgresql://u@db:5432/kanban"),
        ("postgresql://u:hu?s#h:@[::1]:1,b:2/k", "postgresql://u@[::1]:1,b:2/k"),
        ("postgresql:///k?password=hush&host=/run&pass%77ord=hush&sslpassword=hush", "postgresql:///k?host=/run"),
    ],
)
def test_a_url_is_shown_without_its_secrets(url, public):
    address = Address.of_board(url, "b")
    assert address.public_url == public
    assert "hu" not in repr(address)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:a@hush@/k?host={}",
        "postgresql://u:a/hush@/k?host={}",
        "postgresql://u:hush%zz@/k?host={}",
        "postgresql://u:hush/k?host={}",
        "postgresql:///k?host={}&password=a&hush",
        "mysql://u:hush@/k?host={}",
        "host={} password=hush",
        "",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(yard, url):
    with pytest.raises(InvalidInput, match="Percent-encode") as refusal:
        yard.board.create_board("pg", database=url.format(yard.out))
    assert "hush" not in str(refusal.value)
    assert [path.name for path in yard.board.home.boards.iterdir()] == ["default"]


def test_a_missing_extra_gives_the_command_that_installs_it(yard, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, driver.__name__)
    with pytest.raises(StorageError, match=r"pip install '\.\[postgres\]'"):
        yard.board.create_board("pg", database=f"postgresql:///k?host={yard.out}")


@slow
def test_run_takes_a_graph_to_its_end_and_the_password_stays_in_one_private_file(postgres, yard):
    said = [yard("boards", "create", "pg", "--database", postgres.url, "--switch")]
    yard.profile("w", 'env; printf "a NUL: \\000"; kanban boards list --json; kanban complete --summary ok')
    with Board.open(home=yard.home) as board:
        top = board.create("top", assignee="w")
        sides = [board.create(side, assignee="w", parents=[top.id]).id for side in ("left", "right")]
        board.create("join", assignee="w", parents=sides)
        yard.profile("raw", 'printf "a\\000b\\377"')
        board.create("raw bytes in a summary", assignee="raw")
        said += [yard("run"), yard("boards", "list"), yard("boards", "list", "--json"), yard("boards", "show")]
        assert [[run.outcome for run in board.runs(task.id)] for task in board.list()] == [["completed"]] * 5
    assert postgres.sql("SELECT count(*) FROM taskyard_pg.tasks WHERE status = 'done'") == [(5,)]
    assert "KANBAN_DB=postgresql://yard@/postgres" in yard("log", top.id).stdout
    assert not any("hush" in done.stdout + done.stderr for done in said)
    (secret,) = [path for path in yard.home.rglob("*") if path.is_file() and b"hush" in path.read_bytes()]
    assert (secret, secret.stat().st_mode & 0o777) == (yard.home / "boards/pg/database.json", 0o600)
    assert not (yard.home / "boards/pg/kanban.db").exists()


@slow
def test_concurrent_writers_lose_nothing(remote, yard):
    source = """
        with Board.open() as board:
            for number in range(25):
                board.create("shared", idempotency_key=str(number))
                task = board.create(f"{sys.argv[1]}-{number}")
                board.claim(task.id)
                board.comment(task.id, task.title)
                board.complete(task.id, summary=task.title)
                print(task.id, task.title)
    """
    acknowledged = dict(line.split() for output in in_processes(yard, 6, source) for line in output.splitlines())
    assert len(acknowledged) == 150
    for task_id, title in acknowledged.items():
        details = remote.show(task_id)
        assert (details.task.status, details.latest_summary, details.comments[0].body) == ("done", title, title)
    assert remote.stats().by_status == {"ready": 25, "done": 150}
    assert sql(remote, "SELECT count(*), max(id) FROM events") == [(625, 625)]


@slow
def test_boards_share_a_database_and_none_is_overwritten(postgres, remote, yard, tmp_path):
    remote.create("precious")
    for slug in ("x" * 63 + "a", "x" * 63 + "b", "a-b", "a_b"):
        assert remote.create_board(slug, database=postgres.url).counts == {}
    assert len(postgres.schemas()) == 5
    with Board.open(home=tmp_path / "another") as other:
        with pytest.raises(Refused, match="already exists"):
            other.create_board("pg", database=postgres.url)
        assert other.home.slugs() == ["default"]
    assert [task.title for task in remote.list()] == ["precious"]


@slow
def test_delete_drops_the_boards_own_schema_and_nothing_else(postgres, remote):
    remote.create_board("other", database=postgres.url)
    remote.create("kept for now")
    postgres.sql("CREATE VIEW taskyard_other.report AS SELECT title FROM taskyard_pg.tasks")
    with pytest.raises(Refused, match="report"):
        remote.delete_board("pg")
    assert len(remote.list()) == 1
    postgres.sql("DROP VIEW taskyard_other.report")
    remote.delete_board("pg")
    assert (postgres.schemas(), remote.home.slugs()) == (["taskyard_other"], ["default", "other"])


@slow
@pytest.mark.parametrize(
    "damage",
    [
        "DROP SCHEMA taskyard_pg CASCADE",
        "DROP SCHEMA taskyard_pg CASCADE; CREATE SCHEMA taskyard_pg",
        "TRUNCATE taskyard_pg.board",
    ],
)
def test_a_missing_or_emptied_schema_is_damage_and_is_not_refilled(postgres, remote, yard, damage):
    postgres.sql(damage)
    tables = "SELECT count(*) FROM pg_tables WHERE schemaname = 'taskyard_pg'"
    before = postgres.schemas(), postgres.sql(tables)
    with pytest.raises(StorageError, match="damaged"):
        remote.create("through an open connection")
    assert "damaged" in yard("create", "new", expect=1).stderr
    assert remote.describe_board().problem.code == "damaged_database"
    assert (postgres.schemas(), postgres.sql(tables)) == before


@slow
def test_a_wrong_password_is_not_quoted_and_an_edit_takes_effect_at_once(remote, yard):
    good = remote.dir.address.read_text()
    remote.dir.address.write_text(good.replace("hush-7f3a", "hush-wrong"))
    message = yard("list", expect=1).stderr
    assert "password authentication failed" in message
    assert "hush" not in message
    remote.dir.address.write_text(json.dumps(json.loads(good) | {"schema": "public"}))
    assert remote.describe_board().problem.code == "bad_file"
    remote.dir.address.write_text(good)
    assert remote.list() == []


@slow
def test_a_database_that_is_not_unicode_is_refused(postgres, yard):
    postgres.sql("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1 LOCALE_PROVIDER libc")
    with pytest.raises(Refused, match="UTF8"):
        yard.board.create_board("pg", database=postgres.url.replace("@/postgres", "@/latin"))


@slow
def test_an_open_board_connects_again_and_a_write_cut_short_leaves_nothing(postgres, remote):
    def cut():
        for pid in postgres.connections():
            postgres.sql("SELECT pg_terminate_backend(%s, 10000)", (pid,))

    def write_and_lose_the_connection():
        with remote._write("manage", "write") as tx:
            tx.execute("UPDATE tasks SET title = 'lost'")
            cut()

    remote.create("first")
    cut()
    remote.create("second")
    with pytest.raises(StorageError, match="was lost"):
        write_and_lose_the_connection()
    with postgres.stopped(), pytest.raises(StorageError, match="Cannot connect"):
        remote.create("never")
    assert [task.title for task in remote.list()] == ["first", "second"]


@slow
def test_a_write_waits_for_the_boards_row_but_not_for_ever(postgres, remote, monkeypatch):
    monkeypatch.setattr(driver, "_BEGIN_WRITE", driver._BEGIN_WRITE.replace("'60s'", "'100ms'"))
    with psycopg.connect(postgres.url) as rival:
        rival.execute("SELECT 1 FROM taskyard_pg.board FOR UPDATE")
        assert remote.list() == []
        with pytest.raises(StorageError) as refusal:
            remote.create("waits")
    assert refusal.value.code == "busy"


@slow
def test_a_frozen_writer_loses_its_lock(remote, yard, monkeypatch):
    monkeypatch.setattr(driver, "_BEGIN_WRITE", driver._BEGIN_WRITE.replace("'30s'", "'200ms'"))
    with pytest.raises(StorageError, match="was lost"), remote._write("manage", "write"):
        yard("create", "gets its turn")
    assert len(remote.list()) == 1


@slow
def test_times_come_from_the_server_after_the_lock_is_had(postgres, remote, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    with psycopg.connect(postgres.url) as rival:
        rival.execute("SELECT 1 FROM taskyard_pg.board FOR UPDATE")
        (writer := threading.Thread(target=remote.create, args=("t",))).start()
        eventually(lambda: postgres.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        ((released,),) = postgres.sql("SELECT floor(extract(epoch FROM now()) * 1000)")
    writer.join()
    assert 0 <= remote.list()[0].created_ms - released < 10_000


@slow
def test_a_migration_is_applied_once_or_not_at_all(postgres, remote, yard, monkeypatch):
    step = "CREATE TABLE later (x INTEGER) STRICT; ALTER TABLE tasks ADD COLUMN later TEXT"
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, f"{step}; SELECT no_such_function()"])
        with pytest.raises(StorageError, match="no_such_function"):
            Board.open(home=yard.home)
    source = f"from taskyard.store import schema; schema.MIGRATIONS.append({step!r}); Board.open()"
    in_processes(yard, 3, source)
    assert postgres.sql("SELECT version FROM taskyard_pg.board") == [(len(schema.MIGRATIONS) + 1,)]
    with pytest.raises(StorageError, match="Upgrade"):
        remote.list()


@pytest.mark.slow
def test_a_server_that_freezes_within_a_transaction_is_given_up_on(yard, postgres, monkeypatch):
    monkeypatch.setattr("taskyard.store.postgres._SILENT_READ_SECONDS", 0.3)
    yard.board.create_board("pg", database=postgres.url)
    board = yard.board.on("pg")

    def read_through_a_freeze():
        with board._read() as tx, postgres.frozen():
            tx.rows("SELECT 1 FROM board")

    with pytest.raises(StorageError, match=r"was lost: no answer in 0\.3 s"):
        read_through_a_freeze()
    assert board.create("after").status == "ready"
