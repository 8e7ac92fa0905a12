"""Turns what an ACP agent reports during a prompt into transcript entries and usage."""

import json

from taskyard.lanes import transcript
from taskyard.lanes.acp import AcpLane
from taskyard.lanes.agent import Observer, Turn
from taskyard.lanes.transcript import Entry
from taskyard.model.records import JsonObject, Usage


class Updates:
    def __init__(self, lane: AcpLane, turn: Turn, observer: Observer) -> None:
        self.lane = lane
        self.turn = turn
        self.observer = observer
        self.model_spoke = False
        self.last_words = ""
        self._chunks: list[str] = []
        self._message: str | None = None
        self._calls: dict[str, JsonObject] = {}  # those under way, since an update holds only what has changed
        self._announced: set[str] = set()
        self._tokens: Usage | None = None
        self._cost_micro: int | None = None

    def read(self, update: JsonObject) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                if update.get("messageId") != self._message:
                    self.end_text()
                self.model_spoke, self._message = True, update.get("messageId")
                self._chunks.append(text)
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str()}:
                self._follow(self.call(update))
            case {"sessionUpdate": "usage_update"}:
                self._tokens = self.lane.tokens_so_far(self.turn, update, self._tokens)
                self._read_cost(update.get("cost"))
                self._report_usage()

    def call(self, update: JsonObject) -> JsonObject:
        """All that is known of a tool call, with this update."""
        self.model_spoke = True
        self.end_text()
        call = self._calls.setdefault(update["toolCallId"], {"firstTitle": update.get("title")})
        call.update((name, value) for name, value in update.items() if value is not None)
        return call

    def end_text(self) -> None:
        text, self._chunks = "".join(self._chunks), []
        if text.strip():
            self.last_words = text
            self.observer.entry(Entry("text", text))

    def read_response(self, response: JsonObject) -> None:
        if response.get("usage"):
            self._tokens = self.lane.tokens(response["usage"])
            self._report_usage()

    def spelled(self, call: JsonObject) -> Entry:
        first = call | {"title": call["firstTitle"]}  # Some agents name the tool at first, and then describe the call.
        board_tool = self.lane.board_tool(call) or self.lane.board_tool(first)
        tool = board_tool or call.get("name") or call.get("kind") or "other"
        return transcript.call(
            str(tool), call.get("rawInput") or (_text(call) if board_tool else call.get("title", call["toolCallId"]))
        )

    def _follow(self, call: JsonObject) -> None:
        key, status = call["toolCallId"], call.get("status")
        # While a call is pending, its input may still be arriving.
        if status != "pending":
            self.announce(call)
        if status in ("completed", "failed"):
            self.observer.entry(Entry("tool_result", _text(call), failed=status == "failed"))
            self._announced.remove(key)
            del self._calls[key]

    def announce(self, call: JsonObject) -> None:
        if call["toolCallId"] not in self._announced:
            self._announced.add(call["toolCallId"])
            self.observer.entry(self.spelled(call))

    def _read_cost(self, cost: object) -> None:
        match cost:
            case {"amount": int(amount) | float(amount), "currency": "USD"} if amount > 0:  # 0 may mean "no price".
                total, earlier = round(amount * 1_000_000), self.turn.before.cost_micro or 0
                self._cost_micro = total - earlier if total >= earlier else total

    def _report_usage(self) -> None:
        if self._tokens is not None or self._cost_micro is not None:
            self.observer.usage((self._tokens or Usage())._replace(cost_micro=self._cost_micro))


def _text(call: JsonObject) -> str:
    parts = []
    for part in call.get("content", ()):
        match part:
            case {"content": {"text": str(text)}}:
                parts.append(text)
            case {"type": "diff", "path": str(path)}:
                parts.append(f"Changed {path}")
    return "\n".join(parts) or (json.dumps(call["rawOutput"], ensure_ascii=False) if "rawOutput" in call else "")
