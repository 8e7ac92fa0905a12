"""A conversation's messages: kept on disk, mended after an interruption, and shortened when they grow too long."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from taskyard.config import files
from taskyard.lanes.builtin.tools import Result
from taskyard.model.errors import BadFile

_CUT_OFF = Result("This call was interrupted. It may have had all, some or none of its effect.", failed=True)
_SHORTENED = (
    "Earlier steps were dropped to make room. Their effects stand: look at the workspace, and at the task and its "
    "comments, before you repeat any. Ask for less output at a time."
)
_FREE_TEXT = {"content", "args", "provider_details"}  # Masking a part's other fields could make it unreadable.


class Conversation:
    """Requests and responses alternate, starting with a request. Without a file, it is kept only in memory."""

    def __init__(self, scrub: Callable[[str], str], file: Path | None = None) -> None:
        self.messages: list[ModelMessage] = []
        self._scrub = scrub
        self._file = file

    def resume(self) -> None:
        assert self._file is not None
        try:
            self.messages = ModelMessagesTypeAdapter.validate_json(self._file.read_bytes())
        except ValueError:
            raise BadFile(f"{self._file} is not a conversation.") from None
        # Providers refuse a conversation in which a call has no result.
        for call in self._unanswered():
            self.answer(call, _CUT_OFF)

    def tell(self, text: str) -> None:
        self._add(UserPromptPart(text))

    def hear(self, response: ModelResponse) -> None:
        self.messages.append(response)
        self._save()

    def answer(self, call: ToolCallPart, result: Result) -> None:
        outcome: Any = "failed" if result.failed else "success"
        self._add(ToolReturnPart(call.tool_name, result.text, call.tool_call_id, outcome=outcome))

    def shorten(self) -> bool:
        """Drop the older half of the steps, but keep the first and the latest prompt. False if there are none."""
        if not (steps := len(self.messages) // 2):
            return False
        cut = 1 + 2 * ((steps + 1) // 2)
        parts = (part for message in self.messages[:cut] for part in message.parts)
        first, *later = (part for part in parts if isinstance(part, UserPromptPart) and part.content != _SHORTENED)
        self.messages[:cut] = [ModelRequest([first, *later[-1:], UserPromptPart(_SHORTENED)])]
        self._save()
        return True

    def _unanswered(self) -> list[ToolCallPart]:
        latest = self.messages[-2:]
        answered = {part.tool_call_id for part in latest[-1].parts if isinstance(part, ToolReturnPart)}
        calls = (call for message in latest if isinstance(message, ModelResponse) for call in message.tool_calls)
        return [call for call in calls if call.tool_call_id not in answered]

    def _add(self, part: UserPromptPart | ToolReturnPart) -> None:
        if self.messages and isinstance(last := self.messages[-1], ModelRequest):
            self.messages[-1] = ModelRequest([*last.parts, part])
        else:
            self.messages.append(ModelRequest([part]))
        self._save()

    def _save(self) -> None:
        if self._file is None:
            return
        messages = ModelMessagesTypeAdapter.dump_python(self.messages, mode="json")
        for part in (part for message in messages for part in message["parts"]):
            part.update({key: self._masked(part[key]) for key in _FREE_TEXT & part.keys()})
        files.write_atomically(self._file, json.dumps(messages, ensure_ascii=False))

    def _masked(self, value: object) -> object:
        if isinstance(value, dict):
            return {self._masked(key): self._masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._masked, value))
        return self._scrub(value) if isinstance(value, str) else value
