"""Who a profile is, as its workers are told."""

from pathlib import Path
from typing import NamedTuple

from taskyard.config.home import Home
from taskyard.config.profiles import Profile
from taskyard.model.records import Task


class Persona(NamedTuple):
    text: str = ""  # for the system prompt
    folders: tuple[Path, ...] = ()  # that the text refers to


def load(home: Home, profile: Profile, task: Task) -> Persona:
    return Persona()
