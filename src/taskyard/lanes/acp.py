"""The `acp` lane: any program that speaks the Agent Client Protocol.

A lane for one such program is a subclass, which overrides what that program does in its own way.
"""

import re
from collections.abc import Mapping

from taskyard.lanes.agent import SERVER_NAME, AgentLane, Observer, Turn, TurnEnd
from taskyard.model.records import JsonObject, Usage

_READING = ("read", "search", "fetch", "think")
_TOOL_KINDS = {"board-only": (), "read-only": _READING, "write": (*_READING, "edit", "delete", "move", "execute")}
# The protocol does not say which server a tool is from, and each agent spells that into the name in its own way.
_BOARD_TOOL = re.compile(rf"(?:(?:mcp[\W_]+)?{SERVER_NAME}[\W_]+)?(kanban_\w+)(?:[ (:].*)?", re.DOTALL)
# The protocol's own error codes, and the HTTP statuses that some agents pass on in their place.
_ACCOUNT_CODES = (-32000, 401, 402)
_RATE_LIMIT_CODES = (-32003, -32004, 429, 529)


class AcpLane(AgentLane):
    """It enforces no narrow access, since an agent need not ask before it acts."""

    server_name = SERVER_NAME

    def take_turn(self, turn: Turn, observer: Observer) -> TurnEnd:
        from taskyard.lanes.acp_client import Client

        return Client(self, turn, observer).run()

    def argv(self, turn: Turn) -> list[str]:
        return self.command(turn.profile)

    def variables(self, turn: Turn) -> Mapping[str, str]:
        """To add to the agent's environment."""
        return {}

    def server_variables(self, turn: Turn) -> Mapping[str, str]:
        return turn.server.secrets

    def model_to_select(self, turn: Turn) -> str | None:
        """None if the protocol is not to set the model."""
        return turn.model

    def board_tool(self, call: JsonObject) -> str | None:
        """The name of the board's tool that is being called, if it is one."""
        named = _BOARD_TOOL.fullmatch(str(call.get("name") or call.get("title")))
        # The title of a command is the model's own text.
        return named[1] if named and call.get("kind", "other") == "other" else None

    def allows(self, turn: Turn, call: JsonObject) -> bool:
        access = turn.profile.access
        return access == "unrestricted" or bool(self.board_tool(call)) or call.get("kind") in _TOOL_KINDS[access]

    def tokens_so_far(self, turn: Turn, update: JsonObject, counted: Usage | None) -> Usage | None:
        """What the turn has used, given a `usage_update` and the count before it."""
        if not update.get("cumulativeUsage"):
            return counted
        total = self.tokens(update["cumulativeUsage"])
        if total.tokens < turn.before.tokens:  # The agent counts anew since it loaded the conversation.
            return total
        return Usage(*(max(new - old, 0) for new, old in zip(total[:3], turn.before[:3], strict=True)))

    def tokens(self, reported: JsonObject) -> Usage:
        total, taken, given, cached = (
            reported.get(f"{kind}Tokens") or 0 for kind in ("total", "input", "output", "cachedRead")
        )
        return Usage(max(taken, total - given), given, cached)  # Only the total is required.

    def refusal(self, code: int, words: str) -> TurnEnd | None:
        """The ending, if this error from the agent means a bad account or a rate limit."""
        if code in _ACCOUNT_CODES:
            return TurnEnd("account", words)
        return TurnEnd("rate_limited", words) if code in _RATE_LIMIT_CODES else None
