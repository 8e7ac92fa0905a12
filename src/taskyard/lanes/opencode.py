"""The `opencode` lane: `opencode run`, with the board's tools and the profile's rules laid over the user's settings."""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from taskyard.config.profiles import ACCESS_LEVELS
from taskyard.lanes import repository, transcript
from taskyard.lanes.agent import SERVER_NAME, AgentLane, Observer, Turn, TurnEnd
from taskyard.lanes.base import home_of
from taskyard.lanes.stream import Reader
from taskyard.lanes.transcript import Entry
from taskyard.model.errors import InvalidInput
from taskyard.model.records import JsonObject, Usage

_INLINE = "OPENCODE_CONFIG_CONTENT"
_AGENT = "taskyard"
# All that these levels may use besides the board. They have no shell, since a rule for a command cannot keep its
# output from being redirected to a file.
_LIMITED: dict[str, JsonObject] = {
    "read-only": {
        "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},
        **dict.fromkeys(("glob", "grep", "list", "skill", "webfetch", "websearch"), "allow"),
    },
    "board-only": {},
}
_REFUSALS = (
    "The user rejected permission",
    "The user has specified a rule which prevents",
    "Model tried to call unavailable tool",
)


class OpenCodeLane(AgentLane):
    program = "opencode"
    enforces = ACCESS_LEVELS
    settings = (
        "OPENCODE_CONFIG",
        "OPENCODE_CONFIG_DIR",
        "OPENCODE_PERMISSION",
        "OPENCODE_DISABLE_AUTOCOMPACT",
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_CLAUDE_CODE",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_PROJECT_CONFIG",
    )
    login_tokens = ("OPENCODE_AUTH_CONTENT", _INLINE)  # Inline settings may hold a key.
    api_keys = ("OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY")

    def take_turn(self, turn: Turn, observer: Observer) -> TurnEnd:
        argv = [
            *self.command(turn.profile),
            *("run", "--format=json"),
            *([f"--agent={_AGENT}"] if turn.profile.access in _LIMITED else []),
            *(["--auto"] if turn.profile.access == "unrestricted" else []),
            *([f"--model={turn.model}"] if turn.model else []),
            # Without a title, it pays a model to write one.
            f"--session={turn.session}" if turn.session else f"--title=Task {os.environ.get('KANBAN_TASK', '')}",
        ]
        # It trusts PWD over its real directory.
        env = {_INLINE: json.dumps(_merged(_own_settings(), _settings(turn))), "PWD": os.getcwd()}
        # It notes the project's id in the repository, and works the same id out again if the note is gone.
        notes = [path for shared in repository.git_directories()[:1] if not (path := shared / "opencode").exists()]
        try:
            return _Reader(turn, observer).run(argv, env)
        finally:
            for note in notes:
                note.unlink(missing_ok=True)

    def has_login(self, environ: Mapping[str, str]) -> bool:
        logins = Path(environ.get("XDG_DATA_HOME") or home_of(environ) / ".local/share", "opencode/auth.json")
        # Logging out leaves an empty object.
        return bool(environ.get("OPENCODE_AUTH_CONTENT")) or (logins.exists() and b'"type"' in logins.read_bytes())


def _settings(turn: Turn) -> JsonObject:
    system = turn.directory / "system.md"
    system.write_text(turn.system, encoding="utf-8")
    settings: JsonObject = {
        "instructions": [str(system)],
        # The server inherits the run's variables.
        "mcp": {SERVER_NAME: {"type": "local", "command": [turn.server.command], "enabled": True, "timeout": 60_000}},
        "experimental": {"continue_loop_on_deny": True},  # Otherwise a refusal ends the turn.
    }
    rules = {f"{SERVER_NAME}_*": "allow", "external_directory": {f"{path}/*": "allow" for path in turn.readable}}
    if turn.profile.access not in _LIMITED:
        return settings | {"permission": rules}
    # The last rule that matches wins. Only in an agent of our own are these sure to follow the user's, in this order.
    rules = {"*": "deny", **_LIMITED[turn.profile.access], **rules}
    return settings | {"agent": {_AGENT: {"mode": "primary", "permission": rules}}}


def _own_settings() -> Any:
    try:
        return json.loads(os.environ.get(_INLINE) or "{}")
    except ValueError as error:
        raise InvalidInput(f"{_INLINE} must be plain JSON, without comments: {error}.") from None


def _merged(under: Any, over: Any, key: str = "") -> Any:
    """As OpenCode lays one file of settings over another."""
    if key == "permission" and isinstance(under, str):
        under = {"*": under}
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {name: _merged(under.get(name), value, name) for name, value in over.items()}
    return under + over if key == "instructions" and isinstance(under, list) else over


class _Reader(Reader):
    def __init__(self, turn: Turn, observer: Observer) -> None:
        super().__init__(turn, observer)
        self.started = False
        self.error: JsonObject | None = None
        self.said = ""
        self.used = Usage()

    def read(self, event: JsonObject) -> None:
        if session := event.get("sessionID"):
            self.started = True
            self.observer.session(session)
        match event:
            case {"type": "text", "part": {"text": str(text)} as part} if text.strip() and not part.get("synthetic"):
                self.said = text
                self.observer.entry(Entry("text", text))
            case {"type": "tool_use", "part": {"tool": str(tool), "state": dict(state)}}:
                self._tool(tool, state)
            case {"type": "step_finish", "part": {"tokens": dict(tokens)} as part}:
                self.used = Usage.total([self.used, _usage(tokens, part.get("cost") or 0)])
                self.observer.usage(self.used)
            case {"type": "error", "error": dict(error)}:
                self.error = error

    def _tool(self, tool: str, state: JsonObject) -> None:
        call, error = transcript.call(tool, state.get("input")), str(state.get("error") or "")
        self.observer.entry(call)
        self.observer.entry(Entry("tool_result", error or state.get("output") or "", failed=bool(error)))
        if error.startswith(_REFUSALS):
            self.observer.denied(f"{call.tool} {call.text}")

    def end(self, exit_code: int, other_output: str) -> TurnEnd:
        if self.error is None:
            if exit_code:
                return TurnEnd("crashed" if self.started else "spawn_failed", other_output or self.said, exit_code)
            return TurnEnd(None, self.said)
        name, data = self.error.get("name"), self.error.get("data") or {}
        words, status = str(data.get("message") or name), data.get("statusCode")
        # OpenAI reports an empty balance as a 429.
        no_credit = status == 429 and '"insufficient_quota"' in (data.get("responseBody") or "")
        if name == "ProviderAuthError" or status in (401, 402) or no_credit:
            return TurnEnd("account", words, exit_code)
        if status in (429, 529):
            wait = (data.get("responseHeaders") or {}).get("retry-after", "")
            resets_ms = int(time.time() + int(wait)) * 1000 if wait.isdecimal() and int(wait) else None
            return TurnEnd("rate_limited", words, exit_code, resets_ms)
        return TurnEnd("crashed", words, exit_code)


def _usage(tokens: JsonObject, dollars: float) -> Usage:
    """Its figures do not overlap. A model whose price it does not know costs 0."""
    cache = tokens.get("cache") or {}
    read = cache.get("read", 0)
    return Usage(
        tokens.get("input", 0) + cache.get("write", 0) + read,
        tokens.get("output", 0) + tokens.get("reasoning", 0),
        read,
        round(dollars * 1_000_000) if dollars else None,
    )
