"""OpenAI's Responses API, streamed, as a wire for `ModelServer`."""

import json
import uuid

from tests.support import chat_wire
from tests.support.script import Call, Request

error = chat_wire.error


def serves(path):
    return path.endswith("/responses")


def read(headers, body):
    items = body["input"]

    def said(*roles):
        return [_text(item["content"]) for item in items if item.get("role") in roles and "content" in item]

    # For some models Codex lists the tools in the input.
    tools = [tool for holder in (body, *items) for tool in holder.get("tools") or ()]
    return Request(
        model=body["model"],
        credential=headers.get("authorization", "").removeprefix("Bearer "),
        system="\n".join([body.get("instructions", ""), *said("system", "developer")]),
        prompt="\n".join(said("user")),
        tools=dict(_named(tools)),
        results=[_text(item["output"]) for item in items if item.get("type", "").endswith("_call_output")],
    )


def stream(request, step, usage):
    if isinstance(step, Call):
        namespace, _, name = request.tool_named(step.tool).rpartition("__")
        item = {"name": name, "call_id": f"call_{uuid.uuid4().hex}"} | ({"namespace": namespace} if namespace else {})
        if isinstance(step.arguments, str):  # A custom tool takes free text.
            item |= {"type": "custom_tool_call", "input": step.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step.arguments)}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
    counts = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    events = {
        "response.created": {"response": response},
        "response.output_item.done": {"output_index": 0, "item": item},
        "response.completed": {"response": response | {"usage": counts | {"total_tokens": sum(counts.values())}}},
    }
    return "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events.items())


def _named(tools, prefix=""):
    for tool in tools:
        if tool["type"] == "namespace":
            yield from _named(tool["tools"], f"{tool['name']}__")
        else:
            yield prefix + tool.get("name", tool["type"]), tool.get("parameters")


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
