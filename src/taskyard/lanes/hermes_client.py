"""One turn with Hermes, where it departs from what the `acp` lane expects."""

import os

from acp.connection import Connection

from taskyard.host.rundir import RunDir
from taskyard.lanes.acp import AcpLane
from taskyard.lanes.acp_client import Client
from taskyard.lanes.acp_updates import Updates
from taskyard.lanes.agent import Observer, Turn, TurnEnd
from taskyard.lanes.hermes_log import HermesLog
from taskyard.model.errors import Refused
from taskyard.model.records import JsonObject

_INSTALL = "Run `pip install 'hermes-agent[acp,mcp]'` in the Python environment that has Hermes."
_NO_ACP = "ACP dependencies not installed."


class HermesClient(Client):
    def __init__(self, lane: AcpLane, turn: Turn, observer: Observer) -> None:
        self.log = HermesLog(observer)
        super().__init__(lane, turn, self.log)
        self.updates = _Updates(lane, turn, self.log)

    def run(self) -> TurnEnd:
        try:
            end = super().run()
        except _ServerNotStarted:
            cause = f"Hermes lacks its mcp extra, so it cannot use the board's tools. {_INSTALL}"
            if self.log.has_mcp:
                cause = (
                    f"Hermes skipped the board's server. If its config.yaml has one called {self.lane.server_name}, "
                    "rename that one. `kanban log --raw` has Hermes's own log."
                )
            return TurnEnd("spawn_failed", cause, 1)
        if not self.prompted and _NO_ACP in self.errors:
            return end._replace(words=f"Hermes lacks its acp extra. {_INSTALL}")
        if (error := self.log.error) is None:
            return end
        return self.lane.refusal(self.log.status or 0, error) or self._failed(error)

    async def _select_model(self, agent: Connection, opened: JsonObject) -> None:
        # The server's script makes this file. Hermes passes over a server in silence, but only for an open session.
        if opened and not os.path.exists(RunDir(str(self.turn.directory)).server_errors):
            raise _ServerNotStarted("Hermes did not start the board's server.")
        if self.turn.model:
            await super()._select_model(agent, opened)
            await self._open(agent)  # A change of model drops the session's servers, and loading it brings them back.


class _ServerNotStarted(Refused):
    pass


class _Updates(Updates):
    def read(self, update: JsonObject) -> None:
        # A call has no status until it has ended, though it is whole from the start.
        super().read({"status": "in_progress"} | update)

    def announce(self, call: JsonObject) -> None:
        # A request for permission has an id of its own, and repeats a call that was announced.
        if not call["toolCallId"].startswith(("edit-approval-", "perm-check-")):
            super().announce(call)
