import json
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.lanes.harnesses import Harness
from tests.support import agents, chat_wire, programs
from tests.support.script import Call, Fail

VERSION = "0.19.0"


def program():
    uv = Path(sys.executable).with_name("uv")

    def commands(folder):
        venv = folder.resolve() / "venv"  # Installed scripts keep the path of their Python.
        package = f"hermes-agent[acp,mcp]=={VERSION}"
        yield [uv, "venv", "--clear", "--python", sys.executable, venv]
        yield [uv, "pip", "install", "--compile-bytecode", "--python", venv, package]

    return programs.installed(f"hermes-agent-acp-{VERSION}", commands, needs=uv) / "venv/bin/hermes"


def configure(home, url, model="scripted"):
    """Write a Hermes home as its user would, with no retries, downloads or titles."""
    settings = {
        "model": {
            "provider": "custom",
            "default": model,
            "base_url": f"{url}/v1",
            "api_key": "${MODEL_KEY}",
            "context_length": 128_000,
        },
        "agent": {"api_max_retries": 1},
        "auxiliary": {"title_generation": {"enabled": False}},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "model_catalog": {"enabled": False},
    }
    home.mkdir(parents=True)
    (home / "config.yaml").write_text(json.dumps(settings))
    (home / ".env").write_text(f"MODEL_KEY=dummy-key-of-{model}\n")


@contextmanager
def harness(yard):
    with agents.scripted(yard, program(), chat_wire) as server:
        configure(yard.root / "user/.hermes", server.url)
        yield Harness(
            server.script,
            flags=["--lane", "hermes"],
            shell=lambda command: Call("terminal", {"command": command}),
            write=lambda path, text: Call("write_file", {"path": str(path), "content": text}),
            unauthorized=Fail(401, "invalid_api_key", "Incorrect API key provided."),
            throttled=Fail(429, "rate_limit_exceeded", "Try again later."),
            reports_cost=False,
            reports_as_it_goes=True,
        )
