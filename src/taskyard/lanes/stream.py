"""For agents that take a prompt on standard input and print events as lines of JSON."""

import json
import os
import select
import subprocess
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping, Sequence

from taskyard.lanes.agent import Observer, Turn, TurnEnd
from taskyard.model import limits
from taskyard.model.records import JsonObject

_LONGEST_LINE = 64 * limits.MIB


class Reader(ABC):
    """Reads the events of one turn."""

    def __init__(self, turn: Turn, observer: Observer) -> None:
        self.turn = turn
        self.observer = observer

    @abstractmethod
    def read(self, event: JsonObject) -> None: ...

    @abstractmethod
    def end(self, exit_code: int, other_output: str) -> TurnEnd:
        """`other_output` is the end of what was not an event, such as standard error."""

    def run(self, argv: Sequence[str], env: Mapping[str, str] | None = None) -> TurnEnd:
        """Start the agent with these variables added, and read until it has exited."""
        prompt = self.turn.directory / "turn.md"
        prompt.write_text(self.turn.prompt, encoding="utf-8")
        other: deque[str] = deque(maxlen=20)
        with prompt.open("rb") as stdin:
            process = subprocess.Popen(
                argv, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env={**os.environ, **(env or {})}
            )
        for line in _lines(process):
            self.observer.raw(line)
            if (event := _event(line)) is not None:
                self.read(event)
            elif line.strip():
                other.append(line[-1000:])
        return self.end(process.wait(), "\n".join(other))


def _lines(process: subprocess.Popen[bytes]) -> Iterator[str]:
    """Until the agent has exited. A process that it leaves behind may hold the pipe open for ever."""
    assert process.stdout is not None
    pending = bytearray()
    with process.stdout as pipe:
        while True:
            exited = process.poll() is not None
            if not select.select([pipe], [], [], 0 if exited else 0.2)[0]:
                if exited:
                    break
                continue
            chunk = os.read(pipe.fileno(), limits.MIB)
            pending += chunk
            if b"\n" in chunk or len(pending) > _LONGEST_LINE:
                *whole, pending = pending.split(b"\n") if b"\n" in chunk else (pending, bytearray())
                yield from (line.decode(errors="replace") for line in whole)
            if exited or not chunk:
                break
    if pending:
        yield pending.decode(errors="replace")


def _event(line: str) -> JsonObject | None:
    try:
        return dict(json.loads(line)) if line.startswith("{") else None
    except (ValueError, RecursionError):
        return None
