"""Tools from MCP servers: the board's, and those that the profile names."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client
from pydantic_ai import ToolDefinition

from taskyard.host.rundir import RunDir
from taskyard.lanes.agent import Turn
from taskyard.lanes.builtin.tools import LONGEST_SECONDS, Failed, Result, Tool
from taskyard.model.errors import InvalidInput, StaleRun
from taskyard.model.records import JsonObject

_START_SECONDS = 60
_ENDINGS = ("kanban_complete", "kanban_block", "kanban_request_review", "kanban_request_changes")


async def of_the_board(turn: Turn, stack: AsyncExitStack) -> list[Tool]:
    server = StdioServerParameters(command=turn.server.command, env=dict(os.environ))
    try:
        client, listed = await _connect(server, stack)
    except Exception as error:
        errors = Path(RunDir(str(turn.directory)).server_errors)
        said = errors.read_text(encoding="utf-8", errors="replace").strip()[-600:] if errors.exists() else ""
        raise InvalidInput(f"`kanban mcp` did not start: {said or cause(error)}") from error
    return [Tool(_define(tool.name, tool), partial(_call_the_board, client, tool.name)) for tool in listed]


async def of_the_profile(name: str, config: Mapping[str, Any], stack: AsyncExitStack) -> list[Tool]:
    server: Any
    try:
        if "url" in config:
            http = httpx2.AsyncClient(headers=_expanded(config.get("headers", {})), timeout=LONGEST_SECONDS)
            server = streamable_http_client(config["url"], http_client=await stack.enter_async_context(http))
        else:
            command, env = os.path.expanduser(config["command"]), _expanded(config.get("env", {}))
            server = StdioServerParameters(command=command, args=config.get("args", []), env=env)
        client, listed = await _connect(server, stack)
    except Exception as error:
        raise InvalidInput(f"MCP server {name} could not be used: {cause(error)}") from error
    # Providers take only these characters, and 64 of them.
    names = (re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp_{name}_{tool.name}")[:64] for tool in listed)
    return [
        Tool(_define(name, tool), partial(_call, client, tool.name)) for name, tool in zip(names, listed, strict=True)
    ]


def cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__


def _expanded(texts: Mapping[str, str]) -> dict[str, str]:
    def variable(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InvalidInput(f"{match[1]} is not set. Give it to the profile with --env or --pass-env.")
        return os.environ[match[1]]

    return {name: re.sub(r"\$\{(\w+)\}", variable, text) for name, text in texts.items()}


async def _connect(server: Any, stack: AsyncExitStack) -> tuple[Client, list[types.Tool]]:
    client = await stack.enter_async_context(Client(server, read_timeout_seconds=_START_SECONDS))
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return client, tools


def _define(name: str, tool: types.Tool) -> ToolDefinition:
    return ToolDefinition(
        name=name, description=tool.description, parameters_json_schema=tool.input_schema, strict=False
    )


async def _call(client: Client, name: str, arguments: JsonObject) -> Result:
    try:
        reply = await client.call_tool(name, arguments, read_timeout_seconds=LONGEST_SECONDS)
    except (MCPError, RuntimeError) as error:  # The latter is a reply that breaks the tool's own schema.
        raise Failed(str(error)) from error
    parts = [part.text if isinstance(part, types.TextContent) else f"[{part.type} left out]" for part in reply.content]
    structured = json.dumps(reply.structured_content, ensure_ascii=False) if reply.structured_content else ""
    return Result("\n".join(parts) or structured, reply.is_error)


async def _call_the_board(client: Client, name: str, arguments: JsonObject) -> Result:
    result = await _call(client, name, arguments)
    ended = json.loads(result.text)["error"]["code"] == StaleRun.code if result.failed else name in _ENDINGS
    return result._replace(ends_the_run=ended)
