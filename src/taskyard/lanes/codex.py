"""The `codex` lane: `codex exec` inside Codex's own sandbox, with the board's tools over MCP."""

import json
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime
from itertools import takewhile
from pathlib import Path
from typing import Any

from taskyard.config.profiles import ACCESS_LEVELS
from taskyard.lanes import repository, transcript
from taskyard.lanes.agent import SERVER_NAME, AgentLane, Observer, Turn, TurnEnd
from taskyard.lanes.base import home_of
from taskyard.lanes.stream import Reader
from taskyard.lanes.transcript import Entry
from taskyard.model.errors import Refused
from taskyard.model.records import JsonObject, Usage

# The sandbox mounts over these, and leaves the empty folders that it made for that if it is interrupted.
_PROTECTED = (".git", ".codex", ".agents")
_NEVER_ASK = '--config=approval_policy="never"'


def _without(*features: str) -> Iterator[str]:
    return (f"--config=features.{feature}=false" for feature in features)


# The sandbox holds commands and patches only. These features act outside it, as does a command that a rule allows.
_READING = (
    *("--sandbox=read-only", _NEVER_ASK, "--ignore-rules"),
    *_without("apps", "plugins", "browser_use", "computer_use", "image_generation"),
)
_ACCESS = {
    "write": ("--sandbox=workspace-write", _NEVER_ASK),
    "read-only": _READING,
    "board-only": (
        *_READING,
        *_without("shell_tool", "view_image", "multi_agent", "goals"),
        *('--config=web_search="disabled"', "--config=agents.enabled=false"),
    ),
    "unrestricted": ("--dangerously-bypass-approvals-and-sandbox",),
}
# A failed turn has a message and no code. These are the openings that Codex itself gives it, in its `CodexErr`.
_STATUS = "(unexpected status|exceeded retry limit, last status:)"
_ACCOUNT = re.compile(
    rf"{_STATUS} 40[12]\b|Quota exceeded\.|Missing environment variable|Your access token could not be refreshed"
    r"|To use Codex with your ChatGPT plan|Your workspace is out of credits|You hit your spend cap"
)
_RATE_LIMIT = re.compile(
    rf"{_STATUS} 429\b|You['’]ve hit your usage limit|Selected model is at capacity|rate limit exceeded:"
)
_RESET = re.compile(r"[Tt]ry again at (?:(\w+ \d+)\w\w, (\d+) )?(\d+:\d+ [AP]M)")
# A refusal is no event, only a line of its log.
_REFUSAL = re.compile(r"^\S+ ERROR codex_core::tools::router: error=((?:patch rejected|approval policy is).*)", re.M)


class CodexLane(AgentLane):
    program = "codex"
    enforces = ACCESS_LEVELS
    settings = ("CODEX_HOME", "CODEX_SQLITE_HOME", "CODEX_CA_CERTIFICATE")
    login_tokens = ("CODEX_ACCESS_TOKEN",)
    api_keys = ("CODEX_API_KEY", "OPENAI_API_KEY")

    def take_turn(self, turn: Turn, observer: Observer) -> TurnEnd:
        program, access = self.command(turn.profile), turn.profile.access
        servers: JsonObject = {}
        if access in ("read-only", "board-only"):
            servers = {name: {"enabled": False} for name in _own_servers(program)}
        servers[SERVER_NAME] = {
            "command": turn.server.command,
            "env_vars": list(turn.server.secrets),
            "enabled": True,
            "required": True,
            "startup_timeout_sec": 60,
            "default_tools_approval_mode": "approve",
            "omit_tools_from": ["deferred", "code_mode"],  # Otherwise they hide behind a search or a script.
        }
        # The sandbox keeps git's directories read-only unless each is named. Those of a repository further up stay so.
        writable = repository.git_directories() if access == "write" and Path(".git").exists() else []
        argv = [
            *(*program, "exec", "--json", "--skip-git-repo-check"),
            *_ACCESS[access],
            "--config=allow_login_shell=false",  # One would reset PATH, and lose `kanban`.
            *(f"--add-dir={directory}" for directory in writable),
            f"--config=mcp_servers={_toml(servers)}",
            *([f"--model={turn.model}"] if turn.model else []),
            *(["resume", turn.session] if turn.session else []),
            "-",
        ]
        if not turn.session:  # `developer_instructions` would replace the user's own, and show in `ps`.
            turn = turn._replace(prompt=f"{turn.system}\n\n{turn.prompt}")
        # With OpenAI as its provider, Codex reads only its own variable. That one overrides a login.
        key = os.environ.get("OPENAI_API_KEY")
        needs_key = not (os.environ.get("CODEX_API_KEY") or self.has_login(os.environ))
        absent = [name for name in _PROTECTED if not os.path.lexists(name)]
        try:
            return _Reader(turn, observer).run(argv, {"CODEX_API_KEY": key} if key and needs_key else None)
        finally:
            for name in absent:
                with suppress(OSError):
                    os.rmdir(name)

    def has_login(self, environ: Mapping[str, str]) -> bool:
        home = _home(environ)
        if environ.get("CODEX_ACCESS_TOKEN") or (home / "auth.json").exists():
            return True
        # Looking into the keyring could prompt, so the choice of it counts as a login.
        config = home / "config.toml"
        keyring = rb"""(?m)^\s*cli_auth_credentials_store\s*=\s*["'](keyring|auto)"""
        return config.exists() and bool(re.search(keyring, config.read_bytes()))


def _home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CODEX_HOME") or home_of(environ) / ".codex")


def _own_servers(program: list[str]) -> list[str]:
    """The user's MCP servers, which run outside the sandbox. Codex can only turn them off by name."""
    argv = [*program, "mcp", "list", "--json", *_without("apps", "plugins")]
    listed = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    try:
        return [server["name"] for server in json.loads(listed.stdout)]
    except ValueError:
        raise Refused(f"`codex mcp list` failed: {listed.stderr.strip()}", code="broken_lane") from None


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


class _Reader(Reader):
    def __init__(self, turn: Turn, observer: Observer) -> None:
        super().__init__(turn, observer)
        self.thread: str | None = None
        self.error: str | None = None
        self.said = ""
        self.called: set[str] = set()
        self.record: Path | None = None
        self.record_read = 0

    def read(self, event: JsonObject) -> None:
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                self.thread = thread
                self.observer.session(thread)
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.said = text
                self.observer.entry(Entry("text", text))
            case {"type": "item.completed", "item": {"type": "error", "message": str(warning)}}:
                self.observer.entry(Entry("note", warning))
            case {"type": "item.started" | "item.completed" as stage, "item": dict(item)}:
                self._tool(item, ended=stage == "item.completed")
                self._count_from_the_record()
            case {"type": "turn.completed", "usage": dict(totals)}:
                self._count(totals)
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self.error = message

    def _tool(self, item: JsonObject, *, ended: bool) -> None:
        if (use := _tool_use(item)) is None:
            return
        call, result = use
        if item["id"] not in self.called:
            self.called.add(item["id"])
            self.observer.entry(call)
        if ended:
            self.observer.entry(Entry("tool_result", result, failed=item.get("status") in ("failed", "declined")))
        if item.get("status") == "declined":
            self.observer.denied(f"{call.tool} {call.text}")

    def _count(self, totals: JsonObject) -> None:
        """Codex gives the whole conversation's figures, and no cost."""
        now = (totals.get(f"{kind}_tokens") or 0 for kind in ("input", "output", "cached_input"))
        self.observer.usage(Usage(*(max(0, a - b) for a, b in zip(now, self.turn.before[:3], strict=True))))

    def _count_from_the_record(self) -> None:
        """Only a turn that ends well reports its usage, but Codex's record of the conversation has it all along."""
        self.record = self.record or next(_home(os.environ).glob(f"sessions/*/*/*/rollout-*-{self.thread}.jsonl"), None)
        if self.record is None:
            return
        totals = None
        with suppress(OSError, ValueError), self.record.open("rb") as record:  # Its format is not promised.
            record.seek(self.record_read)
            for line in takewhile(lambda line: line.endswith(b"\n"), record):
                self.record_read += len(line)
                match json.loads(line):
                    case {"type": "event_msg", "payload": {"info": {"total_token_usage": dict(latest)}}}:
                        totals = latest
        if totals:
            self._count(totals)

    def end(self, exit_code: int, other_output: str) -> TurnEnd:
        for refusal in _REFUSAL.findall(other_output):
            self.observer.denied(refusal)
        if self.thread is None:
            return TurnEnd("spawn_failed", other_output, exit_code)
        if self.error is None and not exit_code:
            return TurnEnd(None, self.said)
        self._count_from_the_record()
        if self.error and _ACCOUNT.match(self.error):
            return TurnEnd("account", self.error, exit_code)
        if self.error and _RATE_LIMIT.match(self.error):
            return TurnEnd("rate_limited", self.error, exit_code, _resets_ms(self.error))
        return TurnEnd("crashed", self.error or other_output or self.said, exit_code)


def _tool_use(item: Any) -> tuple[Entry, str] | None:
    """The call, and its result so far."""
    match item:
        case {"type": "command_execution", "command": str(command)}:
            return transcript.call("shell", command), item.get("aggregated_output") or ""
        case {"type": "file_change", "changes": changes}:
            return transcript.call("apply_patch", changes), item.get("status") or ""
        case {"type": "web_search", "query": str(query)}:
            return transcript.call("web_search", query), ""
        case {"type": "collab_tool_call", "tool": str(tool)}:
            return transcript.call(tool, item.get("prompt") or ""), item.get("status") or ""
        case {"type": "mcp_tool_call", "server": str(server), "tool": str(tool)}:
            parts = (part.get("text", "") for part in (item.get("result") or {}).get("content") or ())
            result = (item.get("error") or {}).get("message") or "\n".join(parts)
            return transcript.call(f"{server}.{tool}", item.get("arguments")), result
    return None


def _resets_ms(message: str) -> int | None:
    """Codex gives local time, cut to the minute, and no date if it is today's."""
    if not (found := _RESET.search(message)):
        return None
    day = f"{found[1]} {found[2]}" if found[1] else f"{date.today():%b %d %Y}"
    try:
        return int(datetime.strptime(f"{day} {found[3]}", "%b %d %Y %I:%M %p").timestamp() + 60) * 1000
    except ValueError:
        return None
