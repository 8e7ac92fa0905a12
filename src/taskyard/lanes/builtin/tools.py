"""What the agent's tools have in common."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import anyio.to_thread
import pydantic_ai
from pydantic import ValidationError

from taskyard.model.records import JsonObject

RESULT_CHARACTERS = 20_000
LONGEST_SECONDS = 600


class Result(NamedTuple):
    text: str
    failed: bool = False
    ends_the_run: bool = False


class Tool(NamedTuple):
    definition: pydantic_ai.ToolDefinition
    call: Callable[[JsonObject], Awaitable[Result]]


class Failed(Exception):
    """The call did not work, and the model is told why."""


class Denied(Failed):
    """The call was beyond the profile's access."""


def from_function(function: Callable[..., Any]) -> Tool:
    """Its name, docstring and parameters are what the model sees. It returns text."""
    described = pydantic_ai.Tool(function, takes_ctx=False)

    async def call(arguments: JsonObject) -> Result:
        try:
            valid = described.function_schema.validator.validate_python(arguments)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:10])
            raise Failed("; ".join(problems)) from None
        if inspect.iscoroutinefunction(function):
            return Result(await function(**valid))
        return Result(await anyio.to_thread.run_sync(partial(function, **valid)))

    return Tool(replace(described.tool_def, strict=False), call)


def clip(text: str, most: int = RESULT_CHARACTERS) -> str:
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[The middle is left out. Ask for less at a time.]\n{text[-most // 2 :]}"
