"""What a lane for an agent provides: a way to take one turn of a conversation.

The rest is the same for every agent, and is the attendant's job: reminders, steering, resuming, the transcript and
the count of usage.
"""

import shlex
from abc import abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from taskyard.config.profiles import Profile
from taskyard.lanes.base import Lane
from taskyard.lanes.transcript import Entry
from taskyard.model.errors import InvalidInput
from taskyard.model.records import Usage

SERVER_NAME = "board"  # Hermes hides the tools of a server that is called `kanban`.


class Server(NamedTuple):
    """The board's MCP server. It takes no arguments, and knows its run without any variable."""

    command: str
    secrets: Mapping[str, str]  # to pass on, so that it can mask them: by name or through a pipe, never on disk


class Turn(NamedTuple):
    prompt: str
    system: str  # to add to the agent's own system prompt
    session: str | None  # the conversation to continue, as the lane once gave it to `Observer.session`
    before: Usage  # what that conversation has used, for agents that report running totals
    profile: Profile
    model: str | None
    server: Server
    directory: Path  # private to this run, for configuration. The current directory is the workspace.
    state: Path  # lasts as long as the task, for an agent that keeps no conversations itself
    readable: list[Path]  # outside the workspace, but the agent must be able to read them: attachments and skills
    cost_left: float | None  # in dollars, for an agent that can stop itself


class TurnEnd(NamedTuple):
    # `rate_limited` and `account` pause the profile, so give them only on the agent's own structured word.
    failure: Literal["crashed", "spawn_failed", "rate_limited", "account"] | None = None
    words: str = ""  # its last words, or the error
    exit_code: int = 0
    resets_ms: int | None = None


class Observer(Protocol):
    """Told of a turn as it happens. Any method may be called from any thread."""

    def raw(self, line: str) -> None:
        """A line of the agent's own output."""

    def entry(self, entry: Entry) -> None:
        """`text` and `tool_call` entries must be the model's own doing, not the program's messages."""

    def session(self, session: str) -> None:
        """The id by which this conversation can be continued."""

    def usage(self, usage: Usage) -> None:
        """All that this turn has used so far. It replaces the last figure."""

    def denied(self, request: str) -> None:
        """The agent asked for something beyond its access, and was refused. This shows on the card."""

    def on_interrupt(self, interrupt: Callable[[], None]) -> None:
        """How to end this turn early. Without it, the agent's processes are stopped."""


class AgentLane(Lane):
    resumes = True
    uses_server = True  # False if the agent has the board's tools by another way than `Turn.server`

    def check(self, profile: Profile) -> None:
        try:
            words = self.command(profile)
        except ValueError as error:
            raise InvalidInput(f"The command of profile {profile.name} cannot be read: {error}.") from None
        if not words:
            raise InvalidInput(f"Profile {profile.name} needs --command, with the program to start.")

    def command(self, profile: Profile) -> list[str]:
        """The program, with any flags of the user's own."""
        words = shlex.split(profile.command or self.program or "")
        return [str(Path(word).expanduser()) if word.startswith("~/") else word for word in words]

    @abstractmethod
    def take_turn(self, turn: Turn, observer: Observer) -> TurnEnd:
        """Give the agent the prompt, and return when it stops. `OSError` counts as a failed start."""
