"""What a profile on this lane may say, and which toolsets its access leaves it."""

import re
from collections.abc import Mapping
from typing import Any

from taskyard.config.profiles import Profile
from taskyard.model import values
from taskyard.model.errors import InvalidInput

TOOLSETS = ("kanban", "file", "terminal", "memory", "delegate_task")
_WITHHELD = {"read-only": {"terminal"}, "board-only": {"file", "terminal", "delegate_task"}}
_SERVER_FIELDS = {"command": {"command": str, "args": list, "env": dict}, "url": {"url": str, "headers": dict}}


def toolsets(profile: Profile) -> set[str]:
    return set(profile.toolsets or TOOLSETS) - _WITHHELD.get(profile.access, set())


def may_write(profile: Profile) -> bool:
    return profile.access not in _WITHHELD


def check(profile: Profile) -> None:
    model_name(profile, profile.model)
    if profile.command:
        raise InvalidInput(f"The builtin lane starts no program, so profile {profile.name} cannot have --command.")
    if profile.base_url:
        _check_url(profile.base_url, "--base-url")
    for name in profile.toolsets or ():
        values.one_of(name, "toolset", TOOLSETS)
    if "kanban" not in toolsets(profile) and profile.finish == "tool":
        raise InvalidInput(
            f"Without the toolset kanban, profile {profile.name} could not end a run. Add it, or --finish exit-code."
        )
    for name, server in (profile.mcp_servers or {}).items():
        _check_server(values.slug(name, "name of an MCP server"), server)


def model_name(profile: Profile, model: str | None) -> str:
    if model and (profile.base_url or re.fullmatch(r"[^:]+:.+", model)):
        return model
    raise InvalidInput(
        (f"The model {values.shown(model)} names no provider." if model else f"Profile {profile.name} needs a model.")
        + " Give --model PROVIDER:NAME, such as openai:gpt-5, or --model NAME with the --base-url of a server."
    )


def _check_url(url: str, what: str) -> None:
    if not re.match(r"https?://[^/\s]", url):
        raise InvalidInput(f"{what} must start with http:// or https://, as in http://127.0.0.1:8080/v1.")


def _check_server(name: str, server: Mapping[str, Any]) -> None:
    kinds = [kind for kind in _SERVER_FIELDS if server.get(kind)]
    if len(kinds) != 1:
        raise InvalidInput(f"MCP server {name} needs either `command` or `url`.")
    fields = _SERVER_FIELDS[kinds[0]]
    for key, value in server.items():
        expected = fields[values.one_of(key, f"field of MCP server {name}", fields)]
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
        if not isinstance(value, expected) or not all(isinstance(item, str) for item in items):
            shape = {str: "text", list: "a list of texts", dict: "a map of names to texts"}[expected]
            raise InvalidInput(f"`{key}` of MCP server {name} must be {shape}. Put numbers in quotes.")
    if "url" in server:
        _check_url(server["url"], f"`url` of MCP server {name}")
