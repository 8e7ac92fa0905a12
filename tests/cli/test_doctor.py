import shutil
import subprocess
import sys
from types import SimpleNamespace

import apsw
import pytest

from taskyard.board.databases import create_board
from taskyard.board.health import ExaminedBoard
from taskyard.dispatch import doctor, environment, launch
from taskyard.dispatch.doctor import install, profiles

pytestmark = pytest.mark.slow


def faults(yard, expect, **options):
    """The findings that are not ok, as text for each check."""
    found = {}
    for each in yard.json("doctor", expect=expect, **options)["checks"]:
        if each["status"] != "ok":
            assert each["next_step"]
            said = f"{each['status']}: {each['message']} {each['next_step']}\n"
            found[each["check"]] = found.get(each["check"], "") + said
    return found


def contents(folder):
    """SQLite's shared-memory index holds no data, and every reader writes to it."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "-shm" not in path.name}


def test_with_no_home_none_is_made(yard):
    assert "kanban init" in yard("doctor").stdout
    assert not yard.home.exists()


def test_a_sound_home(yard):
    parent = yard.board.create("first", assignee=yard.profile("w", "true"))
    yard.board.create("second", parents=[parent.id, yard.board.create("other").id])
    assert list(faults(yard, 0)) == ["dispatcher"]
    yard.serve()
    yard.until(parent, "done")
    assert faults(yard, 0) == {}


def test_a_board_on_postgresql_is_recounted_with_no_file_to_check(yard, postgres):
    postgres.add_board(yard.home)
    yard("create", "task")
    assert "Counts and attachments are sound. Tasks: 1." in yard("doctor").stdout


def test_broken_files_are_findings_and_stay_as_they_are(yard):
    for slug in ("emptied", "noise"):
        create_board(yard.board.home.board_dir(slug))
    yard.profile("bad-env", "true")
    yard.profile("bad-lane", "true", lane="absent")
    yard.board.close()
    (yard.home / "boards/emptied/kanban.db").write_bytes(b"")
    (yard.home / "boards/noise/kanban.db").write_bytes(b"noise" * 1000)
    (yard.home / "config.yaml").write_text("max_runs: 3\nmax_in_progres: 1\n")
    (yard.home / "profiles/bad-env/.env").write_text("A=1\nnot a setting\n")
    (yard.home / "profiles/bad-env/.env").chmod(0o644)
    (yard.home / "bin/kanban").write_text("#!/bin/sh\nexec /moved/python\n")
    (yard.home / "bin/kanban").chmod(0o700)
    (yard.home / "current").write_text("gone")
    yard.home.chmod(0o755)
    before = contents(yard.home)
    found = faults(yard, 1)
    assert contents(yard.home) == before
    for check, words in {
        "home": "chmod 700",
        "command": "/moved/python",
        "settings": "config.yaml, line 2",
        "profile bad-env": ".env, line 2",
        "profile bad-lane": "absent",
        "board emptied": "the file is empty",
        "board noise": "damaged",
        "boards": "board gone",
    }.items():
        assert words in found[check]
    assert "chmod 600" in found["profile bad-env"]
    assert "board default" not in found


def test_damage_that_ordinary_verbs_miss_is_found_and_the_log_is_not_folded_in(yard):
    yard("create", "task", "--tenant", "needle")
    path = yard.home / "boards/default/kanban.db"
    path.write_bytes(path.read_bytes().replace(b"needle", b"noodle", 1))  # The row and its index now differ.
    leaves_a_log = "import os, taskyard; board = taskyard.Board.open(); board.pause(); os._exit(0)"
    subprocess.run([sys.executable, "-c", leaves_a_log], env=yard.env, check=True)
    before = contents(path.parent)
    assert before[path.with_name("kanban.db-wal")]
    assert "tasks_by_tenant" in faults(yard, 1)["board default"]
    assert contents(path.parent) == before


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("UPDATE task_counts SET tasks = 5 WHERE status = 'todo'", "has 5 todo for nobody, and there are 1"),
        ("DELETE FROM task_counts WHERE status = 'todo'", "has 0 todo for nobody, and there are 1"),
        ("UPDATE tasks SET open_parents = 2 WHERE status = 'todo'", "is 2, and it has 1"),
        ("DELETE FROM links", "is 1, and it has 0"),
        ("UPDATE tasks SET current_run_id = 9 WHERE status = 'running'", "not its open run"),
        ("UPDATE board SET last_task = 1", "last_task is 1, and 2 is in use"),
    ],
)
def test_a_recount(board, sql, named):
    parent = board.create("parent")
    board.create("child", parents=[parent.id])
    board.claim(parent.id)
    with ExaminedBoard(board.slug, board.home.path) as examined:
        assert examined.examine().disagreements == []
        with board._write("manage", "spoil a count") as tx:
            tx.rows(sql)
        (found,) = examined.examine().disagreements
    assert named in found


def test_lost_attachments_and_wrong_counts_are_problems(yard):
    for name in ("gone", "cut", "whole"):
        (yard.out / name).write_text("content")
    task = yard.board.complete(yard.board.create("task").id, summary="s", artifacts=list(map(str, yard.out.iterdir())))
    folder = yard.board.dir.attachments / task.id
    (folder / "gone").unlink()
    (folder / "cut").write_text("con")
    apsw.Connection(str(yard.board.dir.database)).execute("DELETE FROM task_counts")
    found = faults(yard, 1)["board default"]
    assert [str(folder / name) in found for name in ("gone", "cut", "whole")] == [True, True, False]
    assert "recount differs" in found


def test_an_agent_needs_its_program_and_a_way_to_sign_in_and_is_never_started(yard):
    agent = yard.root / "agent"
    yard.profile("coder", str(agent), lane="claude", pass_env=["ANTHROPIC_API_KEY"])
    found = faults(yard, 1)["profile coder"]
    assert all(words in found for words in (f"{agent} is not on PATH", "No login", "not set here: ANTHROPIC_API_KEY"))
    agent.write_text(f"#!/bin/sh\ntouch {yard.out}/started\n")
    agent.chmod(0o755)
    assert "profile coder" not in faults(yard, 0, env={"ANTHROPIC_API_KEY": "dummy"})
    yard.board.home.profiles.edit("coder", {"pass_env": []}, {}, lambda profile: None)
    assert "No login" in faults(yard, 0, env={"ANTHROPIC_API_KEY": "dummy"})["profile coder"]
    assert not (yard.out / "started").exists()


@pytest.mark.parametrize(
    ("command", "status"),
    [
        *((each, "problem") for each in ("absent-program", "exec absent-program -x", "/absent/program; true")),
        *((each, "ok") for each in ("cd x", "for a in b; do :; done", "A=1 x", "./own", "f () { :; }", "kanban show")),
    ],
)
def test_the_first_word_of_shell_text(yard, command, status):
    yard.profile("w", command, pass_env=[])
    assert [each.status for each in profiles.examine(yard.board.home, "w")] == [status]


def test_a_keeper_that_cannot_start(monkeypatch):
    monkeypatch.setattr(launch, "_KEEPER", "import a_module_that_went_missing")
    (finding,) = install.keeper()
    assert finding.status == "problem"
    assert "a_module_that_went_missing" in finding.message


def test_a_full_disk_an_old_sqlite_and_a_command_that_cannot_be_run(yard, monkeypatch):
    environment.install_command(yard.board.home)
    environment.command_path(yard.board.home).chmod(0o600)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    monkeypatch.setattr(install, "SQLITE_VERSION", "3.9.0")
    assert [each.check for each in doctor.examine() if each.status == "problem"] == ["sqlite", "disk", "command"]


def test_a_builtin_profile_with_no_key_and_no_server_is_not_called_ready(yard):
    yard("profile", "create", "hosted", "--lane", "builtin", "--model", "openai:any")
    assert "is passed no API key" in yard("doctor").stdout
    yard("profile", "edit", "hosted", "--env", "OPENAI_API_KEY=dummy")
    assert "Ready, on the builtin lane" in yard("doctor").stdout
