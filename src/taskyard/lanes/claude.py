"""The `claude` lane: Claude Code in print mode, with the board's tools over MCP."""

import json
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from taskyard.config.profiles import Profile
from taskyard.host import runlog
from taskyard.lanes import guidance
from taskyard.lanes.base import SUMMARY_BYTES, Exit, Job, Lane, Launch, home_of, last_output, ordinary_ending, quoting
from taskyard.model import limits, values
from taskyard.model.errors import InvalidInput
from taskyard.model.records import Ending, JsonObject

_SERVER = "board"
_NO_TOOLS = "Claude Code had no board tools, because `kanban mcp` did not start."
# In `dontAsk` mode, any other tool that needs permission is denied instead of waiting for an answer.
_ALLOWED_TOOLS = f"Bash,Edit,Write,Read,Glob,Grep,NotebookEdit,WebFetch,WebSearch,mcp__{_SERVER}"
# Of the Agent SDK's SDKAssistantMessageError, the kinds that no retry mends.
_ACCOUNT_ERRORS = (
    "authentication_failed",
    "oauth_org_not_allowed",
    "account_on_hold",
    "verification_required",
    "billing_error",
    "cloud_credential_error",
)


class ClaudeLane(Lane):
    program = "claude"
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

    def check(self, profile: Profile) -> None:
        try:
            shlex.split(profile.command or "")
        except ValueError as error:
            raise InvalidInput(f"The command of profile {profile.name} cannot be read: {error}.") from None

    def launch(self, job: Job) -> Launch:
        system, servers = job.directory / "system.md", job.directory / "mcp.json"
        system.write_text(guidance.for_tools(job), encoding="utf-8")
        # The server inherits the run's variables. Without `alwaysLoad`, its tools hide behind a search tool.
        server = {"command": job.kanban, "args": ["mcp"], "alwaysLoad": True}
        servers.write_text(json.dumps({"mcpServers": {_SERVER: server}}), encoding="utf-8")
        argv = [
            *shlex.split(job.profile.command or "claude"),
            *("-p", "--output-format", "stream-json", "--verbose"),
            *("--append-system-prompt-file", str(system)),
            *("--mcp-config", str(servers), "--strict-mcp-config"),
            *("--permission-mode", "dontAsk", "--allowedTools", _ALLOWED_TOOLS),
            *("--disallowedTools", "AskUserQuestion"),
            *([f"--model={job.profile.model}"] if job.profile.model else []),
        ]
        return Launch(argv, job.context)

    def ending(self, exited: Exit) -> Ending:
        """The exit code and the result's subtype are the same for every API error, so the stream decides."""
        result: JsonObject = {}
        error = resets_at = None
        for event in _events(runlog.ending(exited.log, limits.MIB)):
            match event:
                case {"type": "result"}:
                    result = event
                case {"type": "assistant"} if not event.get("parent_tool_use_id"):
                    error = event.get("error")
                case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": int(seconds)}}:
                    resets_at = seconds
        words = _said(result) if result else last_output(exited.log)
        status = result.get("api_error_status")
        if result.get("is_error") and (error in _ACCOUNT_ERRORS or status in (401, 402)):
            return Ending(
                "respawn_guarded", f"Claude Code's account was refused: {words}", details={"reason": "blocker_auth"}
            )
        if result.get("is_error") and (error in ("rate_limit", "overloaded") or status in (429, 529)):
            return Ending("rate_limited", words, resets_ms=resets_at and resets_at * 1000)
        if exited.code == 0 and any(map(_started_without_tools, _events(runlog.LogReader(exited.log).read()))):
            return Ending("spawn_failed", quoting(_NO_TOOLS, words))
        return ordinary_ending(exited, words)

    def readable(self, line: str) -> str:
        match next(_events(line.encode()), None):
            case None:
                return line
            case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
                return "".join(f"{text}\n" for block in blocks if (text := _block(block)))
            case {"type": "system", "subtype": "init", "model": model} as start:
                problem = f"[{_NO_TOOLS}]\n" if _started_without_tools(start) else ""
                return f"[Claude Code started with {model}]\n{problem}"
            case {"type": "system", "subtype": "api_retry", "error": error}:
                return f"[The model request failed ({error}); trying again]\n"
            case {"type": "result"} as result:
                return f"[Claude Code ended{f': {_said(result)}' if result.get('is_error') else ''}]\n"
        return ""

    def has_login(self, environ: Mapping[str, str]) -> bool:
        directory = environ.get("CLAUDE_CONFIG_DIR")
        if (
            environ.get("CLAUDE_CODE_OAUTH_TOKEN")
            or Path(directory or home_of(environ) / ".claude", ".credentials.json").exists()
        ):
            return True
        # On macOS the login itself is in the keychain, and only the account's name is in a file.
        state = Path(directory or home_of(environ), ".claude.json")
        return state.exists() and b'"oauthAccount"' in state.read_bytes()


def _events(data: bytes) -> Iterator[JsonObject]:
    for line in data.split(b"\n"):
        if line.startswith(b"{"):
            try:
                yield json.loads(line.decode(errors="replace"))
            except (ValueError, RecursionError):
                continue  # Standard error shares the stream, and a line may be cut.


def _said(result: JsonObject) -> str:
    said = str(result.get("result") or result.get("errors") or result.get("subtype") or "")[-SUMMARY_BYTES:]
    return said.replace("\0", "").encode(errors="replace").decode().strip()


def _started_without_tools(event: JsonObject) -> bool:
    match event:
        case {"subtype": "init", "mcp_servers": list(servers)}:
            return not any(each.get("name") == _SERVER and each.get("status") == "connected" for each in servers)
    return False


def _block(block: Any) -> str:
    match block:
        case {"type": "text", "text": str(text)}:
            return text.strip()
        case {"type": "tool_use", "name": str(name), "input": arguments}:
            shown = values.first_line(json.dumps(arguments, ensure_ascii=False), 300)
            return f"→ {name.removeprefix(f'mcp__{_SERVER}__')} {shown}"
        case {"type": "tool_result", "content": content}:
            text = " ".join(map(_block, content)) if isinstance(content, list) else str(content)
            return f"  {'✗' if block.get('is_error') else '←'} {values.first_line(text, 200)}"
    return ""
