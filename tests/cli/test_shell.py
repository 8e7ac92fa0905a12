import json
import signal

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from taskyard.cli.prompt import VerbCompleter
from tests.support.terminal import Terminal
from tests.support.yard import KANBAN, eventually

PROMPT = "kanban (default)>"
CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"


def titles(yard):
    return [task.title for task in yard.board.list()]


def enter(terminal, keys, shows):
    terminal.expect(PROMPT)
    terminal.type(keys + "\r")
    return terminal.expect(shows)


def test_a_script_runs_each_line(yard):
    script = "\ufeffcreate 一\r\n\n# it's a comment\nkanban create 'two words'\n/kanban create fix#3\nexit\ncreate no"
    yard("shell", input=script)
    assert titles(yard) == ["一", "two words", "fix#3"]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("create 'open", "Close the quote"),
        ("craete x", "Did you mean create"),
        ("show t_00000000", "no task"),
        ("create x --body-file -", "holds the script"),
        ("--json shell", "outside this shell"),
    ],
)
def test_a_script_goes_on_after_a_failure_and_reports_it(yard, line, named):
    done = yard("shell", input=f"create before\n{line}\ncreate after\n", expect=1)
    assert named in done.stderr
    assert "line 2" in done.stderr
    assert titles(yard) == ["before", "after"]


def test_an_endless_line_is_refused(yard):
    assert "128 KiB" in yard("shell", input="create x --body " + "y" * 2_000_000, expect=1).stderr
    assert titles(yard) == []


def test_the_shells_own_flags_apply_to_each_line(yard):
    done = yard("shell", "--json", input="create a\ncreate b\n")
    assert [json.loads(line)["title"] for line in done.stdout.splitlines()] == ["a", "b"]
    assert "no board absent" in yard("shell", "--board", "absent", input="list\n", expect=1).stderr


def test_completion_knows_where_in_the_line_it_is(yard):
    task = yard.board.create("Write \x1b[31mthe\nreport")
    yard.profile("writer", "true")

    def offered(text):
        found = VerbCompleter(None).get_completions(Document(text), CompleteEvent())
        return {each.text: each.display_meta_text for each in found}

    for text in ("show ", "/kanban --json show t_", f"link {task.id} ", "comment --author me ", "create x --parent="):
        assert offered(text) == {task.id: "Write the report"}, text
    assert list(offered("doc")) == list(offered("help doc")) == ["doctor"]
    assert list(offered("service ")) == ["install", "uninstall"]
    assert list(offered("ls --stat")) == ["--status"]
    assert list(offered("list --status ru")) == ["running"]
    assert list(offered(f"assign {task.id} ")) == ["writer"]
    assert list(offered("--board ")) == ["default"]
    assert list(offered(f"attach {task.id} {yard.root}/ou")) == [str(yard.out)]
    assert list(offered(f"create x --body-file {yard.root}/ou")) == [str(yard.out)]
    for text in (f"show {task.id} ", f"comment {task.id} ", "create 'an open ", "nonsense ", "create x --body "):
        assert offered(text) == {}, text


@pytest.mark.slow
def test_a_conversation(yard):
    task = yard.board.create("Wait for it", assignee=yard.profile("w", 'echo up > "$OUT/up"; sleep 60'))
    with Terminal([KANBAN, "shell"], yard.env, yard.root) as terminal:
        enter(terminal, "create 'open", "Close the quote")
        enter(terminal, "show nothing", "There is no task")
        enter(terminal, "help", "Add work:")
        enter(terminal, "profile edit w --env TOKEN=hunter22", "profile w (command lane)")
        terminal.expect(PROMPT)
        terminal.type("why \t")
        terminal.expect(task.id)
        terminal.type(CTRL_C)
        enter(terminal, "watch", "Watching")
        terminal.type(CTRL_C)
        enter(terminal, "run", task.id)
        yard.written("up")
        terminal.type(CTRL_C)
        terminal.expect("Still running in the background")
        terminal.type("\x1b[200~create first\rcreate 'second' --body 'a\rb'\x1b[201~\r")
        eventually(lambda: titles(yard)[1:] == ["first", "second"])
        terminal.expect("Created")
        terminal.expect("Created")
        terminal.expect(PROMPT)
        terminal.type(CTRL_D)
        assert terminal.process.wait(30) == 0
    assert yard.board.list()[2].body == "a\nb"
    history = yard.home / "shell_history"
    assert history.stat().st_mode & 0o777 == 0o600
    assert "+watch" in history.read_text()
    assert "hunter22" not in history.read_text()


@pytest.mark.slow
def test_history_is_there_next_time(yard):
    for keys in ("create again", UP):
        with Terminal([KANBAN, "shell"], yard.env, yard.root) as terminal:
            terminal.expect(PROMPT)
            terminal.type(keys)
            terminal.expect("again")
            terminal.type("\r")
            terminal.expect("Created")
    assert titles(yard) == ["again", "again"]


@pytest.mark.slow
def test_serve_leaves_no_signal_handler_behind(yard):
    with Terminal([KANBAN, "shell"], yard.env, yard.root) as terminal:
        enter(terminal, "serve --no-web", "Dispatching")
        terminal.type(CTRL_C)
        terminal.expect("Stopped")
        terminal.expect(PROMPT)
        terminal.process.terminate()
        assert terminal.process.wait(30) == -signal.SIGTERM
