"""The agent: ask the model, make its calls in order, and go round again."""

import json
import os
from collections.abc import Mapping, Sequence

from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelAPIError, ModelContextWindowExceededError
from pydantic_ai.messages import InstructionPart, ModelResponse, ToolCallPart
from pydantic_ai.models import Model, ModelRequestParameters

from taskyard.lanes import transcript
from taskyard.lanes.agent import Observer, Turn
from taskyard.lanes.builtin.conversation import Conversation
from taskyard.lanes.builtin.tools import RESULT_CHARACTERS, Denied, Failed, Result, Tool, clip
from taskyard.lanes.transcript import Entry
from taskyard.model import actors
from taskyard.model.records import Usage

TURN_REQUESTS = 200  # those of delegates included
_DELEGATE_REQUESTS = 20
_MOST_TOKENS = 150_000  # or, if less, three quarters of the model's context window
_BOARD_CHARACTERS = 10 * RESULT_CHARACTERS  # A comment is delivered only once, so a reply must not lose it.
_DELEGATE = (
    "Do one short job for another agent, in the current directory. Nobody can answer questions. "
    "Your last message is all that it will see, so end with what you did and found."
)


class OutOfRequests(Exception):
    pass


class Agent:
    def __init__(self, model: Model, turn: Turn, observer: Observer) -> None:
        self.scrub = actors.from_environment(os.environ).scrub
        self.withheld: set[str] = set()  # the tools that more access would have given it
        self.lent: list[Tool] = []  # those of a delegate
        self.run_has_ended = False
        self._model = model
        self._turn = turn
        self._observer = observer
        self._used: list[Usage] = []
        self._requests = 0
        self._most_tokens = min(_MOST_TOKENS, (model.context_window or 2 * _MOST_TOKENS) * 3 // 4)

    async def work(self, conversation: Conversation, system: str, tools: Sequence[Tool], requests: int) -> str:
        """Go on until the model calls no tool, and give its last words."""
        by_name = {tool.definition.name: tool for tool in tools}
        parameters = ModelRequestParameters(
            function_tools=[tool.definition for tool in by_name.values()], instruction_parts=[InstructionPart(system)]
        )
        last_request = min(self._requests + requests, TURN_REQUESTS)
        while self._requests < last_request:
            last_say = self.run_has_ended
            try:
                response = await self._ask(conversation, parameters)
            except ModelAPIError as error:
                if not (_is_overflow(error) and self._shorten(conversation)):
                    raise
                continue
            if response.parts:
                conversation.hear(response)
            if words := (response.text or "").strip():
                self._observer.entry(Entry("text", self.scrub(words)))
            for call in response.tool_calls:
                conversation.answer(call, await self._call(call, by_name))
            if last_say or not response.tool_calls:
                return words
            if response.usage.total_tokens > self._most_tokens:
                self._shorten(conversation)
        raise OutOfRequests

    async def delegate_task(self, goal: str) -> str:
        """Give a short job to a helper with your other tools, but not the board's. It knows only what you say here."""
        conversation = Conversation(self.scrub)
        conversation.tell(goal)
        try:
            return await self.work(conversation, _DELEGATE, self.lent, _DELEGATE_REQUESTS)
        except OutOfRequests:
            raise Failed("The helper used all its requests before it finished. What it changed stands.") from None

    async def _ask(self, conversation: Conversation, parameters: ModelRequestParameters) -> ModelResponse:
        self._requests += 1
        async with model_request_stream(
            self._model, conversation.messages, model_request_parameters=parameters, model_settings={"cache": True}
        ) as stream:
            try:
                async for _ in stream:
                    pass
            finally:  # An answer that is cut off is paid for too.
                response = stream.get()
                self._count(response)
        return response

    def _count(self, response: ModelResponse) -> None:
        usage = response.usage
        used = Usage(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, self._cost_micro(response))
        if used.tokens:
            self._used.append(used)
            self._observer.usage(Usage.total(self._used))
        facts = {"model": response.model_name, "finish_reason": response.finish_reason}
        self._observer.raw(json.dumps(facts | used._asdict()))

    def _cost_micro(self, response: ModelResponse) -> int | None:
        if self._turn.profile.base_url:  # A model's name says nothing of what somebody's own server charges.
            return None
        try:
            return round((response.usage.cost or response.cost().total_price) * 1_000_000) or None
        except (LookupError, ValueError):
            return None

    def _shorten(self, conversation: Conversation) -> bool:
        if shortened := conversation.shorten():
            self._observer.entry(Entry("note", "The conversation grew too long, so its older steps were dropped"))
        return shortened

    async def _call(self, call: ToolCallPart, tools: Mapping[str, Tool]) -> Result:
        name, shown = call.tool_name, self.scrub(call.args_as_json_str())
        self._observer.entry(transcript.call(name, shown))
        try:
            result = await self._tool(name, tools).call(_arguments(call))
        except (Failed, OSError, ValueError) as error:
            if isinstance(error, Denied):
                self._observer.denied(f"{name} {shown[:1000]}")
            result = Result(str(error), failed=True)
        self.run_has_ended |= result.ends_the_run
        text = self.scrub(result.text).encode(errors="replace").decode()  # A file's name can be any bytes.
        text = clip(text, _BOARD_CHARACTERS if name.startswith("kanban_") else RESULT_CHARACTERS) or "(no output)"
        self._observer.entry(Entry("tool_result", text, failed=result.failed))
        return result._replace(text=text)

    def _tool(self, name: str, tools: Mapping[str, Tool]) -> Tool:
        if self.run_has_ended:
            raise Failed("Not done, because the run had ended.")
        if name in self.withheld:
            raise Denied(f"With {self._turn.profile.access} access, you do not have {name}.")
        if name not in tools:
            raise Failed(f"There is no tool {name}. You have: {', '.join(tools) or 'none'}.")
        return tools[name]


def _is_overflow(error: ModelAPIError) -> bool:
    """The second is llama.cpp's name for it, which pydantic-ai does not know."""
    return (
        isinstance(error, ModelContextWindowExceededError) or error.provider_error_type == "exceed_context_size_error"
    )


def _arguments(call: ToolCallPart) -> dict[str, object]:
    try:
        return call.args_as_dict(raise_if_invalid=True)
    except (ValueError, AssertionError) as error:
        raise Failed(f"The arguments are not a JSON object: {error}") from None
