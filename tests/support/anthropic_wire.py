"""The Anthropic Messages API, streamed, as a wire for `ModelServer`."""

import json
import uuid

from tests.support.script import Call, Request


def serves(path):
    return path == "/v1/messages"


def read(headers, body):
    blocks = [block for turn in body["messages"] if turn["role"] == "user" for block in _blocks(turn["content"])]
    return Request(
        model=body["model"],
        credential=headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer "),
        system=_text(body.get("system", "")),
        prompt=_text(blocks),
        tools={tool["name"]: tool.get("input_schema") for tool in body.get("tools", ())},
        results=[_text(block.get("content", "")) for block in blocks if block["type"] == "tool_result"],
    )


def error(step):
    return {"type": "error", "error": {"type": step.kind, "message": step.message}}


def stream(request, step, usage):
    """The server-sent events of one answer."""
    if isinstance(step, Call):
        name = request.tool_named(step.tool)
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
    else:
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}, "end_turn"
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": {"input_tokens": usage.input_tokens, "output_tokens": 1},
    }
    events = {
        "message_start": {"message": message},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {
            "delta": {"stop_reason": stop, "stop_sequence": None},
            "usage": {"output_tokens": usage.output_tokens},
        },
        "message_stop": {},
    }
    return "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events.items())


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    return "\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")
