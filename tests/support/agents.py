"""Real agent programs, put on a yard's PATH with a scripted model as all that they can reach."""

import os
import shlex
from contextlib import contextmanager

from tests.support import anthropic_wire, network, programs
from tests.support.model_server import ModelServer
from tests.support.script import Script

CLAUDE_VERSION = "2.1.358"
DUMMY_KEY = "sk-ant-dummy-0123456789"


def claude_program():
    return (
        programs.from_npm("claude-code", "@anthropic-ai/claude-code", CLAUDE_VERSION, "install.cjs")
        / "node_modules/.bin/claude"
    )


def put_on_path(yard, name, shell_text):
    program = yard.root / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\n{shell_text}\n")
    program.chmod(0o755)
    yard.env["PATH"] = f"{program.parent}{os.pathsep}{os.defpath}"


@contextmanager
def scripted(yard, program, wire):
    """Give the running model server, with `program` on the yard's PATH."""
    with network.loopback_only() as (listener, enter), ModelServer(listener, wire, Script()) as server:
        put_on_path(yard, program.name, f'exec {shlex.join([*enter, str(program)])} "$@"')
        (yard.root / "tmp").mkdir(exist_ok=True)
        # The server refuses to be a proxy, which keeps the agent at home where there is no namespace.
        yard.env |= {"TMPDIR": str(yard.root / "tmp"), "HTTPS_PROXY": server.url, "NO_PROXY": "127.0.0.1"}
        yield server


@contextmanager
def claude(yard):
    """Give the script that Claude Code's model plays."""
    with scripted(yard, claude_program(), anthropic_wire) as server:
        yard.env |= {
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        }
        yield server.script
