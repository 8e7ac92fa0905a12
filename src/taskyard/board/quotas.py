"""Which profiles meet a rate limit together, and who stands in for them."""

import re
from collections.abc import Iterator
from contextlib import suppress

from taskyard.config.profiles import Profile, Profiles
from taskyard.model.errors import BadFile
from taskyard.model.records import Task
from taskyard.store import runs
from taskyard.store.database import Tx

_WITHOUT_A_LOGIN = ("command", "external")
_KEY_WORDS = "KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL"


def _quota(profiles: Profiles, name: str) -> tuple[str | None, ...] | None:
    """The quota that it names, else the user's own login to its agent, else None."""
    with suppress(BadFile):
        if (profile := profiles.find(name)) is None:
            return None
        if profile.quota:
            return (profile.quota,)
        passes_a_key = any(re.search(_KEY_WORDS, variable.upper()) for variable in profile.pass_env)
        if not (profile.lane in _WITHOUT_A_LOGIN or passes_a_key or profile.base_url or profiles.variables(name)):
            return profile.lane, profile.command  # On the acp lane, each command is another agent.
    return None


def sharing_with(profiles: Profiles, name: str) -> list[str]:
    if (quota := _quota(profiles, name)) is None:
        return []
    return [other for other in profiles.names() if other != name and _quota(profiles, other) == quota]


def fallbacks(profiles: Profiles, name: str) -> Iterator[str]:
    """Its fallback, that one's fallback and so on, up to where they would come round again."""
    seen = {name}
    with suppress(BadFile):
        while (following := (profiles.find(name) or Profile(name)).fallback) and following not in seen:
            seen.add(name := following)
            yield name


def authors(tx: Tx, task: Task) -> set[str | None]:
    """Who may not review a task: its implementer, and whoever stood in for that."""
    stand_ins = (run.profile for run in runs.of_task(tx, task.id) if run.fallback_for and not run.reviewing)
    return {task.implementer, *stand_ins}
