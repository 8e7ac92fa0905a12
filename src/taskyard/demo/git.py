"""Running git out of reach of the caller's variables, and within bounds."""

import os
import signal
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

from taskyard.model import limits, values
from taskyard.model.errors import NotFound, Refused

MOST_SECONDS = 5
MOST_BYTES = 8 * limits.MIB
PARTIAL_MARK = "partial"  # a file in the clone, if its original lacks objects on purpose


class GitFailed(Refused):
    code = "git_failed"

    def __init__(self, stderr: bytes) -> None:
        self.said = values.first_line(stderr.decode(errors="replace")).removeprefix("fatal: ")
        super().__init__(f"git failed: {self.said}")


class Output(NamedTuple):
    data: bytes  # if it was cut, the last record may be incomplete
    bounds: list[str]  # why it is not everything


def _environment(*, user_config: bool = False) -> dict[str, str]:
    """GIT_DIR and its kin would lead to another repository. With no protocol allowed, git fetches nothing."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"}
    return env if user_config else env | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def run(*words: str | Path, stdin: bytes = b"", user_config: bool = False) -> str:
    """What git prints, without the last newline."""
    try:
        done = subprocess.run(
            ["git", *words], input=stdin, capture_output=True, env=_environment(user_config=user_config)
        )
    except FileNotFoundError:
        raise NotFound("The demo needs git, which is not on PATH. Install git and try again.", code="no_git") from None
    if done.returncode:
        raise GitFailed(done.stderr)
    return os.fsdecode(done.stdout).removesuffix("\n")


def read(clone: Path, *words: str) -> Output:
    """As much as git prints within the bounds, however large the repository is."""
    with tempfile.TemporaryFile() as errors:
        command = ["git", f"--git-dir={clone}", *words]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=_environment()) as process:
            assert process.stdout is not None
            timer = threading.Timer(MOST_SECONDS, process.kill)
            timer.start()
            data = process.stdout.read(MOST_BYTES + 1)
            timer.cancel()
            if len(data) > MOST_BYTES:
                process.kill()
                return Output(data, [f"Only the first {limits.size(MOST_BYTES)} that git listed were counted."])
        if process.returncode == -signal.SIGKILL:
            return Output(data, [f"Only what git listed within {MOST_SECONDS} s was counted."])
        errors.seek(0)
        complaint = errors.read(limits.KIB)
    # `git grep` exits with 1 when nothing matches, and does not fail for a file that it cannot read.
    if process.returncode in (0, 1) and b"error:" not in complaint:
        return Output(data, [])
    if (clone / PARTIAL_MARK).exists():
        return Output(data, ["The repository is a partial clone. What it has not fetched was not counted."])
    raise GitFailed(complaint)
