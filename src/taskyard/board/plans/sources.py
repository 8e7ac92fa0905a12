"""A plan as it was written, and where in its file each part is."""

import json
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from taskyard.config import yamlfile
from taskyard.model import limits
from taskyard.model.errors import BadFile, InvalidInput, LimitExceeded, NotFound, TaskyardError

PLAN_BYTES = 128 * limits.MIB


def spelled_as_field(name: object) -> str:
    """A field's name in `create`, from the spellings of its flag and its parameter."""
    field = str(name).strip().lower().replace("-", "_")
    return {"parent": "parents", "skill": "skills"}.get(field, field)


class Source:
    """A plan that was given as data."""

    def __init__(self, content: object, name: str | None = None, directory: Path = Path()) -> None:
        self.content = content
        self.name = name
        self.directory = directory  # where a relative `body_file` starts

    def blame(self, error: TaskyardError, index: int | None = None, field: str | None = None) -> TaskyardError:
        """The same error, saying which task, or which line of the file, it is about."""
        line = self._line(index, field)
        parts = [self.name or "The plan", line and f"line {line}", None if index is None else f"task {index + 1}"]
        message = f"{', '.join(part for part in parts if part)}: {error}"
        if self.name and isinstance(error, InvalidInput):
            return BadFile(message)
        return type(error)(message, code=error.code)

    @cached_property
    def _with_lines(self) -> Any:
        return self.content

    def _line(self, index: int | None, field: str | None) -> int | None:
        section = self._with_lines
        if not isinstance(section, yamlfile.Section):
            return None
        if index is not None:
            entries: Any = section["tasks"]
            if not isinstance(entries[index], yamlfile.Section):
                return section.lines["tasks"]
            section = entries[index]
        lines: list[int] = [line for name, line in section.lines.items() if spelled_as_field(name) == field]
        return max(lines, default=section.line)


class _JsonSource(Source):
    def __init__(self, text: str, name: str, directory: Path) -> None:
        self._text, self.name, self._mappings = text, name, 0
        # Numbers stay as they were typed, as in YAML.
        content = json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=self._mapping)
        super().__init__(content, name, directory)

    def _mapping(self, pairs: list[tuple[str, object]]) -> dict[str, object]:
        self._mappings += 1
        if self._mappings > limits.PLAN_TASKS + 1:  # The plan itself is one.
            raise LimitExceeded(f"{self.name} is over the limit of {limits.PLAN_TASKS:,} tasks. Split it.")
        if len(mapping := dict(pairs)) < len(pairs):
            self._as_yaml()  # This names both lines, unless an escape hides the repeat from it.
            raise BadFile(f"{self.name}: a field is set twice in one object. Keep one.")
        return mapping

    def _as_yaml(self) -> object:
        """JSON's parser keeps no lines. YAML's reads the same shape, once the text is printable ASCII."""
        return yamlfile.parse(re.sub(r"\\[u\\]|[^\n -~]", " ", self._text), self.name or "", limits.PLAN_TASKS)

    @cached_property
    def _with_lines(self) -> Any:
        try:
            return self._as_yaml()
        except BadFile:
            return None


def from_path(path: str | os.PathLike[str]) -> Source:
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            return from_stream(file, name, Path(name).parent)
    except OSError as error:
        raise NotFound(f"Cannot read the plan {name[:200]}: {error.strerror}. Check the path.") from None


def from_stream(stream: BinaryIO, name: str, directory: Path = Path()) -> Source:
    text = read_text(stream, name, PLAN_BYTES)
    must_be_json = name.lower().endswith(".json")
    if must_be_json or text.lstrip()[:1] in ("{", "["):
        try:
            return _JsonSource(text, name, directory)
        except json.JSONDecodeError as error:
            if must_be_json:
                raise BadFile(f"{name}, line {error.lineno}: this is not JSON: {error.msg}.") from None
        except RecursionError:
            raise BadFile(f"{name} is nested too deeply to be a plan.") from None
    return Source(yamlfile.parse(text, name, limits.PLAN_TASKS), name, directory)


def read_text(stream: BinaryIO, name: str, max_bytes: int) -> str:
    if len(data := stream.read(max_bytes + 1)) > max_bytes:
        raise LimitExceeded(f"{name} is over the limit of {limits.size(max_bytes)}. Split it.")
    try:
        return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile(f"{name}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from None
