"""The command as people and scripts use it."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from taskyard import __version__
from taskyard.cli import parsing, verbs
from tests.support.yard import KANBAN

HERMES_TASK_KEYS = (
    "id title body assignee status priority tenant workspace_kind workspace_path branch_name project_id created_by "
    "created_at started_at completed_at result skills max_retries session_id workflow_template_id current_step_key"
)
HERMES_RUN_KEYS = "id profile step_key status outcome summary error metadata worker_pid started_at ended_at"
HERMES_DISPATCH_KEYS = (
    "reclaimed crashed timed_out stale auto_blocked promoted spawned skipped_unassigned skipped_nonspawnable "
    "skipped_per_profile_capped auto_assigned_default"
)


def test_a_task_by_hand_from_start_to_finish(yard):
    task = yard.json("create", "写报告", "--assignee", "me", "--priority", "-2", "--tenant", "acme", "--skill", "a")
    assert task.keys() >= set(HERMES_TASK_KEYS.split())
    child = re.search(r"t_\w{8}", yard("create", "next").stdout)[0]
    assert yard.json("link", task["id"], child)["gated"] is True
    assert "Workspace: /" in yard("claim", task["id"][:6].upper()).stdout
    yard("heartbeat", task["id"], "--note", "half way")
    yard("comment", task["id"], "--author", "editor", "several", "words")
    yard("block", task["id"], "--kind", "capability", "needs", "access")
    yard("answer", task["id"], "granted")
    yard("assign", task["id"], "none")
    yard("complete", task["id"], "--summary", "-", "--metadata", '{"n": 1}', "--result", "ok", input="from a pipe")

    shown = yard.json("show", task["id"])
    assert (shown["latest_summary"], shown["children"], shown["task"]["assignee"]) == ("from a pipe", [child], None)
    assert [(each["author"], each["body"]) for each in shown["comments"]] == [
        ("editor", "several words"),
        ("user", "granted"),
    ]
    assert [(run["outcome"], run["metadata"]) for run in shown["runs"]] == [("blocked", None), ("completed", {"n": 1})]
    assert yard.json("runs", task["id"])[0].keys() >= set(HERMES_RUN_KEYS.split())
    assert "from a pipe" in yard.json("context", child)["worker_context"]
    assert yard("ls").stdout == f"{child}\tready\t-\t0\tnext\n{task['id']}\tdone\t-\t-2\t写报告\n"
    assert yard.json("stats")["by_status"] == {"ready": 1, "done": 1}
    assert [line.split()[2] for line in yard("tail", task["id"]).stdout.splitlines()][-2:] == ["assigned", "completed"]


@pytest.mark.parametrize(
    ("words", "code", "named"),
    [
        (["show", "t_00000000"], 1, "t_00000000"),
        (["--board", "nowhere", "list"], 1, "no board nowhere"),
        (["--board", "../up", "list"], 2, "not a valid board name"),
        (["daemon", "--force"], 2, "Use `kanban serve`"),
        (["craete", "x"], 2, "Did you mean create"),
        (["create", "x", "--asignee", "w"], 2, "--asignee"),
        (["create", "x", "--assign", "w"], 2, "--assign"),
        (["create"], 2, "TITLE"),
        (["create", ""], 1, "title is empty"),
        (["create", "x", "--workspace", "dir:relative"], 2, "relative"),
        (["create", "x", "--body-file", "absent.md"], 1, "absent.md"),
        (["create", "x", "--body-file", "/dev/zero"], 1, "1 MiB"),
        (["create", "x", "--body", "a", "--body-file", "b"], 2, "not both"),
        (["complete", "a", "b", "--summary", "s"], 2, "one at a time"),
        (["complete", "a", "--metadata", "{bad"], 2, "--metadata"),
        (["complete", "a", "--metadata", "[" * 100_000], 1, "32 levels"),
        (["watch", "--kinds", "complted"], 2, "Did you mean completed"),
        (["wait", "a", "--timeout", "soon"], 2, "--timeout"),
        (["config", "set", "max_in_progres", "1"], 2, "Did you mean max_in_progress"),
        (["config", "set", "max_in_progress", "0"], 2, "max_in_progress"),
        (["profile", "create", "w"], 2, "--command"),
        (["profile", "create", "w", "--lane", "clod"], 2, "clod"),
        (["profile", "create", "w", "--command", "true", "--env", "NAME"], 2, "NAME=VALUE"),
        (["profile", "show", "absent"], 1, "absent"),
    ],
    ids=lambda value: " ".join(value)[:50] if isinstance(value, list) else "",
)
def test_an_error_names_its_cause_on_standard_error(yard, words, code, named):
    done = yard(*words, "--json", expect=code)
    error = json.loads(done.stderr)["error"]
    assert (done.stdout, set(error)) == ("", {"code", "message"})
    assert named in error["message"]


def test_a_bulk_verb_reports_each_failure_and_does_the_rest(yard):
    a, b = yard.board.create("a"), yard.board.create("b")
    done = yard("complete", a.id, "t_00000000", b.id, "nonsense", expect=1)
    assert (done.stdout, done.stderr.count("kanban: There is no task")) == (f"Completed {a.id}\nCompleted {b.id}\n", 2)
    c, d = yard.board.create("c"), yard.board.create("d")
    assert [task["status"] for task in yard.json("block", c.id, "why", "--ids", d.id)] == ["blocked"] * 2
    assert [task["status"] for task in yard.json("unblock", c.id, d.id)] == ["ready"] * 2


@pytest.mark.parametrize(
    "saved", [b"one\n\xe4\xba\x8c\n", b"\xef\xbb\xbfone\r\n\xe4\xba\x8c\r\n", b"one\r\xe4\xba\x8c\r"]
)
def test_a_body_is_the_same_however_it_was_saved_or_sent(yard, saved):
    (yard.root / "body.md").write_bytes(saved)
    for flags in (["--body-file", "body.md"], ["--body-file", "-"], ["--body", "-"]):
        assert yard.json("create", "x", *flags, input=saved)["body"] == "one\n二\n"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_a_body_in_another_encoding_is_refused(yard, encoding):
    assert "UTF-8" in yard("create", "x", "--body", "-", input="café".encode(encoding), expect=None).stderr
    assert yard.board.list() == []


def test_text_that_looks_like_a_flag_can_follow_two_dashes(yard):
    task = yard.json("create", "x")
    yard("create", "--", "--help")
    yard("comment", task["id"], "--", "--force", "is", "--json")
    assert (yard.board.list()[1].title, yard.board.show(task["id"]).comments[0].body) == ("--help", "--force is --json")


def test_text_is_unicode_in_any_locale(yard):
    ascii_only = {"LANG": "C", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    yard("create", "汉字 😀", env=ascii_only)
    assert yard("list", env=ascii_only).stdout.endswith("汉字 😀\n")


def test_control_sequences_never_get_through(yard):
    nasty = "a\x1b[2J\x1b]0;title\x07\x9b31m\x08\u202eb"
    yard.profile("w", r"printf 'a\033[2J\033c\bb'; exit 1")
    task = yard.board.create(nasty, body=nasty, tenant=nasty, assignee="w", max_retries=1)
    yard.board.create("x", assignee=nasty)
    yard.board.comment(task.id, nasty, author=nasty)
    outputs = [yard("run", expect=3), yard("list"), yard("stats"), yard("show", nasty, expect=1)]
    outputs += [
        yard(verb, task.id, *flags) for verb in ("show", "context", "log", "runs", "why") for flags in ([], ["--json"])
    ]
    assert not any(re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", each.stdout + each.stderr) for each in outputs)
    assert yard.json("show", task.id)["task"]["title"] == nasty


def test_create_warns_when_nothing_would_run_the_task(yard):
    yard.profile("w", "true")
    warnings = yard("create", "x", "--assignee", "typo").stderr
    assert "typo has no profile" in warnings
    assert "Nothing is dispatching" in warnings
    server = yard.serve()
    assert yard("create", "x", "--assignee", "w").stderr == ""
    server.kill()
    server.wait()
    assert "Nothing is dispatching" in yard.json("create", "x", "--assignee", "w")["warnings"][0]


def test_reads_and_dry_runs_change_nothing_and_release_no_hold(yard):
    yard.profile("w", "true")
    held = yard.json("create", "held", "--assignee", "w", "--initial-status", "blocked")["id"]
    ready, ghost = yard.board.create("ready", assignee="w"), yard.board.create("x", assignee="ghost")
    cursor = yard.board.cursor()
    for words in (["list"], ["stats"], ["show", held], ["why", held], ["context", held], ["runs", held]):
        yard(*words)
    plan = yard.json("dispatch", "--dry-run")
    assert plan.keys() >= set(HERMES_DISPATCH_KEYS.split())
    assert ([each["task_id"] for each in plan["spawned"]], plan["skipped_nonspawnable"]) == ([ready.id], [ghost.id])
    assert (yard.board.cursor(), list(yard.board.dir.workspaces.iterdir())) == (cursor, [])
    yard("run", expect=3)
    assert (yard.board.get(held).status, yard.board.runs(held)) == ("blocked", [])


def test_a_script_can_work_as_the_run_that_it_claimed(yard):
    task, other = yard.board.create("task"), yard.board.create("other")
    env = yard.json("claim", task.id)["env"]
    yard("comment", "no", "id", "needed", env=env)
    for words in (
        ["complete", other.id],
        ["list"],
        ["run"],
        ["config", "set", "max_runs", "99"],
        ["profile", "rm", "w"],
    ):
        assert json.loads(yard(*words, "--json", env=env, expect=1).stderr)["error"]["code"] == "forbidden"
    yard("complete", "--summary", "done", env=env)
    assert (yard.outcomes(task), yard.board.show(task.id).comments[0].body) == (["completed"], "no id needed")


def test_profiles_and_settings_can_be_changed_without_losing_comments(yard):
    yard("profile", "create", "W", "--command", "echo 'a: b' # c", "--env", "KEY=v", "--pass-env", "A")
    yard("profile", "create", "w", "--command", "true", expect=1)
    path = yard.board.home.profiles.file("w")
    path.write_text("# mine\n" + path.read_text())
    yard("profile", "edit", "w", "--max-in-progress", "2", "--pass-env", "B", "--env", "MORE=1", "--unset-env", "KEY")
    yard("profile", "describe", "w", "--text", "no")
    (shown,) = yard.json("profile", "list")
    assert (shown["command"], shown["description"], shown["max_in_progress"]) == ("echo 'a: b' # c", "no", 2)
    assert (shown["pass_env"], shown["env"], path.read_text()[:7]) == (["A", "B"], ["MORE"], "# mine\n")
    assert path.with_name(".env").stat().st_mode & 0o777 == 0o600
    yard("profile", "rm", "w")
    assert yard.json("profile", "list") == []

    yard.board.home.config_file.write_text("# mine\n")
    yard("config", "set", "kanban.max_runtime", "1h30m")
    assert (yard("config", "get", "max_runtime").stdout, yard.json("config", "show")["max_runtime"]) == ("5400\n", 5400)
    yard("config", "unset", "max_runtime")
    assert yard.board.home.config_file.read_text() == "# mine\n"


def test_help_and_version_need_no_home(yard):
    assert yard("--version").stdout == f"kanban {__version__}\n"
    assert all(f"  {name} " in yard("--help").stdout for name in ("create", "profile create"))
    assert "Examples:\n  kanban create" in yard("create", "--help").stdout
    assert not yard.home.exists()


@pytest.mark.parametrize("name", verbs.MODULES)
def test_each_verbs_examples_are_valid(name):
    examples = [shlex.split(line, comments=True) for line in verbs.load(name).examples.strip().splitlines()]
    for words in examples:
        words = words[words.index("kanban") + 1 :]
        end = next((at for at, word in enumerate(words) if word in ("|", "&&", ">", ">>")), None)
        parsing.parse(words[:end])
    assert any(f"kanban {name}" in " ".join(words) for words in examples)


def test_a_closed_pipe_is_no_error(yard):
    yard.board.create("x", body="line\n" * 100_000)
    done = subprocess.run(f"{KANBAN} list --json | head -c 1", shell=True, env=yard.env, capture_output=True)
    assert (done.stdout, done.stderr) == (b"[", b"")


def test_frequent_verbs_import_nothing_heavy(yard):
    yard.settings(max_in_progress=4)
    task = yard.board.create("task", assignee=yard.profile("w", "true"))
    as_run = yard.json("claim", task.id)["env"]
    heavy = {"asyncio", "dataclasses", "dotenv", "logging", "mcp", "psycopg", "pydantic", "rich", "ruamel", "shutil"}
    heavy |= {"cronsim", "prompt_toolkit", "tzlocal", "yaml"}
    source = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from taskyard.cli import main; main()"
    calls = [(["create", "x", "--assignee", "w"], {}), (["list"], {}), (["stats"], {}), (["show", task.id], {})]
    calls += [
        (words, as_run) for words in (["comment", "x"], ["heartbeat"], ["context"], ["complete", "--summary", "x"])
    ]
    for words, env in calls:
        loaded = subprocess.check_output([sys.executable, "-c", source, *words], env=yard.env | env, text=True).split()
        assert "apsw" in loaded
        assert not heavy & set(loaded), words
