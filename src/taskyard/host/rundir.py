"""The directory through which a run's keeper and everyone else talk.

The keeper holds the `control` pipe open for as long as it lives, which is its sign of life. It appends
`name value` lines to `status`. Keepers outlive upgrades, so names and orders may be added but never changed.
"""

import os

from taskyard.host import doorbell

STOP = b"S"  # stop the worker's processes now
GRACE = b"G"  # the worker ended its own run: give it time to exit
BEAT = b"B"  # the worker is not silent


class RunDir:
    def __init__(self, path: str) -> None:
        self.path = path
        self.control = f"{path}/control"
        self.prompt = f"{path}/prompt.md"
        # Only an agent's run has these.
        self.brief = f"{path}/brief.json"
        self.verdict = f"{path}/verdict.json"
        self.steering = f"{path}/steering"  # a named pipe that its attendant holds open
        self.server = f"{path}/board-server"
        self.server_errors = f"{path}/board-server.log"
        self.tools_listed = f"{path}/tools-listed"

    def tell(self, order: bytes) -> None:
        doorbell.send(self.control, order)

    def keeper_lives(self) -> bool:
        return doorbell.send(self.control, b"")

    def note(self, **facts: object) -> None:
        """Append facts in one write, so that a reader sees all of them or none."""
        lines = "".join(f"{name} {' '.join(str(value).split())}\n" for name, value in facts.items())
        descriptor = os.open(f"{self.path}/status", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, lines.encode(errors="replace"))
        finally:
            os.close(descriptor)

    def facts(self) -> dict[str, str]:
        try:
            with open(f"{self.path}/status", encoding="utf-8", errors="replace") as status:
                whole_lines = status.read().split("\n")[:-1]
        except FileNotFoundError:
            return {}
        return {name: value for name, _, value in (line.partition(" ") for line in whole_lines)}
