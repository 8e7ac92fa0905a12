"""The `claude` lane: Claude Code in print mode, with the board's tools over MCP."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from taskyard.config.profiles import ACCESS_LEVELS
from taskyard.lanes import transcript
from taskyard.lanes.agent import SERVER_NAME, AgentLane, Observer, Turn, TurnEnd
from taskyard.lanes.base import home_of
from taskyard.lanes.stream import Reader
from taskyard.lanes.transcript import Entry
from taskyard.model.records import JsonObject, Usage

_BOARD = f"mcp__{SERVER_NAME}"
_READING = "Read,Glob,Grep,WebFetch,WebSearch,Skill"
_EDITING = "Edit,Write,NotebookEdit"
# In `dontAsk` mode, whatever else needs permission is denied instead of waiting for an answer.
_ASKING = ("--permission-mode", "dontAsk", "--allowedTools")
_ACCESS = {
    "write": (*_ASKING, f"{_BOARD},{_READING},{_EDITING},Bash"),
    "read-only": (*_ASKING, f"{_BOARD},{_READING}", "--disallowedTools", _EDITING),
    "board-only": (*_ASKING, _BOARD, "--tools", ""),
    "unrestricted": ("--dangerously-skip-permissions",),
}
# Of the Agent SDK's SDKAssistantMessageError, the kinds that no retry mends.
_ACCOUNT_ERRORS = (
    "authentication_failed",
    "oauth_org_not_allowed",
    "account_on_hold",
    "verification_required",
    "billing_error",
    "cloud_credential_error",
)


class ClaudeLane(AgentLane):
    program = "claude"
    enforces = ACCESS_LEVELS
    settings = (
        "CLAUDE_CONFIG_DIR",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_MODEL",
        "ANTHROPIC_DEFAULT_OPUS_MODEL",
        "ANTHROPIC_DEFAULT_SONNET_MODEL",
        "ANTHROPIC_DEFAULT_HAIKU_MODEL",
        "CLAUDE_CODE_MAX_RETRIES",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_AUTOUPDATER",
        "DISABLE_ERROR_REPORTING",
        "DISABLE_TELEMETRY",
    )
    login_tokens = ("CLAUDE_CODE_OAUTH_TOKEN",)
    api_keys = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")

    def take_turn(self, turn: Turn, observer: Observer) -> TurnEnd:
        system, servers = turn.directory / "system.md", turn.directory / "mcp.json"
        system.write_text(turn.system, encoding="utf-8")
        # The server inherits the run's variables. Without `alwaysLoad`, its tools hide behind a search tool.
        server = {"command": turn.server.command, "args": [], "alwaysLoad": True}
        servers.write_text(json.dumps({"mcpServers": {SERVER_NAME: server}}), encoding="utf-8")
        argv = [
            *self.command(turn.profile),
            *("-p", "--output-format", "stream-json", "--verbose"),
            *("--append-system-prompt-file", str(system)),
            *("--mcp-config", str(servers), "--strict-mcp-config"),
            *_ACCESS[turn.profile.access],
            *("--disallowedTools", "AskUserQuestion"),
            *([f"--model={turn.model}"] if turn.model else []),
            *([f"--resume={turn.session}"] if turn.session else []),
            *([f"--max-budget-usd={turn.cost_left:f}"] if turn.cost_left else []),
        ]
        return _Reader(turn, observer).run(argv)

    def has_login(self, environ: Mapping[str, str]) -> bool:
        directory = environ.get("CLAUDE_CONFIG_DIR")
        credentials = Path(directory or home_of(environ) / ".claude", ".credentials.json")
        if environ.get("CLAUDE_CODE_OAUTH_TOKEN") or credentials.exists():
            return True
        # On macOS the login itself is in the keychain, and only the account's name is in a file.
        state = Path(directory or home_of(environ), ".claude.json")
        return state.exists() and b'"oauthAccount"' in state.read_bytes()


class _Reader(Reader):
    def __init__(self, turn: Turn, observer: Observer) -> None:
        super().__init__(turn, observer)
        self.result: JsonObject = {}
        self.error: str | None = None
        self.resets_ms: int | None = None
        self.used: dict[str, Usage] = {}  # by message, since each block of one repeats its usage

    def read(self, event: JsonObject) -> None:
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                self.observer.session(session)
                self.observer.entry(Entry("note", f"Claude Code started with {event.get('model')}"))
            case {"type": "system", "subtype": "api_retry", "error": error}:
                self.observer.entry(Entry("note", f"The model request failed ({error}); trying again"))
            case {"type": "assistant", "error": str(error)}:  # Written by the program, in the model's place.
                self.error = self.error if event.get("parent_tool_use_id") else error
            case {"type": "assistant" | "user", "message": {"content": list(blocks)} as message}:
                for entry in filter(None, map(_entry, blocks)):
                    self.observer.entry(entry)
                if "usage" in message:
                    self.used[message["id"]] = _usage(message["usage"])
                    self.observer.usage(Usage.total(self.used.values()))
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": int(seconds)}}:
                self.resets_ms = seconds * 1000
            case {"type": "result"}:
                self._finish(event)

    def _finish(self, result: JsonObject) -> None:
        self.result = result
        for denial in result.get("permission_denials") or ():
            self.observer.denied(
                f"{denial.get('tool_name')} {json.dumps(denial.get('tool_input'), ensure_ascii=False)}"
            )
        # Messages are reported before their output is counted, and the result leaves out sub-agents.
        live, final = Usage.total(self.used.values()), _usage(result.get("usage") or {})
        tokens = (max(pair) for pair in zip(live[:3], final[:3], strict=True))
        # The cost is the whole conversation's.
        cost, earlier = round((result.get("total_cost_usd") or 0) * 1_000_000), self.turn.before.cost_micro or 0
        self.observer.usage(Usage(*tokens)._replace(cost_micro=cost - earlier if cost >= earlier else cost))

    def end(self, exit_code: int, other_output: str) -> TurnEnd:
        """The exit code and the result's subtype are the same for every API error, so the stream decides."""
        result, status = self.result, self.result.get("api_error_status")
        words = str(result.get("result") or result.get("errors") or result.get("subtype") or other_output)
        if result.get("is_error") and (self.error in _ACCOUNT_ERRORS or status in (401, 402)):
            return TurnEnd("account", words, exit_code)
        if result.get("is_error") and (self.error in ("rate_limit", "overloaded") or status in (429, 529)):
            return TurnEnd("rate_limited", words, exit_code, self.resets_ms)
        return TurnEnd("crashed" if exit_code or result.get("is_error") else None, words, exit_code)


def _usage(reported: JsonObject) -> Usage:
    fresh, written, read, output = (
        reported.get(f"{kind}_tokens") or 0 for kind in ("input", "cache_creation_input", "cache_read_input", "output")
    )
    return Usage(fresh + written + read, output, read)


def _entry(block: Any) -> Entry | None:
    match block:
        case {"type": "text", "text": str(text)}:
            return Entry("text", text)
        case {"type": "tool_use", "name": str(name), "input": arguments}:
            return transcript.call(name, arguments)
        case {"type": "tool_result", "content": content}:
            parts = [part.get("text", "") for part in content] if isinstance(content, list) else [str(content)]
            return Entry("tool_result", "\n".join(parts), failed=bool(block.get("is_error")))
    return None
