"""Text from tasks and workers, made safe to show. Keepers do not import this."""

import re

_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"
_REORDERING = r"[\u202a-\u202e\u2066-\u2069]"


def printable(text: str) -> str:
    """Drop colour and title sequences, and spell out any other control character."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    text = re.sub(r"\r\n?", "\n", re.sub(_SEQUENCE, "", text))
    return re.sub(f"{_CONTROL}|{_REORDERING}", lambda found: ascii(found[0])[1:-1], text)


def printable_json(text: str) -> str:
    """Escape the control characters that JSON itself lets through."""
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub(f"{_CONTROL}|{_REORDERING}", lambda found: f"\\u{ord(found[0]):04x}", text)
