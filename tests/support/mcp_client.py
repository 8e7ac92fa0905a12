"""The official MCP client, connected to a board's server in this process."""

import json

import anyio
from mcp import Client

from taskyard.mcp import server


def reply_of(result):
    (content,) = result.content
    reply = json.loads(content.text)
    assert result.is_error == ("error" in reply)
    return reply


class Agent:
    def __init__(self, board):
        self._server = server.build(board)

    def tools(self):
        return {tool.name: tool for tool in self._ask(lambda client: client.list_tools()).tools}

    def __call__(self, verb, /, **arguments):
        reply = self._call(verb, arguments)
        assert "error" not in reply, reply
        return reply

    def refusal(self, verb, /, **arguments):
        reply = self._call(verb, arguments)
        assert "error" in reply, reply
        return reply["error"]

    def _call(self, verb, arguments):
        return reply_of(self._ask(lambda client: client.call_tool(f"kanban_{verb}", arguments)))

    def _ask(self, question):
        async def ask():
            async with Client(self._server) as client:
                return await question(client)

        return anyio.run(ask)
