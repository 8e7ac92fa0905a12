"""`profile install`, `profile test` and `mcp install`."""

import json
import shlex
import signal
import subprocess

import pytest

from taskyard.lanes import templates
from tests.lanes.harnesses.claude import harness
from tests.support.agents import DUMMY_KEY, put_on_path
from tests.support.script import Call, Say
from tests.support.terminal import Terminal
from tests.support.yard import KANBAN, is_alive

pytestmark = pytest.mark.slow


def test_the_templates_are_installed_on_the_only_agent(yard):
    put_on_path(yard, "claude", "exit 1")
    env = {"ANTHROPIC_API_KEY": DUMMY_KEY, "PATH": str(yard.root / "bin")}

    said = yard("profile", "install", *templates.FIELDS, "--model", "m", env=env).stdout

    assert "billed to that key" in said
    made = {each["name"]: each for each in yard.json("profile", "list")}
    assert made.keys() == {"orchestrator", "researcher", "writer", "analyst", "reviewer", "ops", "coder", "tester"}
    for each in made.values():
        assert (each["lane"], each["model"], each["pass_env"]) == ("claude", "m", ["ANTHROPIC_API_KEY"])
        assert each["description"]
        assert each["soul"]
    narrow = {name: each["access"] for name, each in made.items() if each["access"] != "write"}
    assert narrow == {"orchestrator": "board-only", "reviewer": "read-only"}
    assert [name for name, each in made.items() if each["orchestrator"]] == ["orchestrator"]


def test_installing_overwrites_nothing_and_passes_no_key_beside_a_login(yard):
    yard.profile("coder", "mine")
    profiles = yard.board.home.profiles
    profiles.directory("writer").mkdir()
    profiles.soul("writer").write_text("Mine.")
    env = {"ANTHROPIC_API_KEY": DUMMY_KEY, "CLAUDE_CODE_OAUTH_TOKEN": "dummy-login"}

    report = yard.json("profile", "install", "coder", "writer", "--lane", "claude", env=env)

    assert (report["created"], report["existing"]) == (["writer"], ["coder"])
    assert (profiles.get("coder").command, profiles.soul("coder").exists()) == ("mine", False)
    assert (profiles.get("writer").pass_env, profiles.soul("writer").read_text()) == ((), "Mine.")


@pytest.mark.parametrize(
    ("words", "programs", "cause"),
    [
        ("coder writter --lane claude", [], "Did you mean writer?"),
        ("coder --lane command", [], "needs --command"),
        ("coder", [], "No agent is on PATH. Choose"),
        ("coder", ["claude", "gemini"], "Choose one with --lane: claude, gemini."),
    ],
)
def test_a_mistake_installs_nothing(yard, words, programs, cause):
    for program in programs:
        put_on_path(yard, program, "exit 1")

    done = yard("profile", "install", *words.split(), env={"PATH": str(yard.root / "bin")}, expect=None)

    assert done.returncode
    assert cause in done.stderr
    assert list((yard.home / "profiles").iterdir()) == []


def test_a_key_goes_only_to_the_provider_of_the_model(yard):
    env = {"ANTHROPIC_API_KEY": DUMMY_KEY, "OPENAI_API_KEY": DUMMY_KEY}
    builtin = ("profile", "install", "--lane", "builtin", "--model")

    hosted = yard.json(*builtin, "openai:m", "coder", env=env)
    local = yard.json(*builtin, "m", "--base-url", "http://127.0.0.1:8080/v1", "writer", env=env)

    assert (hosted["pass_env"], local["pass_env"]) == (["OPENAI_API_KEY"], [])


@pytest.fixture
def temporary(yard):
    (folder := yard.root / "temporary").mkdir()
    yard.env["TMPDIR"] = str(folder)
    return folder


def test_a_passing_test_uses_the_profiles_files_and_leaves_nothing(yard, temporary):
    yard.profile("w", 'grep -q Careful && [ "$KEY" = secret ] && echo note >> "$KANBAN_MEMORY"', env={"KEY": "secret"})
    yard("profile", "edit", "w", "--soul", "-", input="Careful.")
    yard("pause", "--profile", "w")
    before = yard.board.cursor(), sorted((yard.home / "profiles").rglob("*"))

    done = yard("profile", "test", "w", env={"KANBAN_BOARD": "elsewhere"})

    assert done.stderr.startswith("This may cost money")
    assert done.stdout.startswith("Profile w works: completed after")
    assert "Usage: unknown" in done.stdout
    assert (yard.board.cursor(), sorted((yard.home / "profiles").rglob("*"))) == before
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize(
    ("ending", "outcome"), [("exit 3", "crashed"), ("exit 75", "rate_limited"), ("sleep 600", "timed_out")]
)
def test_the_first_failure_ends_the_test_with_its_cause_and_log(yard, temporary, ending, outcome):
    yard.profile("spare", 'echo spare >> "$OUT/runs"')
    yard.profile(
        "w", f'echo w >> "$OUT/runs"; echo "trouble with $KEY"; {ending}', env={"KEY": "abcd"}, fallback="spare"
    )

    report = yard.json("profile", "test", "w", "--timeout", 1 if outcome == "timed_out" else 60, expect=1, timeout=30)

    assert (report["ok"], report["outcome"], report["log"]) == (False, outcome, "trouble with [redacted:KEY]")
    assert report["error"]
    assert yard.written("runs") == "w"
    assert (yard.board.pauses(), yard.board.list()) == ([], [])
    variable, _, *words = shlex.split(report["log_command"])
    assert "trouble" in yard(*words, env=dict([variable.split("=", 1)])).stdout


def test_a_profile_that_cannot_be_launched_says_why(yard, temporary):
    yard.profile("w", "true")
    (yard.home / "profiles/w/SOUL.md").write_bytes(b"\xff\xfe")
    assert "SOUL.md is not UTF-8" in yard("profile", "test", "w", expect=1).stdout

    yard("profile", "create", "outside", "--lane", "external")
    assert "starts no worker" in yard("profile", "test", "outside", expect=1).stderr


@pytest.mark.parametrize(("answer", "reply"), [("\n", "Nothing was started."), ("y\n", "Profile w works")])
def test_on_a_terminal_it_asks_first(yard, temporary, answer, reply):
    yard.profile("w", 'touch "$OUT/ran"')
    with Terminal([KANBAN, "profile", "test", "w"], yard.env, yard.root) as terminal:
        assert "may cost money" in terminal.expect("[y/N]")
        terminal.type(answer)
        terminal.expect(reply)

    assert (yard.out / "ran").exists() == (answer == "y\n")


def test_interrupting_the_test_stops_its_worker(yard, temporary):
    yard.profile("w", 'echo $$ > "$OUT/pid"; exec sleep 60')
    process = yard.start("profile", "test", "w")
    worker = int(yard.written("pid"))

    process.send_signal(signal.SIGINT)

    assert process.wait(30) == 130, process.output()
    assert not is_alive(worker)
    assert list(temporary.iterdir()) == []


def test_a_real_agents_test_reports_its_usage_and_does_not_wait_out_a_rate_limit(yard):
    with harness(yard) as agent:
        del yard.env["CLAUDE_CODE_MAX_RETRIES"]
        yard("profile", "create", "w", *agent.flags)
        agent.script.add(Call("kanban_complete", {"summary": "OK"}), Say("Done."))
        agent.script.afterwards = agent.throttled

        usage = yard.json("profile", "test", "w", "--yes")["usage"]
        failed = yard("profile", "test", "w", "--yes", expect=1, timeout=60).stdout

    assert usage["input_tokens"] == sum(each.input_tokens for each in agent.script.served)
    assert "failed the test: rate_limited" in failed
    assert "[Claude Code started with" in failed
    assert yard.board.pauses() == []


def test_claude_code_is_connected_once_and_keeps_its_other_settings(yard):
    settings = yard.root / "user/.claude.json"
    other = {"type": "stdio", "command": "true", "args": [], "env": {}}
    settings.write_text(before := json.dumps({"mcpServers": {"other": other}}))
    with harness(yard) as agent:
        assert "claude mcp add --scope user board" in yard("mcp", "install", "claude", "--dry-run").stdout
        assert settings.read_text() == before
        flags = ([], [], ["--as", "my planner"])
        changes = [yard.json("mcp", "install", "claude", *each)["change"] for each in flags]

        agent.script.add(Call("kanban_create", {"title": "From a chat", "assignee": "w"}), Say("Added."))
        elsewhere = {name: value for name, value in yard.env.items() if name != "KANBAN_HOME"}
        subprocess.run(
            ["claude", "-p", "--allowedTools", "mcp__board"],
            input=b"Add a task.",
            env=elsewhere
            | {"ENABLE_TOOL_SEARCH": "false", "MCP_CONNECTION_NONBLOCKING": "0", "MCP_CONNECT_TIMEOUT_MS": "60000"},
            cwd=yard.out,
            check=True,
        )

    assert changes == ["added", "unchanged", "updated"]
    assert json.loads(settings.read_text())["mcpServers"]["other"] == other
    assert "mcp__board__kanban_create" in agent.script.requests[0].tools
    assert [(task.title, task.created_by) for task in yard.board.list()] == [("From a chat", "my planner")]


@pytest.mark.parametrize(
    ("agent", "file", "text", "cause"),
    [
        ("codex", ".codex/config.toml", '[mcp_servers.board]\ncommand = "chess"', "another server called board"),
        ("hermes", ".hermes/config.yaml", "mcp_servers: {board: {command: chess}}", "another server called board"),
        (
            "opencode",
            ".config/opencode/opencode.jsonc",
            '{/* a */ "mcp": {"board": {"url": "http://localhost/*,}"}, // b\n}}',
            "another server called board",
        ),
        ("gemini", ".gemini/settings.json", '{"mcpServers": ', "cannot be parsed"),
    ],
)
def test_settings_that_could_be_harmed_are_left_alone(yard, agent, file, text, cause):
    put_on_path(yard, agent, 'touch "$OUT/started"')
    (path := yard.root / "user" / file).parent.mkdir(parents=True)
    path.write_text(text)

    assert cause in yard("mcp", "install", agent, expect=1).stderr
    assert not (yard.out / "started").exists()


def test_an_agent_that_is_missing_or_saves_nothing_is_a_failure_that_says_what_to_add(yard):
    missing = yard("mcp", "install", "hermes", env={"PATH": str(yard.out)}, expect=1).stderr
    put_on_path(yard, "hermes", "echo Cancelled.")
    silent = yard("mcp", "install", "hermes", expect=1).stderr

    assert "hermes is not on PATH" in missing
    assert "Cancelled." in silent
    assert all(f"KANBAN_HOME={yard.home} " in each for each in (missing, silent))


def test_comments_that_an_agent_drops_are_kept_in_a_copy(yard):
    command, *args = yard.json("mcp", "install", "hermes", "--dry-run")["command"]
    (yard.out / "new").write_text(json.dumps({"mcp_servers": {"board": {"command": command, "args": args}}}))
    put_on_path(yard, "hermes", 'cp "$OUT/new" ~/.hermes/config.yaml')
    (settings := yard.root / "user/.hermes/config.yaml").parent.mkdir()
    settings.write_text("model: m  # the cheap one\n")

    warned = yard("mcp", "install", "hermes").stderr

    (kept,) = settings.parent.glob("*.old")
    assert str(kept) in warned
    assert kept.read_text() == "model: m  # the cheap one\n"
