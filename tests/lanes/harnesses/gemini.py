import json
from contextlib import contextmanager
from pathlib import Path

from tests.lanes.harnesses import Harness
from tests.support import agents, gemini_wire, programs
from tests.support.script import Call, Fail

VERSION = "0.72.0"
DUMMY_KEY = "dummy-gemini-key-0123456789"
SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": "gemini-2.5-flash"},  # Left to choose, it would first ask a model which model to ask.
    "general": {"maxAttempts": 1, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
}


def program():
    return programs.from_npm("gemini-cli", "@google/gemini-cli", VERSION) / "node_modules/.bin/gemini"


def users_folder(yard):
    return Path(yard.env["HOME"], ".gemini")


@contextmanager
def harness(yard, lane=("--lane", "gemini")):
    with agents.scripted(yard, program(), gemini_wire) as server:
        folder = users_folder(yard)
        folder.mkdir(parents=True)
        (folder / "settings.json").write_text(json.dumps(SETTINGS))
        (folder / ".env").write_text(f"GEMINI_API_KEY={DUMMY_KEY}\n")
        variables = {
            "GOOGLE_GEMINI_BASE_URL": server.url,
            # One process starts sooner than two.
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        yield Harness(
            server.script,
            flags=[*lane, *(word for name, value in variables.items() for word in ("--env", f"{name}={value}"))],
            shell=lambda command: Call("run_shell_command", {"command": command}),
            write=lambda path, text: Call("write_file", {"file_path": str(path), "content": text}),
            unauthorized=Fail(401, "UNAUTHENTICATED", "Request had invalid authentication credentials."),
            throttled=Fail(429, "RESOURCE_EXHAUSTED", "Resource has been exhausted."),
            reports_cost=False,
            reports_as_it_goes="gemini" in lane,
        )
