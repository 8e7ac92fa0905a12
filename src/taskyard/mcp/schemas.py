"""A tool's parameters as a model reads them. They are sent with every request, so they say nothing twice."""

from taskyard.mcp.tools import Tool
from taskyard.model.actors import Actor
from taskyard.model.records import JsonObject


def input_schema(tool: type[Tool], actor: Actor) -> JsonObject:
    full = tool.model_json_schema()
    properties = {name: _compact(parameter) for name, parameter in full["properties"].items()}
    required = full.get("required", [])
    board = properties.pop("board")
    if actor.kind != "run":  # A run has a task of its own, and only one board.
        properties["board"] = board
        if "task_id" in properties:
            properties["task_id"] = {"type": "string"}
            required = list(dict.fromkeys(["task_id", *required]))
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | ({"required": required} if required else {})


def _compact(parameter: JsonObject) -> JsonObject:
    """`X | None` becomes X, since null is the same as leaving it out."""
    merged = parameter.get("anyOf", [{}])[0] | parameter
    noise = {"anyOf", "title", "additionalProperties"} | (set() if merged.get("default") else {"default"})
    return {key: value for key, value in merged.items() if key not in noise}
