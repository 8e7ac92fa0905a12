"""Reads Hermes's log on standard error, for what its side of the protocol leaves out.

There a failed model request is an ordinary answer, and usage comes only after a turn that ends well.
"""

import json
import re
from collections.abc import Callable

from taskyard.lanes.agent import Observer
from taskyard.lanes.transcript import Entry
from taskyard.model.records import Usage

_RECORD = re.compile(r"[\d-]{10} [\d:]{8} \[(\w+)\] ([\w.]+): (.*)")
_ANSWERED = re.compile(r"API call #\d+: .* in=(\d+) out=(\d+) total=\d+ latency=\S+(?: cache=(\d+)/.*)?")
_FAILED = re.compile(r"API call failed \(attempt \S+ error_type=.*? summary=((?:HTTP (\d+))?.*)")
_LOOP = "agent.conversation_loop"


class HermesLog:
    """An `Observer` that passes on to another, with what the log adds."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._counted = Usage()
        self._reported = 0
        self._request_error: str | None = None
        self.status: int | None = None  # of the last model request, if it failed
        self.error: str | None = None  # why Hermes gave up, if it did
        self.has_mcp = False

    def raw(self, line: str) -> None:
        # As an event, the log stays out of the readable transcript.
        self._observer.raw(line if line.startswith("{") else json.dumps({"stderr": line}, ensure_ascii=False))
        if record := _RECORD.fullmatch(line):
            self._read(*record.groups())

    def _read(self, level: str, logger: str, message: str) -> None:
        if logger == "tools.mcp_tool":
            self.has_mcp = True
        elif level == "ERROR" and logger in (_LOOP, "acp_adapter.server"):
            self.error = self._request_error or message
        elif logger != _LOOP:
            return
        elif failed := _FAILED.fullmatch(message):
            self._request_error, self.status = failed[1], int(failed[2]) if failed[2] else None
            self._observer.entry(Entry("note", f"The model request failed: {failed[1]}"))
        elif (answered := _ANSWERED.fullmatch(message)) or message.startswith("Turn ended: reason=text_response"):
            self._request_error = self.status = self.error = None  # A retry or a fallback worked.
            if answered:
                self._counted = Usage(*map(sum, zip(self._counted[:3], map(int, answered.groups("0")), strict=True)))
                self.usage(self._counted)

    def entry(self, entry: Entry) -> None:
        if entry.kind != "text" or self.error is None:  # After an error, the text is Hermes's own.
            self._observer.entry(entry)

    def usage(self, usage: Usage) -> None:
        if usage.tokens >= self._reported:  # The protocol's figure leaves out sub-agents.
            self._reported = usage.tokens
            self._observer.usage(usage)

    def session(self, session: str) -> None:
        self._observer.session(session)

    def denied(self, request: str) -> None:
        self._observer.denied(request)

    def on_interrupt(self, interrupt: Callable[[], None]) -> None:
        self._observer.on_interrupt(interrupt)
