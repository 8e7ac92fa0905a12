"""Adding the board's MCP server to a user's interactive agent.

The agent's own command makes the change. Its settings are only read: to spare a server that is not ours, and
because an exit code of 0 does not always mean that anything was saved.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import time
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from taskyard.config import files
from taskyard.model.errors import BadFile, NotFound, Refused

_SECONDS = 120


class Step(NamedTuple):
    argv: list[str]
    answers: str = ""  # to the questions that it asks


class Client(NamedTuple):
    settings: Callable[[], list[Path]]  # later files override earlier ones
    key: str
    add: Callable[[str, list[str], bool], list[Step]]  # given the name, the command, and whether it replaces one


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def _hermes_settings() -> list[Path]:
    home = _folder("HERMES_HOME", "~/.hermes")
    active = files.read_text(home / "active_profile").strip() if (home / "active_profile").exists() else ""
    return [(home if active in ("", "default") else home / "profiles" / active) / "config.yaml"]


def _add_to_claude(name: str, command: list[str], replaces: bool) -> list[Step]:
    removal = [Step(["claude", "mcp", "remove", "--scope", "user", name])] if replaces else []
    return [*removal, Step(["claude", "mcp", "add", "--scope", "user", name, "--", *command])]


def _add_to_hermes(name: str, command: list[str], replaces: bool) -> list[Step]:
    # Its default answers enable all tools, and save no server that failed to start.
    argv = ["hermes", "mcp", "add", name, "--command", command[0], "--args", *command[1:]]
    return [Step(argv, "y\n\n" if replaces else "\n")]


CLIENTS = {
    "claude": Client(lambda: [_folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json"], "mcpServers", _add_to_claude),
    "codex": Client(
        lambda: [_folder("CODEX_HOME", "~/.codex") / "config.toml"],
        "mcp_servers",
        lambda name, command, _: [Step(["codex", "mcp", "add", name, "--", *command])],
    ),
    "gemini": Client(
        lambda: [_folder("GEMINI_CLI_HOME", "~") / ".gemini" / "settings.json"],
        "mcpServers",
        lambda name, command, _: [
            Step(["gemini", "mcp", "add", "--scope", "user", name, command[0], "--", *command[1:]])
        ],
    ),
    "opencode": Client(
        lambda: [_folder("XDG_CONFIG_HOME", "~/.config") / f"opencode/opencode.{kind}" for kind in ("json", "jsonc")],
        "mcp",
        lambda name, command, _: [Step(["opencode", "mcp", "add", name, "--", *command])],
    ),
    "hermes": Client(_hermes_settings, "mcp_servers", _add_to_hermes),
}


class Plan(NamedTuple):
    agent: str
    name: str
    command: list[str]
    change: Literal["added", "updated", "unchanged"]
    steps: list[Step]

    def carry_out(self) -> list[str]:
        """Gives warnings."""
        if self.steps and not shutil.which(self.agent):
            raise NotFound(f"{self.agent} is not on PATH. Install it, or add this as its server {self.name}: {self}")
        before = {path: files.read_text(path) for path in CLIENTS[self.agent].settings() if path.exists()}
        said = "".join(map(_run, self.steps))
        if _registered(self.agent, self.name) != self.command:
            raise Refused(
                f"{self.agent} did not save the server. It said:\n{said.strip()[-2000:]}\n"
                f"Mend that and try again, or add this by hand as its server {self.name}: {self}",
                code="not_installed",
            )
        return [warning for path, text in before.items() if (warning := _rescue_comments(path, text))]

    def __str__(self) -> str:
        return shlex.join(self.command)


def plan(agent: str, name: str, command: list[str]) -> Plan:
    """What would make `command` the agent's server of this name. This starts nothing."""
    present = _registered(agent, name)
    if present == command:
        return Plan(agent, name, command, "unchanged", [])
    if present is not None and not _is_ours(present):
        raise Refused(
            f"{agent} has another server called {name}, which was left as it is. Rename that one in "
            f"{' or '.join(map(str, CLIENTS[agent].settings()))}, then try again.",
            code="exists",
        )
    steps = CLIENTS[agent].add(name, command, present is not None)
    return Plan(agent, name, command, "added" if present is None else "updated", steps)


def _rescue_comments(path: Path, before: str) -> str | None:
    """Hermes writes its settings afresh, without the user's comments."""
    after = files.read_text(path)
    if all(comment.strip() in after for comment in re.findall(r"(?:^|\s)#.*", before)):
        return None
    kept = path.with_name(f"{path.name}.{time.strftime('%Y%m%d-%H%M%S')}.old")
    files.write_atomically(kept, before)
    return f"The agent dropped your comments from {path}. The file as it was is in {kept}."


def _is_ours(command: Sequence[str]) -> bool:
    return "mcp" in command and any(os.path.basename(word) in ("kanban", "taskyard") for word in command)


def _registered(agent: str, name: str) -> list[str] | None:
    """The command of the agent's server of this name. It is empty for a server that has only an address."""
    client = CLIENTS[agent]
    for path in filter(Path.exists, reversed(client.settings())):
        match _parse(path):
            case {client.key: dict(servers)} if isinstance(server := servers.get(name), dict):
                start = server.get("command") or []
                return [*map(str, start if isinstance(start, list) else [start]), *map(str, server.get("args") or [])]
    return None


def _parse(path: Path) -> Any:
    from yaml import YAMLError, safe_load

    text = files.read_text(path)
    try:
        if path.suffix in (".toml", ".yaml"):
            return tomllib.loads(text) if path.suffix == ".toml" else safe_load(text)
        # These agents allow comments and trailing commas in JSON.
        for extra in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[]}])"):
            text = re.sub(rf'("(?:[^"\\]|\\.)*+")|{extra}', r"\1", text, flags=re.S)
        return json.loads(text.strip() or "{}")
    except (ValueError, YAMLError):  # The error's own text could quote a key.
        raise BadFile(f"{path} cannot be parsed, so nothing was changed. Mend it in an editor.") from None


def _run(step: Step) -> str:
    try:
        done = subprocess.run(step.argv, input=step.answers.encode(), capture_output=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        return f"(nothing in {_SECONDS} s)\n"
    return (done.stdout + done.stderr).decode(errors="replace")
