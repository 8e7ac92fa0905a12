import os
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from taskyard import Actor, Board, Forbidden, InvalidInput, NotFound, Refused
from taskyard.board import claims
from tests.support.kernel import add_profiles, start

pytestmark = pytest.mark.slow


@pytest.fixture
def side(yard, store_server):
    """The board `side`, with one task, on each store."""
    yard.board.create_board("side", database=store_server and store_server.url)
    side = yard.board.on("side")
    side.create("precious")
    return side


def test_the_verbs_from_creation_to_deletion(yard):
    assert yard("boards", "list").stdout == "default*\tdefault\tsqlite\tno tasks\n"
    yard("boards", "create", "ATM10", "--name", "ATM10 Server", "--description", "Ops", "--icon", "🎮", "--switch")
    yard("create", "Restart")
    yard("boards", "rename", "atm10", "ATM10 (Prod)")
    shown = yard.json("boards", "show")
    expected = {"slug": "atm10", "name": "ATM10 (Prod)", "description": "Ops", "icon": "🎮", "color": None}
    expected |= {"archived": False, "is_current": True, "counts": {"ready": 1}, "total": 1, "default_workdir": None}
    assert shown | expected | {"db_path": f"{yard.home}/boards/atm10/kanban.db"} == shown
    assert yard.json("boards", "ls")[1] == shown
    way_back = yard("boards", "rm", "atm10").stdout.split("`")[1].split()[1:]
    assert yard("boards", "current").stdout.split()[:2] == ["board:", "default"]
    assert [each["archived"] for each in yard.json("boards", "list", "--all")] == [False, True]
    assert yard(*way_back).stdout == "Restored board atm10 (1 ready)\n"
    yard("boards", "rm", "atm10", "--delete")
    assert [each.slug for each in yard.board.boards(archived=True)] == ["default"]


@pytest.mark.parametrize("slug", ["a/b", "a b", "a.b", "..", "_archived", "-a", "é", "x" * 65])
def test_a_bad_slug_is_refused(yard, slug):
    for operation in (Board.create_board, Board.switch_board, Board.archive_board, Board.delete_board):
        with pytest.raises(InvalidInput, match="not a valid board name"):
            operation(yard.board, slug)
    assert os.listdir(yard.home / "boards") == ["default"]


def test_a_taken_slug_and_the_default_board_are_refused(side):
    with pytest.raises(Refused, match="already exists"):
        side.create_board("SIDE", name="usurper")
    for remove in (side.archive_board, side.delete_board):
        with pytest.raises(Refused, match="default board"):
            remove("Default")
        with pytest.raises(NotFound):
            remove("nowhere")
    assert (side.describe_board().name, side.describe_board().counts) == ("side", {"ready": 1})


def test_the_flag_comes_first_then_the_variable_then_the_switch_then_default(yard):
    for slug in ("flag", "variable", "switched"):
        yard.board.create_board(slug)
    env = {"KANBAN_BOARD": "variable"}
    assert yard.json("boards", "show")["slug"] == "default"
    assert "KANBAN_BOARD" in yard("boards", "switch", "switched", env=env).stderr
    yard("boards", "switch", "nowhere", expect=1)
    assert yard.json("boards", "show")["slug"] == "switched"
    assert yard.json("boards", "show", env=env)["slug"] == "variable"
    assert yard.json("--board", "flag", "boards", "show", env=env)["slug"] == "flag"


@pytest.mark.parametrize("text", ["gone", "../not a slug"])
def test_a_bad_current_file_sends_no_task_elsewhere_and_switch_mends_it(yard, text):
    yard.board.home.current_file.write_text(text)
    assert yard("create", "t", expect=None).returncode
    yard("boards", "switch", "default")
    assert yard.json("list") == []


def test_the_default_directory(yard):
    yard("boards", "create", "site", "--default-workdir", "~/site", "--switch")
    assert yard.json("create", "t", "--workspace", "dir")["workspace_path"] == f"{yard.root}/user/site"
    assert "relative" in yard("boards", "set-default-workdir", "site", "here", expect=2).stderr
    yard("boards", "set-default-workdir", "site")
    assert "no default directory" in yard("create", "t", "--workspace", "dir", expect=1).stderr


def test_only_a_person_changes_boards_and_a_run_sees_only_its_own(side):
    add_profiles(side, "w")
    side.create_board("old"), side.archive_board("old"), side.create("t", assignee="w")
    _, worker = start(side)
    client = side.acting_as(Actor.client("planner"))
    assert [each.slug for each in worker.boards(archived=True)] == ["side"]
    assert [each.slug for each in client.boards()] == ["default", "side"]
    for agent in (worker, client):
        for change, *arguments in (
            (agent.create_board, "new"),
            (agent.switch_board, "side"),
            (agent.rename_board, "side", "name"),
            (agent.set_default_workdir, "side", "/"),
            (agent.archive_board, "side"),
            (agent.delete_board, "side"),
            (agent.restore_board, "old"),
        ):
            with pytest.raises(Forbidden):
                change(*arguments)


def test_an_archive_comes_back_whole_beside_a_new_board_of_its_name(side):
    first = side.archive_board("side").archive
    with pytest.raises(NotFound):
        side.create("would go astray")
    side.create_board("side"), side.create("second")
    side.archive_board("side")
    side.restore_board("side")
    with pytest.raises(Refused, match=f"restore {first} --as"):
        side.restore_board(first)
    side.restore_board(first, slug="old")
    assert [[task.title for task in side.on(slug).list()] for slug in ("old", "side")] == [["precious"], ["second"]]


def test_a_board_cannot_be_removed_from_under_a_claim_that_is_being_made(side, monkeypatch):
    task, start_run, removals = side.list()[0], claims.start_run, []
    with ThreadPoolExecutor() as pool, Board.open(home=side.home.path) as rival:

        def racing(*arguments, **fields):
            removals.extend(pool.submit(remove, "side") for remove in (rival.archive_board, rival.delete_board))
            assert not wait(removals, timeout=0.3).done
            return start_run(*arguments, **fields)

        monkeypatch.setattr(claims, "start_run", racing)
        side.claim(task.id)
        assert [removal.exception().code for removal in removals] == ["active_runs"] * 2
    side.complete(task.id, summary="done")
    side.archive_board("side")


def test_a_live_worker_keeps_even_a_damaged_board_in_place(yard):
    yard.profile("w", 'echo > "$OUT/started"; sleep 60')
    yard.board.create_board("side")
    yard("--board", "side", "create", "t", "--assignee", "w")
    yard("--board", "side", "dispatch")
    yard.written("started")
    (yard.home / "boards/side/kanban.db").rename(yard.root / "moved.db")
    assert "1 active run" in yard("boards", "rm", "side", expect=1).stderr


def test_delete_follows_no_link(side, yard):
    (yard.out / "kept").write_text("kept")
    yard.out.chmod(0o555)
    (locked := side.dir.workspaces / "t_1").mkdir()
    (locked / "link").symlink_to(yard.out)
    locked.chmod(0o500)
    (yard.home / "boards/linked").symlink_to(yard.out)
    side.delete_board("side"), side.delete_board("linked")
    assert os.listdir(yard.home / "boards") == ["default"]
    assert (os.listdir(yard.out), yard.out.stat().st_mode & 0o777) == (["kept"], 0o555)


def test_damaged_boards_are_listed_and_marked_and_can_be_archived(yard):
    for slug in ("emptied", "garbled"):
        yard("boards", "create", slug)
    (yard.home / "boards/emptied/kanban.db").write_bytes(b"")
    (yard.home / "boards/garbled/board.json").write_text("{")
    listed = yard("boards", "list")
    states = [line.split("\t")[-1] for line in listed.stdout.splitlines()]
    assert states == ["no tasks", "error: damaged_database", "error: bad_file"]
    assert "the file is empty" in listed.stderr
    assert yard.json("boards", "list")[1]["problem"]["code"] == "damaged_database"
    assert (yard.board.archive_board("emptied").path / "kanban.db").read_bytes() == b""
