import json
from contextlib import contextmanager

from tests.lanes.harnesses import Harness
from tests.support import agents, chat_wire, programs
from tests.support.script import Call, Fail

VERSION = "1.19.5"
KEY = "sk-dummy-opencode-0123456789"
AT_ONCE = {"retry-after-ms": 1}  # No setting cuts its retries.


def program():
    return programs.from_npm("opencode", "opencode-ai", VERSION, "postinstall.mjs") / "node_modules/.bin/opencode"


def config_file(yard):
    return yard.root / "user/.config/opencode/opencode.json"


@contextmanager
def harness(yard):
    with agents.scripted(yard, program(), chat_wire) as server:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{server.url}/v1", "apiKey": "{env:OPENAI_API_KEY}"},
            "models": {"scripted": {"cost": {"input": 1, "output": 2}}, "unpriced": {}},
        }
        config = {
            "$schema": "https://opencode.ai/config.json",  # OpenCode adds this to a file that lacks it.
            "model": "local/scripted",
            "provider": {"local": provider},
            "enabled_providers": ["local"],
            "share": "disabled",
        }
        config_file(yard).parent.mkdir(parents=True)
        config_file(yard).write_text(json.dumps(config))
        unwanted = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        yard.env |= {"OPENAI_API_KEY": KEY, **{f"OPENCODE_DISABLE_{name}": "1" for name in unwanted}}
        yield Harness(
            server.script,
            flags=["--lane", "opencode", "--pass-env", "OPENAI_API_KEY"],
            shell=lambda command: Call("bash", {"command": command, "description": "Run a command"}),
            write=lambda path, text: Call("write", {"filePath": str(path), "content": text}),
            unauthorized=Fail(401, "invalid_api_key", "Incorrect API key provided."),
            throttled=Fail(429, "rate_limit_exceeded", "Try again later.", AT_ONCE),
            reports_cost=True,
            reports_as_it_goes=True,
        )
