"""All that can be checked of a plan without the board: its fields, its keys and its graph."""

import os
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from typing import Any, NamedTuple

from taskyard.board import drafts
from taskyard.board.drafts import Draft
from taskyard.board.plans import sources
from taskyard.board.plans.sources import Source
from taskyard.model import limits, values
from taskyard.model.errors import InvalidInput, LimitExceeded, NotFound, Refused, TaskyardError

PLAN_LINKS = 1_000_000

_FIELDS = ("key", *drafts.FIELDS, "body_file", "initial_status", "schedule", "timezone")
_LISTS = ("parents", "skills")
_WHOLE_NUMBERS = ("priority", "max_retries", "max_runs")
_CYCLE_SHOWN = 20


class Entry(NamedTuple):
    position: int
    key: str
    draft: Draft  # Its parents are keys of the plan, or ids.
    schedule: object = None
    timezone: object = None


class Plan(NamedTuple):
    name: str | None
    entries: list[Entry]  # parents before their children, and otherwise as written
    source: Source


def check(source: Source, name: str | None, permit_files: Callable[[], None]) -> Plan:
    written_name, items = _top_level(source)
    checker = _Checker(source, permit_files)
    for position, item in enumerate(items):
        checker.add(position, item)
    return Plan(values.optional_label(name, "name") or written_name, _in_order(source, checker.entries), source)


def _top_level(source: Source) -> tuple[str | None, list[object]]:
    content, field = source.content, None
    try:
        if not isinstance(content, Mapping):
            raise InvalidInput("A plan is a mapping with a list under `tasks:`, and each task has a `title:`.")
        for written in content:
            field = sources.spelled_as_field(written)
            values.one_of(written, "plan field", ("name", "tasks"))
        field = "name"
        name = values.optional_label(_scalar(content.get("name"), "name"), "name")
        field, items = "tasks", content.get("tasks")
        if items is None or isinstance(items, str | Mapping):
            raise InvalidInput("A plan needs a list under `tasks:`. Start each task with `- title:`.")
        return name, values.sequence(items, "tasks", limits.PLAN_TASKS)
    except TaskyardError as error:
        raise source.blame(error, None, field) from None


def _scalar(value: object, what: str) -> object:
    """Numbers and dates as a file would spell them, so that `title: 2026` means the same from Python."""
    if isinstance(value, Mapping | list | tuple):
        raise InvalidInput(f"The {what} must be a single value. Put text in quotes if it has brackets or a colon.")
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    return str(value) if isinstance(value, int | float | date | os.PathLike) and not isinstance(value, bool) else value


class _Checker:
    def __init__(self, source: Source, permit_files: Callable[[], None]) -> None:
        self.entries: dict[str, Entry] = {}
        self._source = source
        self._permit_files = permit_files
        self._field: str | None = None  # the one being checked
        self._idempotency_keys: set[str] = set()
        self._characters = self._links = 0

    def add(self, position: int, item: object) -> None:
        self._field = None
        try:
            entry = self._entry(position, self._fields(item))
            self._check_unique(entry)
            self._check_totals(entry.draft)
        except TaskyardError as error:
            raise self._source.blame(error, position, self._field) from None
        self.entries[entry.key] = entry

    def _fields(self, item: object) -> dict[str, Any]:
        if not isinstance(item, dict | Mapping):
            raise InvalidInput("A task is a mapping, such as `- title: Write the report`.")
        fields: dict[str, Any] = {}
        for name, value in item.items():
            self._field = field = name if name in _FIELDS else sources.spelled_as_field(name)
            if field not in _FIELDS:
                values.one_of(name, "task field", _FIELDS)
            if field in fields:
                raise InvalidInput(f"{field} is set twice, in two spellings. Keep one.")
            if field in _LISTS:
                listed = values.sequence([value] if isinstance(value, int | float) else value, field, limits.PARENTS)
                value = [each if type(each) is str else _scalar(each, field[:-1]) for each in listed]
            elif type(value) is not str:
                value = _scalar(value, field)
            fields[field] = value
        return fields

    def _entry(self, position: int, fields: dict[str, Any]) -> Entry:
        key, schedule, timezone = fields.pop("key", None), fields.pop("schedule", None), fields.pop("timezone", None)
        if timezone is not None and schedule is None:
            self._field = "timezone"
            raise InvalidInput("timezone goes with schedule. For scheduled_at, add an offset: 2030-06-01T09:00+08:00.")
        if (path := fields.pop("body_file", None)) is not None:
            self._field = "body_file"
            if fields.get("body") is not None:
                raise InvalidInput("Give body or body_file, not both.")
            fields["body"] = self._body_from(path)
        if (status := fields.pop("initial_status", None)) is not None:
            self._field = "initial_status"
            if values.one_of(status, "initial_status", ("blocked", "running")) == "blocked":
                fields["hold"] = fields.get("hold") or drafts.AWAITS_APPROVAL
        for name in _WHOLE_NUMBERS:  # Spreadsheets and data frames write 2 as 2.0.
            if isinstance(number := fields.get(name), str):
                fields[name] = number.removesuffix(".0")
        try:
            draft = drafts.draft(fields)
        except TaskyardError:
            self._field = next((name for name, value in fields.items() if _is_bad(name, value)), None)
            raise
        self._field = "key"
        key = values.optional_label(key, "key") or draft.columns["title"][: limits.NAME_CHARACTERS]
        return Entry(position, key, draft, schedule, timezone)

    def _body_from(self, value: object) -> str:
        self._permit_files()
        path = self._source.directory / os.path.expanduser(values.label(value, "body_file", 4096))
        try:
            with path.open("rb") as file:
                return sources.read_text(file, str(path), limits.BODY_BYTES)
        except OSError as error:
            raise NotFound(f"Cannot read the body from {path}: {error.strerror}. Check the path.") from None

    def _check_unique(self, entry: Entry) -> None:
        if other := self.entries.get(entry.key):
            raise InvalidInput(
                f"Duplicate key {values.shown(entry.key)}: task {other.position + 1} has it too. Give each its own."
            )
        if key := entry.draft.columns.get("idempotency_key"):
            self._field = "idempotency_key"
            if key in self._idempotency_keys:
                raise InvalidInput(f"Duplicate idempotency_key {values.shown(key)}. Give each task its own.")
            self._idempotency_keys.add(key)

    def _check_totals(self, draft: Draft) -> None:
        """Aliases and body files let a small plan stand for a huge one."""
        self._field = None
        self._links += len(draft.parents)
        self._characters += sum(len(draft.columns.get(name) or "") for name in ("body", "block_reason", "skills_json"))
        if self._links > PLAN_LINKS:
            raise LimitExceeded(f"The plan is over the limit of {PLAN_LINKS:,} links. Join its tasks in stages.")
        if self._characters > sources.PLAN_BYTES:
            raise LimitExceeded(f"The plan's text is over the limit of {limits.size(sources.PLAN_BYTES)}. Split it.")


def _is_bad(name: str, value: object) -> bool:
    try:
        drafts.FIELDS[name][1](value, name)
    except TaskyardError:
        return value is not None
    return False


def _in_order(source: Source, entries: dict[str, Entry]) -> list[Entry]:
    """A depth-first walk up the parents, on a stack of its own since a chain may be as long as the plan."""
    ordered: dict[str, Entry] = {}
    for first in entries.values():
        path = {} if first.key in ordered else {first.key: iter(first.draft.parents)}
        stack = [first] if path else []
        while stack:
            entry = stack[-1]
            parent = next(path[entry.key], None)
            if parent is None:
                ordered[entry.key] = stack.pop()
                del path[entry.key]
            elif error := _bad_parent(parent, entries, path):
                raise source.blame(error, entry.position, "parents")
            elif parent in entries and parent not in ordered:
                stack.append(entries[parent])
                path[parent] = iter(entries[parent].draft.parents)
    return list(ordered.values())


def _bad_parent(parent: str, entries: dict[str, Entry], path: Mapping[str, object]) -> TaskyardError | None:
    if parent in path:
        members = list(path)[list(path).index(parent) :]
        more = [f"({len(members) - _CYCLE_SHOWN:,} more)"] if len(members) > _CYCLE_SHOWN else []
        cycle = " -> ".join([*members[:_CYCLE_SHOWN], *more, parent])
        return Refused(f"These tasks wait for each other in a cycle: {cycle}. Take one parent out.", code="cycle")
    if parent in entries:
        if entries[parent].schedule is not None:
            return InvalidInput(
                f"{values.shown(parent)} is a schedule, which never finishes, so it cannot be a parent."
            )
    # Without its `t_`, a mistyped key such as `a1` could pass for the start of some task's id.
    elif not parent.lower().startswith("t_"):
        near = [key for key in entries if key[:1].lower() == parent[:1].lower()][:1000]
        same = [key for key in near if key.lower() == parent.lower()]
        hint = f"Did you mean {same[0]}?" if same else values.suggestion(parent, near)
        if not hint.startswith("Did you"):
            hint = "List keys of this plan or ids of tasks, as in `parents: [build, t_1a2b3c4d]`."
        return NotFound(f"Unknown parent {values.shown(parent)}. {hint}")
    return None
