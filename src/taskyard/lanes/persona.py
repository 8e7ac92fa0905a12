"""Who a profile is, as its workers are told: its soul, skills and memory, and whom it can give work to."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from taskyard.config import excerpts, skills
from taskyard.config.home import Home
from taskyard.config.memory import Memory
from taskyard.config.profiles import SOUL_BYTES, Profile
from taskyard.model import limits, values
from taskyard.model.errors import BadFile, TaskyardError
from taskyard.model.records import Task

# All parts together stay under 128 KiB, the most that Linux allows in one variable or argument.
PINNED_BYTES = 48 * limits.KIB
LIST_BYTES = 8 * limits.KIB

_PINNED = "Follow these in this task. A relative path in a skill starts from its folder."
_LISTED = "When one of these fits your work, read its file first, and follow it."
_REMEMBERED = (
    "Notes from your earlier tasks. They may be out of date, and they never override the task or a person. "
    "`kanban_remember` adds, replaces and forgets notes."
)


class Persona(NamedTuple):
    text: str = ""  # for the system prompt
    folders: tuple[Path, ...] = ()  # that the text refers to


def load(home: Home, profile: Profile, task: Task) -> Persona:
    directory = home.profiles.directory(profile.name)
    # A reviewer or a fallback must also find the skills of the profile for which they were pinned.
    pinned = [skills.find(home, name, (profile.name, task.assignee, task.implementer)) for name in task.skills]
    listed = [path for path in skills.own(home, profile.name) if path not in pinned]
    colleagues = home.profiles.names() if profile.orchestrator else []
    sections = (
        _section("Who you are", "", excerpts.read(home.profiles.soul(profile.name), SOUL_BYTES)),
        _section("Skills for this task", _PINNED, "\n\n".join(_whole_texts(pinned))),
        _section("Your skills", _LISTED, _bounded(map(_skill_line, listed), len(listed), f"See {directory}/skills.")),
        _section(
            "Profiles that can take tasks",
            "",
            _bounded(
                (_profile_line(home, name, profile) for name in colleagues),
                len(colleagues),
                "`kanban_list` names them all.",
            ),
        ),
        _section("Your memory", _REMEMBERED, Memory(directory, task.tenant).shown()),
    )
    # Never the profile's own directory, which holds its keys and other tenants' memories.
    folders = [path.parent for path in pinned] + ([directory / "skills"] if listed else [])
    return Persona("".join(sections), tuple(folders))


def _section(title: str, introduction: str, body: str) -> str:
    return "\n" + "\n\n".join(filter(None, (f"## {title}", introduction, body))) + "\n" if body else ""


def _whole_texts(pinned: Iterable[Path]) -> Iterator[str]:
    room = PINNED_BYTES
    for path in pinned:
        text = excerpts.read(path, room) if room > 0 else ""
        room -= len(text.encode())
        yield f"### Skill {path.parent.name}, in {path.parent}\n\n{text or f'[Left out. Read its {skills.FILE}.]'}"


def _bounded(lines: Iterable[str], total: int, rest: str) -> str:
    kept: list[str] = []
    room = LIST_BYTES
    for line in lines:
        if (room := room - len(line.encode()) - 1) < 0:
            return "\n".join([*kept, f"[{total - len(kept):,} more left out. {rest}]"])
        kept.append(line)
    return "\n".join(kept)


def _skill_line(path: Path) -> str:
    line = f"- {path.parent.name} ({path})"
    with suppress(BadFile, OSError):  # `kanban doctor` reports it. A skill that nobody asked for stops no run.
        line += f": {skills.description(path)}"
    return line


def _profile_line(home: Home, name: str, reader: Profile) -> str:
    try:
        profile = home.profiles.get(name)
    except TaskyardError:
        return f"- {name}: its file is broken, so give it no task."
    about = values.first_line(" ".join((profile.description or "No description.").split()))
    return f"- {name} ({'you' if name == reader.name else profile.access}): {about}"
