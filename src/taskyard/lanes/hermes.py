"""The `hermes` lane: Hermes Agent over the Agent Client Protocol.

Its command line could get the board's server only from another home, and takes the prompt as an argument.
"""

from collections.abc import Mapping
from pathlib import Path

from taskyard.lanes.acp import AcpLane
from taskyard.lanes.agent import Observer, Turn, TurnEnd
from taskyard.lanes.base import home_of
from taskyard.model.records import JsonObject


class HermesLane(AcpLane):
    program = "hermes"
    server_name = "worker"  # A server of the user's by the same name would win, and `mcp install` takes `board`.
    settings = ("HERMES_HOME", "HERMES_DISABLE_LAZY_INSTALLS")
    api_keys = ("OPENROUTER_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY")

    def take_turn(self, turn: Turn, observer: Observer) -> TurnEnd:
        from taskyard.lanes.hermes_client import HermesClient

        own = f"\nUse only the board's tools that start with `{self._prefix}`. Any others do not act as your run.\n"
        return HermesClient(self, turn._replace(system=turn.system + own), observer).run()

    @property
    def _prefix(self) -> str:
        return f"mcp__{self.server_name}__"

    def board_tool(self, call: JsonObject) -> str | None:
        return super().board_tool(call | {"title": str(call.get("title")).removeprefix(self._prefix)})

    def argv(self, turn: Turn) -> list[str]:
        return [*self.command(turn.profile), "acp"]

    def variables(self, turn: Turn) -> Mapping[str, str]:
        # With a value, Hermes takes itself for a worker of its own board, and offers that board's tools.
        return {"HERMES_KANBAN_TASK": ""}

    def has_login(self, environ: Mapping[str, str]) -> bool:
        home = Path(environ.get("HERMES_HOME") or home_of(environ) / ".hermes")
        return any((home / name).exists() for name in ("auth.json", ".env", "config.yaml"))
