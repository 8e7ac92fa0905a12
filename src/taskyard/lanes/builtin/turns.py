"""One turn: find the model, gather the tools that the profile allows, and say how it ended."""

import os
import threading
import time
from contextlib import AsyncExitStack
from pathlib import Path

import anyio
from pydantic_ai import exceptions
from pydantic_ai.models import Model, infer_model

from taskyard.lanes.agent import Observer, Turn, TurnEnd
from taskyard.lanes.builtin import options, servers, terminal, tools
from taskyard.lanes.builtin.conversation import Conversation
from taskyard.lanes.builtin.loop import TURN_REQUESTS, Agent, OutOfRequests
from taskyard.lanes.builtin.workspace import Files
from taskyard.lanes.transcript import Entry
from taskyard.model.errors import InvalidInput

_MEMORY_TOOL = "kanban_remember"


def take(turn: Turn, observer: Observer, interrupted: threading.Event) -> TurnEnd:
    model = _model(turn)
    agent = Agent(model, turn, observer)
    session = turn.session or os.urandom(8).hex()
    turn.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    conversation = Conversation(agent.scrub, turn.state / f"builtin-{session}.json")
    if turn.session:
        conversation.resume()
    conversation.tell(turn.prompt)
    observer.session(session)
    observer.entry(Entry("note", f"The builtin agent started with {turn.model}"))
    end = TurnEnd()

    async def work() -> None:
        nonlocal end
        async with model, AsyncExitStack() as stack:
            # Caught in here, or the servers' task groups would wrap them.
            try:
                offered = await _tools(agent, turn, stack)
                system = f"{turn.system}\nThe workspace is {Path.cwd()}."
                end = TurnEnd(words=await agent.work(conversation, system, offered, TURN_REQUESTS))
            except (InvalidInput, OutOfRequests, exceptions.AgentRunError, exceptions.UserError) as error:
                end = TurnEnd() if agent.run_has_ended else _failure(error)

    async def work_until_interrupted() -> None:
        async with anyio.create_task_group() as group:

            async def watch() -> None:
                while not interrupted.is_set():
                    await anyio.sleep(0.05)
                group.cancel_scope.cancel()

            group.start_soon(watch)
            await work()
            group.cancel_scope.cancel()

    try:
        anyio.run(work_until_interrupted)
    except ExceptionGroup as group:  # such as a server that went away, or a full disk
        return TurnEnd("crashed", servers.cause(group), 1)
    return end


def _model(turn: Turn) -> Model:
    name = options.model_name(turn.profile, turn.model)
    if turn.profile.base_url:
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        return OpenAIChatModel(name, provider=OpenAIProvider(base_url=turn.profile.base_url))
    try:
        return infer_model(name)
    except (exceptions.UserError, ImportError) as error:
        raise InvalidInput(
            f"The model {name} cannot be used. A key reaches it only through the profile's --env or --pass-env. "
            f"pydantic-ai says: {error}"
        ) from None


async def _tools(agent: Agent, turn: Turn, stack: AsyncExitStack) -> list[tools.Tool]:
    """Access is enforced here: a tool beyond it does not exist."""
    profile = turn.profile
    chosen, may_write = options.toolsets(profile), options.may_write(profile)
    files = Files(Path.cwd(), turn.readable, confined=profile.access != "unrestricted")
    reading = [tools.from_function(each) for each in (files.read_file, files.list_files, files.search_files)]
    writing = [tools.from_function(each) for each in (files.write_file, files.edit_file)]
    running = [tools.from_function(terminal.run_command)]

    board = await servers.of_the_board(turn, stack)
    offered = [tool for tool in board if ("memory" if tool.definition.name == _MEMORY_TOOL else "kanban") in chosen]
    if "file" in chosen:
        agent.lent += reading + (writing if may_write else [])
    if "terminal" in chosen:
        agent.lent += running
    if may_write:  # Nothing says what another server's tools can change.
        for name, config in (profile.mcp_servers or {}).items():
            agent.lent += await servers.of_the_profile(name, config, stack)
    else:
        beyond = writing + running + (reading if profile.access == "board-only" else [])
        agent.withheld = {tool.definition.name for tool in beyond}
    return offered + agent.lent + ([tools.from_function(agent.delegate_task)] if "delegate_task" in chosen else [])


def _failure(error: Exception) -> TurnEnd:
    status = error.status_code if isinstance(error, exceptions.ModelHTTPError) else None
    if isinstance(error, InvalidInput):
        return TurnEnd("spawn_failed", str(error), 1)
    if isinstance(error, OutOfRequests):
        return TurnEnd("crashed", f"It made {TURN_REQUESTS} requests in one turn, the limit. Split the task.", 1)
    # OpenAI reports spent credit as a 429, with the code `insufficient_quota`.
    if status in (401, 402) or isinstance(error, exceptions.ModelQuotaExceededError):
        return TurnEnd("account", str(error), 1)
    if isinstance(error, exceptions.ModelRateLimitError | exceptions.ModelOverloadedError):
        resets_ms = None if error.retry_after is None else round((time.time() + error.retry_after) * 1000)
        return TurnEnd("rate_limited", str(error), 1, resets_ms)
    if isinstance(error, exceptions.ModelConnectionError):
        return TurnEnd("crashed", f"The model's server could not be reached, or stopped answering: {error}", 1)
    return TurnEnd("crashed", str(error), 1)
