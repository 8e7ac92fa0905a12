"""One transcript for every lane.

An agent's log holds its own output as it came and, between those lines, the entries made from it. An entry is a
line of JSON after a record separator, so a log stays readable whatever becomes of its lane.
"""

import json
from typing import Literal, NamedTuple

from taskyard.model import values

Kind = Literal["text", "tool_call", "tool_result", "error", "usage", "note", "output"]  # the last: any other line

MARK = "\x1e"
_KEPT_CHARACTERS = {"text": 20_000, "error": 4000}


class Entry(NamedTuple):
    kind: Kind
    text: str
    tool: str | None = None
    failed: bool = False


def call(tool: str, arguments: object) -> Entry:
    """Each agent prefixes the names of the board's tools in its own way; a transcript does not."""
    name = tool[tool.index("kanban_") :] if "kanban_" in tool else tool
    return Entry(
        "tool_call", arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False), name
    )


def encode(entry: Entry) -> str:
    short = entry._replace(text=entry.text[: _KEPT_CHARACTERS.get(entry.kind, 2000)])
    return f"{MARK}{json.dumps(short._asdict(), ensure_ascii=False)}\n"


def decode(line: str) -> Entry | None:
    try:
        fields = json.loads(line[1:]) if line.startswith(MARK) else None
        return fields and Entry(*(fields[name] for name in Entry._fields))
    except (ValueError, KeyError, TypeError):
        return None  # Cut by the start of a tail, or by a gap in the log.


def render(entry: Entry) -> str:
    match entry.kind:
        case "text":
            return f"{entry.text.strip()}\n"
        case "tool_call":
            return f"→ {entry.tool} {values.first_line(entry.text, 300)}\n"
        case "tool_result":
            return f"  {'✗' if entry.failed else '←'} {values.first_line(entry.text, 200)}\n"
        case "error":
            return f"[Error: {entry.text.strip()}]\n"
    return f"[{entry.text}]\n"
