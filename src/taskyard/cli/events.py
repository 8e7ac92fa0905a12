"""An event as one line of text."""

from taskyard.cli.console import cell
from taskyard.model import values
from taskyard.model.records import Event

# The payload keys that say it best, for the kinds that have them.
_TELLING = ("summary", "reason", "error", "note", "message")


def detail(event: Event) -> str:
    payload = event.payload or {}
    for key in _TELLING if event.kind != "reclaimed" else ("error", "reason"):
        if payload.get(key):
            return values.first_line(cell(str(payload[key])[:2000]), 400)
    if event.kind == "claimed":
        return f"run {event.run_id}"
    shown = {key: value for key, value in payload.items() if value not in (None, [], 0, "")}
    words = (
        f"{key}={','.join(map(str, value[:5])) if isinstance(value, list) else value}" for key, value in shown.items()
    )
    return cell(" ".join(words))
