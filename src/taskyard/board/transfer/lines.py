"""Records as lines of JSON. Fields and their checks come from the records, so a new column needs nothing here."""

import json
import os.path
import re
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, get_args, get_origin, get_type_hints

from taskyard.board import drafts
from taskyard.model import limits, values
from taskyard.model.errors import InvalidInput
from taskyard.model.records import JsonObject
from taskyard.store.whole import KINDS

FORMAT, VERSION = "taskyard", 1
LINE_BYTES = 16 * limits.MIB
TASK_ID = re.compile("t_[0-9a-f]{8}")
LOG_NAME = re.compile(rf"({TASK_ID.pattern})\.([0-9]{{1,15}})\.log(\.[0-9]{{1,9}})?")

_LARGEST = 2**53 - 1  # Every JSON reader holds this exactly.
_LAST_MS = 253_402_300_799_999  # the end of the year 9999

Check = Callable[[Any, str], Any]


def number(value: object, what: str, least: int = 0, most: int = _LARGEST) -> int:
    if type(value) is not int or not least <= value <= most:
        raise InvalidInput(f"{what} must be a whole number from {least:,} to {most:,}, not {values.shown(value)}.")
    return value


def mapping(value: object, what: str) -> JsonObject:
    if not isinstance(value, dict):
        raise InvalidInput(f"{what} must be a JSON object, not {values.shown(value)}.")
    return value


def _text(value: object, what: str) -> str:
    return values.text(value, what, LINE_BYTES)


def _object(value: object, what: str) -> str:
    return _text(values.to_json(mapping(value, what)), what)


def _names(value: object, what: str) -> str:
    return values.to_json([_text(name, what) for name in values.sequence(value, what, limits.SKILLS)])


def _task_id(value: object, what: str) -> str:
    if not isinstance(value, str) or not TASK_ID.fullmatch(value):
        raise InvalidInput(f"{what} must be t_ and 8 hex digits, not {values.shown(value)}.")
    return value


def _file_name(value: object, what: str) -> str:
    name = values.text(value, what, 255)
    if name in ("", ".", "..") or "/" in name:
        raise InvalidInput(f"{what} must be a file's name with no folder, not {values.shown(name)}.")
    return name


def _claim_lock(value: object, what: str) -> str:
    _file_name(_text(value, what).rpartition(":")[2], f"The end of {what}")  # It names the run's directory.
    return str(value)


def _directory(value: object, what: str) -> str:
    if not os.path.isabs(path := _text(value, what)):
        raise InvalidInput(f"{what} must be an absolute path, not {values.shown(path)}.")
    return path


_SPECIAL: dict[str, Check] = {
    "task.id": _task_id,
    "task.seq": partial(number, least=1),
    "task.skills_json": _names,
    "task.workspace_path": _directory,
    "run.claim_lock": _claim_lock,
    "event.id": partial(number, least=1),
    "attachment.filename": _file_name,
    "attachment.size": number,
}
_NAME = partial(values.label, max_characters=limits.NAME_CHARACTERS)
_LIMITS: dict[str, Check] = {
    "task.title": partial(values.label, max_characters=limits.TITLE_CHARACTERS),
    "task.body": partial(values.text, max_bytes=limits.BODY_BYTES),
    "task.result": values.text,
    "task.block_reason": values.text,
    "task.assignee": _NAME,
    "task.tenant": _NAME,
    "task.idempotency_key": partial(values.label, max_characters=limits.KEY_CHARACTERS),
    "run.summary": values.text,
    "run.metadata_json": lambda value, what: values.metadata(value),
    "comment.body": values.text,
    "schedule.task_json": lambda value, what: drafts.draft(mapping(value, what)),
    "attachment.size": partial(number, most=limits.ATTACHMENT_BYTES),
}


def _check_for(column: str, hint: Any) -> Check:
    if column.endswith("_json"):
        return _object
    if column.endswith("_ms"):
        return partial(number, most=_LAST_MS)
    if get_origin(hint) is Literal:
        return partial(values.one_of, choices=get_args(hint))
    checks: dict[type, Check] = {str: _text, bool: values.boolean, int: partial(number, least=-_LARGEST)}
    return checks[hint]


class Shape:
    """One kind of record. A column `x_json` is the field `x`, holding JSON and not text."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.kind = KINDS[name]
        hints = get_type_hints(self.kind.record)
        self._fields = [column.removesuffix("_json") for column in hints]
        self._known = {"type", *self._fields}
        self._decoders = [
            (field, bool if hint is bool else json.loads)
            for field, (column, hint) in zip(self._fields, hints.items(), strict=True)
            if hint is bool or field != column
        ]
        self._rules = []
        for field, (column, hint) in zip(self._fields, hints.items(), strict=True):
            optional = type(None) in get_args(hint)
            check = _SPECIAL.get(f"{name}.{column}") or _check_for(column, get_args(hint)[0] if optional else hint)
            default = self.kind.record._field_defaults.get(column)
            self._rules.append((field, default, optional, check, _LIMITS.get(f"{name}.{column}")))

    def line(self, record: Any) -> JsonObject:
        fields = {"type": self.name, **dict(zip(self._fields, record, strict=True))}
        for field, decode in self._decoders:
            if fields[field] is not None:
                fields[field] = decode(fields[field])
        return fields

    def record(self, fields: JsonObject, *, limited: bool) -> Any:
        if not fields.keys() <= self._known:
            values.one_of(min(fields.keys() - self._known), f"{self.name} field", self._fields)
        row = []
        for field, default, optional, check, limit in self._rules:
            if (value := fields.get(field, default)) is not None:
                if limit and limited:
                    limit(value, field)
                value = check(value, field)
            elif not optional:
                raise InvalidInput(f"This {self.name} has no {field}.")
            row.append(value)
        return self.kind.record._make(row)


SHAPES = {name: Shape(name) for name in KINDS}
