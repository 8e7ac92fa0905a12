"""The real Claude Code, through the real `kanban`. Only the model is a stand-in."""

import json
import os
import time

import pytest

from tests.support import agents, network
from tests.support.agents import DUMMY_KEY
from tests.support.script import Call, Fail, Say
from tests.support.yard import eventually

pytestmark = pytest.mark.slow

DUMMY_LOGIN = "sk-ant-oat01-dummy-login"
WORKING = ("complete", "block", "heartbeat", "request_review", "remember")
FINISH = (Call("kanban_complete", {"summary": "Done."}), Say("Finished."))


@pytest.fixture
def model(yard):
    with agents.claude(yard) as script:
        yield script


def give_task(yard, *flags, **options):
    yard("init")
    return yard.board.get(yard.json("create", "Fix the greeting", "--assignee", "claude", *flags, **options)["id"])


def run_until_rate_limited(yard, task):
    """`kanban run` waits a pause out, so it is left running."""
    yard.start("run")
    (outcome,) = eventually(lambda: list(filter(None, yard.outcomes(task))))
    assert outcome == "rate_limited", yard("log", task.id, "--raw").stdout
    (pause,) = yard.board.pauses()
    return pause


def test_it_reads_its_task_edits_a_file_and_completes_through_mcp(yard, model):
    project = yard.root / "my project"
    project.mkdir()
    greeting = project / "greeting.txt"
    greeting.write_text("helo\n")
    metadata = {"changed_files": ["greeting.txt"], "key": DUMMY_KEY}
    model.add(
        Call("kanban_show"),
        Call("Read", {"file_path": str(greeting)}),
        Call("Edit", {"file_path": str(greeting), "old_string": "helo", "new_string": "hello"}),
        Call("Bash", {"command": 'wc -c < greeting.txt > size.txt; echo "key=$ANTHROPIC_API_KEY"'}),
        Call("kanban_complete", {"summary": f"Fixed the spelling.\nUsed {DUMMY_KEY}.", "metadata": metadata}),
        Say("All finished, 完成."),
    )
    task = give_task(yard, "--body", "It should say hello, 你好.", "--workspace", f"dir:{project}")

    assert "1 done." in yard("run").stdout

    assert greeting.read_text() == "hello\n"
    assert (project / "size.txt").read_text().strip() == "6"
    assert sorted(os.listdir(project)) == ["greeting.txt", "size.txt"]

    first, last = model.requests[0], model.requests[-1]
    assert first.credential == DUMMY_KEY
    assert f"# Task {task.id}: Fix the greeting" in first.prompt
    assert "It should say hello, 你好." in first.prompt
    assert "You are a worker on a task board" in first.system
    assert "A good hand-off" in first.system
    assert "You orchestrate" not in first.system
    assert {name for name in first.tools if name.startswith("mcp__")} == {
        f"mcp__board__kanban_{verb}"
        for verbs in (("show", "comment", "create", "link", "attach", "attachments"), WORKING)
        for verb in verbs
    }
    assert "AskUserQuestion" not in first.tools
    assert f'"id": "{task.id}"' in last.results[0]
    assert f"key={DUMMY_KEY}" in last.results[3]

    mask = "[redacted:ANTHROPIC_API_KEY]"
    (run,) = yard.json("runs", task.id)
    assert (run["outcome"], run["exit_code"]) == ("completed", 0)
    assert run["summary"] == f"Fixed the spelling.\nUsed {mask}."
    assert run["metadata"] == {"changed_files": ["greeting.txt"], "key": mask}
    assert not [path for path in yard.home.rglob("*") if path.is_file() and DUMMY_KEY.encode() in path.read_bytes()]

    transcript = yard("log", task.id).stdout.splitlines()
    assert transcript[0].startswith("[Claude Code started with ")
    called = [line.split()[1] for line in transcript if line.startswith("→")]
    assert called == ["kanban_show", "Read", "Edit", "Bash", "kanban_complete"]
    assert f"  ← key={mask}" in transcript
    assert (transcript[-2], transcript[-1][:6]) == ("All finished, 完成.", "[Used ")
    assert not [line for line in transcript if line.startswith("{")]

    events = map(json.loads, yard("log", task.id, "--raw").stdout.splitlines())
    (usage,) = [event["usage"] for event in events if event["type"] == "result"]
    assert usage["output_tokens"] == sum(each.output_tokens for each in model.served)


@pytest.mark.parametrize(("status", "kind"), [(429, "rate_limit_error"), (529, "overloaded_error")])
def test_a_rate_limit_pauses_the_profile_and_spends_no_retry(yard, model, status, kind):
    model.add(Fail(status, kind, "Try again later."))
    task = give_task(yard, "--max-retries", 1)

    pause = run_until_rate_limited(yard, task)

    assert pause.profile == "claude"
    assert pause.until_ms - pause.since_ms == yard.board.home.settings.rate_limit_cooldown_seconds * 1000
    waiting = yard.board.get(task.id)
    assert (waiting.status, waiting.consecutive_failures) == ("ready", 0)
    assert len(model.requests) == 1


def test_a_spent_subscription_pauses_the_profile_until_it_resets(yard, model):
    resets = int(time.time()) + 7200
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": resets,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    model.add(Fail(429, "rate_limit_error", "This would exceed your account's rate limit.", headers))
    yard.env["CLAUDE_CODE_OAUTH_TOKEN"] = DUMMY_LOGIN

    assert run_until_rate_limited(yard, give_task(yard)).until_ms == resets * 1000


@pytest.mark.parametrize(
    ("refusal", "shown"),
    [
        (Fail(401, "authentication_error", "invalid x-api-key"), "API key"),
        (Fail(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."), "balance"),
        (Fail(402, "billing_error", "There is a problem with your payment method."), "payment method"),
    ],
    ids=["bad key", "empty balance", "billing"],
)
def test_a_refused_account_pauses_the_profile_with_one_alert(yard, model, refusal, shown):
    model.add(refusal, refusal)
    first = give_task(yard)
    tasks = [first, *(yard.board.create(title, assignee="claude") for title in ("Second", "Third"))]
    yard.settings(max_in_progress=2)

    report = yard("run", expect=3).stdout

    assert shown in report
    assert [yard.outcomes(task) for task in tasks] == [["respawn_guarded"], ["respawn_guarded"], []]
    assert {(task.status, task.consecutive_failures) for task in yard.board.list()} == {("ready", 0)}
    (alert,) = yard.board.events(kinds=["paused"]).events
    assert (alert.payload["profile"], alert.payload["until"]) == ("claude", None)


def test_a_server_error_is_a_crash_that_shows_the_cause(yard, model):
    model.add(Fail(500, "api_error", "Internal server error"))
    task = give_task(yard, "--max-retries", 1)

    yard("run", expect=3)

    assert yard.outcomes(task) == ["crashed"]
    assert "Internal server error" in yard.board.runs(task.id)[0].error


def test_a_key_that_the_profile_does_not_name_stays_with_the_dispatcher(yard, model):
    model.add(Call("Bash", {"command": "env > variables; readlink /proc/self/ns/net > network"}), *FINISH)
    yard.env["CLAUDE_CODE_OAUTH_TOKEN"] = DUMMY_LOGIN
    give_task(yard, "--workspace", f"dir:{yard.out}")

    yard("run")

    assert {request.credential for request in model.requests} == {DUMMY_LOGIN}
    variables = (yard.out / "variables").read_text()
    assert "KANBAN_TASK=" in variables
    assert DUMMY_KEY not in variables
    if network.namespaces_permitted():
        assert yard.written("network") != os.readlink("/proc/self/ns/net")


def test_with_no_login_and_no_named_key_the_profile_is_paused(yard, model):
    yard("profile", "create", "claude", "--lane", "claude")
    task = give_task(yard)

    assert "login" in yard("run", expect=3).stdout

    assert yard.outcomes(task) == ["respawn_guarded"]
    assert model.requests == []


def test_a_long_body_arrives_as_written_with_a_stated_cut(yard, model):
    line = """100% of "quotes", 'ticks', %s, %(name)s, {braces}, $HOME, $(touch ran) and `touch ran` \\n stay.\n"""
    task = give_task(yard, "--body", "-", "--workspace", f"dir:{yard.out}", input=line * 2200 + "The very end.")
    assert len(task.body) > 200_000
    model.add(Call("Bash", {"command": f"kanban show {task.id} | grep 'very end'"}), *FINISH)

    yard("run")

    prompt = model.requests[0].prompt
    assert line * 600 in prompt
    assert "The very end." not in prompt
    assert f"[Cut here. Read all of it with `kanban show {task.id}`.]" in prompt
    assert "The very end." in model.requests[1].results[0]
    assert os.listdir(yard.out) == []


def test_an_orchestrator_gets_its_model_its_guidance_and_its_tools(yard, model):
    yard.profile(
        "claude", "claude", lane="claude", model="scripted-1", orchestrator=True, pass_env=["ANTHROPIC_API_KEY"]
    )
    model.add(Call("kanban_list"), *FINISH)
    give_task(yard)

    yard("run")

    assert model.requests[0].model == "scripted-1"
    assert "You orchestrate" in model.requests[0].system
    assert '"profiles": ["claude"]' in model.requests[1].results[0]


def test_a_reviewer_gets_the_review_skill_and_sends_the_work_back(yard, model):
    ask = Call("kanban_request_review", {"summary": "Wrote it.", "reviewer": "critic"})
    model.add(ask, Say("Asked."), Call("kanban_request_changes", {"reason": "It has no test."}), Say("Sent back."))
    model.add(ask, Say("Asked."), *FINISH)
    task = give_task(yard)
    yard("profile", "create", "critic", "--lane", "claude", "--pass-env", "ANTHROPIC_API_KEY")

    yard("run")

    assert yard.outcomes(task) == ["review_requested", "changes_requested", "review_requested", "completed"]
    reviews = ["You are the reviewer of this task" in request.system for request in model.requests[::2]]
    assert reviews == [False, True, False, True]
    assert "It has no test." in model.requests[4].prompt
