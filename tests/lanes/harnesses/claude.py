from contextlib import contextmanager

from tests.lanes.harnesses import Harness
from tests.support import agents
from tests.support.script import Call, Fail


@contextmanager
def harness(yard):
    with agents.claude(yard) as script:
        yield Harness(
            script,
            flags=["--lane", "claude", "--pass-env", "ANTHROPIC_API_KEY"],
            shell=lambda command: Call("Bash", {"command": command}),
            write=lambda path, text: Call("Write", {"file_path": str(path), "content": text}),
            unauthorized=Fail(401, "authentication_error", "invalid x-api-key"),
            throttled=Fail(429, "rate_limit_error", "Try again later."),
            reports_cost=True,
            reports_as_it_goes=True,
        )
