"""The builtin lane, beyond the contract that it shares with the other agents."""

import os
import subprocess
import sys
import time

import anyio
import pytest
from pydantic_ai.messages import ModelResponse, ToolCallPart

from taskyard import lanes
from taskyard.config.profiles import Profile
from taskyard.host.rundir import RunDir
from taskyard.lanes.agent import Server, Turn
from taskyard.lanes.builtin import loop, terminal, tools
from taskyard.lanes.builtin.conversation import Conversation
from taskyard.lanes.builtin.workspace import Files
from taskyard.model.errors import InvalidInput
from taskyard.model.records import Usage
from tests.lanes.harnesses.builtin import model_server
from tests.support import agents, anthropic_wire
from tests.support.script import Call, Fail, Say
from tests.support.yard import KANBAN, eventually, is_alive

SECRET = 'xyzzy-"plugh"-4711'
READING = {"read_file", "list_files", "search_files"}
GREETER = """
import os
from mcp.server import MCPServer

server = MCPServer("greeter")

@server.tool()
def greet(name: str) -> str:
    return f"Hello {name}, with a token of {len(os.environ['TOKEN'])} characters"

server.run()
"""


@pytest.fixture
def model(yard):
    with model_server(yard) as server:
        yield server


def others(request):
    return {name for name in request.tools if not name.startswith("kanban_")}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"model": None}, "needs a model"),
        ({"model": "gpt-5"}, "names no provider"),
        ({"base_url": "localhost:8080"}, "must start with http"),
        ({"command": "agent"}, "starts no program"),
        ({"toolsets": ("kanban", "files")}, "Did you mean file"),
        ({"toolsets": ("file",)}, "could not end a run"),
        ({"mcp_servers": {"docs": {}}}, "either `command` or `url`"),
        ({"mcp_servers": {"docs": {"command": "x", "arg": []}}}, "Did you mean args"),
        ({"mcp_servers": {"docs": {"command": "x", "args": "-v"}}}, "a list of texts"),
    ],
)
def test_a_profile_that_could_not_work_is_refused(fields, message):
    with pytest.raises(InvalidInput, match=message):
        lanes.check(Profile("agent", "builtin", model="openai:gpt-5")._replace(**fields))


def test_the_lane_loads_without_its_extra_and_says_how_to_install_it(yard):
    code = "import sys; sys.modules['pydantic_ai'] = None; from taskyard.__main__ import main; sys.exit(main())"
    words = ["profile", "create", "agent", "--lane", "builtin", "--model", "openai:gpt-5"]
    done = subprocess.run([sys.executable, "-c", code, *words], env=yard.env, capture_output=True, text=True)
    assert (done.returncode != 0, done.stderr.strip().endswith("pip install '.[agent]'")) == (True, True)


@pytest.mark.slow
def test_it_delegates_remembers_uses_another_server_and_stops_after_its_last_say(yard, model):
    (yard.root / "greeter.py").write_text(GREETER)
    greeter = {"command": sys.executable, "args": [str(yard.root / "greeter.py")], "env": {"TOKEN": "${MY_TOKEN}"}}
    fields = {"lane": "builtin", "model": "gpt-4o", "base_url": model.url, "mcp_servers": {"greeter": greeter}}
    yard.board.home.profiles.create("agent", fields, {"MY_TOKEN": SECRET}, lanes.check)
    yard.env["OPENAI_API_KEY"] = "not-named-by-the-profile"
    task = yard.board.create("Greet", assignee="agent", workspace=f"dir:{yard.out}", max_retries=1)
    script = model.script
    script.add(Call("delegate_task", {"goal": "Greet Ada."}))
    script.add(Call("greet", {"name": "Ada"}), Call("kanban_complete", {"summary": "No."}), Say("I greeted her."))
    script.add(Call("write_file", {"path": "../escaped", "content": SECRET}))
    script.add(Call("run_command", {"command": 'echo "$MY_TOKEN"'}))
    script.add(Call("kanban_remember", {"note": "Ada likes greetings."}), Call("kanban_complete", {"summary": "Done."}))
    script.afterwards = Call("write_file", {"path": "too-late", "content": ""})

    yard("run")

    first, delegate, *_, last = script.requests
    lent = READING | {"write_file", "edit_file", "run_command", "mcp_greeter_greet"}
    assert (others(first), set(delegate.tools), delegate.prompt) == (lent | {"delegate_task"}, lent, "Greet Ada.")
    greeting, refusal = script.requests[3].results
    assert greeting == f"Hello Ada, with a token of {len(SECRET)} characters"
    assert "There is no tool kanban_complete" in refusal
    assert (last.results[0], last.results[2]) == ("I greeted her.", "[redacted:MY_TOKEN]\n")
    assert '"ok": true' in last.results[3]
    assert "not-named" not in first.credential
    assert (len(script.requests), os.listdir(yard.out), (yard.root / "escaped").exists()) == (9, [], False)
    assert "Refused, as beyond the profile's access: write_file" in yard("log", task.id).stdout
    (run,) = yard.board.runs(task.id)
    assert run.usage == Usage.total(Usage(each.input_tokens, each.output_tokens) for each in script.served)
    (saved,) = (yard.board.dir.conversations / task.id).iterdir()
    assert ("../escaped" in saved.read_text(), "plugh" in saved.read_text()) == (True, False)


@pytest.mark.slow
def test_a_providers_model_needs_its_key_named_and_has_a_price(yard):
    with model_server(yard, anthropic_wire) as server:
        yard.env |= {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": agents.DUMMY_KEY}
        flags = ["--lane", "builtin", "--model", "anthropic:claude-sonnet-4-6"]
        yard("profile", "create", "keyless", *flags)
        yard("profile", "create", "keyed", *flags, "--pass-env", "ANTHROPIC_API_KEY", "--access", "board-only")
        keyless, keyed = (yard.board.create("Go", assignee=name, max_retries=1) for name in ("keyless", "keyed"))
        server.script.add(Call("kanban_complete", {"summary": "Done."}), Say("Finished."))

        yard("run", expect=3)

    assert yard.outcomes(keyless) == ["spawn_failed"]
    assert all(words in yard.board.get(keyless.id).block_reason for words in ("--pass-env", "ANTHROPIC_API_KEY"))
    assert [(each.credential, others(each)) for each in server.script.requests] == [(agents.DUMMY_KEY, set())] * 2
    assert yard.board.runs(keyed.id)[0].usage == Usage(2100, 41, 0, 2100 * 3 + 41 * 15)


class Unwatched:
    def __getattr__(self, _):
        return lambda _: None


@pytest.fixture
def take_turn(yard, model, monkeypatch):
    """One turn in this process, which saves importing pydantic-ai each time. The board's server is the real one."""
    agents.put_on_path(yard, "server", f"exec {KANBAN} mcp")
    monkeypatch.chdir(yard.out)
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in yard.env.items():
        monkeypatch.setenv(name, value)

    def take_turn(**fields):
        profile = Profile("agent", "builtin", base_url=model.url, **fields)
        server = Server(str(yard.root / "bin/server"), {})
        turn = Turn("Go.", "Work.", None, Usage(), profile, "scripted", server, yard.root, yard.root, [], None)
        return lanes.get("builtin").take_turn(turn, Unwatched())

    return take_turn


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "code", "failure"),
    [
        (402, "payment_required", "account"),
        (429, "insufficient_quota", "account"),
        (429, "rate_limit_exceeded", "rate_limited"),
        (400, "invalid_request_error", "crashed"),
    ],
)
def test_failures_are_told_apart_by_status_and_code_and_not_by_words(model, take_turn, status, code, failure):
    headers = {"retry-after": "900", "x-should-retry": "false"}
    model.script.afterwards = Fail(status, code, "401 429 rate limit", headers)
    earliest = time.time() * 1000 + 900_000
    end = take_turn()
    assert end.failure == failure
    assert earliest <= end.resets_ms <= time.time() * 1000 + 900_001 if failure == "rate_limited" else not end.resets_ms


@pytest.mark.slow
def test_requests_are_bounded_and_tools_follow_access(model, take_turn, monkeypatch):
    monkeypatch.setattr(loop, "TURN_REQUESTS", 5)
    monkeypatch.setattr(loop, "_DELEGATE_REQUESTS", 2)
    model.script.add(Call("delegate_task", {"goal": "Look."}))
    model.script.afterwards = Call("read_file", {"file": "x"})

    end = take_turn(access="read-only", mcp_servers={"unused": {"command": "/no/such/program"}})

    first, delegate, *_, last = model.script.requests
    assert (end.failure, len(model.script.requests)) == ("crashed", 5)
    assert (others(first), set(delegate.tools)) == (READING | {"delegate_task"}, READING)
    assert "used all its requests" in last.results[0]
    assert "path: Field required" in last.results[1]


@pytest.mark.slow
def test_a_conversation_that_overflows_loses_its_older_steps(model, take_turn):
    model.script.add(*(Call("run_command", {"command": f"printf {number}"}) for number in range(4)))
    model.script.add(Fail(400, "context_length_exceeded", "Too long."))
    model.script.add(Fail(400, "exceed_context_size_error", "Too long."), Say("Done."))

    end = take_turn(toolsets=("terminal",))

    assert (end.failure, end.words, set(model.script.requests[0].tools)) == (None, "Done.", {"run_command"})
    assert [request.results for request in model.script.requests[4:]] == [list("0123"), list("23"), list("3")]
    prompt = model.script.requests[-1].prompt
    assert (prompt.startswith("Go."), prompt.count("Earlier steps were dropped")) == (True, 1)


@pytest.mark.slow
def test_a_server_that_does_not_start_is_a_failed_start_with_the_cause(yard, model, take_turn):
    end = take_turn(mcp_servers={"docs": {"command": "/no/such/program"}})
    assert (end.failure, "MCP server docs" in end.words, "/no/such/program" in end.words) == (
        "spawn_failed",
        True,
        True,
    )

    errors = RunDir(str(yard.root)).server_errors
    agents.put_on_path(yard, "server", f"echo 'No module named mcp' > {errors}; exit 1")
    assert take_turn()[:2] == ("spawn_failed", "`kanban mcp` did not start: No module named mcp")
    assert model.script.requests == []


def test_calls_that_were_cut_off_get_a_result_when_the_conversation_resumes(tmp_path):
    calls = [ToolCallPart("run_command", {"command": word}) for word in ("done", "cut", "waiting")]
    first, resumed = (Conversation(str, tmp_path / "saved.json") for _ in range(2))
    first.tell("Go.")
    first.hear(ModelResponse(calls))
    first.answer(calls[0], tools.Result("ok"))

    resumed.resume()

    results = resumed.messages[-1].parts
    assert [part.tool_call_id for part in results] == [call.tool_call_id for call in calls]
    assert ["interrupted" in part.content for part in results] == [False, True, True]


@pytest.fixture
def files(tmp_path):
    for folder in ("workspace", "workspace-2", "attachments"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "note").write_text(f"in {folder}")
    (tmp_path / "workspace/folder-link").symlink_to(tmp_path / "workspace-2")
    (tmp_path / "workspace/file-link").symlink_to(tmp_path / "workspace-2/note")
    return Files(tmp_path / "workspace", [tmp_path / "attachments"], confined=True)


@pytest.mark.parametrize("path", ["../workspace-2/note", "folder-link/note", "file-link", "folder-link/new"])
def test_file_tools_stay_in_the_workspace(files, path):
    for use in (
        files.read_file,
        files.list_files,
        lambda path: files.search_files("in", path),
        lambda path: files.write_file(path, "x"),
        lambda path: files.edit_file(path, "in", "x"),
    ):
        with pytest.raises(tools.Denied):
            use(path)


def test_readable_folders_are_only_read_and_a_search_follows_no_link(files, tmp_path):
    assert files.read_file(str(tmp_path / "attachments/note")) == "in attachments"
    with pytest.raises(tools.Denied):
        files.write_file("../attachments/note", "x")
    os.mkfifo(tmp_path / "workspace/pipe")
    assert files.search_files("in ") == "note:1: in workspace"


def test_an_edit_changes_one_place_and_keeps_the_other_bytes(files, tmp_path):
    note = tmp_path / "workspace/note"
    note.write_bytes(b"one\r\n\xff two two\r\n")
    with pytest.raises(tools.Failed, match="occurs 2 times"):
        files.edit_file("note", "two", "2")
    files.edit_file("note", "one", "一")
    assert note.read_bytes() == "一".encode() + b"\r\n\xff two two\r\n"


def test_a_long_file_comes_whole_in_pages(files):
    lines, read, following = [f"line {number}" for number in range(5000)], [], "1"
    files.write_file("a/long", "\n".join(lines))
    while following:
        page, _, following = files.read_file("a/long", int(following.rstrip("]"))).partition(
            "\n[More follows: first_line="
        )
        assert len(page) < tools.RESULT_CHARACTERS
        read += page.split("\n")
    assert read == lines


def test_a_commands_output_and_time_are_bounded():
    with pytest.raises(tools.Failed, match=r"Stopped after 1 s\]$") as raised:
        anyio.run(terminal.run_command, "echo first; yes", 1)
    assert len(str(raised.value)) < 20 * tools.RESULT_CHARACTERS
    shown = tools.clip(str(raised.value))
    assert (shown[:6], len(shown) < tools.RESULT_CHARACTERS + 100) == ("first\n", True)


def test_an_interruption_ends_all_of_a_commands_processes(tmp_path):
    pids = tmp_path / "pids"
    pids.touch()
    command = f"(sleep 60 & echo $! >> {pids}); env -i sleep 60 & echo $! $$ >> {pids}; wait"

    async def interrupt():
        async with anyio.create_task_group() as group:
            group.start_soon(terminal.run_command, command)
            await anyio.to_thread.run_sync(eventually, lambda: len(pids.read_text().split()) == 3)
            group.cancel_scope.cancel()

    anyio.run(interrupt)
    assert [is_alive(int(pid)) for pid in pids.read_text().split()] == [False] * 3
