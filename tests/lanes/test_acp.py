"""The corners of the protocol, with a scripted agent. The contract tries the lane with a real one."""

import json
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from taskyard import lanes
from taskyard.config.profiles import Profile
from taskyard.lanes import acp_client, acp_process
from taskyard.lanes.agent import Server, Turn, TurnEnd
from taskyard.lanes.transcript import Entry
from taskyard.model.errors import InvalidInput, Refused
from taskyard.model.records import Usage
from tests.support.yard import is_alive

AGENT = shlex.join([sys.executable, "-IS", str(Path(__file__).parent / "harnesses/scripted_acp.py")])
OPENING = {
    "initialize": [{"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}}],
    "session/new": [{"result": {"sessionId": "s1"}}],
}
DONE = {"result": {"stopReason": "end_turn"}}
OPTIONS = ("allow_always", "reject_always", "allow_once", "reject_once")


def update(name, **fields):
    return {"method": "session/update", "params": {"sessionId": "s1", "update": {"sessionUpdate": name, **fields}}}


def say(text, **fields):
    return update("agent_message_chunk", content={"type": "text", "text": text}, **fields)


def ask(kind, title, options=OPTIONS):
    call = {"toolCallId": title, "kind": kind, "title": title}
    offered = [{"optionId": f"id-{each}", "name": each, "kind": each} for each in options]
    params = {"sessionId": "s1", "toolCall": call, "options": offered}
    return {"id": title, "method": "session/request_permission", "params": params}


class Watched:
    """Takes a turn, and is its observer."""

    def __init__(self):
        self.lines, self.entries, self.denials = [], [], []
        self.raw, self.denied = self.lines.append, self.denials.append
        self.conversation = self.used = None

    def entry(self, entry):
        self.entries.append(entry)
        if entry.text == "interrupt me":
            self.interrupt()

    def session(self, session):
        self.conversation = session

    def usage(self, usage):
        self.used = usage

    def on_interrupt(self, interrupt):
        self.interrupt = interrupt

    def play(self, *steps, plan=None, lane="acp", access="write", command=AGENT, **fields):
        Path("plan.json").write_text(json.dumps(OPENING | {"session/prompt": steps} | (plan or {})))
        profile = Profile(name="agent", lane=lane, command=command, access=access)
        server, here = Server("/bin/board", {"MY_TOKEN": "hush-hush"}), Path.cwd()
        turn = Turn("The task.", "The rules.", None, Usage(), profile, None, server, here, here, [], None)
        return lanes.get(lane).take_turn(turn._replace(**fields), self)

    def heard(self, method=None):
        messages = map(json.loads, Path("heard.jsonl").read_text().splitlines())
        return [each.get("params", each) for each in messages if each.get("method") == method]


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Watched()


def test_it_needs_a_command():
    with pytest.raises(InvalidInput, match="needs --command"):
        lanes.check(Profile(name="agent", lane="acp"))


def test_a_new_conversation_gets_the_rules_and_the_server_and_its_chunks_are_joined(agent):
    end = agent.play(
        say("Let me "),
        say("look."),
        update("tool_call", toolCallId="1", title="board_kanban_show", kind="other", status="pending"),
        update("tool_call_update", toolCallId="1", status="in_progress", title="Showing", rawInput={"id": "t_1"}),
        update("tool_call_update", toolCallId="1", status="failed", rawOutput={"ok": False}),
        update("a_later_invention"),
        "print('not JSON', flush=True)",
        say("One.", messageId="a"),
        say("Two.", messageId="b"),
        DONE,
    )
    assert (end, agent.conversation, agent.used) == (TurnEnd(None, "Two."), "s1", None)
    assert agent.entries == [
        Entry("text", "Let me look."),
        Entry("tool_call", '{"id": "t_1"}', "kanban_show"),
        Entry("tool_result", '{"ok": false}', failed=True),
        Entry("text", "One."),
        Entry("text", "Two."),
    ]
    assert agent.heard("session/prompt")[0]["prompt"] == [{"type": "text", "text": "The rules.\n\nThe task."}]
    assert agent.heard("session/new")[0]["mcpServers"][0]["env"] == [{"name": "MY_TOKEN", "value": "hush-hush"}]
    assert "hush-hush" not in "".join(agent.lines)
    assert any('"text": "Let me look."' in line for line in agent.lines), "so that a split secret can be masked"


def test_a_loaded_conversation_is_neither_replayed_nor_counted_again(agent):
    def spent(taken, given, dollars):
        tokens = {"inputTokens": taken, "outputTokens": given, "totalTokens": taken + given}
        return update(
            "usage_update", used=1, size=9, cumulativeUsage=tokens, cost={"amount": dollars, "currency": "USD"}
        )

    plan = {"session/load": [say("Old."), spent(100, 10, 0.25), {"result": None}]}
    agent.play(say("New."), spent(350, 30, 0.75), DONE, plan=plan, session="s1", before=Usage(100, 10, 0, 250_000))
    assert (agent.entries, agent.used) == ([Entry("text", "New.")], Usage(250, 20, 0, 500_000))
    assert "Old." not in "".join(agent.lines)
    assert agent.heard("session/prompt")[0]["prompt"][0]["text"] == "The task."


@pytest.mark.parametrize("cost", [{"amount": 0, "currency": "USD"}, {"amount": 2, "currency": "EUR"}])
def test_a_cost_that_is_not_a_price_in_dollars_is_unknown(agent, cost):
    usage = {"inputTokens": 70, "outputTokens": 5, "cachedReadTokens": 60, "totalTokens": 75}
    agent.play(update("usage_update", used=1, size=9, cost=cost), {"result": DONE["result"] | {"usage": usage}})
    assert agent.used == Usage(70, 5, 60, None)


def test_an_agent_that_cannot_load_conversations_is_not_resumed(agent):
    agent.play(say("Hello."), DONE, plan={"initialize": [{"result": {"protocolVersion": 1}}]})
    assert (agent.entries, agent.conversation) == ([Entry("text", "Hello.")], None)


@pytest.mark.parametrize(
    ("access", "granted"), [("board-only", 2), ("read-only", 3), ("write", 5), ("unrestricted", 7)]
)
def test_it_grants_once_what_the_access_allows_and_reports_the_rest(agent, access, granted):
    asked = [
        ("other", "mcp__board__kanban_complete"),
        ("other", "kanban_block(reason: Why?)"),
        ("read", "Read notes"),
        ("edit", "Edit notes"),
        ("execute", "kanban_show ; touch notes"),
        ("other", "mcp__mail__kanban_send"),
        ("switch_mode", "Stop asking"),
    ]
    agent.play(*(ask(*each) for each in asked), DONE, access=access)
    chosen = [answer["result"]["outcome"]["optionId"] for answer in agent.heard()]
    assert chosen == ["id-allow_once"] * granted + ["id-reject_once"] * (len(asked) - granted)
    assert agent.denials == [" ".join(each) for each in asked[granted:]]


def test_it_never_chooses_always_and_serves_no_other_request(agent):
    reading = {"id": 7, "method": "fs/read_text_file", "params": {"sessionId": "s1", "path": "plan.json"}}
    agent.play(ask("edit", "Edit notes", OPTIONS[:2]), reading, DONE)
    permission, read = agent.heard()
    assert (permission["result"], agent.denials) == ({"outcome": {"outcome": "cancelled"}}, ["edit Edit notes"])
    assert read["error"]["code"] == -32601


@pytest.mark.parametrize(
    ("method", "code", "failure"),
    [
        ("session/new", -32000, "account"),
        ("session/new", -32603, "spawn_failed"),
        ("session/prompt", -32003, "rate_limited"),
        ("session/prompt", -32603, "crashed"),
    ],
)
def test_only_the_code_of_an_error_says_what_it_means(agent, method, code, failure):
    words = "401 Unauthorized: 429 rate limit"
    assert agent.play(plan={method: [{"error": {"code": code, "message": words}}]}) == TurnEnd(failure, words)


def test_a_turn_that_is_cut_short_says_why(agent):
    end = agent.play(say("No."), {"result": {"stopReason": "refusal"}})
    assert end == TurnEnd("crashed", "It stopped early (refusal). No.")


def test_the_model_is_set_in_the_way_that_the_agent_offers(agent):
    def offering(**choice):
        accepting = {method: [{"result": {}}] for method in ("session/set_config_option", "session/set_model")}
        return accepting | {"session/new": [{"result": {"sessionId": "s1", **choice}}]}

    agent.play(DONE, model="big", plan=offering(configOptions=[{"id": "llm", "category": "model"}]))
    agent.play(DONE, model="small", plan=offering(models={"currentModelId": "big"}))
    with pytest.raises(Refused, match="offers no choice of model"):
        agent.play(DONE, model="big")
    assert agent.heard("session/set_config_option") == [{"sessionId": "s1", "configId": "llm", "value": "big"}]
    assert agent.heard("session/set_model") == [{"sessionId": "s1", "modelId": "small"}]
    assert len(agent.heard("session/prompt")) == 2


def test_a_crash_is_seen_though_a_child_keeps_the_output_open(agent):
    leave_child = "import subprocess; Path('child').write_text(str(subprocess.Popen(['sleep', '600']).pid))"
    end = agent.play(say("Half a thou"), leave_child, "sys.exit('Out of memory')")
    os.kill(int(Path("child").read_text()), signal.SIGKILL)
    assert (end, agent.entries) == (TurnEnd("crashed", "Out of memory", 1), [Entry("text", "Half a thou")])


def test_a_program_that_does_not_speak_the_protocol_is_a_failed_start(agent, monkeypatch):
    assert agent.play(command="sh -c 'echo No such flag >&2; exit 2'") == TurnEnd("spawn_failed", "No such flag", 2)
    with pytest.raises(Refused, match="speaks version 2"):
        agent.play(plan={"initialize": [{"result": {"protocolVersion": 2}}]})
    monkeypatch.setattr(acp_client, "OPENING_SECONDS", 0.2)
    end = agent.play(plan={"initialize": []})
    assert (end.failure, "start it in ACP mode?" in end.words) == ("spawn_failed", True)


def test_an_interruption_cancels_the_prompt(agent):
    working = update("tool_call", toolCallId="1", title="interrupt me", kind="execute", status="in_progress")
    end = agent.play(working, "hear()", {"result": {"stopReason": "cancelled", "usage": {"totalTokens": 9}}})
    assert (end.failure, agent.heard("session/cancel"), agent.used) == (None, [{"sessionId": "s1"}], Usage(9))


def test_an_agent_that_ignores_the_cancellation_is_stopped(agent, monkeypatch):
    monkeypatch.setattr(acp_client, "CANCELLING_SECONDS", 0.1)
    monkeypatch.setattr(acp_process, "LEAVING_SECONDS", 0.1)
    working = update("tool_call", toolCallId="1", title="interrupt me", kind="execute", status="in_progress")
    end = agent.play("import os, time; Path('pid').write_text(str(os.getpid()))", working, "time.sleep(600)")
    assert (end.failure, is_alive(int(Path("pid").read_text()))) == (None, False)


def test_geminis_tokens_count_as_it_goes_and_reasoning_is_output(agent):
    requests = [update("usage_update", used=used, size=9000) for used in (110, 220)]
    agent.play(*requests, {"error": {"code": 429, "message": "Slow down."}}, lane="gemini")
    assert agent.used == Usage(330)
    usage = {"inputTokens": 300, "outputTokens": 30, "thoughtTokens": 7, "totalTokens": 330}
    agent.play(*requests, {"result": DONE["result"] | {"usage": usage}}, lane="gemini")
    assert agent.used == Usage(300, 37)
