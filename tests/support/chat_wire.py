"""OpenAI's Chat Completions API, streamed, as a wire for `ModelServer`."""

import json
import uuid

from tests.support.script import Call, Request


def serves(path):
    return path.endswith("/chat/completions")


def read(headers, body):
    def said(*roles):
        return [_text(message.get("content")) for message in body["messages"] if message["role"] in roles]

    return Request(
        model=body["model"],
        credential=headers.get("authorization", "").removeprefix("Bearer "),
        system="\n".join(said("system", "developer")),
        prompt="\n".join(said("user")),
        tools={tool["function"]["name"]: tool["function"].get("parameters") for tool in body.get("tools") or ()},
        results=said("tool"),
    )


def error(step):
    return {"error": {"message": step.message, "type": step.kind, "param": None, "code": step.kind}}


def stream(request, step, usage):
    if isinstance(step, Call):
        function = {"name": request.tool_named(step.tool), "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
        delta, finish = {"tool_calls": [call]}, "tool_calls"
    else:
        delta, finish = {"content": step.text}, "stop"
    counts = {"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens}
    chunks = (
        {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": counts | {"total_tokens": sum(counts.values())}},
    )
    head = {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": request.model,
    }
    return "".join(f"data: {json.dumps(head | chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())
