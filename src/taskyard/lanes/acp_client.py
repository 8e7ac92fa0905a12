"""One turn with an ACP agent: start it, open the conversation, prompt, and let it go.

Messages stay plain JSON, because the library's models drop fields that agents send, such as a prompt's `usage`.
"""

import asyncio
import copy
import json
import os
from collections import deque
from contextlib import suppress
from typing import Any

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection, StreamDirection, StreamEvent

from taskyard import __version__
from taskyard.lanes import acp_process
from taskyard.lanes.acp import AcpLane
from taskyard.lanes.acp_updates import Updates
from taskyard.lanes.agent import Observer, Turn, TurnEnd
from taskyard.model.errors import Refused
from taskyard.model.records import JsonObject

OPENING_SECONDS = 120.0
CANCELLING_SECONDS = 5.0


class Client:
    def __init__(self, lane: AcpLane, turn: Turn, observer: Observer) -> None:
        self.lane = lane
        self.turn = turn
        self.observer = observer
        self.updates = Updates(lane, turn, observer)
        self.session = turn.session
        self.can_load = self.prompted = False
        self.chunks: list[JsonObject] = []
        self.errors: deque[str] = deque(maxlen=20)
        self.interrupted = asyncio.Event()

    def run(self) -> TurnEnd:
        return asyncio.run(self._run())

    async def _run(self) -> TurnEnd:
        loop = asyncio.get_running_loop()

        def interrupt() -> None:
            with suppress(RuntimeError):  # The turn has just ended, and its loop with it.
                loop.call_soon_threadsafe(self.interrupted.set)

        self.observer.on_interrupt(interrupt)
        env = {**os.environ, "PWD": os.getcwd(), **self.lane.variables(self.turn)}
        async with (
            acp_process.started(self.lane.argv(self.turn), env, self._hear_error) as (process, writer, reader),
            Connection(self._answer, writer, reader, observers=[self._hear]) as agent,
        ):
            end = await self._converse(agent)
        if end is None:
            words = "\n".join(self.errors) or "The program ended without an answer in the Agent Client Protocol."
            return self._failed(words)._replace(exit_code=await process.wait())
        return end

    async def _converse(self, agent: Connection) -> TurnEnd | None:
        """None if the agent went away."""
        talking = asyncio.create_task(self._talk(agent))
        interruption = asyncio.create_task(self.interrupted.wait())
        try:
            await asyncio.wait([talking, interruption], return_when=asyncio.FIRST_COMPLETED)
            if self.prompted and not talking.done():
                await agent.send_notification("session/cancel", {"sessionId": self.session})
                await asyncio.wait([talking], timeout=CANCELLING_SECONDS)
            return talking.result() if talking.done() else TurnEnd()
        except RequestError as error:
            words = f"{error} {json.dumps(error.data, ensure_ascii=False)}" if error.data else str(error)
            return self.lane.refusal(error.code, words) or self._failed(words)
        except ConnectionError:
            return None
        except TimeoutError:
            return self._failed(
                f"It opened no conversation in {OPENING_SECONDS:g} s. Does the profile's command start it in ACP mode?"
            )
        finally:
            talking.cancel()
            interruption.cancel()
            self.updates.end_text()

    def _failed(self, words: str) -> TurnEnd:
        return TurnEnd("crashed" if self.prompted else "spawn_failed", words)

    async def _talk(self, agent: Connection) -> TurnEnd:
        async with asyncio.timeout(OPENING_SECONDS):
            await self._select_model(agent, await self._open(agent))
        turn = self.turn
        text = turn.prompt if turn.session else f"{turn.system}\n\n{turn.prompt}"
        self.prompted = True
        response = await _ask(agent, "session/prompt", sessionId=self.session, prompt=[{"type": "text", "text": text}])
        self.updates.end_text()
        self.updates.read_response(response)
        if (reason := response.get("stopReason")) == "end_turn" or self.interrupted.is_set():
            return TurnEnd(None, self.updates.last_words)
        return TurnEnd("crashed", f"It stopped early ({reason}). {self.updates.last_words}")

    async def _open(self, agent: Connection) -> JsonObject:
        us = {"name": "taskyard", "version": __version__}
        hello = await _ask(agent, "initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities={}, clientInfo=us)
        if (version := hello.get("protocolVersion")) != PROTOCOL_VERSION:
            raise _unsuitable(f"It speaks version {version} of the Agent Client Protocol, not {PROTOCOL_VERSION}.")
        abilities = hello.get("agentCapabilities") or {}
        self.can_load = bool(abilities.get("loadSession"))
        variables = [{"name": name, "value": value} for name, value in self.lane.server_variables(self.turn).items()]
        server = {"name": self.lane.server_name, "command": self.turn.server.command, "args": [], "env": variables}
        place: JsonObject = {"cwd": os.getcwd(), "mcpServers": [server]}
        if (abilities.get("sessionCapabilities") or {}).get("additionalDirectories") is not None:
            place["additionalDirectories"] = [str(path) for path in self.turn.readable if path.is_dir()]
        if self.session:
            return await _ask(agent, "session/load", sessionId=self.session, **place)
        opened = await _ask(agent, "session/new", **place)
        self.session = opened.get("sessionId")
        return opened

    async def _select_model(self, agent: Connection, opened: JsonObject) -> None:
        if not (model := self.lane.model_to_select(self.turn)):
            return
        options = [each["id"] for each in opened.get("configOptions") or () if each.get("category") == "model"]
        if options:
            await _ask(agent, "session/set_config_option", sessionId=self.session, configId=options[0], value=model)
        elif opened.get("models"):  # The protocol's earlier way.
            await _ask(agent, "session/set_model", sessionId=self.session, modelId=model)
        else:
            raise _unsuitable(
                f"It offers no choice of model, so {model} cannot be set. Name the model in the profile's command."
            )

    def _hear(self, event: StreamEvent) -> None:
        """Called in the order of arrival. What we send stays out of the log, since it holds the secrets."""
        message = event.message
        is_update = message.get("method") == "session/update"
        if event.direction is StreamDirection.OUTGOING or (is_update and not self.prompted):
            return  # Loading a conversation replays it.
        self._log(message)
        match message:
            case {"params": {"sessionId": str(session), "update": dict(update)}} if session == self.session:
                self.updates.read(update)
                # Until the model has answered, the conversation may not hold the task, and is not worth continuing.
                if self.can_load and self.updates.model_spoke:
                    self.observer.session(session)

    def _log(self, message: JsonObject) -> None:
        """Chunks of text become one line, because a secret that is split between two could not be masked."""
        kind, _ = _chunk(message)
        if self.chunks and kind != _chunk(self.chunks[0])[0]:
            joined = copy.deepcopy(self.chunks[0])
            joined["params"]["update"]["content"]["text"] = "".join(_chunk(each)[1] for each in self.chunks)
            self.observer.raw(json.dumps(joined, ensure_ascii=False))
            self.chunks = []
        if kind:
            self.chunks.append(message)
        else:
            self.observer.raw(json.dumps(message, ensure_ascii=False))

    async def _answer(self, method: str, params: Any, is_notification: bool) -> JsonObject | None:
        if is_notification:
            return None
        if method != "session/request_permission":
            raise RequestError.method_not_found(method)
        if self.interrupted.is_set():
            return {"outcome": {"outcome": "cancelled"}}
        call = self.updates.call(params["toolCall"])
        self.updates.announce(call)
        # Never an "always" option: the agent may save it in the user's settings.
        options = {option["kind"]: option["optionId"] for option in reversed(params["options"])}
        allowed = self.lane.allows(self.turn, call) and "allow_once" in options
        if not allowed:
            entry = self.updates.spelled(call)
            self.observer.denied(f"{entry.tool} {entry.text}")
        chosen = options.get("allow_once" if allowed else "reject_once")
        return {"outcome": {"outcome": "cancelled"} if chosen is None else {"outcome": "selected", "optionId": chosen}}

    def _hear_error(self, line: str) -> None:
        self.observer.raw(line)
        self.errors.append(line[-1000:])


def _chunk(message: JsonObject) -> tuple[str | None, str]:
    match message:
        case {"params": {"update": {"sessionUpdate": str(kind), "content": {"text": str(text)}}}}:
            return kind, text
    return None, ""


async def _ask(agent: Connection, method: str, **params: object) -> JsonObject:
    return await agent.send_request(method, params) or {}


def _unsuitable(words: str) -> Refused:
    return Refused(words, code="unsuitable_agent")
