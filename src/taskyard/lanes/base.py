"""What every lane provides. `agent.py` has the kind for agents."""

import os
import signal
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from taskyard.config.profiles import Access, Profile
from taskyard.host import runlog, terminal
from taskyard.lanes.persona import Persona
from taskyard.model.records import Ending, Task

SUMMARY_BYTES = 4096
_LAST_WORDS_CHARACTERS = 1000
_TEMPORARY_FAILURE = 75  # EX_TEMPFAIL of sysexits.h


class Job(NamedTuple):
    task: Task
    profile: Profile
    persona: Persona
    context: str
    env: Mapping[str, str]
    directory: Path  # private to this run and outside its workspace, for the lane's own files
    kanban: str  # the path of the `kanban` command


class Launch(NamedTuple):
    argv: list[str]
    stdin: str


class Exit(NamedTuple):
    code: int  # negative for a signal
    log: str
    completes: bool  # whether exit 0 completes the task


class Lane(ABC):
    program: str | None = None  # what `kanban init` looks for on PATH
    enforces: tuple[Access, ...] = ("write", "unrestricted")  # the levels to which it can hold a worker
    settings: tuple[str, ...] = ()  # variables that pass from the dispatcher
    login_tokens: tuple[str, ...] = ()  # the same, but secret
    api_keys: tuple[str, ...] = ()  # pass only if the profile names them, since they can change who is billed

    @abstractmethod
    def check(self, profile: Profile) -> None:
        """Raise `InvalidInput` if this lane could not start the profile."""

    def has_login(self, environ: Mapping[str, str]) -> bool:
        return False


class ProgramLane(Lane):
    """For a worker that is simply started, and needs no attendant."""

    @abstractmethod
    def launch(self, job: Job) -> Launch: ...

    def ending(self, exited: Exit) -> Ending:
        """What it means that the worker exited by itself, with its run still open."""
        return ordinary_ending(exited, last_output(exited.log))


def last_output(log: str) -> str:
    data = runlog.ending(log, SUMMARY_BYTES + 1)
    if len(data) > SUMMARY_BYTES:  # Start at a whole line if there is one, else at a whole character.
        data = data.rstrip().partition(b"\n")[2] or data[1:].lstrip(bytes(range(0x80, 0xC0)))
    return terminal.printable(data.decode(errors="replace")).strip()


def ordinary_ending(exited: Exit, words: str) -> Ending:
    exit_code = exited.code
    if exit_code == 0 and exited.completes:
        return Ending("completed", summary=words or None)
    if exit_code == 0:
        return Ending(
            "protocol_violation", quoting("The worker exited without completing or blocking its task.", words)
        )
    if exit_code == _TEMPORARY_FAILURE:
        return Ending("rate_limited", quoting("The worker met a rate limit.", words))
    how = f"exited with code {exit_code}" if exit_code > 0 else f"was ended by signal {_signal_name(-exit_code)}"
    return Ending("crashed", quoting(f"The worker {how}.", words))


def quoting(sentence: str, words: str) -> str:
    if len(words) > _LAST_WORDS_CHARACTERS:
        words = "…" + words[-_LAST_WORDS_CHARACTERS:]
    return f"{sentence} Its last words: {words}" if words else sentence


def _signal_name(number: int) -> str:
    return next((each.name for each in signal.Signals if each == number), str(number))


def home_of(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or os.path.expanduser("~"))
