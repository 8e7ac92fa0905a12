"""Checks for single values. Each takes the value and the name that the user knows it by."""

import json
import os.path
import re
from collections.abc import Collection, Iterable
from typing import TypeVar

from taskyard.model import limits
from taskyard.model.errors import InvalidInput, LimitExceeded

Choice = TypeVar("Choice", bound=str)

_UNIT_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}

to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def shown(value: object) -> str:
    """A value short enough to quote in a message."""
    spelled = repr(value[:80] if isinstance(value, str) else value)
    return spelled if len(spelled) <= 80 else spelled[:79] + "…"


def text(value: object, what: str, max_bytes: int = limits.NOTE_BYTES) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"The {what} must be text, not {shown(value)}.")
    try:
        too_long = len(value) > max_bytes or len(value.encode()) > max_bytes
    except UnicodeEncodeError:
        raise InvalidInput(f"The {what} is not valid Unicode. Send it as UTF-8.") from None
    if too_long:
        raise LimitExceeded(f"The {what} is over the limit of {limits.size(max_bytes)}. Put the rest in a file.")
    if "\0" in value:
        raise InvalidInput(f"The {what} contains a NUL character. Send it as UTF-8 text.")
    return value


def optional_text(value: object, what: str, max_bytes: int = limits.NOTE_BYTES) -> str | None:
    """Text, where blank means absent."""
    if value is None:
        return None
    checked = text(value, what, max_bytes)
    return checked if checked.strip() else None


def required_text(value: object, what: str) -> str:
    if (checked := optional_text(value, what)) is None:
        raise InvalidInput(f"The {what} is empty. Write a few words.")
    return checked


def label(value: object, what: str, max_characters: int = limits.NAME_CHARACTERS) -> str:
    """Short text, trimmed and not empty."""
    if isinstance(value, str) and len(value := value.strip()) > max_characters:
        raise LimitExceeded(f"The {what} is over the limit of {max_characters:,} characters. Shorten it.")
    return required_text(value, what)


def optional_label(value: object, what: str, max_characters: int = limits.NAME_CHARACTERS) -> str | None:
    return None if value is None or value == "" else label(value, what, max_characters)


def assignee(value: object, what: str = "assignee") -> str | None:
    """A profile's name in lower case, or None for nobody."""
    name = (optional_label(value, what) or "none").lower().removeprefix("@")
    return None if name in ("none", "null", "-", "") else name


def is_slug(name: str) -> bool:
    """Whether a name is safe as a directory's."""
    return 0 < len(name) <= 64 and name[0].isalnum() and not name.strip("abcdefghijklmnopqrstuvwxyz0123456789_-")


def slug(value: object, what: str) -> str:
    name = label(value, what).lower()
    if not is_slug(name):
        raise InvalidInput(
            f"{shown(value)} is not a valid {what}. Use 1 to 64 letters, digits, - or _, with no - or _ first."
        )
    return name


def absolute_path(value: object, what: str) -> str:
    if not os.path.isabs(path := os.path.expanduser(label(value, what, 4096))):
        raise InvalidInput(
            f"The {what} {shown(path)} is relative, and would change meaning with the dispatcher's directory. "
            "Write it in full, starting with / or ~."
        )
    return os.path.normpath(path)


def integer(value: object, what: str, least: int = -limits.LARGEST_NUMBER) -> int:
    if isinstance(value, str) and re.fullmatch(r"[+-]?\d{1,18}", value.strip()):
        value = int(value)
    if not isinstance(value, int) or isinstance(value, bool):
        raise InvalidInput(f"{what} must be a whole number, not {shown(value)}.")
    if not least <= value <= limits.LARGEST_NUMBER:
        raise InvalidInput(f"{what} must be from {least:,} to {limits.LARGEST_NUMBER:,}.")
    return value


def positive(value: object, what: str) -> int:
    return integer(value, what, 1)


def count(value: object, what: str) -> int:
    return integer(value, what, 0)


def boolean(value: object, what: str) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise InvalidInput(f"{what} must be true or false, not {shown(value)}.")
    return word in ("true", "yes", "on", "1")


def duration(value: object, what: str, least: int = 0) -> int:
    """Whole seconds, from a number of seconds or from text such as `90`, `30m`, `1.5h` or `1h30m`."""
    if type(value) is int:
        return integer(value, f"{what} in seconds", least)
    spelled = str(value).strip().lower()
    if re.fullmatch(r"\d{1,12}(\.\d+)?", spelled):
        spelled += "s"
    part = r"(\d{1,12}(?:\.\d{1,9})?) ?([wdhms]) ?"
    if len(spelled) > 64 or not re.fullmatch(f"({part})+", spelled):
        raise InvalidInput(f"{what} must be a duration such as 90, 30m or 1h30m, not {shown(value)}.")
    milliseconds = round(sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(part, spelled)) * 1000)
    return integer(-(-milliseconds // 1000), f"{what} in seconds", least)


def positive_duration(value: object, what: str) -> int:
    return duration(value, what, 1)


def spell_duration(seconds: float) -> str:
    """The two largest units, as `duration` reads them."""
    left = max(0, round(seconds))
    parts: list[str] = []
    for unit in "dhms":
        amount, left = divmod(left, _UNIT_SECONDS[unit])
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return "".join(parts[:2]) or "0s"


def one_of(value: object, what: str, choices: Collection[Choice]) -> Choice:
    for choice in choices:
        if choice == value:
            return choice
    raise InvalidInput(f"Unknown {what} {shown(value)}. {suggestion(value, choices)}")


def suggestion(value: object, choices: Collection[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(str(value)[:80], list(choices), 1, 0.7)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(choices)}."


def sequence(value: object, what: str, most: int) -> list[object]:
    """A list, where one item alone stands for a list of one."""
    if value is None:
        return []
    if isinstance(value, str):
        return [value]
    if value == ():  # The usual default, and the check below is slow.
        return []
    if not isinstance(value, Iterable) or isinstance(value, dict):
        raise InvalidInput(f"{what} must be a list, not {shown(value)}.")
    items = list(value)
    if len(items) > most:
        raise LimitExceeded(f"{len(items):,} {what} is over the limit of {most:,}.")
    return items


def words(value: object, what: str) -> list[str]:
    """A list of short texts, which may also be typed with commas."""
    if isinstance(value, str):
        value = [item for item in value.strip("[] ").split(",") if item.strip()]
    return [label(item, f"entry of {what}", 4096) for item in sequence(value, what, 10_000)]


def metadata(value: object) -> str | None:
    """The JSON text of a hand-off's metadata."""
    if value is None:
        return None
    if not isinstance(value, dict):
        raise InvalidInput(f'Metadata must be a JSON object such as {{"tests": 14}}, not {shown(value)}.')
    level: list[object] = [value]
    seen = 0
    for _ in range(limits.METADATA_LEVELS):
        inner = []
        for holder in level:
            items = holder.values() if isinstance(holder, dict) else holder
            assert isinstance(items, Collection)
            if (seen := seen + len(items)) > limits.METADATA_BYTES:
                raise LimitExceeded(f"The metadata is over the limit of {limits.size(limits.METADATA_BYTES)}.")
            inner += [item for item in items if isinstance(item, dict | list | tuple)]
        if not (level := list(inner)):
            break
    else:
        raise LimitExceeded(f"The metadata is nested past the limit of {limits.METADATA_LEVELS} levels.")
    try:
        return text(to_json(value), "metadata", limits.METADATA_BYTES)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"The metadata is not JSON: {error}.") from None


def moment(value: object, what: str) -> int:
    """Unix milliseconds, from Unix seconds, a datetime, or ISO 8601 text (local time if it names no zone)."""
    from datetime import datetime

    spelled = str(value).strip()
    try:
        if re.fullmatch(r"\d{9,11}(\.\d+)?", spelled):
            return int(float(spelled) * 1000)
        return int(datetime.fromisoformat(spelled.upper()).timestamp() * 1000)
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"{what} must be a time such as 2030-06-01T09:00, 2030-06-01T09:00+08:00 or Unix seconds, "
            f"not {shown(value)}."
        ) from None


def first_line(value: str | None, most: int = 400) -> str:
    line = (value or "").lstrip()[: most + 1].partition("\n")[0].rstrip()
    return line if len(line) <= most else line[: most - 1] + "…"
