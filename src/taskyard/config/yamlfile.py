"""Reading and editing the YAML that users write, with a line number for every mistake."""

import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from taskyard.config import files
from taskyard.model import values
from taskyard.model.errors import BadFile, LimitExceeded, TaskyardError

Check = Callable[[object, str], Any]

_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_MOST_LEVELS = 32
_HOW_TO_MEND = "Indent with spaces, and put text in quotes if it has a colon or starts with a symbol."


class Section(dict[str, object]):
    """A mapping that knows the line on which it starts, and that of each key."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}


def parse(text: str, source: str, most_items: int = 10_000) -> object:
    """Sections, lists, text and None. Reading stops at a list or mapping of more than `most_items`.

    Scalars stay as they were typed, since only the field knows whether `no` or `1.10` is a word or a value.
    """
    # libyaml's events, since composing nodes in Python takes twenty times as long on a large plan.
    from yaml import CBaseLoader, MarkedYAMLError
    from yaml.reader import ReaderError

    try:
        return _Reader(CBaseLoader(text).get_event, source, most_items).document()
    except MarkedYAMLError as error:
        start = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadFile(f"{source}, line {line}: {error.problem}{start}. {_HOW_TO_MEND}") from None
    except ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise BadFile(f"{source}, line {line}: {error.reason}. Take the character out.") from None


class _Reader:
    def __init__(self, next_event: Callable[[], Any], source: str, most_items: int) -> None:
        from yaml import events

        self._events: Any = events
        self._next = next_event
        self._source = source
        self._most_items = most_items
        self._anchors: dict[str, object] = {}

    def document(self) -> object:
        self._next()
        if isinstance(self._next(), self._events.StreamEndEvent):
            return None
        root = self._value(self._next(), 0)
        self._next()
        while isinstance(start := self._next(), self._events.DocumentStartEvent):
            if self._value(self._next(), 0) is not None:
                raise self._bad(start, "a second document starts here. Join the two, or use two files.")
            self._next()
        return root

    def _value(self, event: Any, depth: int) -> object:
        kind, value = type(event), None
        if kind is self._events.AliasEvent:
            if event.anchor not in self._anchors:
                raise self._bad(event, f"*{event.anchor} refers to itself, or to no anchor above it. {_HOW_TO_MEND}")
            return self._anchors[event.anchor]
        if event.tag and not event.tag.startswith("tag:yaml.org"):
            raise self._bad(event, "text that starts with ! must be in quotes.")
        if kind is self._events.ScalarEvent:
            value = None if event.value in _NULLS and event.implicit[0] else event.value
        elif depth > _MOST_LEVELS:
            raise self._bad(event, f"this is nested past the limit of {_MOST_LEVELS} levels.")
        else:
            value = (self._section if kind is self._events.MappingStartEvent else self._list)(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _list(self, start: Any, depth: int) -> Any:
        items: list[object] = []
        while type(event := self._next()) is not self._events.SequenceEndEvent:
            if len(items) == self._most_items:
                raise self._too_long(start)
            items.append(self._value(event, depth))
        return items

    def _section(self, start: Any, depth: int) -> Any:
        section = Section(start.start_mark.line + 1)
        event: Any
        while type(event := self._next()) is not self._events.MappingEndEvent:
            if type(event) is not self._events.ScalarEvent:
                raise self._bad(event, "a key must be plain text. Put text with braces in quotes.")
            if (key := event.value) in section:
                raise self._bad(event, f"{key} is already set on line {section.lines[key]}. Keep one.")
            if len(section) == self._most_items:
                raise self._too_long(start)
            section.lines[key] = event.start_mark.line + 1
            section[key] = self._value(self._next(), depth)
        if "<<" in section:
            self._merge(section)
        return section

    def _merge(self, section: Section) -> None:
        merged = section.pop("<<")
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, Section):
                raise BadFile(f"{self._source}, line {section.lines['<<']}: << must refer to a mapping.")
            for key in other.keys() - section.keys():
                section[key], section.lines[key] = other[key], other.lines[key]

    def _bad(self, event: Any, cause: str) -> BadFile:
        return BadFile(f"{self._source}, line {event.start_mark.line + 1}: {cause}")

    def _too_long(self, start: Any) -> BadFile:
        error = self._bad(start, f"this is over the limit of {self._most_items:,} entries. Split it.")
        error.code = LimitExceeded.code
        return error


def read_fields(path: Path, checks: Mapping[str, Check], what: str) -> dict[str, Any]:
    """The checked values of a file that is one mapping. A key whose check gives None counts as absent."""
    section = parse(files.read_text(path), str(path))
    if section is None:
        return {}
    if not isinstance(section, Section):
        raise BadFile(f"{path}, line 1: expected lines of the form `name: value`, with a space after the colon.")
    fields = {}
    for key, value in section.items():
        try:
            fields[key] = checks[values.one_of(key, what, checks)](value, key)
        except TaskyardError as error:
            raise BadFile(f"{path}, line {section.lines[key]}: {error}") from None
    return {key: value for key, value in fields.items() if value is not None}


def optional(check: Check) -> Check:
    return lambda value, what: None if value is None or value == "" else check(value, what)


def edit(path: Path, changes: Mapping[str, object]) -> None:
    """Set keys, or remove those set to None, and keep the user's comments and order."""
    from ruamel.yaml import YAML

    with files.lock(path.parent):
        text = files.read_text(path) if path.exists() else ""
        if not isinstance(parse(text, str(path)), Section | None):
            raise BadFile(f"{path}, line 1: expected lines of the form `name: value`. Mend it in an editor.")
        yaml = YAML()
        yaml.preserve_quotes, yaml.width = True, 4096
        document = yaml.load(text) or {}
        for key, value in changes.items():
            if value is None:
                document.pop(key, None)
            else:
                document[key] = list(value) if isinstance(value, tuple) else value
        output = io.StringIO()
        if document:
            yaml.dump(document, output)
        # The library hangs each comment on a key, and so drops those that have none left.
        dumped = output.getvalue()
        dropped = [f"{line}\n" for line in text.splitlines() if line.startswith("#") and line not in dumped]
        files.write_atomically(path, "".join(dropped) + dumped)
