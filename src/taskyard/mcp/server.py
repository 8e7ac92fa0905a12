"""The MCP server: each actor is offered only the tools that it may use."""

import inspect
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from taskyard import __version__
from taskyard.board import Board
from taskyard.mcp import memory  # noqa: F401  Importing it registers its tool.
from taskyard.mcp.schemas import input_schema
from taskyard.mcp.tools import TOOLS
from taskyard.model import values, views
from taskyard.model.errors import InvalidInput, Refused, StaleRun, StorageError, TaskyardError
from taskyard.model.records import JsonObject

_INSTRUCTIONS = (
    "A durable task board. A task goes to a profile, whose worker runs it as a separate process. "
    "Hand-offs, questions and comments stay on the task, where people and later workers read them."
)


def build(board: Board) -> Server[Any]:
    async def list_tools(
        _: ServerRequestContext[Any], __: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        tools = await anyio.to_thread.run_sync(_describe, board)
        if board.actor.run_id is not None:
            with suppress(OSError, TaskyardError):  # An attendant looks for this; other runs have no directory.
                Path(board.dir.run_dir(board.get_run(board.actor.run_id)).tools_listed).touch()
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: ServerRequestContext[Any], request: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            reply = await anyio.to_thread.run_sync(_call, board, request.name, request.arguments or {})
        except TaskyardError as error:
            reply = views.error(error)
        except OSError as error:
            reply = views.error(StorageError(str(error)))
        text = types.TextContent(type="text", text=json.dumps(reply, ensure_ascii=False))
        return types.CallToolResult(content=[text], is_error="error" in reply)

    return Server(
        "board", version=__version__, instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )


def serve_stdio(board: Board) -> None:
    async def serve() -> None:
        server = build(board)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


def _describe(board: Board) -> list[types.Tool]:
    described = []
    for name, tool in TOOLS.items():
        if tool.is_for(board):
            schema = input_schema(tool, board.actor)
            annotations = types.ToolAnnotations(read_only_hint=tool.only_reads)
            described.append(
                types.Tool(name=name, description=inspect.getdoc(tool), input_schema=schema, annotations=annotations)
            )
    return described


def _call(board: Board, name: str, arguments: JsonObject) -> JsonObject:
    tool = TOOLS[values.one_of(name, "tool", TOOLS)]
    # Many models fill in every parameter, with null for those that they mean to leave out.
    given = {key: value for key, value in arguments.items() if value is not None or key not in tool.model_fields}
    try:
        call = tool.model_validate(given)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:10])
        raise InvalidInput(f"{'; '.join(problems)}. {name} takes {', '.join(tool.model_fields)}.") from None
    target = board.on(call.board) if call.board else board
    if not call.ends_the_run:
        reply = call.run(target)
        return reply | ({"new_comments": unread} if (unread := _unread(board)) else {})
    if unread := _unread(board):
        refusal = Refused(
            "Comments came in while you worked. Act on them, then make this call again.", code="unread_comments"
        )
        return views.error(refusal) | {"new_comments": unread}
    return call.run(target)


def _unread(board: Board) -> list[JsonObject]:
    if board.actor.kind != "run":
        return []
    try:
        return [views.comment(comment) for comment in board.unread_comments()]
    except StaleRun:
        return []  # A run that has ended may still read, and repeat its last call.
