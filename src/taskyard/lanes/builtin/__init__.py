"""The `builtin` lane: a compact agent for an API key or an OpenAI-compatible server. It runs inside the attendant."""

import threading
from importlib.util import find_spec

from taskyard.config.profiles import ACCESS_LEVELS, Profile
from taskyard.lanes.agent import AgentLane, Observer, Turn, TurnEnd
from taskyard.lanes.builtin import options
from taskyard.model.errors import InvalidInput


class BuiltinLane(AgentLane):
    enforces = ACCESS_LEVELS
    settings = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL")
    api_keys = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")

    def check(self, profile: Profile) -> None:
        options.check(profile)
        _require_the_extra()

    def take_turn(self, turn: Turn, observer: Observer) -> TurnEnd:
        interrupted = threading.Event()
        observer.on_interrupt(interrupted.set)  # Before the import, which takes seconds.
        _require_the_extra()
        from taskyard.lanes.builtin import turns

        return turns.take(turn, observer, interrupted)


def _require_the_extra() -> None:
    if not (find_spec("pydantic_ai") and find_spec("openai")):
        raise InvalidInput(
            "The builtin lane needs the extra `agent`. In Taskyard's source directory, and with the Python that runs "
            "`kanban`, install it: pip install '.[agent]'",
            code="missing_extra",
        )
