"""Lanes: one for each kind of program that can be a worker. A package adds one through an entry point."""

from contextlib import suppress
from functools import cache
from importlib import import_module

from taskyard.config.profiles import Profile
from taskyard.lanes.base import Lane
from taskyard.model import values
from taskyard.model.errors import Refused

ENTRY_POINT_GROUP = "taskyard.lanes"

# Each is loaded only when asked for.
_BUILT_IN = {
    "command": "taskyard.lanes.command:CommandLane",
    "claude": "taskyard.lanes.claude:ClaudeLane",
    "codex": "taskyard.lanes.codex:CodexLane",
    "opencode": "taskyard.lanes.opencode:OpenCodeLane",
    "gemini": "taskyard.lanes.gemini:GeminiLane",
    "hermes": "taskyard.lanes.hermes:HermesLane",
    "acp": "taskyard.lanes.acp:AcpLane",
    "builtin": "taskyard.lanes.builtin:BuiltinLane",
    "external": "taskyard.lanes.external:ExternalLane",
}


def names() -> list[str]:
    return list(_BUILT_IN | _installed())


@cache
def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}


@cache
def get(name: str) -> Lane:
    target = _BUILT_IN.get(name) or _installed()[values.one_of(name, "lane", names())]
    module, _, attribute = target.partition(":")
    try:
        lane = getattr(import_module(module), attribute)()
    except Exception as error:  # Another package's fault must not take the dispatcher down.
        raise Refused(f"Lane {name} could not be loaded from {target}: {error}.", code="broken_lane") from error
    if not isinstance(lane, Lane):
        raise Refused(f"Lane {name} names {target}, which is not a Lane class.", code="broken_lane")
    return lane


def usable() -> dict[str, Lane]:
    """Every lane that loads. One that does not says why when a profile names it."""
    found = {}
    for name in names():
        with suppress(Refused):
            found[name] = get(name)
    return found


def check(profile: Profile) -> None:
    get(profile.lane).check(profile)
