import json
import os
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from taskyard import Board
from taskyard.demo import cloning, staging
from tests.support.yard import KANBAN, eventually, is_alive

pytestmark = pytest.mark.usefixtures("temporary")


def snapshot(root):
    return {
        path: (path.lstat().st_mtime_ns, path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in (root, *root.rglob("*"))
    }


@pytest.mark.slow
def test_the_report_has_the_known_figures_and_nothing_else_is_touched(yard, repo, new_repo, temporary):
    (repo.path / "uncommitted.py").write_text("# TODO: not yet\n")
    other = new_repo("other")
    other.commit("Other team", "2020-01-01", {"other.go": "package other\n"})
    (yard.root / "user/.gitconfig").write_text("[color]\nui = always\n[grep]\ncolumn = true\n[log]\nshowRoot = false\n")
    env = {
        "GIT_DIR": str(other.path / ".git"),
        "GIT_WORK_TREE": str(other.path),
        "GIT_OBJECT_DIRECTORY": str(other.path / ".git/objects"),
        "KANBAN_TASK": "t_12345678",
        "KANBAN_BOARD": "elsewhere",
    }
    before = snapshot(repo.path), snapshot(other.path)

    result = json.loads(yard("demo", "--json", "--", repo.path.name, env=env).stdout)

    assert (snapshot(repo.path), snapshot(other.path)) == before
    assert not yard.home.exists()
    assert [Path(result["home"])] == list(temporary.iterdir())
    assert (result["repository"], result["bounds"]) == (str(repo.path), [])
    report = Path(result["report"]).read_text()
    for expected in (
        f"# Report on `-我的 project at {repo.git('rev-parse', 'HEAD')[:8]}`",
        "5 files, 1000 bytes in all, ranked by size.",
        f"| `Python` | 1 | 700 | {'█' * 14} 70% |\n| `Markdown` | 3 | 200 | ████ 20% |\n| `Other` | 1 | 100 |",
        "The most changed of 6 files, over 3 commits.",
        "| `-main.py` | 3 |",
        "| `` a\\|`<b>.md `` | 1 |",
        "3 commits by 2 authors.",
        "| `Core team` | 2 | `2024-01-02` | `2024-03-04` |",
        "| `文档组` | 1 |",
        "open work: 2 TODO, 1 FIXME.",
        "| `-main.py:3` | `TODO: two` |\n| `说 明.md:1` | `FIXME 中文` |",
    ):
        assert expected in report

    with Board.open(home=result["home"]) as board:
        crashed, asked = board.show(result["staged"]["crash"]), board.show(result["staged"]["question"])
        assert [(run.outcome, run.exit_code) for run in crashed.runs] == [("crashed", 1), ("completed", 0)]
        assert [run.outcome for run in asked.runs] == ["blocked", "completed"]
        assert [(each.body, bool(each.by_person)) for each in asked.comments] == [("By size", True)]
        kinds = [event.kind for event in board.events(kinds=("claimed", "completed")).events]
        assert kinds[:4] == ["claimed"] * 4
        assert [task.status for task in board.list()] == ["done"] * 5


@pytest.mark.slow
def test_another_answer_gives_another_report(repo, tmp_path):
    home = tmp_path / "demo"
    cloning.clone(cloning.find(str(repo.path)), home / "clone.git")
    with staging.Demo(home, "project") as board:
        board.play(lambda: None, answer="By files, please")
        report = Path(board.dir.attachment(board.attachments(board.report)[0])).read_text()
    assert f"| `Markdown` | 3 | 200 | {'█' * 12} 60% |\n| `Other` |" in report


@pytest.mark.slow
def test_outside_a_repository_it_uses_a_sample_and_prints_a_command_that_works(yard):
    output = yard("demo", env={"PATH": f"{Path(KANBAN).parent}:{os.defpath}"}).stdout
    lines = [line.strip() for line in output.splitlines()]
    assert "a sample repository" in lines[0]
    assert lines[1].startswith("Staged:")
    assert len(lines) <= 27
    assert "\x1b" not in output
    assert "8 commits by 3 authors" in Path(next(line for line in lines if line.endswith("report.md"))).read_text()
    assignment, _, *words = shlex.split(next(line for line in lines if line.startswith("KANBAN_HOME=")))
    assert "By size" in yard(*words, env={"KANBAN_HOME": assignment.partition("=")[2]}).stdout


@pytest.mark.slow
def test_a_graph_that_cannot_finish_fails_with_the_cause(yard, repo):
    tree = repo.git("rev-parse", "HEAD^{tree}")
    (repo.path / ".git/objects" / tree[:2] / tree[2:]).unlink()
    done = yard("demo", cwd=repo.path, expect=1)
    assert "The demo did not finish" in done.stderr
    assert tree in done.stderr
    assert "report.md" not in done.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_worker(yard, temporary, number):
    (programs := yard.root / "programs").mkdir()
    (programs / "git").write_text(
        f'#!/bin/sh\nif [ "$2" = log ]; then echo $$ $PPID >> {shlex.quote(str(yard.out))}/pids; exec sleep 30; fi\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    (programs / "git").chmod(0o755)
    process = yard.start("demo", env={"PATH": f"{programs}:{os.defpath}"})
    eventually(lambda: len(yard.written("pids").split()) == 4)

    os.killpg(process.pid, number)

    assert process.wait(20) == 130
    assert not [pid for pid in yard.written("pids").split() if is_alive(int(pid))]
    assert "workers were stopped" in process.output()
    with Board.open(home=next(temporary.iterdir())) as board:
        assert board.active_runs() == []
        (cut_short,) = board.list(assignee="history")
        assert (cut_short.status, board.runs(cut_short.id)[0].outcome) == ("blocked", "reclaimed")


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["missing"], 1, "missing does not exist"),
        (["file"], 1, "file is not a directory"),
        (["out"], 1, "not a git repository"),
        (["empty"], 1, "has no commits"),
        ([""], 2, "REPO is empty"),
        (["--board", "mine"], 2, "Leave --board out"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(yard, new_repo, temporary, words, code, message):
    (yard.root / "file").touch()
    new_repo("empty")
    assert message in yard("demo", *words, expect=code).stderr
    assert not list(temporary.iterdir())


def test_without_git_it_says_so(yard, temporary):
    done = yard("demo", "--json", env={"PATH": str(yard.out)}, expect=1)
    assert json.loads(done.stderr)["error"]["code"] == "no_git"
    assert not list(temporary.iterdir())


def test_it_makes_no_home_inside_the_original(yard, repo):
    assert "Set TMPDIR" in yard("demo", repo.path, env={"TMPDIR": str(repo.path)}, expect=1).stderr
    assert not list(repo.path.glob("kanban-demo-*"))
