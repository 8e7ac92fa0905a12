"""The rows of a board. Fields are the store's columns, in order; `_ms` is Unix time in milliseconds.

These are named tuples because importing `dataclasses` would add a fifth to every command's start-up.
"""

import json
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from taskyard.model.states import BlockKind, Outcome, Status, WorkspaceKind

JsonObject = dict[str, Any]
Scope = Literal["task", "profile", "tenant", "board"]


def _parsed(text: str | None) -> JsonObject | None:
    return None if text is None else dict(json.loads(text))


class Amounts(NamedTuple):
    """In the units of a budget: its limits, or what is used of it."""

    tokens: int | None = None
    cost: int | None = None  # millionths of a US dollar
    runs: int | None = None

    @classmethod
    def total(cls, parts: Iterable["Amounts"]) -> "Amounts":
        known = ([each for each in column if each is not None] for column in zip(*parts, strict=True))
        return cls(*(sum(column) if column else None for column in known))


class Budget(NamedTuple):
    """A task's is for its whole life, and is stored with it. Any other is for each day."""

    scope: Scope
    name: str  # "" for the board
    max_tokens: int | None = None
    max_cost_micro: int | None = None
    max_runs: int | None = None

    @property
    def limits(self) -> Amounts:
        return Amounts(self.max_tokens, self.max_cost_micro, self.max_runs)


class Task(NamedTuple):
    seq: int  # creation order
    id: str
    title: str
    status: Status
    status_ms: int  # when it entered this status
    created_ms: int
    created_by: str
    assignee: str | None = None
    priority: int = 0
    tenant: str | None = None
    idempotency_key: str | None = None
    open_parents: int = 0
    current_run_id: int | None = None
    started_ms: int | None = None
    completed_ms: int | None = None
    scheduled_ms: int | None = None  # set while it waits for this time
    workspace_kind: WorkspaceKind = "scratch"
    workspace_path: str | None = None  # of a `dir` workspace; `Board.workspace` knows all kinds
    shared: bool = False
    needs_cleanup: bool = False
    skills_json: str | None = None
    max_runtime_seconds: int | None = None
    max_retries: int | None = None
    consecutive_failures: int = 0
    retry_ms: int | None = None  # the end of its back-off
    run_count: int = 0
    max_runs: int | None = None
    skip_noted: bool = False  # has had its one `skipped_nonspawnable` event
    block_kind: BlockKind | None = None
    block_recurrences: int = 0
    in_review: bool = False  # stays set while a reviewer runs, crashes or asks a question
    implementer: str | None = None
    reviewer: str | None = None
    review_rounds: int = 0
    max_review_rounds: int | None = None
    origin_id: str | None = None  # the task whose run created this one
    family_id: str | None = None  # the first task of that line
    depth: int = 0
    family_runs: int = 0  # its own, and those of all that was created from it
    max_family_runs: int | None = None  # in place of the setting, once a release has granted more
    max_tokens: int | None = None  # these three are its `Budget`
    max_cost_micro: int | None = None
    run_budget: int | None = None
    block_reason: str | None = None
    model: str | None = None  # in place of its profile's
    fresh: bool = False  # its next run starts a new conversation
    result: str | None = None
    body: str | None = None

    @property
    def finished(self) -> bool:
        """Done, or archived after being done. Only a finished parent releases its children."""
        return self.completed_ms is not None

    @property
    def budget(self) -> Budget:
        return Budget("task", self.id, self.max_tokens, self.max_cost_micro, self.run_budget)

    @property
    def skills(self) -> list[str]:
        return list(json.loads(self.skills_json)) if self.skills_json else []


class Usage(NamedTuple):
    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0  # reasoning included
    cached_tokens: int = 0  # the part of the input that was read from a cache
    cost_micro: int | None = None  # millionths of a US dollar; None if the agent does not say

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> "Usage":
        columns = list(zip(*parts, strict=True)) or [(), (), (), ()]
        costs = [cost for cost in columns[3] if cost is not None]
        return cls(sum(columns[0]), sum(columns[1]), sum(columns[2]), sum(costs) if costs else None)

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def spelled_cost(self) -> str:
        return "unknown" if self.cost_micro is None else f"${self.cost_micro / 1e6:,.4f}"

    def spelled(self) -> str:
        cost = "cost " * (self.cost_micro is None) + self.spelled_cost()
        return f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out, {cost}"


class Run(NamedTuple):
    id: int
    task_id: str
    profile: str | None
    started_ms: int
    ended_ms: int | None = None
    outcome: Outcome | None = None
    active: bool = False  # open, or its processes may still exist
    claim_lock: str | None = None  # None for a run that records a close by hand
    lane: str | None = None  # set exactly when a keeper tends the run
    reviewing: bool = False
    directory: str | None = None  # the `dir` workspace that it occupies
    shared: bool = False
    max_runtime_seconds: int | None = None
    lease_seconds: int | None = None
    lease_renewed: int | None = None  # on the steady clock
    heartbeat_ms: int | None = None
    worker_pid: int | None = None
    exit_code: int | None = None  # negative for a signal
    created_count: int = 0
    seen_comment: int = 0  # the newest comment that its worker has been given
    model: str | None = None
    session: str | None = None  # the agent's id for its conversation
    input_tokens: int | None = None  # these four are a `Usage`, if the worker reported one
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cost_micro: int | None = None
    over_budget: bool = False  # a spent budget stopped it
    fallback_for: str | None = None  # the rate-limited assignee that its profile stood in for
    resets_ms: int | None = None  # when its worker said that its rate limit ends
    error: str | None = None
    summary: str | None = None
    metadata_json: str | None = None

    @property
    def metadata(self) -> JsonObject | None:
        return _parsed(self.metadata_json)

    @property
    def usage(self) -> Usage | None:
        if self.input_tokens is None:
            return None
        return Usage(self.input_tokens, self.output_tokens or 0, self.cached_tokens or 0, self.cost_micro)


class Comment(NamedTuple):
    id: int
    task_id: str
    author: str
    by_person: bool
    created_ms: int
    body: str


class Event(NamedTuple):
    id: int
    task_id: str | None  # None for an event of the whole board
    run_id: int | None
    kind: str
    created_ms: int
    payload_json: str | None

    @property
    def payload(self) -> JsonObject | None:
        return _parsed(self.payload_json)


class Attachment(NamedTuple):
    id: int
    task_id: str
    filename: str
    content_type: str | None
    size: int
    uploaded_by: str
    created_ms: int


class Pause(NamedTuple):
    profile: str  # "" for the whole board
    reason: str
    since_ms: int
    until_ms: int | None  # None: until a person resumes it

    def outlasts(self, other: "Pause") -> bool:
        return self.until_ms is None or (other.until_ms is not None and other.until_ms <= self.until_ms)


class Schedule(NamedTuple):
    id: str
    cron: str
    timezone: str
    created_by: str
    created_ms: int
    paused: bool
    next_due_ms: int | None  # None if it has no further due time
    last_task_id: str | None
    idempotency_key: str | None
    task_json: str  # the title and fields of each task that it creates


class Reason(NamedTuple):
    """Why a task is not running now, and what would change that."""

    code: str
    message: str
    needs_person: bool = False


class Ending(NamedTuple):
    """How a worker's process ended, as its keeper and its lane saw it."""

    outcome: Outcome
    error: str | None = None
    summary: str | None = None
    exit_code: int | None = None
    resets_ms: int | None = None
    details: JsonObject | None = None
