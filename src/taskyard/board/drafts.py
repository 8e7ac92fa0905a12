"""What a caller may say about a new task, and the checks on each field."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from taskyard.model import amounts, limits, values
from taskyard.model.errors import InvalidInput, Refused

if TYPE_CHECKING:
    from datetime import datetime


class TaskFields(TypedDict, total=False):
    body: str | None
    assignee: str | None
    parents: Iterable[str]
    tenant: str | None
    priority: int
    workspace: str | None  # `scratch`, `dir:PATH`, or `dir` for the board's default directory
    shared: bool
    triage: bool
    hold: str | None  # the reason
    idempotency_key: str | None
    max_runtime: int | str | None  # seconds, or text such as `1h30m`
    max_retries: int | None
    max_runs: int | None
    max_tokens: int | str | None  # these three cover all that it creates; text such as `2M` is accepted
    max_cost: float | str | None  # US dollars
    max_family_runs: int | None
    skills: Iterable[str]
    reviewer: str | None
    model: str | None
    scheduled_at: "datetime | float | str | None"
    created_by: str | None


AWAITS_APPROVAL = "It waits for a person's approval."  # the reason for a hold that was given none


class Draft(NamedTuple):
    """A checked task that is not on the board yet."""

    columns: dict[str, Any]
    parents: list[str]
    triage: bool


def title(value: object, what: str = "title") -> str:
    if isinstance(value, str) and not value.strip():
        raise Refused("The title is empty. Say in a few words what is to be done.", code="empty_title")
    return values.label(value, what, limits.TITLE_CHARACTERS)


def _body(value: object, what: str) -> str | None:
    return values.optional_text(value, what, limits.BODY_BYTES)


def _key(value: object, what: str) -> str | None:
    return values.optional_label(value, what, limits.KEY_CHARACTERS)


def _parents(value: object, what: str) -> list[str]:
    return [
        values.label(parent, "parent", limits.KEY_CHARACTERS) for parent in values.sequence(value, what, limits.PARENTS)
    ]


def _skills(value: object, what: str) -> str | None:
    names = dict.fromkeys(values.label(name, "skill") for name in values.sequence(value, what, limits.SKILLS))
    return values.to_json(list(names)) if names else None


def _directory(value: object, what: str) -> str | None:
    """The path of a `dir:` workspace, "" for the board's default directory, or None for scratch."""
    kind, colon, path = values.label(value, what, 4096).partition(":")
    if kind in ("scratch", "dir") and not colon:
        return None if kind == "scratch" else ""
    if kind != "dir" or not path:
        raise InvalidInput(f"Unknown workspace {values.shown(value)}. Use scratch, or dir:PATH with an absolute path.")
    return values.absolute_path(path, "workspace path")


# For each field: the column that it fills, and its check.
FIELDS: dict[str, tuple[str, Callable[[object, str], Any]]] = {
    "title": ("title", title),
    "body": ("body", _body),
    "assignee": ("assignee", values.assignee),
    "parents": ("parents", _parents),
    "tenant": ("tenant", values.optional_label),
    "priority": ("priority", values.integer),
    "workspace": ("workspace_path", _directory),
    "shared": ("shared", values.boolean),
    "triage": ("triage", values.boolean),
    "hold": ("block_reason", values.required_text),
    "idempotency_key": ("idempotency_key", _key),
    "max_runtime": ("max_runtime_seconds", values.positive_duration),
    "max_retries": ("max_retries", values.positive),
    "max_runs": ("max_runs", values.positive),
    "max_tokens": ("max_tokens", amounts.tokens),
    "max_cost": ("max_cost", amounts.dollars),  # It stays in dollars here, since a schedule checks its fields again.
    "max_family_runs": ("run_budget", values.positive),
    "skills": ("skills_json", _skills),
    "model": ("model", values.optional_label),
    "reviewer": ("reviewer", values.assignee),
    "scheduled_at": ("scheduled_ms", values.moment),
    "created_by": ("created_by", values.optional_label),
}


def draft(fields: Mapping[str, object]) -> Draft:
    """Check a new task's fields. One that is None counts as not given."""
    columns = {}
    for name, value in fields.items():
        column, check = FIELDS.get(name) or FIELDS[values.one_of(name, "task field", FIELDS)]
        if value is not None:
            columns[column] = check(value, name)
    if "title" not in columns:
        raise InvalidInput("A task needs a title.")
    triage = columns.pop("triage", False)
    if columns.get("workspace_path") is not None:
        columns["workspace_kind"] = "dir"
    elif columns.get("shared"):
        raise InvalidInput("Only a dir: workspace can be shared. Name one, or leave shared out.")
    if "block_reason" in columns:
        if triage:
            raise InvalidInput("A task starts either held or in triage. Choose one.")
        columns["block_kind"] = "hold"
    return Draft(columns, columns.pop("parents", []), triage)
