from contextlib import contextmanager

from tests.lanes.harnesses import Harness
from tests.support import agents, programs, responses_wire
from tests.support.script import Call, Fail

VERSION = "0.177.4"
KEY = "sk-dummy-codex-0123456789"
# The tests' own folders are under /tmp, which the sandbox would otherwise leave open.
CONFIG = """\
model = "scripted"
model_provider = "local"
developer_instructions = "The user's own instructions."
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.local]
name = "local"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


def program():
    # The package's own command is a script for `node`, which the yard's PATH may lack.
    (binary,) = programs.from_npm("codex", "@openai/codex", VERSION).glob("node_modules/**/vendor/*/bin/codex")
    return binary


def config_file(yard):
    return yard.root / "user/.codex/config.toml"


def shell(command):
    return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})


def write(path, text):
    added = "".join(f"+{line}\n" for line in text.splitlines())
    return shell(f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\nEOF")


@contextmanager
def harness(yard):
    with agents.scripted(yard, program(), responses_wire) as server:
        config_file(yard).parent.mkdir()
        config_file(yard).write_text(CONFIG.format(url=server.url))
        yard.env["OPENAI_API_KEY"] = KEY
        yield Harness(
            server.script,
            flags=["--lane", "codex", "--pass-env", "OPENAI_API_KEY"],
            shell=shell,
            write=write,
            unauthorized=Fail(401, "invalid_api_key", "Incorrect API key provided."),
            throttled=Fail(429, "rate_limit_exceeded", "Try again later."),
            reports_cost=False,
            reports_as_it_goes=False,
        )
