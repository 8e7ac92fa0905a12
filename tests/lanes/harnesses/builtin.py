import socket
from contextlib import contextmanager

from tests.lanes.harnesses import Harness
from tests.support import chat_wire
from tests.support.model_server import ModelServer
from tests.support.script import Call, Fail, Script


@contextmanager
def model_server(yard, wire=chat_wire):
    """The agent is part of `kanban`, so it has no program of its own to put in a network namespace."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ModelServer(listener, wire, Script()) as server:
        # The server refuses to be a proxy, which keeps the agent at home.
        yard.env |= {"HTTP_PROXY": server.url, "HTTPS_PROXY": server.url, "NO_PROXY": "127.0.0.1"}
        yield server


@contextmanager
def harness(yard):
    with model_server(yard) as server:
        yield Harness(
            server.script,
            flags=["--lane", "builtin", "--model", "scripted", "--base-url", f"{server.url}/v1"],
            shell=lambda command: Call("run_command", {"command": command}),
            write=lambda path, text: Call("write_file", {"path": str(path), "content": text}),
            unauthorized=Fail(401, "invalid_api_key", "Incorrect API key provided."),
            throttled=Fail(429, "rate_limit_exceeded", "Try again later.", {"x-should-retry": "false"}),
            reports_cost=False,
            reports_as_it_goes=True,
        )
