import apsw
import pytest

from taskyard import Board, Run, StorageError
from taskyard.store import schema
from tests.support.kernel import in_processes, sql


def database_of(yard):
    return yard.home / "boards/default/kanban.db"


def test_writes_are_fully_synced_to_a_write_ahead_log(yard):
    assert sql(yard.board, "PRAGMA journal_mode; PRAGMA synchronous; PRAGMA foreign_keys") == [("wal",), (2,), (1,)]
    assert yard.home.stat().st_mode & 0o777 == 0o700


@pytest.mark.slow
def test_eight_writers_lose_nothing_while_others_read_and_check(yard):
    outputs = in_processes(
        yard,
        10,
        """
        import apsw, time
        if int(sys.argv[1]) < 8:
            for number in range(100):
                with Board.open() as board:  # Opening and closing is where locks get dropped.
                    task = board.create(f"{sys.argv[1]}-{number}")
                    board.claim(task.id)
                    board.comment(task.id, task.title)
                    board.complete(task.id, summary=task.title)
                    print(task.id, task.title)
        else:
            with Board.open() as board:
                while board.stats().by_status.get("done", 0) < 800:
                    board.list(limit=20)
                    checker = apsw.Connection(str(board.dir.database))
                    checker.set_busy_timeout(60_000)
                    assert checker.execute("PRAGMA quick_check").fetchall() == [("ok",)]
                    checker.close()
                    time.sleep(0.05)
        """,
    )
    acknowledged = dict(line.split() for output in outputs for line in output.splitlines())
    assert len(acknowledged) == 800
    for task_id, title in acknowledged.items():
        details = yard.board.show(task_id)
        assert (details.task.status, details.latest_summary, details.comments[0].body) == ("done", title, title)
    assert sql(yard.board, "PRAGMA integrity_check; SELECT count(*), max(id) FROM events") == [("ok",), (3200, 3200)]


def test_twenty_processes_that_race_to_make_the_home_and_one_key_get_one_task(yard):
    outputs = in_processes(yard, 20, 'print(Board.open().create("once", idempotency_key="k").id)')
    (task,) = yard.board.list()
    assert outputs == [f"{task.id}\n"] * 20
    assert [path.name for path in (yard.home / "boards").iterdir()] == ["default"]


def test_racing_claims_have_one_winner_each_and_respect_the_cap(yard):
    ids = [yard.board.create(str(number)).id for number in range(12)]
    source = f"""
        from taskyard import Refused
        for task_id in {ids}:
            try:
                print(Board.open().claim(task_id).task.id)
            except Refused:
                pass
    """
    assert sorted("".join(in_processes(yard, 6, source)).split()) == sorted(ids[:8])


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"garbled header!!" + path.read_bytes()[16:]),
        lambda path: path.write_bytes(path.read_bytes()[:100] + b"\xff" * 20_000),
        lambda path: path.unlink(),
        lambda path: (path.unlink(), apsw.Connection(str(path)).execute("CREATE TABLE other (x)").fetchall()),
    ],
    ids=["emptied", "header", "pages", "missing", "foreign"],
)
def test_a_damaged_board_is_reported_and_no_command_touches_it(yard, damage):
    yard("create", "precious")
    path = database_of(yard)
    damage(path)
    before = path.exists() and path.read_bytes()
    for words in (["list"], ["init"], ["create", "new"], ["dispatch"], ["run"]):
        message = yard(*words, expect=1).stderr.replace(str(yard.home), "")
        assert "damaged" in message
        assert "backup" in message
        assert not any(word in message for word in ("init", "force", "delete", "remove", " rm "))
    assert (path.exists() and path.read_bytes()) == before


def test_the_log_beside_an_emptied_database_is_kept(yard):
    yard("create", "precious")
    database_of(yard).write_bytes(b"")
    log = database_of(yard).with_name("kanban.db-wal")
    log.write_bytes(b"the last writes")
    yard("list", expect=1)
    assert log.read_bytes() == b"the last writes"


def test_a_newer_database_is_refused_also_by_a_program_that_has_it_open(yard):
    board = yard.board
    sql(board, "UPDATE board SET version = version + 1")
    assert "Upgrade Taskyard" in yard("list", expect=1).stderr
    with pytest.raises(StorageError, match="Upgrade"):
        board.create("from the old program")


def test_an_open_board_never_writes_to_a_database_that_was_moved_away(yard):
    yard.board.create("first")
    database_of(yard).rename(yard.root / "moved.db")
    with pytest.raises(StorageError, match="missing"):
        yard.board.create("would be lost")


class TestMigrations:
    STEP = "CREATE TABLE later (x INTEGER); ALTER TABLE tasks ADD COLUMN later INTEGER"

    def test_four_processes_apply_one_exactly_once(self, yard):
        task = yard.json("create", "kept")
        source = f"""
            from taskyard.store import schema
            schema.MIGRATIONS.append({self.STEP!r})
            print(Board.open().list()[0].id)
        """
        assert in_processes(yard, 4, source) == [f"{task['id']}\n"] * 4
        version = apsw.Connection(str(database_of(yard))).execute("SELECT version FROM board").get
        assert version == len(schema.MIGRATIONS) + 1

    def test_an_interrupted_one_leaves_the_old_schema_whole(self, yard, monkeypatch):
        yard("create", "kept")
        with monkeypatch.context() as patch:
            patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, f"{self.STEP}; SELECT no_such_function()"])
            with pytest.raises(StorageError):
                Board.open(home=yard.home)
        assert [task.title for task in yard.board.list()] == ["kept"]
        assert sql(yard.board, "SELECT name FROM sqlite_schema WHERE sql LIKE '%later%'") == []


@pytest.mark.parametrize(
    "impossible",
    [
        "UPDATE tasks SET current_run_id = NULL",
        "UPDATE tasks SET status = 'done', current_run_id = NULL",
        "UPDATE tasks SET status = 'ready', current_run_id = NULL, open_parents = 1",
        "UPDATE tasks SET status = 'lost', current_run_id = NULL",
        "UPDATE runs SET active = 0",
        "UPDATE runs SET outcome = 'crashed'",
        f"INSERT INTO runs ({', '.join(Run._fields)}) SELECT 9, {', '.join(Run._fields[1:])} FROM runs",
        "INSERT INTO links SELECT id, 't_nowhere' FROM tasks",
    ],
)
def test_the_schema_refuses_impossible_states(board, impossible):
    board.claim(board.create("running").id)
    with pytest.raises(StorageError, match=r"(?i)(check|unique|foreign key) constraint"):
        sql(board, impossible)
