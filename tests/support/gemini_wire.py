"""The Gemini API's streamGenerateContent, as a wire for `ModelServer`."""

import json

from tests.support.script import Call, Request


def serves(path):
    return path.endswith(":streamGenerateContent")


def read(headers, body):
    said = [part for content in body["contents"] if content["role"] == "user" for part in content["parts"]]
    functions = [function for tool in body.get("tools") or () for function in tool.get("functionDeclarations", ())]
    return Request(
        model="",  # This API names it in the path.
        credential=headers.get("x-goog-api-key", ""),
        system=_text(body.get("systemInstruction", {}).get("parts", ())),
        prompt=_text(said),
        tools={function["name"]: function.get("parametersJsonSchema") for function in functions},
        results=[
            json.dumps(part["functionResponse"], ensure_ascii=False) for part in said if "functionResponse" in part
        ],
    )


def error(step):
    return {"error": {"code": step.status, "message": step.message, "status": step.kind}}


def stream(request, step, usage):
    if isinstance(step, Call):
        parts = [{"functionCall": {"name": request.tool_named(step.tool), "args": step.arguments}}]
    else:
        parts = [{"text": step.text[:3]}, {"text": step.text[3:]}]
    chunks = [{"candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}}]} for part in parts]
    counts = {"promptTokenCount": usage.input_tokens, "candidatesTokenCount": usage.output_tokens}
    chunks[-1]["candidates"][0]["finishReason"] = "STOP"
    chunks[-1]["usageMetadata"] = counts | {"totalTokenCount": sum(counts.values())}
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)


def _text(parts):
    return "\n".join(part["text"] for part in parts if "text" in part)
