"""Completion, in real shells."""

import os
import shlex
import subprocess

import pytest

from taskyard.board.databases import create_board
from taskyard.board.glancing import MOST_HINTS
from taskyard.cli import candidates, completion, verbs
from tests.support.programs import from_the_system
from tests.support.terminal import Terminal
from tests.support.yard import KANBAN


@pytest.fixture
def env(yard):
    for shell in ("bash", "zsh"):
        (yard.root / f"script.{shell}").write_text(completion.script(shell))
    return yard.env | {"PATH": f"{os.path.dirname(KANBAN)}:{os.defpath}"}


@pytest.fixture
def offered(yard, env):
    """What bash offers for the last word of a line."""

    def offered(line):
        words = line.split(" ")
        text = f"""
            source script.bash
            COMP_LINE={shlex.quote(line)} COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
            _shtab_kanban; printf '%s\\n' "${{COMPREPLY[@]}}"
        """
        done = subprocess.run(["bash", "-c", text], env=env, cwd=yard.root, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return set(done.stdout.split())

    return offered


def test_verbs_flags_and_choices(offered):
    assert offered("kanban ") >= {name.split()[0] for name in verbs.MODULES}
    assert offered("kanban service ") == {"install", "uninstall"}
    assert offered("kanban service install --d") == {"--dry-run"}
    assert offered("kanban --board x ls --status r") == {"ready", "running", "review"}
    assert offered("kanban profile create w --finish ") == {"tool", "exit-code"}
    assert offered("kanban diag --severity c") == {"critical"}
    assert offered("kanban boards create x --default-workdir ") == {"out", "user"}
    assert offered("kanban config set trash") == {"trash_days"}
    assert offered("kanban create x --body-file script.b") == {"script.bash"}


def test_ids_profiles_and_boards(yard, offered):
    create_board(yard.board.home.board_dir("web"))
    here, there = yard.board.create("$(touch made)").id, yard.board.on("web").create("other").id
    yard.profile("writer", "true")
    assert offered("kanban show ") == offered(f"kanban link {here} {here[:4]}") == {here}
    assert offered("kanban --board web show t") == offered("kanban create x --board web --parent ") == {there}
    assert offered("kanban create x --assignee ") == offered("kanban profile edit w") == {"writer"}
    assert offered("kanban list --board ") == {"default", "web"}
    assert offered("kanban attach t_") | offered(f"kanban attach {here} script.b") == {here, "script.bash"}
    assert offered("kanban profile create ") == offered("kanban --board absent show ") == set()
    assert not (yard.root / "made").exists()


def test_completing_creates_neither_home_nor_board(yard, offered):
    assert offered("kanban show ") == offered("kanban list --board ") == offered("kanban list --assignee ") == set()
    assert not yard.home.exists()
    yard("config", "show")
    assert offered("kanban show ") == set()
    assert not list((yard.home / "boards").iterdir())


def test_a_large_board_offers_a_few_ids_that_share_only_what_all_matches_share(board):
    ids = [board.create("task").id for _ in range(1000)]
    board.block(ids[0], "a question")
    likely = candidates.look_up("tasks", "", None)
    assert len(likely) == MOST_HINTS
    assert {ids[0], ids[-1]} <= set(likely)
    crowded = max("0123456789abcdef", key=lambda digit: sum(each[2] == digit for each in ids))
    matches = sorted(each for each in ids if each[2] == crowded)
    found = list(candidates.look_up("tasks", f"T_{crowded}", None))
    assert (len(found), found[0], found[-1]) == (MOST_HINTS, matches[0], matches[-1])


def test_a_worker_is_not_shown_the_list_of_tasks(yard):
    task = yard.board.create("task", assignee=yard.profile("w", "true"))
    assert yard("completion", "bash", "--list", "tasks").stdout == f"{task.id}\n"
    assert yard("completion", "bash", "--list", "tasks", env=yard.json("claim", task.id)["env"]).stdout == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("argv", "setup"),
    [(["bash", "--norc"], ""), (["zsh", "-f"], "autoload -Uz compinit; compinit -u -D; ")],
    ids=["bash", "zsh"],
)
def test_the_tab_key(yard, env, argv, setup):
    from_the_system(argv[0], argv[0])
    create_board(yard.board.home.board_dir("web"))
    first, second = (yard.board.on("web").create(f"a: `title` {number}").id for number in (1, 2))
    with Terminal(argv, env, yard.root) as terminal:
        terminal.type(f'{setup}eval "$(kanban completion {argv[0]})"; echo loaded $((6*7))\n')
        terminal.expect("loaded 42")
        terminal.type(f"kanban --board w\tarchiv\t{first[:8]}\t{second[:8]}\t\n")
        terminal.expect(f"Archived {first}")
        terminal.expect(f"Archived {second}")
